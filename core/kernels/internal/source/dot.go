package source

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/ir"
)

// emitDot computes the dot products of two rows of A with four rows of B at a time, so that a short A needs no packed
// B.
func emitDot(b *ir.Builder, a *abi.Dot[float32]) {
	defer b.FlushDenormals()()
	depth, rowBytes, outStep := b.LoadArg(&a.K), b.LoadStep(&a.K), b.LoadStep(&a.CStep)
	weights, cols, column := b.LoadArg(&a.B), b.LoadArg(&a.N), b.Copy(ir.Imm(0))
	b.While(ir.Positive(cols), func() {
		width := b.MinInt(cols, ir.Imm(quadLanes))
		group := tabulate(quadLanes, func(j int) ir.Int { // repeats B's last row to fill the group
			row := b.Copy(weights)
			b.If(ir.Lt(ir.Imm(j+1), cols), func() { b.Inc(weights, rowBytes) })
			return row
		})
		input, output, rows := b.LoadArg(&a.A), b.Copy(column), b.LoadArg(&a.M)
		for height := 2; height > 0; height-- {
			b.While(ir.Le(ir.Imm(height), rows), func() {
				inputs := tabulate(height, func(int) ir.Int {
					defer b.Inc(input, rowBytes)
					return b.Copy(input)
				})
				for _, sums := range emitDotSums(b, inputs, group, depth) {
					sum, tailMask := foldFourVectors(b, ir.OpAdd, sums), b.MaskFirstLanes(width)
					emitVectorEpilogue(b, &a.Epilogue, sum, column, output, tailMask)
					b.Store(ir.Indexed(b.LoadArg(&a.C), output), tailMask, sum)
					b.Inc(output, outStep)
				}
				b.Dec(rows, ir.Imm(height))
			})
		}
		b.Inc(column, elementBytes(quadLanes))
		b.Dec(cols, ir.Imm(quadLanes))
	})
}

func emitDotSums(b *ir.Builder, inputs, weights []ir.Int, depth ir.Int) [][]ir.Vec {
	sums := newAccumulators(b, len(inputs), len(weights))
	forEachStrip(b, depth, 2, func(s strip) {
		for v := range s.vectorCount {
			x := tabulate(len(inputs), func(i int) ir.Vec { return b.Load(s.address(inputs[i], v), s.tailMask) })
			for j, row := range weights {
				w := b.Load(s.address(row, v), s.tailMask)
				for i := range x {
					b.Accumulate(sums[i][j], x[i], w)
				}
			}
		}
	})
	return sums
}
