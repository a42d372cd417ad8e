package kernels

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/reference"
)

// Gate is the gradient mask of a Relu or a Clip: it zeroes a gradient unless Low < Y < High. With a per-channel Scale
// and Shift it tests Y*Scale + Shift instead, so a normalization's input can replace its output, which saves reading
// one array. An empty Y disables the mask.
type Gate[T Float] struct {
	Y, Scale, Shift []T
	Low, High       T
}

func (g Gate[T]) checkLengths(axis Axis) Gate[T] {
	g.Y, g.Scale = sliceOptional(g.Y, 0, axis.size()), sliceOptional(g.Scale, 0, axis.Len)
	g.Shift = checkLength(g.Shift, len(g.Scale))
	return g
}

// sliceAt returns the gate for the subarray that starts at the given element offset and channel.
func (g *Gate[T]) sliceAt(offset, channel int) abi.Gate[T] {
	return abi.Gate[T]{
		Y: sliceFrom(g.Y, offset), Scale: sliceFrom(g.Scale, channel), Shift: sliceFrom(g.Shift, channel), Low: g.Low,
		High: g.High,
	}
}

// ScaleShift sets dst = src*scale + shift, with a scale and a shift for each channel. dst may alias src.
func ScaleShift[T Float](m *Machine, dst, src, scale, shift []T, axis Axis) {
	ScaleShiftFused(m, dst, src, scale, shift, nil, Activation[T]{}, axis)
}

// ScaleShiftFused sets dst = activation(src*scale + shift + residual). residual may be nil. dst may alias residual or
// src.
func ScaleShiftFused[T Float](m *Machine, dst, src, scale, shift, residual []T, activation Activation[T], axis Axis) {
	combineJob[T]{axis: axis, dst: dst, g: src, a: scale, c: shift, residual: residual, activation: activation}.dispatch(m)
}

// CombineLinear sets dst = g*a + x*b + c, with a, b and c for each channel. dst may alias g or x.
func CombineLinear[T Float](m *Machine, dst, g, x, a, b, c []T, axis Axis) {
	CombineLinearGated(m, dst, nil, g, x, a, b, c, Gate[T]{}, axis)
}

// CombineLinearGated is CombineLinear with g masked by gate. It also writes the masked g to gated, unless that is nil.
// dst and gated may alias g, x or gate.Y.
func CombineLinearGated[T Float](m *Machine, dst, gated, g, x, a, b, c []T, gate Gate[T], axis Axis) {
	x, b = checkLength(x, axis.size()), checkLength(b, axis.Len)
	combineJob[T]{axis: axis, dst: dst, gated: gated, g: g, x: x, a: a, b: b, c: c, gate: gate}.dispatch(m)
}

type combineJob[T Float] struct {
	isa                        ISA
	axis                       Axis
	dst, gated, g, x, residual []T
	a, b, c                    []T
	gate                       Gate[T]
	activation                 Activation[T]
}

func (j combineJob[T]) dispatch(m *Machine) {
	n := j.axis.size()
	j.isa = selectISA[T](m)
	j.dst = checkLength(j.dst, n)
	j.g = checkLength(j.g, n)
	j.a = checkLength(j.a, j.axis.Len)
	j.c = checkLength(j.c, j.axis.Len)
	j.gated, j.residual, j.gate = sliceOptional(j.gated, 0, n), sliceOptional(j.residual, 0, n), j.gate.checkLengths(j.axis)
	m.pool.RunValue(n, grainElements, j)
}

func (j combineJob[T]) Run(_, lo, hi int) {
	if period := j.axis.Len * j.axis.Inner; period%registerTiles[j.isa].Lanes != 0 && shouldWiden(period, hi-lo) {
		j.runWidened(lo, hi)
	} else {
		j.processRange(lo, hi)
	}
}

func (j combineJob[T]) runWidened(lo, hi int) {
	var widened [5]widenedRow[T]
	repeatCount := j.axis.Inner
	j.a, j.b, j.c = widened[0].fill(j.a, repeatCount), widened[1].fill(j.b, repeatCount), widened[2].fill(j.c, repeatCount)
	j.gate.Scale, j.gate.Shift = widened[3].fill(j.gate.Scale, repeatCount), widened[4].fill(j.gate.Shift, repeatCount)
	j.axis = Axis{Len: len(j.a), Inner: 1}
	j.processRange(lo, hi)
}

// deferredActivationSpan is the number of elements that stay in the L1 cache until a deferred activation reads them.
const deferredActivationSpan = 2048

// processRange splits elements lo to hi-1 into matrices whose columns (or rows, if planar) are consecutive channels.
func (j *combineJob[T]) processRange(lo, hi int) {
	a := abi.Combine[T]{Planar: j.axis.Inner > 1, Clamp: j.activation.toClamp()}
	width := j.axis.Len
	span := maxElementsPerCall
	if a.Planar {
		width = j.axis.Inner
	}
	if j.activation.isDeferred() {
		span = deferredActivationSpan
	}
	for ; lo < hi; lo += a.Rows * a.Cols {
		channel, remaining := lo/j.axis.Inner%j.axis.Len, min(hi-lo, span)
		if a.Rows, a.Cols = 1, min(width-lo%width, remaining); a.Cols == width {
			a.Rows = remaining / width
		}
		if a.Planar {
			a.Rows = min(a.Rows, j.axis.Len-channel)
		}
		a.Dst = j.dst[lo:]
		a.Gated = sliceFrom(j.gated, lo)
		a.G = j.g[lo:]
		a.X = sliceFrom(j.x, lo)
		a.Residual = sliceFrom(j.residual, lo)
		a.A, a.B, a.C, a.Gate = j.a[channel:], sliceFrom(j.b, channel), j.c[channel:], j.gate.sliceAt(lo, channel)
		if !tryGeneratedKernel(j.isa, abi.KernelCombine, &a) {
			reference.Combine(&a)
		}
		if j.activation.isDeferred() {
			j.activation.apply(j.isa, a.Dst, singleRow, a.Rows*a.Cols)
		}
	}
}
