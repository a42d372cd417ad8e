package kernels

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/threadpool"
	"github.com/glassnet/glassnet/core/kernels/internal/winograd"
	"github.com/glassnet/glassnet/internal/intmath"
)

// winogradAlgorithm computes a convolution tile by tile. One work item is a block of tiles by a block of output
// channels, which stays in cache in the order (position, tile, channel). Weights are packed as (channel block,
// position, panel, input, width).
type winogradAlgorithm[T Float] struct {
	contraction[T]
	winograd.Tiling
	flipped      bool // the data gradient reads the taps in reverse
	panelWidth   int
	channelBlock int
	grain        int
}

// Every tile block reads all weights, so the larger block justifies its workspace only if the weights exceed the cache.
const smallTileBlock, largeTileBlock = 18, 30

func newWinograd[T Float](c contraction[T], variants winograd.Variants, pad [3]int, backward bool) *winogradAlgorithm[T] {
	if backward {
		pad = [3]int{0, variants[0].Taps - 1 - pad[1], variants[1].Taps - 1 - pad[2]}
	}
	w := &winogradAlgorithm[T]{
		contraction: c, Tiling: winograd.NewTiling(variants, c.batch, c.regions.in, c.regions.out, pad), flipped: backward,
	}
	w.panelWidth = c.choosePanelWidth(c.channels)
	w.channelBlock = chooseBlockSize(c.channels, abi.MaxCols, w.panelWidth)
	tiles := smallTileBlock
	if w.packedLen() > 16*c.cacheBlockLen() {
		tiles = largeTileBlock
	}
	w.TileBlock = min(chooseBlockSize(w.TileCount(), tiles, c.tile().Rows), w.TileCount())
	// A thread transforms the input of every tile block that it touches, so with few blocks each thread gets one range.
	partitionCount := c.m.countPartitions(c.countMulAdds() / 2)
	if w.TileBlockCount() < 4*partitionCount {
		partitionCount = min(partitionCount, c.m.Threads())
	}
	w.grain = intmath.CeilDiv(w.itemCount(), partitionCount)
	return w
}

func (w *winogradAlgorithm[T]) name() string { return w.Name() }

func (w *winogradAlgorithm[T]) channelBlockCount() int {
	return intmath.CeilDiv(w.channels, w.channelBlock)
}

func (w *winogradAlgorithm[T]) itemCount() int { return w.TileBlockCount() * w.channelBlockCount() }

func (w *winogradAlgorithm[T]) positionSteps() (in, out int) {
	return padToOddCacheLines(w.TileBlock * w.roundToVectors(w.inputs)), padToOddCacheLines(w.TileBlock * w.channelBlock)
}

func (w *winogradAlgorithm[T]) scratchLen() int {
	in, out := w.positionSteps()
	return abi.TransformScratchLen + w.PositionCount()*(in+out)
}

func (w *winogradAlgorithm[T]) workspaceLen() int {
	return w.m.pool.CountWorkers(w.itemCount(), w.grain) * w.scratchLen()
}

func (w *winogradAlgorithm[T]) packedLen() int {
	return w.PositionCount() * w.inputs * roundUp(w.channels, w.panelWidth)
}

// locateWeightBlock returns the packed weights of the block that starts at channel, and the step between its positions.
func (w *winogradAlgorithm[T]) locateWeightBlock(packed []T, channel int) (weights []T, step int) {
	return packed[channel*w.PositionCount()*w.inputs:], w.inputs * roundUp(min(w.channelBlock, w.channels-channel), w.panelWidth)
}

func (w *winogradAlgorithm[T]) pack(packed, weights, scale []T) {
	grain := computeGrain(grainElements, multiplySizes(w.PositionCount(), w.inputs, w.panelWidth))
	w.m.pool.RunValue(intmath.CeilDiv(w.channels, w.panelWidth), grain, winogradPackJob[T]{w, packed, weights, scale})
}

