package opbuild

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
)

// RegisterComposite registers an operator that has no kernels and expands into other operators. attrs may be nil.
func RegisterComposite(registry *graph.Registry, names, doc string, attrs any, inputs func(*graph.Node) []string,
	expand func(b *graph.Builder, n *graph.Node) graph.Value) {
	registry.MustAdd(SetNames(names, &graph.Op{
		Doc: doc, Attrs: attrs, Inputs: inputs,
		Expand: func(b *graph.Builder, n *graph.Node) []graph.Value { return []graph.Value{expand(b, n)} },
	}))
}

// ApplyScale returns x * scale.
func ApplyScale(b *graph.Builder, x graph.Value, scale float64) graph.Value {
	return ApplyScalarScale(b, x, ndarray.FloatScalar(scale))
}

// ApplyScalarScale returns x * scale, and adds no node if scale is 1.
func ApplyScalarScale(b *graph.Builder, x graph.Value, scale ndarray.Scalar) graph.Value {
	if scale.Float64() == 1 {
		return x
	}
	return b.Apply("_mul_scalar", NewAttrs("scalar", scale), x)
}

// ApplyFullLike returns an array of value with the shape and dtype of like. It scales ones, since adding value to zeros
// would lose the sign of -0.
func ApplyFullLike(b *graph.Builder, like graph.Value, value ndarray.Scalar) graph.Value {
	return ApplyScalarScale(b, b.Apply("ones_like", nil, like), value)
}

// ApplyShift returns x + shift.
func ApplyShift(b *graph.Builder, x graph.Value, shift float64) graph.Value {
	return b.Apply("_plus_scalar", NewAttrs("scalar", shift), x)
}

// ApplyReshape reshapes x by the size codes of Reshape.
func ApplyReshape(b *graph.Builder, x graph.Value, codes ...int) graph.Value {
	return b.Apply("Reshape", NewAttrs("shape", codes), x)
}

// ApplyTranspose permutes the axes of x.
func ApplyTranspose(b *graph.Builder, x graph.Value, axes ...int) graph.Value {
	return b.Apply("transpose", NewAttrs("axes", axes), x)
}

// GetFusedEndpoints returns the first and last operator in a fused node's subgraph, or n twice if n is not fused.
func GetFusedEndpoints(n *graph.Node) (first, last *graph.Node) {
	if len(n.Subgraphs) == 0 {
		return n, n
	}
	nodes := n.Subgraphs[0].Nodes
	return nodes[slices.IndexFunc(nodes, func(n *graph.Node) bool { return !n.IsVariable() })], nodes[len(nodes)-1]
}

// IsOp reports whether n, which may be nil, uses one of the named operators.
func IsOp(n *graph.Node, names ...string) bool { return n != nil && slices.Contains(names, n.OpName()) }
