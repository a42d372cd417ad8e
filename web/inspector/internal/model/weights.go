package model

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/plan"
)

// findPlanWeights uses the graph before fusion, whose operators still have their input names.
func findPlanWeights(p *plan.Plan) map[graph.NodeID]bool {
	if len(p.Reports) == 0 {
		return findWeights(p.Source)
	}
	return findWeights(p.Reports[0].Graph)
}

// findWeights returns the variables that are consumed only as weights, auxiliary states or labels.
func findWeights(g *graph.Graph) map[graph.NodeID]bool {
	weights := map[graph.NodeID]bool{}
	for _, n := range g.Nodes {
		for i, name := range n.InputNames() {
			if input := n.Inputs[i].Node; input.IsVariable() {
				wasWeight, seen := weights[input.ID]
				weights[input.ID] = (wasWeight || !seen) && isWeightInput(n, i, name)
			}
		}
	}
	return weights
}

func isWeightInput(n *graph.Node, index int, inputName string) bool {
	input := n.Inputs[index].Node
	return input.Attrs[graph.WeightKey] != "" || IsParameterInput(n, index, inputName) || index > 0 && input.Name == n.Name+"_"+inputName
}

// IsParameterInput reports whether an input of n takes a weight, an auxiliary state or a label.
func IsParameterInput(n *graph.Node, index int, inputName string) bool {
	return index > 0 && (n.Mutates(index) || n.IsLabel(index) || slices.Contains([]string{"weight", "bias", "gamma", "beta"}, inputName))
}

// IsImplicitInput reports whether an input of n is a variable that was created because the input was not connected.
func IsImplicitInput(n *graph.Node, index int, inputName string) bool {
	input := n.Inputs[index].Node
	return input.IsVariable() && input.Name == n.Name+"_"+inputName && input.Location == n.Location
}

// FindImplicitOwner returns the canvas node of which variable is an implicit input, or nil.
func (w *Network) FindImplicitOwner(variable *graph.Node) *graph.Node {
	for offset, r := range variable.Name {
		if r != '_' || !variable.IsVariable() {
			continue
		}
		if n := w.canvasNodes[HashName(variable.Name[:offset])]; n != nil {
			if i := slices.Index(n.Inputs, variable.Out(0)); i >= 0 && IsImplicitInput(n, i, n.InputNames()[i]) {
				return n
			}
		}
	}
	return nil
}

func (w *Network) sumInputBytes() int {
	total := 0
	for _, n := range w.Plan.Source.Variables() {
		if spec := LookupSpec(w.Plan.Specs, n.Out(0)); !w.weights()[n.ID] && !spec.Storage.IsSparse() {
			total += spec.Bytes()
		}
	}
	return total
}
