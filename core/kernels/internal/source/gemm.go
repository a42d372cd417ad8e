package source

import (
	"cmp"

	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/ir"
)

const cacheLineElements = 16

// gemmTile is a block of output accumulators in registers, with a pointer into A for each row.
type gemmTile struct {
	*ir.Builder
	sums [][]ir.Vec
	rows []ir.Int
}

// emitGEMM emits the microkernel for MatMul and all three passes of a convolution. Only the innermost loop is
// specialized for each tile size; the outer loops and the epilogue are shared, to limit code size.
func emitGEMM(b *ir.Builder, a *abi.LoopNest[float32]) {
	defer b.FlushDenormals()()
	inputs, panel := b.LoadArg(&a.A), b.LoadArg(&a.B)
	loops := readLoops(b, &a.Loops)
	inner, prefetchStep := loops[3], b.LoadStep(&a.PrefetchLen)
	cols, column := b.LoadArg(&a.Cols), b.Copy(ir.Imm(0))
	b.While(ir.Positive(cols), func() {
		width := b.MinInt(cols, b.LoadArg(&a.PanelWidth))
		vectors := b.Copy(ir.Imm(1))
		for v := 1; v < b.Vectors; v++ {
			b.If(ir.Lt(ir.Imm(v*b.Lanes), width), func() { b.Assign(vectors, ir.Imm(v+1)) })
		}
		isDense := b.Copy(ir.Imm(0)) // 1 if the steps equal the unrolled loop's constants
		b.If(ir.Eq(vectors, ir.Imm(b.Vectors)), func() {
			b.If(ir.Eq(inner.a, elementBytes(1)), func() {
				b.If(ir.Eq(inner.b, elementBytes(b.Cols())), func() { b.Assign(isDense, ir.Imm(1)) })
			})
		})
		prefetchOffset, table := b.AddInt(panel, b.LoadStep(&a.PanelStep)), readRows(b, &a.Rows)
		emitTile := func(outer []loop, height, vectors, width ir.Int) {
			t := gemmTile{b, newAccumulators(b, b.Rows, cmp.Or(vectors.Imm, b.Vectors)), tabulate(b.Rows, func(i int) ir.Int {
				row := b.Copy(inputs)
				ifIndexBelow(b, i, height, func() { b.Inc(row, table.loadInOffset(i)) })
				return row
			})}
			emitLoopNest(b, outer, ir.Imm(0), panel, func(offsetA, offsetB ir.Int) {
				offsetA, offsetB, iterations := b.Copy(offsetA), b.Copy(offsetB), b.Copy(inner.n)
				if len(t.sums[0]) == b.Vectors {
					b.If(ir.Positive(isDense), func() {
						t.emitUnrolledLoop(height, offsetA, offsetB, iterations, prefetchOffset, prefetchStep)
					})
				}
				b.If(ir.Positive(iterations), func() {
					t.emitRolledLoop(height, vectors, offsetA, offsetB, loop{iterations, inner.a, inner.b})
				})
			})
			t.emitEpilogue(a, table, height, width, column)
			table.advance(height)
		}
		for v := 1; v <= b.Vectors; v++ { // specializes full tiles, since branches dominate short reductions
			b.If(ir.Eq(width, ir.Imm(v*b.Lanes)), func() {
				b.Repeat(b.LoadArg(&a.FullTileCount), func() {
					emitTile(loops[2:3], ir.Imm(b.Rows), ir.Imm(v), ir.Imm(v*b.Lanes))
				})
			})
		}
		b.While(ir.Positive(table.remaining), func() {
			emitTile(loops[:3], chooseTileHeight(b, table.remaining), vectors, width)
		})
		b.Inc(panel, b.LoadStep(&a.PanelStep))
		b.Inc(inputs, b.LoadStep(&a.PanelInputStep))
		b.Inc(column, b.ToBytes(width))
		b.Dec(cols, width)
	})
}

