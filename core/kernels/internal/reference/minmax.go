package reference

import (
	"math"

	"github.com/glassnet/glassnet/core/kernels/internal/abi"
)

// RowMinMax implements abi.KernelRowMinMax.
func RowMinMax[T Float](a *abi.RowMinMax[T]) {
	for row := range a.Dst {
		maxValue := T(math.Inf(-1))
		for _, x := range a.Src[row*a.Cols:][:a.Cols] {
			maxValue = max(maxValue, x*a.Sign)
		}
		a.Dst[row] = maxValue * a.Sign
	}
}
