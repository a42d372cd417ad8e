package opbuild

import (
	"cmp"
	"math"
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
)

// The number of elements per chunk. A chunk that passes through several kernels must fit in the L1 cache.
const (
	ChunkLength   = 8192
	L1ChunkLength = 2048
)

// EmitElementwise sets dst to f of operands, which are broadcast to dst's shape. dst may be an operand.
func (p *Program) EmitElementwise(f elemfunc.Func, dst View, operands ...View) {
	if dst.Size() == 0 {
		return
	}
	defer p.ReleaseTemps(p.TempOffset)
	views, vector := append([]View{dst}, operands...), f.Vector != nil && dst.DType == ndarray.Float32
	chunkLength, minElements := L1ChunkLength, ScalarGrain
	if vector {
		minElements = VectorGrain
		if !f.NeedsScratch {
			chunkLength = ChunkLength
		}
	}
	partition, patterns := partitionElementwise(NewLoopNest(views...), chunkLength, vector)
	grain, width, scratchSlots := minElements/partition.ChunkLength, dst.DType.Size(), 0
	if vector && f.NeedsScratch {
		scratchSlots = 2
	}
	slots := scratchSlots
	for k := range patterns {
		if patterns[k].repeatCount > 0 {
			patterns[k].slot, slots = slots, slots+1
		}
	}
	if vector && partition.ItemCount == 1 && slots == 0 {
		p.AddStep(newSingleChunkStep(f.Vector, views, patterns, partition.runLength))
		return
	}
	workerScratch := p.NewTemp(p.WorkerCount(partition.ItemCount, grain), slots, partition.ChunkLength)
	p.AddParallelStep(partition.ItemCount, grain, func(c *graph.Call, worker, lo, hi int) {
		var buffers, data [elemfunc.MaxArrays][]byte
		var scratch []byte
		if slots > 0 {
			scratch = GetItem(workerScratch.Bytes(c), worker, slots*partition.ChunkLength*width)
		}
		for k := range views {
			buffers[k] = views[k].Bytes(c)
		}
		for i := lo; i < hi; i++ {
			offsets, first, count := partition.Locate(i)
			for k := range views {
				switch pattern, from := &patterns[k], buffers[k][(views[k].offset+offsets[k])*width:]; {
				case pattern.period > 0:
					data[k] = from[:pattern.period*width]
				case pattern.repeatCount > 0:
					data[k] = GetItem(scratch, pattern.slot, partition.ChunkLength*width)[:count*width]
					repeatElements(c.Machine, data[k], from[first/pattern.repeatCount*width:], pattern.repeatCount)
				default:
					data[k] = from[first*width:][:count*width]
				}
			}
			for k := len(views); k < elemfunc.MaxArrays; k++ {
				data[k] = data[1]
			}
			f.Apply(c.Machine, views[0].DType, &data, scratch[:scratchSlots*count*width])
		}
	})
}

// newSingleChunkStep skips chunk lookup, which would dominate the run time of a single chunk.
func newSingleChunkStep(vector func(v elemfunc.Vectors), views []View, patterns [elemfunc.MaxArrays]accessPattern, length int) Step {
	return func(c *graph.Call) error {
		chunk := func(k int) []float32 {
			return ndarray.As[float32](views[k].Bytes(c))[views[k].offset:][:cmp.Or(patterns[k].period, length)]
		}
		a := chunk(1)
		b, third := a, a
		if len(views) > 2 {
			b = chunk(2)
		}
		if len(views) > 3 {
			third = chunk(3)
		}
		vector(elemfunc.Vectors{Machine: c.Machine, Dst: chunk(0), A: a, B: b, C: third})
		return nil
	}
}

// accessPattern describes how an operand is read along a run. The zero value means contiguous.
type accessPattern struct {
	period      int // if positive, the first period elements repeat cyclically
	repeatCount int // if positive, each element repeats this often; the chunk is expanded into scratch slot `slot`
	slot        int
}

// partitionElementwise finds the longest runs for which every operand has an accessPattern.
func partitionElementwise(loops LoopNest, chunk int, canRepeat bool) (WorkPartition, [elemfunc.MaxArrays]accessPattern) {
	var rowPatterns, mergedPatterns [elemfunc.MaxArrays]accessPattern
	outer, inner := loops.SplitInnermost()
	for k, step := range inner.Strides {
		if step != 0 && step != 1 {
			return NewWorkPartition(loops, 1, 1), mergedPatterns
		}
		if step == 0 && inner.Count > 1 {
			rowPatterns[k].period = 1
		}
	}
	rest, rows := outer.SplitInnermost()
	hasShortRows, span := len(outer) > 0 && inner.Count <= L1ChunkLength/2, chunk
	for k, step := range rows.Strides {
		switch {
		case hasShortRows && step == 0:
			mergedPatterns[k].period = max(inner.Count*inner.Strides[k], 1)
		case hasShortRows && step == inner.Count*inner.Strides[k]:
		case hasShortRows && step == 1 && inner.Strides[k] == 0 && canRepeat:
			mergedPatterns[k].repeatCount, span = inner.Count, L1ChunkLength
		default:
			return NewWorkPartition(outer, inner.Count, chunk), rowPatterns
		}
	}
	return NewWorkPartition(rest, rows.Count*inner.Count, span/inner.Count*inner.Count), mergedPatterns
}

// repeatElements computes -0*0 + x, since -0 is the only addend that preserves every x, including the sign of zero.
var (
	negativeZeros = slices.Repeat([]float32{float32(math.Copysign(0, -1))}, L1ChunkLength)
	positiveZeros = make([]float32, L1ChunkLength)
)

// repeatElements fills the float32 chunk dst with the leading elements of src, each repeated repeatCount times.
func repeatElements(m *kernels.Machine, dst, src []byte, repeatCount int) {
	to := ndarray.As[float32](dst)
	kernels.ScaleShift(m, to, negativeZeros, positiveZeros, ndarray.As[float32](src),
		kernels.Axis{Outer: 1, Len: len(to) / repeatCount, Inner: repeatCount})
}
