package rules

import (
	"math"

	"github.com/glassnet/glassnet/core/formats/onnx/internal/lower"
	"github.com/glassnet/glassnet/core/ndarray"
)

// cosineWindows holds the coefficients of 1, cos(x) and cos(2x).
var cosineWindows = map[string][3]float64{
	"HannWindow": {0.5, -0.5, 0}, "HammingWindow": {25.0 / 46, -21.0 / 46, 0}, "BlackmanWindow": {0.42, -0.5, 0.08},
}

func addCreationRules(table lower.RuleTable) {
	table.Define("Constant", "", lowerConstant)
	table.Define("ConstantOfShape", "shape", func(c *lower.Call) *lower.Expr {
		value := c.NewScalar(ndarray.Float32, 0)
		if c.HasAttr("value") {
			value = c.TensorAttr("value").RequireSingle().Reshape()
		}
		return value.Broadcast(c.Input(0).Ints())
	})
	table.Define("Range", "start limit delta", lowerRange)
	table.DefineUnary("EyeLike", func(c *lower.Call, x *lower.Expr) *lower.Expr {
		return computeDiagonalOffsets(x.RequireRank(2, 2)).Binary(lower.OpEqual, c.IntAttr("k", 0)).Cast(c.DTypeAttr("dtype", x.DType))
	})
	table.Define("Trilu", "input k", func(c *lower.Call) *lower.Expr {
		k := c.OptionalInput(1)
		if k == nil {
			k = c.NewIntVector(0)
		}
		comparison := lower.OpLessEqual
		if c.IntAttr("upper", 1) != 0 {
			comparison = lower.OpGreaterEqual
		}
		return computeDiagonalOffsets(c.Input(0).RequireMinRank(2)).Binary(comparison, k.RequireSingle().Reshape()).Select(c.Input(0), 0)
	})
	for op, weights := range cosineWindows {
		table.Define(op, "size", func(c *lower.Call) *lower.Expr {
			size := c.Input(0).Int()
			step := 2 * math.Pi / float64(size-1+c.IntAttr("periodic", 1))
			return c.NewTable(c.DTypeAttr("output_datatype", ndarray.Float32), ndarray.Shape{size}, func(i int) float64 {
				return weights[0] + weights[1]*math.Cos(step*float64(i)) + weights[2]*math.Cos(2*step*float64(i))
			})
		})
	}
}

func lowerConstant(c *lower.Call) *lower.Expr {
	for _, name := range []string{"value_int", "value_ints", "value_float", "value_floats"} {
		if a := c.Node.Attrs[name]; a != nil {
			list := c.NewIntVector(a.Ints...)
			if name[len("value_")] == 'f' {
				list = c.NewTable(ndarray.Float32, ndarray.Shape{len(a.Floats)}, func(i int) float64 { return a.Floats[i] })
			}
			if name[len(name)-1] == 's' {
				return list
			}
			return list.Reshape()
		}
	}
	if !c.HasAttr("value") {
		c.Reject("only dense numeric constants are supported")
	}
	return c.TensorAttr("value")
}

func lowerRange(c *lower.Call) *lower.Expr {
	start, limit, delta := c.Input(0).RequireSingle().Reshape(), c.Input(1), c.Input(2).RequireSingle().Reshape()
	c.Require(delta.Float() != 0, "delta must not be 0")
	length, wide := math.Ceil((limit.Float()-start.Float())/delta.Float()), ndarray.Float64
	if !start.DType.IsFloat() {
		length, wide = float64(computeIntegerRangeLength(start.ExactInt(), limit.ExactInt(), delta.ExactInt())), ndarray.Int64
	}
	c.Require(length <= ndarray.MaxSize, "the range with start %v, limit %v and delta %v has no valid length", start.Float(),
		limit.Float(), delta.Float())
	return c.Arange(int(max(length, 0)), 0, 1).Cast(wide).Mul(delta.Cast(wide)).Add(start.Cast(wide)).Cast(start.DType)
}

// computeIntegerRangeLength computes in uint64, which holds the distance between any two int64 values.
func computeIntegerRangeLength(start, limit, delta int) uint64 {
	if delta < 0 {
		start, limit, delta = limit, start, -delta
	}
	if limit <= start {
		return 0
	}
	return (uint64(limit-start)-1)/uint64(delta) + 1
}

// computeDiagonalOffsets returns the matrix of column minus row index for the last two axes of t.
func computeDiagonalOffsets(t *lower.Expr) *lower.Expr {
	return t.Call.Arange(t.Shape[t.Rank()-1], 1, 2).Sub(t.Call.Arange(t.Shape[t.Rank()-2], 0, 2))
}
