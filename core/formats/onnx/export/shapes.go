package export

import (
	"math"
	"slices"

	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// This file holds the rules of operators that only move elements.

func (c *call) emitSlice(begin, end, axes []int, steps ...int) string {
	inputs := []string{c.input(0), c.addIntVector(begin...), c.addIntVector(end...), c.addIntVector(axes...)}
	if steps != nil {
		inputs = append(inputs, c.addIntVector(steps...))
	}
	return c.emitWithAttrs("Slice", inputs)
}

func derefOr(bound *int, fallback int) int {
	if bound == nil {
		return fallback
	}
	return *bound
}

func exportSlice(c *call) string {
	begins, ends, stepAttrs := getAttr[[]*int](c, "begin"), getAttr[[]*int](c, "end"), getAttr[[]*int](c, "step")
	var begin, end, steps []int
	for i := range begins {
		step := 1
		if len(stepAttrs) > 0 {
			step = derefOr(stepAttrs[i], 1)
		}
		defaultBegin, defaultEnd := 0, math.MaxInt64
		if step <= 0 {
			defaultBegin, defaultEnd = -1, math.MinInt64
		}
		begin, end = append(begin, derefOr(begins[i], defaultBegin)), append(end, derefOr(ends[i], defaultEnd))
		steps = append(steps, step)
	}
	return c.emitSlice(begin, end, sliceutil.Iota(len(begin)), steps...)
}

// emitCrop slices each axis of the input to the output's size, starting at offset.
func (c *call) emitCrop(offset func(axis, excess int) int) string {
	var begin, end, axes []int
	for axis, size := range c.out.Shape {
		if inputSize := c.inputShape(0)[axis]; size != inputSize {
			from := offset(axis, c.requireKnown(size, inputSize)[1]-size)
			begin, end, axes = append(begin, from), append(end, from+size), append(axes, axis)
		}
	}
	if axes == nil {
		return c.input(0)
	}
	return c.emitSlice(begin, end, axes)
}

func exportSplit(c *call) string {
	in := c.inputShape(0)
	axis := normalizeAxis(c.intAttr("axis"), len(in))
	for i, part := range c.emitMulti(c.NumOutputs(), "Split", c.inputs(), "axis", axis) {
		if len(c.out.Shape) < len(in) {
			part = c.emit("Squeeze", part, c.addIntVector(axis))
		}
		c.setOutput(i, part)
	}
	return ""
}

// emitRepeat repeats each element counts[axis] times along each axis.
func (c *call) emitRepeat(x string, shape ndarray.Shape, counts []int) string {
	var interleavedShape, repeats, out ndarray.Shape
	for axis, size := range shape {
		interleavedShape, repeats = append(interleavedShape, size, 1), append(repeats, 1, counts[axis])
		if size >= 0 {
			size *= counts[axis]
		}
		out = append(out, size)
	}
	return c.emitReshape(c.emit("Expand", c.emitReshape(x, shape, interleavedShape), c.addIntVector(repeats...)), nil, out)
}

func exportBroadcast(c *call) string {
	sizes, in := slices.Clone(c.out.Shape), c.inputShape(0)
	for axis, size := range in {
		if index := len(sizes) - len(in) + axis; size == sizes[index] {
			sizes[index] = 1
		}
	}
	return c.emit("Expand", c.input(0), c.addIntVector(c.requireKnown(sizes...)...))
}

// normalizeIndices returns an input as int64, clipped or wrapped to [0, size) according to mode.
func (c *call) normalizeIndices(input, size int, mode string) string {
	x := c.castInput(input, ndarray.Int64)
	switch mode {
	case "clip":
		return c.emit("Clip", x, c.addIndex(0), c.addIndex(c.requireKnown(size)[0]-1))
	case "wrap":
		return c.emit("Mod", x, c.addIndex(c.requireKnown(size)[0]))
	}
	return x
}

func exportSequenceMask(c *call) string {
	if !c.boolAttr("use_sequence_length") {
		return c.input(0)
	}
	shape, axis := c.out.Shape, c.intAttr("axis")
	steps := c.emit("Range", c.addIndex(0), c.addIndex(c.requireKnown(shape[axis])[0]), c.addIndex(1))
	isInSequence := c.emit("Less", c.emitReshape(steps, nil, newAxisShape(len(shape), axis, -1)),
		c.emitReshape(c.castInput(1, ndarray.Int64), nil, newAxisShape(len(shape), 1-axis, -1)))
	return c.emit("Where", isInSequence, c.input(0), c.addScalarAttr("value"))
}

// exportDepthToSpace and exportSpaceToDepth transpose integers, for which ONNX Runtime lacks the operators.
func exportDepthToSpace(c *call) string {
	in, block := c.inputShape(0), c.intAttr("block_size")
	if c.out.DType.IsFloat() {
		return c.emitUnary("DepthToSpace", c.input(0), "blocksize", block)
	}
	blocks := c.emitReshape(c.input(0), in, ndarray.Shape{in[0], block, block, c.out.Shape[1], in[2], in[3]})
	return c.emitReshape(c.emitTranspose(blocks, 0, 3, 4, 1, 5, 2), nil, c.out.Shape)
}

func exportSpaceToDepth(c *call) string {
	in, block := c.inputShape(0), c.intAttr("block_size")
	if c.out.DType.IsFloat() {
		return c.emitUnary("SpaceToDepth", c.input(0), "blocksize", block)
	}
	blocks := c.emitReshape(c.input(0), in, ndarray.Shape{in[0], in[1], c.out.Shape[2], block, c.out.Shape[3], block})
	return c.emitReshape(c.emitTranspose(blocks, 0, 3, 5, 1, 2, 4), nil, c.out.Shape)
}

func addShapeRules(table ruleTable) {
	table.define("Reshape Flatten expand_dims squeeze reshape_like _reshape_to _np_reshape _npx_reshape _npi_squeeze",
		func(c *call) string { return c.emitReshape(c.input(0), c.inputShape(0), c.out.Shape) })
	table.define("transpose", func(c *call) string {
		axes := slices.Clone(c.intsAttr("axes"))
		for i, axis := range axes {
			axes[i] = normalizeAxis(axis, len(axes))
		}
		if len(axes) == 0 {
			return c.emit("Transpose", c.input(0))
		}
		return c.emitTranspose(c.input(0), axes...)
	})
	table.define("SwapAxis", func(c *call) string {
		axes := sliceutil.Iota(len(c.out.Shape))
		i, j := normalizeAxis(c.intAttr("dim1"), len(axes)), normalizeAxis(c.intAttr("dim2"), len(axes))
		axes[i], axes[j] = j, i
		return c.emitTranspose(c.input(0), axes...)
	})
	table.define("Concat", func(c *call) string { return c.emitWithAttrs("Concat", c.inputs(), "axis", c.intAttr("dim")) })
	table.define("stack", func(c *call) string {
		parts := c.inputs()
		for i, part := range parts {
			parts[i] = c.emit("Unsqueeze", part, c.addIntVector(c.intAttr("axis")))
		}
		return c.emitWithAttrs("Concat", parts, "axis", c.intAttr("axis"))
	})
	table.define("SliceChannel", exportSplit)
	table.define("slice", exportSlice)
	table.define("slice_axis", func(c *call) string {
		end := math.MaxInt64
		if c.Attr("end") != nil {
			end = c.intAttr("end")
		}
		return c.emitSlice([]int{c.intAttr("begin")}, []int{end}, []int{c.intAttr("axis")})
	})
	table.define("slice_like", func(c *call) string {
		for axis, size := range c.out.Shape {
			if slicedAxes := c.intsAttr("axes"); len(slicedAxes) == 0 || slices.Contains(slicedAxes, axis) ||
				slices.Contains(slicedAxes, axis-len(c.out.Shape)) {
				c.requireKnown(size)
			}
		}
		return c.emitCrop(func(int, int) int { return 0 })
	})
	table.define("Crop", func(c *call) string {
		c.requireKnown(c.out.Shape[2:]...)
		return c.emitCrop(func(axis, excess int) int {
			if c.boolAttr("center_crop") {
				return excess / 2
			}
			return c.intsAttr("offset")[axis-2]
		})
	})
	table.define("reverse", func(c *call) string {
		repeatForAxes := func(x int) []int { return slices.Repeat([]int{x}, len(c.intsAttr("axis"))) }
		return c.emitSlice(repeatForAxes(-1), repeatForAxes(math.MinInt64), c.intsAttr("axis"), repeatForAxes(-1)...)
	})
	table.define("Pad", withWideIntegers(func(c *call) string {
		widths := c.intsAttr("pad_width")
		pads := make([]int, len(widths))
		for i, width := range widths {
			pads[i%2*len(widths)/2+i/2] = width
		}
		return c.emitWithAttrs("Pad", []string{c.input(0), c.addIntVector(pads...), c.addScalarAttr("constant_value")},
			"mode", c.stringAttr("mode"))
	}))
	table.define("tile", func(c *call) string {
		expandRank := func(sizes []int) ndarray.Shape {
			return slices.Concat(slices.Repeat([]int{1}, len(c.out.Shape)-len(sizes)), sizes)
		}
		return c.emit("Tile", c.emitReshape(c.input(0), c.inputShape(0), expandRank(c.inputShape(0))),
			c.addIntVector(expandRank(c.intsAttr("reps"))...))
	})
	table.define("repeat", func(c *call) string {
		x, shape, axis := c.resolveInputAxis()
		return c.emitRepeat(x, shape, newAxisShape(len(shape), axis, c.intAttr("repeats")))
	})
	table.define("broadcast_to broadcast_axis broadcast_like", exportBroadcast)
	table.define("depth_to_space", exportDepthToSpace)
	table.define("space_to_depth", exportSpaceToDepth)
	table.define("take", func(c *call) string {
		axis := normalizeAxis(c.intAttr("axis"), len(c.inputShape(0)))
		return c.emitWithAttrs("Gather", []string{c.input(0),
			c.normalizeIndices(1, c.inputShape(0)[axis], c.stringAttr("mode"))}, "axis", axis)
	})
	table.define("Embedding _contrib_SparseEmbedding", func(c *call) string {
		return c.emit("Gather", c.input(1), c.normalizeIndices(0, c.intAttr("input_dim"), "clip"))
	})
	table.define("pick", func(c *call) string {
		x, shape, axis := c.resolveInputAxis()
		indices := c.emitReshape(c.normalizeIndices(1, shape[axis], c.stringAttr("mode")), c.inputShape(1), shape.With(axis, 1))
		return c.emitReshape(c.emitWithAttrs("GatherElements", []string{x, indices}, "axis", axis), shape.With(axis, 1), c.out.Shape)
	})
	table.define("gather_nd", func(c *call) string {
		coordinates := c.emitTranspose(c.castInput(1, ndarray.Int64), append(sliceutil.Iota(len(c.inputShape(1)))[1:], 0)...)
		return c.emitReshape(c.emit("GatherND", c.input(0), coordinates),
			slices.Concat(c.inputShape(1)[1:], c.inputShape(0)[max(c.requireKnown(c.inputShape(1)[0])[0], 0):]), c.out.Shape)
	})
	table.define("one_hot", withWideNumbers(func(c *call) string {
		classes := c.addIntVector(sliceutil.Iota(c.intAttr("depth"))...)
		isHot := c.emit("Equal", c.emit("Unsqueeze", c.castInput(0, ndarray.Int64), c.addIntVector(-1)), classes)
		return c.emit("Where", isHot, c.addScalarAttr("on_value"), c.addScalarAttr("off_value"))
	}))
	table.define("SequenceMask", withWideNumbers(exportSequenceMask))
}
