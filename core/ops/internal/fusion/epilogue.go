package fusion

import (
	"fmt"
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/nn"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

// This file matches the epilogue of a convolution or a GEMM. epilogueops.go runs it.

// getActivation returns the kernel activation for n. It is disabled if n is nil or has no Op.Activation.
func getActivation[T kernels.Float](n *graph.Node) kernels.Activation[T] {
	if n == nil || n.IsVariable() || n.Op.Activation == nil {
		return kernels.Activation[T]{}
	}
	a := n.Op.Activation(n)
	return kernels.Activation[T]{Op: a.Op, P: T(a.P), Q: T(a.Q), Enabled: a.Enabled}
}

// fusionCandidate grows while its last output has exactly one consumer.
type fusionCandidate struct {
	graph.Matcher
	members []*graph.Node
}

func (t *fusionCandidate) result() graph.Value { return t.members[len(t.members)-1].Out(0) }

// nextConsumer returns the result's sole consumer, if it preserves the shape and all its inputs have the result's dtype.
func (t *fusionCandidate) nextConsumer() *graph.Node {
	n := t.SoleConsumer(t.result())
	if n == nil || !getShape(t, n.Out(0)).Equal(getShape(t, t.result())) || !hasOneFloatType(t, n) {
		return nil
	}
	return n
}

func hasOneFloatType(m graph.Matcher, n *graph.Node) bool {
	dtype := m.Specs().Of(n.Out(0)).DType
	return (dtype == ndarray.Float32 || dtype == ndarray.Float64) &&
		!slices.ContainsFunc(n.Inputs, func(v graph.Value) bool { return m.Specs().Of(v).DType != dtype })
}

// takeResidual extends the candidate with a same-shape addition, and returns the other addend, or nil.
func (t *fusionCandidate) takeResidual() []graph.Value {
	n := t.nextConsumer()
	if !opbuild.IsOp(n, additionOps...) || !getShape(t, getOtherInput(n, t.result())).Equal(getShape(t, t.result())) {
		return nil
	}
	residual := getOtherInput(n, t.result())
	t.members = append(t.members, n)
	return []graph.Value{residual}
}

// isPerChannel reports whether a node scales or shifts each channel of the result, in a way that can be folded.
func (t *fusionCandidate) isPerChannel(n *graph.Node, axis int) bool {
	result := t.result()
	shape := getShape(t, result)
	if opbuild.IsOp(n, "BatchNorm") {
		return (graph.AttrsOf[nn.BatchNormAttrs](n).Axis+len(shape))%len(shape) == axis && n.Inputs[0] == result &&
			!slices.ContainsFunc(n.Inputs[1:], func(v graph.Value) bool { return !t.IsWeight(v) })
	}
	if !opbuild.IsOp(n, additionOps...) && !opbuild.IsOp(n, multiplicationOps...) {
		return false
	}
	other := getOtherInput(n, result)
	return t.IsWeight(other) && opbuild.PadRank(getShape(t, other), len(shape)).Equal(opbuild.NewAxisShape(len(shape), axis, shape[axis]))
}

func matchConvolution(m graph.Matcher, n *graph.Node) *graph.Fusion {
	if !opbuild.IsOp(n, "Convolution", "Deconvolution") {
		return nil
	}
	return matchEpilogue(m, n, 1, fusedConvolutionName)
}

func matchMatMul(m graph.Matcher, n *graph.Node) *graph.Fusion {
	if !opbuild.IsOp(n, "FullyConnected") && (!opbuild.IsOp(n, "dot") || len(getShape(m, n.Inputs[1])) != 2) {
		return nil
	}
	return matchEpilogue(m, n, len(getShape(m, n.Out(0)))-1, fusedMatMulName)
}

func matchEpilogue(m graph.Matcher, root *graph.Node, channelAxis int, op string) *graph.Fusion {
	if !hasOneFloatType(m, root) || m.IsWeight(root.Out(0)) {
		return nil
	}
	t := &fusionCandidate{m, []*graph.Node{root}}
	for n := t.nextConsumer(); n != nil && len(t.members) < maxChainLength && t.isPerChannel(n, channelAxis); n = t.nextConsumer() {
		t.members = append(t.members, n)
	}
	perChannel := t.members
	residual := t.takeResidual()
	if n := t.nextConsumer(); getActivation[float64](n).Enabled {
		t.members = append(t.members, n)
	}
	if len(t.members) == 1 {
		return nil
	}
	return &graph.Fusion{Members: t.members, Replace: func(b *graph.Builder) (string, graph.Attrs, []graph.Value) {
		scale, shift := foldPerChannel(m, b, perChannel)
		attrs := graph.Attrs{"scaled": fmt.Sprint(scale != nil), "shifted": fmt.Sprint(shift != nil)}
		name := op
		if residual != nil {
			name += residualSuffix
		}
		return name, attrs, slices.Concat(root.Inputs[:2], residual, shift, scale)
	}}
}

// foldPerChannel folds a bias and the per-channel operators after it into an optional scale vector and an optional
// shift vector. The new nodes depend only on weights, so they are hoisted.
func foldPerChannel(m graph.Matcher, b *graph.Builder, members []*graph.Node) (scale, shift []graph.Value) {
	shift = members[0].Inputs[2:]
	combine := func(op string, old []graph.Value, v graph.Value) []graph.Value {
		if len(old) > 0 {
			v = b.Apply(op, nil, old[0], v)
		}
		return []graph.Value{v}
	}
	for i, n := range members[1:] {
		if opbuild.IsOp(n, "BatchNorm") {
			a := graph.AttrsOf[nn.BatchNormAttrs](n)
			attrs := graph.Attrs{"eps": fmt.Sprint(a.Eps), "fix_gamma": fmt.Sprint(a.FixGamma)}
			factors := b.Apply(batchNormFactorsName, attrs, slices.Concat(n.Inputs[1:], shift)...).Node
			scale, shift = combine("elemwise_mul", scale, factors.Out(0)), factors.Outs()[1:]
			continue
		}
		vector := getOtherInput(n, members[i].Out(0))
		if len(getShape(m, vector)) != 1 {
			vector = b.Apply("Reshape", graph.Attrs{"shape": "(-1,)"}, vector)
		}
		if opbuild.IsOp(n, additionOps...) {
			shift = combine("elemwise_add", shift, vector)
			continue
		}
		if scale = combine("elemwise_mul", scale, vector); len(shift) > 0 {
			shift = combine("elemwise_mul", shift, vector)
		}
	}
	if len(shift) == 0 {
		return scale, nil
	}
	return scale, shift
}

const batchNormFactorsName = "_batchnorm_factors"

func registerBatchNormFactors(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: batchNormFactorsName, Internal: true, Variadic: true, Attrs: nn.BatchNormAttrs{},
		Doc:     "Turns BatchNorm's parameters, and any bias before it, into a scale and a shift for inference.",
		Outputs: graph.Always("scale", "shift"), Shape: graph.SameShape,
		Dense: opbuild.NewFloatKernels(func(p *opbuild.Program) {
			a, scale, shift, centre := graph.AttrsOf[nn.BatchNormAttrs](p.Node), p.Output(0), p.Output(1), p.Input(2)
			if len(p.In) > 4 {
				p.EmitElementwise(elemfunc.Subtract, shift, centre, p.Input(4))
				centre = shift
			}
			p.EmitElementwise(elemfunc.NewRsqrt(a.Eps), scale, p.Input(3))
			p.EmitElementwise(elemfunc.Multiply, scale, scale, a.SelectGamma(p, p.Input(0)))
			p.EmitElementwise(elemfunc.SubtractProduct, shift, p.Input(1), centre, scale)
		}),
	})
}
