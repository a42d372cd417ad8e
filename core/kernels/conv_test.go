package kernels

import (
	"math/rand/v2"
	"slices"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
)

func newSquareWindow(in, kernel, stride, pad int) Window {
	toDims := func(n, unused int) [3]int { return [3]int{unused, n, n} }
	return Window{
		In: toDims(in, 1), Out: toDims((in+2*pad-kernel)/stride+1, 1), Kernel: toDims(kernel, 1),
		Stride: toDims(stride, 1), Dilate: toDims(1, 1), Pad: toDims(pad, 0),
	}
}

// newRandomWindow returns a window with asymmetric padding, which may exceed the kernel, and sometimes a rounded-up
// output size.
func newRandomWindow(rng *rand.Rand) (w Window, padEnd [3]int) {
	w = newSquareWindow(1, 1, 1, 0)
	rank := pickRandom(rng, 1, 2, 2, 3)
	for d := 3 - rank; d < 3; d++ {
		w.In[d], w.Kernel[d] = 1+rng.IntN([]int{1: 40, 11, 5}[rank]), 1+rng.IntN(5-rank/2)
		w.Stride[d], w.Dilate[d] = pickRandom(rng, 1, 1, 2, 3, 4), pickRandom(rng, 1, 1, 1, 2, 3)
		w.Pad[d], padEnd[d] = pickRandom(rng, 0, 0, 1, 1, 2, 3), rng.IntN(3)
		slack := max(w.In[d]+w.Pad[d]+padEnd[d]-(w.Kernel[d]-1)*w.Dilate[d]-1, 0)
		w.Out[d] = (slack+rng.IntN(w.Stride[d]))/w.Stride[d] + 1
	}
	return w, padEnd
}

// forEachValidTap visits the input pixels of output pixel o in row-major order. Pixel indices span the whole batch.
func forEachValidTap(w Window, o int, visit func(tap, in int)) {
	unravel := func(i int, size [3]int) [3]int {
		return [3]int{i / size[2] / size[1], i / size[2] % size[1], i % size[2]}
	}
	offset := unravel(o%volume(w.Out), w.Out)
taps:
	for tap := range volume(w.Kernel) {
		in := o / volume(w.Out)
		for d, k := range unravel(tap, w.Kernel) {
			i := offset[d]*w.Stride[d] + k*w.Dilate[d] - w.Pad[d]
			if i < 0 || i >= w.In[d] {
				continue taps
			}
			in = in*w.In[d] + i
		}
		visit(tap, in)
	}
}

type convCase struct {
	ConvShape
	src, weights, dDst, bias, gradBias []float64
	dst, dSrc, dWeights                []float64
	tolerance                          float64
}

func repeatToLength(row []float64, n int) []float64 {
	result := make([]float64, n)
	for offset := 0; len(row) > 0 && offset < n; offset += len(row) {
		copy(result[offset:], row)
	}
	return result
}

// testConv inserts specialValues at random indices of the input and the output gradient.
func testConv(t *testing.T, rng *rand.Rand, s ConvShape, tolerance float64, specialValues ...float64) {
	c := convCase{
		ConvShape: s, src: generateUniform(rng, s.inLen()), weights: generateUniform(rng, s.weightsLen()),
		dDst: generateUniform(rng, s.outLen()),
		bias: generateUniformOrNil(rng, s.OutChannels), gradBias: generateUniformOrNil(rng, s.InChannels),
		tolerance: tolerance,
	}
	for _, x := range specialValues {
		c.src[rng.IntN(len(c.src))], c.dDst[rng.IntN(len(c.dDst))] = x, x
	}
	c.dst, c.dSrc = repeatToLength(c.bias, s.outLen()), repeatToLength(c.gradBias, s.inLen())
	c.dWeights = make([]float64, s.weightsLen())
	inputs, outputs, taps := s.InChannels/s.Groups, s.OutChannels/s.Groups, volume(s.Kernel)
	for o := range s.Batch * volume(s.Out) {
		forEachValidTap(s.Window, o, func(tap, pixel int) {
			for oc := range s.OutChannels {
				out, in := o*s.OutChannels+oc, pixel*s.InChannels+oc/outputs*inputs
				for ic := range inputs {
					w := (oc*inputs+ic)*taps + tap
					c.dst[out] += c.src[in+ic] * c.weights[w]
					c.dSrc[in+ic] += c.dDst[out] * c.weights[w]
					c.dWeights[w] += c.dDst[out] * c.src[in+ic]
				}
			}
		})
	}
	runOnEachISA(t, s, dtypeChecks{
		func(r *fixture[float32]) { checkConv(r, &c) }, func(r *fixture[float64]) { checkConv(r, &c) },
	})
}

