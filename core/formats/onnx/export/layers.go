package export

import (
	"slices"

	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

func exportConvolution(c *call) string {
	pad, padEnd := c.intsAttr("pad"), c.intsAttr("pad_end")
	if len(padEnd) == 0 {
		padEnd = pad
	}
	return c.emitWithAttrs("Conv", c.inputs(), "kernel_shape", c.intsAttr("kernel"), "strides", c.intsAttr("stride"),
		"dilations", c.intsAttr("dilate"), "group", c.intAttr("num_group"), "pads", slices.Concat(pad, padEnd))
}

func exportDeconvolution(c *call) string {
	rank := len(c.intsAttr("kernel"))
	pads, outputPadding := make([]int, 2*rank), make([]int, rank)
	for i, size := range c.requireKnown(c.inputShape(0)[2:]...) {
		excess := c.intsAttr("stride")[i]*(size-1) + (c.intsAttr("kernel")[i]-1)*c.intsAttr("dilate")[i] + 1 - c.out.Shape[i+2]
		pads[i] = c.intsAttr("pad")[i]
		if c.intsAttr("target_shape") != nil {
			pads[i] = (excess + 1) / 2
		}
		pads[rank+i], outputPadding[i] = max(excess-pads[i], 0), max(pads[i]-excess, 0)
	}
	return c.emitWithAttrs("ConvTranspose", c.inputs(), "kernel_shape", c.intsAttr("kernel"), "strides", c.intsAttr("stride"),
		"dilations", c.intsAttr("dilate"), "group", c.intAttr("num_group"), "pads", pads, "output_padding", outputPadding)
}

func exportFullyConnected(c *call) string {
	inputs, features := c.inputs(), c.inputShape(1)[1]
	inputs[0] = c.emitReshape(inputs[0], c.inputShape(0), ndarray.Shape{c.out.Shape[:len(c.out.Shape)-1].Size(), features})
	rows := ndarray.Shape{c.out.Shape[:len(c.out.Shape)-1].Size(), c.intAttr("num_hidden")}
	if c.computeDType.IsFloat() {
		return c.emitReshape(c.emitWithAttrs("Gemm", inputs, "transB", 1), rows, c.out.Shape)
	}
	y := c.emit("MatMul", inputs[0], c.emitTranspose(inputs[1], 1, 0)) // ONNX Runtime has no Gemm for integers
	if len(inputs) == 3 {
		y = c.emit("Add", y, inputs[2])
	}
	return c.emitReshape(y, rows, c.out.Shape)
}

// exportPooling pads explicitly for a last partial window, since runtimes differ on ceil_mode.
func exportPooling(c *call) string {
	in, kind, x := c.inputShape(0)[2:], c.stringAttr("pool_type"), c.input(0)
	kernel, stride, pad := c.intsAttr("kernel"), c.intsAttr("stride"), c.intsAttr("pad")
	switch {
	case kind == "lp":
		return c.reject("pool_type=lp")
	case kind == "avg" && c.operandDType == ndarray.Bool:
		return c.rejectDType()
	case c.boolAttr("global_pool") && (kind == "sum" || c.computeDType != ndarray.Float32):
		reduce := map[string]reduction{"sum": reduceSum, "avg": reduceMean, "max": newNaNPropagatingReduction("ReduceMax")}[kind]
		return reduce(c.newTensor(x), sliceutil.Iota(len(in) + 2)[2:]).name
	case c.boolAttr("global_pool") && kind == "max":
		return c.emit("GlobalMaxPool", x)
	case c.boolAttr("global_pool"):
		return c.emit("GlobalAveragePool", x)
	case c.operandDType == ndarray.Int64: // MaxPool would round it to float64
		return c.rejectDType()
	case !c.operandDType.IsFloat():
		x = c.emitCast(x, ndarray.Float64)
	}
	padEnds, isOverlappingInput := make([]int, len(in)), true
	for i, size := range in {
		if padEnds[i] = pad[i]; c.stringAttr("pooling_convention") != "valid" || pad[i] >= kernel[i] {
			padEnds[i] = max((c.out.Shape[i+2]-1)*stride[i]+kernel[i]-c.requireKnown(size)[0]-pad[i], 0)
		}
		isOverlappingInput = isOverlappingInput && max(pad[i], padEnds[i]) < kernel[i]
	}
	if !isOverlappingInput {
		return c.reject("a window that lies entirely in the padding")
	}
	emitPool := func(op, x string, padBegins, padEnds []int, attrs ...any) string {
		return c.emitUnary(op, x, append(attrs, "kernel_shape", kernel, "strides", stride, "pads", slices.Concat(padBegins, padEnds))...)
	}
	switch noPadding := make([]int, len(in)); {
	case kind == "max":
		return emitPool("MaxPool", x, pad, padEnds)
	case kind == "sum":
		return c.newTensor(emitPool("AveragePool", x, pad, padEnds, "count_include_pad", 1)).mul(ndarray.Shape(kernel).Size()).name
	case c.Attr("count_include_pad") == false:
		return emitPool("AveragePool", x, pad, padEnds)
	case slices.Max(pad) > 0: // the divisor includes pad, but not the extra padding of a partial window
		countedPads := slices.Clone(padEnds)
		for i := range padEnds {
			countedPads[i] = min(padEnds[i], pad[i])
			padEnds[i] -= countedPads[i]
		}
		x = c.emit("Pad", x, c.addIntVector(slices.Concat([]int{0, 0}, pad, []int{0, 0}, countedPads)...))
		fallthrough
	default:
		return emitPool("AveragePool", x, noPadding, padEnds)
	}
}

func exportBatchNorm(c *call) string {
	axes := sliceutil.Iota(len(c.out.Shape))
	axis := normalizeAxis(c.intAttr("axis"), len(axes))
	if len(axes) < 2 {
		return c.reject("an input of rank 1")
	}
	axes[1], axes[axis] = axis, 1
	swapAxes := func(x string) string {
		if axis == 1 {
			return x
		}
		return c.emitTranspose(x, axes...)
	}
	inputs := []string{swapAxes(c.input(0)), "", c.input(2), c.input(3), c.input(4)}
	if c.boolAttr("fix_gamma") {
		inputs[1] = c.addValues(c.computeDType, c.inputShape(1), slices.Repeat([]float64{1}, c.inputShape(1)[0])...)
	} else {
		inputs[1] = c.input(1)
	}
	return swapAxes(c.emitWithAttrs("BatchNormalization", inputs, "epsilon", c.floatAttr("eps")))
}

func exportLayerNorm(c *call) string {
	axes := sliceutil.Iota(len(c.out.Shape))
	axis, last, inputs := normalizeAxis(c.intAttr("axis"), len(axes)), len(axes)-1, c.inputs()
	if axis == last {
		return c.emitWithAttrs("LayerNormalization", inputs, "epsilon", c.floatAttr("eps"))
	}
	axes[last], axes[axis] = axis, last
	inputs[0] = c.emitTranspose(inputs[0], axes...)
	return c.emitTranspose(c.emitWithAttrs("LayerNormalization", inputs, "epsilon", c.floatAttr("eps")), axes...)
}

func exportL2Normalization(c *call) string {
	axes := sliceutil.Iota(len(c.out.Shape))[1:]
	axes = map[string][]int{"instance": axes, "channel": axes[:1], "spatial": axes[1:]}[c.stringAttr("mode")]
	x := c.newTensor(c.input(0))
	return x.div(reduceSum(x.square(), axes).add(c.floatAttr("eps")).sqrt()).name
}

func exportSoftmax(c *call) string {
	x, op, scale := c.input(0), "Softmax", 1.0
	switch c.Op.Name {
	case "softmin":
		scale = -1
	case "log_softmax":
		op = "LogSoftmax"
	}
	if c.Attr("temperature") != nil {
		scale /= c.floatAttr("temperature")
	}
	if scale != 1 {
		x = c.newTensor(x).mul(scale).name
	}
	return c.emitUnary(op, x, "axis", c.intAttr("axis"))
}

func exportSoftmaxOutput(c *call) string {
	if c.boolAttr("multi_output") {
		return c.emitUnary("Softmax", c.input(0), "axis", 1)
	}
	if c.boolAttr("preserve_shape") {
		return c.emitUnary("Softmax", c.input(0), "axis", -1)
	}
	rows := ndarray.Shape{c.out.Shape[0], c.out.Shape[1:].Size()}
	return c.emitReshape(c.emit("Softmax", c.emitReshape(c.input(0), c.out.Shape, rows)), rows, c.out.Shape)
}

// exportMatMul multiplies the last two axes of the operands, each optionally transposed.
func exportMatMul(c *call) string {
	inputs := c.inputs()
	for i, name := range []string{"transpose_a", "transpose_b"} {
		if axes := sliceutil.Iota(len(c.inputShape(i))); c.boolAttr(name) && len(axes) > 1 {
			slices.Reverse(axes[len(axes)-2:])
			inputs[i] = c.emitTranspose(inputs[i], axes...)
		}
	}
	if c.Op.Name == "dot" && (len(c.inputShape(1)) > 2 || c.boolAttr("transpose_a") && len(c.inputShape(0)) > 2) {
		return c.reject("an operand of rank greater than 2")
	}
	if c.Op.Name == "dot" && len(c.inputShape(0))+len(c.inputShape(1)) == 2 {
		return c.emitReshape(c.emitWithAttrs("MatMul", inputs), nil, c.out.Shape)
	}
	return c.emitWithAttrs("MatMul", inputs)
}

// emitResize resizes the axes of x from axis on to the output's sizes.
func (c *call) emitResize(x string, axis int, attrs ...any) string {
	inputShape := c.emit("Shape", x)
	sliceShape := func(from, to int) string {
		return c.emit("Slice", inputShape, c.addIntVector(from), c.addIntVector(to))
	}
	sizes := c.emitWithAttrs("Concat", []string{sliceShape(0, axis), c.addIntVector(c.requireKnown(c.out.Shape[axis:]...)...)}, "axis", 0)
	return c.emitWithAttrs("Resize", []string{x, "", "", sizes}, attrs...)
}

var nearestResizeAttrs = []any{"mode", "nearest", "coordinate_transformation_mode", "asymmetric", "nearest_mode", "floor"}

func exportUpSampling(c *call) string {
	parts := c.inputs()
	for i, part := range parts {
		counts := []int{1, 1, 0, 0}
		for axis, size := range c.requireKnown(c.inputShape(i)[2:]...) {
			counts[axis+2] = c.out.Shape[axis+2] / size
		}
		if c.computeDType == ndarray.Float32 {
			scales := c.emitCast(c.addIntVector(counts...), ndarray.Float32)
			parts[i] = c.emitWithAttrs("Resize", []string{part, "", scales}, nearestResizeAttrs...)
		} else {
			parts[i] = c.emitRepeat(part, c.inputShape(i), counts)
		}
	}
	switch {
	case len(parts) == 1:
		return parts[0]
	case c.stringAttr("multi_input_mode") == "sum":
		return c.emitSum(parts)
	}
	return c.emitWithAttrs("Concat", parts, "axis", 1)
}

func exportImageResize(c *call) string {
	if c.intAttr("interp") != 1 {
		return c.reject("interp other than 1")
	}
	if c.operandDType.Size() == 1 {
		c.setComputeDType(ndarray.Float32)
	}
	x := c.newTensor(c.emitResize(c.input(0), len(c.out.Shape)-3, "mode", "linear"))
	if !c.operandDType.IsFloat() {
		x = x.add(0.5).floor()
	}
	return x.name
}

func exportAdaptivePooling(c *call) string {
	kernel := slices.Clone(c.requireKnown(c.inputShape(0)[2:]...))
	for i, size := range c.out.Shape[2:] {
		if kernel[i]%size != 0 {
			return c.reject("bins of unequal sizes")
		}
		kernel[i] /= size
	}
	return c.emitUnary("AveragePool", c.input(0), "kernel_shape", kernel, "strides", kernel)
}

func addLayerRules(table ruleTable) {
	table.define("Convolution", withWideIntegers(exportConvolution))
	table.define("Deconvolution", withWideIntegers(exportDeconvolution))
	table.define("FullyConnected", withWideIntegers(exportFullyConnected))
	table.define("Pooling", withWideNumbers(exportPooling))
	table.define("BatchNorm", withFloats(exportBatchNorm))
	table.define("LayerNorm", withFloats(exportLayerNorm))
	table.define("InstanceNorm", withFloats(func(c *call) string {
		return c.emitWithAttrs("InstanceNormalization", c.inputs(), "epsilon", c.floatAttr("eps"))
	}))
	table.define("L2Normalization", withFloats(exportL2Normalization))
	table.define("LRN", withFloats(func(c *call) string {
		return c.emitUnary("LRN", c.input(0), "alpha", c.floatAttr("alpha"), "beta", c.floatAttr("beta"), "bias", c.floatAttr("knorm"),
			"size", c.intAttr("nsize"))
	}))
	table.define("softmax softmin log_softmax", withFloats(exportSoftmax))
	table.define("SoftmaxOutput WarpCTC", withFloats(exportSoftmaxOutput))
	table.define("SoftmaxActivation", withFloats(func(c *call) string {
		axis := -1
		if c.stringAttr("mode") == "channel" {
			axis = 1
		}
		return c.emitUnary("Softmax", c.input(0), "axis", axis)
	}))
	table.define("dot batch_dot _npi_dot _npi_matmul", withWideIntegers(exportMatMul))
	table.define("RNN", withWideIntegers(exportRNN))
	table.define("UpSampling", withWideNumbers(exportUpSampling))
	table.define("_contrib_AdaptiveAvgPooling2D", withFloats(exportAdaptivePooling))
	table.define("_contrib_BilinearResize2D", withFloats(func(c *call) string {
		transformation := "pytorch_half_pixel"
		if c.boolAttr("align_corners") {
			transformation = "align_corners"
		}
		return c.emitResize(c.input(0), 2, "mode", "linear", "coordinate_transformation_mode", transformation)
	}))
	table.define("_image_resize", withFloats(exportImageResize))
	table.define("_image_to_tensor", func(c *call) string {
		axes := []int{0, 3, 1, 2}
		if len(c.out.Shape) == 3 {
			axes = []int{2, 0, 1}
		}
		return c.emit("Div", c.emitTranspose(c.castInput(0, ndarray.Float32), axes...), c.addFloat(255))
	})
	table.define("_image_normalize", withFloats(func(c *call) string {
		addChannelValues := func(name string) string {
			values := getAttr[[]float64](c, name)
			return c.addValues(c.out.DType, ndarray.Shape{len(values), 1, 1}, values...)
		}
		return c.emit("Div", c.emit("Sub", c.input(0), addChannelValues("mean")), addChannelValues("std"))
	}))
}
