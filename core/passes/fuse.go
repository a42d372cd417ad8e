package passes

import (
	"cmp"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes/internal/report"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// fuser applies the registry's selectors in order. Its graph field holds the result so far.
type fuser struct {
	typedGraph
	source                      *graph.Graph
	gradArguments               []*graph.Node
	isTraining, hoistsConstants bool
	log                         *report.Recorder

	// isInferenceOnly is set once a selector that is invalid in training mode has matched.
	isInferenceOnly bool
}

// fuseGroups replaces each group that a selector matches with one node that holds the group as a subgraph.
func (f *fuser) fuseGroups() error {
	var m *matcher
	for _, selector := range f.registry.Selectors() {
		if f.isTraining && !selector.Training {
			continue
		}
		if m == nil {
			m = f.newMatcher()
		}
		groups := m.findGroups(f.graph, selector, f.log)
		if len(groups) == 0 {
			continue
		}
		if err := f.replaceGroups(selector, groups); err != nil {
			return err
		}
		m, f.isInferenceOnly = nil, f.isInferenceOnly || !selector.Training
	}
	f.log.SetSummary("%s fused", diag.FormatCount(f.log.AppliedCount(), "group"))
	return nil
}

// matcher indexes one version of the graph for the selectors. It implements graph.Matcher.
type matcher struct {
	specs     graph.Specs
	consumers map[graph.Value][]*graph.Node // a graph output has a nil consumer
	weights   map[graph.NodeID]bool
	excluded  map[*graph.Node]bool // the nodes that are in a group or have a sparse operand
}

func (f *fuser) newMatcher() *matcher {
	m := &matcher{specs: f.specs, consumers: map[graph.Value][]*graph.Node{}, excluded: predictSparseNodes(f.typedGraph)}
	if f.hoistsConstants {
		m.weights = findWeightNodes(f.source, f.typedGraph, f.gradArguments)
	}
	for _, n := range f.graph.Nodes {
		for _, v := range n.Inputs {
			m.consumers[v] = append(m.consumers[v], n)
		}
	}
	for _, v := range f.graph.Outputs {
		m.consumers[v] = append(m.consumers[v], nil)
	}
	return m
}

// predictSparseNodes returns the nodes to which the storage pass will give a sparse operand.
func predictSparseNodes(t typedGraph) map[*graph.Node]bool {
	sparseNodes, sparseValues := map[*graph.Node]bool{}, map[graph.Value]ndarray.Storage{}
	for _, n := range t.graph.Nodes {
		if n.IsVariable() {
			continue
		}
		in, out := t.getStorages(n.Inputs), make([]ndarray.Storage, n.NumOutputs())
		for i, v := range n.Inputs {
			if !v.Node.IsVariable() || sparseValues[v].IsSparse() {
				in[i] = max(sparseValues[v], ndarray.Dense)
			}
		}
		graph.InferStorage(n, in, out)
		operands := slices.Concat(n.Inputs, n.Outs())
		for i, storage := range slices.Concat(in, out) {
			if storage.IsSparse() {
				sparseValues[operands[i]], sparseNodes[n] = storage, true
			}
		}
	}
	return sparseNodes
}

func (m *matcher) Specs() graph.Specs { return m.specs }

func (m *matcher) IsWeight(v graph.Value) bool { return m.weights[v.Node.ID] }

func (m *matcher) SoleConsumer(v graph.Value) *graph.Node {
	if consumers := m.consumers[v]; len(consumers) == 1 && !m.excluded[consumers[0]] {
		return consumers[0]
	}
	return nil
}

// findGroups returns the selector's disjoint groups, keyed by the ID of their last node.
func (m *matcher) findGroups(g *graph.Graph, selector graph.Selector, log *report.Recorder) map[graph.NodeID]*graph.Fusion {
	groups := map[graph.NodeID]*graph.Fusion{}
	for _, n := range slices.Backward(g.Nodes) {
		if n.IsVariable() || m.excluded[n] {
			continue
		}
		group := selector.Match(m, n)
		if group == nil || slices.ContainsFunc(group.Members, func(member *graph.Node) bool { return m.excluded[member] }) {
			continue
		}
		if v, found := m.findEscapingValue(group.Members); found {
			log.RecordRejected(n, "is not fused (%s): %s is needed outside the group", selector.Name, v.Name())
			continue
		}
		for _, member := range group.Members {
			m.excluded[member] = true
		}
		groups[group.Members[len(group.Members)-1].ID] = group
	}
	return groups
}

// findEscapingValue returns an intermediate value of the group that has a consumer outside it.
func (m *matcher) findEscapingValue(members []*graph.Node) (graph.Value, bool) {
	result := members[len(members)-1].Out(0)
	for _, member := range members {
		for _, v := range member.Outs() {
			if v != result && slices.ContainsFunc(m.consumers[v], func(n *graph.Node) bool { return !slices.Contains(members, n) }) {
				return v, true
			}
		}
	}
	return graph.Value{}, false
}

func (f *fuser) replaceGroups(selector graph.Selector, groups map[graph.NodeID]*graph.Fusion) error {
	replacements := map[graph.NodeID][]graph.Value{} // the outputs in the new graph of each node of the old one
	var remap func(v graph.Value) graph.Value
	remap = func(v graph.Value) graph.Value {
		if replacements[v.Node.ID] == nil { // Fusion.Replace built this node on values of the old graph
			replacements[v.Node.ID] = v.Node.WithInputs(sliceutil.Map(v.Node.Inputs, remap), nil).Outs()
		}
		return replacements[v.Node.ID][v.Index]
	}
	g, err := f.graph.Rewrite(func(n *graph.Node) ([]graph.Value, error) {
		group := groups[n.ID]
		if replacements[n.ID] = n.Outs(); group == nil {
			return nil, nil
		}
		fused, err := f.buildFusedNode(group, remap)
		if err != nil {
			return nil, err
		}
		f.log.RecordApplied(fused, "replaces %s. %s", diag.FormatList(graph.NamesOf(group.Members)), selector.Doc)
		replacements[n.ID] = fused.Outs()[:1]
		return replacements[n.ID], nil
	})
	if err != nil {
		return err
	}
	oldNodes := newNodeSet(f.graph.Nodes)
	f.graph = g
	return inferCompleteSpecs(f.specs, slices.DeleteFunc(slices.Clone(g.Nodes), func(n *graph.Node) bool { return oldNodes[n.ID] }))
}

func (f *fuser) buildFusedNode(group *graph.Fusion, remap func(graph.Value) graph.Value) (*graph.Node, error) {
	first, last := group.Members[0], group.Members[len(group.Members)-1]
	b := f.newBuilder(first, first.Name+"_folded")
	opName, attrs, inputs := group.Replace(b)
	op, err := f.registry.Find(opName)
	if err := cmp.Or(b.Err(), err); err != nil {
		return nil, err
	}
	fused, err := op.New(graph.Draft{
		Name: first.Name, Attrs: attrs, Inputs: sliceutil.Map(inputs, remap), Origin: first,
		Subgraphs: []*graph.Graph{extractSubgraph(f.specs, group.Members)},
	})
	if err == nil {
		result := f.specs.Of(last.Out(0))
		*f.specs.Of(fused.Out(0)) = ndarray.Spec{Shape: result.Shape, DType: result.DType}
	}
	return fused, err
}

// extractSubgraph clones members, with a new variable for each value that they read from outside.
func extractSubgraph(specs graph.Specs, members []*graph.Node) *graph.Graph {
	clones := map[graph.Value]graph.Value{}
	var last *graph.Node
	for _, member := range members {
		last = member.Clone(member.Name, sliceutil.Map(member.Inputs, func(v graph.Value) graph.Value {
			if _, found := clones[v]; !found {
				clones[v] = graph.NewVariable(graph.Draft{Name: v.Name(), Origin: v.Node}).Out(0)
				*specs.Of(clones[v]) = *specs.Of(v)
			}
			return clones[v]
		}), nil)
		specs[last.ID] = slices.Clone(specs.Outputs(member))
		for i, v := range last.Outs() {
			clones[member.Out(i)] = v
		}
	}
	return graph.New(last.Out(0))
}
