package kernels

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/threadpool"
	"github.com/glassnet/glassnet/internal/intmath"
)

// depthwiseAlgorithm runs a contraction whose groups have one channel. Weights are packed as (tap, group).
type depthwiseAlgorithm[T Float] struct{ contraction[T] }

func (d *depthwiseAlgorithm[T]) name() string { return "depthwise" }

func (d *depthwiseAlgorithm[T]) workspaceLen() int { return 0 }

func (d *depthwiseAlgorithm[T]) packedLen() int { return d.tapCount() * d.groups }

func (d *depthwiseAlgorithm[T]) pack(packed, weights, scale []T) {
	Transpose(d.m, packed, weights, 1, d.groups, d.tapCount())
	if len(scale) > 0 {
		ApplyBinary(d.m, Mul, packed, packed, scale)
	}
}

func (d *depthwiseAlgorithm[T]) run(c operandSet[T]) {
	partitionCount := d.m.countPartitions(multiplySizes(d.pixelCount(), d.groups, d.tapCount(), streamCost/2))
	grain := intmath.CeilDiv(d.pixelCount(), partitionCount)
	d.m.pool.RunCancelable(d.isa.pollInterval(), d.pixelCount(), grain, depthwiseJob[T]{d, c})
}

type depthwiseJob[T Float] struct {
	*depthwiseAlgorithm[T]
	operandSet[T]
}

func (j depthwiseJob[T]) RunCancelable(poller threadpool.CancelPoller, _, lo, hi int) {
	j.computePixels(poller, j.operandSet, abi.Row{}, lo, hi)
}

func (d *depthwiseAlgorithm[T]) computePixels(
	poller threadpool.CancelPoller, c operandSet[T], origin abi.Row, lo, hi int,
) threadpool.CancelPoller {
	j, it := depthwiseJob[T]{d, c}, pixelIterator{origin: origin}
	d.initIterator(&it)
	it.limitChunkToCache()
	a := abi.LoopNest[T]{Op: abi.WindowWeightedSum, A: j.src, C: j.dst, Epilogue: j.epilogue.sliceAt(0, 0), Cols: j.groups}
	for it.reset(lo, hi); it.next(); {
		loops, firstTap := it.buildTapLoops(j.groups, singleIteration)
		a.Rows, a.Loops, a.B = it.rows(), loops, j.weights[firstTap:]
		poller.AddWork(it.rowCount * j.tapCount() * j.groups * streamCost)
		j.runWindowReduce(&a)
		if j.epilogue.Activation.isDeferred() {
			j.epilogue.Activation.apply(j.isa, a.C, a.Rows, a.Cols)
		}
	}
	return poller
}

// depthwiseBlockPixels bounds the number of terms in a partial sum, which limits rounding error.
const depthwiseBlockPixels = 2048

// newDepthwiseGrad treats the channels as one group with one input channel.
func newDepthwiseGrad[T Float](t target[T], s ConvShape) *gradWeightsAlgorithm[T] {
	p := &gradWeightsAlgorithm[T]{
		target: t, shape: s, regions: s.mapForwardRegions([3]int{}), groups: 1, inputs: 1, channels: s.Groups,
	}
	p.inputBlock, p.channelBlock, p.partCount = 1, p.channels, s.Batch*volume(s.Out)
	p.scratchLen = roundUp(2*p.sumsLen(), abi.MaxLanes)
	return p.partitionWork()
}

// sumPixels writes the sums over pixels b.lo to b.hi-1 to the start of scratch.
func (j *gradWeightsJob[T]) sumPixels(poller *threadpool.CancelPoller, scratch []T, b gradBlock) {
	s, sums, partialSums := &j.shape, scratch[:j.sumsLen()], scratch[j.sumsLen():][:j.sumsLen()]
	var it pixelIterator
	it.init(&j.regions, s.Batch, j.channels, j.channels)
	it.limitChunkToCache()
	a := abi.LoopNest[T]{Op: abi.WindowCorrelate, A: j.src, C: j.dDst, Cols: j.channels}
	clear(sums)
	for lo := b.lo; lo < b.hi; lo += depthwiseBlockPixels {
		clear(partialSums)
		for it.reset(lo, min(lo+depthwiseBlockPixels, b.hi)); it.next(); {
			loops, firstTap := it.buildTapLoops(j.channels, singleIteration)
			a.Rows, a.Loops, a.B = it.rows(), loops, partialSums[firstTap:]
			poller.AddWork(it.rowCount * len(sums) * streamCost)
			j.runWindowReduce(&a)
		}
		binaryJob[T]{j.isa, Add, sums, binaryOperands[T]{{sums, 1}, {partialSums, 1}}}.processRange(0, len(sums))
	}
}
