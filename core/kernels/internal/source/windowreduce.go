package source

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/ir"
)

// emitWindowReduce emits depthwise convolution and pooling, vectorized across channels.
func emitWindowReduce(b *ir.Builder, a *abi.LoopNest[float32]) {
	defer b.FlushDenormals()()
	inputs, weights, cols := b.LoadArg(&a.A), b.LoadArg(&a.B), b.LoadArg(&a.Cols)
	loops, table := readLoops(b, &a.Loops), readRows(b, &a.Rows)

	inner := loops[3]
	b.If(ir.Eq(b.LoadArg(&a.Op), ir.Imm(int(abi.WindowWeightedSum))), func() {
		b.If(ir.Lt(inner.a, ir.Imm(0)), func() { // reverses a gradient's taps, since countSharedTaps needs a positive step
			for _, pointerAndStep := range [][2]ir.Int{{inputs, inner.a}, {weights, inner.b}} {
				b.Inc(pointerAndStep[0], b.MulInt(b.SubInt(inner.n, ir.Imm(1)), pointerAndStep[1]))
				b.Assign(pointerAndStep[1], b.SubInt(ir.Imm(0), pointerAndStep[1]))
			}
		})
	})
	emitTile := func(op abi.WindowOp, rows []ir.Int, s strip, sharedTapCount int) {
		if op == abi.WindowCorrelate {
			grads := tabulate(len(rows), func(i int) []ir.Vec {
				return loadStrip(b, s, b.AddInt(table.loadOutOffset(i), b.LoadArg(&a.C)))
			})
			emitLoopNest(b, loops, s.offset, b.AddInt(weights, s.offset), func(offsetA, offsetB ir.Int) {
				emitCorrelation(b, grads, rows, offsetA, offsetB, s.tailMask)
			})
			return
		}
		sums, offsetB := newAccumulators(b, len(rows), s.vectorCount), ir.Imm(0)
		if op == abi.WindowWeightedSum {
			offsetB = b.AddInt(weights, s.offset)
		}
		if op == abi.WindowMax {
			forEachVector(sums, func(sum ir.Vec) { b.Set(sum, b.Broadcast(b.FieldAddr(&a.InitialMax))) })
		}
		if sharedTapCount > 0 {
			emitLoopNest(b, loops[2:3], b.AddInt(rows[0], s.offset), offsetB, func(offsetA, offsetB ir.Int) {
				emitSharedTapRow(b, sums, sharedTapCount, inner, offsetA, offsetB, s.tailMask)
			})
		} else {
			emitLoopNest(b, loops, s.offset, offsetB, func(offsetA, offsetB ir.Int) {
				emitWindowTap(b, op, sums, rows, offsetA, offsetB, s.tailMask)
			})
		}
		if op == abi.WindowSum {
			scale := b.Broadcast(b.FieldAddr(&a.Scale))
			forEachVector(sums, func(sum ir.Vec) { b.Update(ir.OpMul, sum, scale) })
		}
		table.emitEpilogue(a, sums, ir.Imm(len(rows)), s, 0)
	}
	b.Switch(b.LoadArg(&a.Op), int(abi.WindowWeightedSum), int(abi.WindowCorrelate), func(op int) {
		for _, size := range []struct{ rows, vectors int }{{4, 2}, {1, 4}} {
			b.While(ir.Le(ir.Imm(size.rows), table.remaining), func() {
				rows := tabulate(size.rows, func(i int) ir.Int { return b.AddInt(table.loadInOffset(i), inputs) })
				emitStrips := func(sharedTapCount int) {
					forEachStrip(b, cols, size.vectors, func(s strip) {
						emitTile(abi.WindowOp(op), rows, s, sharedTapCount)
					})
				}
				if abi.WindowOp(op) == abi.WindowWeightedSum && size.rows > 1 {
					taps := countSharedTaps(b, rows, loops)
					b.IfElse(ir.Eq(taps, ir.Imm(3)), func() { emitStrips(3) }, func() {
						b.IfElse(ir.Eq(taps, ir.Imm(5)), func() { emitStrips(5) }, func() { emitStrips(0) })
					})
				} else {
					emitStrips(0)
				}
				table.advance(ir.Imm(size.rows))
			})
		}
	})
}

// countSharedTaps returns the innermost loop's length if the two outer loops have one iteration and consecutive rows
// are one innermost step apart. Otherwise it returns 0.
func countSharedTaps(b *ir.Builder, rows []ir.Int, loops []loop) ir.Int {
	taps := b.Copy(loops[3].n)
	requireCondition := func(c ir.Cond) { b.IfElse(c, func() {}, func() { b.Assign(taps, ir.Imm(0)) }) }
	requireCondition(ir.Eq(b.MulInt(loops[0].n, loops[1].n), ir.Imm(1)))
	for i := range rows[1:] {
		requireCondition(ir.Eq(b.SubInt(rows[i+1], rows[i]), loops[3].a))
	}
	return taps
}

