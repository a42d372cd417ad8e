package kernels

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/threadpool"
	"github.com/glassnet/glassnet/internal/intmath"
)

// directAlgorithm runs a contraction as an indirect GEMM, without im2col. Weights are packed in read order: (group,
// panel, input block, tap, input, width). One work item is a block of pixels by a block of panels.
type directAlgorithm[T Float] struct {
	contraction[T]
	panelWidth, panelCount int // panelCount is per group
	blockDepth             int // input channels per block
	partitionPixels        int // pixels per thread partition of the image
	pixelBlock, panelBlock int
	partitionCount         int
	pointwiseRows          []abi.Row // pointwise only: row offsets relative to the first pixel of any range
}

// directBlockPixels reuses each weight often enough to amortize a miss at any cache level.
const directBlockPixels = 4 * maxRowsPerCall

// minPartitionPixels reuses each weight often enough to hide its load from memory.
const minPartitionPixels = 24

// maxStridedDepth bounds the reduction depth when each term of an operand is in a different cache line.
const maxStridedDepth = 192

func newDirect[T Float](c contraction[T]) *directAlgorithm[T] {
	d := &directAlgorithm[T]{
		contraction: c, panelWidth: c.choosePanelWidth(c.channels),
		partitionCount: c.m.countPartitions(c.countMulAdds()),
	}
	d.panelCount = intmath.CeilDiv(c.channels, d.panelWidth)
	inputSize := max(c.tapCount(), 1) * d.panelWidth
	d.blockDepth = min(chooseBlockSize(c.inputs, c.cacheBlockLen()/inputSize, abi.MaxLanes), max(c.inputs, 1))
	if c.inChannelStep > 1 {
		d.blockDepth = min(d.blockDepth, maxStridedDepth)
	}
	panels := c.groups * d.panelCount
	if c.regions.isPointwise() {
		d.pointwiseRows = make([]abi.Row, min(c.pixelCount(), maxRowsPerCall))
		for i := range d.pointwiseRows {
			d.pointwiseRows[i] = abi.Row{In: i * c.inPixelStep, Out: i * c.outPixelStep}
		}
	}
	imagePartitions := 1
	// Splitting by pixel makes every thread read all weights; splitting by panel makes every thread read all pixels.
	if multiplySizes(c.tapCount(), c.inputs, c.channels) < 4*multiplySizes(c.pixelCount(), c.inputs+c.channels) {
		imagePartitions = max(min(d.partitionCount, c.m.Threads(), c.pixelCount()/minPartitionPixels), 1)
	}
	d.partitionPixels = max(intmath.CeilDiv(c.pixelCount(), imagePartitions), 1)
	d.pixelBlock, d.panelBlock = chooseBlockSize(d.partitionPixels, directBlockPixels, 12), 1
	if d.blockDepth >= c.inputs {
		splitCount := intmath.CeilDiv(d.partitionCount, max(d.pixelBlockCount(), 1))
		d.panelBlock = chooseBlockSize(panels, min(c.cacheBlockLen()/(d.blockDepth*inputSize), panels/splitCount), 1)
	}
	splitCount := intmath.CeilDiv(d.partitionCount, imagePartitions*max(d.panelBlockCount(), 1))
	splitPixels := max(roundUp(intmath.CeilDiv(d.partitionPixels, splitCount), 12), minPartitionPixels)
	d.pixelBlock = chooseBlockSize(d.partitionPixels, min(d.pixelBlock, splitPixels), 12)
	return d
}

func (d *directAlgorithm[T]) pixelBlockCount() int {
	return intmath.CeilDiv(d.pixelCount(), d.partitionPixels) * intmath.CeilDiv(d.partitionPixels, d.pixelBlock)
}

func (d *directAlgorithm[T]) name() string { return "direct" }

func (d *directAlgorithm[T]) workspaceLen() int { return 0 }

func (d *directAlgorithm[T]) panelSize() int { return d.tapCount() * d.inputs * d.panelWidth }

func (d *directAlgorithm[T]) panelBlockCount() int {
	return intmath.CeilDiv(d.groups*d.panelCount, d.panelBlock)
}

func (d *directAlgorithm[T]) packedLen() int { return d.groups * d.panelCount * d.panelSize() }

func (d *directAlgorithm[T]) pack(packed, weights, scale []T) {
	grain := computeGrain(grainElements, float64(d.panelSize()))
	d.m.pool.RunValue(d.groups*d.panelCount, grain, directPackJob[T]{d, packed, weights, scale})
}

type directPackJob[T Float] struct {
	*directAlgorithm[T]
	packed, weights, scale []T
}

func (j directPackJob[T]) Run(_, lo, hi int) {
	for panel := lo; panel < hi; panel++ {
		for input := 0; input < j.inputs; input += j.blockDepth {
			view := j.viewWeights(j.weights, j.scale, panel/j.panelCount).
				slice(input, j.blockDepth, panel%j.panelCount*j.panelWidth, j.panelWidth)
			j.packPanel(j.packed[panel*j.panelSize()+input*view.taps*j.panelWidth:], view, j.panelWidth, view.inputs*j.panelWidth)
		}
	}
}

func (d *directAlgorithm[T]) run(c operandSet[T]) {
	if d.partitionCount == 1 && len(d.pointwiseRows) == d.pixelCount() && d.blockDepth >= d.inputs &&
		d.packedLen() <= d.cacheBlockLen() {
		poller := threadpool.NewNopPoller()
		d.multiplyPointwise(&poller, &c, abi.Row{}, 0, d.pixelCount(), 0, 0, d.groups*d.panelCount) // too small to split
		return
	}
	itemCount := d.pixelBlockCount() * d.panelBlockCount()
	d.m.pool.RunCancelable(d.isa.pollInterval(), itemCount, intmath.CeilDiv(itemCount, d.partitionCount), directJob[T]{
		d, c,
	})
}

