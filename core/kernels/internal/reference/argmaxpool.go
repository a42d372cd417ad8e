package reference

import "github.com/glassnet/glassnet/core/kernels/internal/abi"

// ArgMaxPool implements abi.KernelArgMaxPool.
func ArgMaxPool[T Float](a *abi.ArgMaxPool[T]) {
	inner := a.Loops[3]
	for _, row := range a.Rows {
		for col := range a.Cols {
			out, tap := row.Out+col, T(0)
			if !a.Backward {
				a.TapIndices[out] = abi.NoTap
			}
			for c := newLoopCursor(&a.Loops); c.valid; c.advance(&a.Loops) {
				for k := range inner.N {
					if offset := row.In + c.i + k*inner.A + col; a.Backward && a.TapIndices[out] == tap {
						a.Image[offset] += a.Pooled[out]
					} else if !a.Backward && a.Image[offset] == a.Pooled[out] {
						a.TapIndices[out] = min(a.TapIndices[out], tap)
					}
					tap++
				}
			}
		}
	}
}
