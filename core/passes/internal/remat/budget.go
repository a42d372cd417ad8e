package remat

import (
	"context"
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/passes/internal/microbatch"
	"github.com/glassnet/glassnet/core/passes/internal/report"
	"github.com/glassnet/glassnet/core/passes/internal/schedule"
)

const (
	// maxCostFactor is the factor by which rematerialization may increase the schedule's cost.
	maxCostFactor = 4
	// A search may profile maxProfiledSteps steps in total, which keeps it near linear for a large graph, but it may
	// always compute minProfiles profiles.
	maxProfiledSteps, minProfiles = 1_500_000, 80
	// maxTrials is the number of single evictions that are tried at one peak.
	maxTrials = 16
)

// RunBudget repeatedly evicts the value at the peak with the lowest cost per freed byte, until the peak is at most
// targetPeak. The sequence of evictions does not depend on targetPeak, so a larger budget never costs more time.
// It returns the peak that it predicts after micro-batching.
func (r *Rematerializer) RunBudget(ctx context.Context, targetPeak int, log *report.Recorder) (predictedPeak int, err error) {
	if err := r.schedule.EstimateTempSpace(); err != nil {
		return 0, err
	}
	initialCost, initialPeak := r.schedule.SumCost(), r.computeProfile(microbatch.BudgetOverhead).Peak
	result := r.searchEvictions(ctx, targetPeak, true)
	if conservativePeak := result.profile.Peak; conservativePeak > targetPeak {
		result.undoFrom(0)
		if result = r.searchEvictions(ctx, targetPeak, false); result.profile.Peak > conservativePeak {
			result.undoFrom(0)
			result = r.searchEvictions(ctx, targetPeak, true)
		}
	}
	r.schedule.Commit()
	r.explainEvictions(result.evictions, initialCost, initialPeak, result.profile.Peak, log)
	return max(result.profile.Peak, min(targetPeak, result.profile.Occupancy.Peak())), nil
}

// budgetSearch is the state of one greedy search.
type budgetSearch struct {
	remat *Rematerializer
	// isConservative prefers evictions that do not create a second peak just below the first, from which the search
	// might be unable to descend.
	isConservative    bool
	remainingProfiles int

	profile   microbatch.MemoryProfile
	evictions []*eviction
	undoLog   []func() // one entry for each round
}

// searchEvictions lowers the peak to targetPeak, or as far as it can.
func (r *Rematerializer) searchEvictions(ctx context.Context, targetPeak int, isConservative bool) budgetSearch {
	s := r.schedule
	search := budgetSearch{
		remat: r, isConservative: isConservative, remainingProfiles: max(maxProfiledSteps/len(s.Steps), minProfiles),
		profile: r.computeProfile(microbatch.BudgetOverhead),
	}
	best, maxCost := search, maxCostFactor*s.SumCost()
	maxStalledRounds := maxTrials + len(s.Steps)/8 // a round may not lower a peak that occurs at several steps
	for search.profile.Peak > targetPeak && s.SumCost() < maxCost && len(search.undoLog) < len(best.undoLog)+maxStalledRounds &&
		ctx.Err() == nil && search.runRound() {
		if search.profile.Peak < best.profile.Peak {
			best = search
		}
	}
	search.undoFrom(len(best.undoLog)) // the later rounds only add cost
	return best
}

func (b *budgetSearch) undoFrom(round int) {
	for _, undo := range slices.Backward(b.undoLog[round:]) {
		undo()
	}
}

// runRound lowers the first occurrence of the peak, either at a single step or over its candidate micro-batch loop.
func (b *budgetSearch) runRound() bool {
	live, peakIndex := b.profile.Occupancy.Live, slices.Index(b.profile.Levels, b.profile.Peak)
	loop, isInLoop := b.profile.FindLoop(peakIndex)
	if isInLoop {
		peakIndex = loop.From + slices.Index(live[loop.From:], slices.Max(live[loop.From:loop.To]))
	}
	ranges := []microbatch.StepRange{{From: peakIndex, To: peakIndex + 1, Iterations: 1, Peak: live[peakIndex]}}
	if isInLoop {
		if ranges = append(ranges, loop); loop.Peak < live[peakIndex] {
			slices.Reverse(ranges)
		}
	}
	lowerAnyRange := func(isStrict bool) bool {
		return slices.ContainsFunc(ranges, func(r microbatch.StepRange) bool { return b.lowerRange(r, isStrict) })
	}
	return b.isConservative && lowerAnyRange(true) || lowerAnyRange(false)
}

