package model

import (
	"maps"
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// Outline is the drawable part of a graph, before folding.
type Outline struct {
	// Outputs are the outputs of the forward pass.
	Outputs []graph.Value
	// Nodes have a box each, in topological order. The first ForwardCount of them are the forward pass.
	Nodes        []*graph.Node
	ForwardCount int
	// Indices is the inverse of Nodes.
	Indices   map[graph.NodeID]int
	RootScope *Scope
	// Weights holds the variables that are drawn as rows of their consumer, and the nodes derived from them alone.
	Weights map[graph.NodeID]bool
	// Representatives maps each weight, and each source node that a pass replaced, to the node whose box shows it.
	Representatives map[graph.NodeID]*graph.Node
}

type outlineKey struct {
	graph        *graph.Graph
	withBackward bool
}

// Outline returns the cached outline of g, which is the canvas or one of the plan's graphs.
func (w *Network) Outline(g *graph.Graph, withBackward bool) *Outline {
	o := &Outline{Outputs: g.Outputs}
	if g != w.Target.Canvas && w.Plan.Next == nil {
		o.Outputs = sliceutil.Take(g.Outputs, len(w.Plan.Source.Outputs))
	}
	hasGradients := len(o.Outputs) < len(g.Outputs)
	key := outlineKey{g, withBackward && hasGradients}
	if cached := w.outlines[key]; cached != nil {
		return cached
	}
	forward := g
	if hasGradients {
		forward = graph.New(o.Outputs...)
	}
	if g == w.Target.Canvas {
		o.Weights = findWeights(g)
	} else {
		o.Weights = maps.Clone(w.weights())
	}
	o.addForwardNodes(forward)
	if o.ForwardCount = len(o.Nodes); key.withBackward {
		for _, n := range g.Nodes {
			if _, isDrawn := o.Indices[n.ID]; !isDrawn && !o.Weights[n.ID] {
				o.addNode(n)
			}
		}
	}
	o.RootScope, w.outlines[key] = buildScopeTree(o.Nodes, o.ForwardCount), o
	return o
}

func (o *Outline) addNode(n *graph.Node) { o.Indices[n.ID], o.Nodes = len(o.Nodes), append(o.Nodes, n) }

func (o *Outline) addForwardNodes(g *graph.Graph) {
	o.Indices, o.Representatives = make(map[graph.NodeID]int, len(g.Nodes)), map[graph.NodeID]*graph.Node{}
	isOutput := map[*graph.Node]bool{}
	for _, v := range g.Outputs {
		isOutput[v.Node] = true
	}
	for _, n := range g.Nodes {
		if (o.Weights[n.ID] || n.Origin != nil && o.hasOnlyWeightInputs(n)) && !isOutput[n] {
			if o.Weights[n.ID] = true; o.hasOnlyWeightInputs(n.Root()) {
				o.Weights[n.Root().ID] = true // members of a fused node refer to the root
			}
			continue
		}
		delete(o.Weights, n.ID)
		o.addNode(n)
		o.assignWeights(n, n)
		if n.Origin != nil && !IsConversion(n) {
			for _, member := range ListMembers(n) {
				o.Representatives[member.Root().ID] = n
			}
		}
	}
}

func (o *Outline) hasOnlyWeightInputs(n *graph.Node) bool {
	return len(n.Inputs) > 0 && !slices.ContainsFunc(n.Inputs, func(v graph.Value) bool { return !o.Weights[v.Node.ID] })
}

// assignWeights assigns representative to the transitive weight inputs of n that have none yet.
func (o *Outline) assignWeights(representative, n *graph.Node) {
	for _, v := range n.Inputs {
		if o.Weights[v.Node.ID] && o.Representatives[v.Node.ID] == nil {
			o.Representatives[v.Node.ID] = representative
			o.assignWeights(representative, v.Node)
		}
	}
}

// FindIndex returns the index in Nodes of n, or else of its representative or its origin, or else -1.
func (o *Outline) FindIndex(n *graph.Node) int {
	for _, candidate := range []*graph.Node{n, o.Representatives[n.ID], n.Origin, o.Representatives[n.Root().ID]} {
		if candidate == nil {
			continue
		}
		if index, isDrawn := o.Indices[candidate.ID]; isDrawn {
			return index
		}
	}
	return -1
}
