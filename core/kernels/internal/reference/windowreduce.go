package reference

import (
	"math"

	"github.com/glassnet/glassnet/core/kernels/internal/abi"
)

// WindowReduce implements abi.KernelWindowReduce.
func WindowReduce[T Float](a *abi.LoopNest[T]) {
	inner := a.Loops[3]
	for _, row := range a.Rows {
		for col := range a.Cols {
			var sum T
			if a.Op == abi.WindowMax {
				sum = a.InitialMax
			}
			for c := newLoopCursor(&a.Loops); c.valid; c.advance(&a.Loops) {
				for k := range inner.N {
					switch x := a.A[row.In+c.i+k*inner.A+col]; {
					case a.Op == abi.WindowWeightedSum:
						sum += x * a.B[c.j+k*inner.B+col]
					case a.Op == abi.WindowCorrelate:
						a.B[c.j+k*inner.B+col] += x * a.C[row.Out+col]
					case a.Op == abi.WindowSum:
						sum += x
					case x > sum || math.IsNaN(float64(x)):
						sum = x
					}
				}
			}
			if a.Op == abi.WindowSum {
				sum *= a.Scale
			}
			if a.Op != abi.WindowCorrelate {
				storeResult(a, row, col, sum)
			}
		}
	}
}

// WindowScatter implements abi.KernelWindowScatter.
func WindowScatter[T Float](a *abi.WindowScatter[T]) {
	inner := a.Loops[3]
	for _, row := range a.Rows {
		for col := range a.Cols {
			g := a.DDst[row.Out+col]
			for c := newLoopCursor(&a.Loops); c.valid; c.advance(&a.Loops) {
				for k := range inner.N {
					if offset := row.In + c.i + k*inner.A + col; a.Op == abi.WindowSum {
						a.DSrc[offset] += g * a.Scale
					} else if a.Src[offset] == a.Dst[row.Out+col] {
						a.DSrc[offset], g = a.DSrc[offset]+g, 0
					}
				}
			}
		}
	}
}
