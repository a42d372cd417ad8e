package source

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/ir"
)

// loop is an abi.Loop, with its steps in bytes.
type loop struct{ n, a, b ir.Int }

func readLoops(b *ir.Builder, loops *[4]abi.Loop) []loop {
	return tabulate(len(loops), func(i int) loop {
		return loop{b.LoadArg(&loops[i].N), b.LoadStep(&loops[i].A), b.LoadStep(&loops[i].B)}
	})
}

// emitLoopNest runs body at every point of loops, starting from the offsets or pointers offsetA and offsetB. offsetB is
// a constant if there is no second operand.
func emitLoopNest(b *ir.Builder, loops []loop, offsetA, offsetB ir.Int, body func(offsetA, offsetB ir.Int)) {
	if len(loops) == 0 {
		body(offsetA, offsetB)
		return
	}
	hasB := ir.Value(offsetB).IsVar()
	offsetA = b.Copy(offsetA)
	if hasB {
		offsetB = b.Copy(offsetB)
	}
	b.Repeat(loops[0].n, func() {
		emitLoopNest(b, loops[1:], offsetA, offsetB, body)
		b.Inc(offsetA, loops[0].a)
		if hasB {
			b.Inc(offsetB, loops[0].b)
		}
	})
}

// rowTable iterates over a slice of abi.Row.
type rowTable struct {
	*ir.Builder
	next, remaining ir.Int
}

const rowBytes = 2 * ir.WordBytes

func readRows(b *ir.Builder, rows *[]abi.Row) rowTable {
	return rowTable{b, b.LoadArg(rows), b.LoadLen(rows)}
}

func (t rowTable) loadOffset(byteOffset int) ir.Int {
	return t.ToBytes(t.LoadInt(ir.Addr{Base: t.next, Offset: byteOffset}))
}

func (t rowTable) loadInOffset(i int) ir.Int { return t.loadOffset(i * rowBytes) }

func (t rowTable) loadOutOffset(i int) ir.Int { return t.loadOffset(i*rowBytes + ir.WordBytes) }

func (t rowTable) advance(n ir.Int) {
	t.Inc(t.next, t.MulInt(n, ir.Imm(rowBytes)))
	t.Dec(t.remaining, n)
}
