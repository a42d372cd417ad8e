package remat

import (
	"iter"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/passes/internal/microbatch"
	"github.com/glassnet/glassnet/core/passes/internal/report"
	"github.com/glassnet/glassnet/core/passes/internal/schedule"
)

const (
	// leanThreshold is the multiple of Settings.Small that the peak must exceed. It is above 1 because recomputation
	// costs a few percent of time, whereas micro-batching usually saves time.
	leanThreshold = 4
	// maxCheapCostPerByte admits a residual block's output, whose two BatchNorms move each byte five or six times.
	maxCheapCostPerByte = 6.5
	// leanCostFraction is the fraction of the total cost that may be spent on the other evictions.
	leanCostFraction = 0.02
)

// RunLean reduces the activations that the backward pass keeps, at a negligible cost in time.
func (r *Rematerializer) RunLean(log *report.Recorder) {
	s, small := r.schedule, r.schedule.Plan.Settings.Small
	initialPeak := s.ComputeOccupancy().Peak()
	accumulateGradientsEagerly(s, log)
	if initialPeak <= leanThreshold*small {
		s.Commit()
		log.SetSummary("all activations are kept: the peak, %s, is within %d times the setting small (%s)",
			diag.Bytes(initialPeak), leanThreshold, diag.Bytes(small))
		return
	}
	initialCost := s.SumCost()
	compressActivations(s, log)
	s.Commit()
	evictions, costLimit := r.applyBest(r.selectCheapEvictions()), int(leanCostFraction*float64(initialCost))
	evictions = append(evictions, r.applyBest(r.selectByCostRatio(costLimit, false), r.selectByCostRatio(costLimit, true))...)
	s.Commit()
	r.explainEvictions(evictions, initialCost, initialPeak, s.ComputeOccupancy().Peak(), log)
	r.explainSavedActivations(log)
}

// iterateSavedActivations yields each forward value that the backward pass reads, with its first consumer there.
func iterateSavedActivations(s *schedule.Schedule) iter.Seq2[*schedule.Value, *schedule.Step] {
	return func(yield func(*schedule.Value, *schedule.Step) bool) {
		for _, step := range s.Steps[:s.ForwardSteps] {
			for _, v := range step.Out {
				consumer := v.FindConsumerFrom(s.ForwardSteps)
				if consumer != nil && v.ArenaBytes > 0 && !v.IsGraphOutput && !yield(v, consumer) {
					return
				}
			}
		}
	}
}

// newActivationEvictor returns an evictor for the boundary between the forward and the backward pass.
func (r *Rematerializer) newActivationEvictor() *evictor {
	return r.newEvictor(microbatch.StepRange{From: r.schedule.ForwardSteps, To: r.schedule.ForwardSteps})
}

// selectCheapEvictions selects memory-bound values, such as the outputs of BatchNorm, activations and Concat, that
// can be recomputed from values that stay live.
func (r *Rematerializer) selectCheapEvictions() *evictor {
	ev := r.newActivationEvictor()
	isComputeBound := func(step *schedule.Step) bool { return step.IsComputeBound }
	for v, consumer := range iterateSavedActivations(r.schedule) {
		e := ev.buildEviction(v, consumer)
		if e != nil && e.costPerByte() <= maxCheapCostPerByte && !slices.ContainsFunc(e.templates, isComputeBound) {
			ev.selectEviction(e)
		}
	}
	return ev
}

// selectByCostRatio selects evictions in order of cost per byte, up to a total of costLimit. A recomputation with an
// intermediate larger than its result may create a new peak, so allowLargeIntermediates can exclude those.
func (r *Rematerializer) selectByCostRatio(costLimit int, allowLargeIntermediates bool) *evictor {
	ev := r.newActivationEvictor()
	var candidates []*eviction
	savedBytes := 0
	for v, consumer := range iterateSavedActivations(r.schedule) {
		if e := ev.buildEviction(v, consumer); e != nil {
			candidates = append(candidates, e)
		}
		savedBytes += v.ArenaBytes
	}
	slices.SortStableFunc(candidates, compareCostPerByte)
	// A given fraction of the total cost must free at least four times that fraction of savedBytes.
	maxCostPerByte := float64(costLimit) / (4 * leanCostFraction * float64(savedBytes))
	for _, candidate := range candidates {
		e := ev.buildEviction(candidate.value, candidate.consumer)
		if e != nil && e.cost <= costLimit && e.costPerByte() <= maxCostPerByte && (allowLargeIntermediates || !e.hasLargeIntermediate()) {
			ev.selectEviction(e)
			costLimit -= e.cost
		}
	}
	return ev
}

func (e *eviction) hasLargeIntermediate() bool {
	return slices.ContainsFunc(e.templates, func(template *schedule.Step) bool { return template.Out[0].ArenaBytes > e.value.ArenaBytes })
}

// applyBest applies the selection that lowers the peak most, if any lowers it, and returns its evictions.
func (r *Rematerializer) applyBest(alternatives ...*evictor) []*eviction {
	var best *evictor
	bestPeak := r.computeProfile(microbatch.DefaultOverhead).Peak
	for _, ev := range alternatives {
		undo := ev.applySelected()
		if peak := r.computeProfile(microbatch.DefaultOverhead).Peak; peak < bestPeak {
			best, bestPeak = ev, peak
		}
		undo()
	}
	if best == nil {
		return nil
	}
	best.applySelected()
	return best.selected
}

func (r *Rematerializer) explainSavedActivations(log *report.Recorder) {
	for v, consumer := range iterateSavedActivations(r.schedule) {
		if v.ArenaBytes*negligibleRatio*negligibleRatio < r.schedule.Plan.Settings.Small {
			continue
		}
		cause := "recomputation would cost more than it saves"
		if r.findTemplate(v) == nil {
			cause = "its operator mutates state or has sparse operands"
		}
		log.RecordRejected(v.Planned.Node, "%s (%s) is kept for %s: %s",
			v.Planned.Name(), diag.Bytes(v.Planned.Spec.Bytes()), consumer.Node.Name, cause)
	}
}
