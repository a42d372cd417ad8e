package kernels

import "github.com/glassnet/glassnet/core/kernels/internal/abi"

// choosePanelWidth splits cols into the fewest panels that fit a register tile, as evenly as whole vectors allow.
func (t target[T]) choosePanelWidth(cols int) int {
	return chooseBlockSize(cols, t.tile().Cols(), t.tile().Lanes)
}

// weightView is a strided view of unpacked weights, in which the taps of one pair of channels are contiguous.
type weightView[T Float] struct {
	data             []T
	taps             int
	inStep, outStep  int
	inputs, channels int // the counts to pack
	scale            []T // nil, or a factor for each channel
}

func (view weightView[T]) slice(input, inputs, channel, channels int) weightView[T] {
	view.data, view.scale = view.data[input*view.inStep+channel*view.outStep:], sliceFrom(view.scale, channel)
	view.inputs, view.channels = min(inputs, view.inputs-input), min(channels, view.channels-channel)
	return view
}

// packPanel writes f in the order (tap, input, width), with tapStep elements between taps.
func (t target[T]) packPanel(dst []T, view weightView[T], width, tapStep int) {
	switch {
	case view.inStep == view.taps:
		transposeBlock(t.isa, abi.Transpose[T]{Padded: true, Period: view.taps, PeriodStep: width, Block: abi.Block[T]{
			Dst: dst, Src: view.data, Count: 1, Rows: view.channels, Cols: view.inputs * view.taps, DstStep: tapStep,
			SrcStep: view.outStep,
		}})
	case view.taps == 1:
		t.copyPaddedBlock(abi.Block[T]{
			Dst: dst, Src: view.data, Count: 1, Rows: view.inputs, Cols: view.channels, DstStep: width,
			SrcStep: view.inStep,
		})
	default:
		transposeBlock(t.isa, abi.Transpose[T]{Padded: true, Block: abi.Block[T]{
			Dst: dst, Src: view.data, Count: view.inputs, Rows: view.channels, Cols: view.taps,
			DstStep: tapStep, SrcStep: view.outStep, DstBatch: width, SrcBatch: view.inStep,
		}})
	}
	if len(view.scale) > 0 {
		t.scalePanel(dst, view, width, tapStep)
	}
}

func (t target[T]) scalePanel(dst []T, view weightView[T], width, tapStep int) {
	var factors [abi.MaxCols]T
	copy(factors[:], view.scale[:view.channels])
	for tap := range view.taps {
		block := dst[tap*tapStep:][:view.inputs*width]
		binaryJob[T]{t.isa, Mul, block, binaryOperands[T]{{block, 1}, {factors[:width], 1}}}.processRange(0, len(block))
	}
}

// packPanels writes f, which has one tap and no scale, in the order (panel, input, width).
func (t target[T]) packPanels(dst []T, view weightView[T], width int) {
	channel := 0
	if view.inStep != 1 { // sequential reads benefit from hardware prefetching
		channel = view.channels - view.channels%width
		t.copyPaddedBlock(abi.Block[T]{
			Dst: dst, Src: view.data, Count: view.inputs, Rows: channel / width, Cols: width,
			DstStep: view.inputs * width, SrcStep: width, DstBatch: width, SrcBatch: view.inStep,
		})
	}
	for ; channel < view.channels; channel += width {
		t.packPanel(dst[channel*view.inputs:], view.slice(0, view.inputs, channel, width), width, 0)
	}
}
