package rules

import (
	"slices"

	"github.com/glassnet/glassnet/core/formats/onnx/internal/lower"
	"github.com/glassnet/glassnet/core/formats/onnx/internal/proto"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

func addLayerRules(table lower.RuleTable) {
	table.Define("MatMul", "A B", func(c *lower.Call) *lower.Expr { return c.Input(0).MatMul(c.Input(1)) })
	table.Define("Gemm", "A B C", lowerGemm)
	table.DefineMulti("Dropout", "data ratio training_mode", lowerDropout)
	table.DefineMulti("BatchNormalization", "X scale B input_mean input_var", lowerBatchNormalization)
	table.DefineMulti("LayerNormalization", "X Scale B", lowerLayerNormalization)
	table.Define("GroupNormalization", "X scale bias", lowerGroupNormalization)
	table.Define("InstanceNormalization", "input scale B", func(c *lower.Call) *lower.Expr {
		return c.Apply("InstanceNorm", lower.Attrs{"eps": getEpsilon(c)}, c.Input(0), c.Input(1), c.Input(2))
	})
	table.Define("RMSNormalization", "X scale", func(c *lower.Call) *lower.Expr {
		x := c.Input(0).WidenToPrecision("stash_type")
		meanSquare := x.Unary("square").Reduce("mean", sliceutil.Iota(x.Rank())[x.NormalizeAxis(c.IntAttr("axis", -1)):]...)
		return x.Mul(meanSquare.Add(getEpsilon(c)).Unary("rsqrt")).Cast(c.Input(1).DType).Mul(c.Input(1))
	})
	table.DefineUnary("MeanVarianceNormalization", lowerMeanVarianceNormalization)
	table.DefineUnary("LpNormalization", func(c *lower.Call, x *lower.Expr) *lower.Expr {
		wide := x.WidenFloat16()
		return wide.DivUnlessZero(wide.Norm(c.IntAttr("p", 2), c.IntAttr("axis", -1))).Cast(x.DType)
	})
	table.DefineUnary("LRN", lowerLRN)
}

func getEpsilon(c *lower.Call) float64 { return c.FloatAttr("epsilon", 1e-5) }

func computeMoments(t *lower.Expr, axes ...int) (mean, variance *lower.Expr) {
	mean = t.Reduce("mean", axes...)
	return mean, t.Sub(mean).Unary("square").Reduce("mean", axes...)
}

func lowerLRN(c *lower.Call, x *lower.Expr) *lower.Expr {
	alpha := c.FloatAttr("alpha", 1e-4)
	beta := c.FloatAttr("beta", 0.75)
	bias := c.FloatAttr("bias", 1)
	size := c.SizesAttr("size", 1, 1, 0)[0]
	if size%2 == 1 {
		return x.Apply("LRN", lower.Attrs{"alpha": alpha, "beta": beta, "knorm": bias, "nsize": size})
	}
	// MXNet's LRN requires an odd size. For an even size, the window of channel c is [c-size/2+1, c+size/2].
	wide, widths := x.RequireMinRank(2).WidenFloat16(), make([]int, 2*x.Rank())
	widths[1], widths[x.Rank()+1] = size/2-1, size/2
	windows := c.Arange(x.Shape[1], 0, 2).Add(c.Arange(size, 1, 2))
	sums := wide.Unary("square").Pad("constant", 0, widths).Take(1, windows).Reduce("sum", 2).Squeeze(2)
	return wide.Div(sums.Mul(alpha/float64(size)).Add(bias).Binary(lower.OpPow, beta)).Cast(x.DType)
}

func lowerMeanVarianceNormalization(c *lower.Call, x *lower.Expr) *lower.Expr {
	axes := c.IntsAttr("axes", 0, 2, 3)
	if c.BoolAttr("across_channels") || len(axes) == 0 { // across_channels and normalize_variance predate opset 9
		axes = sliceutil.Iota(x.Rank())
	}
	wide := x.WidenFloat16()
	mean, variance := computeMoments(wide, axes...)
	if c.IntAttr("normalize_variance", 1) == 0 {
		return wide.Sub(mean).Cast(x.DType)
	}
	return wide.Sub(mean).Div(variance.Unary("sqrt").Add(c.FloatAttr("epsilon", 1e-9))).Cast(x.DType)
}

func lowerGemm(c *lower.Call) *lower.Expr {
	a, b, bias := c.Input(0).RequireMinRank(2).ToMatrix(1), c.Input(1).RequireRank(2, 2), c.OptionalInput(2)
	alpha, beta := c.FloatAttr("alpha", 1), c.FloatAttr("beta", 1)
	if c.BoolAttr("transA") {
		a = a.Transpose(1, 0)
	}
	// The scaling is done in a type in which it is exact, and in which the unscaled product does not overflow.
	dtype := a.DType
	if !dtype.IsFloat() && (!isInteger(alpha) || !isInteger(beta)) {
		dtype, a, b = ndarray.Float64, a.Cast(ndarray.Int64), b.Cast(ndarray.Int64)
	} else if dtype == ndarray.Float16 && (alpha != 1 || beta != 1) {
		dtype, a, b = ndarray.Float32, a.WidenFloat16(), b.WidenFloat16()
	}
	if beta == 0 {
		bias = nil
	} else if bias != nil {
		bias = bias.RequireRank(0, 2).Cast(dtype).Scale(beta)
	}
	switch {
	case !c.BoolAttr("transB"):
	case alpha == 1 && dtype.IsFloat() && dtype == a.DType && bias != nil && b.Size() > 0 &&
		bias.ExpandRank(2).Shape.Equal(ndarray.Shape{1, b.Shape[0]}):
		return a.Linear(b, bias.Reshape(b.Shape[0])).Cast(c.Input(0).DType)
	default:
		b = b.Transpose(1, 0)
	}
	return a.MatMul(b).Cast(dtype).Scale(alpha).AddOptional(bias).Cast(c.Input(0).DType)
}

// lowerDropout follows training_mode. In opsets without that input, it follows the executor's mode.
func lowerDropout(c *lower.Call) []*lower.Expr {
	x, dropRatio, mode := c.Input(0), c.FloatAttr("ratio", 0.5), "training"
	if training := c.OptionalInput(2); training != nil && training.Int() != 0 {
		if mode = "always"; c.OptionalInput(1) != nil {
			dropRatio = c.Input(1).Float()
		}
	} else if len(c.Node.Inputs) > 1 || c.Opset() >= 12 || c.BoolAttr("is_test") {
		dropRatio = 0
	}
	y, mask := x, x.Coerce(1).Broadcast(x.Shape)
	if dropRatio != 0 && c.HasAttr("seed") {
		c.Require(dropRatio > 0 && dropRatio < 1, "ratio must be in [0, 1), got %v", dropRatio)
		mask = drawUniform(c, 0, 1, x.Shape, ndarray.Float64).Binary(lower.OpGreaterEqual, dropRatio).Cast(x.DType)
		y = x.Mul(mask).Div(1 - dropRatio)
	} else if dropRatio != 0 {
		outputs := c.ApplyMulti("Dropout", lower.Attrs{"p": dropRatio, "mode": mode}, x)
		if y = outputs[0]; mode == "always" {
			mask = outputs[1]
		}
	}
	maskDType := ndarray.Bool
	if c.IsOutputUsed(1) && !c.IsOpsetAtLeast(10) {
		maskDType = x.DType
	}
	return []*lower.Expr{y, mask.Cast(maskDType)}
}

// lowerBatchNormalization uses the batch statistics in training mode. If gradients are required and the updated running
// statistics have no consumer, it emits BatchNorm, which updates them in place.
func lowerBatchNormalization(c *lower.Call) []*lower.Expr {
	in := c.Inputs()
	c.Require(len(in) == 5, "the node has %d inputs, expected 5", len(in))
	x, momentum := in[0].RequireMinRank(2), c.FloatAttr("momentum", 0.9)
	training := c.BoolAttr("training_mode") || len(c.Node.Outputs) > 1 && !c.IsOpsetAtLeast(14) && !c.BoolAttr("is_test")
	if !slices.ContainsFunc(in[3:], func(t *lower.Expr) bool {
		return !t.Value.Node.IsVariable() || training && t.Value.Node.IsConstant() || t.DType != in[1].DType || t.Rank() != 1
	}) && (!training || c.RequiresGrad() && !c.IsOutputUsed(1) && !c.IsOutputUsed(2)) &&
		(x.DType == in[1].DType || x.DType == ndarray.Float16) {
		return c.ApplyMulti("BatchNorm", lower.Attrs{
			"eps": getEpsilon(c), "momentum": momentum, "fix_gamma": false, "use_global_stats": !training,
		}, in...)[:1]
	}
	x = x.WidenFloat16()
	alignToChannels := func(t *lower.Expr) *lower.Expr {
		return t.Cast(x.DType).ReshapeAxes(t.Rank(), t.Rank(), lower.NewUnitShape(x.Rank()-1-t.Rank())...)
	}
	mean, variance, results := alignToChannels(in[3]), alignToChannels(in[4]), []*lower.Expr{nil}
	if training {
		axes := slices.Delete(sliceutil.Iota(x.Rank()), 1, 2)
		if c.IntAttr("spatial", 1) == 0 {
			axes = axes[:1]
		}
		mean, variance = computeMoments(x, axes...)
		for i, batch := range []*lower.Expr{mean, variance} {
			running := in[3+i]
			results = append(results, running.Mul(momentum).Add(batch.Reshape(running.Shape...).Cast(running.DType).Mul(1-momentum)))
		}
	}
	scale := alignToChannels(in[1]).Mul(variance.Add(getEpsilon(c)).Unary("rsqrt"))
	results[0] = x.Sub(mean).Mul(scale).Add(alignToChannels(in[2])).Cast(in[0].DType)
	return results
}

// applyLayerNorm normalizes the axes from axis on, and returns the scaled and shifted result, the means and the standard
// deviations.
func applyLayerNorm(t *lower.Expr, axis int, scale, shift lower.Operand) []*lower.Expr {
	features, rows := t.Shape[axis:], t.ReshapeAxes(axis, t.Rank(), t.Shape[axis:].Size())
	toFeatureVector := func(x lower.Operand) *lower.Expr {
		v := t.Coerce(x)
		return v.ReshapeAxes(0, max(v.Rank()-len(features), 0)).Broadcast(features).Reshape(features.Size())
	}
	results := t.Call.ApplyMulti("LayerNorm", lower.Attrs{"eps": getEpsilon(t.Call)}, rows, toFeatureVector(scale), toFeatureVector(shift))
	results[0] = results[0].Reshape(t.Shape...)
	for i := 1; i <= 2; i++ {
		results[i] = results[i].ReshapeAxes(axis, axis+1, lower.NewUnitShape(len(features))...)
	}
	return results
}

func lowerLayerNormalization(c *lower.Call) []*lower.Expr {
	x, scale, shift := c.Input(0), c.Input(1), c.OptionalInput(2)
	if shift == nil {
		shift = x.Coerce(0)
	}
	stashType := ndarray.Float32
	if c.IntAttr("stash_type", 0) == proto.DTypeCode(ndarray.Float64) {
		stashType = ndarray.Float64
	}
	if x.DType.Size() < stashType.Size() && (stashType == ndarray.Float64 || c.IsOutputUsed(1) || c.IsOutputUsed(2)) {
		x, scale, shift = x.Cast(stashType), scale.Cast(stashType), shift.Cast(stashType)
	}
	axis := x.NormalizeAxis(c.IntAttr("axis", -1))
	var results []*lower.Expr
	if c.BroadcastShapes(scale.Shape, shift.Shape, x.Shape[axis:]).Size() == x.Shape[axis:].Size() {
		results = applyLayerNorm(x, axis, scale, shift)
	} else { // scale and shift vary along the leading axes
		results = applyLayerNorm(x, axis, 1, 0)
		results[0] = results[0].Mul(scale).Add(shift)
	}
	return []*lower.Expr{results[0].Cast(c.Input(0).DType), results[1].Cast(stashType), results[2].Cast(stashType).Unary("reciprocal")}
}

func lowerGroupNormalization(c *lower.Call) *lower.Expr {
	x, groups := c.Input(0).RequireMinRank(2), c.IntAttr("num_groups")
	c.Require(groups > 0 && x.Shape[1]%groups == 0, "num_groups (%d) must be a positive divisor of the channel count (%d)",
		groups, x.Shape[1])
	byGroup := x.Reshape(x.Shape[0], groups, x.Shape[1:].Size()/groups)
	if c.IntAttr("stash_type", 0) == proto.DTypeCode(ndarray.Float64) {
		byGroup = byGroup.Cast(ndarray.Float64)
	}
	newGroupVector := func(x float64) *lower.Expr { return byGroup.Coerce(x).Broadcast(ndarray.Shape{groups}) }
	y := c.Apply("InstanceNorm", lower.Attrs{"eps": getEpsilon(c)}, byGroup, newGroupVector(1), newGroupVector(0)).Cast(x.DType)
	if c.Input(1).Size() != groups { // opset 18 scales each group, and later ones each channel
		y = y.Reshape(x.Shape...)
	}
	return y.Mul(c.Input(1).AlignToAxis(1, y.Rank())).Add(c.Input(2).AlignToAxis(1, y.Rank())).Reshape(x.Shape...)
}
