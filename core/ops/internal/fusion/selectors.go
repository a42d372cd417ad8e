package fusion

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/nn"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/tensor"
)

// The order matters: decomposed functions are matched first, then epilogues, and the remaining elementwise operators
// form chains.

func registerSelectors(registry *graph.Registry) {
	for _, selector := range []graph.Selector{
		{Name: "dropout", Doc: "Dropout changes nothing in inference.", Match: matchInferenceDropout},
		{Name: "gelu", Doc: "The operators compute GELU.", Training: true, Match: matchGELU},
		{Name: "gate", Doc: "The operators compute SiLU or hard swish.", Match: matchGate},
		{Name: "layernorm", Doc: "The operators compute LayerNorm.", Training: true, Match: matchLayerNorm},
		{Name: "attention", Doc: "The heads are accessed by strides, without transposes.", Training: true, Match: matchAttention},
		{Name: "convolution", Doc: "The later operators run in the kernel's epilogue.", Match: matchConvolution},
		{Name: "concat", Doc: "Each convolution writes directly into its channels of the result.", Match: matchConcat},
		{Name: "stack", Doc: "Each row tile passes through all layers while it is in cache.", Match: matchStack},
		{Name: "product", Doc: "The later operators run in the kernel's epilogue.", Match: matchMatMul},
		{Name: "batchnorm", Doc: "The operators run in one pass, forward and backward.", Training: true, Match: matchBatchNorm},
		{Name: "pooled", Doc: "The intermediate value exists for one micro-batch at a time.", Training: true, Match: matchPooledBatchNorm},
		{Name: "indicator", Doc: "The comparison is written directly as floats.", Match: matchIndicator},
		{Name: "chain", Doc: "Each chunk passes through all operators while it is in cache.", Match: matchChain},
	} {
		registry.AddSelector(selector)
	}
}

// replaceBy is a Fusion's Replace when it builds no further nodes.
func replaceBy(op string, attrs graph.Attrs, inputs ...graph.Value) func(*graph.Builder) (string, graph.Attrs, []graph.Value) {
	return func(*graph.Builder) (string, graph.Attrs, []graph.Value) { return op, attrs, inputs }
}

var (
	additionOps       = []string{"elemwise_add", "broadcast_add"}
	multiplicationOps = []string{"elemwise_mul", "broadcast_mul"}
)

// getOtherInput returns the input of a two-input node that is not v.
func getOtherInput(n *graph.Node, v graph.Value) graph.Value {
	if n.Inputs[0] == v {
		return n.Inputs[1]
	}
	return n.Inputs[0]
}

func getShape(m graph.Matcher, v graph.Value) ndarray.Shape { return m.Specs().Of(v).Shape }

func matchInferenceDropout(_ graph.Matcher, n *graph.Node) *graph.Fusion {
	if !opbuild.IsOp(n, "Dropout") || graph.AttrsOf[nn.DropoutAttrs](n).Mode == "always" {
		return nil
	}
	return &graph.Fusion{Members: []*graph.Node{n}, Replace: replaceBy(tensor.CopyName, nil, n.Inputs[0])}
}
