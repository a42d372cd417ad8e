package rules

import (
	"math"

	"github.com/glassnet/glassnet/core/formats/onnx/internal/lower"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// reductions keep the reduced axes, with size 1.
var reductions = map[string]func(x *lower.Expr, axes []int) *lower.Expr{
	"ReduceSum":  newSimpleReduction("sum"),
	"ReduceMean": newSimpleReduction("mean"),
	"ReduceProd": newSimpleReduction("prod"),
	"ReduceMax":  newSimpleReduction("max"),
	"ReduceMin":  newSimpleReduction("min"),
	"ReduceL1":   func(x *lower.Expr, axes []int) *lower.Expr { return x.Norm(1, axes...) },
	"ReduceL2":   func(x *lower.Expr, axes []int) *lower.Expr { return x.Norm(2, axes...) },
	"ReduceSumSquare": func(x *lower.Expr, axes []int) *lower.Expr {
		return x.WidenFloat16().Unary("square").Reduce("sum", axes...)
	},
	"ReduceLogSum": func(x *lower.Expr, axes []int) *lower.Expr { return x.ToFloat().Reduce("sum", axes...).Unary("log") },
	"ReduceLogSumExp": func(x *lower.Expr, axes []int) *lower.Expr {
		x = x.ToFloat()
		maxLogit := x.Reduce("max", axes...).Unary("BlockGrad")
		maxLogit = maxLogit.Unary("abs").Binary(lower.OpLess, math.Inf(1)).Select(maxLogit, 0)
		return x.Sub(maxLogit).Unary("exp").Reduce("sum", axes...).Unary("log").Add(maxLogit)
	},
}

func newSimpleReduction(op string) func(x *lower.Expr, axes []int) *lower.Expr {
	return func(x *lower.Expr, axes []int) *lower.Expr { return x.Reduce(op, axes...) }
}

func addReductionRules(table lower.RuleTable) {
	for op, reduction := range reductions {
		table.Define(op, "data axes", func(c *lower.Call) *lower.Expr {
			x, axes := c.Input(0), c.IntsArg("axes", 1)
			if len(axes) == 0 {
				axes = sliceutil.Iota(x.Rank())
				if c.BoolAttr("noop_with_empty_axes") {
					axes = []int{}
				}
			}
			axes = c.NormalizeAxes(axes, x.Rank())
			return applyKeepDims(c, reduction(x, axes).CastSaturating(x.DType), axes...)
		})
	}
	for op, largest := range map[string]bool{"ArgMax": true, "ArgMin": false} {
		table.DefineUnary(op, func(c *lower.Call, x *lower.Expr) *lower.Expr {
			axis, largest := x.NormalizeAxis(c.IntAttr("axis", 0)), largest
			if !largest && x.DType.IsFloat() { // ArgMin selects NaN, which topk sorts as the largest value
				x, largest = x.Unary("negative"), true
			}
			if !c.BoolAttr("select_last_index") {
				return applyKeepDims(c, x.TopK(axis, 1, largest)[1], axis)
			}
			last := c.NewScalar(ndarray.Int64, float64(x.Shape[axis]-1))
			return applyKeepDims(c, last.Sub(x.Flip(axis).TopK(axis, 1, largest)[1]), axis)
		})
	}
	table.DefineMulti("TopK", "X K", func(c *lower.Call) []*lower.Expr {
		return c.Input(0).TopK(c.Input(0).NormalizeAxis(c.IntAttr("axis", -1)), c.IntArg("k", 1), c.IntAttr("largest", 1) != 0)
	})
	for op, normalizeAlong := range map[string]func(x *lower.Expr, axis int) *lower.Expr{
		"Softmax":    func(x *lower.Expr, axis int) *lower.Expr { return x.Apply("softmax", lower.Attrs{"axis": axis}) },
		"LogSoftmax": func(x *lower.Expr, axis int) *lower.Expr { return x.Apply("log_softmax", lower.Attrs{"axis": axis}) },
		"Hardmax": func(x *lower.Expr, axis int) *lower.Expr {
			return x.TopK(axis, 1, true)[1].Binary(lower.OpEqual, x.Call.Arange(x.Shape[axis], axis, x.Rank())).Cast(x.DType)
		},
	} {
		table.DefineUnary(op, func(c *lower.Call, x *lower.Expr) *lower.Expr {
			axis := x.NormalizeAxis(c.IntAttr("axis", min(1, x.Rank()-1)))
			if axis == x.Rank()-1 || c.IsOpsetAtLeast(13) {
				return normalizeAlong(x, x.NormalizeAxis(c.IntAttr("axis", -1)))
			}
			return normalizeAlong(x.ToMatrix(axis), 1).Reshape(x.Shape...) // before opset 13, the trailing axes are flattened
		})
	}
	for op, isProduct := range map[string]bool{"CumSum": false, "CumProd": true} {
		table.Define(op, "x axis", func(c *lower.Call) *lower.Expr {
			return c.Input(0).Apply("_cumulate", lower.Attrs{
				"axis": c.Input(1).Int(), "product": isProduct, "exclusive": c.BoolAttr("exclusive"), "reverse": c.BoolAttr("reverse"),
			})
		})
	}
	table.Define("NegativeLogLikelihoodLoss", "input target weight", func(c *lower.Call) *lower.Expr {
		return computeNLLLoss(c, c.Input(0))
	})
	table.DefineMulti("SoftmaxCrossEntropyLoss", "scores labels weights", func(c *lower.Call) []*lower.Expr {
		logProbabilities := c.Input(0).Apply("log_softmax", lower.Attrs{"axis": 1})
		return []*lower.Expr{computeNLLLoss(c, logProbabilities), logProbabilities}
	})
}

// applyKeepDims removes the reduced axes if the keepdims attribute is 0.
func applyKeepDims(c *lower.Call, reduced *lower.Expr, axes ...int) *lower.Expr {
	if c.IntAttr("keepdims", 1) != 0 {
		return reduced
	}
	return reduced.Squeeze(axes...)
}

func computeNLLLoss(c *lower.Call, logProbabilities *lower.Expr) *lower.Expr {
	labels := c.Input(1).RequireRank(logProbabilities.RequireMinRank(2).Rank()-1, logProbabilities.Rank()-1)
	counts := logProbabilities.Coerce(1).Broadcast(labels.Shape)
	if c.HasAttr("ignore_index") {
		counted := labels.Cast(ndarray.Int64).Binary(lower.OpNotEqual, c.ExactIntAttr("ignore_index"))
		labels, counts = counted.Select(labels, 0), counted.Cast(logProbabilities.DType)
	}
	weights := counts
	if byClass := c.OptionalInput(2); byClass != nil {
		weights = byClass.RequireRank(1, 1).Take(0, labels).Mul(counts)
	}
	targetLogProbabilities := gatherElements(logProbabilities, 1, labels.ReshapeAxes(1, 1, 1)).Squeeze(1)
	losses := counts.Select(targetLogProbabilities.Mul(weights).Unary("negative"), 0)
	sumAll := func(t *lower.Expr) *lower.Expr {
		return t.WidenFloat16().Reduce("sum", sliceutil.Iota(t.Rank())...).Reshape()
	}
	switch c.EnumAttr("reduction", "mean", "sum", "none") {
	case "mean":
		return sumAll(losses).Div(sumAll(weights)).Cast(logProbabilities.DType)
	case "sum":
		return sumAll(losses).Cast(logProbabilities.DType)
	}
	return losses
}
