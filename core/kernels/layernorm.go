package kernels

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/reference"
	"github.com/glassnet/glassnet/internal/intmath"
)

// LayerNorm sets each row of dst to (src-mean)/deviation*gamma + beta, where deviation is sqrt(variance+eps). There are
// len(mean) rows of len(gamma) elements. dst may alias src.
func LayerNorm[T Float](m *Machine, dst, mean, deviation, src, gamma, beta []T, eps T) {
	a := newNormArgs(abi.NormForward, src, gamma, mean, deviation)
	a.Dst, a.Beta, a.Eps = checkLength(dst, len(a.X)), checkLength(beta, a.Cols), eps
	m.pool.RunValue(a.Rows, computeGrain(grainElements/2, float64(a.Cols)), normJob[T]{selectISA[T](m), a})
}

// LayerNormGrad computes LayerNorm's gradients from the output gradient g. It skips dSrc if that is nil, and dGamma and
// dBeta if dGamma is nil. dSrc may alias g or src.
func LayerNormGrad[T Float](m *Machine, dSrc, dGamma, dBeta, g, src, gamma, mean, deviation []T) {
	a := newNormArgs(abi.NormGradWeights, src, gamma, mean, deviation)
	a.G = checkLength(g, len(a.X))
	if dGamma != nil {
		sums := a
		sums.Gamma, sums.Beta = checkLength(dGamma, a.Cols), checkLength(dBeta, a.Cols)
		itemCount := intmath.CeilDiv(a.Cols, abi.MaxLanes)
		grain := max(computeGrain(grainElements, multiplySizes(a.Rows, abi.MaxLanes)), intmath.CeilDiv(itemCount, m.Threads()))
		m.pool.RunValue(itemCount, grain, normJob[T]{selectISA[T](m), sums})
	}
	if dSrc != nil {
		a.Op, a.Dst = abi.NormGradData, checkLength(dSrc, len(a.X))
		m.pool.RunValue(a.Rows, computeGrain(grainElements/2, float64(a.Cols)), normJob[T]{selectISA[T](m), a})
	}
}

func newNormArgs[T Float](op abi.NormOp, src, gamma, mean, deviation []T) abi.Norm[T] {
	rows, cols := len(mean), len(gamma)
	return abi.Norm[T]{
		Op: op, X: checkLength(src, rows*cols), Gamma: gamma, Mean: mean, Deviation: checkLength(deviation, rows),
		Rows: rows, Cols: cols, RowStep: cols, InverseCols: 1 / T(cols),
	}
}

// normJob is split by rows, except that sums over the rows are split by columns.
type normJob[T Float] struct {
	isa  ISA
	args abi.Norm[T]
}

func (j normJob[T]) Run(_, lo, hi int) {
	a, col := j.args, 0
	if a.Op == abi.NormGradWeights {
		col = lo * abi.MaxLanes
		a.Cols, a.Gamma, a.Beta = min(hi*abi.MaxLanes, a.Cols)-col, a.Gamma[col:], a.Beta[col:]
		clear(a.Gamma[:a.Cols])
		clear(a.Beta[:a.Cols])
		lo, hi = 0, a.Rows
	}
	for ; lo < hi; lo += a.Rows {
		offset := lo*a.RowStep + col
		a.Rows = min(hi-lo, intmath.CeilDiv(maxElementsPerCall, max(a.Cols, 1)))
		a.Dst, a.X, a.G = sliceFrom(j.args.Dst, offset), j.args.X[offset:], sliceFrom(j.args.G, offset)
		a.Mean, a.Deviation = j.args.Mean[lo:], j.args.Deviation[lo:]
		if !tryGeneratedKernel(j.isa, abi.KernelNorm, &a) {
			reference.Norm(&a)
		}
	}
}
