package export

import (
	"math"

	"github.com/glassnet/glassnet/core/ndarray"
)

// unaryFunction is an elementwise function of one operand.
type unaryFunction func(x tensor) tensor

func newNativeUnary(op string) unaryFunction { return func(x tensor) tensor { return x.apply(op) } }

// withNativeFloat32 uses a formula for float64, for which ONNX Runtime does not implement the operator.
func withNativeFloat32(op string, formula unaryFunction) unaryFunction {
	return func(x tensor) tensor {
		if x.dtype() == ndarray.Float32 {
			return x.apply(op)
		}
		return formula(x)
	}
}

func withFloat64(f unaryFunction) unaryFunction {
	return func(x tensor) tensor { return f(x.cast(ndarray.Float64)).cast(x.dtype()) }
}

func skipIntegers(f unaryFunction) unaryFunction {
	return func(x tensor) tensor {
		if !x.dtype().IsFloat() {
			return x
		}
		return f(x)
	}
}

// exactFunctions compute on integers without conversion to float. They and floatFunctions are keyed by operator name, or
// by the act_type of Activation and LeakyReLU.
var exactFunctions = map[string]unaryFunction{
	"abs": tensor.abs, "negative": tensor.neg, "square": tensor.square, "sign": newNativeUnary("Sign"), "relu": emitRelu,
	"clip":       emitClip,
	"reciprocal": emitReciprocal,
	"ceil":       skipIntegers(newNativeUnary("Ceil")), "floor": skipIntegers(tensor.floor),
	"_round_even": skipIntegers(newNativeUnary("Round")),
	"trunc":       skipIntegers(emitTruncate), "fix": skipIntegers(emitTruncate), "round": skipIntegers(roundHalfAway),
	"rint": skipIntegers(roundHalfDown),
}

var floatFunctions = map[string]unaryFunction{
	"sqrt": tensor.sqrt, "exp": tensor.exp, "log": tensor.log,
	"sin": newNativeUnary("Sin"), "cos": newNativeUnary("Cos"), "tanh": newNativeUnary("Tanh"),
	"sigmoid": newNativeUnary("Sigmoid"), "LogisticRegressionOutput": newNativeUnary("Sigmoid"),
	"tan":     withNativeFloat32("Tan", func(x tensor) tensor { return x.apply("Sin").div(x.apply("Cos")) }),
	"arcsin":  withNativeFloat32("Asin", emitArcsin),
	"arccos":  withNativeFloat32("Acos", emitArccos),
	"arctan":  withNativeFloat32("Atan", emitArctan),
	"sinh":    withNativeFloat32("Sinh", emitSinh),
	"cosh":    withNativeFloat32("Cosh", emitCosh),
	"arcsinh": withNativeFloat32("Asinh", emitArcsinh),
	"arccosh": withNativeFloat32("Acosh", emitArccosh),
	"arctanh": withNativeFloat32("Atanh", emitArctanh),
	"erf":     withNativeFloat32("Erf", emitErf),
	"erfinv":  withFloat64(emitErfinv), "gamma": withFloat64(emitGamma), "gammaln": withFloat64(emitLogGamma),
	"log1p": emitLog1p, "expm1": emitExpm1, "cbrt": emitCubeRoot, "log2": newLogarithm(2), "log10": newLogarithm(10),
	"rsqrt":   func(x tensor) tensor { return x.sqrt().reciprocal() },
	"rcbrt":   func(x tensor) tensor { return emitCubeRoot(x).reciprocal() },
	"degrees": func(x tensor) tensor { return x.mul(180 / math.Pi) },
	"radians": func(x tensor) tensor { return x.mul(math.Pi / 180) },

	"softsign": withNativeFloat32("Softsign", func(x tensor) tensor { return x.div(x.abs().add(1)) }),
	"selu": withNativeFloat32("Selu", func(x tensor) tensor {
		return emitElu(x, 1.6732632423543772).mul(1.0507009873554805)
	}),
	// ONNX defines Softplus as log(exp(x)+1), which overflows.
	"softrelu": func(x tensor) tensor { return emitRelu(x).add(emitLog1p(x.abs().neg().exp())) },
	"gelu": func(x tensor) tensor {
		return x.mul(0.5).mul(withNativeFloat32("Erf", emitErf)(x.div(math.Sqrt2)).add(1))
	},
	"elu":   func(x tensor) tensor { return emitElu(x, x.c.floatAttr("slope")) },
	"leaky": func(x tensor) tensor { return emitLeakyRelu(x, x.c.floatAttr("slope")) },
	"rrelu": func(x tensor) tensor {
		return emitLeakyRelu(x, (x.c.floatAttr("lower_bound")+x.c.floatAttr("upper_bound"))/2)
	},
	"prelu": emitPRelu, "hard_sigmoid": emitHardSigmoid, "smooth_l1": emitSmoothL1,
	"_contrib_div_sqrt_dim": func(x tensor) tensor {
		shape := append(ndarray.Shape{1}, x.c.out.Shape...)
		return x.mul(1 / math.Sqrt(float64(x.c.requireKnown(shape[len(shape)-1])[0])))
	},
}

