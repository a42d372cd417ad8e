package passes

import (
	"cmp"
	"maps"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes/internal/report"
)

func getRetypeSkipReason(source *graph.Graph, specs graph.Specs, floatType ndarray.DType) string {
	if floatType == ndarray.UnknownDType {
		return "no other float type is requested"
	}
	// A float16 model keeps its float32 parts, such as an upcast before a normalization.
	return skipUnless(floatType != findDominantFloatType(source, specs), "the model already has the requested float type")
}

// findDominantFloatType returns the dtype of the most floating-point elements among the parameters or, if there are
// none, among all variables.
func findDominantFloatType(source *graph.Graph, specs graph.Specs) ndarray.DType {
	roles := source.Roles(graph.RoleHints{})
	for _, parametersOnly := range []bool{true, false} {
		counts, dominant := map[ndarray.DType]int{}, ndarray.UnknownDType
		for _, n := range source.Variables() {
			if spec := specs.Of(n.Out(0)); spec.DType.IsFloat() && (!parametersOnly || roles[n.Name] == graph.RoleParameter) {
				if counts[spec.DType] += max(spec.Shape.Size(), 1); counts[spec.DType] > counts[dominant] {
					dominant = spec.DType
				}
			}
		}
		if dominant != ndarray.UnknownDType {
			return dominant
		}
	}
	return ndarray.UnknownDType
}

// retypeGraph infers the dtypes again, as for a file that declares floatType. The operators' type rules still apply,
// so BatchNorm keeps float32 statistics, and labels and indices keep their precision.
func retypeGraph(t typedGraph, floatType ndarray.DType, log *report.Recorder) (*graph.Graph, error) {
	if !floatType.IsFloat() {
		return t.graph, diag.New("bad-setting", "a plan can be made for float16, float32 or float64, but not for %v", floatType)
	}
	retyped, err := t.graph.Rewrite(func(n *graph.Node) ([]graph.Value, error) {
		replacement, err := retypeNode(n, floatType)
		if err != nil || replacement == n {
			return nil, err
		}
		t.specs[replacement.ID] = t.specs.Outputs(n) // shared, so that the source graph has the new dtypes too
		return replacement.Outs(), nil
	})
	if err != nil {
		return t.graph, err
	}
	defaults := map[*graph.Node]ndarray.DType{}
	for _, n := range retyped.Nodes {
		for i, v := range n.Inputs {
			if !n.IsIndex(i) && !n.IsLabel(i) {
				defaults[v.Node] = floatType
			}
		}
	}
	for _, v := range retyped.Outputs {
		defaults[v.Node] = floatType
	}
	for _, n := range retyped.Labels() {
		delete(defaults, n)
	}
	for _, n := range retyped.Nodes {
		for _, v := range n.Outs() {
			if spec := t.specs.Of(v); spec.DType.IsFloat() {
				defaults[n], spec.DType = cmp.Or(defaults[n], spec.DType), ndarray.UnknownDType
			}
		}
	}
	log.SetSummary("the model is planned as if its file had the type %v", floatType)
	return retyped, t.specs.InferTypesWithDefault(retyped.Nodes, func(n *graph.Node) ndarray.DType { return defaults[n] })
}

// retypeNode returns a node whose floating-point contents and dtype attributes are floatType, or n if they already are.
func retypeNode(n *graph.Node, floatType ndarray.DType) (*graph.Node, error) {
	isOtherFloat := func(dtype ndarray.DType) bool { return dtype.IsFloat() && dtype != floatType }
	draft := graph.Draft{Name: n.Name, Attrs: graph.Attrs{}, Inputs: n.Inputs, ControlDeps: n.ControlDeps, Subgraphs: n.Subgraphs, Origin: n}
	if n.IsConstant() && isOtherFloat(n.Contents.DType()) {
		contents, err := ndarray.Convert(n.Contents, floatType, ndarray.Dense)
		if err != nil {
			return nil, err
		}
		return graph.NewConstant(draft, contents), nil
	}
	if n.IsVariable() || n.IsForeign() {
		return n, nil
	}
	maps.Copy(draft.Attrs, n.Attrs)
	for _, attribute := range n.Op.Attributes() {
		if dtype, isDType := n.Attr(attribute.Name).(ndarray.DType); isDType && isOtherFloat(dtype) && len(n.Op.IndexOutputs) == 0 {
			draft.Attrs[attribute.Name] = floatType.String()
		}
	}
	if maps.Equal(draft.Attrs, n.Attrs) {
		return n, nil
	}
	return n.Op.New(draft)
}
