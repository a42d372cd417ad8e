package opbuild

import (
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/internal/intmath"
)

// LoopLevel is one loop of a LoopNest, with the stride of each array.
type LoopLevel struct {
	Count   int
	Strides [elemfunc.MaxArrays]int
}

// LoopNest is a loop nest, outermost loop first.
type LoopNest []LoopLevel

// NewLoopNest returns the minimal loop nest that iterates over views together, broadcast to the shape of the first.
func NewLoopNest(views ...View) LoopNest {
	var loops LoopNest
	for axis, count := range views[0].Shape {
		if count == 1 {
			continue
		}
		next, span := LoopLevel{Count: count}, [elemfunc.MaxArrays]int{}
		for k, v := range views {
			next.Strides[k] = v.BroadcastStride(len(views[0].Shape) - axis)
			span[k] = next.Strides[k] * count
		}
		if last := len(loops) - 1; last >= 0 && loops[last].Strides == span {
			next.Count *= loops[last].Count
			loops = loops[:last]
		}
		loops = append(loops, next)
	}
	return loops
}

// SplitInnermost separates the innermost loop from the others. An empty nest has one iteration.
func (n LoopNest) SplitInnermost() (outer LoopNest, inner LoopLevel) {
	if len(n) == 0 {
		return nil, LoopLevel{Count: 1}
	}
	return n[:len(n)-1], n[len(n)-1]
}

// WorkPartition divides the innermost runs of a loop nest into chunks, which are the work items of threads.
type WorkPartition struct {
	outer                                LoopNest
	runLength, ChunkLength, chunksPerRun int
	ItemCount                            int
}

// NewWorkPartition divides runs of length elements into chunks of at most chunk elements.
func NewWorkPartition(outer LoopNest, length, chunk int) WorkPartition {
	r := WorkPartition{outer: outer, runLength: length, ChunkLength: min(chunk, length), chunksPerRun: intmath.CeilDiv(length, chunk)}
	r.ItemCount = r.chunksPerRun
	for _, l := range outer {
		r.ItemCount *= l.Count
	}
	return r
}

// Locate returns the offset of item's run in each array, and the item's range within that run.
func (r *WorkPartition) Locate(item int) (offsets [elemfunc.MaxArrays]int, from, count int) {
	if r.chunksPerRun > 1 {
		item, from = item/r.chunksPerRun, item%r.chunksPerRun*r.ChunkLength
	}
	for i := len(r.outer) - 1; i >= 0; i-- {
		l, index := &r.outer[i], item
		if i > 0 {
			item, index = item/l.Count, item%l.Count
		}
		for k := range offsets {
			offsets[k] += index * l.Strides[k]
		}
	}
	return offsets, from, min(r.ChunkLength, r.runLength-from)
}
