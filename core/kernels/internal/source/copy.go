package source

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/ir"
)

func forEachMatrix(b *ir.Builder, a *abi.Block[float32], body func(dst, src ir.Int)) {
	batch := loop{b.LoadArg(&a.Count), b.LoadStep(&a.DstBatch), b.LoadStep(&a.SrcBatch)}
	emitLoopNest(b, []loop{batch}, b.LoadArg(&a.Dst), b.LoadArg(&a.Src), body)
}

// storePadded stores the lanes of x in tailMask or, if padded is nonzero, all lanes.
func storePadded(b *ir.Builder, addr ir.Addr, tailMask ir.TailMask, x ir.Vec, padded ir.Int) {
	if tailMask == ir.AllLanes {
		b.Store(addr, ir.AllLanes, x)
		return
	}
	b.IfElse(ir.Positive(padded), func() { b.Store(addr, ir.AllLanes, x) }, func() { b.Store(addr, tailMask, x) })
}

func emitCopy(b *ir.Builder, a *abi.Copy[float32]) {
	rows, cols := loop{b.LoadArg(&a.Rows), b.LoadStep(&a.DstStep), b.LoadStep(&a.SrcStep)}, b.LoadArg(&a.Cols)
	padded := b.LoadArg(&a.Padded)
	forEachMatrix(b, &a.Block, func(dst, src ir.Int) {
		emitLoopNest(b, []loop{rows}, dst, src, func(dst, src ir.Int) {
			forEachStrip(b, cols, 2, func(s strip) {
				for v := range s.vectorCount {
					storePadded(b, s.address(dst, v), s.tailMask, b.Load(s.address(src, v), s.tailMask), padded)
				}
			})
		})
	})
}
