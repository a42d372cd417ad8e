package reference

import (
	"math"

	"github.com/glassnet/glassnet/core/kernels/internal/abi"
)

// Norm implements abi.KernelNorm.
func Norm[T Float](a *abi.Norm[T]) {
	for r := range a.Rows {
		offset := r * a.RowStep
		x := a.X[offset : offset+a.Cols]
		if a.Op == abi.NormForward {
			a.Mean[r], a.Deviation[r] = computeRowStatistics(x, a.Eps)
		}
		mean, inverse := a.Mean[r], 1/a.Deviation[r]
		var meanGrad, meanGradDotNormalized float64
		for c := range x {
			switch normalized := (x[c] - mean) * inverse; a.Op {
			case abi.NormForward:
				a.Dst[offset+c] = normalized*a.Gamma[c] + a.Beta[c]
			case abi.NormGradWeights:
				a.Gamma[c], a.Beta[c] = a.Gamma[c]+a.G[offset+c]*normalized, a.Beta[c]+a.G[offset+c]
			default:
				scaled := a.G[offset+c] * a.Gamma[c] * a.InverseCols
				meanGrad, meanGradDotNormalized = meanGrad+float64(scaled), meanGradDotNormalized+float64(scaled*normalized)
			}
		}
		for c := 0; a.Op == abi.NormGradData && c < len(x); c++ {
			a.Dst[offset+c] = (a.G[offset+c]*a.Gamma[c] - T(meanGrad) - (x[c]-mean)*inverse*T(meanGradDotNormalized)) * inverse
		}
	}
}

func computeRowStatistics[T Float](row []T, eps T) (mean, deviation T) {
	var center, sumSquares float64
	for _, x := range row {
		center += float64(x)
	}
	center /= float64(len(row))
	for _, x := range row {
		sumSquares += (float64(x) - center) * (float64(x) - center)
	}
	return T(center), T(math.Sqrt(sumSquares/float64(len(row)) + float64(eps)))
}
