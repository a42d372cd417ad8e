package source

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/ir"
)

// integerBias is the smallest float32 whose ULP is 1. Adding it to a small integer leaves that integer in the low bits.
const integerBias = 1 << 23

// emitBitPack shifts each code in at the most significant end of its word, and out at the least significant end.
func emitBitPack(b *ir.Builder, a *abi.BitPack[float32]) {
	b.Switch(b.LoadArg(&a.Op), int(abi.PackSigns), int(abi.UnpackBytes), func(index int) {
		op, dst, src, words := abi.BitPackOp(index), b.LoadArg(&a.Dst), b.LoadArg(&a.Src), b.LoadArg(&a.Words)
		bits, isPacking := op.BitWidth(), op == abi.PackSigns || op == abi.PackBytes
		b.Repeat(b.LoadArg(&a.BlockCount), func() {
			packedWords := tabulate(abi.WordsPerBlock/b.Lanes, func(v int) ir.Vec {
				if isPacking {
					return b.Const(0)
				}
				return b.Load(ir.At(words).Plus(v*b.Lanes), ir.AllLanes)
			})
			bias, lowMask := b.Const(integerBias), b.ConstBits(1<<bits-1)
			b.Repeat(b.Copy(ir.Imm(32/bits)), func() {
				for v, word := range packedWords {
					from, to := ir.At(src).Plus(v*b.Lanes), ir.At(dst).Plus(v*b.Lanes)
					shifted := b.Shift(word, -bits)
					switch op {
					case abi.PackSigns:
						signMask := b.ConstBits(1 << 31)
						b.ZeroUnmasked(signMask, b.Compare(b.Const(0), ir.Less, b.Load(from, ir.AllLanes)))
						b.Update(ir.OpOr, shifted, signMask)
					case abi.PackBytes:
						b.Update(ir.OpOr, shifted, b.Shift(b.Add(b.Load(from, ir.AllLanes), bias), 32-bits))
					case abi.ApplySigns:
						x := b.Load(from, ir.AllLanes)
						b.ZeroUnmasked(x, b.Compare(bias, ir.Less, b.Apply(ir.OpOr, b.Apply(ir.OpAnd, word, lowMask), bias)))
						b.Store(to, ir.AllLanes, x)
					case abi.UnpackBytes:
						b.Store(to, ir.AllLanes, b.Sub(b.Apply(ir.OpOr, b.Apply(ir.OpAnd, word, lowMask), bias), bias))
					}
					b.Set(word, shifted)
				}
				b.Inc(src, elementBytes(abi.WordsPerBlock))
				b.Inc(dst, elementBytes(abi.WordsPerBlock))
			})
			for v, word := range packedWords {
				if isPacking {
					b.Store(ir.At(words).Plus(v*b.Lanes), ir.AllLanes, word)
				}
			}
			b.Inc(words, elementBytes(abi.WordsPerBlock))
		})
	})
}
