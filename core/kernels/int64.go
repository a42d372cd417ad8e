package kernels

// This file holds the int64 kernels. They are exact, and wrap around on overflow.

// MatMulInt64 sets dst to the products of a and b that shape describes.
func MatMulInt64(m *Machine, shape MatMulShape, dst, a, b []int64) {
	grain := computeGrain(grainElements, multiplySizes(shape.N, max(shape.K, 1)))
	m.pool.RunValue(shape.Batch*shape.M, grain, matMulInt64Job{shape, dst, a, b})
}

type matMulInt64Job struct {
	MatMulShape
	dst, a, b []int64
}

func (j matMulInt64Job) Run(_, lo, hi int) {
	rowStride, depthStride := j.K, 1
	if j.TransA {
		rowStride, depthStride = 1, j.M
	}
	for row := lo; row < hi; row++ {
		batch, sums := row/j.M, j.dst[row*j.N:][:j.N]
		start, b := batch*j.M*j.K+row%j.M*rowStride, j.b[batch*j.K*j.N:]
		clear(sums)
		if j.TransB {
			for column := range sums {
				for k, y := range b[column*j.K:][:j.K] {
					sums[column] += j.a[start+k*depthStride] * y
				}
			}
			continue
		}
		for k := range j.K {
			x := j.a[start+k*depthStride]
			for column, y := range b[k*j.N:][:j.N] {
				sums[column] += x * y
			}
		}
	}
}

// forEachTap visits the taps of outputPixel that are not in the padding. Pixel indices span the whole batch.
func (w *Window) forEachTap(outputPixel int, visit func(tap, inputPixel int)) {
	for tap := range volume(w.Kernel) {
		output, offset, inputPixel, stride, isInside := outputPixel, tap, 0, 1, true
		for d := 2; d >= 0; d-- {
			position := output%w.Out[d]*w.Stride[d] + offset%w.Kernel[d]*max(w.Dilate[d], 1) - w.Pad[d]
			isInside = isInside && position >= 0 && position < w.In[d]
			inputPixel, stride = inputPixel+position*stride, stride*w.In[d]
			output, offset = output/w.Out[d], offset/w.Kernel[d]
		}
		if isInside {
			visit(tap, inputPixel+output*stride)
		}
	}
}

// PoolInt64 computes PoolMax or PoolSum of channels-last images. A window entirely in the padding yields emptyValue.
func PoolInt64(s PoolShape, dst, src []int64, emptyValue int64) {
	for pixel := range s.Batch * volume(s.Out) {
		results := dst[pixel*s.Channels:][:s.Channels]
		for i := range results {
			results[i] = emptyValue
		}
		s.forEachTap(pixel, func(_, inputPixel int) {
			for i, x := range src[inputPixel*s.Channels:][:s.Channels] {
				if s.Kind == PoolMax {
					results[i] = max(results[i], x)
				} else {
					results[i] += x
				}
			}
		})
	}
}

// AddConvInt64 adds the convolution of the channels-last images input to output, or, if transposed is true, the
// transposed convolution of output to input. The weights are (OutChannels, InChannels/Groups, taps).
func AddConvInt64(s ConvShape, output, input, weights []int64, transposed bool) {
	tapCount, groupInputs, groupOutputs := volume(s.Kernel), s.InChannels/s.Groups, s.OutChannels/s.Groups
	for pixel := range s.Batch * volume(s.Out) {
		outputs := output[pixel*s.OutChannels:][:s.OutChannels]
		s.forEachTap(pixel, func(tap, inputPixel int) {
			for channel := range outputs {
				inputs := input[inputPixel*s.InChannels+channel/groupOutputs*groupInputs:][:groupInputs]
				for i := range inputs {
					if weight := weights[(channel*groupInputs+i)*tapCount+tap]; transposed {
						inputs[i] += weight * outputs[channel]
					} else {
						outputs[channel] += weight * inputs[i]
					}
				}
			}
		})
	}
}
