package layout

import (
	"math"
	"slices"
)

// Minimum horizontal gaps between adjacent vertices of a rank.
const (
	nodeGap  = 20
	dummyGap = 14
)

// assignXCoordinates implements Brandes and Köpf (2001): it aligns vertices with a median neighbor in each of four
// directions, and averages the two median results.
func (l *level) assignXCoordinates() {
	for _, v := range l.vertices {
		slices.SortFunc(v.upperNeighbors, compareByPosition)
		slices.SortFunc(v.lowerNeighbors, compareByPosition)
	}
	conflicts := l.markConflicts()
	var results [4][]float64
	var lows, highs [4]float64
	narrowest := 0
	for i := range results {
		c := alignmentDirection{level: l, bottomUp: i&2 != 0, rightToLeft: i&1 != 0}
		results[i] = c.compactBlocks(c.alignBlocks(conflicts))
		lows[i], highs[i] = l.computeExtent(func(v *vertex) float64 { return results[i][v.id] })
		if highs[i]-lows[i] < highs[narrowest]-lows[narrowest] {
			narrowest = i
		}
	}
	for _, v := range l.vertices {
		var xs [4]float64
		for i := range xs {
			if xs[i] = results[i][v.id] + lows[narrowest] - lows[i]; i&1 != 0 {
				xs[i] = results[i][v.id] + highs[narrowest] - highs[i]
			}
		}
		slices.Sort(xs[:])
		v.x = (xs[1] + xs[2]) / 2
	}
}

func (l *level) computeExtent(x func(*vertex) float64) (low, high float64) {
	if len(l.vertices) == 0 {
		return 0, 0
	}
	low, high = math.Inf(1), math.Inf(-1)
	for _, v := range l.vertices {
		low, high = min(low, x(v)-v.leftExtent), max(high, x(v)+v.rightExtent)
	}
	return low, high
}

// segment is an edge between adjacent ranks: the upper vertex, then the lower.
type segment [2]*vertex

// markConflicts returns the segments that cross a segment between two dummy vertices (type 1 conflicts). They are
// excluded from alignment, so that long edges stay straight.
func (l *level) markConflicts() map[segment]bool {
	conflicts := map[segment]bool{}
	for _, rank := range l.ranks {
		left, start := 0, 0
		for i, v := range rank {
			right := math.MaxInt
			if v.kind == dummyVertex && v.upperNeighbors[0].kind == dummyVertex {
				right = v.upperNeighbors[0].pos
			} else if i < len(rank)-1 {
				continue
			}
			for _, lower := range rank[start : i+1] {
				for _, upper := range lower.upperNeighbors {
					if (upper.pos < left || upper.pos > right) && (upper.kind != dummyVertex || lower.kind != dummyVertex) {
						conflicts[segment{upper, lower}] = true
					}
				}
			}
			left, start = right, i+1
		}
	}
	return conflicts
}

// alignmentDirection is a level with one of the four traversal directions.
type alignmentDirection struct {
	*level
	bottomUp, rightToLeft bool
}

func elementAt[T any](items []T, i int, backward bool) T {
	if backward {
		return items[len(items)-1-i]
	}
	return items[i]
}

// alignBlocks returns the id of each vertex's block root, indexed by vertex id.
func (c alignmentDirection) alignBlocks(conflicts map[segment]bool) []int {
	roots := make([]int, len(c.vertices))
	for r := range c.ranks {
		rank, lastPosition := elementAt(c.ranks, r, c.bottomUp), math.MinInt
		for i := range rank {
			v := elementAt(rank, i, c.rightToLeft)
			roots[v.id] = v.id
			medians := c.medianNeighbors(v)
			for m := range medians {
				other := elementAt(medians, m, c.rightToLeft)
				pos := other.pos
				if c.rightToLeft {
					pos = -pos
				}
				if pos > lastPosition && !conflicts[segment{other, v}] && !conflicts[segment{v, other}] {
					roots[v.id], lastPosition = roots[other.id], pos
					break
				}
			}
		}
	}
	return roots
}

func (c alignmentDirection) medianNeighbors(v *vertex) []*vertex {
	neighbors := v.upperNeighbors
	if c.bottomUp {
		neighbors = v.lowerNeighbors
	}
	if i := slices.IndexFunc(neighbors, func(o *vertex) bool { return o.kind == dummyVertex }); v.kind == dummyVertex && i >= 0 {
		return neighbors[i : i+1] // keep the dummy chain straight, and bend its branches
	}
	if len(neighbors) == 0 {
		return nil
	}
	return neighbors[(len(neighbors)-1)/2 : len(neighbors)/2+1]
}

// compactBlocks returns the x of each vertex. It places the blocks by longest path in the traversal direction, and
// then moves each as close as possible to its successors.
func (c alignmentDirection) compactBlocks(roots []int) []float64 {
	type spacing struct {
		block    int
		distance float64
	}
	successors, inDegrees := make([][]spacing, len(roots)), make([]int, len(roots))
	for _, rank := range c.ranks {
		for i := 1; i < len(rank); i++ {
			near, far := rank[i-1], rank[i]
			distance := near.rightExtent + far.leftExtent + dummyGap
			if near.kind == nodeVertex && far.kind == nodeVertex {
				distance += nodeGap - dummyGap
			}
			if c.rightToLeft {
				near, far = far, near
			}
			successors[roots[near.id]] = append(successors[roots[near.id]], spacing{roots[far.id], distance})
			inDegrees[roots[far.id]]++
		}
	}
	var order []int
	for id, root := range roots {
		if id == root && inDegrees[id] == 0 {
			order = append(order, id)
		}
	}
	blockX := make([]float64, len(roots))
	for i := 0; i < len(order); i++ {
		for _, s := range successors[order[i]] {
			blockX[s.block] = max(blockX[s.block], blockX[order[i]]+s.distance)
			if inDegrees[s.block]--; inDegrees[s.block] == 0 {
				order = append(order, s.block)
			}
		}
	}
	for _, block := range slices.Backward(order) {
		for i, s := range successors[block] {
			if maxX := blockX[s.block] - s.distance; i == 0 || maxX < blockX[block] {
				blockX[block] = maxX
			}
		}
	}
	xs := make([]float64, len(roots))
	for id, root := range roots {
		if xs[id] = blockX[root]; c.rightToLeft {
			xs[id] = -blockX[root]
		}
	}
	return xs
}
