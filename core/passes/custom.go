package passes

import (
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes/internal/report"
)

// insertCustomPasses returns builtin with the registry's passes before cse, which can then merge the nodes they add.
func insertCustomPasses(builtin []pass, registry *graph.Registry) []pass {
	var customPasses []pass
	for _, custom := range registry.Passes() {
		customPasses = append(customPasses, pass{
			name: custom.Name, doc: custom.Doc,
			needs: []dependency{{"stages", "a rule reads complete specs"}, {"streams", "replacing a node must not renumber the streams"}},
			run: func(p *pipeline, log *report.Recorder) error {
				return p.setForwardGraph(runCustomPass(p.getTypedGraph(), custom, log))
			},
			checks: graphChecks,
		})
	}
	cseIndex := slices.IndexFunc(builtin, func(p pass) bool { return p.name == "cse" })
	return slices.Insert(slices.Clip(builtin), cseIndex, customPasses...)
}

func runCustomPass(t typedGraph, custom graph.Pass, log *report.Recorder) (*graph.Graph, error) {
	getSpec := func(v graph.Value) ndarray.Spec { return *t.specs.Of(v) }
	g, err := t.graph.Rewrite(func(n *graph.Node) ([]graph.Value, error) {
		if n.IsVariable() {
			return nil, nil
		}
		b := t.newBuilder(n, n.Name)
		values, reason := custom.Rewrite(graph.Rewriter{Builder: b, Spec: getSpec}, n)
		if values == nil || b.Err() != nil {
			if reason != "" {
				log.RecordRejected(n, "%s", reason)
			}
			return nil, b.Err()
		}
		log.RecordApplied(n, "%s", reason)
		return values, checkReplacement(t.specs, custom.Name, n, values)
	})
	if err != nil {
		return t.graph, err
	}
	log.SetSummary("%s replaced", diag.FormatCount(log.AppliedCount(), "node"))
	return g, nil
}

// checkReplacement infers the specs of values, and requires them to match those of the outputs of n.
func checkReplacement(specs graph.Specs, passName string, n *graph.Node, values []graph.Value) error {
	if len(values) != n.NumOutputs() {
		return n.WrapError(diag.New("bad-pass", "the pass %s gave %s for %s", passName,
			diag.FormatCount(len(values), "value"), diag.FormatCount(n.NumOutputs(), "output")))
	}
	if err := inferCompleteSpecs(specs, appendNewNodes(nil, specs, values)); err != nil {
		return err
	}
	for i, v := range values {
		if expected, actual := specs.Of(n.Out(i)), specs.Of(v); !expected.Shape.Equal(actual.Shape) || expected.DType != actual.DType {
			return n.WrapError(diag.New("bad-pass", "the pass %s replaced a %v of shape %v by a %v of shape %v", passName,
				expected.DType, expected.Shape, actual.DType, actual.Shape))
		}
	}
	return nil
}

// appendNewNodes appends, in topological order, the nodes without specs that values depend on.
func appendNewNodes(nodes []*graph.Node, specs graph.Specs, values []graph.Value) []*graph.Node {
	for _, v := range values {
		if specs[v.Node.ID] == nil && !slices.Contains(nodes, v.Node) {
			nodes = append(appendNewNodes(nodes, specs, v.Node.Inputs), v.Node)
		}
	}
	return nodes
}
