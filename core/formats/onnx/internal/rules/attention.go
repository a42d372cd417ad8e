package rules

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/glassnet/glassnet/core/formats/onnx/internal/lower"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

func addAttentionRules(table lower.RuleTable) {
	table.DefineMulti("Attention", "Q K V attn_mask past_key past_value nonpad_kv_seqlen", lowerAttention)
	table.DefineMulti("LinearAttention", "query key value past_state decay beta", lowerLinearAttention)
	table.Define("RotaryEmbedding", "X cos_cache sin_cache position_ids", lowerRotaryEmbedding)
	table.DefineMulti("CausalConvWithState", "input weight bias past_state", lowerCausalConv)
}

// splitHeads returns t as (batch, head, time, features). For rank 3, the named attribute is the head count.
func splitHeads(t *lower.Expr, attribute string) *lower.Expr {
	if t.RequireRank(3, 4).Rank() == 4 {
		return t
	}
	return t.ReshapeAxes(2, 3, t.Call.SizesAttr(attribute, 1, 1, 0)[0], -1).MoveAxis(2, 1)
}

// mergeHeads undoes splitHeads, and returns t with the rank and dtype of input.
func mergeHeads(t *lower.Expr, input *lower.Expr) *lower.Expr {
	if input.Rank() == 3 {
		t = t.MoveAxis(1, 2).ReshapeAxes(2, 4, t.Shape[1]*t.Shape[3])
	}
	return t.Cast(input.DType)
}

// multiplyGroupedHeads is MatMul for grouped-query attention: each head of u is shared by consecutive heads of t.
func multiplyGroupedHeads(t *lower.Expr, u *lower.Expr) *lower.Expr {
	heads := u.Shape[1]
	t.Call.Require(heads > 0 && t.Shape[1]%heads == 0, "q_num_heads (%d) must be a multiple of kv_num_heads (%d)", t.Shape[1], heads)
	product := t.ReshapeAxes(1, 3, heads, t.Shape[1]/heads*t.Shape[2]).MatMul(u)
	return product.ReshapeAxes(1, 3, t.Shape[1], t.Shape[2])
}

func lowerAttention(c *lower.Call) []*lower.Expr {
	q := splitHeads(c.Input(0), "q_num_heads").WidenFloat16()
	k := splitHeads(c.Input(1), "kv_num_heads")
	v := splitHeads(c.Input(2), "kv_num_heads")
	newKeyCount := k.Shape[2]
	if c.OptionalInput(4) != nil {
		k, v = c.Concat(2, c.Input(4), k), c.Concat(2, c.Input(5), v)
	}
	rawScores := multiplyGroupedHeads(q.Mul(c.FloatAttr("scale", 1/math.Sqrt(float64(q.Shape[3])))), k.WidenFloat16().MoveAxis(2, 3))
	capped := rawScores
	if limit := c.FloatAttr("softcap", 0); limit > 0 {
		capped = rawScores.Div(limit).Unary("tanh").Mul(limit)
	}
	bias, mayMaskRows := buildAttentionBias(c, rawScores, k.Shape[2]-newKeyCount)
	biased := capped.AddOptional(bias)
	scores, zeroMaskedRows := biased, func(t *lower.Expr) *lower.Expr { return t }
	if mayMaskRows {
		// The softmax of a row of -inf is NaN, and so is its gradient. Such a row gets no bias, and a result of zero.
		isMasked := bias.Reduce("max", -1).Binary(lower.OpEqual, math.Inf(-1))
		zeroMaskedRows = func(t *lower.Expr) *lower.Expr { return isMasked.Select(t.Coerce(0), t) }
		scores = capped.Add(zeroMaskedRows(bias))
	}
	weights := scores.WidenToPrecision("softmax_precision").Softmax().Cast(q.DType)
	output := mergeHeads(zeroMaskedRows(multiplyGroupedHeads(weights, v.Cast(q.DType))), c.Input(0))
	scoresOutput := []*lower.Expr{rawScores, capped, biased,
		zeroMaskedRows(weights)}[c.NormalizeAxis(c.IntAttr("qk_matmul_output_mode", 0), 4)]
	return []*lower.Expr{output, k, v, scoresOutput.Cast(c.Input(0).DType)}
}

