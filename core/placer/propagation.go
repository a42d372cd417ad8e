package placer

// assignOffset marks item i as placed at offset.
func (s *solver) assignOffset(i int32, offset int64) {
	it := s.items[i]
	s.offsets[i] = offset
	s.setCell(&s.minOffset[i], infinity)
	for t := it.from; t < it.to; t++ {
		if s.setCell(&s.unplacedBytes[t], s.unplacedBytes[t]-it.size); t > it.from {
			s.setCell(&s.crossingCount[t], s.crossingCount[t]-1)
		}
	}
}

func (s *solver) placeItem(i int32, capacity int64) bool {
	it, offset := s.items[i], s.minOffset[i]
	s.assignOffset(i, offset)
	// Adjacent items with the same span are interchangeable, so one that is excluded from this offset is also
	// excluded from the offset directly above item i.
	for j := s.firstItem[it.from]; j < s.firstItem[it.from+1]; j++ {
		if s.items[j].to == it.to && offset < s.minOffset[j] && s.minOffset[j] <= offset+it.size {
			s.setCell(&s.minOffset[j], offset+it.size+1)
		}
	}
	return s.raiseSkyline(it.span, offset+it.size, true, capacity)
}

// raiseSkyline sets the height of changed to top, for a placed item or for unused space, and reports whether the
// remaining items may still fit.
func (s *solver) raiseSkyline(changed span, top int64, isItem bool, capacity int64) bool {
	for t := changed.from; t < changed.to; t++ {
		s.setCell(&s.height[t], top)
	}
	affected := changed
	raiseItem := func(i int32) {
		if s.minOffset[i] == infinity {
			return
		}
		if isItem && s.supportHeight[i] < top {
			s.setCell(&s.supportHeight[i], top)
		}
		if s.minOffset[i] < top {
			s.setCell(&s.minOffset[i], top)
			affected = affected.hull(s.items[i].span)
		}
	}
	for _, i := range s.liveItems[changed.from] {
		raiseItem(i)
	}
	for i := s.firstItem[changed.from+1]; i < s.firstItem[changed.to]; i++ {
		raiseItem(i)
	}
	s.work.consume(len(s.liveItems[changed.from]) + int(s.firstItem[changed.to]-s.firstItem[changed.from]))
	return s.checkCapacity(affected, capacity)
}

// checkCapacity reports whether each section has an item whose minOffset leaves space for all its unplacedBytes.
func (s *solver) checkCapacity(changed span, capacity int64) bool {
	s.work.consume(int(changed.to - changed.from))
	for t := changed.from; t < changed.to; t++ {
		maxOffset := capacity - s.unplacedBytes[t]
		if s.minOffset[s.witness[t]] <= maxOffset || s.unplacedBytes[t] == 0 {
			continue
		}
		lowestOffset := int64(infinity)
		for _, i := range s.liveItems[t] {
			if s.minOffset[i] < lowestOffset {
				lowestOffset, s.witness[t] = s.minOffset[i], i
			}
		}
		s.work.consume(len(s.liveItems[t]))
		if lowestOffset > maxOffset {
			s.computeConflict(t, maxOffset)
			return s.recordFailure(t)
		}
	}
	return true
}

// computeConflict sets the conflict set to the nearest sections whose height forces the items of section t above offset.
func (s *solver) computeConflict(t int32, offset int64) {
	left, right := t, t
	for left >= 0 && s.height[left] <= offset {
		left--
	}
	for int(right) < len(s.height) && s.height[right] <= offset {
		right++
	}
	s.conflict = span{t, t + 1}
	for _, i := range s.liveItems[t] {
		switch it := s.items[i]; {
		case s.minOffset[i] == infinity:
		case it.from <= left && (it.to <= right || t-left <= right-t):
			s.conflict.from = left
		case it.to > right:
			s.conflict.to = right + 1
		}
	}
	s.work.consume(len(s.liveItems[t]) + int(right-left))
}

func (s *solver) recordFailure(t int32) bool {
	s.remainingFailures--
	s.failureScore[t]++
	return false
}
