package opcall

import (
	"cmp"
	"maps"
	"strings"

	"github.com/glassnet/glassnet/core/graph"
)

// sampleAttrsByName holds typical values of required attributes.
var sampleAttrsByName = graph.Attrs{
	"kernel": "(3, 3)", "num_filter": "16", "num_hidden": "10", "act_type": "relu", "num_outputs": "2", "scale": "2", "nsize": "5",
	"a_min": "0", "a_max": "6", "begin": "0", "input_dim": "100", "output_dim": "16", "state_size": "16", "depth": "10",
	"pooled_size": "(2, 2)", "size": "(32, 32)", "low": "0", "high": "10",
}

// sampleAttrsByOp holds attributes for the operators whose defaults are invalid in combination.
var sampleAttrsByOp = map[string]graph.Attrs{
	"Pooling": {"kernel": "(2, 2)", "stride": "(2, 2)"}, "_contrib_quantized_pooling": {"kernel": "(2, 2)"},
	"_image_resize": {"size": "(32, 32)"}, "_split_v2": {"sections": "2"},
}

// SampleInputs returns the names of op's inputs under SampleAttrs.
func SampleInputs(op *graph.Op) []string {
	n, err := op.New(graph.Draft{Attrs: SampleAttrs(op)})
	if err != nil {
		return []string{"data"}
	}
	return n.InputNames()
}

// SampleAttrs returns a minimal set of attributes with which op can create a node.
func SampleAttrs(op *graph.Op) graph.Attrs {
	attrs := graph.Attrs{}
	for _, a := range op.Attributes() {
		if a.Required {
			attrs[a.Name] = cmp.Or(sampleAttrsByName[a.Name], selectSampleByType(a))
		}
	}
	maps.Copy(attrs, sampleAttrsByOp[op.Name])
	return attrs
}

func selectSampleByType(a graph.Attribute) string {
	switch {
	case strings.Contains(a.Type, "int") || strings.HasPrefix(a.Type, "float"):
		return "1"
	case len(a.Choices) > 0:
		return a.Choices[0]
	}
	return cmp.Or(map[string]string{"dtype": "float32", "stype": "default"}[a.Type], a.Type)
}
