// Package verify checks the invariants that the passes establish. It imports only data packages, so that it cannot
// share an error with a pass, and each check is the simplest algorithm that proves its invariant.
package verify

import (
	"fmt"
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/plan"
)

// CheckTopologicalOrder checks that node IDs are unique and that each node follows its inputs.
func CheckTopologicalOrder(p *plan.Plan) error {
	visited := make(map[graph.NodeID]*graph.Node, len(p.Graph.Nodes))
	for _, n := range p.Graph.Nodes {
		if visited[n.ID] != nil {
			return fmt.Errorf("duplicate node ID %d (%v) in graph", n.ID, n)
		}
		for _, v := range n.Inputs {
			if visited[v.Node.ID] != v.Node {
				return fmt.Errorf("%v precedes its input %s", n, v.Name())
			}
		}
		visited[n.ID] = n
	}
	return nil
}

// CheckProvidedSpecs checks that inference preserved the shapes and dtypes in p.Options.
func CheckProvidedSpecs(p *plan.Plan) error {
	for _, n := range p.Graph.Variables() {
		spec := p.Specs.Of(n.Out(0))
		if provided, ok := p.Options.Shapes[n.Name]; ok {
			if merged, _ := spec.Shape.Merge(provided); provided.Known() && !provided.Equal(merged) {
				return fmt.Errorf("the shape of %v changed from %v to %v", n, provided, spec.Shape)
			}
		}
		if provided := p.Options.DTypes[n.Name]; provided != ndarray.UnknownDType && provided != spec.DType {
			return fmt.Errorf("the dtype of %v changed from %v to %v", n, provided, spec.DType)
		}
	}
	return nil
}

// CheckGradientSpecs checks that gradients[i] has the shape and dtype of arguments[i].
func CheckGradientSpecs(specs graph.Specs, arguments []*graph.Node, gradients []graph.Value) error {
	for i, n := range arguments {
		expected, actual := specs.Of(n.Out(0)), specs.Of(gradients[i])
		if !expected.Shape.Equal(actual.Shape) || expected.DType != actual.DType {
			return fmt.Errorf("%v is %v, but its gradient is %v", n, expected, actual)
		}
	}
	return nil
}

// CheckDispatch checks that every operand has a storage type and that no dense kernel receives a sparse array.
func CheckDispatch(p *plan.Plan, modes map[graph.NodeID]graph.Dispatch) error {
	for _, n := range p.Graph.Nodes {
		for _, v := range slices.Concat(n.Inputs, n.Outs()) {
			switch storage := p.Specs.Of(v).Storage; {
			case storage == ndarray.UnknownStorage:
				return fmt.Errorf("operand %s of %v has no storage type", v.Name(), n)
			case storage.IsSparse() && !n.IsVariable() && modes[n.ID] == graph.DenseDispatch:
				return fmt.Errorf("%v passes the sparse array %s to a dense kernel", n, v.Name())
			}
		}
	}
	return nil
}

// CheckLayouts checks that a channels-last value reaches only the image inputs of channels-last nodes.
func CheckLayouts(p *plan.Plan, layouts map[graph.NodeID]ndarray.Layout) error {
	for _, v := range p.Graph.Outputs {
		if layout := p.Specs.Of(v).Layout; layout != ndarray.ChannelsFirst {
			return fmt.Errorf("graph output %s has layout %v", v.Name(), layout)
		}
	}
	for _, n := range p.Graph.Nodes {
		for i, v := range n.Inputs {
			layout := p.Specs.Of(v).Layout
			if layout != ndarray.ChannelsFirst && !n.UsesOnlySpec(i) && (!n.IsImage(i) || layouts[n.ID] == ndarray.ChannelsFirst) {
				return fmt.Errorf("%v reads %s as channels-first, but its layout is %v", n, v.Name(), layout)
			}
		}
	}
	return nil
}
