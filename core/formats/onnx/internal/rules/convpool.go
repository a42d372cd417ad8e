package rules

import (
	"slices"

	"github.com/glassnet/glassnet/core/formats/onnx/internal/lower"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/intmath"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// window holds the geometry of a convolution or a pooling. Each slice has an entry for each spatial axis.
type window struct {
	inputSizes, kernel, stride, dilation, padBegin, padEnd, outputSizes []int
	autoPad                                                             string
}

func addWindowRules(table lower.RuleTable) {
	table.Define("Conv", "X W B", func(c *lower.Call) *lower.Expr {
		return applyConvolution(c, c.Input(0), c.Input(1), c.OptionalInput(2))
	})
	table.Define("ConvTranspose", "X W B", lowerConvTranspose)
	table.DefineMulti("MaxPool", "X", lowerMaxPool)
	table.DefineUnary("AveragePool", lowerAveragePool)
	table.DefineUnary("LpPool", func(c *lower.Call, x *lower.Expr) *lower.Expr {
		return x.NormWith(c.IntAttr("p", 2), func(powers *lower.Expr) *lower.Expr { return newPoolWindow(c, x).applyPool(powers, "sum") })
	})
	table.DefineUnary("GlobalAveragePool", func(_ *lower.Call, x *lower.Expr) *lower.Expr { return applyGlobalPool(x, "avg", "mean") })
	table.DefineUnary("GlobalMaxPool", func(_ *lower.Call, x *lower.Expr) *lower.Expr { return applyGlobalPool(x, "max", "max") })
	table.DefineUnary("GlobalLpPool", func(c *lower.Call, x *lower.Expr) *lower.Expr {
		return x.NormWith(c.IntAttr("p", 2), func(powers *lower.Expr) *lower.Expr { return applyGlobalPool(powers, "sum", "sum") })
	})
	table.Define("MaxUnpool", "X I output_shape", lowerMaxUnpool)
	table.Define("Col2Im", "input image_shape block_shape", lowerCol2Im)
}

// newWindow reads the node's attributes. The caller fills in outputSizes.
func newWindow(c *lower.Call, in, kernel []int) *window {
	rank := len(in)
	c.Require(len(kernel) == rank && rank > 0 && slices.Min(kernel) > 0 && slices.Max(kernel) < 1<<31,
		"the kernel shape %s is invalid for the spatial shape %s", lower.FormatTuple(kernel), lower.FormatTuple(in))
	c.Require(slices.Equal(c.IntsAttr("kernel_shape", kernel...), kernel), "kernel_shape is %s, but the weight's kernel has shape %s",
		lower.FormatTuple(c.IntsAttr("kernel_shape")), lower.FormatTuple(kernel))
	pads := c.SizesAttr("pads", 2*rank, 0, 0)
	w := &window{
		inputSizes: in, kernel: kernel, stride: c.SizesAttr("strides", rank, 1, 1), dilation: c.SizesAttr("dilations", rank, 1, 1),
		padBegin: pads[:rank:rank], padEnd: pads[rank:], outputSizes: make([]int, rank),
		autoPad: c.EnumAttr("auto_pad", "NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"),
	}
	if w.autoPad == "VALID" {
		clear(pads)
	}
	return w
}

func (w *window) dilatedKernelSize(i int) int { return (w.kernel[i]-1)*w.dilation[i] + 1 }

func (w *window) isSame() bool { return w.autoPad == "SAME_UPPER" || w.autoPad == "SAME_LOWER" }

// splitPadding divides totalPadding between the ends of axis i, as auto_pad specifies.
func (w *window) splitPadding(i, totalPadding int) {
	totalPadding = max(totalPadding, 0)
	w.padBegin[i] = totalPadding - totalPadding/2
	if w.autoPad == "SAME_UPPER" {
		w.padBegin[i] = totalPadding / 2
	}
	w.padEnd[i] = totalPadding - w.padBegin[i]
}

// newSlidingWindow is newWindow for an operator that is not transposed. It computes the padding and outputSizes.
func newSlidingWindow(c *lower.Call, in, kernel []int) *window {
	w := newWindow(c, in, kernel)
	for i, size := range in {
		if w.isSame() {
			w.splitPadding(i, (intmath.CeilDiv(size, w.stride[i])-1)*w.stride[i]+w.dilatedKernelSize(i)-size)
		}
		slack := size + w.padBegin[i] + w.padEnd[i] - w.dilatedKernelSize(i)
		w.outputSizes[i] = slack/w.stride[i] + 1
		if c.BoolAttr("ceil_mode") && w.autoPad == "NOTSET" { // the last window must not start in the end padding
			slack += w.stride[i] - 1
			w.outputSizes[i] = slack/w.stride[i] + 1
			if (w.outputSizes[i]-1)*w.stride[i] >= size+w.padBegin[i] {
				w.outputSizes[i]--
			}
		}
		c.Require(slack >= 0, "the dilated kernel size %d on axis %d exceeds the padded input, whose spatial shape is %s",
			w.dilatedKernelSize(i), i+2, lower.FormatTuple(in))
	}
	return w
}

// cropOutput slices each spatial axis of image to outputSizes.
func (w *window) cropOutput(image *lower.Expr) *lower.Expr {
	for i, size := range w.outputSizes {
		image = image.Slice(i+2, 0, size)
	}
	return image
}

func (w *window) buildConvAttrs(filters, groups int, bias *lower.Expr) lower.Attrs {
	return lower.Attrs{
		"kernel": w.kernel, "stride": w.stride, "dilate": w.dilation, "pad": w.padBegin, "num_filter": filters,
		"num_group": groups, "no_bias": bias == nil,
	}
}

func applyConvolution(c *lower.Call, x, weight, bias *lower.Expr) *lower.Expr {
	w := newSlidingWindow(c, x.RequireRank(3, 5).Shape[2:], weight.RequireRank(x.Rank(), x.Rank()).Shape[2:])
	attrs := w.buildConvAttrs(weight.Shape[0], c.IntAttr("group", 1), bias)
	if !slices.Equal(w.padBegin, w.padEnd) {
		attrs["pad_end"] = w.padEnd
	}
	return c.Apply("Convolution", attrs, x, weight, bias)
}

func lowerConvTranspose(c *lower.Call) *lower.Expr {
	x, weight, groups := c.Input(0).RequireRank(3, 5), c.Input(1), c.SizesAttr("group", 1, 1, 1)[0]
	w := newWindow(c, x.Shape[2:], weight.RequireRank(x.Rank(), x.Rank()).Shape[2:])
	excess, outputShape := c.SizesAttr("output_padding", len(w.inputSizes), 0, 0), c.IntsAttr("output_shape")
	c.Require(outputShape == nil || len(outputShape) >= len(w.inputSizes), "output_shape must have at least %d sizes, got %s",
		len(w.inputSizes), lower.FormatTuple(outputShape))
	outputAdjustment := make([]int, len(w.inputSizes))
	for i, size := range w.inputSizes {
		span := (size-1)*w.stride[i] + w.dilatedKernelSize(i)
		switch {
		case outputShape != nil:
			w.outputSizes[i] = outputShape[len(outputShape)-len(w.inputSizes)+i]
			w.splitPadding(i, span+excess[i]-w.outputSizes[i])
		case w.isSame():
			w.outputSizes[i] = size * w.stride[i]
			w.splitPadding(i, span+excess[i]-w.outputSizes[i])
		default:
			w.outputSizes[i] = span + excess[i] - w.padBegin[i] - w.padEnd[i]
		}
		c.Require(w.outputSizes[i] > 0, "the output size on axis %d must be positive, got %d", i+2, w.outputSizes[i])
		outputAdjustment[i] = max(w.outputSizes[i]-span+2*w.padBegin[i], 0)
	}
	attrs := w.buildConvAttrs(weight.Shape[1]*groups, groups, c.OptionalInput(2))
	attrs["adj"] = outputAdjustment
	return w.cropOutput(c.Apply("Deconvolution", attrs, x, weight, c.OptionalInput(2)))
}

func newPoolWindow(c *lower.Call, x *lower.Expr) *window {
	return newSlidingWindow(c, x.RequireMinRank(3).Shape[2:], c.IntsAttr("kernel_shape"))
}

// tryPoolingOp applies Pooling if one of its conventions produces all the windows, and otherwise returns nil.
func (w *window) tryPoolingOp(x *lower.Expr, attrs lower.Attrs) *lower.Expr {
	if len(w.inputSizes) > 3 || slices.Max(w.dilation) > 1 {
		return nil
	}
	for _, convention := range []string{"valid", "full", "same"} {
		if !slices.ContainsFunc(sliceutil.Iota(len(w.inputSizes)), func(i int) bool {
			slack, roundUp := w.inputSizes[i]+2*w.padBegin[i]-w.kernel[i], 0
			switch convention {
			case "full":
				roundUp = w.stride[i] - 1
			case "same":
				slack += w.kernel[i] - 1
			}
			return slack < 0 || (slack+roundUp)/w.stride[i]+1 < w.outputSizes[i]
		}) {
			attrs["kernel"], attrs["stride"], attrs["pad"] = w.kernel, w.stride, w.padBegin
			attrs["pooling_convention"] = convention
			return w.cropOutput(x.Apply("Pooling", attrs))
		}
	}
	return nil
}

// unfoldWindows replaces each spatial axis with a window axis and a tap axis, and also returns the tap axes.
func (w *window) unfoldWindows(x *lower.Expr, fill lower.Operand) (unfolded *lower.Expr, taps []int) {
	after := sliceutil.Map(sliceutil.Iota(len(w.inputSizes)), func(i int) int {
		return max((w.outputSizes[i]-1)*w.stride[i]+w.dilatedKernelSize(i)-w.inputSizes[i]-w.padBegin[i], 0)
	})
	x = x.Pad("constant", fill, slices.Concat([]int{0, 0}, w.padBegin, []int{0, 0}, after))
	for i, size := range w.kernel {
		x = x.Take(2+2*i, x.Call.Arange(w.outputSizes[i], 0, 2).Mul(w.stride[i]).Add(x.Call.Arange(size, 1, 2).Mul(w.dilation[i])))
		taps = append(taps, 3+2*i)
	}
	return x, taps
}

// applyPool computes the "max" or the "sum" of each window.
func (w *window) applyPool(x *lower.Expr, kind string) *lower.Expr {
	if pooled := w.tryPoolingOp(x, lower.Attrs{"pool_type": kind}); pooled != nil {
		return pooled
	}
	fill := lower.Operand(0)
	if kind == "max" {
		fill, _ = lower.GetDTypeLimits(x.DType)
	}
	unfolded, taps := w.unfoldWindows(x, fill)
	return unfolded.Reduce(kind, taps...).Squeeze(taps...)
}

// unfoldIndices unfolds the flat indices of a tensor of the given shape. Padding gets the index shape.Size().
func (w *window) unfoldIndices(c *lower.Call, shape ndarray.Shape, columnMajor bool) (unfolded *lower.Expr, taps []int) {
	order := sliceutil.Iota(len(shape))
	if columnMajor {
		slices.Reverse(order[2:])
	}
	indices := c.Arange(shape.Size(), 0, 1).Reshape(sliceutil.Map(order, func(axis int) int { return shape[axis] })...)
	return w.unfoldWindows(indices.Transpose(order...), shape.Size())
}

func lowerMaxPool(c *lower.Call) []*lower.Expr {
	x := c.Input(0)
	w := newPoolWindow(c, x)
	if !c.IsOutputUsed(1) {
		return []*lower.Expr{w.applyPool(x, "max")}
	}
	lowest, _ := lower.GetDTypeLimits(x.DType)
	values, taps := w.unfoldWindows(x, lowest)
	flatIndices, _ := w.unfoldIndices(c, x.Shape, c.BoolAttr("storage_order"))
	largest := values.Reduce("max", taps...)
	first := values.Binary(lower.OpGreaterEqual, largest).Add(values.IsNaN()).Select(flatIndices, x.Size()).Reduce("min", taps...)
	return []*lower.Expr{largest.Squeeze(taps...), first.Squeeze(taps...)}
}

func lowerAveragePool(c *lower.Call, x *lower.Expr) *lower.Expr {
	w, includesPad := newPoolWindow(c, x), c.BoolAttr("count_include_pad")
	if slices.Max(slices.Concat(w.kernel, w.stride)) == 1 && slices.Equal(w.inputSizes, w.outputSizes) {
		return x
	}
	if !includesPad || slices.Equal(w.padBegin, w.padEnd) {
		if pooled := w.tryPoolingOp(x, lower.Attrs{"pool_type": "avg", "count_include_pad": includesPad}); pooled != nil {
			return pooled
		}
	}
	countingWindow := *w
	if includesPad {
		countingWindow.inputSizes = sliceutil.Map(sliceutil.Iota(len(w.inputSizes)), func(i int) int {
			return w.padBegin[i] + w.inputSizes[i] + w.padEnd[i]
		})
		countingWindow.padBegin = make([]int, len(w.inputSizes))
	}
	return w.applyPool(x, "sum").Div(countingWindow.applyPool(x.Coerce(1).
		Broadcast(slices.Concat(lower.NewUnitShape(2), countingWindow.inputSizes)), "sum"))
}

func applyGlobalPool(t *lower.Expr, kind, reduction string) *lower.Expr {
	if t.RequireMinRank(2).Rank() < 3 || t.Rank() > 5 || t.Size() == 0 {
		return t.Reduce(reduction, sliceutil.Iota(t.Rank())[2:]...)
	}
	return t.Apply("Pooling", lower.Attrs{"pool_type": kind, "global_pool": true})
}

func lowerMaxUnpool(c *lower.Call) *lower.Expr {
	x := c.Input(0).RequireMinRank(3)
	w, shape := newWindow(c, x.Shape[2:], c.IntsAttr("kernel_shape")), slices.Clone(x.Shape)
	for i, size := range w.inputSizes {
		shape[i+2] = (size-1)*w.stride[i] + w.kernel[i] - w.padBegin[i] - w.padEnd[i]
	}
	shape = c.BroadcastShapes(shape)
	scattered := scatterRows(x.Coerce(0).Broadcast(ndarray.Shape{shape.Size()}), c.Input(1), x, "none").Reshape(shape...)
	widths := make([]int, 2*x.Rank())
	if outputShape := c.OptionalInput(2); outputShape != nil {
		for axis, size := range outputShape.Reshape(x.Rank()).Ints() {
			widths[x.Rank()+axis] = size - shape[axis]
		}
	}
	return scattered.PadOrCrop("constant", 0, widths)
}

// lowerCol2Im accumulates each tap of each block into its source pixel.
func lowerCol2Im(c *lower.Call) *lower.Expr {
	x, image := c.Input(0).RequireRank(3, 3), c.BroadcastShapes(c.Input(1).Ints())
	w := newSlidingWindow(c, image, c.Input(2).Ints())
	flatIndices, taps := w.unfoldIndices(c, slices.Concat(lower.NewUnitShape(2), image), false)
	flatIndices = flatIndices.Transpose(slices.Concat([]int{0, 1}, taps, sliceutil.Map(taps, func(axis int) int { return axis - 1 }))...)
	c.Require(x.Shape[2] == ndarray.Shape(w.outputSizes).Size(),
		"the input has %d blocks, but image_shape requires a grid of %s", x.Shape[2], lower.FormatTuple(w.outputSizes))
	updates := x.Reshape(x.Shape[0], -1, flatIndices.Size()).MoveAxis(2, 0)
	sums := scatterRows(x.Coerce(0).Broadcast(updates.Shape.With(0, image.Size()+1)), flatIndices.Reshape(-1), updates, "add")
	return sums.Slice(0, 0, image.Size()).MoveAxis(0, 2).ReshapeAxes(2, 3, image...)
}
