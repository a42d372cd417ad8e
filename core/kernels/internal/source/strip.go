package source

import (
	"slices"

	"github.com/glassnet/glassnet/core/kernels/internal/ir"
)

// strip is a run of adjacent whole vectors of a row, or its masked tail.
type strip struct {
	offset      ir.Int // from the start of the row
	vectorCount int
	lanes       int
	tailMask    ir.TailMask
	remaining   ir.Int // elements from offset to the end of the row
}

// address is the address of vector v of the strip, in the row that starts at base.
func (s strip) address(base ir.Int, v int) ir.Addr {
	return ir.Indexed(base, s.offset).Plus(v * s.lanes)
}

// forEachStrip covers a row of n elements with strips of maxVectors vectors, then single vectors, then the masked tail.
func forEachStrip(b *ir.Builder, n ir.Int, maxVectors int, body func(strip)) {
	emitStripLoops(b, n, slices.Compact([]int{maxVectors, 1}), body)
}

// emitStripLoops emits one loop for each of widths, which count vectors and descend to 1, and then the masked tail.
func emitStripLoops(b *ir.Builder, n ir.Int, widths []int, body func(strip)) {
	s := strip{offset: b.Copy(ir.Imm(0)), remaining: b.Copy(n), lanes: b.Lanes}
	for _, vectors := range widths {
		s.vectorCount = vectors
		b.While(ir.Le(ir.Imm(vectors*b.Lanes), s.remaining), func() {
			body(s)
			b.Inc(s.offset, elementBytes(vectors*b.Lanes))
			b.Dec(s.remaining, ir.Imm(vectors*b.Lanes))
		})
	}
	b.If(ir.Positive(s.remaining), func() {
		s.tailMask = b.MaskFirstLanes(s.remaining)
		body(s)
	})
}

// loadStrip reads a strip of the row that starts at base.
func loadStrip(b *ir.Builder, s strip, base ir.Int) []ir.Vec {
	return tabulate(s.vectorCount, func(v int) ir.Vec { return b.Load(s.address(base, v), s.tailMask) })
}

func storeStrip(b *ir.Builder, s strip, base ir.Int, x []ir.Vec) {
	for v := range x {
		b.Store(s.address(base, v), s.tailMask, x[v])
	}
}