func checkConv[T Float](r *fixture[T], c *convCase) {
	src, weights, dDst := r.newArray(c.src), r.newArray(c.weights), r.newArray(c.dDst)
	run := func(name string, p *convolution[T], in []T, bias, expected []float64) {
		packed, out := r.newNaNArray(p.PackedLen()), r.newNaNArray(len(expected))
		p.Pack(packed, weights)
		p.Run(out, in, packed, r.newArray(bias), r.newNaNArray(p.Workspace()))
		r.assertRelativeError(name+" by "+p.Name(), expected, out, c.tolerance)
	}
	run("dst", &NewConv[T](r.m, c.ConvShape).convolution, src, c.bias, c.dst)
	run("dSrc", &NewConvGradData[T](r.m, c.ConvShape).convolution, dDst, c.gradBias, c.dSrc)

	s := c.ConvShape
	s.OutPixelStride = s.OutChannels + s.Batch%2*3
	conv := NewConv[T](r.m, s)
	toOffset := func(i int) int { return i/s.OutChannels*s.OutPixelStride + i%s.OutChannels }
	checkFused(r, c.dst, c.bias, s.OutChannels, toOffset, 2*c.tolerance, func(dst, scale []T, e Epilogue[T]) {
		packed := r.newNaNArray(conv.PackedLen())
		conv.PackScaled(packed, weights, scale)
		conv.RunFused(dst, src, packed, e, r.newNaNArray(conv.Workspace()))
	})

	p, dWeights := NewConvGradWeights[T](r.m, c.ConvShape), r.newNaNArray(len(weights))
	p.Run(dWeights, src, dDst, r.newNaNArray(p.Workspace()))
	r.assertRelativeError("dWeights by "+p.Name(), c.dWeights, dWeights, c.tolerance)
}

func TestConvOnRandomShapes(t *testing.T) {
	rng := newRand(1)
	for caseCount := 0; caseCount < scaleSampleCount(300); {
		s := ConvShape{Batch: 1 + rng.IntN(3), Groups: pickRandom(rng, 1, 1, 1, 2, 3), Algorithm: ConvDirect}
		s.Window, _ = newRandomWindow(rng)
		s.InChannels, s.OutChannels = s.Groups*pickRandom(rng, boundarySizes...), s.Groups*pickRandom(rng, boundarySizes...)
		if rng.IntN(4) == 0 {
			s.Groups = pickRandom(rng, boundarySizes...)
			s.InChannels, s.OutChannels = s.Groups, s.Groups*pickRandom(rng, 1, 1, 1, 2)
		}
		if s.Batch*volume(s.Out)*s.weightsLen() < 300_000 {
			testConv(t, rng, s, 3e-6)
			caseCount++
		}
	}
}

func TestConvInBlocks(t *testing.T) {
	longRow := newSquareWindow(1, 1, 1, 0)
	longRow.In[2], longRow.Out[2], longRow.Kernel[2], longRow.Pad[2] = 1000, 1000, 3, 1
	for _, s := range []ConvShape{
		{Batch: 2, InChannels: 3, OutChannels: 20, Groups: 1, Window: newSquareWindow(45, 7, 2, 3)},
		{Batch: 1, InChannels: 130, OutChannels: 140, Groups: 1, Window: newSquareWindow(5, 3, 1, 1)},
		{Batch: 9, InChannels: 210, OutChannels: 70, Groups: 1, Window: newSquareWindow(5, 1, 1, 0)},
		{Batch: 30, InChannels: 1, OutChannels: 6, Groups: 1, Window: newSquareWindow(16, 5, 1, 0)},
		{Batch: 3, InChannels: 300, OutChannels: 300, Groups: 300, Window: newSquareWindow(15, 3, 1, 1)},
		newConvShape(5, 20, 20, 20, 50, 3, 1), newConvShape(2, 27, 27, 27, 14, 5, 1), newConvShape(7, 64, 64, 64, 23, 3, 2),
		{Batch: 2, InChannels: 8, OutChannels: 36, Groups: 2, Window: longRow},
	} {
		s.Algorithm = ConvDirect
		testConv(t, newRand(2), s, 3e-6)
	}
}

func TestWinograd(t *testing.T) {
	rng := newRand(3)
	for caseCount := 0; caseCount < scaleSampleCount(60); {
		s := ConvShape{
			Batch: 1 + rng.IntN(3), InChannels: pickRandom(rng, boundarySizes...),
			OutChannels: pickRandom(rng, boundarySizes...),
			Groups:      1, Window: newSquareWindow(3, 3, 1, 0), Algorithm: pickRandom(rng, ConvWinograd2, ConvWinograd4),
		}
		if caseCount%4 == 0 {
			s.Window, s.Algorithm = newSquareWindow(5, 5, 1, 0), ConvWinograd2
		}
		if rng.IntN(3) == 0 {
			s.Kernel[1+rng.IntN(2)] = 1
		}
		for d := 1; d < 3; d++ {
			s.In[d], s.Pad[d] = 1+rng.IntN(20), pickRandom(rng, 0, 1, 1, 1, 2, 7)
			s.Out[d] = max(s.In[d]+s.Pad[d]+pickRandom(rng, 0, 1, 1, 7)-s.Kernel[d]+1, 1)
		}
		if s.Batch*volume(s.Out)*s.weightsLen() < 1_500_000 {
			testConv(t, rng, s, 1e-5, pickRandom(rng, nil, nil, specialValues[:1], specialValues[1:2], specialValues[:3])...)
			caseCount++
		}
	}
	s := newConvShape(1, 24, 136, 1, 25, 3, 1)
	s.Algorithm = ConvWinograd4
	assert.Contains(t, NewConv[float32](getTestMachines(t)[0], s).Name(), "Winograd F(4×4")
	testConv(t, rng, s, 1e-5)
}

