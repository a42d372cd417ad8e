package source

import (
	"math"

	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/ir"
)

// emitRowMinMax accumulates NaN separately, because OpMax may drop it, and adds that accumulator to the result. Its
// initial value, -0, is the additive identity.
func emitRowMinMax(b *ir.Builder, a *abi.RowMinMax[float32]) {
	const accumulatorCount = 4
	sign, rows := b.Broadcast(b.FieldAddr(&a.Sign)), loop{b.LoadLen(&a.Dst), elementBytes(1), b.LoadStep(&a.Cols)}
	emitLoopNest(b, []loop{rows}, b.LoadArg(&a.Dst), b.LoadArg(&a.Src), func(dst, src ir.Int) {
		maxima, nan := newConstants(b, accumulatorCount, math.Inf(-1)), b.ConstBits(signBit)
		forEachStrip(b, b.LoadArg(&a.Cols), accumulatorCount, func(s strip) {
			for v := range s.vectorCount {
				x := b.FillTail(b.Mul(b.Load(s.address(src, v), s.tailMask), sign), s.tailMask, math.Inf(-1))
				b.Update(ir.OpMax, maxima[v], x)
				b.Set(nan, b.Select(b.Compare(x, ir.Equal, x), nan, x))
			}
		})
		maxValue := b.Add(foldLanes(b, ir.OpMax, foldVectors(b, ir.OpMax, maxima)), foldLanes(b, ir.OpAdd, nan))
		b.Store(ir.At(dst), b.MaskFirstLanes(ir.Imm(1)), b.Mul(maxValue, sign))
	})
}
