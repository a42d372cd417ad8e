package bufferassign

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/plan"
)

// The rules in this file are shared by the inplace pass and by package schedule, which predicts its decisions.

// IsIdentity reports whether the first output of step has the same elements and dtype as its first input.
func IsIdentity(step *plan.Step) bool {
	return slices.Contains(step.Node.Aliases(), graph.Alias{Identity: true}) && step.In[0].Spec.DType == step.Out[0].Spec.DType
}

// IsViewCandidate reports whether the output of an identity step may alias its input, provided that the input
// persists between runs. A head gradient is copied on purpose, so that later steps can overwrite the copy.
func IsViewCandidate(step *plan.Step, headGrads []*plan.Value) bool {
	return step.Out[0].OutputUseCount == 0 && !slices.Contains(headGrads, step.In[0])
}

// MatchAliases offers each of a step's aliases to tryAlias, in order, skipping those whose input or output belongs
// to an alias for which tryAlias has returned true.
func MatchAliases(aliases []graph.Alias, inputCount, outputCount int, tryAlias func(graph.Alias) bool) {
	matched := make([]graph.Alias, 0, 4) // a constant capacity keeps it on the stack
	for _, alias := range aliases {
		if alias.In >= inputCount || alias.Out >= outputCount ||
			slices.ContainsFunc(matched, func(m graph.Alias) bool { return m.In == alias.In || m.Out == alias.Out }) {
			continue
		}
		if tryAlias(alias) {
			matched = append(matched, alias)
		}
	}
}
