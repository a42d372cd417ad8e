package reference

import "github.com/glassnet/glassnet/core/kernels/internal/abi"

// GEMM implements abi.KernelGEMM.
func GEMM[T Float](a *abi.LoopNest[T]) {
	for col, width := 0, 0; col < a.Cols; col += width {
		in, panel := col/a.PanelWidth*a.PanelInputStep, col/a.PanelWidth*a.PanelStep+col%a.PanelWidth
		width = min(lanes, a.Cols-col, a.PanelWidth-col%a.PanelWidth)
		for _, row := range a.Rows {
			var sums [lanes]T
			for c := newLoopCursor(&a.Loops); c.valid; c.advance(&a.Loops) {
				addProducts(&sums, a.A, a.B, row.In+in+c.i, panel+c.j, a.Loops[3])
			}
			for lane, sum := range sums[:width] {
				storeResult(a, row, col+lane, sum)
			}
		}
	}
}

// addProducts uses scalar accumulators because Go does not keep arrays in registers.
func addProducts[T Float](sums *[lanes]T, a, b []T, i, j int, l abi.Loop) {
	s0, s1, s2, s3, s4, s5, s6, s7 := sums[0], sums[1], sums[2], sums[3], sums[4], sums[5], sums[6], sums[7]
	for range l.N {
		x, w := a[i], (*[lanes]T)(b[j:])
		s0, s1, s2, s3 = s0+x*w[0], s1+x*w[1], s2+x*w[2], s3+x*w[3]
		s4, s5, s6, s7 = s4+x*w[4], s5+x*w[5], s6+x*w[6], s7+x*w[7]
		i, j = i+l.A, j+l.B
	}
	*sums = [lanes]T{s0, s1, s2, s3, s4, s5, s6, s7}
}
