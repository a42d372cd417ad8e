package source

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/ir"
)

// emitEpilogue applies the epilogue to strip s of the table's next rows, from vector first on, and stores it. Only the
// first rows rows of sums are valid. GEMM and WindowReduce store all their sums through it.
func (t rowTable) emitEpilogue(a *abi.LoopNest[float32], sums [][]ir.Vec, rows ir.Int, s strip, first int) {
	sums = tabulate(len(sums), func(i int) []ir.Vec { return sums[i][first : first+s.vectorCount] })
	forEachSum := func(array *[]float32, visit func(addr ir.Addr, sum ir.Vec)) {
		start := t.AddInt(t.LoadArg(array), s.offset)
		for i, row := range sums {
			ifIndexBelow(t.Builder, i, rows, func() {
				addr := ir.Indexed(start, t.loadOutOffset(i))
				for v, sum := range row {
					visit(addr.Plus((first+v)*t.Lanes), sum)
				}
			})
		}
	}
	ifPresent(t.Builder, &a.Bias, func() {
		biases := t.LoadArg(&a.Bias)
		for v := range s.vectorCount {
			bias := t.Load(s.address(biases, first+v), s.tailMask)
			for _, row := range sums {
				t.Update(ir.OpAdd, row[v], bias)
			}
		}
	})
	ifPresent(t.Builder, &a.Residual, func() {
		forEachSum(&a.Residual, func(addr ir.Addr, sum ir.Vec) { t.Update(ir.OpAdd, sum, t.Load(addr, s.tailMask)) })
	})
	emitClamp(t.Builder, &a.Clamp, sums...)
	forEachSum(&a.C, func(addr ir.Addr, sum ir.Vec) { t.Store(addr, s.tailMask, sum) })
}

// emitVectorEpilogue applies the epilogue to sum in place. column and offset are its byte offsets in Bias and Residual.
func emitVectorEpilogue(b *ir.Builder, f *abi.Epilogue[float32], sum ir.Vec, column, offset ir.Int, tailMask ir.TailMask) {
	ifPresent(b, &f.Bias, func() { b.Update(ir.OpAdd, sum, b.Load(ir.Indexed(b.LoadArg(&f.Bias), column), tailMask)) })
	ifPresent(b, &f.Residual, func() {
		b.Update(ir.OpAdd, sum, b.Load(ir.Indexed(b.LoadArg(&f.Residual), offset), tailMask))
	})
	emitClamp(b, &f.Clamp, []ir.Vec{sum})
}

// emitClamp clamps rows in place, and propagates NaN.
func emitClamp(b *ir.Builder, c *abi.Clamp[float32], rows ...[]ir.Vec) {
	b.If(ir.Positive(b.LoadArg(&c.Enabled)), func() {
		low := b.Broadcast(b.FieldAddr(&c.Low))
		forEachVector(rows, func(x ir.Vec) { b.Update(ir.OpMax, x, low) })
		high := b.Broadcast(b.FieldAddr(&c.High))
		forEachVector(rows, func(x ir.Vec) { b.Update(ir.OpMin, x, high) })
	})
}
