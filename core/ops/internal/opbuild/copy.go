package opbuild

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
)

const (
	// MinRunLength is the length below which the setup of a run costs more than copying it.
	MinRunLength = 8
	// maxRowCopyLength is the row length above which that setup is negligible.
	maxRowCopyLength = 2048
	// minDoublingFillLength is the length from which fillByDoubling is faster than a loop.
	minDoublingFillLength = 64
)

// EmitCopy copies src, broadcast to dst's shape, to dst. It supports any dtype and any strides.
func (p *Program) EmitCopy(dst, src View) {
	if dst.Size() == 0 {
		return
	}
	loops, width := NewLoopNest(dst, src), dst.DType.Size()
	if width == 4 && (p.tryEmitTranspose(loops, dst, src) || p.tryEmitRowCopy(loops, dst, src)) {
		return
	}
	if last := len(loops) - 1; last > 0 && loops[last].Count < min(MinRunLength, loops[last-1].Count) {
		loops[last], loops[last-1] = loops[last-1], loops[last]
	}
	outer, inner := loops.SplitInnermost()
	partition, dstStride, srcStride := NewWorkPartition(outer, inner.Count, VectorGrain), inner.Strides[0], inner.Strides[1]
	p.AddParallelStep(partition.ItemCount, VectorGrain/partition.ChunkLength, func(c *graph.Call, _, lo, hi int) {
		to, from := dst.Bytes(c), src.Bytes(c)
		for chunk := lo; chunk < hi; chunk++ {
			offsets, first, count := partition.Locate(chunk)
			i, j := dst.offset+offsets[0]+first*dstStride, src.offset+offsets[1]+first*srcStride
			switch {
			case dstStride == 1 && srcStride == 1:
				copy(to[i*width:(i+count)*width], from[j*width:])
			case dstStride == 1 && srcStride == 0 && count >= minDoublingFillLength:
				fillByDoubling(to[i*width:(i+count)*width], GetItem(from, j, width))
			case width == 1:
				copyStrided[uint8](to, from, i, j, dstStride, srcStride, count)
			case width == 2:
				copyStrided[uint16](to, from, i, j, dstStride, srcStride, count)
			case width == 4:
				copyStrided[uint32](to, from, i, j, dstStride, srcStride, count)
			default:
				copyStrided[uint64](to, from, i, j, dstStride, srcStride, count)
			}
		}
	})
}

func fillByDoubling(dst, element []byte) {
	for filled := copy(dst, element); filled < len(dst); filled *= 2 {
		copy(dst[filled:], dst[:filled])
	}
}

func copyStrided[W any](dst, src []byte, i, j, dstStride, srcStride, count int) {
	to, from := ndarray.As[W](dst), ndarray.As[W](src)
	for range count {
		to[i] = from[j]
		i, j = i+dstStride, j+srcStride
	}
}

// tryEmitTranspose emits the transpose kernel if the copy is a batched matrix transpose.
func (p *Program) tryEmitTranspose(loops LoopNest, dst, src View) bool {
	rest, row := loops.SplitInnermost()
	rest, column := rest.SplitInnermost()
	rest, batch := rest.SplitInnermost()
	area := row.Count * column.Count
	if len(rest) > 0 || row.Strides != [elemfunc.MaxArrays]int{1, column.Count} || column.Strides != [elemfunc.MaxArrays]int{row.Count, 1} ||
		batch.Count > 1 && batch.Strides != [elemfunc.MaxArrays]int{area, area} {
		return false
	}
	p.AddStep(func(c *graph.Call) error {
		kernels.Transpose(c.Machine, dst.Values[float32](c)[dst.offset:], src.Values[float32](c)[src.offset:],
			batch.Count, row.Count, column.Count)
		return nil
	})
	return true
}

// tryEmitRowCopy emits the row-copy kernel if the runs are contiguous and too short for one call each.
func (p *Program) tryEmitRowCopy(loops LoopNest, dst, src View) bool {
	rest, row := loops.SplitInnermost()
	rest, rows := rest.SplitInnermost()
	if row.Strides != [elemfunc.MaxArrays]int{1, 1} || row.Count > maxRowCopyLength || rows.Count == 1 ||
		min(rows.Strides[0], rows.Strides[1]) < 0 {
		return false
	}
	partition := NewWorkPartition(rest, rows.Count, ChunkLength/row.Count)
	p.AddParallelStep(partition.ItemCount, VectorGrain/(partition.ChunkLength*row.Count), func(c *graph.Call, _, lo, hi int) {
		to, from := dst.Values[float32](c), src.Values[float32](c)
		for chunk := lo; chunk < hi; chunk++ {
			offsets, first, count := partition.Locate(chunk)
			kernels.CopyRows(c.Machine, to[dst.offset+offsets[0]+first*rows.Strides[0]:],
				from[src.offset+offsets[1]+first*rows.Strides[1]:],
				count, row.Count, rows.Strides[0], rows.Strides[1])
		}
	})
	return true
}

// GetItem returns item i of an array whose items are width bytes long.
func GetItem(bytes []byte, i, width int) []byte { return bytes[i*width : (i+1)*width] }

// EmitBroadcast returns a contiguous view of v broadcast to shape. It copies only if the size changes.
func (p *Program) EmitBroadcast(v View, shape ndarray.Shape) View {
	if v.Size() == shape.Size() {
		return v
	}
	buffers := p.NewTempOf(v.DType, shape...)
	p.EmitCopy(buffers, v)
	return buffers
}
