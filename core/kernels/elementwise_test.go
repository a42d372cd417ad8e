package kernels

import (
	"fmt"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
)

const testP, testQ = -0.25, 0.5

func computePRelu(x, slope float64) float64 {
	if x > 0 {
		return x
	}
	return x * slope
}

func computeReluGrad(g, y float64) float64 {
	if y > 0 {
		return g
	}
	return 0
}

var unaryFormulas = []func(x float64) float64{
	Relu:      func(x float64) float64 { return max(x, 0) },
	LeakyRelu: func(x float64) float64 { return computePRelu(x, testP) },
	Clip:      func(x float64) float64 { return min(max(x, testP), testQ) },
	Affine:    func(x float64) float64 { return x*testP + testQ },
	Abs:       math.Abs,
	Negate:    func(x float64) float64 { return -x },
	Square:    func(x float64) float64 { return x * x },
	Cube:      func(x float64) float64 { return x * x * x },
	Floor:     math.Floor,
	Log1p:     math.Log1p,
	Sin:       math.Sin,
	Cos:       math.Cos,
	Sqrt:      math.Sqrt,
	Exp:       math.Exp,
	Log:       math.Log,
	Sigmoid:   func(x float64) float64 { return 1 / (1 + math.Exp(-x)) },
	Tanh:      math.Tanh,
	Erf:       math.Erf,
	Gelu:      func(x float64) float64 { return x * ((1 + math.Erf(x/math.Sqrt2)) / 2) },
	Silu:      func(x float64) float64 { return x / (1 + math.Exp(-x)) },
	HardSwish: func(x float64) float64 { return x * (min(max(x+3, 0), 6) / 6) },
}

var binaryFormulas = []func(a, b float64) float64{
	Add:         func(a, b float64) float64 { return a + b },
	Sub:         func(a, b float64) float64 { return a - b },
	Mul:         func(a, b float64) float64 { return a * b },
	Div:         func(a, b float64) float64 { return a / b },
	Max:         func(a, b float64) float64 { return max(a, b) },
	Min:         func(a, b float64) float64 { return min(a, b) },
	PRelu:       computePRelu,
	ReluGrad:    computeReluGrad,
	SigmoidGrad: func(g, y float64) float64 { return g * (y * (1 - y)) },
	TanhGrad:    func(g, y float64) float64 { return g * (1 - y*y) },
	GeluGrad: func(g, x float64) float64 {
		return g * ((1+math.Erf(x/math.Sqrt2))/2 + x*math.Exp(-x*x/2)/math.Sqrt(2*math.Pi))
	},
}

var specialValues = []float64{math.NaN(), math.Inf(1), math.Inf(-1), 0, math.Copysign(0, -1), 1, -1, 0.5, -3}

func tabulate(n int, f func(i int) float64) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = f(i)
	}
	return values
}

// TestUnaryAccuracy samples every exponent of float32, and allows an error of a few ULPs.
func TestUnaryAccuracy(t *testing.T) {
	const points, relative, minNormal = 20_000, 4e-7, 0x1p-126
	const spacing = math.MaxUint32 / points
	inputs := slices.Concat(specialValues, []float64{math.MaxFloat32, 0x1p-149, 88.7228, 88.7229, -87.3365, -87.3366},
		tabulate(points, func(i int) float64 { return float64(math.Float32frombits(uint32(i) * spacing)) }),
		tabulate(points, func(i int) float64 { return 20*float64(i)/points - 10 }),
		tabulate(points, func(i int) float64 { return 8000*float64(i)/points - 4000 }))
	for op, formula := range unaryFormulas {
		absolute := 1.001 * minNormal
		if UnaryOp(op) >= Gelu {
			absolute = 2e-7 // the relative error of these functions is unbounded near 0
		}
		for _, m := range getTestMachines(t) {
			runOnMachine(t, m, op, func(r *fixture[float32]) {
				src, dst := r.newArray(inputs), r.newNaNArray(len(inputs))
				ApplyUnary(m, UnaryOp(op), dst, src, testP, testQ)
				for i, x := range src {
					expected := float64(float32(formula(float64(x))))
					negativeZero := UnaryOp(op) == Relu && x == 0 && math.Signbit(float64(dst[i]))
					if negativeZero || !isClose(expected, float64(dst[i]), relative*math.Abs(expected)+absolute) {
						t.Fatalf("%s: f(%v) is %v, expected %v", r.label, x, dst[i], expected)
					}
				}
			})
		}
	}
}

