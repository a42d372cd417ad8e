package remat

import (
	"cmp"
	"slices"

	"github.com/glassnet/glassnet/core/ops"
	"github.com/glassnet/glassnet/core/passes/internal/report"
	"github.com/glassnet/glassnet/core/passes/internal/schedule"
)

// accumulateGradientsEagerly replaces each add_n of gradients with binary additions that immediately follow their
// terms, so that few terms are live at once.
func accumulateGradientsEagerly(s *schedule.Schedule, log *report.Recorder) {
	successors := map[*schedule.Step][]*schedule.Step{}
	anchors := map[*schedule.Step]*schedule.Step{} // maps a replaced add_n to the unmoved step that it now follows
	getAnchor := func(v *schedule.Value) *schedule.Step { return cmp.Or(anchors[v.Producer], v.Producer) }
	for _, step := range s.Steps[s.ForwardSteps:] {
		if !isDenseGradientSum(step, s.ForwardSteps) {
			continue
		}
		terms := slices.Clone(step.In)
		slices.SortStableFunc(terms, func(a, b *schedule.Value) int { return getAnchor(a).Index - getAnchor(b).Index })
		b, partialSum := s.NewBuilder(step.Node, step.Node.Name), terms[0]
		for i, term := range terms[1:] {
			n := b.Apply(ops.GradAddName, nil, partialSum.GraphValue(), term.GraphValue()).Node
			addition := s.NewStep(n, step.Planned.Layout, []*schedule.Value{partialSum, term}, step.Out[0].Planned.Spec)
			anchor := getAnchor(term)
			if i == len(terms)-2 {
				step.ReplaceComputation(addition)
				addition, anchors[step] = step, anchor
			}
			successors[anchor], partialSum = append(successors[anchor], addition), addition.Out[0]
		}
		log.RecordApplied(step.Node, "accumulates each of its %d terms as soon as that term is computed", len(terms))
	}
	s.InsertAfter(successors, func(step *schedule.Step) bool { return anchors[step] != nil })
}

// isDenseGradientSum reports whether step is an add_n whose terms all come from the backward pass and have its spec.
func isDenseGradientSum(step *schedule.Step, forwardSteps int) bool {
	spec := step.Out[0].Planned.Spec
	return step.Node.OpName() == ops.AddNName && !step.Planned.IsRecomputation && len(step.In) >= 2 && !spec.Storage.IsSparse() &&
		!slices.ContainsFunc(step.In, func(v *schedule.Value) bool { return !v.Planned.Spec.Equal(spec) || v.Producer.Index < forwardSteps })
}
