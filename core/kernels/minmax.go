package kernels

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/reference"
)

// RowMinMax sets dst to the maximum of each row of src if sign is 1, and to the minimum if sign is -1. It propagates
// NaN, and runs on the calling thread.
func RowMinMax[T Float](m *Machine, dst, src []T, cols int, sign T) {
	runRowMinMax(selectISA[T](m), dst, checkLength(src, len(dst)*cols), cols, sign)
}

func runRowMinMax[T Float](isa ISA, dst, src []T, cols int, sign T) {
	for rows := maxElementsPerCall/max(cols, 1) + 1; len(dst) > 0; dst, src = sliceFrom(dst, rows), sliceFrom(src, rows*cols) {
		a := abi.RowMinMax[T]{Dst: dst[:min(rows, len(dst))], Src: src, Cols: cols, Sign: sign}
		if !tryGeneratedKernel(isa, abi.KernelRowMinMax, &a) {
			reference.RowMinMax(&a)
		}
	}
}

// isBounded reports whether every element of values is in [-limit, limit]. NaN is not.
func isBounded[T Float](isa ISA, values []T, limit T) bool {
	var extrema [2]T
	runRowMinMax(isa, extrema[:1], values, len(values), -1)
	runRowMinMax(isa, extrema[1:], values, len(values), 1)
	return -limit <= extrema[0] && extrema[1] <= limit
}
