package kernels

import (
	"math"

	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/threadpool"
	"github.com/glassnet/glassnet/core/kernels/internal/winograd"
)

// winogradGrad computes a block of the weight gradient with the transposed Winograd algorithm: it transforms the input
// and the output gradient, runs one GEMM over the tiles for each position, and transforms the sums to taps.
type winogradGrad struct {
	winograd.Tiling
	inStep, gradStep, sumStep int // between positions
}

func newWinogradGrad[T Float](t target[T], s ConvShape, variants winograd.Variants) *gradWeightsAlgorithm[T] {
	p := &gradWeightsAlgorithm[T]{target: t, shape: s, groups: 1, inputs: s.InChannels, channels: s.OutChannels}
	p.panelWidth = p.choosePanelWidth(p.channels)
	p.inputBlock = chooseBlockSize(p.inputs, abi.MaxCols, t.tile().Lanes)
	p.channelBlock = chooseBlockSize(p.channels, abi.MaxCols, p.panelWidth)
	grad := &winogradGrad{Tiling: winograd.NewTiling(variants, s.Batch, s.In, s.Out, s.Pad)}
	grad.TileBlock = chooseBlockSize(grad.TileCount(), winograd.MaxTilesPerBlock, 1)
	grad.inStep = padToOddCacheLines(grad.TileBlock * p.inputBlock)
	grad.gradStep = padToOddCacheLines(grad.TileBlock * p.channelBlock)
	grad.sumStep = padToOddCacheLines(p.inputBlock * p.channelBlock)
	p.winograd, p.partCount = grad, grad.TileBlockCount()
	p.scratchLen = max(p.sumsLen(), grad.PositionCount()*(grad.inStep+grad.gradStep)) + grad.trailerLen()
	return p.partitionWork()
}

// trailerLen returns the length of the sums and the transform scratch, which follow the transformed tiles in scratch
// memory.
func (t *winogradGrad) trailerLen() int { return t.PositionCount()*t.sumStep + abi.TransformScratchLen }

// sumTiles writes the sums over tile blocks b.lo to b.hi-1 to the start of scratch, and reports whether they are
// accurate.
func (j *gradWeightsJob[T]) sumTiles(poller *threadpool.CancelPoller, scratch []T, b gradBlock) bool {
	t, s := j.winograd, &j.shape
	grads := scratch[t.PositionCount()*t.inStep:]
	sums := scratch[len(scratch)-t.trailerLen():]
	transformScratch := scratch[len(scratch)-abi.TransformScratchLen:]
	var rows [abi.MaxCols]abi.Row
	var patches [abi.MaxCols]abi.Patch
	for i := range b.inputs {
		rows[i] = abi.Row{In: i, Out: i * j.channelBlock}
		patches[i] = abi.Patch{Src: i * j.channelBlock, Dst: i * t.Kernel[0] * t.Kernel[1] * j.channelBlock}
	}
	var table winograd.PatchTable
	var energies [max(winograd.MaxTilesPerBlock, abi.MaxCols)]T
	var srcEnergy, gradEnergy winograd.EnergySplit
	for block := b.lo; block < b.hi; block++ {
		poller.AddWork(t.PositionCount() * t.TileBlock * b.inputs * b.channels)
		in := abi.Transform[T]{
			Matrix: abi.MatrixInput, Dst: scratch, Src: j.src[b.input:], Scratch: transformScratch, Cols: b.inputs,
			Energies: energies[:],
			Patches:  t.ListPatches(&table, block, true, s.InChannels, j.inputBlock),
			SrcRow:   s.In[2] * s.InChannels, SrcCol: s.InChannels, DstRow: t.Side[1] * t.inStep, DstCol: t.inStep,
		}
		j.runTransform(&t.Tiling, &in)
		srcEnergy.Add(winograd.MeasureEnergy(&in, winograd.HalfTileWindows))
		tiles := t.ListPatches(&table, block, false, s.OutChannels, j.channelBlock)
		grad := abi.Transform[T]{
			Matrix: abi.MatrixOutputGrad, Dst: grads, Src: j.dDst[b.channel:], Scratch: transformScratch,
			Cols: b.channels, Energies: energies[:],
			Patches: tiles,
			SrcRow:  s.Out[2] * s.OutChannels, SrcCol: s.OutChannels, DstRow: t.Side[1] * t.gradStep, DstCol: t.gradStep,
		}
		j.runTransform(&t.Tiling, &grad)
		gradEnergy.Add(winograd.MeasureEnergy(&grad, winograd.HalfTileWindows))
		a := abi.LoopNest[T]{
			Rows: rows[:b.inputs], Cols: j.roundToVectors(b.channels), PanelWidth: j.panelWidth, PanelStep: j.panelWidth,
			Loops: newSingleLoop(abi.Loop{N: len(tiles), A: j.inputBlock, B: j.channelBlock}),
		}
		j.prepareGEMM(&a)
		for position := range t.PositionCount() {
			if a.A, a.B, a.C = scratch[position*t.inStep:], grads[position*t.gradStep:], sums[position*t.sumStep:]; block > b.lo {
				a.Residual = sums[position*t.sumStep:]
			}
			j.runPreparedGEMM(&a)
		}
	}
	taps := abi.Transform[T]{
		Matrix: abi.MatrixWeightsGrad, Dst: scratch, Src: sums, Scratch: transformScratch, Cols: b.channels,
		Energies: energies[:],
		Patches:  patches[:b.inputs],
		SrcRow:   t.Side[1] * t.sumStep, SrcCol: t.sumStep, DstRow: t.Kernel[1] * j.channelBlock, DstCol: j.channelBlock,
	}
	j.runTransform(&t.Tiling, &taps)
	return !srcEnergy.OutliersDominate(b.inputs) && !gradEnergy.OutliersDominate(b.channels) &&
		isBounded(j.isa, energies[:b.inputs], math.MaxFloat32)
}
