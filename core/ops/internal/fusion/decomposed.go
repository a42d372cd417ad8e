package fusion

import (
	"fmt"
	"math"
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ops/internal/elementwise"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

// This file matches functions that exporters decompose into simpler operators.

// isClose tolerates the rounding of a constant to float32.
func isClose(x, expected float64) bool { return math.Abs(x-expected) <= 2e-7*math.Abs(expected) }

// productTerm is a product in canonical form, independent of operand order and association.
type productTerm struct {
	coefficient float64
	factors     []graph.Value
	members     []*graph.Node
}

// getMultiplier returns the factor that a _mul_scalar or _div_scalar node applies.
func getMultiplier(n *graph.Node) float64 {
	if opbuild.IsOp(n, "_mul_scalar") {
		return elementwise.GetScalar(n)
	}
	return 1 / elementwise.GetScalar(n)
}

// flattenProduct flattens n into factors, through multiplications that have no other consumer.
func flattenProduct(m graph.Matcher, n *graph.Node) productTerm {
	const maxMembers = 6
	t := productTerm{coefficient: 1}
	var visit func(v graph.Value)
	visit = func(v graph.Value) {
		switch node := v.Node; {
		case node != n && m.SoleConsumer(v) == nil, len(t.members)+len(t.factors) > maxMembers,
			!opbuild.IsOp(node, "_mul_scalar", "_div_scalar") && !opbuild.IsOp(node, multiplicationOps...):
			t.factors = append(t.factors, v)
		default:
			if len(node.Inputs) == 1 {
				t.coefficient *= getMultiplier(node)
			}
			t.members = slices.Insert(t.members, 0, node)
			for _, input := range node.Inputs {
				visit(input)
			}
		}
	}
	visit(n.Out(0))
	return t
}

// matchGatedProduct matches coefficient * x * gate(x). gate returns the nodes that compute v from x, or nil if they do not match.
func matchGatedProduct(m graph.Matcher, n *graph.Node, coefficient float64, gate func(v, x graph.Value) []*graph.Node,
) (graph.Value, []*graph.Node) {
	if t := flattenProduct(m, n); len(t.factors) == 2 && isClose(t.coefficient, coefficient) && m.Specs().Of(n.Out(0)).DType.IsFloat() {
		for i, x := range t.factors {
			if nodes := gate(t.factors[1-i], x); nodes != nil {
				return x, append(nodes, t.members...)
			}
		}
	}
	return graph.Value{}, nil
}

// matchGELU finds x/2 * (1 + erf(x/√2)).
func matchGELU(m graph.Matcher, n *graph.Node) *graph.Fusion {
	x, members := matchGatedProduct(m, n, 0.5, func(v, x graph.Value) []*graph.Node {
		if !opbuild.IsOp(v.Node, "_plus_scalar") || elementwise.GetScalar(v.Node) != 1 || !opbuild.IsOp(v.Node.Inputs[0].Node, "erf") {
			return nil
		}
		erf := v.Node.Inputs[0].Node
		scaled := flattenProduct(m, erf.Inputs[0].Node)
		if !slices.Equal(scaled.factors, []graph.Value{x}) || !isClose(scaled.coefficient, 1/math.Sqrt2) {
			return nil
		}
		return append(scaled.members, erf, v.Node)
	})
	if members == nil {
		return nil
	}
	return &graph.Fusion{Members: members, Replace: replaceBy("LeakyReLU", graph.Attrs{"act_type": "gelu"}, x)}
}

const gateName = "_fused_gate"

type gateAttrs struct {
	Kind string `attr:"act_type" oneof:"silu hard_swish" doc:"x*sigmoid(x), or x*clip(x/6 + 1/2, 0, 1)."`
}

func registerGate(registry *graph.Registry) {
	op := elementwise.NewUnaryOp(gateName, "Multiplies each element by a gate function of itself.",
		func(n *graph.Node) (elemfunc.Func, []int) {
			if graph.AttrsOf[gateAttrs](n).Kind == "silu" {
				return elemfunc.NewUnary(func(x float64) float64 { return x / (1 + math.Exp(-x)) }).WithUnaryKernel(kernels.Silu, 0, 0), opbuild.FirstOperand
			}
			return elemfunc.NewUnary(func(x float64) float64 { return x * min(max(x/6+0.5, 0), 1) }).
				WithUnaryKernel(kernels.HardSwish, 0, 0), opbuild.FirstOperand
		})
	op.Attrs, op.Internal = gateAttrs{}, true
	op.Activation = func(n *graph.Node) kernels.Activation[float64] {
		if graph.AttrsOf[gateAttrs](n).Kind == "silu" {
			return kernels.Activation[float64]{Enabled: true, Op: kernels.Silu}
		}
		return kernels.Activation[float64]{Enabled: true, Op: kernels.HardSwish}
	}
	registry.MustAdd(op)
}

func matchGate(m graph.Matcher, n *graph.Node) *graph.Fusion {
	kind := ""
	x, members := matchGatedProduct(m, n, 1, func(v, x graph.Value) []*graph.Node {
		switch gate := v.Node; {
		case len(gate.Inputs) != 1 || gate.Inputs[0] != x:
			return nil
		case opbuild.IsOp(gate, "sigmoid"), opbuild.IsOp(gate, "Activation") &&
			graph.AttrsOf[elementwise.ActivationAttrs](gate).Kind == "sigmoid":
			kind = "silu"
		case opbuild.IsOp(gate, "hard_sigmoid") && isClose(graph.AttrsOf[elementwise.HardSigmoidAttrs](gate).Alpha, 1.0/6) &&
			graph.AttrsOf[elementwise.HardSigmoidAttrs](gate).Beta == 0.5:
			kind = "hard_swish"
		default:
			return nil
		}
		return []*graph.Node{v.Node}
	})
	if members == nil {
		return nil
	}
	return &graph.Fusion{Members: members, Replace: replaceBy(gateName, graph.Attrs{"act_type": kind}, x)}
}

// matchLayerNorm finds (x - mean) / sqrt(mean((x - mean)²) + eps) * gamma + beta along the last axis, from the division.
func matchLayerNorm(m graph.Matcher, n *graph.Node) *graph.Fusion {
	if !opbuild.IsOp(n, "broadcast_div") || !m.Specs().Of(n.Out(0)).DType.IsFloat() {
		return nil
	}
	// producer returns the producer of one input of from, if it is one of the named operators.
	producer := func(from *graph.Node, input int, names ...string) *graph.Node {
		if from == nil || !opbuild.IsOp(from.Inputs[input].Node, names...) {
			return nil
		}
		return from.Inputs[input].Node
	}
	centred, root := producer(n, 0, "broadcast_sub"), producer(n, 1, "sqrt")
	shifted := producer(root, 0, "_plus_scalar")
	mean, variance := producer(centred, 1, "mean"), producer(shifted, 0, "mean")
	squared := producer(variance, 0, "square", "_power_scalar", "elemwise_mul", "broadcast_mul")
	if mean == nil || squared == nil || mean.Inputs[0] != centred.Inputs[0] ||
		!isLastAxisMean(m, mean) || !isLastAxisMean(m, variance) ||
		opbuild.IsOp(squared, "_power_scalar") && elementwise.GetScalar(squared) != 2 ||
		slices.ContainsFunc(squared.Inputs, func(v graph.Value) bool { return v.Node != centred }) {
		return nil
	}
	x, members := centred.Inputs[0], []*graph.Node{mean, centred, squared, variance, shifted, root, n}
	inputs, shape := []graph.Value{x}, getShape(m, x)
	for _, names := range [][]string{multiplicationOps, additionOps} {
		result := members[len(members)-1].Out(0)
		next := m.SoleConsumer(result)
		if !opbuild.IsOp(next, names...) || !getShape(m, getOtherInput(next, result)).Equal(shape[len(shape)-1:]) {
			return nil
		}
		members, inputs = append(members, next), append(inputs, getOtherInput(next, result))
	}
	return &graph.Fusion{Members: members, Replace: replaceBy("LayerNorm",
		graph.Attrs{"eps": fmt.Sprint(elementwise.GetScalar(shifted))}, inputs...)}
}

func isLastAxisMean(m graph.Matcher, mean *graph.Node) bool {
	shape := getShape(m, mean.Inputs[0])
	return len(shape) > 0 && getShape(m, mean.Out(0)).Equal(shape.With(len(shape)-1, 1))
}
