// Package remat implements rematerialization: it frees a forward value early, and recomputes it before a later
// consumer. The lean pass does so where the cost is negligible, and the budget pass until the peak reaches a target.
package remat

import (
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/passes/internal/microbatch"
	"github.com/glassnet/glassnet/core/passes/internal/report"
	"github.com/glassnet/glassnet/core/passes/internal/schedule"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// Rematerializer edits a schedule for the lean and budget passes.
type Rematerializer struct {
	schedule        *schedule.Schedule
	auxiliaryStates map[graph.NodeID]bool
	microBatching   bool
	templates       map[*schedule.Value]*schedule.Step // caches findTemplate
	// reevicted holds the recomputations that were inserted to free the output of an earlier recomputation.
	reevicted map[*schedule.Step]bool
}

// New returns a Rematerializer for s. auxiliaryStates holds the variables that an operator mutates, and microBatching
// reports whether the slicing pass will run afterwards.
func New(s *schedule.Schedule, auxiliaryStates map[graph.NodeID]bool, microBatching bool) *Rematerializer {
	return &Rematerializer{
		schedule: s, auxiliaryStates: auxiliaryStates, microBatching: microBatching,
		templates: map[*schedule.Value]*schedule.Step{}, reevicted: map[*schedule.Step]bool{},
	}
}

func (r *Rematerializer) computeProfile(maxOverhead float64) microbatch.MemoryProfile {
	return microbatch.Profiler{Schedule: r.schedule, Enabled: r.microBatching, MaxOverhead: maxOverhead}.ComputeProfile()
}

// findTemplate returns the step to copy in order to recompute original, or nil if it cannot be recomputed.
func (r *Rematerializer) findTemplate(original *schedule.Value) *schedule.Step {
	if template, found := r.templates[original]; found {
		return template
	}
	s, template, n := r.schedule, original.Producer, original.Planned.Node
	switch {
	case template.Index >= s.ForwardSteps || original.ArenaBytes == 0 || template.Planned.Dispatch != graph.DenseDispatch:
		template = nil
	case n.Op.Recompute != nil && original.Planned.Index == 0:
		recompute := n.Op.Recompute(s.NewBuilder(n, n.Name+"_again"), n).Node
		template = s.NewStep(recompute, template.Planned.Layout, sliceutil.Map(recompute.Inputs, s.LookupValue), original.Planned.Spec)
		template.Out[0].Original = original
	case len(n.Op.Mutates) > 0 || slices.ContainsFunc(n.Inputs, func(v graph.Value) bool { return r.auxiliaryStates[v.Node.ID] }):
		template = nil
	}
	r.templates[original] = template
	return template
}

// explainEvictions records the committed evictions, and summarizes their effect.
func (r *Rematerializer) explainEvictions(evictions []*eviction, initialCost, initialPeak, finalPeak int, log *report.Recorder) {
	for _, e := range evictions {
		names := sliceutil.Map(e.templates, func(template *schedule.Step) string { return template.Node.Root().Name })
		v := e.value.Original.Planned
		log.RecordApplied(v.Node, "%s (%s) is not kept for %s, but recomputed by %s",
			v.Name(), diag.Bytes(v.Spec.Bytes()), e.consumer.Node.Name, diag.FormatList(names))
	}
	log.SetSummary("%s recomputed, for about %.0f%% more time; the peak goes from %s to %s", diag.FormatCount(len(evictions), "value"),
		report.ComputePercentIncrease(r.schedule.SumCost(), initialCost), diag.Bytes(initialPeak), diag.Bytes(finalPeak))
}