type winogradPackJob[T Float] struct {
	*winogradAlgorithm[T]
	packed, weights, scale []T
}

// Run packs a few input channels of a panel at a time into a stack buffer, and transforms them from there.
func (j winogradPackJob[T]) Run(_, lo, hi int) {
	var buffer [25 * 13 * abi.MaxLanes]T
	tapStep := (len(buffer)/j.tapCount()/abi.MaxLanes - 1 | 1) * abi.MaxLanes // the largest odd number of cache lines that fits
	var transformScratch [abi.TransformScratchLen]T
	var patch [1]abi.Patch
	a := abi.Transform[T]{
		Matrix: abi.MatrixWeights, Src: buffer[:], Scratch: transformScratch[:], Patches: patch[:],
		SrcRow: j.Kernel[1] * tapStep, SrcCol: tapStep,
	}
	if j.flipped {
		patch[0].Src, a.SrcRow, a.SrcCol = (j.tapCount()-1)*tapStep, -a.SrcRow, -tapStep
	}
	for channel := lo * j.panelWidth; channel < hi*j.panelWidth; channel += j.panelWidth {
		a.Dst, a.DstCol = j.locateWeightBlock(j.packed, channel-channel%j.channelBlock)
		a.DstRow = j.Side[1] * a.DstCol
		for input, depth := 0, max(tapStep/j.panelWidth&^7, min(tapStep/j.panelWidth, 8)); input < j.inputs; input += depth {
			view := j.viewWeights(j.weights, j.scale, 0).slice(input, depth, channel, j.panelWidth)
			j.packPanel(buffer[:], view, j.panelWidth, tapStep)
			a.Cols, patch[0].Dst = view.inputs*j.panelWidth, channel%j.channelBlock*j.inputs+input*j.panelWidth
			j.runTransform(&j.Tiling, &a)
		}
	}
}

func (w *winogradAlgorithm[T]) run(c operandSet[T]) {
	w.m.pool.RunCancelable(w.isa.pollInterval(), w.itemCount(), w.grain, winogradJob[T]{w, c})
}

type winogradJob[T Float] struct {
	*winogradAlgorithm[T]
	operandSet[T]
}

