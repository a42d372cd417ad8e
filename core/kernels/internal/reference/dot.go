package reference

import "github.com/glassnet/glassnet/core/kernels/internal/abi"

// Dot implements abi.KernelDot.
func Dot[T Float](a *abi.Dot[T]) {
	for j := range a.N {
		for i := range a.M {
			var sum T
			weights := a.B[j*a.K:][:a.K]
			for k, x := range a.A[i*a.K:][:a.K] {
				sum += x * weights[k]
			}
			a.C[i*a.CStep+j] = applyEpilogue(&a.Epilogue, sum, i*a.CStep+j, j)
		}
	}
}
