package placer

import "math"

// localMinimum is a skyline span of constant height whose neighbors are higher or outside the component.
type localMinimum struct {
	span
	baseHeight, neighborHeight int64
	cause                      span // the span and its neighboring sections
}

// branch is an item to try at the base of a local minimum.
type branch struct {
	item  int32
	cause span
}

// findLocalMinimum returns the first local minimum of sections that starts at or after from.
func (s *solver) findLocalMinimum(from int32, sections span) (localMinimum, bool) {
	for to := from; from < sections.to; from = to {
		baseHeight := s.height[from]
		for to < sections.to && s.height[to] == baseHeight {
			to++
		}
		v := localMinimum{span{from, to}, baseHeight, infinity, span{max(from-1, sections.from), min(to+1, sections.to)}}
		if from > sections.from {
			v.neighborHeight = s.height[from-1]
		}
		if to < sections.to {
			v.neighborHeight = min(v.neighborHeight, s.height[to])
		}
		if v.neighborHeight > baseHeight {
			return v, true
		}
	}
	return localMinimum{}, false
}

// isReady reports whether item i may be placed at the base of v, directly on another item or at offset 0.
func (s *solver) isReady(i int32, v localMinimum) bool {
	return s.minOffset[i] == v.baseHeight && s.supportHeight[i] == v.baseHeight
}

// selectBranch propagates the constraints of each local minimum, and selects an item for the section with the fewest
// alternatives relative to its failure score. It returns false on a conflict.
func (s *solver) selectBranch(sections span, capacity int64) (branch, bool) {
	var selected localMinimum
	var section int32
	minScore := math.Inf(1)
	for v, found := s.findLocalMinimum(sections.from, sections); found; v, found = s.findLocalMinimum(v.to, sections) {
		next, hasReadyItem := s.countReadyItems(v)
		if !hasReadyItem {
			if !s.discardLocalMinimum(v, capacity) {
				return branch{}, false
			}
			return s.selectBranch(sections, capacity)
		}
		if !s.raiseUnreadyItems(v, next, capacity) {
			return branch{}, false
		}
		var count int32
		for t := v.from; t < v.to; t++ {
			if count += s.readyDeltas[t]; count == 0 {
				continue
			}
			score := float64(count) + float64(capacity-v.baseHeight-s.unplacedBytes[t])/float64(capacity)
			if next+s.unplacedBytes[t] <= capacity { // leaving the section unused is another alternative
				score += 1.5
			}
			if score /= s.failureScore[t] + 1; score < minScore {
				selected, section, minScore = v, t, score
			}
		}
	}
	s.work.consume(len(s.liveItems[section]) + sections.length())
	return branch{s.selectItem(section, selected), selected.cause}, true
}

// countReadyItems returns the lowest offset above the base of v at which an item could start, and whether any item is
// ready. It stores in readyDeltas the change in the number of ready items at each section.
func (s *solver) countReadyItems(v localMinimum) (next int64, hasReadyItem bool) {
	s.work.consume(20 + 3*(v.length()+int(s.firstItem[v.to]-s.firstItem[v.from])))
	clear(s.readyDeltas[v.from : v.to+1])
	next = v.neighborHeight
	for i := s.firstItem[v.from]; i < s.firstItem[v.to]; i++ {
		if s.isReady(i, v) {
			it := s.items[i]
			s.readyDeltas[it.from]++
			s.readyDeltas[it.to]--
			next, hasReadyItem = min(next, v.baseHeight+it.size), true
		}
	}
	return next, hasReadyItem
}

// discardLocalMinimum raises v to its lower neighbor. It fails if an item fits the discarded space, since another
// branch covers that placement.
func (s *solver) discardLocalMinimum(v localMinimum, capacity int64) bool {
	for i := s.firstItem[v.from]; i < s.firstItem[v.to]; i++ {
		if it := s.items[i]; it.to <= v.to && s.minOffset[i] != infinity && v.baseHeight+it.size <= v.neighborHeight {
			s.conflict = v.cause
			return s.recordFailure(v.from)
		}
	}
	s.deductions = append(s.deductions, deduction{v.span, v.cause})
	return s.raiseSkyline(v.span, v.neighborHeight, false, capacity)
}

// selectItem prefers the items that align with the skyline, and those that had this offset in the previous run.
func (s *solver) selectItem(section int32, v localMinimum) int32 {
	best, maxScore := int32(-1), math.Inf(-1)
	for _, i := range s.liveItems[section] {
		if !s.isReady(i, v) {
			continue
		}
		it, priority := s.items[i], s.priority[i]
		top, left, right := v.baseHeight+it.size, it.from == v.from, it.to == v.to
		for _, isPreferred := range [...]bool{
			left, left && v.cause.from < v.from && s.height[v.from-1] == top,
			right, right && v.cause.to > v.to && s.height[v.to] == top,
			v.baseHeight > 0 && s.offsets[i] == v.baseHeight,
		} {
			if isPreferred {
				priority++
			}
		}
		if priority > maxScore {
			best, maxScore = i, priority
		}
	}
	return best
}

// raiseUnreadyItems raises to next the minOffset of each item of v that is not ready.
func (s *solver) raiseUnreadyItems(v localMinimum, next, capacity int64) bool {
	changed := span{v.to, v.from}
	for i := s.firstItem[v.from]; i < s.firstItem[v.to]; i++ {
		if s.minOffset[i] < next && !s.isReady(i, v) {
			s.setCell(&s.minOffset[i], next)
			changed = changed.hull(s.items[i].span)
		}
	}
	if changed.from >= changed.to {
		return true
	}
	s.deductions = append(s.deductions, deduction{changed, v.cause})
	return s.checkCapacity(changed, capacity)
}
