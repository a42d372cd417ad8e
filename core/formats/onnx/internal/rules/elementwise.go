package rules

import (
	"math"
	"strings"

	"github.com/glassnet/glassnet/core/formats/onnx/internal/lower"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

var unaryOpNames = map[string]string{
	"Abs": "abs", "Acos": "arccos", "Acosh": "arccosh", "Asin": "arcsin", "Asinh": "arcsinh", "Atan": "arctan",
	"Atanh": "arctanh", "Ceil": "ceil", "Cos": "cos", "Cosh": "cosh", "Erf": "erf", "Exp": "exp", "Floor": "floor",
	"Log": "log", "Neg": "negative", "Not": "logical_not", "Reciprocal": "reciprocal", "Relu": "relu",
	"Round": "_round_even", "Sigmoid": "sigmoid", "Sin": "sin", "Sinh": "sinh", "Softsign": "softsign",
	"Sqrt": "sqrt", "Tan": "tan", "Tanh": "tanh",
}

var arithmeticOps = map[string]lower.BinaryOp{
	"Add": lower.OpAdd, "Sub": lower.OpSub, "Mul": lower.OpMul, "Div": lower.OpDiv,
	"BitwiseAnd": lower.NewTensorOnlyOp("_bitwise_and"), "BitwiseOr": lower.NewTensorOnlyOp("_bitwise_or"),
	"BitwiseXor": lower.NewTensorOnlyOp("_bitwise_xor"),
}

var predicateOps = map[string]lower.BinaryOp{
	"Equal": lower.OpEqual, "Greater": lower.OpGreater, "GreaterOrEqual": lower.OpGreaterEqual, "Less": lower.OpLess,
	"LessOrEqual": lower.OpLessEqual,
	"And":         lower.NewTensorOnlyOp("broadcast_logical_and"), "Or": lower.NewTensorOnlyOp("broadcast_logical_or"),
	"Xor": lower.NewTensorOnlyOp("broadcast_logical_xor"),
}

var unaryFormulas = map[string]func(c *lower.Call, x *lower.Expr) *lower.Expr{
	"Cast": func(c *lower.Call, x *lower.Expr) *lower.Expr { return x.Cast(c.DTypeAttr("to", ndarray.UnknownDType)) },
	"BitCast": func(c *lower.Call, x *lower.Expr) *lower.Expr {
		return x.Apply("_reinterpret", lower.Attrs{"dtype": c.DTypeAttr("to", 0)})
	},
	"BitwiseNot": func(_ *lower.Call, x *lower.Expr) *lower.Expr { return x.Coerce(-1).Sub(x) },
	"IsNaN":      func(_ *lower.Call, x *lower.Expr) *lower.Expr { return x.IsNaN().Cast(ndarray.Bool) },
	"Sign": func(_ *lower.Call, x *lower.Expr) *lower.Expr {
		if !x.DType.IsFloat() {
			return x.Binary(lower.OpGreater, 0).Sub(x.Binary(lower.OpLess, 0))
		}
		return x.IsNaN().Select(x, x.Unary("sign"))
	},
	"IsInf": func(c *lower.Call, x *lower.Expr) *lower.Expr {
		isPositiveInf := x.Binary(lower.OpEqual, math.Inf(1)).Mul(c.IntAttr("detect_positive", 1))
		return isPositiveInf.Add(x.Binary(lower.OpEqual, math.Inf(-1)).Mul(c.IntAttr("detect_negative", 1))).Cast(ndarray.Bool)
	},
	"LeakyRelu": func(c *lower.Call, x *lower.Expr) *lower.Expr {
		return applyLeakyReLU(x, "leaky", c.FloatAttr("alpha", 0.01))
	},
	"Elu": func(c *lower.Call, x *lower.Expr) *lower.Expr {
		return applyLeakyReLU(x, "elu", c.FloatAttr("alpha", 1))
	},
	"Selu": func(c *lower.Call, x *lower.Expr) *lower.Expr {
		return applyLeakyReLU(x, "elu", c.FloatAttr("alpha", 1.6732632423543772)).Mul(c.FloatAttr("gamma", 1.0507009873554805))
	},
	"Celu": func(c *lower.Call, x *lower.Expr) *lower.Expr {
		alpha := c.FloatAttr("alpha", 1)
		if alpha == 1 {
			return applyLeakyReLU(x, "elu", 1)
		}
		isPositive := x.Binary(lower.OpGreater, 0)
		return isPositive.Select(x, isPositive.Select(x.Coerce(0), x).WidenFloat16().Div(alpha).Unary("expm1").Mul(alpha).Cast(x.DType))
	},
	"Gelu": func(c *lower.Call, x *lower.Expr) *lower.Expr {
		if c.EnumAttr("approximate", "none", "tanh") == "none" {
			return x.Apply("LeakyReLU", lower.Attrs{"act_type": "gelu"})
		}
		const root = math.Sqrt2 / math.SqrtPi // (1+tanh(z))/2 equals sigmoid(2z)
		wide := x.WidenFloat16()
		return wide.Mul(wide.Unary("square").Mul(2 * root * 0.044715).Add(2 * root).Mul(wide).Unary("sigmoid")).Cast(x.DType)
	},
	"HardSigmoid": func(c *lower.Call, x *lower.Expr) *lower.Expr {
		return applyHardSigmoid(x, c.FloatAttr("alpha", 0.2), c.FloatAttr("beta", 0.5))
	},
	"HardSwish": func(_ *lower.Call, x *lower.Expr) *lower.Expr { return x.Mul(applyHardSigmoid(x, 1.0/6, 0.5)) },
	"Swish": func(c *lower.Call, x *lower.Expr) *lower.Expr {
		return x.Mul(x.Scale(c.FloatAttr("alpha", 1)).Unary("sigmoid"))
	},
	"Softplus": func(_ *lower.Call, x *lower.Expr) *lower.Expr { return applySoftplus(x) },
	"Mish":     func(_ *lower.Call, x *lower.Expr) *lower.Expr { return x.Mul(applySoftplus(x).Unary("tanh")) },
	"ThresholdedRelu": func(c *lower.Call, x *lower.Expr) *lower.Expr {
		return x.Binary(lower.OpGreater, c.FloatAttr("alpha", 1)).Select(x, 0)
	},
	"Shrink": lowerShrink,
}

func addElementwiseRules(table lower.RuleTable) {
	for op, name := range unaryOpNames {
		table.DefineUnary(op, func(_ *lower.Call, x *lower.Expr) *lower.Expr { return x.Unary(name) })
	}
	for op, formula := range unaryFormulas {
		table.DefineUnary(op, formula)
	}
	for op, binaryOp := range arithmeticOps {
		table.Define(op, "A B", func(c *lower.Call) *lower.Expr { return c.Input(0).Binary(binaryOp, getSecondOperand(c)) })
	}
	for op, binaryOp := range predicateOps {
		table.Define(op, "A B", func(c *lower.Call) *lower.Expr {
			return c.Input(0).Binary(binaryOp, getSecondOperand(c)).Cast(ndarray.Bool)
		})
	}
	for op, binaryOp := range map[string]lower.BinaryOp{"Sum": lower.OpAdd, "Max": lower.OpMax, "Min": lower.OpMin} {
		table.Define(op, "", func(c *lower.Call) *lower.Expr { return foldOperands(binaryOp, c.Inputs()) })
	}
	table.Define("Mean", "", func(c *lower.Call) *lower.Expr {
		return foldOperands(lower.OpAdd, sliceutil.Map(c.Inputs(), (*lower.Expr).WidenFloat16)).Div(len(c.Inputs())).
			Cast(c.Input(0).DType)
	})
	table.Define("BitShift", "X Y", func(c *lower.Call) *lower.Expr {
		op := "_shift_" + strings.ToLower(c.EnumAttr("direction", "LEFT", "RIGHT"))
		return c.Input(0).Binary(lower.NewTensorOnlyOp(op), c.Input(1))
	})
	table.Define("CastLike", "input target_type", func(c *lower.Call) *lower.Expr { return c.Input(0).Cast(c.Input(1).DType) })
	table.Define("Where", "condition X Y", func(c *lower.Call) *lower.Expr {
		if c.RequiresGrad() {
			if guarded := rewriteGuardedSoftmax(c.Input(0), c.Input(1), c.Input(2)); guarded != nil {
				return guarded
			}
		}
		return c.Input(0).Select(c.Input(1), c.Input(2))
	})
	table.Define("Pow", "X Y", lowerPow)
	table.Define("Mod", "A B", lowerMod)
	table.Define("Clip", "input min max", lowerClip)
	table.Define("PRelu", "X slope", lowerPRelu)
}

func applyLeakyReLU(t *lower.Expr, kind string, slope float64) *lower.Expr {
	return t.Apply("LeakyReLU", lower.Attrs{"act_type": kind, "slope": slope})
}

func applyHardSigmoid(t *lower.Expr, alpha, beta float64) *lower.Expr {
	return t.Apply("hard_sigmoid", lower.Attrs{"alpha": alpha, "beta": beta})
}

func applySoftplus(t *lower.Expr) *lower.Expr {
	return t.Apply("Activation", lower.Attrs{"act_type": "softrelu"})
}

func foldOperands(op lower.BinaryOp, operands []*lower.Expr) *lower.Expr {
	result := operands[0]
	for _, t := range operands[1:] {
		result = result.Binary(op, t)
	}
	return result
}

// getSecondOperand returns the second operand. Before opset 7 an attribute could align it with any axis of the first.
func getSecondOperand(c *lower.Call) *lower.Expr {
	a, b := c.Input(0), c.Input(1)
	if !c.BoolAttr("broadcast") || !c.HasAttr("axis") {
		return b
	}
	return b.ReshapeAxes(b.Rank(), b.Rank(), lower.NewUnitShape(a.Rank()-a.NormalizeAxis(c.IntAttr("axis"))-b.Rank())...)
}

func lowerShrink(c *lower.Call, x *lower.Expr) *lower.Expr {
	wide, lambda, bias := x.ToFloat(), c.FloatAttr("lambd", 0.5), c.FloatAttr("bias", 0)
	shifted := wide
	if isInteger(bias) && !x.DType.IsFloat() {
		shifted = x
	}
	upper := wide.Binary(lower.OpGreater, lambda).Select(shifted.Sub(bias), 0)
	return wide.Binary(lower.OpLess, -lambda).Select(shifted.Add(bias), upper).Cast(x.DType)
}

// isInteger reports whether an attribute can take part in exact int64 arithmetic.
func isInteger(x float64) bool { return x == math.Trunc(x) && math.Abs(x) < math.MaxInt64 }

func lowerPow(c *lower.Call) *lower.Expr {
	base, exponent := c.Input(0), getSecondOperand(c)
	common := ndarray.Float64 // unless a narrower type holds both operands
	switch {
	case !base.DType.IsFloat() && !exponent.DType.IsFloat():
		common = ndarray.Int64
	case base.DType == exponent.DType:
		common = base.DType
	case base.DType.IsFloat() && exponent.IsConstantScalar() && float64(float32(exponent.Float())) == exponent.Float():
		common = base.WidenFloat16().DType
	}
	return base.Cast(common).Binary(lower.OpPow, exponent.Cast(common)).Cast(base.DType)
}

func lowerMod(c *lower.Call) *lower.Expr {
	a, b, truncates := c.Input(0), c.Input(1), c.BoolAttr("fmod")
	if !a.DType.IsFloat() {
		floored := a.Binary(lower.OpMod, b)
		if !truncates {
			return floored
		}
		signsDiffer := a.Binary(lower.OpLess, 0).Binary(lower.OpNotEqual, b.Binary(lower.OpLess, 0))
		return floored.Sub(floored.Binary(lower.OpNotEqual, 0).Mul(signsDiffer).Mul(b))
	}
	remainder := a.Binary(lower.OpMod, b)
	if truncates {
		remainder = a.Unary("abs").Binary(lower.OpMod, b.Unary("abs")).Mul(a.Unary("sign"))
	}
	if b.IsConstantScalar() && b.Float() != 0 {
		return remainder
	}
	return b.Binary(lower.OpEqual, 0).Select(a.Coerce(math.NaN()), remainder) // MXNet's remainder by zero is 0
}

func lowerClip(c *lower.Call) *lower.Expr {
	x, bounds := c.Input(0), [2]float64{c.FloatAttr("min", math.Inf(-1)), c.FloatAttr("max", math.Inf(1))}
	for i, op := range [2]lower.BinaryOp{lower.OpMax, lower.OpMin} {
		switch bound := c.OptionalInput(i + 1); {
		case bound == nil:
		case isStaticBound(bound) && (i == 1 || c.OptionalInput(2) == nil || isStaticBound(c.Input(2))):
			bounds[i] = bound.Float()
		default:
			x = x.Binary(op, bound.RequireSingle().Reshape())
		}
	}
	if math.IsInf(bounds[0], -1) && math.IsInf(bounds[1], 1) {
		return x
	}
	return x.Clip(min(bounds[0], bounds[1]), bounds[1])
}

// isStaticBound reports whether a bound can be an attribute of the clip operator.
func isStaticBound(bound *lower.Expr) bool {
	return bound.DType.IsFloat() && bound.IsConstantScalar() && !math.IsNaN(bound.Float())
}

func lowerPRelu(c *lower.Call) *lower.Expr {
	x, slope := c.Input(0), c.Input(1)
	if slope.Rank() == 1 && x.Rank() > 2 && slope.Size() == x.Shape[1] && !c.IsOpsetAtLeast(7) {
		slope = slope.AlignToAxis(1, x.Rank())
	}
	if slope = slope.ExpandRank(x.Rank()); x.DType.IsFloat() && x.Rank() >= 2 && slope.Rank() == x.Rank() &&
		slope.Size() == slope.Shape[1] {
		return c.Apply("LeakyReLU", lower.Attrs{"act_type": "prelu"}, x, slope.Reshape(slope.Size()))
	}
	return x.Binary(lower.OpLess, 0).Select(x.Mul(slope), x)
}
