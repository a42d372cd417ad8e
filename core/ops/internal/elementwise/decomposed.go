package elementwise

import (
	"math"
	"strings"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

// DecomposedActivations expands each act_type that MXNet added after 1.5 into other operators.
var DecomposedActivations = map[string]func(b *graph.Builder, x graph.Value) graph.Value{
	"log_sigmoid": func(b *graph.Builder, x graph.Value) graph.Value {
		return b.Apply("negative", nil, b.Apply("Activation", opbuild.NewAttrs("act_type", "softrelu"), b.Apply("negative", nil, x)))
	},
	"mish": func(b *graph.Builder, x graph.Value) graph.Value {
		return b.Apply("elemwise_mul", nil, x, b.Apply("tanh", nil, b.Apply("Activation", opbuild.NewAttrs("act_type", "softrelu"), x)))
	},
	"gelu_erf": func(b *graph.Builder, x graph.Value) graph.Value {
		return b.Apply("LeakyReLU", opbuild.NewAttrs("act_type", "gelu"), x)
	},
	"gelu_tanh": func(b *graph.Builder, x graph.Value) graph.Value { // since (1 + tanh u) / 2 = sigmoid 2u
		cubic := b.Apply("elemwise_mul", nil, x, opbuild.ApplyShift(b, opbuild.ApplyScale(b, b.Apply("square", nil, x), 0.044715), 1))
		return b.Apply("elemwise_mul", nil, x, b.Apply("sigmoid", nil, opbuild.ApplyScale(b, cubic, 2*math.Sqrt(2/math.Pi))))
	},
}

func expandDecomposedActivation(b *graph.Builder, n *graph.Node) []graph.Value {
	if expand := DecomposedActivations[strings.TrimSpace(n.Attrs["act_type"])]; expand != nil {
		return []graph.Value{expand(b, n.Inputs[0])}
	}
	return nil
}
