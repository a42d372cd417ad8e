package placer

import (
	"cmp"
	"fmt"
	"slices"
)

// Check verifies in O(n log n) time that every buffer is inside the arena and that no two live buffers overlap.
// It shares no logic with the placement algorithms.
func Check(buffers []Buffer, p Placement) error {
	if len(p.Offsets) != len(buffers) {
		return fmt.Errorf("%d buffers have %d offsets", len(buffers), len(p.Offsets))
	}
	var order []int
	for i, b := range buffers {
		if b.isEmpty() {
			continue
		}
		if p.Offsets[i] < 0 || p.Offsets[i] > p.Size-b.Size {
			return fmt.Errorf("buffer %d, of %d bytes at offset %d, is outside the arena of %d", i, b.Size, p.Offsets[i], p.Size)
		}
		order = append(order, i)
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(p.Offsets[a], p.Offsets[b]) })
	starts := make([]int64, len(order))
	for rank, i := range order {
		starts[rank] = p.Offsets[i]
	}
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(buffers[a].Lower, buffers[b].Lower) })

	// Two byte ranges overlap if and only if both contain some buffer's start offset. In order of Lower, each buffer
	// becomes the owner of the start offsets that it contains, and their previous owners must no longer be live.
	tree := ownerTree{buffers, make([]int, 4*len(starts)), make([]int, 4*len(starts))}
	for _, i := range order {
		from, _ := slices.BinarySearch(starts, p.Offsets[i])
		to, _ := slices.BinarySearch(starts, p.Offsets[i]+buffers[i].Size)
		if j := tree.insertRange(1, 0, len(starts), from, to, i+1) - 1; j >= 0 && buffers[j].Upper > buffers[i].Lower {
			return fmt.Errorf("buffers %d and %d overlap at time %d", min(i, j), max(i, j), buffers[i].Lower)
		}
	}
	return nil
}

// ownerTree is a segment tree over start offsets. Among the buffers that cover all of a node's range, and among those
// that cover any of it, the node stores the one with the largest Upper. Buffers are numbered from 1, and 0 is none.
type ownerTree struct {
	buffers                   []Buffer
	fullOwners, partialOwners []int
}

// insertRange makes buffer an owner of [from, to), and returns the previous owner with the largest Upper.
func (c ownerTree) insertRange(node, low, high, from, to, buffer int) int {
	if to <= low || high <= from {
		return 0
	}
	previousOwner := c.partialOwners[node]
	c.partialOwners[node] = c.selectLastToEnd(previousOwner, buffer)
	if from <= low && high <= to {
		c.fullOwners[node] = c.selectLastToEnd(c.fullOwners[node], buffer)
		return previousOwner
	}
	middle := (low + high) / 2
	left, right := c.insertRange(2*node, low, middle, from, to, buffer), c.insertRange(2*node+1, middle, high, from, to, buffer)
	return c.selectLastToEnd(c.fullOwners[node], c.selectLastToEnd(left, right))
}

func (c ownerTree) selectLastToEnd(a, b int) int {
	if a == 0 || b != 0 && c.buffers[b-1].Upper > c.buffers[a-1].Upper {
		return b
	}
	return a
}
