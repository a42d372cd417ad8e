package kernels

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
)

type axisCase struct {
	Axis
	x, g, a, b, c                                          []float64
	scaled, combined, sumG, sumGX, mean, variance, softmax []float64
	softmaxGrad                                            []float64
}

const softmaxScale = -4

func newAxisCase(axis Axis) *axisCase {
	rng, n, count := newRand(11), axis.size(), float64(axis.Outer*axis.Inner)
	k := &axisCase{Axis: axis, x: generateUniform(rng, n), g: generateUniform(rng, n)}
	k.a, k.b, k.c = generateUniform(rng, axis.Len), generateUniform(rng, axis.Len), generateUniform(rng, axis.Len)
	channel := func(i int) int { return i / axis.Inner % axis.Len }
	sums := func(divisor float64, term func(i int) float64) []float64 {
		total := make([]float64, axis.Len)
		for i := range n {
			total[channel(i)] += term(i)
		}
		return tabulate(axis.Len, func(c int) float64 { return total[c] / divisor })
	}
	k.scaled = tabulate(n, func(i int) float64 { return k.x[i]*k.a[channel(i)] + k.b[channel(i)] })
	k.combined = tabulate(n, func(i int) float64 { c := channel(i); return k.g[i]*k.a[c] + k.x[i]*k.b[c] + k.c[c] })
	k.sumG = sums(1, func(i int) float64 { return k.g[i] })
	k.sumGX = sums(1, func(i int) float64 { return k.g[i] * (k.x[i] - k.a[channel(i)]) })
	k.mean = sums(count, func(i int) float64 { return k.x[i] })
	k.variance = sums(count, func(i int) float64 { d := k.x[i] - k.mean[channel(i)]; return d * d })

	totals := make([]float64, axis.Outer*axis.Inner)
	softmaxIndex := func(i int) int { return i/axis.Inner/axis.Len*axis.Inner + i%axis.Inner }
	for i, x := range k.x {
		totals[softmaxIndex(i)] += math.Exp(softmaxScale * x)
	}
	k.softmax = tabulate(n, func(i int) float64 { return math.Exp(softmaxScale*k.x[i]) / totals[softmaxIndex(i)] })
	clear(totals)
	for i, y := range k.softmax {
		totals[softmaxIndex(i)] += y * k.g[i]
	}
	k.softmaxGrad = tabulate(n, func(i int) float64 {
		return softmaxScale * k.softmax[i] * (k.g[i] - totals[softmaxIndex(i)])
	})
	return k
}

func checkAxis[T Float](r *fixture[T], k *axisCase) {
	const tolerance = 1e-5
	x, g, a, b, c := r.newArray(k.x), r.newArray(k.g), r.newArray(k.a), r.newArray(k.b), r.newArray(k.c)
	firstOutput, secondOutput := r.newNaNArray(k.Len), r.newNaNArray(k.Len)
	Sum(r.m, firstOutput, g, k.Axis)
	r.assertRelativeError("sum", k.sumG, firstOutput, tolerance)
	ComputeMoments(r.m, firstOutput, secondOutput, x, k.Axis)
	r.assertRelativeError("mean", k.mean, firstOutput, tolerance)
	r.assertRelativeError("variance", k.variance, secondOutput, tolerance)
	SumProducts(r.m, firstOutput, secondOutput, g, x, a, k.Axis)
	r.assertRelativeError("sumG", k.sumG, firstOutput, tolerance)
	r.assertRelativeError("sumGX", k.sumGX, secondOutput, tolerance)

	dst := r.newNaNArray(len(x))
	ScaleShift(r.m, dst, x, a, b, k.Axis)
	r.assertRelativeError("scaled", k.scaled, dst, tolerance)
	CombineLinear(r.m, g, g, x, a, b, c, k.Axis)
	r.assertRelativeError("combined", k.combined, g, tolerance)
	Softmax(r.m, dst, x, k.Axis, softmaxScale)
	r.assertRelativeError("softmax", k.softmax, dst, tolerance)
	Softmax(r.m, x, x, k.Axis, softmaxScale)
	r.assertRelativeError("softmax in place", k.softmax, x, tolerance)
	SoftmaxGrad(r.m, x, r.newArray(k.g), x, k.Axis, softmaxScale)
	r.assertRelativeError("softmax's gradient", k.softmaxGrad, x, 10*tolerance)
	checkGated(r, k)
}

func checkGated[T Float](r *fixture[T], k *axisCase) {
	const tolerance = 1e-5
	n, channel := k.size(), func(i int) int { return i / k.Inner % k.Len }
	x, g, a, b, c := r.newArray(k.x), r.newArray(k.g), r.newArray(k.a), r.newArray(k.b), r.newArray(k.c)
	for _, op := range []UnaryOp{Relu, Tanh} {
		sum := r.newArray(k.g)
		ScaleShiftFused(r.m, sum, x, a, b, sum, Activation[T]{Op: op, Enabled: true}, k.Axis)
		r.assertRelativeError("with a residual", tabulate(n, func(i int) float64 { return unaryFormulas[op](k.scaled[i] + k.g[i]) }), sum, tolerance)
	}

	y := r.newNaNArray(n)
	ScaleShiftFused(r.m, y, x, a, b, nil, Activation[T]{Clip, testP, testQ, true}, k.Axis)
	r.assertRelativeError("clipped", tabulate(n, func(i int) float64 { return unaryFormulas[Clip](k.scaled[i]) }), y, tolerance)
	gated := tabulate(n, func(i int) float64 {
		if y[i] > testP && y[i] < testQ {
			return k.g[i]
		}
		return 0
	})
	sumG, sumGX := make([]float64, k.Len), make([]float64, k.Len)
	for i, g := range gated {
		sumG[channel(i)] += g
		sumGX[channel(i)] += g * (k.x[i] - k.a[channel(i)])
	}
	combined := tabulate(n, func(i int) float64 { return k.combined[i] + (gated[i]-k.g[i])*k.a[channel(i)] })
	for _, gate := range []Gate[T]{{y, nil, nil, testP, testQ}, {x, a, b, testP, testQ}} {
		firstOutput := r.newNaNArray(k.Len)
		secondOutput := r.newNaNArray(k.Len)
		dst := r.newNaNArray(n)
		gatedGrad := r.newArray(k.g)
		SumProductsGated(r.m, firstOutput, secondOutput, g, x, a, gate, k.Axis)
		margin := tolerance * math.Sqrt(float64(k.Outer*k.Inner)) // absolute, because the sum may cancel to near zero
		r.assertAbsoluteError("gated sumG", sumG, firstOutput, margin)
		r.assertAbsoluteError("gated sumGX", sumGX, secondOutput, margin)
		CombineLinearGated(r.m, dst, gatedGrad, gatedGrad, x, a, b, c, gate, k.Axis)
		r.assertRelativeError("gated", gated, gatedGrad, 0)
		r.assertRelativeError("gated and combined", combined, dst, tolerance)
	}
}

