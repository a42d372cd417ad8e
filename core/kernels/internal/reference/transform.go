package reference

import "github.com/glassnet/glassnet/core/kernels/internal/abi"

// Transform implements abi.KernelTransform.
func Transform[T Float](a *abi.Transform[T]) {
	vertical, horizontal := abi.Matrices[a.VerticalVariant][a.Matrix], abi.Matrices[a.HorizontalVariant][a.Matrix]
	for index, patch := range a.Patches {
		var energy T
		src := abi.Patch{Bottom: len(vertical[0]), Right: len(horizontal[0])}
		dst := abi.Patch{Bottom: len(vertical), Right: len(horizontal)}
		if abi.ReadsImage(a.Matrix) {
			src = patch
		} else if a.Matrix == abi.MatrixOutput {
			dst = patch
		}
		for col := range a.Cols {
			var intermediate [abi.MaxSide][abi.MaxSide]T
			for x := src.Left; x < src.Right; x++ {
				var column [abi.MaxSide]T
				for y := src.Top; y < src.Bottom; y++ {
					column[y] = a.Src[patch.Src+y*a.SrcRow+x*a.SrcCol+col]
					energy += column[y] * column[y]
				}
				for y, weights := range vertical {
					intermediate[y][x] = computeWeightedSum(weights, &column)
				}
			}
			for y := range dst.Bottom {
				for x, weights := range horizontal[:dst.Right] {
					offset := patch.Dst + y*a.DstRow + x*a.DstCol + col
					a.Dst[offset] = applyEpilogue(&a.Epilogue, computeWeightedSum(weights, &intermediate[y]), offset, col)
				}
			}
		}
		if abi.SetsEnergies(a.Matrix) {
			a.Energies[index] = energy
		}
	}
}

func computeWeightedSum[T Float](weights []float64, x *[abi.MaxSide]T) (sum T) {
	for i, w := range weights {
		if w != 0 {
			sum += x[i] * T(w)
		}
	}
	return sum
}
