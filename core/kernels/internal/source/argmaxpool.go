package source

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/ir"
)

func emitArgMaxPool(b *ir.Builder, a *abi.ArgMaxPool[float32]) {
	defer b.FlushDenormals()() // matches emitWindowReduce, so that the maxima compare equal
	image, loops, table := b.LoadArg(&a.Image), readLoops(b, &a.Loops), readRows(b, &a.Rows)
	b.Switch(b.LoadArg(&a.Backward), 0, 1, func(backward int) {
		b.While(ir.Positive(table.remaining), func() {
			in := table.loadInOffset(0)
			pooledRow := b.AddInt(table.loadOutOffset(0), b.LoadArg(&a.Pooled))
			tapsRow := b.AddInt(table.loadOutOffset(0), b.LoadArg(&a.TapIndices))
			forEachStrip(b, b.LoadArg(&a.Cols), 2, func(s strip) {
				pooled, tap, one := loadStrip(b, s, pooledRow), b.Const(0), b.Const(1)
				var taps []ir.Vec
				if backward == 1 {
					taps = loadStrip(b, s, tapsRow)
				} else {
					taps = newConstants(b, s.vectorCount, abi.NoTap)
				}
				emitLoopNest(b, loops, b.AddInt(in, s.offset), ir.Imm(0), func(offsetA, _ ir.Int) {
					for v := range taps {
						if addr := ir.Indexed(image, offsetA).Plus(v * b.Lanes); backward == 1 {
							addToMemory(b, addr, s.tailMask, b.Select(b.Compare(taps[v], ir.Equal, tap), pooled[v], b.Const(0)))
						} else {
							b.Update(ir.OpMin, taps[v], b.Select(b.Compare(b.Load(addr, s.tailMask), ir.Equal, pooled[v]), tap, taps[v]))
						}
					}
					b.Update(ir.OpAdd, tap, one)
				})
				for v := range taps {
					if backward == 0 {
						b.Store(s.address(tapsRow, v), s.tailMask, taps[v])
					}
				}
			})
			table.advance(ir.Imm(1))
		})
	})
}
