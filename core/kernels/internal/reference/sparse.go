package reference

import "github.com/glassnet/glassnet/core/kernels/internal/abi"

// Sparse implements abi.KernelSparse.
func Sparse[T Float](a *abi.Sparse[T]) {
	for i := range a.Rows {
		dst := a.Dst[i*a.Step:][:a.Cols]
		clear(dst)
		for k := a.RowOffsets[i]; k < a.RowOffsets[i+1]; k++ {
			addScaled(dst, a.Src[int(a.Columns[k])*a.Step:], a.Values[k])
		}
	}
}

// SparseTransposed implements abi.KernelSparseTransposed.
func SparseTransposed[T Float](a *abi.Sparse[T]) {
	dst, step := a.Dst, a.Step
	for i := range a.Rows {
		columns := a.Columns[a.RowOffsets[i]:a.RowOffsets[i+1]]
		values := a.Values[a.RowOffsets[i]:][:len(columns)]
		for j, x := range a.Src[i*step:][:a.Cols] {
			for k, column := range columns {
				dst[int(column)*step+j] += values[k] * x
			}
		}
	}
}

func addScaled[T Float](dst, src []T, scale T) {
	for j, x := range src[:len(dst)] {
		dst[j] += scale * x
	}
}
