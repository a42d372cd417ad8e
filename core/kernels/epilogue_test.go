package kernels

import (
	"math"
	"slices"
)

// scatterValues stores values[i] at toOffset(i), and NaN in the gaps.
func scatterValues(values []float64, toOffset func(int) int) []float64 {
	if len(values) == 0 {
		return nil
	}
	result := slices.Repeat([]float64{math.NaN()}, toOffset(len(values)-1)+1)
	for i, x := range values {
		result[toOffset(i)] = x
	}
	return result
}

// checkFused tests a random scale and epilogue, seeded by the sizes, on an operation whose output with bias is biased.
func checkFused[T Float](
	r *fixture[T], biased, bias []float64, channels int, toOffset func(int) int, tolerance float64,
	run func(dst, scale []T, e Epilogue[T]),
) {
	rng := newRand(uint64(len(biased) + channels))
	scale, residual := generateUniformOrNil(rng, channels), generateUniformOrNil(rng, len(biased))
	e := Epilogue[T]{Bias: r.newArray(bias), Residual: r.newArray(scatterValues(residual, toOffset))}
	e.Activation = Activation[T]{pickRandom(rng, Relu, Clip, LeakyRelu, Affine), testP, testQ, rng.IntN(5) > 0}
	expected, offsets, largest := slices.Clone(biased), repeatToLength(bias, len(biased)), 1.0
	for i := range expected {
		if scale != nil {
			expected[i] = (expected[i]-offsets[i])*scale[i%channels] + offsets[i]
		}
		if residual != nil {
			expected[i] += residual[i]
		}
		if size := math.Abs(expected[i]); size < math.MaxFloat32 {
			largest = max(largest, size)
		}
		if e.Activation.Enabled {
			expected[i] = unaryFormulas[e.Activation.Op](expected[i])
		}
	}
	expected = scatterValues(expected, toOffset)
	dst := r.newNaNArray(len(expected))
	if residual != nil && rng.IntN(2) == 0 {
		dst = e.Residual
	}
	run(dst, r.newArray(scale), e)
	r.assertAbsoluteError("fused", expected, dst, max(tolerance, 1e-6)*largest)
}
