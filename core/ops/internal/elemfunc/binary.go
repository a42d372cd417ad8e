package elemfunc

import (
	"math"

	"github.com/glassnet/glassnet/core/kernels"
)

// The binary functions. As in NumPy, an integer divided by zero is zero.
var (
	Add = NewTernary(func(a, b, _ float64) float64 { return a + b }).WithBinaryKernel(kernels.Add).
		WithInt64(func(a, b int64) int64 { return a + b })
	Subtract = NewTernary(func(a, b, _ float64) float64 { return a - b }).WithBinaryKernel(kernels.Sub).
			WithInt64(func(a, b int64) int64 { return a - b })
	Multiply = NewTernary(func(a, b, _ float64) float64 { return a * b }).WithBinaryKernel(kernels.Mul).
			WithInt64(func(a, b int64) int64 { return a * b })
	Divide = NewTernary(func(a, b, _ float64) float64 { return a / b }).WithBinaryKernel(kernels.Div).
		WithInt64(divideInt64)
	Maximum = NewTernary(func(a, b, _ float64) float64 { return max(a, b) }).WithBinaryKernel(kernels.Max).
		WithInt64(func(a, b int64) int64 { return max(a, b) })
	Minimum = NewTernary(func(a, b, _ float64) float64 { return min(a, b) }).WithBinaryKernel(kernels.Min).
		WithInt64(func(a, b int64) int64 { return min(a, b) })
	Modulo = NewBinary(computeFloatModulo).
		WithInt64(computeInt64Modulo)
	Power = NewTernary(computeFloatPower).WithInt64(computeInt64Power).WithVector(ApplyPower)
	Hypot = NewBinary(math.Hypot)
)

func divideInt64(dividend, divisor int64) int64 {
	if divisor == 0 {
		return 0
	}
	return dividend / divisor
}

func computeInt64Modulo(dividend, divisor int64) int64 {
	if divisor == 0 {
		return 0
	}
	return adjustRemainderSign(dividend%divisor, divisor)
}

// adjustRemainderSign turns a truncated remainder into one with the divisor's sign.
func adjustRemainderSign[T float64 | int64](remainder, divisor T) T {
	if remainder != 0 && remainder < 0 != (divisor < 0) {
		return remainder + divisor
	}
	return remainder
}

// computeFloatModulo is 0 for a divisor of 0, as in MXNet, unless the dividend is NaN.
func computeFloatModulo(dividend, divisor float64) float64 {
	if divisor == 0 && !math.IsNaN(dividend) {
		return 0
	}
	return math.Copysign(adjustRemainderSign(math.Mod(dividend, divisor), divisor), divisor)
}

func computeFloatPower(a, b, _ float64) float64 { return math.Pow(a, b) }

func computeInt64Power(base, exponent int64) int64 {
	if exponent < 0 && base != 1 && base != -1 {
		return 0
	}
	result := int64(1)
	for bits := uint64(exponent); bits > 0; bits, base = bits>>1, base*base {
		if bits&1 == 1 {
			result *= base
		}
	}
	return result
}

// powerKernels maps a common exponent to the kernel sequence that computes it.
var powerKernels = map[float32][]kernels.UnaryOp{
	0.5: {kernels.Sqrt}, 2: {kernels.Square}, 3: {kernels.Cube}, 4: {kernels.Square, kernels.Square},
}

// ApplyPower computes v.A to the power v.B, with vector kernels if v.B is a scalar that allows them.
func ApplyPower(v Vectors) {
	if len(v.B) != 1 || len(v.A) != len(v.Dst) {
		ApplyScalar(computeFloatPower, v.Dst, v.A, v.B, v.A)
		return
	}
	switch exponent := float64(v.B[0]); {
	case exponent == 1:
		copy(v.Dst, v.A)
	case exponent == -1:
		v.Binary(kernels.Div, v.Dst, One, v.A)
	case powerKernels[v.B[0]] != nil && (exponent != 0.5 || v.findMinA() >= -math.MaxFloat32): // Sqrt of -Inf is NaN, not +Inf
		for _, op := range powerKernels[v.B[0]] {
			v.Unary(op, v.Dst, v.A)
			v.A = v.Dst
		}
	case math.Abs(exponent-math.Round(exponent)) > 0 && v.findMinA() > -math.MaxFloat32: // a finite negative base gives NaN either way
		v.Unary(kernels.Log, v.Dst, v.A)
		v.Affine(v.Dst, v.Dst, exponent, 0)
		v.Unary(kernels.Exp, v.Dst, v.Dst)
	default:
		ApplyScalar(computeFloatPower, v.Dst, v.A, v.B, v.A)
	}
}

func (v *Vectors) findMinA() float32 {
	var minimum [1]float32
	kernels.RowMinMax(v.Machine, minimum[:], v.A, len(v.A), -1)
	return minimum[0]
}

// NewBinaryGradient returns the function (g, a, b) -> g * derivative(a, b).
func NewBinaryGradient(derivative func(a, b float64) float64) Func {
	return NewTernary(func(g, a, b float64) float64 { return g * derivative(a, b) })
}

// SubtractProduct is a - b*c.
var SubtractProduct = NewTernary(func(a, b, c float64) float64 { return a - b*c }).WithScratchVector(func(v Vectors) {
	v.Binary(kernels.Mul, v.Scratch, v.B, v.C)
	v.Binary(kernels.Sub, v.Dst, v.A, v.Scratch)
})

// NewWeightedSum returns the function a*p + b*q.
func NewWeightedSum(p, q float64) Func {
	factors := []float32{float32(p), float32(q), 0}
	return NewBinary(func(a, b float64) float64 { return a*p + b*q }).WithVector(func(v Vectors) {
		kernels.CombineLinear(v.Machine, v.Dst, v.A, v.B, factors[:1], factors[1:2], factors[2:],
			kernels.Axis{Outer: 1, Len: 1, Inner: len(v.Dst)})
	})
}

// AddProduct is a + b*c.
var AddProduct = NewTernary(func(a, b, c float64) float64 { return a + b*c }).WithScratchVector(func(v Vectors) {
	v.Binary(kernels.Mul, v.Scratch, v.B, v.C)
	v.Binary(kernels.Add, v.Dst, v.A, v.Scratch)
})

// NewScaledProduct returns the function a*b*scale.
func NewScaledProduct(scale float64) Func {
	return NewBinary(func(a, b float64) float64 { return a * b * scale }).WithVector(func(v Vectors) {
		v.Binary(kernels.Mul, v.Dst, v.A, v.B)
		v.Affine(v.Dst, v.Dst, scale, 0)
	})
}
