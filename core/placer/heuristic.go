package placer

import (
	"cmp"
	"slices"
)

// PlaceByHeuristic returns the best of several greedy placements, and stops at one that reaches the lower bound.
// It takes O(n log n) time.
func PlaceByHeuristic(buffers []Buffer) Placement {
	p := newProblem(buffers)
	best := p.placeOnSkyline(p.sortDescending(getLengthKey))
	work := &workBudget{remaining: 600 * int64(len(p.items))}
	for _, key := range []func(item) float64{getSizeKey, getAreaKey, getLengthKey} {
		if best.size == p.lowerBound || work.isExhausted() {
			break
		}
		if l := p.placeInGaps(p.sortDescending(key), findLowestGap, work); l.size < best.size {
			best = l
		}
	}
	return p.newPlacement(best)
}

func getSizeKey(it item) float64   { return float64(it.size) }
func getLengthKey(it item) float64 { return float64(it.length()) }
func getAreaKey(it item) float64   { return getSizeKey(it) * getLengthKey(it) }

// sortDescending returns the item indices by decreasing key.
func (p *problem) sortDescending(key func(item) float64) []int32 {
	return sortIndices(len(p.items), func(i int) float64 { return -key(p.items[i]) })
}

// sortIndices returns 0 to n-1, stably sorted by increasing key.
func sortIndices[K int64 | float64](n int, key func(i int) K) []int32 {
	keys, order := make([]K, n), make([]int32, n)
	for i := range order {
		keys[i], order[i] = key(i), int32(i)
	}
	slices.SortFunc(order, func(a, b int32) int {
		if keys[a] == keys[b] {
			return int(a - b)
		}
		return cmp.Compare(keys[a], keys[b])
	})
	return order
}
