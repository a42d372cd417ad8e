package source

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/ir"
)

func emitTranspose(b *ir.Builder, a *abi.Transpose[float32]) {
	srcStep, dstStep, periodStep := b.LoadStep(&a.SrcStep), b.LoadStep(&a.DstStep), b.LoadStep(&a.PeriodStep)
	period, padded := b.LoadArg(&a.Period), b.LoadArg(&a.Padded)
	forEachMatrix(b, &a.Block, func(dst, src ir.Int) {
		forEachStrip(b, b.LoadArg(&a.Rows), 1, func(rowStrip strip) {
			srcRows := b.AddInt(src, b.MulInt(rowStrip.offset, b.LoadArg(&a.SrcStep)))
			periodStart, phase := b.AddInt(dst, rowStrip.offset), b.Copy(period)
			out := b.Copy(periodStart)
			store := func(column ir.Vec) {
				storePadded(b, ir.At(out), rowStrip.tailMask, column, padded)
				b.Inc(out, dstStep)
				b.Dec(phase, ir.Imm(1))
				b.If(ir.Eq(phase, ir.Imm(0)), func() {
					b.Inc(periodStart, periodStep)
					b.Assign(out, periodStart)
					b.Assign(phase, period)
				})
			}
			forEachStrip(b, b.LoadArg(&a.Cols), 1, func(colStrip strip) {
				in := b.AddInt(srcRows, colStrip.offset)
				square := tabulate(b.Lanes, func(i int) ir.Vec {
					defer b.Inc(in, srcStep)
					if rowStrip.tailMask == ir.AllLanes {
						return b.Load(ir.At(in), colStrip.tailMask)
					}
					row := b.Const(0)
					ifIndexBelow(b, i, rowStrip.remaining, func() { b.Set(row, b.Load(ir.At(in), colStrip.tailMask)) })
					return row
				})
				for i, column := range transposeSquare(b, square) {
					if colStrip.tailMask == ir.AllLanes {
						store(column)
					} else {
						ifIndexBelow(b, i, colStrip.remaining, func() { store(column) })
					}
				}
			})
		})
	})
}

// transposeSquare transposes within quads and then across them. Each round of deinterleaving rotates a quad's index by
// one bit, so log₂(quads) rounds swap the quad index with the vector index.
func transposeSquare(b *ir.Builder, rows []ir.Vec) []ir.Vec {
	quads := b.Lanes / quadLanes
	groups := tabulate(quads, func(g int) []ir.Vec { return transposeQuads(b, rows[g*quadLanes:(g+1)*quadLanes]) })
	columns := make([]ir.Vec, b.Lanes)
	for j := range quadLanes {
		v := tabulate(quads, func(g int) ir.Vec { return groups[g][j] })
		for round := 1; round < quads; round *= 2 {
			next := make([]ir.Vec, quads)
			for i := range quads / 2 {
				next[i], next[quads/2+i] = b.Apply(ir.OpEvenQuads, v[2*i], v[2*i+1]), b.Apply(ir.OpOddQuads, v[2*i], v[2*i+1])
			}
			v = next
		}
		for q, column := range v {
			columns[q*quadLanes+j] = column
		}
	}
	return columns
}
