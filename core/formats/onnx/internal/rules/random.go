package rules

import (
	"math"

	"github.com/glassnet/glassnet/core/formats/onnx/internal/lower"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
)

func addRandomRules(table lower.RuleTable) {
	for op, draw := range map[string]func(c *lower.Call, shape ndarray.Shape, dtype ndarray.DType) *lower.Expr{
		"RandomUniform": func(c *lower.Call, shape ndarray.Shape, dtype ndarray.DType) *lower.Expr {
			return drawUniform(c, c.FloatAttr("low", 0), c.FloatAttr("high", 1), shape, dtype)
		},
		"RandomNormal": drawNormal,
	} {
		table.Define(op, "", func(c *lower.Call) *lower.Expr {
			return draw(c, c.IntsAttr("shape"), c.DTypeAttr("dtype", ndarray.Float32))
		})
		table.DefineUnary(op+"Like", func(c *lower.Call, x *lower.Expr) *lower.Expr {
			return draw(c, x.Shape, c.DTypeAttr("dtype", x.DType))
		})
	}
	table.DefineUnary("Bernoulli", func(c *lower.Call, x *lower.Expr) *lower.Expr {
		probabilities := x.WidenFloat16()
		return drawUniform(c, 0, 1, x.Shape, probabilities.DType).Binary(lower.OpLess, probabilities).Cast(c.DTypeAttr("dtype", x.DType))
	})
	table.DefineUnary("Multinomial", lowerMultinomial)
}

func drawSamples(c *lower.Call, op string, attrs lower.Attrs, shape ndarray.Shape, dtype ndarray.DType) *lower.Expr {
	if shape = c.BroadcastShapes(shape); shape.Size() == 0 {
		return c.NewScalar(dtype, 0).Broadcast(shape)
	}
	attrs["shape"], attrs["dtype"] = shape.Size(), dtype
	return c.Apply(op, attrs).Reshape(shape...)
}

// drawUniform draws from the runtime's generator. The seed attribute selects another stream, by rotating [0, 1).
func drawUniform(c *lower.Call, low, high float64, shape ndarray.Shape, dtype ndarray.DType) *lower.Expr {
	if !c.HasAttr("seed") {
		return drawSamples(c, "_random_uniform", lower.Attrs{"low": low, "high": high}, shape, dtype)
	}
	seed := c.Attr("seed")
	var key uint64
	if len(seed.Ints) > 0 { // Dropout's seed is an integer, and the others are floats
		key = uint64(seed.Ints[0])
	} else {
		key = math.Float64bits(c.FloatAttr("seed", 0))
	}
	rotated := drawSamples(c, "_random_uniform", lower.Attrs{}, shape, ndarray.Float64).Add(graph.Uniform(key, 0)).Binary(lower.OpMod, 1)
	return rotated.Scale(high - low).Add(low).Cast(dtype)
}

func drawNormal(c *lower.Call, shape ndarray.Shape, dtype ndarray.DType) *lower.Expr {
	mean, scale := c.FloatAttr("mean", 0), c.FloatAttr("scale", 1)
	if !c.HasAttr("seed") {
		return drawSamples(c, "_random_normal", lower.Attrs{"loc": mean, "scale": scale}, shape, dtype)
	}
	const bound = 1 - 0x1p-52 // erfinv is infinite at ±1
	return drawUniform(c, -bound, bound, shape, ndarray.Float64).Unary("erfinv").Mul(scale * math.Sqrt2).Add(mean).Cast(dtype)
}

// lowerMultinomial samples by inverse transform: the class is the number of cumulative probabilities at or below a uniform draw.
func lowerMultinomial(c *lower.Call, logits *lower.Expr) *lower.Expr {
	batch, classCount := logits.RequireRank(2, 2).Shape[0], logits.Shape[1]
	sampleCount := c.SizesAttr("sample_size", 1, 1, 1)[0]
	c.Require(classCount > 0, "the input has shape %v, but needs at least one class", logits.Shape)
	cumulative := logits.Cast(ndarray.Float64).Softmax().Apply("_cumulate", lower.Attrs{"axis": 1}).ReshapeAxes(1, 1, 1)
	thresholds := cumulative.Slice(2, 0, classCount-1).Div(cumulative.Slice(2, classCount-1, classCount))
	draws := drawUniform(c, 0, 1, ndarray.Shape{batch, sampleCount, 1}, ndarray.Float64)
	return thresholds.Binary(lower.OpLessEqual, draws).Reduce("sum", 2).Squeeze(2).Cast(c.DTypeAttr("dtype", ndarray.Int32))
}
