package passes

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/passes/internal/report"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// splitStages cuts the graph after the first operators whose output shapes depend on data. It returns the first
// stage's graph, and the rest if there is any.
func splitStages(t typedGraph, constnessByNode map[graph.NodeID]constness, requiresGrad bool, log *report.Recorder) (*graph.Graph, *plan.Stage, error) {
	if err := requireCompleteSpecs(t.specs, t.graph.Variables()); err != nil {
		return t.graph, nil, err
	}
	deferred := map[graph.NodeID]bool{}
	var firstDynamic *graph.Node
	for _, n := range t.graph.Nodes {
		switch {
		case slices.ContainsFunc(n.Inputs, func(v graph.Value) bool { return deferred[v.Node.ID] || isDynamic(v.Node) }):
			deferred[n.ID] = true
			log.RecordApplied(n, "is deferred to a later stage: the shape of an input depends on data")
		case n.IsForeign():
			deferred[n.ID], firstDynamic = true, cmp.Or(firstDynamic, n)
			log.RecordApplied(n, "is deferred to a later stage: its lowering depends on the values of its inputs")
		case isDynamic(n):
			firstDynamic = cmp.Or(firstDynamic, n)
		}
	}
	if firstDynamic != nil && requiresGrad {
		return t.graph, nil, firstDynamic.WrapError(diag.New("no-gradient",
			"the output shape depends on data, and such a graph can only run forward"))
	}
	if len(deferred) == 0 {
		log.SetSummary("one stage")
		return t.graph, nil, requireCompleteSpecs(t.specs, t.graph.Nodes)
	}
	log.SetSummary("%s deferred to a later stage", diag.FormatCount(len(deferred), "operator"))
	first, next := cutGraph(t.graph, deferred, constnessByNode)
	return first, next, requireCompleteSpecs(t.specs, first.Nodes)
}

// cutGraph moves the deferred nodes to a new stage, in which a variable replaces each value of the first stage.
func cutGraph(g *graph.Graph, deferred map[graph.NodeID]bool, constnessByNode map[graph.NodeID]constness) (*graph.Graph, *plan.Stage) {
	var results []graph.Value
	stage, replacements := &plan.Stage{}, map[graph.Value]graph.Value{}
	var importValue func(v graph.Value) graph.Value
	importValue = func(v graph.Value) graph.Value {
		switch _, found := replacements[v]; {
		case found:
		case v.Node.IsTuple(): // a tuple has no array, so its elements are imported
			replacements[v] = v.Node.WithInputs(sliceutil.Map(v.Node.Inputs, importValue), nil).Out(0)
		case v.Node.IsVariable() || constnessByNode[v.Node.ID] == constant: // the next stage must see a constant as one
			replacements[v] = v
		default:
			name := fmt.Sprintf("%s#%d.%d", v.Name(), len(deferred), len(results)) // unique, since later stages defer fewer nodes
			replacements[v] = graph.NewVariable(graph.Draft{Name: name, Origin: v.Node}).Out(0)
			results, stage.StageInputs = append(results, v), append(stage.StageInputs, name)
		}
		return replacements[v]
	}
	for _, n := range g.Nodes {
		if !deferred[n.ID] {
			continue
		}
		for i, v := range n.WithInputs(sliceutil.Map(n.Inputs, importValue), nil).Outs() {
			replacements[n.Out(i)] = v
		}
	}
	stage.Graph = graph.New(sliceutil.Map(g.Outputs, importValue)...)
	return graph.New(results...), stage
}
