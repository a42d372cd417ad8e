package placer

import (
	"math/rand/v2"
	"slices"
)

// mergedProblem is a smaller problem with the same load, in which buffers that form a rectangle are merged into one.
// Its placements map to placements of the original buffers, but it may be infeasible where the original is feasible.
type mergedProblem struct {
	buffers []Buffer // by original index: the merged buffer for a representative, and empty for the other members
	merges  []merge
}

// merge records that member is at relativeOffset from the start of representative.
type merge struct {
	member, representative int
	relativeOffset         int64
}

// mergeBuffers merges buffers in a random order, until no two form a rectangle or work is exhausted.
func mergeBuffers(buffers []Buffer, random *rand.Rand, work *workBudget) mergedProblem {
	b, order := mergedProblem{buffers: slices.Clone(buffers)}, random.Perm(len(buffers))
	for isLifetimeRound, idleRounds := random.IntN(2) == 0, 0; idleRounds < 2 && !work.isExhausted(); isLifetimeRound = !isLifetimeRound {
		order = slices.DeleteFunc(order, func(i int) bool { return b.buffers[i].isEmpty() })
		mergeCount := len(b.merges)
		if isLifetimeRound {
			b.mergeByLifetime(order)
		} else {
			b.mergeBySize(order)
		}
		if idleRounds++; len(b.merges) > mergeCount {
			idleRounds = 0
		}
		work.consume(40 * len(order))
	}
	return b
}

// mergeByLifetime merges the buffers that have the same live range.
func (b *mergedProblem) mergeByLifetime(order []int) {
	representatives := map[[2]int]int{}
	for _, i := range order {
		member := b.buffers[i]
		representative, found := representatives[[2]int{member.Lower, member.Upper}]
		if !found {
			representatives[[2]int{member.Lower, member.Upper}] = i
			continue
		}
		b.merges = append(b.merges, merge{i, representative, b.buffers[representative].Size})
		b.buffers[representative].Size += member.Size
		b.buffers[i] = Buffer{}
	}
}

// mergeBySize merges each buffer with one of the same size whose live range starts where its own ends.
func (b *mergedProblem) mergeBySize(order []int) {
	type endpoint struct {
		time int
		size int64
	}
	startingBuffers := map[endpoint]int{}
	for _, i := range order {
		startingBuffers[endpoint{b.buffers[i].Lower, b.buffers[i].Size}] = i
	}
	for _, i := range order {
		for representative := &b.buffers[i]; !representative.isEmpty(); {
			end := endpoint{representative.Upper, representative.Size}
			next, found := startingBuffers[end]
			if !found {
				break
			}
			delete(startingBuffers, end)
			b.merges = append(b.merges, merge{next, i, 0})
			representative.Upper, b.buffers[next] = b.buffers[next].Upper, Buffer{}
		}
	}
}

// expandOffsets sets the offset of each member from that of its representative.
func (b *mergedProblem) expandOffsets(offsets []int64) {
	for _, j := range slices.Backward(b.merges) {
		offsets[j.member] = offsets[j.representative] + j.relativeOffset
	}
}