func emitReciprocal(x tensor) tensor {
	if x.dtype().IsFloat() {
		return x.reciprocal()
	}
	return x.replace(x.abs().equal(1).not(), 0)
}

func emitTruncate(x tensor) tensor { return x.abs().floor().withSignOf(x) }

// roundHalfAway compares the fractional part, which is exact, whereas adding 0.5 can round.
func roundHalfAway(x tensor) tensor {
	magnitude := x.abs()
	floor := magnitude.floor()
	return floor.add(1).replace(magnitude.sub(floor).less(0.5), floor).withSignOf(x)
}

func roundHalfDown(x tensor) tensor {
	floor := x.floor()
	return floor.replace(x.greater(floor.add(0.5)), x.apply("Ceil"))
}

func emitRelu(x tensor) tensor {
	if x.dtype().IsFloat() {
		return x.apply("Relu")
	}
	return x.replace(x.less(0), 0)
}

func emitClip(x tensor) tensor {
	low, high := x.c.exactScalarAttr("a_min"), x.c.exactScalarAttr("a_max")
	return x.apply("Clip", low, high)
}

func emitElu(x tensor, alpha float64) tensor {
	if x.dtype() == ndarray.Float32 {
		return x.applyWithAttrs("Elu", "alpha", alpha)
	}
	return x.replace(x.less(0), emitExpm1(x).mul(alpha))
}

func scaleNegatives(x tensor, slope operand) tensor { return x.replace(x.less(0), x.mul(slope)) }

func emitLeakyRelu(x tensor, slope float64) tensor {
	if x.dtype() == ndarray.Float32 {
		return x.applyWithAttrs("LeakyRelu", "alpha", slope)
	}
	return scaleNegatives(x, slope)
}

func emitPRelu(x tensor) tensor {
	c := x.c
	shape, rank := c.inputShape(1), len(c.out.Shape)
	aligned := newAxisShape(max(rank-1, 1), 0, shape.Size()) // a vector has one slope for each channel
	if len(shape) > 1 {
		aligned = newAxisShape(rank, 0, 1)
		copy(aligned, shape)
	}
	slopes := c.newTensor(c.emitReshape(c.input(1), shape, aligned))
	if x.dtype() == ndarray.Float32 {
		return x.apply("PRelu", slopes)
	}
	return scaleNegatives(x, slopes)
}

func emitHardSigmoid(x tensor) tensor {
	alpha, beta := x.c.floatAttr("alpha"), x.c.floatAttr("beta")
	if x.dtype() == ndarray.Float32 {
		return x.applyWithAttrs("HardSigmoid", "alpha", alpha, "beta", beta)
	}
	return x.mul(alpha).add(beta).apply("Clip", 0, 1)
}

func emitSmoothL1(x tensor) tensor {
	sigmaSquared, magnitude := math.Pow(x.c.floatAttr("scalar"), 2), x.abs()
	return x.mul(0.5).mul(x).mul(sigmaSquared).replace(magnitude.greater(1/sigmaSquared), magnitude.sub(0.5/sigmaSquared))
}

func addUnaryRules(table ruleTable) {
	byName := map[string]rule{}
	applyToInput := func(f unaryFunction) rule { return func(c *call) string { return f(c.newTensor(c.input(0))).name } }
	for name, f := range exactFunctions {
		byName[name] = withWideNumbers(applyToInput(f))
	}
	for name, f := range floatFunctions {
		byName[name] = withFloats(applyToInput(f))
	}
	for name, r := range byName {
		table.define(name, r)
	}
	table.define("Activation LeakyReLU", func(c *call) string { return byName[c.stringAttr("act_type")](c) })
	table.define("logical_not", func(c *call) string { return c.emit("Not", c.castInput(0, ndarray.Bool)) })
}