// chooseTileHeight splits the last rows evenly if a full tile would leave too few accumulators to hide the FMA latency.
func chooseTileHeight(b *ir.Builder, remaining ir.Int) ir.Int {
	height := b.Copy(remaining)
	b.If(ir.Lt(ir.Imm(b.Rows), remaining), func() {
		b.Assign(height, ir.Imm(b.Rows))
		b.If(ir.Le(remaining, ir.Imm(2*b.Rows-2)), func() { b.Assign(height, b.HalveInt(b.AddInt(remaining, ir.Imm(1)))) })
	})
	return height
}

func (t gemmTile) emitEpilogue(a *abi.LoopNest[float32], table rowTable, height, width, column ir.Int) {
	s := strip{offset: column, lanes: t.Lanes, vectorCount: len(t.sums[0])}
	t.IfElse(ir.Eq(width, ir.Imm(s.vectorCount*t.Lanes)), func() { table.emitEpilogue(a, t.sums, height, s, 0) }, func() {
		s.vectorCount = 1
		for v := range t.Vectors {
			partial := func() {
				ifIndexBelow(t.Builder, v*t.Lanes, width, func() {
					s := s
					s.tailMask = t.MaskFirstLanes(t.SubInt(width, ir.Imm(v*t.Lanes)))
					table.emitEpilogue(a, t.sums, height, s, v)
				})
			}
			if v == t.Vectors-1 {
				partial()
			} else {
				t.IfElse(ir.Le(ir.Imm((v+1)*t.Lanes), width), func() { table.emitEpilogue(a, t.sums, height, s, v) }, partial)
			}
		}
	})
}

// emitOuterProduct accumulates the outer product of column k of A and row k of B, relative to offsetA and offsetB.
func (t gemmTile) emitOuterProduct(height, vectors int, offsetA, offsetB ir.Int, k int) {
	weights := tabulate(vectors, func(v int) ir.Vec {
		return t.Load(ir.At(offsetB).Plus(k*t.Cols()+v*t.Lanes), ir.AllLanes)
	})
	for i := range height {
		x := t.Broadcast(ir.Indexed(t.rows[i], offsetA).Plus(k))
		for v, w := range weights {
			t.Accumulate(t.sums[i][v], x, w)
		}
	}
}

// emitUnrolledLoop also prefetches the next panel, to overlap its load with the multiplications by the current one.
func (t gemmTile) emitUnrolledLoop(height, offsetA, offsetB, iterations, prefetchOffset, prefetchStep ir.Int) {
	minHeight := t.Rows - t.Rows/3
	t.If(ir.Le(ir.Imm(minHeight), height), func() {
		t.Switch(height, minHeight, t.Rows, func(height int) {
			prefetchLen := abi.Unroll * t.Cols() // a short tile may be the only one that reads its panel
			if height >= t.Rows-1 {
				prefetchLen /= 2
			}
			t.While(ir.Le(ir.Imm(abi.Unroll), iterations), func() {
				for k := range abi.Unroll {
					t.emitOuterProduct(height, t.Vectors, offsetA, offsetB, k)
				}
				for offset := 0; offset < prefetchLen; offset += cacheLineElements {
					t.Prefetch(ir.At(prefetchOffset).Plus(offset))
				}
				t.Inc(prefetchOffset, prefetchStep)
				t.Inc(offsetA, elementBytes(abi.Unroll))
				t.Inc(offsetB, elementBytes(abi.Unroll*t.Cols()))
				t.Dec(iterations, ir.Imm(abi.Unroll))
			})
		})
	})
}

func (t gemmTile) emitRolledLoop(height, vectors, offsetA, offsetB ir.Int, l loop) {
	t.Switch(vectors, 1, t.Vectors, func(vectors int) {
		t.Switch(height, 1, t.Rows, func(height int) {
			t.While(ir.Positive(l.n), func() {
				t.emitOuterProduct(height, vectors, offsetA, offsetB, 0)
				t.Inc(offsetA, l.a)
				t.Inc(offsetB, l.b)
				t.Dec(l.n, ir.Imm(1))
			})
		})
	})
}
