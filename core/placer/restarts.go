package placer

import (
	"math"
	"math/bits"
)

// solveWithRestarts solves each component of sections with restarts, since the run time has a heavy-tailed distribution.
func (s *solver) solveWithRestarts(sections span, capacity int64) solveResult {
	for component := range s.iterateComponents(sections) {
		result := undecided
		if reducedCapacity := s.placeSpanningItems(component, capacity); reducedCapacity < capacity {
			result = s.solveWithRestarts(component, reducedCapacity)
		}
		for run := 1; result == undecided && !s.work.isExhausted(); run++ {
			s.resetPriorities(component, run)
			result = s.solveSpan(component, capacity)
		}
		if result != feasible {
			return result
		}
	}
	return feasible
}

// resetPriorities prepares a run: long items get priority, with random noise and a random weight for size.
func (s *solver) resetPriorities(sections span, run int) {
	s.remainingFailures = 100 * computeLubyTerm(run)
	sizeWeight := [...]float64{0, 0.5, 0, 2}[s.random.IntN(4)]
	for i := s.firstItem[sections.from]; i < s.firstItem[sections.to]; i++ {
		it := s.items[i]
		s.priority[i] = 2*approximateLog(int64(it.length())) + sizeWeight*approximateLog(it.size) + float64(s.random.IntN(448))/256
	}
	for t := sections.from; t < sections.to; t++ {
		s.failureScore[t] *= 0.625
	}
	s.work.consume(10 * int(s.firstItem[sections.to]-s.firstItem[sections.from]))
}

// approximateLog approximates the natural logarithm with few bits, so that sums of it are exact on every processor.
func approximateLog(n int64) float64 {
	return float64(math.Float64bits(float64(n))>>44-1023<<8) * 11 / 4096
}

// computeLubyTerm returns term i, from 1, of the sequence 1, 1, 2, 1, 1, 2, 4… (Luby, Sinclair and Zuckerman, 1993).
func computeLubyTerm(i int) int {
	half := 1 << (bits.Len(uint(i)) - 1)
	if i == 2*half-1 {
		return half
	}
	return computeLubyTerm(i - half + 1)
}
