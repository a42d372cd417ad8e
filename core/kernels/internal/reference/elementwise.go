package reference

import (
	"math"

	"github.com/glassnet/glassnet/core/kernels/internal/abi"
)

// Unary implements abi.KernelUnary.
func Unary[T Float](a *abi.Unary[T]) {
	for _, row := range a.Rows {
		for i := row.Out; i < row.Out+a.Cols; i++ {
			a.Dst[i] = evaluateUnary(a.Op, a.Src[i], a.P, a.Q)
		}
	}
}

// Binary implements abi.KernelBinary.
func Binary[T Float](a *abi.Binary[T]) {
	for r := range a.Rows {
		for c := range a.Cols {
			a.Dst[r*a.Cols+c] = evaluateBinary(a.Op, loadOperand(&a.In[0], r, c), loadOperand(&a.In[1], r, c))
		}
	}
}

func loadOperand[T Float](in *abi.Operand[T], row, col int) T {
	if in.Scalar {
		col = 0
	}
	return in.Data[row*in.RowStep+col]
}

// normalCDF is the standard normal distribution function.
func normalCDF(x float64) float64 { return math.Erfc(-x/math.Sqrt2) / 2 }

func evaluateUnary[T Float](op abi.UnaryOp, x, p, q T) T {
	switch op {
	case abi.Relu:
		return max(x, 0)
	case abi.LeakyRelu:
		return evaluateBinary(abi.PRelu, x, p)
	case abi.Clip:
		return min(max(x, p), q)
	case abi.Affine:
		return x*p + q
	case abi.Abs:
		return T(math.Abs(float64(x)))
	case abi.Negate:
		return -x
	case abi.Square:
		return x * x
	case abi.Cube:
		return x * x * x
	case abi.Floor:
		return T(math.Floor(float64(x)))
	case abi.Log1p:
		return T(math.Log1p(float64(x)))
	case abi.Sin:
		return T(math.Sin(float64(x)))
	case abi.Cos:
		return T(math.Cos(float64(x)))
	case abi.Sqrt:
		return T(math.Sqrt(float64(x)))
	case abi.Exp:
		return T(math.Exp(float64(x)))
	case abi.Log:
		return T(math.Log(float64(x)))
	case abi.Sigmoid:
		return T(1 / (1 + math.Exp(-float64(x))))
	case abi.Gelu:
		return x * T(normalCDF(float64(x)))
	case abi.Silu:
		return x * evaluateUnary(abi.Sigmoid, x, p, q)
	case abi.HardSwish:
		return x * min(max(x/6+0.5, 0), 1)
	case abi.Tanh:
		return T(math.Tanh(float64(x)))
	default:
		return T(math.Erf(float64(x)))
	}
}

func evaluateBinary[T Float](op abi.BinaryOp, a, b T) T {
	switch op {
	case abi.Add:
		return a + b
	case abi.Sub:
		return a - b
	case abi.Mul:
		return a * b
	case abi.Div:
		return a / b
	case abi.Max:
		return max(a, b)
	case abi.Min:
		return min(a, b)
	case abi.PRelu:
		if a > 0 {
			return a
		}
		return a * b
	case abi.ReluGrad:
		if b > 0 {
			return a
		}
		return 0
	case abi.GeluGrad:
		x := float64(b)
		return a * T(normalCDF(x)+x*math.Exp(-x*x/2)/(math.Sqrt2*math.SqrtPi))
	case abi.SigmoidGrad:
		return a * (b * (1 - b))
	default:
		return a * (1 - b*b)
	}
}
