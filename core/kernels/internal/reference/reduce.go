package reference

import "github.com/glassnet/glassnet/core/kernels/internal/abi"

// Reduce implements abi.KernelReduce.
func Reduce[T Float](a *abi.Reduce[T]) {
	for c := range a.Channels {
		var sum, productSum float64
		for row := range a.Rows {
			start := row*a.RowStep + c*a.ChannelStep
			for i := start; i < start+a.RunLen; i++ {
				term := float64(a.X[i])
				if a.Op != abi.ReduceSum {
					deviation := term - float64(a.Center[c])
					term = deviation
					if a.Op == abi.ReduceProducts {
						term = float64(applyGate(&a.Gate, a.G[i], i, c))
					}
					productSum += term * deviation
				}
				sum += term
			}
		}
		a.Sums[c] += T(sum)
		a.ProductSums[c] += T(productSum)
	}
}
