package kernels

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/reference"
	"github.com/glassnet/glassnet/internal/intmath"
)

// softmaxBlockCols is the number of columns in one work item when Inner > 1.
const softmaxBlockCols = 256

// maxTransposedSoftmaxLen is the maximum row length that runTransposed handles.
const maxTransposedSoftmaxLen = 16

// Softmax sets dst to the softmax of scale*src along the channels. dst may alias src.
func Softmax[T Float](m *Machine, dst, src []T, axis Axis, scale T) {
	runSoftmax(m, dst, src, nil, axis, scale)
}

// SoftmaxGrad computes the input gradient of Softmax from its output y and output gradient g. dst may alias either.
func SoftmaxGrad[T Float](m *Machine, dst, g, y []T, axis Axis, scale T) {
	runSoftmax(m, dst, y, checkLength(g, axis.size()), axis, scale)
}

func runSoftmax[T Float](m *Machine, dst, src, g []T, axis Axis, scale T) {
	if axis.size() == 0 {
		return
	}
	grain := computeGrain(grainElements/4, multiplySizes(axis.Len, min(axis.Inner, softmaxBlockCols)))
	itemCount := axis.Outer * intmath.CeilDiv(axis.Inner, softmaxBlockCols)
	m.pool.RunValue(itemCount, grain, softmaxJob[T]{selectISA[T](m), abi.Softmax[T]{
		Dst: checkLength(dst, axis.size()), Src: checkLength(src, axis.size()), G: g, Len: axis.Len, Inner: axis.Inner,
		Scale: scale,
	}})
}

type softmaxJob[T Float] struct {
	isa  ISA
	args abi.Softmax[T]
}

// runTransposed transposes blocks of short rows into columns, so that they fill the vectors.
func (j *softmaxJob[T]) runTransposed(lo, hi int) {
	var columns [maxTransposedSoftmaxLen * softmaxBlockCols]T
	for a := j.args; lo < hi; lo += a.Cols {
		a.Dst, a.Src, a.Count, a.Inner, a.Cols = columns[:], columns[:], 1, softmaxBlockCols, min(softmaxBlockCols, hi-lo)
		transposeBlock(j.isa, abi.Transpose[T]{Block: abi.Block[T]{
			Dst: a.Src, Src: j.args.Src[lo*a.Len:], Count: 1, Rows: a.Cols, Cols: a.Len, DstStep: a.Inner, SrcStep: a.Len,
		}})
		j.runKernel(&a)
		transposeBlock(j.isa, abi.Transpose[T]{Block: abi.Block[T]{
			Dst: j.args.Dst[lo*a.Len:], Src: a.Dst, Count: 1, Rows: a.Len, Cols: a.Cols, DstStep: a.Len, SrcStep: a.Inner,
		}})
	}
}

func (j *softmaxJob[T]) runKernel(a *abi.Softmax[T]) {
	if !tryGeneratedKernel(j.isa, abi.KernelSoftmax, a) {
		reference.Softmax(a)
	}
}

func (j softmaxJob[T]) Run(_, lo, hi int) {
	a := j.args
	if a.Inner == 1 && a.Len <= maxTransposedSoftmaxLen && len(a.Dst) >= maxTransposedSoftmaxLen*a.Len && len(a.G) == 0 {
		j.runTransposed(lo, hi)
		return
	}
	blocks := intmath.CeilDiv(a.Inner, softmaxBlockCols)
	for ; lo < hi; lo += a.Count {
		col := lo % blocks * softmaxBlockCols
		offset := lo/blocks*a.Len*a.Inner + col
		a.Dst, a.Src, a.Count, a.Cols = j.args.Dst[offset:], j.args.Src[offset:], 1, min(softmaxBlockCols, a.Inner-col)
		if a.G = sliceFrom(j.args.G, offset); blocks == 1 {
			a.Count = min(hi-lo, intmath.CeilDiv(maxElementsPerCall, a.Len*a.Inner))
		}
		j.runKernel(&a)
	}
}
