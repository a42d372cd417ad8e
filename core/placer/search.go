package placer

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/glassnet/glassnet/internal/intmath"
)

// stepsPerEffort makes a unit of effort slightly less than a microsecond.
const stepsPerEffort = 400

// Search looks for a placement smaller than initial, which must be valid, and returns initial if it finds none.
// It stops at the lower bound, when it has proved its result optimal, or when effort is exhausted. A unit of effort
// takes up to a microsecond. Effort counts work, not time, so the result is deterministic unless ctx is canceled.
func Search(ctx context.Context, buffers []Buffer, initial Placement, effort int) Placement {
	return SearchUntil(ctx, buffers, initial, effort, 0)
}

// SearchUntil is Search that also stops at a size of at most targetSize.
func SearchUntil(ctx context.Context, buffers []Buffer, initial Placement, effort int, targetSize int64) Placement {
	p := newProblem(buffers)
	s := &capacitySearch{
		problem: p, inputBuffers: buffers, best: initial, targetSize: max(targetSize, p.lowerBound), random: rand.New(rand.NewPCG(2, 2)),
		work: workBudget{remaining: min(int64(effort), infinity/stepsPerEffort) * stepsPerEffort, ctx: ctx},
	}
	switch {
	case initial.Size <= s.targetSize || p.sumItemLengths() > min(s.work.remaining, maxTrailLength/2):
	case len(p.items) == 0:
		return p.newPlacement(layout{})
	default:
		s.bisectCapacity()
	}
	return s.best
}

// capacitySearch runs the solver on a sequence of capacities.
type capacitySearch struct {
	*problem
	inputBuffers []Buffer
	solver       *solver
	best         Placement
	targetSize   int64 // the caller's target, or the smallest size that has not been proved infeasible
	granularity  int64 // the GCD of the sizes, which divides every offset
	random       *rand.Rand
	work         workBudget
}

// bisectCapacity spends half of each round on targetSize, and half on bisection between it and the best size.
// Each round has twice the work of the previous one.
func (s *capacitySearch) bisectCapacity() {
	for _, it := range s.items {
		s.granularity = int64(intmath.GCD(int(s.granularity), int(it.size)))
	}
	s.solver, s.targetSize = newSolver(s.problem, &s.work), s.targetSize-s.targetSize%s.granularity
	const maxFailures = 3
	for steps := 10*int64(len(s.items))*int64(len(s.load)) + 1<<20; s.best.Size > s.targetSize && !s.work.isExhausted(); steps *= 2 {
		s.tryCapacity(s.targetSize, maxFailures*steps)
		for low, failureCount := s.targetSize, 0; failureCount < maxFailures && s.best.Size-low > s.granularity && !s.work.isExhausted(); {
			middle := low + max((s.best.Size-low)/s.granularity/2, 1)*s.granularity
			if !s.tryCapacity(middle, steps) {
				low, failureCount = middle, failureCount+1
			}
		}
	}
}

// tryCapacity reports whether it found a placement within capacity. It tries merged problems first, which are often
// much easier.
func (s *capacitySearch) tryCapacity(capacity, steps int64) bool {
	const mergeAttempts = 4
	for range mergeAttempts {
		if s.runWithWorkLimit(steps/2/mergeAttempts, func() bool { return s.tryMergedProblem(capacity) }) {
			return true
		}
	}
	return s.runWithWorkLimit(steps, func() bool {
		result := s.solver.solveWithRestarts(span{0, int32(len(s.load))}, capacity)
		switch s.solver.undoTrail(0); result {
		case feasible:
			s.best = s.newPlacement(s.compactOffsets(s.solver.offsets))
		case infeasible:
			s.targetSize = capacity + s.granularity
		}
		return result == feasible
	})
}

// runWithWorkLimit runs attempt with at most steps of the remaining work.
func (s *capacitySearch) runWithWorkLimit(steps int64, attempt func() bool) bool {
	reserved := max(s.work.remaining-steps, 0)
	s.work.remaining -= reserved
	defer func() { s.work.remaining += reserved }()
	return !s.work.isExhausted() && attempt()
}

func (s *capacitySearch) tryMergedProblem(capacity int64) bool {
	b := mergeBuffers(s.inputBuffers, s.random, &s.work)
	if len(b.merges) < len(s.items)/8 {
		return false
	}
	p := newProblem(b.buffers)
	solver := newSolver(p, &s.work)
	solver.random = s.random
	if s.work.consume(int(5*p.sumItemLengths()) + 100*len(p.items)); solver.solveWithRestarts(span{0, int32(len(p.load))},
		capacity) != feasible {
		return false
	}
	s.best = p.newPlacement(p.compactOffsets(solver.offsets))
	b.expandOffsets(s.best.Offsets)
	return true
}

// sumItemLengths returns the quantity to which the solver's memory is proportional.
func (p *problem) sumItemLengths() (sum int64) {
	for _, it := range p.items {
		sum += int64(it.length())
	}
	return sum
}

// compactOffsets lowers each item of a valid placement as far as possible, preserving their vertical order.
func (p *problem) compactOffsets(offsets []int64) layout {
	l, height := layout{offsets: make([]int64, len(offsets))}, make([]int64, len(p.load))
	for _, i := range sortIndices(len(offsets), func(i int) int64 { return offsets[i] }) {
		it := p.items[i]
		l.offsets[i] = slices.Max(height[it.from:it.to])
		for t := it.from; t < it.to; t++ {
			height[t] = l.offsets[i] + it.size
		}
		l.size = max(l.size, l.offsets[i]+it.size)
	}
	return l
}