type directJob[T Float] struct {
	*directAlgorithm[T]
	operandSet[T]
}

func (j directJob[T]) RunCancelable(poller threadpool.CancelPoller, _, lo, hi int) {
	var it pixelIterator
	j.initIterator(&it)
	colBlockCount, rowBlockCount := j.panelBlockCount(), intmath.CeilDiv(j.partitionPixels, j.pixelBlock)
	for item := lo; item < hi; item++ {
		partitionStart := item / colBlockCount / rowBlockCount * j.partitionPixels
		pixel := item / colBlockCount % rowBlockCount * j.pixelBlock
		panel := item % colBlockCount * j.panelBlock
		end := min(partitionStart+j.partitionPixels, j.pixelCount())
		pixels := pixelRange{partitionStart, end, pixel, pixel + j.pixelBlock}
		j.computeBlock(&poller, &j.operandSet, &it, pixels, panel, min(panel+j.panelBlock, j.groups*j.panelCount))
	}
}

func (d *directAlgorithm[T]) computePixels(
	poller threadpool.CancelPoller, c operandSet[T], origin abi.Row, lo, hi int,
) threadpool.CancelPoller {
	it, panels := pixelIterator{origin: origin}, d.groups*d.panelCount
	d.initIterator(&it)
	block := chooseBlockSize(panels, d.cacheBlockLen()/max(d.panelSize(), 1), 1)
	for panel := 0; panel < panels; panel += block {
		d.computeBlock(&poller, &c, &it, pixelRange{lo, hi, 0, hi - lo}, panel, min(panel+block, panels))
	}
	return poller
}

// pixelRange selects entries from to to-1 of the pixelIterator's sequence for pixels lo to hi-1.
type pixelRange struct{ lo, hi, from, to int }

// computeBlock computes the pixels in r for panels lo to hi-1.
func (d *directAlgorithm[T]) computeBlock(
	poller *threadpool.CancelPoller, c *operandSet[T], it *pixelIterator, r pixelRange, lo, hi int,
) {
	for input := 0; input < d.inputs; input += d.blockDepth {
		if len(d.pointwiseRows) > 0 {
			d.multiplyPointwise(poller, c, it.origin, r.lo+r.from, min(r.lo+r.to, r.hi), input, lo, hi)
			continue
		}
		depth := min(d.blockDepth, d.inputs-input)
		it.reset(r.lo, r.hi)
		for it.restrictTo(r.from, r.to); it.next(); {
			loops, firstTap := it.buildTapLoops(depth*d.panelWidth, abi.Loop{N: depth, A: d.inChannelStep, B: d.panelWidth})
			d.multiplyRows(poller, c, &regionRows{it.rows(), abi.Row{}, loops, firstTap}, input, lo, hi)
		}
	}
}

func (d *directAlgorithm[T]) multiplyPointwise(
	poller *threadpool.CancelPoller, c *operandSet[T], origin abi.Row, pixel, end, input, lo, hi int,
) {
	region := regionRows{
		loops: newSingleLoop(abi.Loop{N: min(d.blockDepth, d.inputs-input), A: d.inChannelStep, B: d.panelWidth}),
	}
	for ; pixel < end; pixel += len(region.rows) {
		region.rows = d.pointwiseRows[:chooseRowCount(end-pixel)]
		region.base = abi.Row{In: pixel*d.inPixelStep - origin.In, Out: pixel*d.outPixelStep - origin.Out}
		d.multiplyRows(poller, c, &region, input, lo, hi)
	}
}

// regionRows is a list of output pixels that use the same taps.
type regionRows struct {
	rows     []abi.Row
	base     abi.Row // added to each of rows
	loops    [4]abi.Loop
	firstTap int
}

// multiplyRows computes the rows of region for the input block that starts at input, and panels lo to hi-1.
func (d *directAlgorithm[T]) multiplyRows(
	poller *threadpool.CancelPoller, c *operandSet[T], region *regionRows, input, lo, hi int,
) {
	depth, taps := region.loops[3].N, d.tapCount()
	poller.AddWork(len(region.rows) * taps * depth * (hi - lo) * d.panelWidth)
	var a abi.LoopNest[T]
	a.Rows, a.PanelWidth, a.PanelStep = region.rows, d.panelWidth, taps*depth*d.panelWidth
	for lo < hi {
		group, col := 0, lo*d.panelWidth
		if lo >= d.panelCount {
			group, col = lo/d.panelCount, lo%d.panelCount*d.panelWidth
		}
		panels := min(hi, (group+1)*d.panelCount) - lo
		a.Loops, a.Cols = region.loops, min(panels*d.panelWidth, d.channels-col)
		if d.panelCount == 1 && d.biasGroupStep == d.channels { // one call covers several narrow groups
			panels, a.Cols, a.PanelWidth, a.PanelInputStep = hi-lo, (hi-lo)*d.channels, d.channels, d.inputs
		}
		a.A = c.src[region.base.In+d.inGroup.offset(group)+input*d.inChannelStep:]
		a.B = c.weights[(lo*d.inputs+input)*taps*d.panelWidth+region.firstTap:]
		offset := region.base.Out + d.outGroup.offset(group) + col
		d.runGEMMBlock(&a, &c.epilogue, c.dst, offset, group*d.biasGroupStep+col, input == 0, input+depth == d.inputs)
		lo += panels
	}
}