// buildAttentionBias returns the sum of all masks, with -inf for each excluded key, or nil if there are no masks.
// mayMaskRows reports whether a query could be left with no key.
func buildAttentionBias(c *lower.Call, scores *lower.Expr, pastLength int) (bias *lower.Expr, mayMaskRows bool) {
	queryCount, keyCount, excluded := scores.Shape[2], scores.Shape[3], math.Inf(-1)
	addMask := func(isAllowed *lower.Expr) { bias = isAllowed.Select(scores.Coerce(0), excluded).AddOptional(bias) }
	if mask := c.OptionalInput(3); mask != nil {
		padding := append(make([]int, 2*mask.RequireRank(1, 4).Rank()-1), max(keyCount-mask.Shape[mask.Rank()-1], 0))
		if mayMaskRows = true; mask.DType == ndarray.Bool {
			addMask(mask.Pad("constant", 0, padding))
		} else {
			bias = mask.Cast(scores.DType).Pad("constant", excluded, padding)
		}
	}
	offset := c.NewIntVector(pastLength) // the key position of the first query
	if lengths := c.OptionalInput(6); lengths != nil {
		addMask(c.Arange(keyCount, 3, 4).Binary(lower.OpLess, lengths.AlignToAxis(0, 4)))
		offset, mayMaskRows = lengths.AlignToAxis(0, 4).Sub(queryCount), true
	}
	distances := computeDiagonalOffsets(scores).Sub(offset)
	if c.BoolAttr("is_causal") {
		addMask(distances.Binary(lower.OpLessEqual, 0))
	}
	left, right := c.IntAttr("left_window_size", -1), c.IntAttr("right_window_size", -1)
	c.Require(min(left, right) >= -1, "left_window_size (%d) and right_window_size (%d) must be at least -1", left, right)
	if left >= 0 {
		addMask(distances.Binary(lower.OpGreaterEqual, -left))
		mayMaskRows = true
	}
	if right >= 0 {
		addMask(distances.Binary(lower.OpLessEqual, right))
	}
	return bias, mayMaskRows
}

// rewriteGuardedSoftmax recognizes Where(IsNaN(p), fill, p) for p = Softmax(scores), which is how PyTorch exports attention
// before opset 23. It returns the same values with a finite gradient, or nil if the operands are anything else.
func rewriteGuardedSoftmax(condition, fill, p *lower.Expr) *lower.Expr {
	scores, isNaN := p.OperandOf("softmax"), condition.OperandOf("Cast")
	if scores == nil || isNaN == nil || isNaN.OperandOf("_not_equal") == nil ||
		!slices.Equal(isNaN.Value.Node.Inputs, []graph.Value{p.Value, p.Value}) {
		return nil
	}
	axis, err := strconv.Atoi(p.Value.Node.Attrs["axis"])
	p.Call.Check(err)
	isFinite := scores.Unary("BlockGrad").Reduce("max", axis).Unary("abs").Binary(lower.OpLess, math.Inf(1))
	return isFinite.Select(isFinite.Select(scores, 0).Apply("softmax", lower.Attrs{"axis": axis}), fill)
}

