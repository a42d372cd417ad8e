package source

import "github.com/glassnet/glassnet/core/kernels/internal/ir"

func elementBytes(n int) ir.Int { return ir.Imm(n * ir.ElementBytes) }

// tabulate returns element(0) to element(n-1), called in that order.
func tabulate[T any](n int, element func(int) T) []T {
	result := make([]T, n)
	for i := range result {
		result[i] = element(i)
	}
	return result
}

func newConstants(b *ir.Builder, n int, value float64) []ir.Vec {
	return tabulate(n, func(int) ir.Vec { return b.Const(value) })
}

func newAccumulators(b *ir.Builder, rows, cols int) [][]ir.Vec {
	return tabulate(rows, func(int) []ir.Vec { return newConstants(b, cols, 0) })
}

// ifIndexBelow runs body if i < n, where n is at least 1.
func ifIndexBelow(b *ir.Builder, i int, n ir.Int, body func()) {
	if i == 0 {
		body()
	} else {
		b.If(ir.Lt(ir.Imm(i), n), body)
	}
}

// addToMemory adds x to the vector at addr.
func addToMemory(b *ir.Builder, addr ir.Addr, tailMask ir.TailMask, x ir.Vec) {
	b.Store(addr, tailMask, b.Add(b.Load(addr, tailMask), x))
}

// ifPresent runs body if the optional slice argument is not empty.
func ifPresent(b *ir.Builder, slice *[]float32, body func()) {
	b.If(ir.Positive(b.LoadLen(slice)), body)
}

func forEachVector(sums [][]ir.Vec, visit func(ir.Vec)) {
	for _, row := range sums {
		for _, sum := range row {
			visit(sum)
		}
	}
}
