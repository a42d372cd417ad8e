package elementwise

import (
	"math"

	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
)

// partials holds the gradients of a binary function with respect to a and b, as functions of (output gradient, a, b).
type partials [2]elemfunc.Func

var (
	dividePartials = partials{
		elemfunc.NewTernary(func(g, _, b float64) float64 { return g / b }).WithVector(func(v elemfunc.Vectors) { v.Binary(kernels.Div, v.Dst, v.A, v.C) }),
		elemfunc.NewBinaryGradient(func(a, b float64) float64 { return -a / (b * b) }).WithScratchVector(func(v elemfunc.Vectors) {
			v.Binary(kernels.Mul, v.Scratch, v.A, v.B)
			v.Binary(kernels.Div, v.Scratch, v.Scratch, v.C)
			v.Binary(kernels.Div, v.Scratch, v.Scratch, v.C)
			v.Unary(kernels.Negate, v.Dst, v.Scratch)
		}),
	}
	powerPartials = partials{
		elemfunc.NewTernary(computeBaseGradient).WithScratchVector(func(v elemfunc.Vectors) {
			if len(v.C) != 1 || v.C[0] == 0 {
				elemfunc.ApplyScalar(computeBaseGradient, v.Dst, v.A, v.B, v.C)
				return
			}
			exponent := v.C[0]
			v.Scratch2[0] = exponent - 1
			elemfunc.ApplyPower(elemfunc.Vectors{Machine: v.Machine, Dst: v.Scratch, A: v.B, B: v.Scratch2[:1]})
			v.Affine(v.Scratch, v.Scratch, float64(exponent), 0)
			v.Binary(kernels.Mul, v.Dst, v.A, v.Scratch)
		}),
		elemfunc.NewBinaryGradient(func(a, b float64) float64 { return math.Pow(a, b) * math.Log(a) }),
	}
	// On a tie, the left operand receives the gradient.
	maximumPartials = partials{elemfunc.Relation{Equal: true, Greater: true}.MaskedGradient(),
		elemfunc.Relation{Less: true}.MaskedGradient()}
	minimumPartials = partials{elemfunc.Relation{Less: true, Equal: true}.MaskedGradient(),
		elemfunc.Relation{Greater: true}.MaskedGradient()}
	moduloPartials = partials{elemfunc.NewAffine(1, 0),
		elemfunc.NewBinaryGradient(func(a, b float64) float64 { return -math.Floor(a / b) })}
	hypotPartials = partials{
		elemfunc.NewBinaryGradient(func(a, b float64) float64 { return a / math.Hypot(a, b) }),
		elemfunc.NewBinaryGradient(func(a, b float64) float64 { return b / math.Hypot(a, b) }),
	}
)

func computeBaseGradient(g, a, b float64) float64 {
	derivative := 0.0
	if b != 0 {
		derivative = b * math.Pow(a, b-1)
	}
	return g * derivative
}
