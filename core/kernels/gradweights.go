package kernels

import (
	"slices"

	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/threadpool"
	"github.com/glassnet/glassnet/internal/intmath"
)

// ConvGradWeights is a convolution's gradient with respect to its weights.
type ConvGradWeights[T Float] struct {
	// fallback recomputes the gradient if outliers or infinities make primary inaccurate.
	primary, fallback *gradWeightsAlgorithm[T]
}

// NewConvGradWeights takes the shape of the forward convolution.
func NewConvGradWeights[T Float](m *Machine, s ConvShape) *ConvGradWeights[T] {
	t := newTarget[T](m)
	if s.isDepthwise() {
		p := newDepthwiseGrad(t, s)
		return &ConvGradWeights[T]{p, p}
	}
	directGrad := newDirectGrad(t, s)
	return &ConvGradWeights[T]{chooseGradWeights(directGrad), directGrad}
}

// Name returns the name of the primary algorithm.
func (p *ConvGradWeights[T]) Name() string {
	switch {
	case p.primary.winograd != nil:
		return p.primary.winograd.Name()
	case p.primary.shape.isDepthwise():
		return "depthwise"
	default:
		return "direct"
	}
}

// Workspace returns the number of workspace elements that Run needs.
func (p *ConvGradWeights[T]) Workspace() int {
	return max(p.primary.workspaceLen(), p.fallback.workspaceLen())
}

// Run computes dWeights, in the layout of the unpacked weights.
func (p *ConvGradWeights[T]) Run(dWeights, src, dDst, workspace []T) {
	s := &p.fallback.shape
	dWeights, workspace = checkLength(dWeights, s.weightsLen()), checkLength(workspace, p.Workspace())
	if s.inLen() == 0 || s.outLen() == 0 || len(dWeights) == 0 {
		clear(dWeights)
		return
	}
	src, dDst = checkLength(src, s.inLen()), checkLength(dDst, s.outLen())
	if !p.primary.run(dWeights, src, dDst, workspace) {
		p.fallback.run(dWeights, src, dDst, workspace)
	}
}

// gradWeightsAlgorithm computes the weight gradient. One work item is a block of input channels by a block of output
// channels. It sums over the parts of the output into scratch memory ordered (input, tap, channel), and transposes that
// into dWeights. If there are too few blocks for the threads, the parts are divided into splitCount ranges whose
// results are then added (split-K).
type gradWeightsAlgorithm[T Float] struct {
	target[T]
	shape                    ConvShape
	regions                  regionMap
	groups, inputs, channels int
	inputBlock, channelBlock int
	panelWidth               int // of the packed output gradient
	blocking                 pixelBlocking
	winograd                 *winogradGrad
	partCount                int // pixel blocks, Winograd tile blocks or, if depthwise, pixels
	splitCount, grain        int
	scratchLen               int
}

// maxScratchLen bounds a thread's scratch block, in elements, regardless of the cache size.
const maxScratchLen = 32 << 10

func newDirectGrad[T Float](t target[T], s ConvShape) *gradWeightsAlgorithm[T] {
	p := &gradWeightsAlgorithm[T]{target: t, shape: s, regions: s.mapKernelRegions()}
	p.groups, p.inputs, p.channels = s.Groups, s.InChannels/s.Groups, s.OutChannels/s.Groups
	taps := max(volume(s.Kernel), 1)
	p.panelWidth = p.choosePanelWidth(p.channels)
	// With few sums, reading the output gradient dominates, and is fastest in whole rows.
	cols := min(max(maxScratchLen/8/max(taps*p.inputs, 1), abi.MaxCols), 3*abi.MaxCols, maxScratchLen/taps)
	p.channelBlock = chooseBlockSize(p.channels, cols, p.panelWidth)
	p.inputBlock = max(min(maxScratchLen/(taps*p.channelBlock), 2*maxRowsPerCall), 1)
	p.inputBlock = min(chooseBlockSize(p.inputs, p.inputBlock, min(p.inputBlock, abi.MaxLanes)), max(p.inputs, 1))
	p.blocking = newPixelBlocking([4]int{s.Batch, s.Out[0], s.Out[1], s.Out[2]}, maxStridedDepth+maxStridedDepth/8)
	p.partCount, p.scratchLen = p.blocking.count, roundUp(p.sumsLen()+p.blocking.maxPixels*p.channelBlock, abi.MaxLanes)
	return p.partitionWork()
}

