package kernels

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/threadpool"
	"github.com/glassnet/glassnet/internal/intmath"
)

// MatMulShape describes Batch products of an M×K matrix A and a K×N matrix B.
// TransA and TransB say that the operand is stored transposed, as K×M or N×K.
type MatMulShape struct {
	Batch, M, N, K int
	TransA, TransB bool
}

// Strides locates the matrices of one operand inside a larger array. Matrix i starts at
// i/Heads*Batch + i%Heads*Head, and its rows, as they are stored, are Row apart. The zero value means dense.
type Strides struct{ Row, Head, Batch int }

// MatMulLayout describes strided operands, so that attention heads need no copy. Heads divides the shape's Batch.
type MatMulLayout struct {
	Heads   int
	A, B, C Strides
}

// resolveStrides returns the row step, the matrix steps and the length of an operand of batch rows×cols matrices.
func (l *MatMulLayout) resolveStrides(s Strides, batch, rows, cols int) (row int, matrices groupSteps, length int) {
	if s == (Strides{}) || batch == 0 || rows == 0 || cols == 0 {
		return cols, newUniformSteps(rows * cols), batch * rows * cols
	}
	matrices = groupSteps{max(l.Heads, 1), s.Head, s.Batch}
	return s.Row, matrices, matrices.offset(batch-1) + (rows-1)*s.Row + cols
}

// If A has at most this many rows, B is reused too little to amortize packing.
const (
	maxVectorRows = 2 // even if B is prepacked
	maxSkinnyRows = 12
)

// minDotDepth is the minimum K that amortizes a dot product's final horizontal sum.
const minDotDepth = 32

// longDotVectors is the K, in vectors, from which dot products are also faster than prepacked panels.
const longDotVectors = 16

// MatMul multiplies matrices of one shape.
type MatMul[T Float] struct {
	*directAlgorithm[T]
	shape            MatMulShape
	aLen, bLen, cLen int
	strided          bool
	// Run's block sizes. It packs B one block at a time.
	blockDepth, blockCols, blockRows int
}

// NewMatMul chooses an algorithm for the shape.
func NewMatMul[T Float](m *Machine, s MatMulShape) *MatMul[T] {
	return NewStridedMatMul[T](m, s, MatMulLayout{})
}

// NewStridedMatMul is NewMatMul for strided operands. The elements between C's rows are not written.
func NewStridedMatMul[T Float](m *Machine, s MatMulShape, l MatMulLayout) *MatMul[T] {
	rows, ones := [3]int{1, 1, s.M}, [3]int{1, 1, 1}
	c := contraction[T]{
		target:  newTarget[T](m),
		regions: Window{In: rows, Out: rows, Kernel: ones, Stride: ones}.mapForwardRegions([3]int{}),
		batch:   1, groups: s.Batch, inputs: s.K, channels: s.N, inPixelStep: 1, inChannelStep: 1, weightInStep: 1,
		weightOutStep: 1,
	}
	p := &MatMul[T]{strided: l != MatMulLayout{Heads: l.Heads}}
	if s.TransA {
		c.inChannelStep, c.inGroup, p.aLen = l.resolveStrides(l.A, s.Batch, s.K, s.M)
	} else {
		c.inPixelStep, c.inGroup, p.aLen = l.resolveStrides(l.A, s.Batch, s.M, s.K)
	}
	if s.TransB {
		c.weightOutStep, c.weightGroup, p.bLen = l.resolveStrides(l.B, s.Batch, s.N, s.K)
	} else {
		c.weightInStep, c.weightGroup, p.bLen = l.resolveStrides(l.B, s.Batch, s.K, s.N)
	}
	c.outPixelStep, c.outGroup, p.cLen = l.resolveStrides(l.C, s.Batch, s.M, s.N)
	s.TransA, s.TransB = c.inChannelStep != 1, c.weightInStep == 1 // a dense vector is its own transpose
	p.directAlgorithm, p.shape = newDirect(c), s
	p.blockDepth = chooseBlockSize(s.K, 256, 1)
	if s.TransA && !p.copiesA() {
		p.blockDepth = chooseBlockSize(s.K, maxStridedDepth, 1)
	}
	cols := min(maxScratchLen, p.cacheBlockLen()) / p.blockDepth
	if p.readsInPlace() && s.M <= maxSkinnyRows { // a few long rows of B benefit from hardware prefetching
		p.blockDepth, cols = chooseBlockSize(s.K, 32, 1), 4096
	}
	splitCount := intmath.CeilDiv(min(p.partitionCount, m.Threads()), max(s.Batch, 1))
	p.blockCols = chooseBlockSize(s.N, min(cols, roundUp(intmath.CeilDiv(s.N, splitCount), p.panelWidth)), p.panelWidth)
	p.blockRows = chooseBlockSize(s.M, maxRowsPerCall/2, 12)
	return p
}

