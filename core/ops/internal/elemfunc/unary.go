package elemfunc

import (
	"math"

	"github.com/glassnet/glassnet/core/kernels"
)

// The unary functions that several families share, and their gradients, whose operand a is the output's gradient.
var (
	Abs    = NewUnary(math.Abs).WithUnaryKernel(kernels.Abs, 0, 0).WithInt64(func(a, _ int64) int64 { return max(a, -a) })
	Negate = NewUnary(func(x float64) float64 { return -x }).WithUnaryKernel(kernels.Negate, 0, 0).
		WithInt64(func(a, _ int64) int64 { return -a })
	Square = NewUnary(func(x float64) float64 { return x * x }).WithUnaryKernel(kernels.Square, 0, 0).
		WithInt64(func(a, _ int64) int64 { return a * a })
	Sqrt = NewUnary(math.Sqrt).WithUnaryKernel(kernels.Sqrt, 0, 0)
	Exp  = NewUnary(math.Exp).WithUnaryKernel(kernels.Exp, 0, 0)
	Log  = NewUnary(math.Log).WithUnaryKernel(kernels.Log, 0, 0)
	ReLU = NewUnary(func(x float64) float64 { return max(x, 0) }).WithUnaryKernel(kernels.Relu, 0, 0).
		WithInt64(func(a, _ int64) int64 { return max(a, 0) })
	Sigmoid  = NewUnary(func(x float64) float64 { return 1 / (1 + math.Exp(-x)) }).WithUnaryKernel(kernels.Sigmoid, 0, 0)
	Tanh     = NewUnary(math.Tanh).WithUnaryKernel(kernels.Tanh, 0, 0)
	Softsign = NewUnary(func(x float64) float64 { return x / (1 + math.Abs(x)) }).WithScratchVector(func(v Vectors) {
		v.Unary(kernels.Abs, v.Scratch, v.A)
		v.Affine(v.Scratch, v.Scratch, 1, 1)
		v.Binary(kernels.Div, v.Dst, v.A, v.Scratch)
	})

	AbsGradient      = NewUnaryGradient(ComputeSign)
	ReLUGradient     = NewBinary(computeReLUGradient).WithBinaryKernel(kernels.ReluGrad)
	SigmoidGradient  = NewUnaryGradient(func(y float64) float64 { return y * (1 - y) }).WithBinaryKernel(kernels.SigmoidGrad)
	TanhGradient     = NewUnaryGradient(func(y float64) float64 { return 1 - y*y }).WithBinaryKernel(kernels.TanhGrad)
	SoftsignGradient = NewUnaryGradient(func(x float64) float64 { return 1 / ((1 + math.Abs(x)) * (1 + math.Abs(x))) })
)

// NewClip returns the function that clamps x to [low, high].
func NewClip(low, high float64) Func {
	return NewUnary(func(x float64) float64 { return min(max(x, low), high) }).WithUnaryKernel(kernels.Clip, low, high)
}

// NewSqrt returns the function sqrt(x+eps).
func NewSqrt(eps float64) Func {
	return NewUnary(func(x float64) float64 { return math.Sqrt(x + eps) }).WithVector(func(v Vectors) {
		v.Affine(v.Dst, v.A, 1, eps)
		v.Unary(kernels.Sqrt, v.Dst, v.Dst)
	})
}

// NewUnaryGradient returns the function (g, x) -> g * derivative(x).
func NewUnaryGradient(derivative func(x float64) float64) Func {
	return NewTernary(func(g, x, _ float64) float64 { return g * derivative(x) })
}

// NewAffine returns the function x*scale + shift.
func NewAffine(scale, shift float64) Func {
	return NewUnary(func(x float64) float64 { return x*scale + shift }).WithUnaryKernel(kernels.Affine, scale, shift)
}

// NewRsqrt returns the function 1/sqrt(x+eps).
func NewRsqrt(eps float64) Func {
	return NewUnary(func(x float64) float64 { return 1 / math.Sqrt(x+eps) }).WithVector(func(v Vectors) {
		v.Affine(v.Dst, v.A, 1, eps)
		v.Unary(kernels.Sqrt, v.Dst, v.Dst)
		v.Binary(kernels.Div, v.Dst, One, v.Dst)
	})
}

func computeReLUGradient(g, y float64) float64 {
	if y > 0 {
		return g
	}
	return 0
}

// ComputeSign returns -1, 0 or 1, or NaN for NaN.
func ComputeSign(x float64) float64 {
	if math.IsNaN(x) {
		return x
	}
	return BoolToFloat(x > 0) - BoolToFloat(x < 0)
}
