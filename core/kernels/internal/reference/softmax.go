package reference

import (
	"math"

	"github.com/glassnet/glassnet/core/kernels/internal/abi"
)

// Softmax implements abi.KernelSoftmax.
func Softmax[T Float](a *abi.Softmax[T]) {
	for n := range a.Count {
		for col := range a.Cols {
			start, end := n*a.Len*a.Inner+col, (n+1)*a.Len*a.Inner
			if len(a.G) > 0 {
				computeSoftmaxGrad(a, start, end)
				continue
			}
			maxValue, sum := T(math.Inf(-1)), 0.0
			for i := start; i < end; i += a.Inner {
				maxValue = max(maxValue, a.Src[i]*a.Scale)
			}
			for i := start; i < end; i += a.Inner {
				scaled := T(a.Src[i] * a.Scale) //nolint:unconvert // rounds as above, by forbidding a fused multiply-add
				e := math.Exp(float64(scaled - maxValue))
				a.Dst[i] = T(e)
				sum += e
			}
			for i := start; i < end; i += a.Inner {
				a.Dst[i] /= T(sum)
			}
		}
	}
}

func computeSoftmaxGrad[T Float](a *abi.Softmax[T], start, end int) {
	var weightedSum float64
	for i := start; i < end; i += a.Inner {
		weightedSum += float64(a.G[i] * a.Src[i])
	}
	for i := start; i < end; i += a.Inner {
		a.Dst[i] = (a.G[i] - T(weightedSum)) * a.Src[i] * a.Scale
	}
}
