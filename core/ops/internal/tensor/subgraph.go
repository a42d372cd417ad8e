package tensor

import (
	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
)

func registerSubgraph(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: "_CachedOp", Doc: "Runs its subgraph. The inputs are the subgraph's variables, in order.",
		Variadic: true,
		Outputs: func(n *graph.Node) []string {
			if len(n.Subgraphs) == 0 {
				return []string{"output"}
			}
			return graph.NumberedNames("output", len(n.Subgraphs[0].Outputs))
		},
		Expand: inlineSubgraph,
	})
}

func inlineSubgraph(b *graph.Builder, n *graph.Node) []graph.Value {
	if len(n.Subgraphs) != 1 {
		b.Fail(diag.New("bad-inputs", "_CachedOp must have one subgraph, got %d", len(n.Subgraphs)))
		return nil
	}
	variables := n.Subgraphs[0].Variables()
	if len(variables) != len(n.Inputs) {
		b.Fail(diag.New("bad-inputs", "the subgraph has %s, but the node has %s",
			diag.FormatCount(len(variables), "variable"), diag.FormatCount(len(n.Inputs), "input")))
		return nil
	}
	values := map[string]graph.Value{}
	for i, variable := range variables {
		values[variable.Name] = n.Inputs[i]
	}
	return n.Subgraphs[0].Substitute(values, func(name string) string { return n.Name + "/" + name })
}
