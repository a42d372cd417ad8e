package source

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/ir"
)

// channelLoader loads the coefficients for vector v of a strip from a per-channel array.
type channelLoader func(array ir.Int, v int) ir.Vec

func newLaneLoader(b *ir.Builder, s strip) channelLoader {
	return func(array ir.Int, v int) ir.Vec { return b.Load(s.address(array, v), s.tailMask) }
}

func newBroadcastLoader(b *ir.Builder, offset ir.Int) channelLoader {
	return func(array ir.Int, _ int) ir.Vec { return b.Broadcast(ir.Indexed(array, offset)) }
}

// applyGate zeroes the masked lanes of g, which is strip s of the row at byte offset row.
func applyGate(b *ir.Builder, gate *abi.Gate[float32], g []ir.Vec, s strip, row ir.Int, channel channelLoader) {
	ifPresent(b, &gate.Y, func() {
		y := loadStrip(b, s, b.AddInt(b.LoadArg(&gate.Y), row))
		ifPresent(b, &gate.Scale, func() {
			scale, shift := b.LoadArg(&gate.Scale), b.LoadArg(&gate.Shift)
			for v := range y {
				b.Set(y[v], b.MulAdd(y[v], channel(scale, v), channel(shift, v)))
			}
		})
		for v := range g {
			b.ZeroUnmasked(g[v], b.Compare(b.Broadcast(b.FieldAddr(&gate.Low)), ir.Less, y[v]))
			b.ZeroUnmasked(g[v], b.Compare(y[v], ir.Less, b.Broadcast(b.FieldAddr(&gate.High))))
		}
	})
}

// emitCombine tests for its optional operands in every strip, which is cheap relative to the memory traffic.
func emitCombine(b *ir.Builder, a *abi.Combine[float32]) {
	defer b.FlushDenormals()()
	b.Switch(b.LoadArg(&a.Planar), 0, 1, func(planar int) {
		rows := []loop{{b.LoadArg(&a.Rows), b.LoadStep(&a.Cols), elementBytes(1)}}
		emitLoopNest(b, rows, ir.Imm(0), b.Copy(ir.Imm(0)), func(row, rowChannel ir.Int) {
			in := func(array *[]float32) ir.Int { return b.AddInt(b.LoadArg(array), row) }
			dst, src, factors, offsets := in(&a.Dst), in(&a.G), b.LoadArg(&a.A), b.LoadArg(&a.C)
			forEachStrip(b, b.LoadArg(&a.Cols), 4, func(s strip) {
				channel := newLaneLoader(b, s)
				if planar == 1 {
					channel = newBroadcastLoader(b, rowChannel)
				}
				g := loadStrip(b, s, src)
				applyGate(b, &a.Gate, g, s, row, channel)
				sums := tabulate(s.vectorCount, func(v int) ir.Vec { return channel(offsets, v) })
				ifPresent(b, &a.X, func() {
					x, weights := in(&a.X), b.LoadArg(&a.B)
					for v, sum := range sums {
						b.Accumulate(sum, b.Load(s.address(x, v), s.tailMask), channel(weights, v))
					}
				})
				for v, sum := range sums {
					b.Accumulate(sum, g[v], channel(factors, v))
				}
				ifPresent(b, &a.Residual, func() {
					for v, x := range loadStrip(b, s, in(&a.Residual)) {
						b.Update(ir.OpAdd, sums[v], x)
					}
				})
				ifPresent(b, &a.Gated, func() { storeStrip(b, s, in(&a.Gated), g) })
				emitClamp(b, &a.Clamp, sums)
				storeStrip(b, s, dst, sums)
			})
		})
	})
}