func TestAxisKernels(t *testing.T) {
	axes := []Axis{
		{25_001, 3, 1}, {800, 70, 1}, {3, 600, 1}, {2, 3, 9000}, {300, 20, 4}, {900, 3, 2}, {1, 300, 130}, {1, 50_000, 1},
		{1, 2, 20_001}, {600, 2, 1}, {0, 3, 2}, {2, 0, 3}, {2, 3, 0},
	}
	rng := newRand(12)
	for _, n := range boundarySizes {
		axes = append(axes, Axis{pickRandom(rng, 1, 16, 35), n, 1}, Axis{1 + rng.IntN(3), 1 + rng.IntN(5), n})
	}
	for _, axis := range axes {
		k := newAxisCase(axis)
		runOnEachISA(t, axis, dtypeChecks{
			func(r *fixture[float32]) { checkAxis(r, k) }, func(r *fixture[float64]) { checkAxis(r, k) },
		})
	}
}

func TestMomentsAreAccurateWithLargeMean(t *testing.T) {
	const n = 1 << 21
	x := make([]float32, n)
	for i := range x {
		x[i] = 10_000.25 + float32(i/2%2) // every other element gives the same moments as all of them
	}
	for _, m := range getTestMachines(t) {
		for _, axis := range []Axis{{n / 2, 2, 1}, {1, 2, n / 2}} {
			mean, variance := make([]float32, 2), make([]float32, 2)
			ComputeMoments(m, mean, variance, x, axis)
			assert.InDeltaSlice(t, []float32{10_000.75, 10_000.75}, mean, 1e-3)
			assert.InDeltaSlice(t, []float32{0.25, 0.25}, variance, 1e-6)
		}
	}
}

func TestMomentsWithUnrepresentativeSample(t *testing.T) {
	const n = 1 << 16
	x := make([]float32, 2*n)
	for i := range x {
		x[i] = 1000
	}
	x[1], x[2*n-1], x[2*n-2] = float32(math.Inf(1)), float32(math.Inf(-1)), 1000+n
	for _, m := range getTestMachines(t) {
		mean, variance := make([]float32, 2), make([]float32, 2)
		ComputeMoments(m, mean, variance, x, Axis{n, 2, 1})
		assert.InDelta(t, 1001, mean[0], 1e-3)
		assert.InEpsilon(t, n-1, variance[0], 1e-5)
		assert.True(t, math.IsNaN(float64(mean[1])))
	}
}

func checkNonFiniteInputs[T Float](r *fixture[T]) {
	inf, nan := math.Inf(1), math.NaN()
	for _, c := range [][2][]float64{
		{{1000, 1000, -1e9}, {0.5, 0.5, 0}}, {{-inf, -3, -inf}, {0, 1, 0}},
		{{1, nan, 2}, {nan, nan, nan}}, {{1, inf, 2}, {nan, nan, nan}}, {{-inf, -inf, -inf}, {nan, nan, nan}},
	} {
		row := r.newArray(c[0])
		Softmax(r.m, row, row, Axis{1, 3, 1}, 1)
		r.assertRelativeError("row", c[1], row, 1e-6)
		duplicate := func(x []float64) []float64 { return tabulate(6, func(i int) float64 { return x[i/2] }) }
		columns := r.newArray(duplicate(c[0]))
		Softmax(r.m, columns, columns, Axis{1, 3, 2}, 1)
		r.assertRelativeError("columns", duplicate(c[1]), columns, 1e-6)
	}
	mean, variance := r.newNaNArray(3), r.newNaNArray(3)
	ComputeMoments(r.m, mean, variance, r.newArray([]float64{inf, nan, 1, 0, 0, 3}), Axis{2, 3, 1})
	r.assertRelativeError("mean", []float64{inf, nan, 2}, mean, 0)
	r.assertRelativeError("variance", []float64{nan, nan, 1}, variance, 0)

	maxima := r.newNaNArray(3)
	NewPool[T](r.m, PoolShape{Batch: 3, Channels: 1, Window: newSquareWindow(2, 2, 1, 0)}).
		Run(maxima, r.newArray([]float64{nan, 2, 1, 3, 1, 2, 3, nan, -inf, -inf, -inf, -inf}))
	r.assertRelativeError("maximum", []float64{nan, nan, -inf}, maxima, 0)
}

func TestNaNAndInfinity(t *testing.T) {
	runOnEachISA(t, "", dtypeChecks{checkNonFiniteInputs[float32], checkNonFiniteInputs[float64]})
}