// partitionWork sets splitCount and grain for the machine's thread count.
func (p *gradWeightsAlgorithm[T]) partitionWork() *gradWeightsAlgorithm[T] {
	partitionCount := p.m.countPartitions(multiplySizes(p.shape.Batch, volume(p.shape.Out), p.shape.weightsLen()))
	threadCount, blockCount := min(partitionCount, p.m.Threads()), max(p.blockCount(), 1)
	if p.splitCount = intmath.CeilDiv(threadCount, blockCount); blockCount > threadCount && blockCount < 2*threadCount {
		p.splitCount = 2 // otherwise up to half the threads would idle
	}
	p.splitCount = max(min(p.splitCount, p.partCount), 1)
	p.grain = max(p.splitCount*blockCount/partitionCount, 1)
	return p
}

func (p *gradWeightsAlgorithm[T]) blockCount() int {
	return p.groups * intmath.CeilDiv(p.inputs, p.inputBlock) * intmath.CeilDiv(p.channels, p.channelBlock)
}

func (p *gradWeightsAlgorithm[T]) sumsLen() int {
	return p.inputBlock * volume(p.shape.Kernel) * p.channelBlock
}

func (p *gradWeightsAlgorithm[T]) workerCount() int {
	return p.m.pool.CountWorkers(p.splitCount*p.blockCount(), p.grain)
}

func (p *gradWeightsAlgorithm[T]) workspaceLen() int {
	return p.workerCount()*(p.scratchLen+1) + (p.splitCount-1)*p.shape.weightsLen()
}

// run reports whether the result is accurate.
func (p *gradWeightsAlgorithm[T]) run(dWeights, src, dDst, workspace []T) bool {
	partialGrads := workspace[p.workerCount()*p.scratchLen : p.workspaceLen()-p.workerCount()]
	failed := workspace[p.workspaceLen()-p.workerCount() : p.workspaceLen()]
	clear(failed)
	p.m.pool.RunCancelable(p.isa.pollInterval(), p.splitCount*p.blockCount(), p.grain, gradWeightsJob[T]{
		p, dWeights, partialGrads, src, dDst, workspace, failed,
	})
	for ; len(partialGrads) > 0; partialGrads = partialGrads[len(dWeights):] {
		ApplyBinary(p.m, Add, dWeights, dWeights, partialGrads[:len(dWeights)])
	}
	return !slices.Contains(failed, 1)
}

type gradWeightsJob[T Float] struct {
	*gradWeightsAlgorithm[T]
	dWeights, partialGrads, src, dDst, workspace []T
	failed                                       []T // per worker: 1 after an inaccurate sum
}

// gradBlock is one work item. Its channel indices span all groups, and it sums parts lo to hi-1.
type gradBlock struct{ input, inputs, channel, channels, lo, hi int }

func (j gradWeightsJob[T]) RunCancelable(poller threadpool.CancelPoller, worker, lo, hi int) {
	taps, scratch := volume(j.shape.Kernel), j.workspace[worker*j.scratchLen:][:j.scratchLen]
	colBlockCount, rowBlockCount := intmath.CeilDiv(j.channels, j.channelBlock), intmath.CeilDiv(j.inputs, j.inputBlock)
	for item := lo; item < hi && j.failed[worker] == 0; item++ {
		channel, input := item%colBlockCount*j.channelBlock, item/colBlockCount%rowBlockCount*j.inputBlock
		group, split := item/colBlockCount/rowBlockCount%j.groups, item/j.blockCount()
		b := gradBlock{
			input: group*j.inputs + input, inputs: min(j.inputBlock, j.inputs-input),
			channel: group*j.channels + channel, channels: min(j.channelBlock, j.channels-channel),
			lo: split * j.partCount / j.splitCount, hi: (split + 1) * j.partCount / j.splitCount,
		}
		switch {
		case j.shape.isDepthwise():
			j.sumPixels(&poller, scratch, b)
		case j.winograd == nil:
			j.sumPixelBlocks(&poller, scratch, b)
		case !j.sumTiles(&poller, scratch, b):
			j.failed[worker] = 1
		}

		dst := j.dWeights
		if split > 0 {
			dst = j.partialGrads[(split-1)*len(dst):]
		}
		transposeBlock(j.isa, abi.Transpose[T]{Block: abi.Block[T]{
			Dst: dst[(b.channel*j.inputs+input)*taps:], Src: scratch, Count: 1, Rows: b.inputs * taps, Cols: b.channels,
			DstStep: j.inputs * taps, SrcStep: j.channelBlock,
		}})
	}
}