// emitSharedTapRow accumulates one row of taps for adjacent pixels, and loads each input only once.
func emitSharedTapRow(b *ir.Builder, sums [][]ir.Vec, taps int, steps loop, offsetA, offsetB ir.Int, tailMask ir.TailMask) {
	for v := range sums[0] {
		loadNext := func(position, step ir.Int) ir.Vec {
			defer b.Inc(position, step)
			return b.Load(ir.At(position).Plus(v*b.Lanes), tailMask)
		}
		offsetA, offsetB := b.Copy(offsetA), b.Copy(offsetB)
		weights := tabulate(taps, func(int) ir.Vec { return loadNext(offsetB, steps.b) })
		for position := range len(sums) + taps - 1 {
			x := loadNext(offsetA, steps.a)
			for i := max(position-taps+1, 0); i <= min(position, len(sums)-1); i++ {
				b.Accumulate(sums[i][v], x, weights[position-i])
			}
		}
	}
}

func emitCorrelation(b *ir.Builder, grads [][]ir.Vec, rows []ir.Int, offsetA, offsetB ir.Int, tailMask ir.TailMask) {
	for v := range grads[0] {
		sum := b.Const(0)
		for i, row := range rows {
			b.Accumulate(sum, b.Load(ir.Indexed(row, offsetA).Plus(v*b.Lanes), tailMask), grads[i][v])
		}
		addToMemory(b, ir.At(offsetB).Plus(v*b.Lanes), tailMask, sum)
	}
}

func emitWindowTap(
	b *ir.Builder, op abi.WindowOp, sums [][]ir.Vec, rows []ir.Int, offsetA, offsetB ir.Int, tailMask ir.TailMask,
) {
	for v := range sums[0] {
		var weight ir.Vec
		if op == abi.WindowWeightedSum {
			weight = b.Load(ir.At(offsetB).Plus(v*b.Lanes), tailMask)
		}
		for i, row := range rows {
			x := b.Load(ir.Indexed(row, offsetA).Plus(v*b.Lanes), tailMask)
			switch op {
			case abi.WindowWeightedSum:
				b.Accumulate(sums[i][v], x, weight)
			case abi.WindowMax:
				b.Set(sums[i][v], propagateNaN(b, ir.OpMax, x, sums[i][v]))
			case abi.WindowSum:
				b.Update(ir.OpAdd, sums[i][v], x)
			}
		}
	}
}

// emitWindowScatter emits the gradient of pooling.
func emitWindowScatter(b *ir.Builder, a *abi.WindowScatter[float32]) {
	defer b.FlushDenormals()() // matches emitWindowReduce, so that the maxima compare equal
	dSrc, src, loops, table := b.LoadArg(&a.DSrc), b.LoadArg(&a.Src), readLoops(b, &a.Loops), readRows(b, &a.Rows)
	b.Switch(b.LoadArg(&a.Op), int(abi.WindowMax), int(abi.WindowSum), func(op int) {
		b.While(ir.Positive(table.remaining), func() {
			in := table.loadInOffset(0)
			dDst := b.AddInt(table.loadOutOffset(0), b.LoadArg(&a.DDst))
			dst := b.AddInt(table.loadOutOffset(0), b.LoadArg(&a.Dst))
			forEachStrip(b, b.LoadArg(&a.Cols), 2, func(s strip) {
				grads, zero := loadStrip(b, s, dDst), b.Const(0)
				var maxima []ir.Vec
				if abi.WindowOp(op) == abi.WindowMax {
					maxima = loadStrip(b, s, dst)
				} else {
					forEachVector([][]ir.Vec{grads}, func(g ir.Vec) {
						b.Update(ir.OpMul, g, b.Broadcast(b.FieldAddr(&a.Scale)))
					})
				}
				emitLoopNest(b, loops, b.AddInt(in, s.offset), ir.Imm(0), func(offsetA, _ ir.Int) {
					for v, g := range grads {
						if maxima != nil { // zeroes a lane's gradient after its first maximum
							isMaximum := b.Compare(b.Load(ir.Indexed(src, offsetA).Plus(v*b.Lanes), s.tailMask), ir.Equal, maxima[v])
							g = b.Select(isMaximum, g, zero)
							b.Update(ir.OpXor, grads[v], g)
						}
						addr := ir.Indexed(dSrc, offsetA).Plus(v * b.Lanes)
						b.IfElse(ir.Positive(b.LoadArg(&a.Disjoint)), func() { b.Store(addr, s.tailMask, g) }, func() {
							addToMemory(b, addr, s.tailMask, g)
						})
					}
				})
			})
			table.advance(ir.Imm(1))
		})
	})
}
