package layout

import (
	"cmp"
	"math"
	"slices"
)

// maxDummyCount limits the dummy vertices of a drawing, which are otherwise O(edges × ranks).
const maxDummyCount = 40_000

// assignRanks assigns longest-path ranks, and then moves a vertex down if that shortens more edges than it lengthens.
// An input therefore ends up directly above its first consumer.
func (l *level) assignRanks() {
	firstRank, lastRank := 0, 0
	isExclusiveSubtree := make([]bool, len(l.vertices)) // every ancestor has one consumer, and can move down too
	if slices.ContainsFunc(l.vertices, func(v *vertex) bool { return v.kind == entryPort }) {
		firstRank = 1
	}
	for _, v := range l.vertices {
		if v.kind != nodeVertex {
			continue
		}
		v.rank, isExclusiveSubtree[v.id] = firstRank, true
		for _, k := range v.in {
			v.rank = max(v.rank, k.from.rank+1)
			isExclusiveSubtree[v.id] = isExclusiveSubtree[v.id] && isExclusiveSubtree[k.from.id] && len(k.from.out) == 1
		}
		lastRank = max(lastRank, v.rank)
	}
	for _, v := range slices.Backward(l.vertices) { // the ports were added last
		if v.kind == exitPort {
			v.rank = lastRank + 1
			continue
		}
		outDegree := countRoutedLinks(v.out)
		if v.kind == nodeVertex && (outDegree > countRoutedLinks(v.in) || isExclusiveSubtree[v.id] && outDegree > 0) {
			v.rank = math.MaxInt
			for _, k := range v.out {
				v.rank = min(v.rank, k.to.rank-1)
			}
		}
	}
}

func countRoutedLinks(links []*link) int {
	count := 0
	for _, k := range links {
		if !k.unrouted {
			count++
		}
	}
	return count
}

// insertDummies splits links into segments between adjacent ranks, shortest link first, adding at most budget dummy
// vertices. Links with the same value share one dummy chain.
func (l *level) insertDummies(budget int) {
	span := func(k *link) int { return k.to.rank - k.from.rank - 1 }
	chains := map[valueID][]*vertex{}
	for _, k := range slices.SortedStableFunc(slices.Values(l.links), func(a, b *link) int {
		return cmp.Compare(span(a), span(b))
	}) {
		chain := chains[k.value]
		if k.unrouted = k.unrouted || span(k)-len(chain) > budget; k.unrouted {
			continue
		}
		for ; len(chain) < span(k); budget-- {
			chain = append(chain, l.addVertex(&vertex{kind: dummyVertex, rank: k.from.rank + len(chain) + 1}))
			connectVertices(k.lastVertex(chain[:len(chain)-1]), chain[len(chain)-1])
		}
		chains[k.value], k.dummies = chain, chain[:span(k)]
	}
	for _, k := range l.links {
		if !k.unrouted {
			connectVertices(k.lastVertex(k.dummies), k.to)
		}
	}
}

// lastVertex returns the last of dummies, or k.from if dummies is empty.
func (k *link) lastVertex(dummies []*vertex) *vertex {
	if len(dummies) == 0 {
		return k.from
	}
	return dummies[len(dummies)-1]
}

func connectVertices(upper, lower *vertex) {
	upper.lowerNeighbors, lower.upperNeighbors = append(upper.lowerNeighbors, lower), append(lower.upperNeighbors, upper)
}
