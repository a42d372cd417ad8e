package source

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/ir"
)

const (
	reduceVectors = 4
	// reduceRows is the height of a row block in reduceColumns.
	reduceRows = 16
)

// reducer holds the two running sums of a reduction, for each vector of a strip.
type reducer struct {
	*ir.Builder
	a                 *abi.Reduce[float32]
	op                abi.ReduceOp
	sums, productSums []ir.Vec
}

func newReducer(b *ir.Builder, a *abi.Reduce[float32], op abi.ReduceOp, vectors int) reducer {
	return reducer{b, a, op, newConstants(b, vectors, 0), newConstants(b, vectors, 0)}
}

// accumulateStrip accumulates strip s of the row at byte offset row.
func (r reducer) accumulateStrip(s strip, row ir.Int, channel channelLoader) {
	var g []ir.Vec
	if r.op == abi.ReduceProducts {
		g = loadStrip(r.Builder, s, r.AddInt(r.LoadArg(&r.a.G), row))
		applyGate(r.Builder, &r.a.Gate, g, s, row, channel)
	}
	x, centers := r.AddInt(r.LoadArg(&r.a.X), row), r.LoadArg(&r.a.Center)
	for v := range s.vectorCount {
		term := r.Load(s.address(x, v), s.tailMask)
		if r.op != abi.ReduceSum {
			deviation := r.FillTail(r.Sub(term, channel(centers, v)), s.tailMask, 0)
			if term = deviation; g != nil {
				term = g[v]
			}
			r.Accumulate(r.productSums[v], term, deviation)
		}
		r.Update(ir.OpAdd, r.sums[v], term)
	}
}

// prefetchStrip prefetches strip s of a later row, because column-wise traversal defeats the hardware prefetcher.
func (r reducer) prefetchStrip(s strip, row ir.Int) {
	arrays := []*[]float32{&r.a.X, &r.a.G}
	if r.op != abi.ReduceProducts {
		arrays = arrays[:1]
	}
	for _, array := range arrays {
		start := r.AddInt(r.LoadArg(array), row)
		for offset := 0; offset < s.vectorCount*r.Lanes; offset += cacheLineElements {
			r.Prefetch(s.address(start, 0).Plus(offset))
		}
	}
}

// chooseStripWidth returns the vectors per strip. ReduceProducts reserves registers for its gate.
func chooseStripWidth(op abi.ReduceOp) int {
	if op == abi.ReduceProducts {
		return reduceVectors / 2
	}
	return reduceVectors
}

func emitReduce(b *ir.Builder, a *abi.Reduce[float32]) {
	defer b.FlushDenormals()()
	b.Switch(b.LoadArg(&a.Op), 0, abi.ReduceOpCount-1, func(op int) {
		b.IfElse(ir.Eq(b.LoadArg(&a.ChannelStep), ir.Imm(1)),
			func() { reduceColumns(b, a, abi.ReduceOp(op)) },
			func() { reduceRuns(b, a, abi.ReduceOp(op)) })
	})
}

// reduceColumns vectorizes across channels.
func reduceColumns(b *ir.Builder, a *abi.Reduce[float32], op abi.ReduceOp) {
	rows, step, rowOffset := b.LoadArg(&a.Rows), b.LoadStep(&a.RowStep), b.Copy(ir.Imm(0))
	b.While(ir.Positive(rows), func() {
		height := b.MinInt(rows, ir.Imm(reduceRows))
		blockBytes := b.MulInt(height, step)
		forEachStrip(b, b.LoadArg(&a.Channels), chooseStripWidth(op), func(s strip) {
			r := newReducer(b, a, op, s.vectorCount)
			emitLoopNest(b, []loop{{n: height, a: step}}, rowOffset, ir.Imm(0), func(row, _ ir.Int) {
				r.prefetchStrip(s, b.AddInt(row, blockBytes))
				r.accumulateStrip(s, row, newLaneLoader(b, s))
			})
			for v := range s.vectorCount {
				addToMemory(b, s.address(b.LoadArg(&a.Sums), v), s.tailMask, r.sums[v])
				addToMemory(b, s.address(b.LoadArg(&a.ProductSums), v), s.tailMask, r.productSums[v])
			}
		})
		b.Inc(rowOffset, blockBytes)
		b.Dec(rows, height)
	})
}

// reduceRuns vectorizes within each channel.
func reduceRuns(b *ir.Builder, a *abi.Reduce[float32], op abi.ReduceOp) {
	channels := loop{b.LoadArg(&a.Channels), b.LoadStep(&a.ChannelStep), elementBytes(1)}
	rows := loop{n: b.LoadArg(&a.Rows), a: b.LoadStep(&a.RowStep)}
	emitLoopNest(b, []loop{channels}, ir.Imm(0), b.Copy(ir.Imm(0)), func(channelOffset, channel ir.Int) {
		r := newReducer(b, a, op, chooseStripWidth(op))
		emitLoopNest(b, []loop{rows}, channelOffset, ir.Imm(0), func(row, _ ir.Int) {
			forEachStrip(b, b.LoadArg(&a.RunLen), chooseStripWidth(op), func(s strip) {
				r.accumulateStrip(s, row, newBroadcastLoader(b, channel))
			})
		})
		one := b.MaskFirstLanes(ir.Imm(1))
		addToMemory(b, ir.Indexed(b.LoadArg(&a.Sums), channel), one, foldLanes(b, ir.OpAdd, foldVectors(b, ir.OpAdd, r.sums)))
		addToMemory(b, ir.Indexed(b.LoadArg(&a.ProductSums), channel), one, foldLanes(b, ir.OpAdd, foldVectors(b, ir.OpAdd, r.productSums)))
	})
}
