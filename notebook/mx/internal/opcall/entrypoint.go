package opcall

import (
	"cmp"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/python"
)

// EntryPoint is an operator under one of its Python names. The order of positional attributes can depend on the name.
type EntryPoint struct {
	Name string
	Op   *graph.Op
	// isSampler marks the functions of the random modules, which take dtype before ctx.
	isSampler bool
}

// positionalOrders holds MXNet's attribute order where it differs from the graph.Op's, keyed by entry point or operator
// name. It includes tuning options such as workspace, which no graph.Op declares.
var positionalOrders = map[string]string{
	"Convolution":            "kernel stride dilate pad num_filter num_group workspace no_bias cudnn_tune cudnn_off layout",
	"Deconvolution":          "kernel stride dilate pad adj target_shape num_filter num_group workspace no_bias cudnn_tune cudnn_off layout",
	"Pooling_v1":             "kernel pool_type global_pool pooling_convention stride pad",
	"_contrib_SyncBatchNorm": "eps momentum fix_gamma use_global_stats output_mean_var ndev key",
	"_contrib_arange_like":   "start step repeat ctx axis",
	"_np_max":                "axis keepdims initial",
	"_np_reshape":            "newshape order",
}

// listPositionalNames lists the parameters that follow the inputs.
func (e EntryPoint) listPositionalNames() []string {
	if order := cmp.Or(positionalOrders[e.Name], positionalOrders[e.Op.Name]); order != "" {
		return strings.Fields(order)
	}
	names := sliceutil.Map(e.Op.Attributes(), func(a graph.Attribute) string { return a.Name })
	if i := slices.Index(names, "ctx"); i >= 0 && e.isSampler {
		return append(slices.Delete(names, i, i+1), "ctx", "out")
	}
	return names
}

// appendPositional appends the positional arguments that follow the inputs to the keywords.
func (e EntryPoint) appendPositional(args starlark.Tuple, keywords python.Keywords) (python.Keywords, error) {
	if len(args) == 0 {
		return keywords, nil
	}
	names := e.listPositionalNames()
	if len(args) > len(names) {
		return nil, diag.New(python.TypeError, "%s takes %s by position, but got %d", e.Op.Name,
			diag.FormatCount(len(names), "attribute"), len(args))
	}
	for i, arg := range args {
		if slices.Contains(keywords.Names(), names[i]) {
			return nil, diag.New(python.TypeError, "%s got %s twice", e.Op.Name, names[i])
		}
		keywords = append(slices.Clip(keywords), python.Keyword{Name: names[i], Value: arg})
	}
	return keywords, nil
}

// orderAttributes returns the operator's attributes in positional order, followed by the keyword-only ones.
func (e EntryPoint) orderAttributes() []graph.Attribute {
	names := e.listPositionalNames()
	rank := func(a graph.Attribute) int { return slices.Index(append(slices.Clip(names), a.Name), a.Name) }
	return slices.SortedStableFunc(slices.Values(e.Op.Attributes()), func(a, b graph.Attribute) int { return rank(a) - rank(b) })
}
