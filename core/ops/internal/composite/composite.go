// Package composite holds operators of later MXNet releases that expand into other operators.
package composite

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elementwise"
	"github.com/glassnet/glassnet/core/ops/internal/nn"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/tensor"
)

type maskedSoftmaxAttrs struct {
	Axis        int      `attr:"axis" default:"-1" doc:"The axis along which the probabilities sum to one."`
	Temperature *float64 `attr:"temperature" default:"None" doc:"The divisor of the input."`
	Normalize   bool     `attr:"normalize" default:"True" doc:"Has no effect: the largest score is always subtracted."`
}

type syncBatchNormAttrs struct {
	nn.BatchNormAttrs
	Devices int    `attr:"ndev" default:"1" doc:"Has no effect: there is one device."`
	Key     string `attr:"key" default:"" doc:"Has no effect."`
}

// registerBatchNormVariant registers an operator that expands into BatchNorm, with postprocess applied to its visible
// outputs.
func registerBatchNormVariant(registry *graph.Registry, name, doc string,
	postprocess func(b *graph.Builder, a *syncBatchNormAttrs, outputs []graph.Value)) {
	registry.MustAdd(&graph.Op{
		Name: name, Doc: doc, Attrs: syncBatchNormAttrs{}, Mutates: []int{3, 4}, Initializers: nn.MovingStatisticsInitializers,
		Inputs: graph.Always("data", "gamma", "beta", "moving_mean", "moving_var"),
		Outputs: func(n *graph.Node) []string {
			if graph.AttrsOf[syncBatchNormAttrs](n).OutputMeanVar {
				return []string{"output", "mean", "var"}
			}
			return []string{"output"}
		},
		Expand: func(b *graph.Builder, n *graph.Node) []graph.Value {
			outputs := b.Apply("BatchNorm", opbuild.CopyAttrsExcept(n, "ndev", "key"), n.Inputs...).Node.Visible()
			postprocess(b, graph.AttrsOf[syncBatchNormAttrs](n), outputs)
			return outputs
		},
	})
}

type gemm2Attrs struct {
	TransA bool           `attr:"transpose_a" default:"False" doc:"Whether to transpose A first."`
	TransB bool           `attr:"transpose_b" default:"False" doc:"Whether to transpose B first."`
	Alpha  ndarray.Scalar `attr:"alpha" default:"1" doc:"The scale factor of the product."`
	Axis   int            `attr:"axis" default:"-2" doc:"The axis of the matrices' rows."`
}

func expandGEMM2(b *graph.Builder, n *graph.Node) graph.Value {
	a := graph.AttrsOf[gemm2Attrs](n)
	swapRowAxis := func(x graph.Value) graph.Value {
		if a.Axis == -2 {
			return x
		}
		return b.Apply("SwapAxis", opbuild.NewAttrs("dim1", a.Axis, "dim2", -2), x)
	}
	addBatchAxis := func(x graph.Value) graph.Value {
		return b.Apply("expand_dims", opbuild.NewAttrs("axis", 0), swapRowAxis(x))
	}
	product := b.Apply("batch_dot", opbuild.NewAttrs("transpose_a", a.TransA, "transpose_b", a.TransB), addBatchAxis(n.Inputs[0]),
		addBatchAxis(n.Inputs[1]))
	product = swapRowAxis(b.Apply("squeeze", opbuild.NewAttrs("axis", 0), product))
	if !a.Alpha.IsInteger() { // integer operands then give floats, since truncating alpha would be wrong
		return b.Apply("_mul_scalar", opbuild.NewAttrs("scalar", a.Alpha, "is_int", "False"), product)
	}
	return opbuild.ApplyScalarScale(b, product, a.Alpha)
}

type headsAttrs struct {
	Heads int `attr:"heads" min:"1" doc:"The number of attention heads."`
}