func (j winogradJob[T]) RunCancelable(poller threadpool.CancelPoller, worker, lo, hi int) {
	inStep, outStep := j.positionSteps()
	scratch := j.workspace[worker*j.scratchLen():][:j.scratchLen()]
	transformScratch := scratch[:abi.TransformScratchLen]
	inputs := scratch[abi.TransformScratchLen:]
	outputs := scratch[abi.TransformScratchLen+j.PositionCount()*inStep:]
	var rows [winograd.MaxTilesPerBlock]abi.Row
	for i := range j.TileBlock {
		rows[i] = abi.Row{In: i * j.roundToVectors(j.inputs), Out: i * j.channelBlock}
	}
	var inTable, outTable winograd.PatchTable
	var energies [winograd.MaxTilesPerBlock]T
	needsDirect := false
	in := abi.Transform[T]{
		Matrix: abi.MatrixInput, Dst: inputs, Src: j.src, Scratch: transformScratch, Cols: j.inputs, Energies: energies[:],
		SrcRow: j.In[2] * j.inputs, SrcCol: j.inputs, DstRow: j.Side[1] * inStep, DstCol: inStep,
	}
	out := abi.Transform[T]{
		Matrix: abi.MatrixOutput, Src: outputs, Scratch: transformScratch,
		SrcRow: j.Side[1] * outStep, SrcCol: outStep, DstRow: j.Out[2] * j.outPixelStep, DstCol: j.outPixelStep,
	}
	for item := lo; item < hi; item++ {
		block, channel := item/j.channelBlockCount(), item%j.channelBlockCount()*j.channelBlock
		if item == lo || channel == 0 {
			in.Patches = j.ListPatches(&inTable, block, true, j.inputs, j.roundToVectors(j.inputs))
			out.Patches = j.ListPatches(&outTable, block, false, j.outPixelStep, j.channelBlock)
			for i, patch := range out.Patches {
				outTable[i].Src, outTable[i].Dst = patch.Dst, patch.Src
			}
			j.runTransform(&j.Tiling, &in)
			needsDirect = winograd.MeasureEnergy(&in, j.ReceptiveFields).HasOutliers()
		}
		poller.AddWork(j.PositionCount() * len(in.Patches) * j.inputs * j.channelBlock)
		out.Dst = j.dst[channel:]
		out.Cols = min(j.channelBlock, j.channels-channel)
		out.Epilogue = j.epilogue.sliceAt(channel, channel)
		if needsDirect {
			j.computeDirectly(&in, &out, channel)
			continue
		}
		weights, step := j.locateWeightBlock(j.weights, channel)
		a := abi.LoopNest[T]{
			Rows: rows[:len(in.Patches)], Cols: j.roundToVectors(out.Cols), PanelWidth: j.panelWidth,
			PanelStep: j.inputs * j.panelWidth,
			Loops:     newSingleLoop(abi.Loop{N: j.inputs, A: 1, B: j.panelWidth}),
		}
		j.prepareGEMM(&a)
		for position := range j.PositionCount() {
			a.A, a.B, a.C = inputs[position*inStep:], weights[position*step:], outputs[position*outStep:]
			j.runPreparedGEMM(&a)
		}
		j.runTransform(&j.Tiling, &out)
		if j.epilogue.Activation.isDeferred() {
			var pixels winograd.BlockPixelTable
			j.epilogue.Activation.apply(j.isa, out.Dst, j.ListPixelsForTap(&pixels, &in, &out, winograd.AnyTap), out.Cols)
		}
	}
}

// computeDirectly is the fallback for a work item whose input has an outlier, which would cause catastrophic
// cancellation across its tile. It recovers the taps from the packed weights, and stores them over the transformed
// input.
func (j *winogradJob[T]) computeDirectly(in, out *abi.Transform[T], channel int) {
	taps := j.tapCount()
	var pixels winograd.BlockPixelTable
	var patch [1]abi.Patch
	weights, step := j.locateWeightBlock(j.weights, channel)
	depth := len(in.Dst) / (taps * j.panelWidth)
	inverseTransform := abi.Transform[T]{
		Matrix: abi.MatrixTaps, Dst: in.Dst, Src: weights, Scratch: in.Scratch, Patches: patch[:],
		SrcRow: j.Side[1] * step, SrcCol: step, DstRow: j.Kernel[1] * depth * j.panelWidth, DstCol: depth * j.panelWidth,
	}
	for col := 0; col < out.Cols; col += j.panelWidth {
		a := abi.LoopNest[T]{A: j.src, B: in.Dst, Cols: min(j.panelWidth, out.Cols-col), PanelWidth: j.panelWidth}
		accumulateTap := func(tap, inputs int, isFirst, isLast bool) {
			a.Rows = j.ListPixelsForTap(&pixels, in, out, tap)
			a.Loops = newSingleLoop(abi.Loop{N: inputs, A: 1, B: j.panelWidth})
			j.runGEMMBlock(&a, &j.epilogue, j.dst, channel+col, channel+col, isFirst, isLast)
		}
		accumulateTap(winograd.AnyTap, 0, true, false)
		for input := 0; input < j.inputs; input += depth {
			inputs := min(depth, j.inputs-input)
			inverseTransform.Cols, patch[0].Src = inputs*j.panelWidth, col*j.inputs+input*j.panelWidth
			j.runTransform(&j.Tiling, &inverseTransform)
			for tap := range taps {
				a.A, a.B = j.src[input:], in.Dst[tap*inverseTransform.DstCol:]
				accumulateTap(tap, inputs, false, false)
			}
		}
		accumulateTap(winograd.AnyTap, 0, false, true)
	}
}
