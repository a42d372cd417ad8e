package layout

import (
	"cmp"
	"slices"
)

const maxSweepCount = 8

// minimizeCrossings runs up to maxSweepCount barycenter sweeps, and keeps the order with the fewest crossings.
func (l *level) minimizeCrossings() {
	l.initializeOrder()
	best, minCrossings := cloneRanks(l.ranks), l.countCrossings()
	weights := make([]float64, len(l.vertices))
	for sweep := 0; sweep < maxSweepCount && minCrossings > 0; sweep++ {
		for i := range l.ranks {
			if downward := sweep%2 == 0; downward {
				sortRank(l.ranks[i], getUpperNeighbors, weights)
			} else {
				sortRank(l.ranks[len(l.ranks)-1-i], getLowerNeighbors, weights)
			}
		}
		if count := l.countCrossings(); count < minCrossings {
			best, minCrossings = cloneRanks(l.ranks), count
		}
	}
	l.ranks = best
	for _, rank := range l.ranks {
		assignPositions(rank)
	}
}

func getUpperNeighbors(v *vertex) []*vertex { return v.upperNeighbors }
func getLowerNeighbors(v *vertex) []*vertex { return v.lowerNeighbors }

func compareByPosition(a, b *vertex) int { return cmp.Compare(a.pos, b.pos) }

// initializeOrder fills l.ranks by depth-first search from the last rank, which orders a tree without crossings.
func (l *level) initializeOrder() {
	seen := make([]bool, len(l.vertices))
	stack := slices.Clone(l.vertices)
	slices.SortFunc(stack, func(a, b *vertex) int { return cmp.Or(cmp.Compare(a.rank, b.rank), cmp.Compare(b.id, a.id)) })
	if len(stack) > 0 {
		l.ranks = make([][]*vertex, stack[len(stack)-1].rank+1)
	}
	for len(stack) > 0 {
		v := stack[len(stack)-1]
		if stack = stack[:len(stack)-1]; seen[v.id] {
			continue
		}
		seen[v.id], v.pos = true, len(l.ranks[v.rank])
		l.ranks[v.rank] = append(l.ranks[v.rank], v)
		for _, upper := range slices.Backward(v.upperNeighbors) {
			stack = append(stack, upper)
		}
	}
}

// sortRank sorts rank by the mean position of each vertex's neighbors. A vertex without neighbors keeps its position.
func sortRank(rank []*vertex, getNeighbors func(*vertex) []*vertex, weights []float64) {
	var movable []*vertex
	for _, v := range rank {
		if adjacent := getNeighbors(v); len(adjacent) > 0 {
			sum := 0
			for _, other := range adjacent {
				sum += other.pos
			}
			weights[v.id], movable = float64(sum)/float64(len(adjacent)), append(movable, v)
		}
	}
	slices.SortFunc(movable, func(a, b *vertex) int {
		return cmp.Or(cmp.Compare(weights[a.id], weights[b.id]), compareByPosition(a, b))
	})
	for i, v := range rank {
		if len(getNeighbors(v)) > 0 {
			rank[i], movable = movable[0], movable[1:]
		}
	}
	assignPositions(rank)
}

func assignPositions(rank []*vertex) {
	for i, v := range rank {
		v.pos = i
	}
}

func cloneRanks(ranks [][]*vertex) [][]*vertex {
	clone := make([][]*vertex, len(ranks))
	for i, rank := range ranks {
		clone[i] = slices.Clone(rank)
	}
	return clone
}

// countCrossings uses a Fenwick tree over the lower rank (Barth, Jünger and Mutzel, 2002).
func (l *level) countCrossings() int {
	count := 0
	for i := 1; i < len(l.ranks); i++ {
		tree, insertedCount := make([]int, len(l.ranks[i])+1), 0
		for _, upper := range l.ranks[i-1] {
			for _, lower := range upper.lowerNeighbors {
				count += insertedCount
				for index := lower.pos + 1; index > 0; index &= index - 1 {
					count -= tree[index]
				}
			}
			for _, lower := range upper.lowerNeighbors {
				insertedCount++
				for index := lower.pos + 1; index < len(tree); index += index & -index {
					tree[index]++
				}
			}
		}
	}
	return count
}
