package kernels

import (
	"math/rand/v2"
	"testing"
)

// newRandomStack returns a chain of 2-D layer shapes. Groups == 0 denotes pooling.
func newRandomStack(rng *rand.Rand) (shapes []ConvShape) {
	batch, channels, size := 1+rng.IntN(3), pickRandom(rng, 3, 8, 20), [3]int{1, 1 + rng.IntN(60), 1 + rng.IntN(24)}
	for range 2 + rng.IntN(MaxStackLayers-1) {
		w := newSquareWindow(1, 1, 1, 0)
		for d := 1; d < 3; d++ {
			w.In[d] = size[d]
			w.Kernel[d] = pickRandom(rng, 1, 1, 2, 3, 3)
			w.Stride[d] = pickRandom(rng, 1, 1, 2, 3)
			w.Dilate[d] = pickRandom(rng, 1, 1, 2)
			w.Pad[d] = pickRandom(rng, 0, 1, 1, 3)
			w.Out[d] = max(size[d]+w.Pad[d]+rng.IntN(4)-(w.Kernel[d]-1)*w.Dilate[d]-1, 0)/w.Stride[d] + 1
		}
		s := ConvShape{Batch: batch, InChannels: channels, OutChannels: channels, Window: w, Algorithm: ConvDirect}
		if s.Groups = pickRandom(rng, 0, 1, 1, channels); s.Groups == 1 {
			s.OutChannels = pickRandom(rng, 5, 16, 70)
		}
		shapes, channels, size = append(shapes, s), s.OutChannels, w.Out
	}
	return shapes
}

func checkStack[T Float](r *fixture[T], shapes []ConvShape) {
	rng := newRand(uint64(shapes[0].inLen()))
	src := r.newArray(generateUniform(rng, shapes[0].inLen()))
	var layers []Layer[T]
	var calls [MaxStackLayers]LayerArgs[T]
	expected := src
	for i, s := range shapes {
		in := expected
		expected = r.newNaNArray(s.outLen())
		if s.Groups == 0 {
			pool := NewPool[T](r.m, PoolShape{
				Batch: s.Batch, Channels: s.InChannels, Window: s.Window, Kind: PoolAverageExcludePad,
			})
			pool.Run(expected, in)
			layers = append(layers, pool)
			continue
		}
		conv, c := NewConv[T](r.m, s), &calls[i]
		c.Packed, c.Epilogue.Bias = r.newNaNArray(conv.PackedLen()), r.newArray(generateUniformOrNil(rng, s.OutChannels))
		if c.Epilogue.Activation = (Activation[T]{pickRandom(rng, Relu, LeakyRelu), testP, 0, true}); i == len(shapes)-1 {
			c.Epilogue.Residual = r.newArray(generateUniformOrNil(rng, len(expected)))
		}
		conv.Pack(c.Packed, r.newArray(generateUniform(rng, s.weightsLen())))
		conv.RunFused(expected, in, c.Packed, c.Epilogue, nil)
		layers = append(layers, conv)
	}
	stack, actual, expected64 := NewStack(r.m, layers...), r.newNaNArray(len(expected)), make([]float64, len(expected))
	stack.Run(actual, src, &calls, r.newNaNArray(stack.Workspace()))
	for i, x := range expected {
		expected64[i] = float64(x)
	}
	r.assertRelativeError(stack.Name(), expected64, actual, 1e-6)
}

func TestStackMatchesUnfusedLayers(t *testing.T) {
	rng := newRand(7)
	for range scaleSampleCount(60) {
		shapes := newRandomStack(rng)
		runOnEachISA(t, shapes, dtypeChecks{
			func(r *fixture[float32]) { checkStack(r, shapes) }, func(r *fixture[float64]) { checkStack(r, shapes) },
		})
	}
}