func checkUnary[T Float](r *fixture[T]) {
	for op, formula := range unaryFormulas {
		for _, n := range append([]int{0}, boundarySizes...) {
			src := generateUniform(newRand(9), n)
			x := r.newArray(src)
			ApplyUnary(r.m, UnaryOp(op), x, x, testP, testQ)
			r.assertRelativeError(fmt.Sprint("op ", op), tabulate(n, func(i int) float64 { return formula(src[i]) }), x, 1e-6)
		}
	}
}

func TestUnaryInPlaceAtEveryLength(t *testing.T) {
	runOnEachISA(t, "", dtypeChecks{checkUnary[float32], checkUnary[float64]})
}

func checkBinary[T Float](r *fixture[T]) {
	rng := newRand(10)
	check := func(op, n int, a, b []float64) {
		expected := tabulate(n, func(i int) float64 { return binaryFormulas[op](a[i%len(a)], b[i%len(b)]) })
		x, y, dst := r.newArray(a), r.newArray(b), r.newNaNArray(n)
		if inPlace := pickRandom(rng, x, y, nil); len(inPlace) == n {
			dst = inPlace
		}
		ApplyBinary(r.m, BinaryOp(op), dst, x, y)
		r.assertRelativeError(fmt.Sprintf("op %d of %d and %d", op, len(a), len(b)), expected, dst, 1e-6)
	}
	for op := range binaryFormulas {
		check(op, 90, specialValues, append([]float64{2}, specialValues...)) // every pair, since 9 and 10 are coprime
		check(op, 0, nil, nil)
		for _, row := range boundarySizes {
			n := row * pickRandom(rng, 1, 2, 6, 70)
			check(op, n, generateUniform(rng, pickRandom(rng, n, n, row, 1)), generateUniform(rng, pickRandom(rng, n, row, row, 1)))
		}
	}
	const largeLen = 3 * 49 * 300
	for _, lengths := range [][2]int{
		{largeLen, largeLen}, {largeLen, 1}, {3, largeLen}, {largeLen, 49}, {147, 49}, {3, 49},
		{largeLen, largeLen / 2},
	} {
		check(int(Sub), largeLen, generateUniform(rng, lengths[0]), generateUniform(rng, lengths[1]))
	}
}

func checkRowMinMax[T Float](r *fixture[T]) {
	rng := newRand(11)
	for _, cols := range boundarySizes {
		src := generateUniform(rng, len(specialValues)*cols)
		for row, x := range specialValues {
			src[row*cols+rng.IntN(cols)] = x
		}
		for sign, reduceRow := range map[T]func([]float64) float64{1: slices.Max[[]float64], -1: slices.Min[[]float64]} {
			dst := r.newNaNArray(len(specialValues))
			RowMinMax(r.m, dst, r.newArray(src), cols, sign)
			r.assertAbsoluteError("extrema", tabulate(len(dst), func(row int) float64 { return reduceRow(src[row*cols:][:cols]) }), dst, 0)
		}
	}
}

func TestRowMinMax(t *testing.T) {
	runOnEachISA(t, "", dtypeChecks{checkRowMinMax[float32], checkRowMinMax[float64]})
}

func TestBinary(t *testing.T) {
	runOnEachISA(t, "", dtypeChecks{checkBinary[float32], checkBinary[float64]})
}

func TestDenormalsAreFlushedOnlyInsideKernels(t *testing.T) {
	const denormal = 0x1p-140
	for _, m := range getTestMachines(t) {
		x, expected := []float32{denormal, 0x1p-126}, []float32{0x1p-40, 0x1p-127}
		if m.ISA() == AVX2 || m.ISA() == AVX512 {
			expected[1] = 0
		}
		product := []float32{1}
		NewMatMul[float32](m, MatMulShape{Batch: 1, M: 1, N: 1, K: 1}).RunPacked(product, x, make([]float32, 16), nil, nil)
		sum := make([]float32, 1)
		ApplyBinary(m, Add, sum, x, x)
		assert.Equal(t, float32(2*denormal), sum[0])
		ApplyBinary(m, Mul, x, x, []float32{0x1p100, 0.5})
		assert.Equal(t, expected, x)
		assert.Positive(t, sum[0]/2)
	}
}
