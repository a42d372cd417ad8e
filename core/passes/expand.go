package passes

import (
	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/passes/internal/report"
)

// expandComposites replaces each node that has an Expand rule with its expansion, one nesting level per iteration.
// The file readers bound the nesting depth.
func expandComposites(t typedGraph, log *report.Recorder) (*graph.Graph, error) {
	g := t.graph
	if len(g.Outputs) == 0 {
		return g, diag.New("empty-graph", "the graph has no outputs")
	}
	expandNode := func(n *graph.Node) ([]graph.Value, error) {
		if n.IsVariable() || n.Op.Expand == nil {
			return nil, nil
		}
		b := t.newBuilder(n, n.Name)
		values := n.Op.Expand(b, n)
		if values != nil {
			log.RecordApplied(n, "is expanded into its component operators")
		}
		return values, b.Err()
	}
	for {
		expanded, err := g.Rewrite(expandNode)
		if err != nil {
			return g, err
		}
		if expanded == g {
			log.SetSummary("%s expanded", diag.FormatCount(log.AppliedCount(), "node"))
			return g, nil
		}
		g = expanded
	}
}

func checkOperators(t typedGraph) error {
	err := t.graph.CheckOperators(t.registry)
	if err != nil {
		_ = t.specs.InferShapes(t.graph.Nodes) // best effort, so that the partial plan can be displayed with shapes
	}
	return err
}

// checkMutatedInputs requires each mutated input to be a variable without a gradient request.
func checkMutatedInputs(g *graph.Graph, grads map[string]graph.Request) error {
	for _, n := range g.Nodes {
		for i, v := range n.Inputs {
			switch {
			case !n.Mutates(i) || n.IsForeign():
			case !v.Node.IsVariable():
				return n.WrapError(diag.New("bad-inputs", "the mutated input %s must be a variable, got %s", n.InputNames()[i], v.Name()))
			case grads[v.Name()] != graph.Null:
				return v.Node.WrapError(diag.New("bad-request", "an auxiliary state has no gradient"))
			}
		}
	}
	return nil
}
