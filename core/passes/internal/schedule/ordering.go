package schedule

import (
	"cmp"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/passes/internal/report"
)

// Reorder evaluates two other topological orders, and keeps MXNet's depth-first order unless one has a lower peak.
// The users of each of auxiliaryStates keep their relative order.
func Reorder(s *Schedule, auxiliaryStates map[graph.NodeID]bool, log *report.Recorder) {
	initialOrder, initialPeak := s.Steps, s.ComputeOccupancy().Peak()
	dependencies := collectDependencies(s, auxiliaryStates)
	candidates := [][]*Step{
		scheduleEagerly(s, initialOrder, dependencies),
		scheduleEagerly(s, orderBySethiUllman(s, dependencies), dependencies),
	}
	bestOrder, bestPeak := initialOrder, initialPeak
	for _, order := range candidates {
		s.SetSteps(order)
		if peak := s.ComputeOccupancy().Peak(); peak < bestPeak {
			bestOrder, bestPeak = order, peak
		}
	}
	s.SetSteps(bestOrder)
	if bestPeak == initialPeak {
		log.SetSummary("MXNet's depth-first order is kept: no candidate order has a peak below %s", diag.Bytes(initialPeak))
		return
	}
	s.Commit()
	explainMoves(initialOrder, log)
	log.SetSummary("%s moved, which lowers the peak from %s to %s",
		diag.FormatCount(log.AppliedCount(), "operator"), diag.Bytes(initialPeak), diag.Bytes(bestPeak))
}

func explainMoves(initialOrder []*Step, log *report.Recorder) {
	var latest *Step
	for _, step := range initialOrder {
		switch {
		case step.Node.IsVariable():
		case latest != nil && step.Index < latest.Index:
			log.RecordApplied(step.Node, "runs before %s instead of after it, which lowers the live bytes", latest.Node.Name)
		default:
			latest = step
		}
	}
}

// collectDependencies returns, by step index, the steps that must precede each step.
func collectDependencies(s *Schedule, auxiliaryStates map[graph.NodeID]bool) [][]*Step {
	dependencies := make([][]*Step, len(s.Steps))
	lastUsers := map[*Value]*Step{}
	for i, step := range s.Steps {
		for _, v := range step.In {
			if dependencies[i] = append(dependencies[i], v.Producer); auxiliaryStates[v.Producer.Node.ID] {
				if previous := lastUsers[v]; previous != nil && previous != step {
					dependencies[i] = append(dependencies[i], previous)
				}
				lastUsers[v] = step
			}
		}
		for _, n := range step.Node.ControlDeps {
			dependencies[i] = append(dependencies[i], s.LookupStep(n))
		}
	}
	return dependencies
}

// orderBySethiUllman orders the forward pass depth-first, as Sethi and Ullman allocate registers: of a step's inputs,
// the one whose peak most exceeds its result size is evaluated first.
func orderBySethiUllman(s *Schedule, dependencies [][]*Step) []*Step {
	peakBytes, resultBytes := make([]int, s.ForwardSteps), make([]int, s.ForwardSteps)
	pending := make([][]*Step, s.ForwardSteps)
	for i, step := range s.Steps[:s.ForwardSteps] {
		for _, v := range step.Out {
			resultBytes[i] += v.ArenaBytes
		}
		pending[i] = slices.Clone(dependencies[i])
		slices.SortStableFunc(pending[i], func(a, b *Step) int {
			return cmp.Compare(peakBytes[b.Index]-resultBytes[b.Index], peakBytes[a.Index]-resultBytes[a.Index])
		})
		liveBytes := 0
		for _, dependency := range pending[i] {
			peakBytes[i], liveBytes = max(peakBytes[i], liveBytes+peakBytes[dependency.Index]), liveBytes+resultBytes[dependency.Index]
		}
		peakBytes[i] = max(peakBytes[i], liveBytes+resultBytes[i])
	}
	order, visited := make([]*Step, 0, len(s.Steps)), make([]bool, s.ForwardSteps)
	for _, v := range s.results {
		for stack := []*Step{v.Producer}; len(stack) > 0; {
			top := stack[len(stack)-1].Index
			switch {
			case visited[top]:
				stack = stack[:len(stack)-1]
			case len(pending[top]) > 0:
				stack, pending[top] = append(stack, pending[top][0]), pending[top][1:]
			default:
				order, visited[top] = append(order, s.Steps[top]), true
			}
		}
	}
	return append(order, s.Steps[s.ForwardSteps:]...)
}

// listScheduler holds the state of scheduleEagerly. Its slices are indexed by Step.Index.
type listScheduler struct {
	dependencies, dependents [][]*Step
	pendingDependencies      []int // variables excluded
	pendingReads             map[*Value]int
	isScheduled              []bool
	order, candidates        []*Step
}

// scheduleEagerly follows baseOrder, but schedules a step as soon as it is ready if that does not increase the live
// bytes. No step moves between the forward and the backward pass.
func scheduleEagerly(s *Schedule, baseOrder []*Step, dependencies [][]*Step) []*Step {
	n := len(baseOrder)
	l := &listScheduler{
		dependencies: dependencies, dependents: make([][]*Step, n), pendingDependencies: make([]int, n),
		pendingReads: make(map[*Value]int, n), isScheduled: make([]bool, n), order: make([]*Step, 0, n),
	}
	for i, step := range s.Steps {
		for _, dependency := range dependencies[i] {
			if !dependency.Node.IsVariable() {
				l.dependents[dependency.Index] = append(l.dependents[dependency.Index], step)
				l.pendingDependencies[i]++
			}
		}
		for _, v := range step.Out {
			l.pendingReads[v] = len(v.Consumers) + v.Planned.OutputUseCount
		}
	}
	for _, step := range baseOrder {
		for l.scheduleStep(step); len(l.candidates) > 0; {
			next := l.candidates[len(l.candidates)-1]
			l.candidates = l.candidates[:len(l.candidates)-1]
			isSamePass := next.Index < s.ForwardSteps == (step.Index < s.ForwardSteps)
			if isSamePass && !l.isScheduled[next.Index] && l.pendingDependencies[next.Index] == 0 && l.computeLiveDelta(next) <= 0 {
				l.scheduleStep(next)
			}
		}
	}
	return l.order
}

func (l *listScheduler) scheduleStep(step *Step) {
	if l.isScheduled[step.Index] {
		return
	}
	for _, dependency := range l.dependencies[step.Index] { // only variables can still be unscheduled
		l.scheduleStep(dependency)
	}
	l.isScheduled[step.Index], l.order = true, append(l.order, step)
	for _, dependent := range l.dependents[step.Index] {
		if l.pendingDependencies[dependent.Index]--; l.pendingDependencies[dependent.Index] == 0 {
			l.candidates = append(l.candidates, dependent)
		}
	}
	for i, v := range step.In {
		if v.ArenaBytes > 0 && !step.Node.UsesOnlySpec(i) {
			if l.pendingReads[v]--; l.pendingReads[v] == 1 {
				l.candidates = append(l.candidates, v.Consumers...)
			}
		}
	}
}

// computeLiveDelta returns the change in live bytes that scheduling step next would cause.
func (l *listScheduler) computeLiveDelta(step *Step) (bytes int) {
	for _, v := range step.Out {
		if v.IsUsed() {
			bytes += v.ArenaBytes
		}
	}
	for i, v := range step.In {
		if l.pendingReads[v] == 1 && !step.Node.UsesOnlySpec(i) {
			bytes -= v.ArenaBytes
		}
	}
	return bytes
}
