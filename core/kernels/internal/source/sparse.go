package source

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/ir"
)

// sparseStripWidths minimizes the passes over a row's entries. Besides the widest strip, two registers hold an entry's
// value and a product.
var sparseStripWidths = []int{8, 4, 2, 1}

// sparseRow points to the column and value of a row's first entry, and to the column that follows its last.
type sparseRow struct{ column, value, end ir.Int }

func forEachSparseRow(b *ir.Builder, a *abi.Sparse[float32], body func(sparseRow)) {
	start := b.LoadArg(&a.RowOffsets)
	b.Repeat(b.LoadArg(&a.Rows), func() {
		columnAt := func(entry ir.Int) ir.Int {
			return b.AddInt(b.LoadArg(&a.Columns), b.MulInt(entry, ir.Imm(ir.WordBytes)))
		}
		first := b.LoadInt(ir.At(start))
		b.Inc(start, ir.Imm(ir.WordBytes))
		body(sparseRow{
			columnAt(first), b.AddInt(b.LoadArg(&a.Values), b.ToBytes(first)), columnAt(b.LoadInt(ir.At(start))),
		})
	})
}

// forEachEntry calls body with each entry's value, and the address of strip s in the row of table that its column
// indexes.
func (r sparseRow) forEachEntry(b *ir.Builder, a *abi.Sparse[float32], table ir.Int, s strip, body func(ir.Vec, ir.Addr)) {
	column, value, base := b.Copy(r.column), b.Copy(r.value), b.AddInt(table, s.offset)
	step, prefetchOffset := b.LoadStep(&a.Step), b.MulInt(b.LoadArg(&a.PrefetchDistance), ir.Imm(ir.WordBytes))
	b.While(ir.Lt(column, r.end), func() {
		prefetchAddr := ir.Indexed(base, b.MulInt(b.LoadInt(ir.Indexed(column, prefetchOffset)), step))
		for offset := 0; offset < s.vectorCount*b.Lanes; offset += cacheLineElements {
			b.Prefetch(prefetchAddr.Plus(offset))
		}
		body(b.Broadcast(ir.At(value)), ir.Indexed(base, b.MulInt(b.LoadInt(ir.At(column)), step)))
		b.Inc(column, ir.Imm(ir.WordBytes))
		b.Inc(value, elementBytes(1))
	})
}

func emitSparse(b *ir.Builder, a *abi.Sparse[float32]) {
	dst, src := b.LoadArg(&a.Dst), b.LoadArg(&a.Src)
	b.IfElse(ir.Eq(b.LoadArg(&a.Step), ir.Imm(1)), func() { emitSparseMatVec(b, a, dst, src) }, func() {
		forEachSparseRow(b, a, func(row sparseRow) {
			emitStripLoops(b, b.LoadArg(&a.Cols), sparseStripWidths, func(s strip) {
				sums := newConstants(b, s.vectorCount, 0)
				row.forEachEntry(b, a, src, s, func(value ir.Vec, addr ir.Addr) {
					for v, sum := range sums {
						b.Accumulate(sum, value, b.Load(addr.Plus(v*b.Lanes), s.tailMask))
					}
				})
				for v, sum := range sums {
					b.Store(s.address(dst, v), s.tailMask, sum)
				}
			})
			b.Inc(dst, b.LoadStep(&a.Step))
		})
	})
}

// emitSparseMatVec handles a dense operand of one column, which cannot be vectorized. Several accumulators overlap the
// loads, which is faster than prefetching.
func emitSparseMatVec(b *ir.Builder, a *abi.Sparse[float32], dst, src ir.Int) {
	const accumulatorCount = 4
	one := b.MaskFirstLanes(ir.Imm(1))
	forEachSparseRow(b, a, func(row sparseRow) {
		sums := newConstants(b, accumulatorCount, 0)
		for _, count := range []int{accumulatorCount, 1} {
			b.While(ir.Le(row.column, b.SubInt(row.end, ir.Imm(count*ir.WordBytes))), func() {
				for k, sum := range sums[:count] {
					column := b.LoadInt(ir.Addr{Base: row.column, Offset: k * ir.WordBytes})
					b.Accumulate(sum, b.Broadcast(ir.At(row.value).Plus(k)), b.Broadcast(ir.Indexed(src, b.ToBytes(column))))
				}
				b.Inc(row.column, ir.Imm(count*ir.WordBytes))
				b.Inc(row.value, elementBytes(count))
			})
		}
		b.Store(ir.At(dst), one, foldVectors(b, ir.OpAdd, sums))
		b.Inc(dst, elementBytes(1))
	})
}

func emitSparseTransposed(b *ir.Builder, a *abi.Sparse[float32]) {
	dst, src := b.LoadArg(&a.Dst), b.LoadArg(&a.Src)
	forEachSparseRow(b, a, func(row sparseRow) {
		emitStripLoops(b, b.LoadArg(&a.Cols), sparseStripWidths, func(s strip) {
			x := tabulate(s.vectorCount, func(v int) ir.Vec { return b.Load(s.address(src, v), s.tailMask) })
			row.forEachEntry(b, a, dst, s, func(value ir.Vec, addr ir.Addr) {
				for v := range x {
					b.Store(addr.Plus(v*b.Lanes), s.tailMask, b.MulAdd(value, x[v], b.Load(addr.Plus(v*b.Lanes), s.tailMask)))
				}
			})
		})
		b.Inc(src, b.LoadStep(&a.Step))
	})
}
