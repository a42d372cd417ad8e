package rules

import (
	"slices"

	"github.com/glassnet/glassnet/core/formats/onnx/internal/lower"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/intmath"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

func addShapeRules(table lower.RuleTable) {
	table.Define("Reshape", "data shape", lowerReshape)
	table.Define("Squeeze", "data axes", lowerSqueeze)
	table.Define("Unsqueeze", "data axes", lowerUnsqueeze)
	table.Define("Slice", "data starts ends axes steps", lowerSlice)
	table.Define("Pad", "data pads constant_value axes", lowerPad)
	table.Define("CenterCropPad", "input_data shape", lowerCenterCropPad)
	table.DefineMulti("Split", "input split", lowerSplit)
	table.Define("Concat", "", func(c *lower.Call) *lower.Expr {
		// (0) matches any rank
		parts := slices.DeleteFunc(c.Inputs(), func(t *lower.Expr) bool { return t.Shape.Equal(ndarray.Shape{0}) })
		if len(parts) == 0 {
			return c.Input(0)
		}
		return c.Concat(c.IntAttr("axis", 1), parts...)
	})
	table.DefineUnary("Flatten", func(c *lower.Call, x *lower.Expr) *lower.Expr {
		if axis := c.IntAttr("axis", 1); axis != x.Rank() {
			return x.ToMatrix(x.NormalizeAxis(axis))
		}
		return x.ToMatrix(x.Rank())
	})
	table.DefineUnary("Transpose", func(c *lower.Call, x *lower.Expr) *lower.Expr {
		reversed := sliceutil.Iota(x.Rank())
		slices.Reverse(reversed)
		return x.Transpose(c.IntsAttr("perm", reversed...)...)
	})
	table.Define("Expand", "input shape", func(c *lower.Call) *lower.Expr {
		return c.Input(0).Broadcast(c.BroadcastShapes(c.Input(0).Shape, c.Input(1).Ints()))
	})
	table.Define("Tile", "input repeats", func(c *lower.Call) *lower.Expr {
		counts := c.Input(1).Ints()
		return c.Input(0).RequireRank(len(counts), len(counts)).Apply("tile", lower.Attrs{"reps": counts})
	})
	table.DefineUnary("DepthToSpace", func(c *lower.Call, x *lower.Expr) *lower.Expr {
		s, b := x.RequireRank(4, 4).Shape, c.SizesAttr("blocksize", 1, 1, 0)[0]
		if c.EnumAttr("mode", "DCR", "CRD") == "DCR" {
			return x.Apply("depth_to_space", lower.Attrs{"block_size": b})
		}
		return x.ReshapeAxes(1, 2, -1, b, b).Transpose(0, 1, 4, 2, 5, 3).ReshapeAxes(2, 6, s[2]*b, s[3]*b)
	})
	table.DefineUnary("SpaceToDepth", func(c *lower.Call, x *lower.Expr) *lower.Expr {
		return x.Apply("space_to_depth", lower.Attrs{"block_size": c.IntAttr("blocksize")})
	})
	table.DefineUnary("Shape", func(c *lower.Call, x *lower.Expr) *lower.Expr {
		clampAxis := func(index int) int { return max(0, min(lower.ResolveNegativeIndex(index, x.Rank()), x.Rank())) }
		from := clampAxis(c.IntAttr("start", 0))
		return c.NewIntVector(x.Shape[from:max(from, clampAxis(c.IntAttr("end", x.Rank())))]...)
	})
	table.DefineUnary("Size", func(c *lower.Call, x *lower.Expr) *lower.Expr { return c.NewScalar(ndarray.Int64, float64(x.Size())) })
}

func lowerReshape(c *lower.Call) *lower.Expr {
	x, sizes := c.Input(0), c.RequiredIntsArg("shape", 1)
	for axis, size := range sizes {
		if size == 0 && !c.BoolAttr("allowzero") {
			sizes[axis] = x.Shape[x.NormalizeAxis(axis)]
		}
	}
	return x.Reshape(sizes...)
}

func lowerSqueeze(c *lower.Call) *lower.Expr {
	x, axes := c.Input(0), c.IntsArg("axes", 1)
	if len(axes) == 0 {
		axes = slices.DeleteFunc(sliceutil.Iota(x.Rank()), func(axis int) bool { return x.Shape[axis] != 1 })
	}
	return x.Squeeze(c.NormalizeAxes(axes, x.Rank())...)
}

func lowerUnsqueeze(c *lower.Call) *lower.Expr {
	x, axes := c.Input(0), c.RequiredIntsArg("axes", 1)
	c.Check(lower.NewUnitShape(x.Rank() + len(axes)).CheckLimits())
	shape := slices.Clone(x.Shape)
	for _, axis := range slices.Sorted(slices.Values(c.NormalizeAxes(axes, x.Rank()+len(axes)))) {
		shape = slices.Insert(shape, axis, 1)
	}
	return x.Reshape(shape...)
}

func lowerSlice(c *lower.Call) *lower.Expr {
	x := c.Input(0)
	starts := c.RequiredIntsArg("starts", 1)
	ends := c.RequiredIntsArg("ends", 2)
	axes := c.IntsArg("axes", 3)
	steps := c.IntsArg("steps", 4)
	if axes == nil {
		axes = sliceutil.Iota(len(starts))
	}
	if steps == nil {
		steps = lower.NewUnitShape(len(starts))
	}
	c.Require(len(ends) == len(starts) && len(axes) == len(starts) && len(steps) == len(starts),
		"starts, ends, axes and steps must have equal lengths, got %d, %d, %d and %d", len(starts), len(ends), len(axes), len(steps))
	begin, end, step := make([]int, x.Rank()), []int(slices.Clone(x.Shape)), []int(lower.NewUnitShape(x.Rank()))
	for i, axis := range c.NormalizeAxes(axes, x.Rank()) {
		// ONNX clamps a start before the first element to that element, where Python gives an empty reverse slice.
		begin[axis], end[axis], step[axis] = max(starts[i], -x.Shape[axis]), ends[i], steps[i]
	}
	sliced := x.Apply("slice", lower.Attrs{"begin": begin, "end": end, "step": step})
	if sliced.Shape.Equal(x.Shape) && slices.Equal(step, lower.NewUnitShape(x.Rank())) {
		return x
	}
	return sliced
}

func lowerSplit(c *lower.Call) []*lower.Expr {
	x, sizes, count := c.Input(0), c.IntsArg("split", 1), len(c.Node.Outputs)
	axis := x.NormalizeAxis(c.IntAttr("axis", 0))
	c.Require(c.IntAttr("num_outputs", count) == count, "num_outputs is %d, but the node has %d outputs",
		c.IntAttr("num_outputs", count), count)
	if len(sizes) == 0 {
		sizes = computeChunkSizes(x.Shape[axis], intmath.CeilDiv(x.Shape[axis], count), count)
	}
	c.Require(len(sizes) == count, "split has %d sizes, but the node has %d outputs", len(sizes), count)
	return splitAxis(x, axis, sizes)
}

// computeChunkSizes divides length into count chunks of chunkSize, of which the last ones may be shorter.
func computeChunkSizes(length, chunkSize, count int) []int {
	return sliceutil.Map(sliceutil.Iota(count), func(i int) int { return max(0, min(chunkSize, length-i*chunkSize)) })
}

func splitAxis(t *lower.Expr, axis int, sizes []int) []*lower.Expr {
	count := len(sizes)
	starts := []int{0}
	for i, size := range sizes {
		starts = append(starts, lower.ClampSize(starts[i]+size))
	}
	t.Call.Require(slices.IsSorted(starts) && starts[count] == t.Shape[axis],
		"the sizes %s do not split axis %d of the shape %v into %d parts", lower.FormatTuple(sizes), axis, t.Shape, count)
	if count > 1 && slices.Min(sizes) == slices.Max(sizes) {
		return t.Call.ApplyMulti("SliceChannel", lower.Attrs{"num_outputs": count, "axis": axis}, t)
	}
	return sliceutil.Map(sliceutil.Iota(count), func(i int) *lower.Expr { return t.Slice(axis, starts[i], starts[i+1]) })
}

func lowerPad(c *lower.Call) *lower.Expr {
	padsAttr := "pads"
	if c.HasAttr("paddings") {
		padsAttr = "paddings"
	}
	x, pads := c.Input(0), c.RequiredIntsArg(padsAttr, 1)
	axes, widths := c.NormalizeAxes(c.IntsArg("axes", 3), x.Rank()), make([]int, 2*x.Rank())
	c.Require(len(pads) == 2*len(axes), "pads must have %d values for shape %v, got %s", 2*len(axes), x.Shape, lower.FormatTuple(pads))
	for i, axis := range axes {
		widths[axis], widths[x.Rank()+axis] = pads[i], pads[len(axes)+i]
	}
	var value lower.Operand = c.FloatAttr("value", 0)
	mode := c.EnumAttr("mode", "constant", "reflect", "edge", "wrap")
	if fill := c.OptionalInput(2); fill != nil && fill.Size() > 0 && mode == "constant" {
		if value = fill.Float(); !fill.DType.IsFloat() {
			value = fill.ExactInt()
		}
	}
	return x.PadOrCrop(mode, value, widths)
}

func lowerCenterCropPad(c *lower.Call) *lower.Expr {
	x, sizes := c.Input(0), c.Input(1).Ints()
	axes, widths := c.NormalizeAxes(c.IntsAttr("axes"), x.Rank()), make([]int, 2*x.Rank())
	c.Require(len(sizes) == len(axes), "shape must have a size for each of %d axes, got %s", len(axes), lower.FormatTuple(sizes))
	for i, axis := range axes {
		excess := sizes[i] - x.Shape[axis]
		widths[axis], widths[x.Rank()+axis] = excess/2, excess-excess/2
	}
	return x.PadOrCrop("constant", 0, widths)
}
