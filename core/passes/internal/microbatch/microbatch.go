// Package microbatch implements the slicing pass. It runs ranges of steps whose samples are independent in a loop over
// micro-batches, so that the values local to a loop need memory for only one micro-batch.
package microbatch

import (
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/passes/internal/report"
	"github.com/glassnet/glassnet/core/passes/internal/schedule"
	"github.com/glassnet/glassnet/core/plan"
)

// InsertLoops turns the step ranges that contain the peak into loops, each with the fewest iterations that lower it.
// budgetPeak is the peak to reach if the settings have a budget.
func InsertLoops(s *schedule.Schedule, budgetPeak int, log *report.Recorder) {
	const minRelativeSaving = 0.08 // a range is split only if it exceeds the achievable peak by this fraction
	p, profiler := s.Plan, Profiler{Schedule: s, Enabled: true, MaxOverhead: DefaultOverhead}
	profile := profiler.ComputeProfile()
	initialPeak := profile.Occupancy.Peak()
	targetPeak := max(p.Settings.Small, profile.Peak+int(minRelativeSaving*float64(profile.Peak)))
	if p.Settings.Budget > 0 && targetPeak > budgetPeak {
		if profile.Peak > budgetPeak {
			profiler.MaxOverhead = BudgetOverhead
			profile = profiler.ComputeProfile()
		}
		targetPeak = max(budgetPeak, profile.Peak)
	}
	if initialPeak <= targetPeak {
		log.SetSummary("no micro-batching: the peak, %s, %s", diag.Bytes(initialPeak), explainUnchangedPeak(s, profile.Occupancy, log))
		return
	}
	for _, loop := range profile.Loops {
		if slices.Max(profile.Occupancy.Live[loop.From:loop.To]) > targetPeak {
			insertLoop(s, profiler.minimizeLoop(profile.Occupancy, loop, targetPeak), log)
		}
	}
	log.SetSummary("%s inserted, which lowers the peak from %s to about %s",
		diag.FormatCount(len(p.MicroBatchLoops), "micro-batch loop"), diag.Bytes(initialPeak), diag.Bytes(targetPeak))
}

func explainUnchangedPeak(s *schedule.Schedule, occupancy schedule.Occupancy, log *report.Recorder) string {
	peak, small := occupancy.Peak(), s.Plan.Settings.Small
	if peak <= small {
		return "is within the setting small (" + diag.Bytes(small) + ")"
	}
	if s.Plan.ComputesGradients() && occupancy.LiveIn[s.ForwardSteps]*2 > peak {
		return "is mostly activations saved for the backward pass"
	}
	step := s.Steps[slices.Index(occupancy.Live, peak)]
	if step.BatchSplit == nil {
		log.RecordRejected(step.Node, "is at the peak, but mixes samples, has only one, or has weights larger than its batch")
	}
	return "is at " + step.Node.Name + ", where micro-batching would not lower it"
}

// minimizeLoop returns the fewest iterations that reach targetPeak, over the trimmed loop if possible. If none do, it
// returns loop unchanged.
func (p Profiler) minimizeLoop(occupancy schedule.Occupancy, loop StepRange, targetPeak int) StepRange {
	counts := p.listIterationCounts(loop)[1:]
	for _, candidate := range []StepRange{trimLoop(occupancy, loop, targetPeak), loop} {
		memory := measureLoop(p.Schedule, occupancy, candidate)
		if i := slices.IndexFunc(counts, func(count int) bool { return memory.computePeak(count) <= targetPeak }); i >= 0 {
			candidate.Iterations = counts[i]
			return candidate
		}
	}
	return loop
}

// trimLoop narrows loop to the steps that exceed targetPeak, then extends each end to where few bytes are live,
// because the values that cross an end need memory for the full batch.
func trimLoop(occupancy schedule.Occupancy, loop StepRange, targetPeak int) StepRange {
	trimmed, liveIn := loop, occupancy.LiveIn
	for occupancy.Live[trimmed.From] <= targetPeak {
		trimmed.From++
	}
	for occupancy.Live[trimmed.To-1] <= targetPeak {
		trimmed.To--
	}
	for i := trimmed.From - 1; i >= loop.From && liveIn[trimmed.From] > targetPeak/4; i-- {
		if liveIn[i] < liveIn[trimmed.From] {
			trimmed.From = i
		}
	}
	for i := trimmed.To + 1; i <= loop.To && liveIn[trimmed.To] > targetPeak/4; i++ {
		if liveIn[i] < liveIn[trimmed.To] {
			trimmed.To = i
		}
	}
	return trimmed
}

func insertLoop(s *schedule.Schedule, r StepRange, log *report.Recorder) {
	p, loop := s.Plan, &plan.MicroBatchLoop{From: r.From, To: r.To, Iterations: r.Iterations}
	p.MicroBatchLoops = append(p.MicroBatchLoops, loop)
	for _, step := range s.Steps[r.From:r.To] {
		planned := step.Planned
		if planned.MicroBatchLoop, planned.BatchSplit = loop, step.BatchSplit; step.BatchSplit == nil {
			continue
		}
		p.InferenceOnly = p.InferenceOnly || !p.ComputesGradients() && p.Specs.BatchSplitOf(step.Node, true) == nil
		splitOperand := planned.Out[0]
		if !step.BatchSplit.Out[0] {
			splitOperand = planned.In[0]
		}
		rowCount := splitOperand.Spec.Shape[0]
		log.RecordApplied(step.Node, "runs %d times, on %d of its %d rows each time: its samples are independent",
			r.Iterations, rowCount/r.Iterations, rowCount)
	}
}

// SumOverhead returns the cost that the inserted loops add to the schedule.
func SumOverhead(s *schedule.Schedule) (cost int) {
	for _, step := range s.Steps {
		if step.Planned.BatchSplit != nil {
			cost += (step.Planned.MicroBatchLoop.Iterations - 1) * step.IterationCost
		}
	}
	return cost
}
