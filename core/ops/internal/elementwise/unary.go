package elementwise

import (
	"math"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

// newSinusoidGradient returns the gradient for the derivative sign * sin(x) or sign * cos(x), whose kernel is op.
func newSinusoidGradient(derivative func(x float64) float64, op kernels.UnaryOp, sign float64) elemfunc.Func {
	return elemfunc.NewUnaryGradient(func(x float64) float64 { return sign * derivative(x) }).WithScratchVector(func(v elemfunc.Vectors) {
		v.Unary(op, v.Scratch, v.B)
		v.Affine(v.Scratch, v.Scratch, sign, 0)
		v.Binary(kernels.Mul, v.Dst, v.A, v.Scratch)
	})
}

func newRoundingFunc(round func(float64) float64) elemfunc.Func {
	return elemfunc.NewUnary(round).WithInt64(func(a, _ int64) int64 { return a })
}

// computeDigamma computes the derivative of ln Γ by reflection for x <= 0, then by recurrence and the asymptotic
// series.
func computeDigamma(x float64) float64 {
	if x <= 0 {
		if x == math.Floor(x) {
			return math.Inf(1)
		}
		return computeDigamma(1-x) - math.Pi/math.Tan(math.Pi*x)
	}
	sum := 0.0
	for ; x < 10; x++ {
		sum -= 1 / x
	}
	z := 1 / (x * x)
	return sum + math.Log(x) - 0.5/x - z*(1.0/12-z*(1.0/120-z*(1.0/252-z*(1.0/240-z/132))))
}

// unaryTrait is a set of optional properties of a unary operator.
type unaryTrait uint8

// The traits.
const (
	GradientReadsOutput unaryTrait = 1 << iota // the gradient reads the output instead of the input
	preservesZero                              // a sparse input gives a sparse output
	hasSparseGradient                          // the gradient of a sparse input is sparse
	gradientNeedsTemp                          // the gradient requests temp space

	fullySparse = preservesZero | hasSparseGradient | gradientNeedsTemp
)

// UnaryDef describes one unary operator.
type UnaryDef struct {
	Name, Doc string
	Forward   elemfunc.Func
	Gradient  elemfunc.Func // zero for a piecewise constant function
	Traits    unaryTrait
}

// UnaryDefs lists the unary operators whose gradient is an elementwise function or zero.
var UnaryDefs = []UnaryDef{
	{"abs", "The absolute value", elemfunc.Abs, elemfunc.AbsGradient, fullySparse},
	{"sign", "The sign, -1, 0 or 1,", elemfunc.NewUnary(elemfunc.ComputeSign),
		elemfunc.NewUnary(func(float64) float64 { return 0 }), fullySparse},
	{"square", "The square", elemfunc.Square, elemfunc.NewScaledProduct(2), fullySparse},
	{"relu", "The positive part", elemfunc.ReLU, elemfunc.ReLUGradient, fullySparse | GradientReadsOutput},
	{"sigmoid", "The logistic function, 1/(1+exp(-x)),", elemfunc.Sigmoid, elemfunc.SigmoidGradient,
		GradientReadsOutput | gradientNeedsTemp},
	{"softsign", "x/(1+|x|)", elemfunc.Softsign, elemfunc.SoftsignGradient, 0},
	{"tanh", "The hyperbolic tangent", elemfunc.Tanh, elemfunc.TanhGradient, preservesZero | GradientReadsOutput},
	{"sqrt", "The square root", elemfunc.Sqrt,
		elemfunc.NewUnaryGradient(func(y float64) float64 { return 0.5 / y }).WithVector(func(v elemfunc.Vectors) {
			v.Binary(kernels.Div, v.Dst, v.A, v.B)
			v.Affine(v.Dst, v.Dst, 0.5, 0)
		}), preservesZero | GradientReadsOutput},
	{"rsqrt", "The inverse square root", elemfunc.NewRsqrt(math.Copysign(0, -1)), // adding +0 would change the sign of -0
		elemfunc.NewUnaryGradient(func(x float64) float64 { return -0.5 / (x * math.Sqrt(x)) }), 0},
	{"cbrt", "The cube root", elemfunc.NewUnary(math.Cbrt),
		elemfunc.NewUnaryGradient(func(y float64) float64 { return 1 / (3 * y * y) }), preservesZero | GradientReadsOutput},
	{"rcbrt", "The inverse cube root", elemfunc.NewUnary(func(x float64) float64 { return 1 / math.Cbrt(x) }),
		elemfunc.NewUnaryGradient(func(x float64) float64 { return -1 / (3 * x * math.Cbrt(x)) }), 0},
	{"reciprocal", "The inverse, 1/x,",
		elemfunc.NewUnary(func(x float64) float64 { return 1 / x }).WithVector(func(v elemfunc.Vectors) { v.Binary(kernels.Div, v.Dst, elemfunc.One, v.A) }).
			WithInt64(func(a, _ int64) int64 { return elemfunc.Divide.Int64(1, a) }),
		elemfunc.NewUnaryGradient(func(x float64) float64 { return -1 / (x * x) }), 0},
	{"expm1", "exp(x)-1, accurate near zero,", elemfunc.NewUnary(math.Expm1), elemfunc.NewUnaryGradient(math.Exp), preservesZero},
	{"log", "The natural logarithm", elemfunc.Log, elemfunc.Divide, 0},
	{"log2", "The base-2 logarithm", elemfunc.NewUnary(math.Log2),
		elemfunc.NewUnaryGradient(func(x float64) float64 { return math.Log2E / x }), 0},
	{"log10", "The base-10 logarithm", elemfunc.NewUnary(math.Log10),
		elemfunc.NewUnaryGradient(func(x float64) float64 { return math.Log10E / x }), 0},
	{"log1p", "log(1+x), accurate near zero,", elemfunc.NewUnary(math.Log1p).WithUnaryKernel(kernels.Log1p, 0, 0),
		elemfunc.NewUnaryGradient(func(x float64) float64 { return 1 / (1 + x) }), preservesZero},
	{"sin", "The sine", elemfunc.NewUnary(math.Sin).WithUnaryKernel(kernels.Sin, 0, 0),
		newSinusoidGradient(math.Cos, kernels.Cos, 1), preservesZero},
	{"cos", "The cosine", elemfunc.NewUnary(math.Cos).WithUnaryKernel(kernels.Cos, 0, 0),
		newSinusoidGradient(math.Sin, kernels.Sin, -1), gradientNeedsTemp},
	{"tan", "The tangent", elemfunc.NewUnary(math.Tan), elemfunc.NewUnaryGradient(func(y float64) float64 { return 1 + y*y }),
		preservesZero | GradientReadsOutput},
	{"arcsin", "The inverse sine", elemfunc.NewUnary(math.Asin),
		elemfunc.NewUnaryGradient(func(x float64) float64 { return 1 / math.Sqrt(1-x*x) }), preservesZero},
	{"arccos", "The inverse cosine", elemfunc.NewUnary(math.Acos),
		elemfunc.NewUnaryGradient(func(x float64) float64 { return -1 / math.Sqrt(1-x*x) }), 0},
	{"arctan", "The inverse tangent", elemfunc.NewUnary(math.Atan),
		elemfunc.NewUnaryGradient(func(x float64) float64 { return 1 / (1 + x*x) }), preservesZero},
	{"sinh", "The hyperbolic sine", elemfunc.NewUnary(math.Sinh), elemfunc.NewUnaryGradient(math.Cosh), preservesZero},
	{"cosh", "The hyperbolic cosine", elemfunc.NewUnary(math.Cosh), elemfunc.NewUnaryGradient(math.Sinh), gradientNeedsTemp},
	{"arcsinh", "The inverse hyperbolic sine", elemfunc.NewUnary(math.Asinh),
		elemfunc.NewUnaryGradient(func(x float64) float64 { return 1 / math.Hypot(x, 1) }), preservesZero},
	{"arccosh", "The inverse hyperbolic cosine", elemfunc.NewUnary(math.Acosh),
		elemfunc.NewUnaryGradient(func(x float64) float64 { return 1 / math.Sqrt(x*x-1) }), 0},
	{"arctanh", "The inverse hyperbolic tangent", elemfunc.NewUnary(math.Atanh),
		elemfunc.NewUnaryGradient(func(x float64) float64 { return 1 / (1 - x*x) }), preservesZero},
	{"degrees", "The angle in degrees", elemfunc.NewAffine(180/math.Pi, 0), elemfunc.NewAffine(180/math.Pi, 0), preservesZero},
	{"radians", "The angle in radians", elemfunc.NewAffine(math.Pi/180, 0), elemfunc.NewAffine(math.Pi/180, 0), preservesZero},
	{"erf", "The error function", elemfunc.NewUnary(math.Erf).WithUnaryKernel(kernels.Erf, 0, 0),
		elemfunc.NewUnaryGradient(func(x float64) float64 { return 2 / math.SqrtPi * math.Exp(-x*x) }).WithScratchVector(func(v elemfunc.Vectors) {
			v.Unary(kernels.Square, v.Scratch, v.B)
			v.Affine(v.Scratch, v.Scratch, -1, math.Log(2/math.SqrtPi))
			v.Unary(kernels.Exp, v.Scratch, v.Scratch)
			v.Binary(kernels.Mul, v.Dst, v.A, v.Scratch)
		}), 0},
	{"erfinv", "The inverse error function", elemfunc.NewUnary(math.Erfinv),
		elemfunc.NewUnaryGradient(func(y float64) float64 { return math.SqrtPi / 2 * math.Exp(y*y) }), GradientReadsOutput},
	{"gamma", "The gamma function", elemfunc.NewUnary(math.Gamma),
		elemfunc.NewUnaryGradient(func(x float64) float64 { return math.Gamma(x) * computeDigamma(x) }), 0},
	{"gammaln", "The logarithm of the gamma function's magnitude",
		elemfunc.NewUnary(func(x float64) float64 { y, _ := math.Lgamma(x); return y }), elemfunc.NewUnaryGradient(computeDigamma), 0},
	{"logical_not", "The logical negation, 1 or 0,",
		elemfunc.NewUnary(func(x float64) float64 { return elemfunc.BoolToFloat(x == 0) }), elemfunc.Func{}, 0},
	{"round", "The nearest integer, with halves going away from zero,", newRoundingFunc(math.Round), elemfunc.Func{}, preservesZero},
	{"rint", "The nearest integer, with halves going down,", newRoundingFunc(func(x float64) float64 {
		if floor := math.Floor(x); x <= floor+0.5 { // x-floor would round for x just above -0.5
			return floor
		}
		return math.Ceil(x)
	}), elemfunc.Func{}, preservesZero},
	{"ceil", "The ceiling", newRoundingFunc(math.Ceil).WithVector(func(v elemfunc.Vectors) {
		v.Unary(kernels.Negate, v.Dst, v.A)
		v.Unary(kernels.Floor, v.Dst, v.Dst)
		v.Unary(kernels.Negate, v.Dst, v.Dst)
	}), elemfunc.Func{}, preservesZero},
	{"floor", "The floor", newRoundingFunc(math.Floor).WithUnaryKernel(kernels.Floor, 0, 0), elemfunc.Func{}, preservesZero},
	{"trunc", "The integer part", newRoundingFunc(math.Trunc), elemfunc.Func{}, preservesZero},
	{"fix", "The integer part", newRoundingFunc(math.Trunc), elemfunc.Func{}, preservesZero},
}

// NewOp returns a new record for the operator.
func (u UnaryDef) NewOp() *graph.Op {
	op := NewUnaryOp(u.Name, u.Doc+" of each element.", NewRule(u.Forward, 0))
	if u.Traits&preservesZero != 0 {
		op.Sparse = opbuild.NewStoragePreservingRule(NewRule(u.Forward, 0).StructurePreservingKernels(0))
	}
	if u.Gradient.Float == nil {
		op.Grad = graph.ZeroGrad
		return op
	}
	gradient := NewRule(u.Gradient, 0, 1)
	op.Backward = &graph.Backward{
		Reads: opbuild.ReadsGradientAndInput, InPlace: opbuild.InPlaceFirstOrSecond, Dense: gradient.DenseKernels(),
	}
	if u.Traits&GradientReadsOutput != 0 {
		op.Backward.Reads = opbuild.ReadsGradientAndOutput
	}
	if u.Traits&gradientNeedsTemp != 0 {
		op.Backward.Resources = opbuild.TempSpace
	}
	if u.Traits&hasSparseGradient != 0 {
		op.Backward.Sparse = opbuild.NewSparseRule(opbuild.ParseCases("rr>r cc>c", gradient.StructurePreservingKernels(0)))
	} else if u.Traits&preservesZero != 0 {
		op.Backward.Sparse = opbuild.NewSparseRule(opbuild.ParseCases("rr>d", gradient.DenseKernels()))
	}
	return op
}

func registerUnary(registry *graph.Registry) {
	for _, u := range UnaryDefs {
		op := u.NewOp()
		if epilogue := activationKinds[u.Name].epilogue; epilogue.Enabled {
			op.Activation = func(*graph.Node) kernels.Activation[float64] { return epilogue }
		}
		if u.Name == "relu" {
			op.CompressActivation = compressReLUActivation
		}
		registry.MustAdd(op)
	}
	negative := UnaryDef{"negative", "The negative", elemfunc.Negate, elemfunc.Func{}, preservesZero}.NewOp()
	negative.Grad = opbuild.NewDelegatingGrad("negative")
	registry.MustAdd(negative)
	exp := UnaryDef{"exp", "The exponential", elemfunc.Exp, elemfunc.Func{}, 0}.NewOp()
	exp.Grad = func(b *graph.Builder, n *graph.Node, dy []graph.Value) []graph.Value {
		return []graph.Value{b.Apply("elemwise_mul", nil, dy[0], n.Out(0))}
	}
	registry.MustAdd(exp)
}
