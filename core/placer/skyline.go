package placer

import (
	"container/heap"
	"math"
)

// skylineSegment is a span of constant height, in a doubly linked list ordered by time.
type skylineSegment struct {
	span
	height         int64
	previous, next *skylineSegment
	index          int // in the heap
}

type segmentHeap []*skylineSegment

func (h segmentHeap) Len() int { return len(h) }
func (h segmentHeap) Less(i, j int) bool {
	return h[i].height < h[j].height || h[i].height == h[j].height && h[i].from < h[j].from
}

func (h segmentHeap) Swap(i, j int) {
	h[i], h[j] = h[j], h[i]
	h[i].index, h[j].index = i, j
}

func (h *segmentHeap) Push(x any) {
	l := x.(*skylineSegment)
	l.index, *h = len(*h), append(*h, l)
}

func (h *segmentHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// splitSegment splits l at a section, and returns the suffix.
func (h *segmentHeap) splitSegment(l *skylineSegment, at int32) *skylineSegment {
	suffix := &skylineSegment{span: span{at, l.to}, height: l.height, previous: l, next: l.next}
	if l.next != nil {
		l.next.previous = suffix
	}
	l.to, l.next = at, suffix
	heap.Push(h, suffix)
	return suffix
}

// raiseSegment sets the height of l, and merges it with neighbors of that height.
func (h *segmentHeap) raiseSegment(l *skylineSegment, height int64) {
	l.height = height
	heap.Fix(h, l.index)
	for _, first := range [...]*skylineSegment{l, l.previous} {
		if first != nil && first.next != nil && first.height == first.next.height {
			second := first.next
			if first.to, first.next = second.to, second.next; first.next != nil {
				first.next.previous = first
			}
			heap.Remove(h, second.index)
		}
	}
}

// placeOnSkyline places on the lowest segment the first item of order that fits its span. If none fits, it raises the
// segment to its lower neighbor (Burke, Kendall and Whitwell, 2004). It takes O(n log n) time.
func (p *problem) placeOnSkyline(order []int32) layout {
	l, unplaced := layout{offsets: make([]int64, len(p.items))}, newItemTree(p, order)
	skyline := &segmentHeap{{span: span{0, int32(len(p.load))}}}
	for remainingCount := len(order); remainingCount > 0; {
		lowest := (*skyline)[0]
		i, found := unplaced.removeItemWithin(lowest.span)
		if !found {
			neighborHeight := int64(infinity)
			for _, neighbor := range [...]*skylineSegment{lowest.previous, lowest.next} {
				if neighbor != nil {
					neighborHeight = min(neighborHeight, neighbor.height)
				}
			}
			skyline.raiseSegment(lowest, neighborHeight)
			continue
		}
		it := p.items[i]
		if it.from > lowest.from {
			lowest = skyline.splitSegment(lowest, it.from)
		}
		if it.to < lowest.to {
			skyline.splitSegment(lowest, it.to)
		}
		l.offsets[i], l.size = lowest.height, max(l.size, lowest.height+it.size)
		skyline.raiseSegment(lowest, lowest.height+it.size)
		remainingCount--
	}
	return l
}

// itemTree is a segment tree over the unplaced items. Each node holds the minimum rank and the minimum end in its subtree.
type itemTree struct {
	*problem
	order      []int32
	nodes      []itemTreeNode
	bestRank   int32 // the minimum rank that the current query has found
	visitCount int
}

type itemTreeNode struct{ rank, to int32 }

const noRank = math.MaxInt32

func newItemTree(p *problem, order []int32) *itemTree {
	q := &itemTree{problem: p, order: order, nodes: make([]itemTreeNode, 2*len(order))}
	for rank, i := range order {
		q.nodes[len(order)+int(i)] = itemTreeNode{int32(rank), p.items[i].to}
	}
	for node := len(order) - 1; node > 0; node-- {
		q.updateNode(node)
	}
	return q
}

func (q *itemTree) updateNode(node int) {
	a, b := q.nodes[2*node], q.nodes[2*node+1]
	q.nodes[node] = itemTreeNode{min(a.rank, b.rank), min(a.to, b.to)}
}

// removeItemWithin removes the lowest-ranked item inside s, or the best one found within maxVisits nodes.
func (q *itemTree) removeItemWithin(s span) (int32, bool) {
	q.bestRank, q.visitCount = noRank, 0
	leafCount := len(q.order)
	for low, high := leafCount+int(q.firstItem[s.from]), leafCount+int(q.firstItem[s.to]); low < high; low, high = (low+1)/2, high/2 {
		if low&1 == 1 {
			q.searchNode(low, s.to)
		}
		if high&1 == 1 {
			q.searchNode(high-1, s.to)
		}
	}
	if q.bestRank == noRank {
		return 0, false
	}
	i := q.order[q.bestRank]
	q.nodes[leafCount+int(i)] = itemTreeNode{noRank, noRank}
	for node := (leafCount + int(i)) / 2; node > 0; node /= 2 {
		q.updateNode(node)
	}
	return i, true
}

func (q *itemTree) searchNode(node int, end int32) {
	const maxVisits = 64
	switch n := q.nodes[node]; {
	case n.rank >= q.bestRank || n.to > end:
	case q.items[q.order[n.rank]].to <= end:
		q.bestRank = n.rank
	case q.visitCount < maxVisits || q.bestRank == noRank:
		q.visitCount++
		q.searchNode(2*node+1, end)
		q.searchNode(2*node, end)
	}
}
