package kernels

import (
	"fmt"
	"math"
	"slices"
	"testing"
)

func checkSigns[T Float](r *fixture[T]) {
	rng := newRand(31)
	for _, cols := range []int{0, 1, 17, 511, 512, 513, 1024, 70001} {
		rows := 1 + rng.IntN(3)
		y, g := generateUniform(rng, rows*cols), generateUniform(rng, rows*cols)
		expected := slices.Clone(g)
		for i := range y {
			if y[i] = pickRandom(rng, y[i], y[i], 0, math.NaN(), math.Inf(1)); !(y[i] > 0) {
				expected[i], g[i] = 0, pickRandom(rng, g[i], math.Inf(1))
			}
		}
		signs, gated := slices.Repeat([]uint32{0xdeadbeef}, rows*SignMaskLen(cols)), r.newArray(g)
		PackSignMask(r.m, signs, r.newArray(y), rows, cols)
		ApplySignMask(r.m, gated, gated, signs, rows, cols)
		r.assertRelativeError(fmt.Sprint("the gradient of ", cols, " columns"), expected, gated, 1e-7)
	}
}

func TestSignMaskZeroesGradient(t *testing.T) {
	runOnEachISA(t, "", dtypeChecks{checkSigns[float32], checkSigns[float64]})
}
