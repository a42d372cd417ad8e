package mxnet

import (
	"fmt"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
)

// LegalizeForMXNet1 rewrites a graph that was lowered from ONNX, with known specs, for MXNet 1.x: constants become
// uniquely named frozen weights, scalars become one-element vectors, and operators are legalized. The returned weights
// are the results of findWeight and the constants.
func LegalizeForMXNet1(g *graph.Graph, specs graph.Specs, registry *graph.Registry, findWeight func(name string) *ndarray.Array,
) (*graph.Graph, []ndarray.NamedArray, error) {
	g, err := LegalizeOperators(g, specs, registry)
	if err != nil {
		return nil, nil, err
	}
	var weights []ndarray.NamedArray
	usedNames := map[string]bool{}
	for _, n := range g.Variables() {
		usedNames[n.Name] = true
	}
	rewritten, err := g.Rewrite(func(n *graph.Node) ([]graph.Value, error) {
		if !n.IsVariable() {
			return nil, nil
		}
		spec := promoteScalar(*specs.Of(n.Out(0)))
		name, array := n.Name, n.Contents
		if !n.IsConstant() {
			array = findWeight(name)
		}
		for i := 1; n.IsConstant() && usedNames[name]; i++ {
			name = fmt.Sprint(n.Name, "_", i)
		}
		if usedNames[name] = true; array != nil {
			weights = append(weights, ndarray.NamedArray{Name: name, Array: array.View(spec, 0)})
		}
		attrs := graph.Declare(spec)
		if array == nil {
			attrs[graph.InputKey] = "1"
		} else if n.IsConstant() || n.IsFrozen() {
			attrs[graph.WeightKey], attrs[graph.FrozenKey] = "1", "1"
		}
		return graph.NewVariable(graph.Draft{Name: name, Attrs: attrs}).Outs(), nil
	})
	return rewritten, weights, err
}

// promoteScalar gives a scalar spec the shape (1,), since MXNet 1.x has no rank 0.
func promoteScalar(spec ndarray.Spec) ndarray.Spec {
	if spec.Shape.HasRank() && len(spec.Shape) == 0 {
		spec.Shape = ndarray.Shape{1}
	}
	return spec
}