func TestWinogradErrorWithManyInputChannels(t *testing.T) {
	m, s := getTestMachines(t)[0], newConvShape(1, 512, 32, 1, 8, 3, 1)
	src, weights := newAlignedRandom(s.inLen()), newAlignedRandom(s.weightsLen())
	ApplyUnary(m, Relu, src, src, 0, 0)
	run := func(algorithm ConvAlgorithm) []float32 {
		s.Algorithm = algorithm
		p, dst := NewConv[float32](m, s), make([]float32, s.outLen())
		packed := make([]float32, p.PackedLen())
		p.Pack(packed, weights)
		p.Run(dst, src, packed, nil, make([]float32, p.Workspace()))
		return dst
	}
	expected := run(ConvDirect)
	assert.InDeltaSlice(t, expected, run(ConvWinograd4), 1e-5*float64(slices.Max(expected)))
}

func TestCostModel(t *testing.T) {
	m, widened, small := getTestMachines(t)[0], newConvShape(1, 64, 64, 1, 56, 3, 1), newConvShape(1, 512, 512, 1, 4, 3, 1)
	if m.ISA() == Go {
		t.Skip("the reference kernels always use the direct algorithm")
	}
	assert.Contains(t, NewConv[float32](m, widened).Name(), "Winograd F(4×4")
	assert.Contains(t, NewConvGradData[float32](m, widened).Name(), "Winograd F(4×4")
	assert.Contains(t, NewConvGradWeights[float32](m, widened).Name(), "Winograd F(4×4")
	assert.Equal(t, "direct", NewConv[float64](m, widened).Name())
	small.Training, widened.Algorithm = true, ConvDirect
	strided := newConvShape(1, 64, 64, 1, 56, 3, 2)
	strided.Algorithm = ConvWinograd4
	for _, s := range []ConvShape{widened, small, strided, newConvShape(1, 3, 64, 1, 224, 3, 1)} {
		assert.Equal(t, "direct", NewConv[float32](m, s).Name(), "%+v", s)
	}
}

func TestConcurrentRunsAreBitIdentical(t *testing.T) {
	m, s := getTestMachines(t)[1], newConvShape(4, 24, 24, 1, 16, 3, 1)
	conv, grad := NewConv[float32](m, s), NewConvGradWeights[float32](m, s)
	src, packed := newAlignedRandom(s.inLen()), make([]float32, conv.PackedLen())
	conv.Pack(packed, newAlignedRandom(s.weightsLen()))
	step := func() []float32 {
		dst, dWeights := make([]float32, s.outLen()), make([]float32, s.weightsLen())
		conv.Run(dst, src, packed, nil, make([]float32, conv.Workspace()))
		grad.Run(dWeights, src, dst, make([]float32, grad.Workspace()))
		return dWeights
	}
	expected := step()
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() { assert.Equal(t, expected, step()) })
	}
	callers.Wait()
}

func TestConvOnEmptyShapes(t *testing.T) {
	onlyPadding, noOutput, noTaps := newSquareWindow(0, 1, 1, 1), newSquareWindow(2, 3, 1, 0), newSquareWindow(2, 0, 1, 0)
	for _, s := range []ConvShape{
		{Batch: 0, InChannels: 2, OutChannels: 3, Groups: 1, Window: newSquareWindow(4, 3, 1, 1)},
		{Batch: 1, InChannels: 0, OutChannels: 3, Groups: 1, Window: newSquareWindow(4, 3, 1, 1)},
		{Batch: 1, InChannels: 2, OutChannels: 0, Groups: 1, Window: newSquareWindow(4, 3, 1, 1)},
		{Batch: 0, InChannels: 2, OutChannels: 2, Groups: 2, Window: newSquareWindow(4, 3, 1, 1)},
		{Batch: 1, InChannels: 2, OutChannels: 3, Groups: 1, Window: onlyPadding},
		{Batch: 1, InChannels: 2, OutChannels: 3, Groups: 1, Window: noOutput},
		{Batch: 1, InChannels: 2, OutChannels: 3, Groups: 1, Window: noTaps},
	} {
		testConv(t, newRand(4), s, 0)
	}
}

func TestWorkspaceIsIndependentOfImageSize(t *testing.T) {
	m := getTestMachines(t)[0]
	s := ConvShape{Batch: 1 << 16, InChannels: 256, OutChannels: 256, Groups: 1, Window: newSquareWindow(1<<16, 3, 1, 1)}
	for _, elements := range []int{
		NewConv[float32](m, s).Workspace(), NewConvGradData[float32](m, s).Workspace(),
		NewConvGradWeights[float32](m, s).Workspace(),
		NewMatMul[float32](m, MatMulShape{Batch: 1, M: 1 << 30, N: 1 << 30, K: 1 << 30}).Workspace(),
	} {
		assert.Less(t, elements, 1<<19)
	}
}
