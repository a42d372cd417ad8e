package placer

import (
	"cmp"
	"math"
	"slices"
)

// PlaceGreedyBySize is TFLite's algorithm (Pisarchyk and Lee, 2020): it places buffers by decreasing size, each into the
// smallest sufficient gap. Its time is proportional to the number of simultaneously live pairs.
func PlaceGreedyBySize(buffers []Buffer) Placement {
	p := newProblem(buffers)
	return p.newPlacement(p.placeInGaps(p.sortDescending(getSizeKey), findSmallestGap, &workBudget{remaining: math.MaxInt64}))
}

// extent is a range of bytes.
type extent struct{ start, end int64 }

// findSmallestGap returns the best-fit offset for size bytes. occupied is sorted by start.
func findSmallestGap(occupied []extent, size int64) int64 {
	var top int64
	offset, minGap := int64(-1), int64(math.MaxInt64)
	for _, e := range occupied {
		if gap := e.start - top; gap >= size && gap < minGap {
			offset, minGap = top, gap
		}
		top = max(top, e.end)
	}
	if offset < 0 {
		return top
	}
	return offset
}

func findLowestGap(occupied []extent, size int64) int64 {
	var top int64
	for _, e := range occupied {
		if e.start-top >= size {
			break
		}
		top = max(top, e.end)
	}
	return top
}

// placeInGaps places the items in order, each at the offset that findGap returns. If work is exhausted, the layout's
// size is infinity.
func (p *problem) placeInGaps(order []int32, findGap func(occupied []extent, size int64) int64, work *workBudget) layout {
	l, tree := layout{offsets: make([]int64, len(p.items))}, newExtentTree(len(p.load))
	for _, i := range order {
		it := p.items[i]
		l.offsets[i] = findGap(tree.queryExtents(it.from, it.to), it.size)
		tree.addExtent(it.from, it.to, extent{l.offsets[i], l.offsets[i] + it.size})
		l.size = max(l.size, l.offsets[i]+it.size)
		if work.consume(100 + tree.mergedCount); work.isExhausted() {
			return layout{size: infinity}
		}
	}
	return l
}

// extentTree is a segment tree over sections. Each node holds the extents that are occupied in all of its sections
// (covering) and in any of them (intersecting). Adjacent extents are coalesced, so a stack of buffers costs one entry.
type extentTree struct {
	leafCount              int32
	covering, intersecting [][]extent
	found, scratch         []extent
	mergedCount            int // the number of extents that the last query read
}

func newExtentTree(sections int) *extentTree {
	leafCount := 1
	for leafCount < sections {
		leafCount *= 2
	}
	return &extentTree{leafCount: int32(leafCount), covering: make([][]extent, 2*leafCount), intersecting: make([][]extent, 2*leafCount)}
}

// visitNodes calls onCovered for the nodes that partition [from, to), and onAncestor for the ancestors of its ends.
func (o *extentTree) visitNodes(from, to int32, onCovered, onAncestor func(node int32)) {
	from, to = from+o.leafCount, to+o.leafCount
	for low, high := from, to; low < high; low, high = (low+1)/2, high/2 {
		if low&1 == 1 {
			onCovered(low)
		}
		if high&1 == 1 {
			onCovered(high - 1)
		}
	}
	for first, last := from/2, (to-1)/2; first > 0; first, last = first/2, last/2 {
		if onAncestor(first); last != first {
			onAncestor(last)
		}
	}
}

func (o *extentTree) addExtent(from, to int32, e extent) {
	addIntersecting := func(node int32) { o.intersecting[node] = insertExtent(o.intersecting[node], e) }
	o.visitNodes(from, to, func(node int32) {
		if addIntersecting(node); node < o.leafCount {
			o.covering[node] = insertExtent(o.covering[node], e)
		}
	}, addIntersecting)
}

// queryExtents returns the extents occupied in any of the sections, sorted by start and valid until the next call.
func (o *extentTree) queryExtents(from, to int32) []extent {
	o.found, o.mergedCount = o.found[:0], 0
	o.visitNodes(from, to, func(node int32) { o.mergeExtents(o.intersecting[node]) }, func(node int32) { o.mergeExtents(o.covering[node]) })
	return o.found
}

func (o *extentTree) mergeExtents(a []extent) {
	if len(a) == 0 {
		return
	}
	b, merged := o.found, o.scratch[:0]
	o.mergedCount += len(a) + len(b)
	for len(a)+len(b) > 0 {
		if len(a) == 0 || len(b) > 0 && b[0].start < a[0].start {
			a, b = b, a
		}
		if last := len(merged) - 1; last >= 0 && a[0].start <= merged[last].end {
			merged[last].end = max(merged[last].end, a[0].end)
		} else {
			merged = append(merged, a[0])
		}
		a = a[1:]
	}
	o.found, o.scratch = merged, o.found
}

// insertExtent inserts e into a sorted list of disjoint extents, coalescing it with those that it touches.
func insertExtent(list []extent, e extent) []extent {
	from, _ := slices.BinarySearchFunc(list, e.start, func(x extent, start int64) int { return cmp.Compare(x.end, start) })
	to := from
	for ; to < len(list) && list[to].start <= e.end; to++ {
		e = extent{min(e.start, list[to].start), max(e.end, list[to].end)}
	}
	if to == from+1 {
		list[from] = e
		return list
	}
	return slices.Replace(list, from, to, e)
}
