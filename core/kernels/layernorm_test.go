package kernels

import (
	"math"
	"testing"
)

func checkLayerNorm[T Float](r *fixture[T], rows, cols int) {
	const eps, offset, tolerance = 0.125, 64, 1e-4
	rng := newRand(13)
	x, g, gamma, beta := generateUniform(rng, rows*cols), generateUniform(rng, rows*cols), generateUniform(rng, cols), generateUniform(rng, cols)
	y, dx, mean, deviation := make([]float64, len(x)), make([]float64, len(x)), make([]float64, rows), make([]float64, rows)
	dGamma, dBeta := make([]float64, cols), make([]float64, cols)
	for i := range x {
		x[i] = float64(float32(x[i] + offset))
	}
	for row := range rows {
		average := func(term func(offset, c int) float64) (sum float64) {
			for c := range cols {
				sum += term(row*cols+c, c)
			}
			return sum / float64(cols)
		}
		mean[row] = average(func(offset, _ int) float64 { return x[offset] })
		deviation[row] = math.Sqrt(eps + average(func(offset, _ int) float64 { d := x[offset] - mean[row]; return d * d }))
		normal := func(offset int) float64 { return (x[offset] - mean[row]) / deviation[row] }
		meanGrad := average(func(offset, c int) float64 { return g[offset] * gamma[c] })
		meanGradDotNormalized := average(func(offset, c int) float64 { return g[offset] * gamma[c] * normal(offset) })
		for c := range cols {
			offset := row*cols + c
			y[offset] = normal(offset)*gamma[c] + beta[c]
			dx[offset] = (g[offset]*gamma[c] - meanGrad - normal(offset)*meanGradDotNormalized) / deviation[row]
			dGamma[c], dBeta[c] = dGamma[c]+g[offset]*normal(offset), dBeta[c]+g[offset]
		}
	}

	dst, means, deviations := r.newArray(x), r.newNaNArray(rows), r.newNaNArray(rows)
	LayerNorm(r.m, dst, means, deviations, dst, r.newArray(gamma), r.newArray(beta), eps)
	r.assertRelativeError("y", y, dst, tolerance)
	r.assertRelativeError("mean", mean, means, 2e-7)
	r.assertRelativeError("deviation", deviation, deviations, 1e-5)
	dst, firstOutput, secondOutput := r.newArray(g), r.newNaNArray(cols), r.newNaNArray(cols)
	LayerNormGrad(r.m, dst, firstOutput, secondOutput, dst, r.newArray(x), r.newArray(gamma), means, deviations)
	r.assertAbsoluteError("dx", dx, dst, tolerance)
	r.assertRelativeError("dGamma", dGamma, firstOutput, tolerance)
	r.assertRelativeError("dBeta", dBeta, secondOutput, tolerance)
}

func TestLayerNorm(t *testing.T) {
	sizes := [][2]int{{0, 5}, {2, 0}, {700, 100}, {2, 9000}}
	for i, cols := range boundarySizes {
		sizes = append(sizes, [2]int{1 + i%4, cols})
	}
	for _, s := range sizes {
		runOnEachISA(t, s, dtypeChecks{
			func(r *fixture[float32]) { checkLayerNorm(r, s[0], s[1]) },
			func(r *fixture[float64]) { checkLayerNorm(r, s[0], s[1]) },
		})
	}
}
