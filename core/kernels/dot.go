package kernels

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/reference"
	"github.com/glassnet/glassnet/core/kernels/internal/threadpool"
	"github.com/glassnet/glassnet/internal/intmath"
)

// dotCols is the number of rows of transposed B in one work item of a dotJob.
const dotCols = 16

// runDot multiplies m rows of c.src by n rows of c.weights, in each matrix.
func (p *MatMul[T]) runDot(c *operandSet[T], m, n int) {
	k := p.shape.K
	grain := computeGrain(2*grainElements, multiplySizes(dotCols, k, intmath.CeilDiv(m, 4))) // bound by the memory traffic of B
	p.m.pool.RunCancelable(p.isa.pollInterval(), p.shape.Batch*intmath.CeilDiv(n, dotCols), grain, dotJob[T]{
		*c, p.isa, m, n, k,
	})
}

type dotJob[T Float] struct {
	operandSet[T]
	isa     ISA
	m, n, k int
}

func (j dotJob[T]) RunCancelable(poller threadpool.CancelPoller, _, lo, hi int) {
	a := abi.Dot[T]{M: j.m, K: j.k, CStep: j.n}
	for colBlockCount := intmath.CeilDiv(j.n, dotCols); lo < hi; lo += intmath.CeilDiv(a.N, dotCols) {
		matrix, col := lo/colBlockCount, lo%colBlockCount*dotCols
		offset := matrix*j.m*j.n + col
		a.N = min(min(hi-lo, intmath.CeilDiv(maxElementsPerCall, dotCols*j.k))*dotCols, j.n-col)
		a.A, a.B, a.C = j.src[matrix*j.m*j.k:], j.weights[(matrix*j.n+col)*j.k:], j.dst[offset:]
		a.Epilogue = j.epilogue.sliceAt(offset, col)
		poller.AddWork(a.N * j.k * max(j.m, streamCost))
		if !tryGeneratedKernel(j.isa, abi.KernelDot, &a) {
			reference.Dot(&a)
		}
		for row := 0; row < j.m && j.epilogue.Activation.isDeferred(); row++ {
			j.epilogue.Activation.apply(j.isa, a.C[row*j.n:], singleRow, a.N)
		}
	}
}
