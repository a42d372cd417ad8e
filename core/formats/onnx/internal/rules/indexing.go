package rules

import (
	"slices"

	"github.com/glassnet/glassnet/core/formats/onnx/internal/lower"
	"github.com/glassnet/glassnet/core/ndarray"
)

// addIndexingRules defines the gathers and scatters, which compute flat indices for take or _scatter_rows.
func addIndexingRules(table lower.RuleTable) {
	table.Define("Gather", "data indices", func(c *lower.Call) *lower.Expr {
		x, indices := c.Input(0), c.Input(1)
		axis := x.NormalizeAxis(c.IntAttr("axis", 0))
		if indices.IsConstantScalar() {
			index := indices.Int()
			c.Require(index >= -x.Shape[axis] && index < x.Shape[axis], "index %d is out of range for axis %d of shape %v",
				index, axis, x.Shape)
			index = lower.ResolveNegativeIndex(index, x.Shape[axis])
			return x.Slice(axis, index, index+1).ReshapeAxes(axis, axis+1, indices.Shape...)
		}
		return x.Take(axis, indices)
	})
	table.Define("GatherElements", "data indices", func(c *lower.Call) *lower.Expr {
		return gatherElements(c.Input(0), c.Input(0).NormalizeAxis(c.IntAttr("axis", 0)), c.Input(1))
	})
	table.Define("GatherND", "data indices", func(c *lower.Call) *lower.Expr {
		rows, flatIndices := flattenNDIndices(c.Input(0), c.Input(1), c.IntAttr("batch_dims", 0))
		return rows.Take(0, flatIndices)
	})
	for _, op := range []string{"Scatter", "ScatterElements"} {
		table.Define(op, "data indices updates", func(c *lower.Call) *lower.Expr {
			x := c.Input(0)
			flatIndices := computeFlatIndices(x, x.NormalizeAxis(c.IntAttr("axis", 0)), c.Input(1))
			return scatterRows(x.Reshape(x.Size()), flatIndices, c.Input(2), getScatterReduction(c)).Reshape(x.Shape...)
		})
	}
	table.Define("ScatterND", "data indices updates", func(c *lower.Call) *lower.Expr {
		rows, flatIndices := flattenNDIndices(c.Input(0), c.Input(1), 0)
		return scatterRows(rows, flatIndices, c.Input(2), getScatterReduction(c)).Reshape(c.Input(0).Shape...)
	})
	table.Define("TensorScatter", "past_cache update write_indices", lowerTensorScatter)
	table.Define("OneHot", "indices depth values", lowerOneHot)
	table.Define("ReverseSequence", "input sequence_lens", func(c *lower.Call) *lower.Expr {
		time := c.IntAttr("time_axis", 0)
		c.Require((time == 0 || time == 1) && c.IntAttr("batch_axis", 1-time) == 1-time,
			"time_axis and batch_axis must be 0 and 1, in either order")
		reversed := c.Apply("SequenceReverse", lower.Attrs{"use_sequence_length": true}, c.Input(0).MoveAxis(time, 0), c.Input(1))
		return reversed.MoveAxis(0, time)
	})
	table.Define("Compress", "input condition", lowerCompress)
	table.DefineUnary("NonZero", func(_ *lower.Call, x *lower.Expr) *lower.Expr { return x.ExpandRank(1).Unary("_nonzero") })
	table.DefineMulti("Unique", "X", func(c *lower.Call) []*lower.Expr {
		x := c.Input(0)
		if !c.HasAttr("axis") {
			x = x.Reshape(x.Size())
		}
		return c.ApplyMulti("_unique", lower.Attrs{"axis": c.IntAttr("axis", 0), "sorted": c.IntAttr("sorted", 1) != 0}, x)
	})
	table.Define("NonMaxSuppression", "boxes scores max_output_boxes_per_class iou_threshold score_threshold", lowerNonMaxSuppression)
}

func getScatterReduction(c *lower.Call) string {
	return c.EnumAttr("reduction", "none", "add", "mul", "max", "min")
}

// scatterRows writes one row of updates into t for each of flatIndices.
func scatterRows(t *lower.Expr, flatIndices, updates *lower.Expr, reduction string) *lower.Expr {
	t.Call.Require(updates.Shape.Equal(slices.Concat(flatIndices.Shape, t.Shape[1:])), "updates has shape %v, expected %v",
		updates.Shape, slices.Concat(flatIndices.Shape, t.Shape[1:]))
	return t.Call.Apply("_scatter_rows", lower.Attrs{"reduction": reduction},
		t, flatIndices.Reshape(flatIndices.Size()), updates.ReshapeAxes(0, flatIndices.Rank(), flatIndices.Size()))
}