// extractProjection extracts the queries, keys or values (partIndex 0, 1 or 2) as (batch*heads, time, width) from an
// input of shape (time, batch, heads*3*width).
func extractProjection(b *graph.Builder, n *graph.Node, partIndex int) graph.Value {
	parts := opbuild.ApplyReshape(b, n.Inputs[0], tensor.ReshapeKeep, tensor.ReshapeKeep, graph.AttrsOf[headsAttrs](n).Heads, 3,
		tensor.ReshapeInfer)
	part := b.Apply("slice_axis", opbuild.NewAttrs("axis", 3, "begin", partIndex, "end", partIndex+1), parts)
	return opbuild.ApplyTranspose(b, opbuild.ApplyReshape(b, part, tensor.ReshapeKeep, tensor.ReshapeMerge, tensor.ReshapeInfer), 1, 0, 2)
}

// Register adds the package's operators to registry.
func Register(registry *graph.Registry) {
	for _, name := range []string{"log_sigmoid", "mish"} {
		opbuild.RegisterComposite(registry, name, "Applies Activation with this act_type.", nil, opbuild.DataInput,
			func(b *graph.Builder, n *graph.Node) graph.Value {
				return elementwise.DecomposedActivations[name](b, n.Inputs[0])
			})
	}
	opbuild.RegisterComposite(registry, "masked_softmax _npx_masked_softmax",
		"The softmax of the elements where mask is not zero. The others become zero.",
		maskedSoftmaxAttrs{}, graph.Always("data", "mask"), func(b *graph.Builder, n *graph.Node) graph.Value {
			return nn.ApplyMaskedSoftmax(b, n.Inputs[0], n.Inputs[1], opbuild.CopyAttrsExcept(n, "normalize"))
		})

	opbuild.RegisterComposite(registry, "_linalg_gemm2 linalg_gemm2", "Multiplies matrices, or batches of them, and scales the product.",
		gemm2Attrs{}, graph.Always("A", "B"), expandGEMM2)
	opbuild.RegisterComposite(registry, "_contrib_interleaved_matmul_selfatt_qk",
		"Computes attention scores from interleaved queries, keys and values.",
		headsAttrs{}, graph.Always("queries_keys_values"), func(b *graph.Builder, n *graph.Node) graph.Value {
			queries := b.Apply("_contrib_div_sqrt_dim", nil, extractProjection(b, n, 0))
			return b.Apply("batch_dot", opbuild.NewAttrs("transpose_b", true), queries, extractProjection(b, n, 1))
		})
	opbuild.RegisterComposite(registry, "_contrib_interleaved_matmul_selfatt_valatt", "Multiplies attention weights by interleaved values.",
		headsAttrs{}, graph.Always("queries_keys_values", "attention"), func(b *graph.Builder, n *graph.Node) graph.Value {
			weighted := opbuild.ApplyTranspose(b, b.Apply("batch_dot", nil, n.Inputs[1], extractProjection(b, n, 2)), 1, 0, 2)
			byHead := opbuild.ApplyReshape(b, weighted, tensor.ReshapeKeep, tensor.ReshapeSplit, tensor.ReshapeInfer,
				graph.AttrsOf[headsAttrs](n).Heads, tensor.ReshapeKeep)
			return opbuild.ApplyReshape(b, byHead, tensor.ReshapeKeep, tensor.ReshapeKeep, tensor.ReshapeMerge)
		})
	registerBatchNormVariant(registry, "_contrib_SyncBatchNorm",
		"BatchNorm, which on one device has nothing to synchronize. Its output var is the variance.",
		func(b *graph.Builder, a *syncBatchNormAttrs, outputs []graph.Value) {
			if a.OutputMeanVar { // BatchNorm returns 1/sqrt(variance + eps)
				outputs[2] = opbuild.ApplyShift(b, b.Apply("reciprocal", nil, b.Apply("square", nil, outputs[2])), -a.Eps)
			}
		})
	registerBatchNormVariant(registry, "_contrib_BatchNormWithReLU", "BatchNorm, and then relu.",
		func(b *graph.Builder, _ *syncBatchNormAttrs, outputs []graph.Value) {
			outputs[0] = b.Apply("Activation", opbuild.NewAttrs("act_type", "relu"), outputs[0])
		})
}