// lowerRange tries the cheapest evictions as a group, if each frees only a small part of the peak, and then singly.
func (b *budgetSearch) lowerRange(stepRange microbatch.StepRange, isStrict bool) bool {
	candidates := b.remat.newEvictor(stepRange).listCandidates()
	targetBytes := stepRange.Peak / 50
	if len(candidates) > 200 { // larger rounds bound the round count for large graphs
		targetBytes = stepRange.Peak / 5
	}
	group, freedBytes := b.remat.newEvictor(stepRange), 0
	for _, candidate := range candidates {
		maxCostPerByte := 2 * candidates[0].costPerByte()
		if freedBytes >= targetBytes || candidate.costPerByte() > maxCostPerByte {
			break
		}
		if e := group.buildEviction(candidate.value, candidate.consumer); e != nil && e.costPerByte() <= maxCostPerByte {
			group.selectEviction(e)
			freedBytes += e.freedBytes
		}
	}
	if len(group.selected) > 1 && b.tryEvictions(group, isStrict) {
		return true
	}
	return slices.ContainsFunc(candidates[:min(len(candidates), maxTrials)], func(e *eviction) bool {
		single := b.remat.newEvictor(stepRange)
		single.selectEviction(e)
		return b.tryEvictions(single, isStrict)
	})
}

// tryEvictions applies ev's selection, and keeps it if it lowers ev's step range and raises no other step to the
// peak. With isStrict it must also reduce the bytes near the peak.
func (b *budgetSearch) tryEvictions(ev *evictor, isStrict bool) bool {
	if b.remainingProfiles--; b.remainingProfiles < 0 {
		return false
	}
	s := b.remat.schedule
	lastStep := s.Steps[ev.stepRange.To-1]
	undo := ev.applySelected()
	before, after := b.profile, b.remat.computeProfile(microbatch.BudgetOverhead)
	rangePeak := 0 // remains 0 if lastStep was a recomputation that is now unused
	if lastStep.Index < len(s.Steps) && s.Steps[lastStep.Index] == lastStep {
		if rangePeak = after.Occupancy.Live[lastStep.Index]; ev.stepRange.Iterations > 1 {
			loop, _ := after.FindLoop(lastStep.Index)
			rangePeak = loop.Peak
		}
	}
	if rangePeak >= ev.stepRange.Peak || after.Peak > before.Peak || after.Peak == before.Peak && countPeaks(after) > countPeaks(before) ||
		isStrict && sumBytesNearPeak(after, before.Peak) >= sumBytesNearPeak(before, before.Peak) {
		undo()
		return false
	}
	b.profile, b.evictions, b.undoLog = after, append(b.evictions, ev.selected...), append(b.undoLog, undo)
	return true
}

// sumBytesNearPeak sums, over all steps, the bytes above five sixths of peak.
func sumBytesNearPeak(profile microbatch.MemoryProfile, peak int) (bytes int) {
	threshold := peak - peak/6
	for _, level := range profile.Levels {
		bytes += max(level-threshold, 0)
	}
	return bytes
}

// countPeaks counts the maximal runs of consecutive steps whose level is the peak.
func countPeaks(profile microbatch.MemoryProfile) (count int) {
	for i, level := range profile.Levels {
		if level == profile.Peak && (i == 0 || profile.Levels[i-1] != profile.Peak) {
			count++
		}
	}
	return count
}

// listCandidates returns the evictions of the values that are live in the step range, by ascending cost per byte.
func (ev *evictor) listCandidates() []*eviction {
	const maxSavingRatio = 64 // a candidate must free at least 1/maxSavingRatio of the largest saving
	s, r := ev.remat.schedule, ev.stepRange
	isUnsplittable := func(step *schedule.Step) bool { return step.BatchSplit == nil }
	var candidates []*eviction
	maxFreedBytes := 0
	for _, step := range s.Steps[:r.To] {
		for _, v := range step.Out {
			if v.ArenaBytes == 0 || s.FindLastUse(v) < r.From {
				continue
			}
			if consumer := findRecomputePoint(v, r); consumer != nil {
				if e := ev.buildEviction(v, consumer); e != nil &&
					(consumer.Index >= r.To || !slices.ContainsFunc(e.templates, isUnsplittable)) {
					candidates, maxFreedBytes = append(candidates, e), max(maxFreedBytes, e.freedBytes)
				}
			}
		}
	}
	candidates = slices.DeleteFunc(candidates, func(e *eviction) bool { return e.freedBytes*maxSavingRatio < maxFreedBytes })
	slices.SortStableFunc(candidates, compareCostPerByte)
	return candidates
}

// findRecomputePoint returns the consumer before which recomputing v lowers the live bytes in r, or nil.
func findRecomputePoint(v *schedule.Value, r microbatch.StepRange) *schedule.Step {
	first, firstAfter := v.FindConsumerFrom(r.From), v.FindConsumerFrom(r.To)
	isLiveIn := v.Producer.Index < r.From
	switch {
	case first == nil:
		return nil
	case first == firstAfter && (isLiveIn || r.Iterations > 1):
		return firstAfter
	case r.Iterations == 1:
		// If the step in r becomes the last consumer of v, it can overwrite v.
		canOverwrite := slices.ContainsFunc(first.Aliases, func(a graph.Alias) bool { return a.In < len(first.In) && first.In[a.In] == v })
		if first != firstAfter && canOverwrite {
			return firstAfter
		}
		return nil
	case !isLiveIn:
		return firstAfter
	case firstAfter == nil:
		return first // recomputed inside the loop, v needs only one micro-batch
	}
	return nil
}
