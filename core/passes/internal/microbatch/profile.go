package microbatch

import (
	"slices"

	"github.com/glassnet/glassnet/core/passes/internal/schedule"
	"github.com/glassnet/glassnet/internal/intmath"
)

// The maximum cost that micro-batching may add to a loop, as a fraction of the cost of its steps.
const (
	DefaultOverhead = 0.08
	BudgetOverhead  = 0.25
)

// maxIterations bounds the executor's instruction count, since it unrolls each loop.
const maxIterations = 128

// StepRange is the steps [From, To), with their peak of live bytes when they run in Iterations micro-batches.
type StepRange struct{ From, To, Iterations, Peak int }

// MemoryProfile is a schedule's occupancy, and the occupancy that micro-batching could achieve.
type MemoryProfile struct {
	Occupancy schedule.Occupancy
	// Loops holds the candidate loops in step order, each with its maximum iteration count.
	Loops []StepRange
	// Levels holds each step's live bytes, or the peak of its loop if that loop lowers the maximum over its steps.
	Levels []int
	// Peak is the maximum of Levels.
	Peak int
}

// Profiler computes the memory profiles of a schedule as it changes.
type Profiler struct {
	Schedule *schedule.Schedule
	// Enabled is false if the slicing pass will not run. A profile then has no loops.
	Enabled     bool
	MaxOverhead float64
}

// ComputeProfile returns the profile of the current steps.
func (p Profiler) ComputeProfile() MemoryProfile {
	occupancy := p.Schedule.ComputeOccupancy()
	profile := MemoryProfile{Occupancy: occupancy, Levels: slices.Clone(occupancy.Live)}
	if p.Enabled {
		for _, loop := range findSplittableRanges(p.Schedule) {
			if loop.Iterations = slices.Max(p.listIterationCounts(loop)); loop.Iterations == 1 {
				continue
			}
			loop.Peak = measureLoop(p.Schedule, occupancy, loop).computePeak(loop.Iterations)
			if profile.Loops = append(profile.Loops, loop); loop.Peak < slices.Max(occupancy.Live[loop.From:loop.To]) {
				for i := loop.From; i < loop.To; i++ {
					profile.Levels[i] = loop.Peak
				}
			}
		}
	}
	if len(profile.Levels) > 0 {
		profile.Peak = slices.Max(profile.Levels)
	}
	return profile
}

// FindLoop returns the candidate loop that contains the step.
func (m MemoryProfile) FindLoop(stepIndex int) (StepRange, bool) {
	i, _ := slices.BinarySearchFunc(m.Loops, stepIndex, func(loop StepRange, index int) int { return loop.To - 1 - index })
	if i == len(m.Loops) || m.Loops[i].From > stepIndex {
		return StepRange{}, false
	}
	return m.Loops[i], true
}

// findSplittableRanges returns the maximal ranges in which samples are independent. Iterations is the GCD of their
// steps' batch sizes.
func findSplittableRanges(s *schedule.Schedule) []StepRange {
	var ranges []StepRange
	var current StepRange
	for i, step := range s.Steps {
		if step.BatchSplit == nil && !usesArena(step) && i != s.ForwardSteps {
			continue
		}
		if current.Iterations > 0 && (step.BatchSplit == nil || i == s.ForwardSteps ||
			intmath.GCD(current.Iterations, step.BatchSize) < 2 || readsIncompleteValue(step, current.From)) {
			ranges, current = append(ranges, current), StepRange{}
		}
		if step.BatchSplit != nil {
			if current.Iterations == 0 {
				current.From = i
			}
			current.To, current.Iterations = i+1, intmath.GCD(current.Iterations, step.BatchSize)
		}
	}
	if current.Iterations > 0 {
		ranges = append(ranges, current)
	}
	return ranges
}

// usesArena is false for the steps that may be inside a loop without being split.
func usesArena(step *schedule.Step) bool {
	return step.Planned.Runs() && !step.Planned.Hoisted && !step.IsView
}

// readsIncompleteValue reports whether step reads all of a value that a loop starting at loopStart would complete
// only in its last iteration.
func readsIncompleteValue(step *schedule.Step, loopStart int) bool {
	for i, v := range step.In {
		if producer := v.Producer; producer.Index >= loopStart && producer.BatchSplit != nil && !step.Node.UsesOnlySpec(i) &&
			(!step.BatchSplit.In[i] || !producer.BatchSplit.Out[v.Planned.Index]) {
			return true
		}
	}
	return false
}

// loopMemory is the memory of a loop: the bytes that are independent of the iteration count, and the full-batch peak
// of the values that are local to the loop.
type loopMemory struct{ fixedBytes, splitBytes int }

func (m loopMemory) computePeak(iterations int) int { return m.fixedBytes + m.splitBytes/iterations }

func measureLoop(s *schedule.Schedule, occupancy schedule.Occupancy, loop StepRange) loopMemory {
	memory := loopMemory{fixedBytes: occupancy.LiveIn[loop.From]}
	liveBytes, tempBytes, freedBytes := 0, 0, make([]int, loop.To-loop.From)
	for i, step := range s.Steps[loop.From:loop.To] {
		for k, v := range step.Out {
			switch lastUse := s.FindLastUse(v); {
			case !v.IsUsed():
			case lastUse < loop.To && step.BatchSplit != nil && step.BatchSplit.Out[k]:
				liveBytes += v.ArenaBytes
				freedBytes[lastUse-loop.From] += v.ArenaBytes
			default:
				memory.fixedBytes += v.ArenaBytes
			}
		}
		memory.splitBytes = max(memory.splitBytes, liveBytes-s.PredictInPlaceBytes(step))
		tempBytes = max(tempBytes, step.TempBytes+step.AccumulatorBytes)
		liveBytes -= freedBytes[i]
	}
	memory.fixedBytes += tempBytes
	return memory
}

// listIterationCounts returns, in ascending order from 1, the divisors of loop.Iterations that are within MaxOverhead.
func (p Profiler) listIterationCounts(loop StepRange) []int {
	cost, iterationCost := 0, 0
	for _, step := range p.Schedule.Steps[loop.From:loop.To] {
		cost, iterationCost = cost+step.Cost, iterationCost+step.IterationCost
	}
	limit := 1 + p.MaxOverhead*float64(cost)/float64(iterationCost)
	if p.Schedule.Plan.Settings.Small == 0 { // small=0 removes the cost limit
		limit = maxIterations
	}
	counts := []int{1}
	for count := 2; count <= min(loop.Iterations, maxIterations); count++ {
		// The smallest divisor may exceed the limit threefold, so that a batch without small divisors can be split.
		if loop.Iterations%count == 0 && (float64(count) <= limit || len(counts) == 1 && float64(count) <= 3*limit) {
			counts = append(counts, count)
		}
	}
	return counts
}