// sumPixelBlocks writes the sums over output pixel blocks b.lo to b.hi-1 to the start of scratch.
func (j *gradWeightsJob[T]) sumPixelBlocks(poller *threadpool.CancelPoller, scratch []T, b gradBlock) {
	s, sums, panels := &j.shape, scratch[:j.sumsLen()], scratch[j.sumsLen():]
	it := pixelIterator{
		regions: &j.regions, batch: b.inputs, in: computeDenseStrides(s.In, s.InChannels),
		out: computeDenseStrides(s.Kernel, j.channelBlock),
	}
	it.in[0], it.batchInnermost = 1, true // iterates input channels as the batch, so a tile's rows share cache lines
	clear(sums)
	for i := b.lo; i < b.hi; i++ {
		poller.AddWork(j.blocking.maxPixels * len(sums))
		a := abi.LoopNest[T]{A: j.src[b.input:], B: j.dDst[b.channel:], C: sums, Cols: b.channels}
		j.addPixelBlock(&it, j.blocking.locateBlock(i), a, panels)
	}
}

// addPixelBlock adds the products for the output pixels in b to a.C. a.A and a.B start at the batch's first pixel.
func (p *gradWeightsAlgorithm[T]) addPixelBlock(it *pixelIterator, b pixelBlock, a abi.LoopNest[T], panels []T) {
	s := &p.shape
	src, grads := a.A[b.lo[0]*volume(s.In)*s.InChannels:], a.B[b.firstPixel*s.OutChannels:]
	p.packPanels(panels, weightView[T]{grads, 1, s.OutChannels, 1, b.pixelCount, a.Cols, nil}, p.panelWidth)
	a.Cols, a.PanelWidth, a.PanelStep, a.Residual = p.roundToVectors(a.Cols), p.panelWidth, b.pixelCount*p.panelWidth, a.C
	out := computeDenseStrides(s.Out, p.panelWidth)
rows:
	for it.reset(0, it.batch*volume(s.Kernel)); it.next(); {
		a.Rows, a.Loops[0] = it.rows(), abi.Loop{N: b.hi[0] - b.lo[0], A: volume(s.In) * s.InChannels, B: out[0]}
		offsetA, offsetB := 0, 0
		for d, segment := range it.region {
			lo, hi := max(segment.tap.first, b.lo[d+1]), min(segment.tap.first+segment.tapCount, b.hi[d+1])
			if lo >= hi {
				continue rows
			}
			a.Loops[d+1] = abi.Loop{N: hi - lo, A: segment.tapStep * it.in[d+1], B: out[d+1]}
			offsetA, offsetB = offsetA+(lo-segment.tap.first)*a.Loops[d+1].A, offsetB+(lo-b.lo[d+1])*out[d+1]
		}
		a.A, a.B = src[offsetA:], panels[offsetB:]
		p.runGEMM(&a)
	}
}

// pixelBlocking splits a batch of images into contiguous blocks. A block has extent 1 in the dimensions before
// splitDim, step in splitDim, and the full size in the rest.
type pixelBlocking struct {
	size             [4]int
	splitDim, step   int
	count, maxPixels int // maxPixels bounds the size of one block
}

type pixelBlock struct {
	lo, hi                 [4]int
	firstPixel, pixelCount int
}

func newPixelBlocking(size [4]int, limit int) pixelBlocking {
	b := pixelBlocking{size: size, splitDim: len(size) - 1, maxPixels: 1}
	for ; b.splitDim > 0 && b.maxPixels*size[b.splitDim] <= limit; b.splitDim-- {
		b.maxPixels *= max(size[b.splitDim], 1)
	}
	b.step = chooseBlockSize(size[b.splitDim], limit/b.maxPixels, 1)
	b.count, b.maxPixels = intmath.CeilDiv(size[b.splitDim], b.step), b.maxPixels*b.step
	for _, n := range size[:b.splitDim] {
		b.count *= n
	}
	return b
}

func (b *pixelBlocking) locateBlock(i int) pixelBlock {
	result := pixelBlock{hi: b.size, pixelCount: 1}
	for d, step := b.splitDim, b.step; d >= 0; d, step = d-1, 1 {
		splitCount := intmath.CeilDiv(b.size[d], step)
		result.lo[d], result.hi[d], i = i%splitCount*step, min((i%splitCount+1)*step, b.size[d]), i/splitCount
	}
	for d, n := range b.size {
		result.firstPixel = result.firstPixel*n + result.lo[d]
		result.pixelCount *= result.hi[d] - result.lo[d]
	}
	return result
}