// usesDot reports whether rows of A are multiplied by rows of B's transpose, which needs no packing.
func (p *MatMul[T]) usesDot(packed bool) bool {
	s := &p.shape
	if s.TransA || s.K < minDotDepth || p.strided {
		return false
	}
	if tile := p.tile(); packed && s.N >= tile.Cols() && s.K < longDotVectors*tile.Lanes {
		return false
	}
	if s.N == 1 || s.M <= maxVectorRows {
		return packed || s.TransB
	}
	return !packed && s.TransB && s.M <= maxSkinnyRows
}

// readsInPlace reports whether Run reads B unpacked, except for trailing columns that do not fill a vector.
func (p *MatMul[T]) readsInPlace() bool { return !p.shape.TransB && p.shape.M <= maxSkinnyRows }

// copiesA reports whether Run transposes A in row blocks. Without the copy, each column of A is in a different cache
// line, and those often map to one cache set.
func (p *MatMul[T]) copiesA() bool {
	return p.shape.TransA && p.shape.N > abi.MaxCols && p.shape.M > abi.MaxCols
}

// copyBufferLen returns the number of scratch elements for a transposed row block of A.
func (p *MatMul[T]) copyBufferLen() int {
	if p.copiesA() {
		return maxRowsPerCall * padToOddCacheLines(p.blockDepth)
	}
	return 0
}

// Name returns the name of Run's algorithm.
func (p *MatMul[T]) Name() string {
	switch {
	case p.usesDot(false):
		return "dot products"
	case p.readsInPlace():
		return "skinny"
	default:
		return "packed panels"
	}
}

// countItems returns Run's work item count and grain. Each thread packs its own B, so each gets a single range.
func (p *MatMul[T]) countItems() (n, grain int) {
	n = p.shape.Batch * intmath.CeilDiv(p.shape.N, p.blockCols) * intmath.CeilDiv(p.shape.M, p.blockRows)
	return n, intmath.CeilDiv(n, min(p.partitionCount, p.m.Threads()))
}

func (p *MatMul[T]) scratchLen() int {
	switch {
	case p.usesDot(false):
		return 0
	case p.readsInPlace():
		return roundUp(p.blockDepth*p.panelWidth, abi.MaxLanes)
	default:
		return roundUp(p.blockDepth*p.blockCols, abi.MaxLanes) + p.copyBufferLen()
	}
}

// Workspace returns the number of workspace elements that Run needs. RunPacked needs none.
func (p *MatMul[T]) Workspace() int { return p.m.pool.CountWorkers(p.countItems()) * p.scratchLen() }

// ShouldPrepack reports whether a constant B should be packed in advance. It is false if packing would be a plain copy,
// or if B has more than 2²⁵ elements.
func (p *MatMul[T]) ShouldPrepack() bool {
	const maxElements = 1 << 25
	return p.bLen <= maxElements && (!p.usesDot(true) || !p.shape.TransB)
}

// PackedLen returns the number of elements that Pack writes.
func (p *MatMul[T]) PackedLen() int {
	if p.usesDot(true) {
		return p.bLen
	}
	return p.packedLen()
}

// Pack reorders a constant B for RunPacked. packed is valid only for primitives with the same shape and machine.
func (p *MatMul[T]) Pack(packed, b []T) { p.PackScaled(packed, b, nil) }

// PackScaled also multiplies each column of B by its element of scale, which is nil or N long.
func (p *MatMul[T]) PackScaled(packed, b, scale []T) {
	s := &p.shape
	packed, b, scale = checkLength(packed, p.PackedLen()), checkLength(b, p.bLen), sliceOptional(scale, 0, s.N)
	switch {
	case !p.usesDot(true):
		p.pack(packed, b, scale)
		return
	case s.TransB:
		copy(packed, b)
	default:
		Transpose(p.m, packed, b, s.Batch, s.K, s.N)
	}
	if len(scale) > 0 {
		runBinary(p.m, Mul, packed, binaryOperands[T]{{packed, 1}, {scale, s.K}})
	}
}

// Run sets c = a·b + bias. bias is nil or N long.
func (p *MatMul[T]) Run(c, a, b, bias, workspace []T) {
	p.RunFused(c, a, b, Epilogue[T]{Bias: bias}, workspace)
}

// RunFused is Run with a residual and an activation in addition to the bias.
func (p *MatMul[T]) RunFused(c, a, b []T, e Epilogue[T], workspace []T) {
	in := operandSet[T]{c, a, checkLength(b, p.bLen), checkLength(workspace, p.Workspace()), e}
	if !p.tryRunWithoutPanels(&in, false) {
		n, grain := p.countItems()
		p.m.pool.RunCancelable(p.isa.pollInterval(), n, grain, matMulJob[T]{p, in})
	}
}

// RunPacked is Run with a B from Pack.
func (p *MatMul[T]) RunPacked(c, a, packed, bias, workspace []T) {
	p.RunPackedFused(c, a, packed, Epilogue[T]{Bias: bias}, workspace)
}

