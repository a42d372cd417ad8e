package rules

import (
	"github.com/glassnet/glassnet/core/formats/onnx/internal/lower"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// addQuantizationRules defines operators that dequantize, compute in floating point, and quantize the result.
func addQuantizationRules(table lower.RuleTable) {
	table.Define("QuantizeLinear", "x y_scale y_zero_point", func(c *lower.Call) *lower.Expr {
		x, zeroPoint := c.Input(0), c.OptionalInput(2)
		dtype := c.DTypeAttr("output_dtype", ndarray.Uint8)
		if zeroPoint != nil {
			dtype, zeroPoint = zeroPoint.DType, alignQuantizationParameter(c, zeroPoint, x)
		}
		precision := c.DTypeAttr("precision", c.Input(1).DType)
		if !precision.IsFloat() {
			precision = ndarray.Float64
		}
		return quantizeValues(x.Cast(precision).Div(alignQuantizationParameter(c, c.Input(1), x).Cast(precision)), zeroPoint, dtype)
	})
	table.Define("DequantizeLinear", "x x_scale x_zero_point", func(c *lower.Call) *lower.Expr {
		x, zeroPoint, scale := c.Input(0), c.OptionalInput(2), c.Input(1)
		if zeroPoint != nil {
			zeroPoint = alignQuantizationParameter(c, zeroPoint, x)
		}
		return subtractZeroPoint(x, zeroPoint, ndarray.Float32).
			Mul(alignQuantizationParameter(c, scale, x).Cast(ndarray.Float32)).Cast(c.DTypeAttr("output_dtype", scale.DType))
	})
	table.DefineMulti("DynamicQuantizeLinear", "x", func(c *lower.Call) []*lower.Expr {
		x := c.Input(0)
		low := x.Reduce("min", sliceutil.Iota(x.Rank())...).Reshape().Binary(lower.OpMin, 0)
		span := x.Reduce("max", sliceutil.Iota(x.Rank())...).Reshape().Binary(lower.OpMax, 0).Sub(low)
		scale := span.Add(span.Binary(lower.OpEqual, 0)).Div(255)
		zeroPoint := quantizeValues(low.Unary("negative").Div(scale), nil, ndarray.Uint8)
		return []*lower.Expr{quantizeValues(x.Div(scale), zeroPoint, ndarray.Uint8), scale, zeroPoint}
	})
	// Float64 keeps the sums exact.
	table.Define("MatMulInteger", "A B a_zero_point b_zero_point", func(c *lower.Call) *lower.Expr {
		a := subtractZeroPoint(c.Input(0), alignToRows(c.OptionalInput(2)), ndarray.Float64)
		return a.MatMul(subtractZeroPoint(c.Input(1), c.OptionalInput(3), ndarray.Float64)).Cast(ndarray.Int32)
	})
	table.Define("ConvInteger", "x w x_zero_point w_zero_point", func(c *lower.Call) *lower.Expr {
		return convolveQuantized(c, c.Input(1), c.OptionalInput(2), c.OptionalInput(3), ndarray.Float64).Cast(ndarray.Int32)
	})
	table.Define("QLinearMatMul", "a a_scale a_zero_point b b_scale b_zero_point y_scale y_zero_point", func(c *lower.Call) *lower.Expr {
		product := subtractZeroPoint(c.Input(0), alignToRows(c.Input(2)), ndarray.Float32).
			MatMul(subtractZeroPoint(c.Input(3), c.Input(5), ndarray.Float32))
		factor := alignToRows(c.Input(1)).Mul(c.Input(4)).Div(alignToRows(c.Input(6))).Cast(ndarray.Float32)
		return quantizeValues(product.Mul(factor), alignToRows(c.Input(7)), c.Input(7).DType)
	})
	table.Define("QLinearConv", "x x_scale x_zero_point w w_scale w_zero_point y_scale y_zero_point B", func(c *lower.Call) *lower.Expr {
		sums := convolveQuantized(c, c.Input(3), c.Input(2), c.Input(5), ndarray.Float32)
		if bias := c.OptionalInput(8); bias != nil {
			sums = sums.Add(bias.Cast(ndarray.Float32).AlignToAxis(1, sums.Rank()))
		}
		return quantizeValues(sums.Mul(c.Input(1).Mul(c.Input(4)).Div(c.Input(6)).AlignToAxis(1, sums.Rank())), c.Input(7),
			c.Input(7).DType)
	})
}

// alignQuantizationParameter makes a per-tensor, per-axis or per-block scale or zero point broadcast against x.
func alignQuantizationParameter(c *lower.Call, parameter, x *lower.Expr) *lower.Expr {
	if parameter.Size() == 1 {
		return parameter.Reshape()
	}
	axis := x.NormalizeAxis(c.IntAttr("axis", 1))
	if block := c.IntAttr("block_size", 0); block > 0 {
		return parameter.RequireRank(x.Rank(), x.Rank()).Take(axis, c.Arange(x.Shape[axis], 0, 1).Div(block))
	}
	return parameter.AlignToAxis(axis, x.Rank())
}

func alignToRows(parameter *lower.Expr) *lower.Expr {
	if parameter == nil || parameter.Rank() != 1 || parameter.Size() == 1 {
		return parameter
	}
	return parameter.AlignToAxis(0, 2)
}

// subtractZeroPoint casts t to dtype, and subtracts zeroPoint unless that is nil.
func subtractZeroPoint(t *lower.Expr, zeroPoint *lower.Expr, dtype ndarray.DType) *lower.Expr {
	if zeroPoint == nil {
		return t.Cast(dtype)
	}
	return t.Cast(dtype).Sub(zeroPoint.Cast(dtype))
}

func quantizeValues(t *lower.Expr, zeroPoint *lower.Expr, dtype ndarray.DType) *lower.Expr {
	rounded := t.Cast(ndarray.Float32).Unary("_round_even")
	if zeroPoint != nil {
		rounded = rounded.Add(zeroPoint.Cast(ndarray.Float32))
	}
	return rounded.CastSaturating(dtype)
}

func convolveQuantized(c *lower.Call, weight, zeroPoint, weightZeroPoint *lower.Expr, dtype ndarray.DType) *lower.Expr {
	if weightZeroPoint != nil {
		weightZeroPoint = weightZeroPoint.AlignToAxis(0, weight.RequireMinRank(3).Rank())
	}
	return applyConvolution(c, subtractZeroPoint(c.Input(0), zeroPoint, dtype), subtractZeroPoint(weight, weightZeroPoint, dtype), nil)
}
