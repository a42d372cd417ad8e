package source

import (
	"math"

	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/ir"
)

// softmaxTraversal iterates over a softmax's elements, either along a row, whose lanes are reduced together, or down a
// strip of columns, whose lanes are independent.
type softmaxTraversal struct {
	forEach  func(visit func(offset ir.Int, tailMask ir.TailMask))
	fillTail func(x ir.Vec, tailMask ir.TailMask, fillValue float64) ir.Vec
	fold     func(op ir.Op, x ir.Vec) ir.Vec
}

func emitSoftmax(b *ir.Builder, a *abi.Softmax[float32]) {
	defer b.FlushDenormals()()
	length, step, scale := b.LoadArg(&a.Len), b.LoadStep(&a.Inner), b.Broadcast(b.FieldAddr(&a.Scale))
	matrix := b.MulInt(length, step)
	emitLoopNest(b, []loop{{b.LoadArg(&a.Count), matrix, matrix}}, b.LoadArg(&a.Dst), b.LoadArg(&a.Src), func(dst, src ir.Int) {
		emitPass := func(traversal softmaxTraversal) {
			b.IfElse(ir.Positive(b.LoadLen(&a.G)),
				func() {
					emitSoftmaxGrad(b, dst, src, b.AddInt(b.LoadArg(&a.G), b.SubInt(src, b.LoadArg(&a.Src))), scale, traversal)
				},
				func() { emitSoftmaxForward(b, dst, src, scale, traversal) })
		}
		b.IfElse(ir.Eq(step, elementBytes(1)), func() {
			emitPass(softmaxTraversal{
				forEach: func(visit func(ir.Int, ir.TailMask)) {
					forEachStrip(b, length, 1, func(s strip) { visit(s.offset, s.tailMask) })
				},
				fillTail: b.FillTail,
				fold:     func(op ir.Op, x ir.Vec) ir.Vec { return foldLanes(b, op, x) },
			})
		}, func() {
			forEachStrip(b, b.LoadArg(&a.Cols), 1, func(s strip) {
				emitPass(softmaxTraversal{
					forEach: func(visit func(ir.Int, ir.TailMask)) {
						emitLoopNest(b, []loop{{n: length, a: step}}, s.offset, ir.Imm(0), func(offset, _ ir.Int) {
							visit(offset, s.tailMask)
						})
					},
					fillTail: func(x ir.Vec, _ ir.TailMask, _ float64) ir.Vec { return x },
					fold:     func(_ ir.Op, x ir.Vec) ir.Vec { return x },
				})
			})
		})
	})
}

func emitSoftmaxForward(b *ir.Builder, dst, src ir.Int, scale ir.Vec, traversal softmaxTraversal) {
	scaled := func(offset ir.Int, tailMask ir.TailMask) ir.Vec {
		return traversal.fillTail(b.Mul(b.Load(ir.Indexed(src, offset), tailMask), scale), tailMask, math.Inf(-1))
	}
	maxValue := b.Const(math.Inf(-1))
	traversal.forEach(func(offset ir.Int, tailMask ir.TailMask) { b.Update(ir.OpMax, maxValue, scaled(offset, tailMask)) })
	maxValue = traversal.fold(ir.OpMax, maxValue)

	// Kahan summation: over a vocabulary-sized row, the small terms would otherwise be absorbed by the largest.
	sum, compensation := b.Const(0), b.Const(0)
	traversal.forEach(func(offset ir.Int, tailMask ir.TailMask) {
		e := emitExp(b, b.Sub(scaled(offset, tailMask), maxValue))
		b.Store(ir.Indexed(dst, offset), tailMask, e)
		term := b.Sub(e, compensation)
		next := b.Add(sum, term)
		b.Set(compensation, b.Sub(b.Sub(next, sum), term))
		b.Set(sum, next)
	})
	inverse := b.Div(b.Const(1), traversal.fold(ir.OpAdd, sum))
	traversal.forEach(func(offset ir.Int, tailMask ir.TailMask) {
		b.Store(ir.Indexed(dst, offset), tailMask, b.Mul(b.Load(ir.Indexed(dst, offset), tailMask), inverse))
	})
}

func emitSoftmaxGrad(b *ir.Builder, dst, y, g ir.Int, scale ir.Vec, traversal softmaxTraversal) {
	sum := b.Const(0)
	traversal.forEach(func(offset ir.Int, tailMask ir.TailMask) {
		b.Accumulate(sum, b.Load(ir.Indexed(g, offset), tailMask), b.Load(ir.Indexed(y, offset), tailMask))
	})
	weightedSum := traversal.fold(ir.OpAdd, sum)
	traversal.forEach(func(offset ir.Int, tailMask ir.TailMask) {
		centered := b.Sub(b.Load(ir.Indexed(g, offset), tailMask), weightedSum)
		b.Store(ir.Indexed(dst, offset), tailMask, b.Mul(b.Mul(centered, b.Load(ir.Indexed(y, offset), tailMask)), scale))
	})
}