// RunPackedFused is RunFused with a B from Pack.
func (p *MatMul[T]) RunPackedFused(c, a, packed []T, e Epilogue[T], _ []T) {
	if in := (operandSet[T]{c, a, checkLength(packed, p.PackedLen()), nil, e}); !p.tryRunWithoutPanels(&in, true) {
		p.run(in)
	}
}

// tryRunWithoutPanels checks the operand lengths, and completes the empty and dot-product cases.
func (p *MatMul[T]) tryRunWithoutPanels(c *operandSet[T], packed bool) (done bool) {
	s := &p.shape
	c.dst, c.src = checkLength(c.dst, p.cLen), checkLength(c.src, p.aLen)
	c.epilogue.checkLengths(s.N, p.cLen)
	switch {
	case p.cLen == 0:
	case s.K == 0:
		for row := range s.Batch * s.M {
			c.epilogue.applyToZeroRow(p.isa, c.dst, p.outGroup.offset(row/s.M)+row%s.M*p.outPixelStep, s.N)
		}
	case !p.usesDot(packed):
		return false
	case s.N == 1 && s.M > 1: // swaps the operands, which fills the kernel's register tile
		e := c.epilogue
		p.runDot(&operandSet[T]{c.dst, c.weights, c.src, nil, Epilogue[T]{Residual: e.Residual}}, 1, s.M)
		if len(e.Bias) > 0 {
			ApplyBinary(p.m, Add, c.dst, c.dst, e.Bias)
		}
		if e.Activation.Enabled {
			ApplyUnary(p.m, e.Activation.Op, c.dst, c.dst, e.Activation.P, e.Activation.Q)
		}
	default:
		p.runDot(c, s.M, s.N)
	}
	return true
}

type matMulJob[T Float] struct {
	*MatMul[T]
	operandSet[T]
}

func (j matMulJob[T]) RunCancelable(poller threadpool.CancelPoller, worker, lo, hi int) {
	s, it := &j.shape, pixelIterator{}
	j.initIterator(&it)
	scratch := j.workspace[worker*j.scratchLen():][:j.scratchLen()]
	rowBlockCount, colBlockCount := intmath.CeilDiv(s.M, j.blockRows), intmath.CeilDiv(s.N, j.blockCols)
	for lo < hi {
		matrix, col, block := lo/rowBlockCount/colBlockCount, lo/rowBlockCount%colBlockCount*j.blockCols, lo%rowBlockCount
		blocks := min(hi-lo, rowBlockCount-block)
		lo += blocks
		for k := 0; k < s.K; k += j.blockDepth {
			view := j.viewWeights(j.weights, nil, matrix).slice(k, j.blockDepth, col, j.blockCols)
			multiply := func(b []T, from, to, rowStep, panelStep int) {
				a := abi.LoopNest[T]{
					A: j.src[j.inGroup.offset(matrix)+k*j.inChannelStep:], B: b, Cols: to - from,
					PanelWidth: j.panelWidth, PanelStep: panelStep,
					Loops: newSingleLoop(abi.Loop{N: view.inputs, A: j.inChannelStep, B: rowStep}),
				}
				for it.reset(block*j.blockRows, min((block+blocks)*j.blockRows, s.M)); it.next(); {
					if a.Rows = it.rows(); j.copiesA() {
						a.A, a.Loops[3].A = scratch[len(scratch)-j.copyBufferLen():], 1
						j.copyRows(scratch[len(scratch)-j.copyBufferLen():], a.Rows, j.inGroup.offset(matrix)+k*j.inChannelStep, view.inputs)
					}
					poller.AddWork(len(a.Rows) * a.Cols * view.inputs)
					j.runGEMMBlock(&a, &j.epilogue, j.dst, j.outGroup.offset(matrix)+col+from, col+from, k == 0, k+view.inputs == s.K)
				}
			}
			inPlace := 0
			if j.readsInPlace() {
				inPlace = view.channels - view.channels%j.tile().Lanes
				multiply(view.data, 0, inPlace, j.weightInStep, j.panelWidth)
			}
			if inPlace < view.channels {
				j.packPanels(scratch, view.slice(0, view.inputs, inPlace, view.channels), j.panelWidth)
				multiply(scratch, inPlace, view.channels, j.panelWidth, view.inputs*j.panelWidth)
			}
		}
	}
}

// copyRows transposes depth columns of consecutive rows of A into dst, and redirects each row's In offset to the copy.
func (j *matMulJob[T]) copyRows(dst []T, rows []abi.Row, offset, depth int) {
	step := padToOddCacheLines(j.blockDepth)
	transposeBlock(j.isa, abi.Transpose[T]{Padded: true, Block: abi.Block[T]{
		Dst: dst, Src: j.src[offset+rows[0].In:], Count: 1, Rows: depth, Cols: len(rows), DstStep: step,
		SrcStep: j.inChannelStep,
	}})
	for i := range rows {
		rows[i].In = i * step
	}
}
