package kernels

import (
	"math"
	"math/rand/v2"
	"testing"
)

type poolCase struct {
	PoolShape
	src, dDst, dst, dSrc []float64
}

func testPool(t *testing.T, rng *rand.Rand, s PoolShape) {
	in, out := s.Batch*volume(s.In)*s.Channels, s.Batch*volume(s.Out)*s.Channels
	c := poolCase{s, generateUniform(rng, in), generateUniform(rng, out), make([]float64, out), make([]float64, in)}
	for i, x := range c.src {
		c.src[i] = math.Round(4 * x) // creates ties between maxima
	}
	divisorWindow := s.Window
	if s.Kind == PoolAverage {
		for d := range divisorWindow.In {
			divisorWindow.In[d], divisorWindow.Pad[d] = s.In[d]+s.Pad[d]+s.PadEnd[d], 0
		}
	}
	for i := range c.dst {
		var inputs []int
		forEachValidTap(s.Window, i/s.Channels, func(_, pixel int) {
			inputs = append(inputs, pixel*s.Channels+i%s.Channels)
		})
		divisor := 1.0
		switch {
		case s.Kind == PoolMax && len(inputs) == 0:
			c.dst[i] = -math.MaxFloat32
		case s.Kind == PoolMax:
			for _, offset := range inputs[1:] {
				if c.src[offset] > c.src[inputs[0]] {
					inputs[0] = offset
				}
			}
			inputs = inputs[:1]
		case s.Kind != PoolSum:
			divisor = 0
			forEachValidTap(divisorWindow, i/s.Channels, func(_, _ int) { divisor++ })
		}
		for _, offset := range inputs {
			c.dst[i] += c.src[offset] / divisor
			c.dSrc[offset] += c.dDst[i] / divisor
		}
	}
	runOnEachISA(t, s, dtypeChecks{
		func(r *fixture[float32]) { checkPool(r, &c) }, func(r *fixture[float64]) { checkPool(r, &c) },
	})
}

func checkPool[T Float](r *fixture[T], c *poolCase) {
	p, src, dst, dSrc := NewPool[T](r.m, c.PoolShape), r.newArray(c.src), r.newNaNArray(len(c.dst)), r.newNaNArray(len(c.src))
	p.Run(dst, src)
	r.assertRelativeError("dst by "+p.Name(), c.dst, dst, 1e-6)
	if c.Kind != PoolMax {
		src, dst = nil, nil
	}
	p.Grad(dSrc, r.newArray(c.dDst), src, dst)
	r.assertRelativeError("dSrc", c.dSrc, dSrc, 1e-6)
	if c.Kind == PoolMax && volume(c.Kernel) <= MaxArgMaxTaps {
		taps, dSrc := make([]uint32, c.Batch*ArgMaxLen(volume(c.Out)*c.Channels)), r.newNaNArray(len(c.src))
		p.PackArgMax(taps, src, dst, r.newNaNArray(p.ArgMaxWorkspace()))
		p.GradFromArgMax(dSrc, r.newArray(c.dDst), taps, r.newNaNArray(p.ArgMaxWorkspace()))
		r.assertRelativeError("dSrc by indices", c.dSrc, dSrc, 1e-6)
	}
}

func TestPool(t *testing.T) {
	rng := newRand(5)
	for i := range scaleSampleCount(200) {
		s := PoolShape{Batch: 1 + rng.IntN(3), Channels: pickRandom(rng, boundarySizes...), Kind: PoolKind(i % 4)}
		s.Window, s.PadEnd = newRandomWindow(rng)
		testPool(t, rng, s)
	}
	for _, kind := range []PoolKind{PoolMax, PoolAverage} {
		for _, s := range []PoolShape{
			{Batch: 5, Channels: 33, Window: newSquareWindow(30, 3, 2, 1), PadEnd: [3]int{0, 1, 1}},
			{Batch: 2, Channels: 200, Window: newSquareWindow(7, 7, 1, 0)},
			{Batch: 0, Channels: 2, Window: newSquareWindow(4, 2, 2, 0)},
			{Batch: 2, Channels: 0, Window: newSquareWindow(4, 2, 2, 0)},
			{Batch: 2, Channels: 2, Window: newSquareWindow(0, 1, 1, 1)},
			{Batch: 2, Channels: 2, Window: newSquareWindow(2, 3, 1, 0)},
		} {
			s.Kind = kind
			testPool(t, rng, s)
		}
	}
}
