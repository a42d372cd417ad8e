package passes

import (
	"fmt"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes/internal/report"
)

// eliminateCommonSubexpressions merges pure nodes that have the same operator, attributes and inputs.
func eliminateCommonSubexpressions(t typedGraph, requiresGrad bool, log *report.Recorder) (*graph.Graph, error) {
	nodesByKey := map[string]*graph.Node{}
	g, err := t.graph.Rewrite(func(n *graph.Node) ([]graph.Value, error) {
		if n.IsVariable() || !isPure(n) || n.Op.Dynamic || requiresGrad && !propagatesGradient(n) {
			return nil, nil
		}
		var key strings.Builder
		key.Write(n.AppendIdentity(nil))
		for _, v := range n.Inputs {
			fmt.Fprint(&key, " ", v.Node.ID, ":", v.Index)
		}
		first := nodesByKey[key.String()]
		if first == nil {
			nodesByKey[key.String()] = n
			return nil, nil
		}
		if !slices.EqualFunc(t.specs.Outputs(n), t.specs.Outputs(first), ndarray.Spec.Equal) {
			return nil, nil // the shapes were inferred from different consumers
		}
		log.RecordApplied(n, "is removed as a duplicate of %s", first.Name)
		return first.Outs(), nil
	})
	if err != nil {
		return t.graph, err
	}
	log.SetSummary("%s removed", diag.FormatCount(log.AppliedCount(), "duplicate"))
	return g, nil
}

// propagatesGradient reports whether the gradient of n is known to be a function of its output's gradient. That of a
// loss layer is not, so merging two loss layers would halve the gradient.
func propagatesGradient(n *graph.Node) bool {
	return n.Op.Backward != nil && len(n.Op.Labels) == 0 && slices.Contains(n.Op.Backward.Reads(n), graph.Grad(0))
}
