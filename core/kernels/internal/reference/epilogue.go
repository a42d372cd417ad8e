package reference

import "github.com/glassnet/glassnet/core/kernels/internal/abi"

func applyEpilogue[T Float](f *abi.Epilogue[T], sum T, offset, col int) T {
	if len(f.Bias) > 0 {
		sum += f.Bias[col]
	}
	if len(f.Residual) > 0 {
		sum += f.Residual[offset]
	}
	return applyClamp(&f.Clamp, sum)
}

func storeResult[T Float](a *abi.LoopNest[T], row abi.Row, col int, sum T) {
	a.C[row.Out+col] = applyEpilogue(&a.Epilogue, sum, row.Out+col, col)
}

func applyClamp[T Float](c *abi.Clamp[T], x T) T {
	if c.Enabled {
		return min(max(x, c.Low), c.High)
	}
	return x
}