// computeFlatIndices returns the flat index in t of each element that indices, which has t's rank, selects along axis.
func computeFlatIndices(t *lower.Expr, axis int, indices *lower.Expr) *lower.Expr {
	flatIndices := indices.RequireRank(t.Rank(), t.Rank()).NormalizeIndices(t.Shape[axis]).Mul(t.Shape[axis+1:].Size())
	for other, size := range indices.Shape {
		if other != axis {
			t.Call.Require(size <= t.Shape[other], "indices has shape %v, which exceeds the data's shape %v", indices.Shape, t.Shape)
			flatIndices = flatIndices.Add(t.Call.Arange(size, other, t.Rank()).Mul(t.Shape[other+1:].Size()))
		}
	}
	return flatIndices
}

func gatherElements(t *lower.Expr, axis int, indices *lower.Expr) *lower.Expr {
	return t.Reshape(t.Size()).Take(0, computeFlatIndices(t, axis, indices))
}

// flattenNDIndices flattens the batch axes of t and the axes that indices addresses into one axis. It also returns the
// index on that axis of each coordinate tuple.
func flattenNDIndices(t *lower.Expr, indices *lower.Expr, batchAxes int) (rows, flatIndices *lower.Expr) {
	last := indices.RequireMinRank(1).Rank() - 1
	joined := batchAxes + indices.Shape[last]
	t.Call.Require(batchAxes >= 0 && batchAxes <= last && joined <= t.Rank() && t.Shape[:batchAxes].Equal(indices.Shape[:batchAxes]),
		"indices of shape %v and data of shape %v are incompatible with batch_dims=%d", indices.Shape, t.Shape, batchAxes)
	flatIndices = t.Call.Arange(t.Shape[:batchAxes].Size(), 0, 1).
		Reshape(slices.Concat(t.Shape[:batchAxes], lower.NewUnitShape(last-batchAxes))...)
	for i, size := range t.Shape[batchAxes:joined] {
		flatIndices = flatIndices.Mul(size).Add(indices.Index(last, i).NormalizeIndices(size))
	}
	return t.ReshapeAxes(0, joined, t.Shape[:joined].Size()), flatIndices.Broadcast(indices.Shape[:last])
}

func lowerTensorScatter(c *lower.Call) *lower.Expr {
	cache := c.Input(0).RequireMinRank(2)
	axis := cache.NormalizeAxis(c.IntAttr("axis", -2))
	c.Require(axis > 0, "axis must not be 0, the batch axis")
	updates := c.Input(1).RequireRank(cache.Rank(), cache.Rank())
	steps := c.Arange(updates.Shape[axis], 1, 2)
	if starts := c.OptionalInput(2); starts != nil {
		steps = steps.Add(starts.AlignToAxis(0, 2))
	}
	if c.EnumAttr("mode", "linear", "circular") == "circular" {
		steps = steps.Binary(lower.OpMod, cache.Shape[axis])
	}
	rows := cache.MoveAxis(axis, 1)
	flatIndices := steps.NormalizeIndices(cache.Shape[axis]).Add(c.Arange(cache.Shape[0], 0, 2).Mul(cache.Shape[axis]))
	updated := scatterRows(rows.ReshapeAxes(0, 2, rows.Shape[:2].Size()), flatIndices, updates.MoveAxis(axis, 1), "none")
	return updated.Reshape(rows.Shape...).MoveAxis(1, axis)
}

func lowerOneHot(c *lower.Call) *lower.Expr {
	indices, depth, values := c.Input(0).Cast(ndarray.Int64), c.Input(1).Int(), c.Input(2).Reshape(2)
	axis := c.NormalizeAxis(c.IntAttr("axis", -1), indices.Rank()+1)
	indices = indices.Add(indices.Binary(lower.OpLess, 0).Mul(depth)).ReshapeAxes(axis, axis, 1)
	return indices.Binary(lower.OpEqual, c.Arange(depth, axis, indices.Rank())).Select(values.Index(0, 1), values.Index(0, 0))
}

func lowerCompress(c *lower.Call) *lower.Expr {
	x, condition := c.Input(0), c.Input(1).RequireRank(1, 1)
	if !c.HasAttr("axis") {
		x = x.Reshape(x.Size())
	}
	axis := x.NormalizeAxis(c.IntAttr("axis", 0))
	length := min(condition.Size(), x.Shape[axis])
	return c.Apply("_contrib_boolean_mask", lower.Attrs{"axis": axis}, x.Slice(axis, 0, length), condition.Slice(0, 0, length))
}

func lowerNonMaxSuppression(c *lower.Call) *lower.Expr {
	attrs := lower.Attrs{"most": c.IntArg("", 2, 0), "centered": c.BoolAttr("center_point_box")}
	for i, name := range []string{"overlap", "least_score"} {
		if threshold := c.OptionalInput(3 + i); threshold != nil && threshold.Size() > 0 {
			attrs[name] = threshold.Float()
		}
	}
	return c.Apply("_non_max_suppression", attrs, c.Input(0), c.Input(1))
}