// lowerLinearAttention unrolls the recurrence, whose state is a key-to-value matrix for each head.
func lowerLinearAttention(c *lower.Call) []*lower.Expr {
	getHeads := func(i int, attribute string) *lower.Expr {
		return splitHeads(c.Input(i).RequireRank(3, 3), attribute).WidenFloat16()
	}
	q, k, v := getHeads(0, "q_num_heads"), getHeads(1, "kv_num_heads"), getHeads(2, "kv_num_heads")
	rule, length := c.EnumAttr("update_rule", "gated_delta", "linear", "gated", "delta"), q.Shape[2]
	c.Require(length > 0 && length <= maxUnrolledIterations, "the sequence length must be in [1, %d] to be unrolled, got %d",
		maxUnrolledIterations, length)
	state, stateType := q.Coerce(0).Broadcast(ndarray.Shape{k.Shape[0], k.Shape[1], k.Shape[3], v.Shape[3]}), c.Input(0).DType
	if past := c.OptionalInput(3); past != nil {
		state, stateType = past.WidenFloat16().Broadcast(state.Shape), past.DType
	}
	var decay, rate *lower.Expr
	if rule == "gated" || rule == "gated_delta" {
		decay = getHeads(4, "kv_num_heads").Unary("exp")
	}
	if rule == "delta" || rule == "gated_delta" {
		rate = c.Input(5).RequireRank(3, 3).WidenFloat16().MoveAxis(2, 1).ReshapeAxes(3, 3, 1)
	}
	outputs := sliceutil.Map(sliceutil.Iota(length), func(step int) *lower.Expr {
		sliceStep := func(t *lower.Expr) *lower.Expr { return t.Slice(2, step, step+1) }
		value := sliceStep(v)
		if decay != nil {
			state = state.Mul(sliceStep(decay).MoveAxis(2, 3))
		}
		if rate != nil {
			value = value.Sub(sliceStep(k).MatMul(state)).Mul(sliceStep(rate))
		}
		state = state.Add(sliceStep(k).MoveAxis(2, 3).Mul(value))
		return multiplyGroupedHeads(sliceStep(q), state)
	})
	scale := c.FloatAttr("scale", 0)
	if scale == 0 {
		scale = 1 / math.Sqrt(float64(q.Shape[3]))
	}
	return []*lower.Expr{mergeHeads(c.Concat(2, outputs...).Mul(scale), c.Input(0)), state.Cast(stateType)}
}

func lowerRotaryEmbedding(c *lower.Call) *lower.Expr {
	x := splitHeads(c.Input(0), "num_heads")
	rotaryDim := cmp.Or(c.IntAttr("rotary_embedding_dim", 0), x.Shape[3])
	c.Require(rotaryDim > 0, "rotary_embedding_dim must be positive, got %d", rotaryDim)
	angles := sliceutil.Map([]int{1, 2}, func(i int) *lower.Expr {
		cache := c.Input(i)
		if positionIDs := c.OptionalInput(3); positionIDs != nil {
			cache = cache.Take(0, positionIDs)
		}
		return cache.RequireRank(3, 3).Slice(2, 0, rotaryDim/2).ReshapeAxes(1, 1, 1)
	})
	pairAxis, pairShape := 3, []int{2, rotaryDim / 2} // pairAxis indexes the real and imaginary parts
	if c.BoolAttr("interleaved") {
		pairAxis, pairShape = 4, []int{rotaryDim / 2, 2}
	}
	pairs := x.Slice(3, 0, rotaryDim).ReshapeAxes(3, 4, pairShape...)
	re, im, cos, sin := pairs.Index(pairAxis, 0), pairs.Index(pairAxis, 1), angles[0], angles[1]
	y := c.Stack(pairAxis, re.Mul(cos).Sub(im.Mul(sin)), re.Mul(sin).Add(im.Mul(cos))).ReshapeAxes(3, 5, rotaryDim)
	if rotaryDim < x.Shape[3] {
		y = c.Concat(3, y, x.Slice(3, rotaryDim, x.Shape[3]))
	}
	return mergeHeads(y, c.Input(0))
}

func lowerCausalConv(c *lower.Call) []*lower.Expr {
	x, weight := c.Input(0).RequireRank(3, 3), c.Input(1).RequireRank(3, 3)
	past := c.OptionalInput(3)
	if past == nil {
		past = x.Coerce(0).Broadcast(slices.Concat(x.Shape[:2], []int{weight.Shape[2] - 1}))
	}
	history := c.Concat(2, past, x)
	y := c.Apply("Convolution", lower.Attrs{
		"kernel": weight.Shape[2], "num_filter": x.Shape[1], "num_group": x.Shape[1], "no_bias": c.OptionalInput(2) == nil,
	}, history, weight, c.OptionalInput(2))
	if c.EnumAttr("activation", "none", "silu", "swish") != "none" {
		y = y.Mul(y.Unary("sigmoid"))
	}
	return []*lower.Expr{y, history.Slice(2, x.Shape[2], history.Shape[2])}
}
