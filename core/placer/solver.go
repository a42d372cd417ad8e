package placer

import (
	"iter"
	"math"
	"math/rand/v2"
)

const (
	infinity       = math.MaxInt64 / 2
	maxTrailLength = 1 << 22 // bounds the solver's memory
)

type solveResult int

const (
	feasible solveResult = iota
	infeasible
	undecided // the work or the failure limit was exhausted
)

// solver decides whether a problem fits a capacity, by a depth-first search that builds upwards from a skyline.
// As in MiniMalloc (Moffitt, ASPLOS 2023), it generates only placements in which no item can be lowered, prunes by
// each section's unplaced bytes, and solves independent components separately. It also branches on the section with
// the most failures, and backjumps over decisions outside the conflict set.
type solver struct {
	*problem
	liveItems    [][]int32 // by section: its items
	witness      []int32   // by section: the item that last had its lowest minOffset
	failureScore []float64 // by section: the failure count, with exponential decay
	priority     []float64 // by item: higher is tried first
	random       *rand.Rand

	// trail records every change to these fields, for backtracking.
	height        []int64 // by section: the skyline, below which no further item is placed
	unplacedBytes []int64 // by section
	crossingCount []int64 // by section: the number of unplaced items that continue from the previous section
	minOffset     []int64 // by item: infinity once the item is placed
	supportHeight []int64 // by item: the top of the highest item placed under it
	trail         []trailEntry

	offsets           []int64 // by item: the current or most recent offset
	deductions        []deduction
	conflict          span    // the conflict set: the sections whose state caused the last failure
	readyDeltas       []int32 // by section: the output of countReadyItems
	remainingFailures int     // until the next restart
	work              *workBudget
}

type trailEntry struct {
	cell *int64
	old  int64
}

// deduction records that the state of the sections in cause forced a change to those in changed.
type deduction struct{ changed, cause span }

func newSolver(p *problem, work *workBudget) *solver {
	sectionCount, itemCount := len(p.load), len(p.items)
	s := &solver{
		problem: p, work: work, random: rand.New(rand.NewPCG(1, 1)),
		liveItems: make([][]int32, sectionCount), witness: make([]int32, sectionCount),
		failureScore: make([]float64, sectionCount), readyDeltas: make([]int32, sectionCount+1), priority: make([]float64, itemCount),
		height: make([]int64, sectionCount), unplacedBytes: append([]int64(nil), p.load...), crossingCount: make([]int64, sectionCount+1),
		minOffset: make([]int64, itemCount), supportHeight: make([]int64, itemCount), offsets: make([]int64, itemCount),
	}
	for i, it := range p.items {
		for t := it.from; t < it.to; t++ {
			s.liveItems[t], s.witness[t] = append(s.liveItems[t], int32(i)), int32(i)
			if t > it.from {
				s.crossingCount[t]++
			}
		}
	}
	return s
}

func (s *solver) setCell(cell *int64, value int64) {
	s.trail = append(s.trail, trailEntry{cell, *cell})
	*cell = value
}

func (s *solver) undoTrail(length int) {
	for i := len(s.trail) - 1; i >= length; i-- {
		*s.trail[i].cell = s.trail[i].old
	}
	s.work.consume(len(s.trail) - length)
	s.trail = s.trail[:length]
}

// solveSpan places the unplaced items of sections. Unless the result is feasible, it restores the state.
func (s *solver) solveSpan(sections span, capacity int64) solveResult {
	trailLength, deductionCount := len(s.trail), len(s.deductions)
	result := s.solveComponents(sections, capacity)
	if result != feasible {
		for i := len(s.deductions) - 1; i >= deductionCount; i-- {
			if s.deductions[i].changed.overlaps(s.conflict) {
				s.conflict = s.conflict.hull(s.deductions[i].cause)
			}
		}
		s.undoTrail(trailLength)
	}
	s.deductions = s.deductions[:deductionCount]
	return result
}

// iterateComponents yields the maximal subspans of sections that are connected by unplaced items.
func (s *solver) iterateComponents(sections span) iter.Seq[span] {
	return func(yield func(span) bool) {
		for from, to := sections.from, sections.from; from < sections.to; from = to {
			for to++; s.crossingCount[to] > 0; {
				to++
			}
			if s.unplacedBytes[from] > 0 && !yield(span{from, to}) {
				return
			}
		}
	}
}

// solveComponents starts with the component that has the highest failure score, so that it fails early.
func (s *solver) solveComponents(sections span, capacity int64) solveResult {
	var worstComponent span
	maxScore := -1.0
	for component := range s.iterateComponents(sections) {
		score := 0.0
		for _, b := range s.failureScore[component.from:component.to] {
			score = max(score, b)
		}
		if score > maxScore {
			worstComponent, maxScore = component, score
		}
	}
	s.work.consume(int(sections.to - sections.from))
	if maxScore < 0 {
		return feasible
	}
	if worstComponent != sections {
		for _, component := range [...]span{worstComponent, {sections.from, worstComponent.from}, {worstComponent.to, sections.to}} {
			if result := s.solveSpan(component, capacity); result != feasible {
				return result
			}
		}
		return feasible
	}
	if reducedCapacity := s.placeSpanningItems(sections, capacity); reducedCapacity < capacity {
		s.deductions = append(s.deductions, deduction{sections, sections})
		return s.solveComponents(sections, reducedCapacity)
	}
	return s.branchOnItems(sections, capacity)
}

// branchOnItems tries items at the base of a local minimum. An item that fails there gets a higher minOffset.
func (s *solver) branchOnItems(sections span, capacity int64) solveResult {
	for s.remainingFailures > 0 && len(s.trail) < maxTrailLength && !s.work.isExhausted() {
		next, ok := s.selectBranch(sections, capacity)
		if !ok {
			return infeasible
		}
		it, trailLength := s.items[next.item], len(s.trail)
		result := infeasible
		if s.placeItem(next.item, capacity) {
			result = s.solveSpan(sections, capacity)
		}
		if result == feasible {
			return result
		}
		s.undoTrail(trailLength)
		if result == undecided || !s.conflict.overlaps(it.span) {
			return result
		}
		s.deductions = append(s.deductions, deduction{it.span, s.conflict.hull(next.cause)})
		for i, baseHeight := s.firstItem[it.from], s.minOffset[next.item]; i < s.firstItem[it.from+1]; i++ {
			if other := s.items[i]; other.to == it.to && other.size == it.size && s.minOffset[i] == baseHeight {
				s.setCell(&s.minOffset[i], baseHeight+1)
			}
		}
	}
	return undecided
}

// placeSpanningItems places the items that span all of sections at the top, which preserves feasibility, and returns
// the capacity below them.
func (s *solver) placeSpanningItems(sections span, capacity int64) int64 {
	for i := s.firstItem[sections.from+1] - 1; i >= s.firstItem[sections.from] && s.items[i].to >= sections.to; i-- {
		if s.minOffset[i] != infinity {
			capacity -= s.items[i].size
			s.assignOffset(i, capacity)
		}
	}
	return capacity
}
