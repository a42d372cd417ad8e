package rules

import (
	"math"
	"slices"

	"github.com/glassnet/glassnet/core/formats/onnx/internal/lower"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

func addResizeRules(table lower.RuleTable) {
	table.Define("Resize", "X roi scales sizes", func(c *lower.Call) *lower.Expr {
		if len(c.Node.Inputs) == 2 { // opset 10
			return lowerUpsample(c)
		}
		return resizeInput(c, axisResize{
			transform: c.EnumAttr("coordinate_transformation_mode", "half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
				"align_corners", "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"),
			rounding: c.EnumAttr("nearest_mode", "round_prefer_floor", "round_prefer_ceil", "floor", "ceil"),
		}, getOptionalFloats(c, 2), getOptionalFloats(c, 3))
	})
	table.Define("Upsample", "X scales", lowerUpsample)
}

// getOptionalFloats evaluates input i, or returns nil if it is omitted or empty.
func getOptionalFloats(c *lower.Call, i int) []float64 {
	if t := c.OptionalInput(i); t != nil && t.Size() > 0 {
		return t.Floats()
	}
	return nil
}

func lowerUpsample(c *lower.Call) *lower.Expr {
	scales := getOptionalFloats(c, 1)
	if c.HasAttr("scales") {
		scales = c.Attr("scales").Floats
	} else if c.HasAttr("height_scale") {
		scales = []float64{1, 1, c.FloatAttr("height_scale", 1), c.FloatAttr("width_scale", 1)}
	}
	return resizeInput(c, axisResize{transform: "asymmetric"}, scales, nil)
}

// axisResize describes the resizing of one axis. Resize is separable, so each axis is processed independently.
type axisResize struct {
	mode, transform, rounding       string
	axis, inputLength, outputLength int
	exactLength                     float64 // the output length before rounding
	roiStart, roiEnd                float64 // the region of interest, as fractions of the input length
}

func resizeInput(c *lower.Call, common axisResize, scales, sizes []float64) *lower.Expr {
	x := c.Input(0)
	common.mode = c.EnumAttr("mode", "nearest", "linear", "bilinear", "cubic")
	axes := c.NormalizeAxes(c.IntsAttr("axes"), x.Rank())
	c.Require(len(scales)+len(sizes) == len(axes) && (scales == nil || sizes == nil),
		"exactly one of scales and sizes must be given, with a value for each of %d axes", len(axes))
	var region []float64
	if common.transform == "tf_crop_and_resize" {
		region = getOptionalFloats(c, 1)
		c.Require(len(region) == 2*len(axes), "roi has %d values, expected %d", len(region), 2*len(axes))
	}
	policy := c.EnumAttr("keep_aspect_ratio_policy", "stretch", "not_larger", "not_smaller")
	ratios := sliceutil.Map(sliceutil.Iota(len(sizes)), func(i int) float64 { return sizes[i] / float64(x.Shape[axes[i]]) })
	var steps []axisResize
	for i, axis := range axes {
		r, length := common, 0.0
		r.axis, r.inputLength, r.roiEnd = axis, x.Shape[axis], 1
		switch {
		case sizes == nil:
			r.exactLength = scales[i] * float64(r.inputLength)
			length = float64(float32(r.exactLength)) // in float32, 0.7 of 10 is 7
		case policy == "stretch":
			r.exactLength, length = sizes[i], sizes[i]
		default:
			ratio := slices.Max(ratios)
			if policy == "not_larger" {
				ratio = slices.Min(ratios)
			}
			r.exactLength = ratio * float64(r.inputLength)
			length = r.exactLength + 0.5
		}
		c.Require(length >= 0 && length <= lower.MaxTableEntries && (r.inputLength > 0 || length < 1),
			"cannot resize axis %d from length %d to %v", axis, r.inputLength, r.exactLength)
		if r.outputLength = int(length); region != nil {
			r.roiStart, r.roiEnd = region[i], region[len(axes)+i]
		}
		if r.exactLength != float64(r.inputLength) || r.roiStart != 0 || r.roiEnd != 1 {
			steps = append(steps, r)
		}
	}
	if x.Rank() == 4 && len(steps) == 2 && steps[0].axis+steps[1].axis == 5 {
		if factor := steps[0].findRepeatFactor(); factor > 0 && factor == steps[1].findRepeatFactor() {
			return x.Apply("UpSampling", lower.Attrs{"scale": factor, "sample_type": "nearest"})
		}
	}
	return resizeAxes(c, x, steps)
}

func resizeAxes(c *lower.Call, x *lower.Expr, steps []axisResize) *lower.Expr {
	dtype := x.DType
	for _, r := range slices.Backward(steps) {
		switch {
		case r.outputLength == 0:
			x = x.Slice(r.axis, 0, 0)
		case r.mode == "nearest" && !dtype.IsFloat():
			x = x.Take(r.axis, c.NewTable(ndarray.Int64, ndarray.Shape{r.outputLength}, r.findNearestIndex))
		default:
			x = r.resampleAxis(c, x.ToFloat())
		}
	}
	if !dtype.IsFloat() && x.DType != dtype {
		x = x.Unary("_round_even")
	}
	x = x.CastSaturating(dtype)
	for _, r := range steps {
		if r.transform == "tf_crop_and_resize" {
			isInside := c.NewTable(ndarray.Bool, lower.NewUnitShape(x.Rank()).With(r.axis, r.outputLength), func(i int) float64 {
				if r.mapToInput(i) >= 0 && r.mapToInput(i) <= float64(r.inputLength-1) {
					return 1
				}
				return 0
			})
			x = isInside.Select(x, c.FloatAttr("extrapolation_value", 0))
		}
	}
	return x
}

// mapToInput returns the input coordinate of an output index.
func (r axisResize) mapToInput(position int) float64 {
	x, in := float64(position), float64(r.inputLength)
	switch r.transform {
	case "asymmetric":
		return x * in / r.exactLength
	case "tf_half_pixel_for_nn":
		return (x + 0.5) * in / r.exactLength
	case "align_corners", "tf_crop_and_resize":
		if r.exactLength <= 1 && r.transform == "align_corners" {
			return 0
		}
		if r.exactLength <= 1 {
			return (r.roiStart + r.roiEnd) * (in - 1) / 2
		}
		return r.roiStart*(in-1) + x*(r.roiEnd-r.roiStart)*(in-1)/(r.exactLength-1)
	case "half_pixel_symmetric":
		return in/2*(1-float64(r.outputLength)/r.exactLength) + (x+0.5)*in/r.exactLength - 0.5
	case "pytorch_half_pixel":
		if r.outputLength == 1 {
			return 0
		}
	}
	return (x+0.5)*in/r.exactLength - 0.5
}

func (r axisResize) clampCoordinate(index float64) float64 {
	if index > 0 {
		return min(index, float64(r.inputLength-1))
	}
	return 0
}

func (r axisResize) findNearestIndex(position int) float64 {
	switch x := float64(float32(r.mapToInput(position))); { // float32 preserves ties under an inexact scale such as 0.7
	case r.rounding == "round_prefer_floor":
		return r.clampCoordinate(math.Ceil(x - 0.5))
	case r.rounding == "round_prefer_ceil":
		return r.clampCoordinate(math.Floor(x + 0.5))
	case r.rounding == "ceil", r.rounding == "" && r.outputLength < r.inputLength:
		return r.clampCoordinate(math.Ceil(x))
	default:
		return r.clampCoordinate(math.Floor(x))
	}
}

// findRepeatFactor returns the integer factor by which r repeats each element, or 0 if r is not a repetition.
func (r axisResize) findRepeatFactor() int {
	if r.mode != "nearest" || r.transform == "tf_crop_and_resize" || r.outputLength == 0 || r.outputLength%r.inputLength != 0 {
		return 0
	}
	for i := range r.outputLength {
		if int(r.findNearestIndex(i)) != i/(r.outputLength/r.inputLength) {
			return 0
		}
	}
	return r.outputLength / r.inputLength
}

// resampleAxis computes each output element as a weighted sum of the taps around its input coordinate.
func (r axisResize) resampleAxis(c *lower.Call, x *lower.Expr) *lower.Expr {
	if r.mode == "nearest" {
		shape := ndarray.Shape{r.outputLength, 1}
		return c.Apply("_resample", lower.Attrs{"axis": r.axis}, x, c.NewTable(ndarray.Int64, shape, r.findNearestIndex),
			x.Coerce(1).Broadcast(shape))
	}
	a, excludesOutside, filterScale := c.FloatAttr("cubic_coeff_a", -0.75), c.BoolAttr("exclude_outside"), 1.0
	if c.BoolAttr("antialias") {
		filterScale = min(r.exactLength/float64(r.inputLength), 1)
	}
	radius := 1.0
	if r.mode == "cubic" {
		radius = 2
	}
	taps := 2 * int(math.Ceil(radius/filterScale))
	shape := ndarray.Shape{r.outputLength, taps}
	getTapIndex := func(i int) float64 { return math.Floor(r.mapToInput(i/taps)) + float64(i%taps-taps/2+1) }
	weights := c.NewTable(ndarray.Float64, shape, func(i int) float64 {
		switch d := math.Abs(getTapIndex(i)-r.mapToInput(i/taps)) * filterScale; {
		case excludesOutside && getTapIndex(i) != r.clampCoordinate(getTapIndex(i)):
			return 0
		case r.mode == "cubic":
			return computeCubicWeight(d, a)
		default:
			return max(1-d, 0)
		}
	})
	indices := c.NewTable(ndarray.Int64, shape, func(i int) float64 { return r.clampCoordinate(getTapIndex(i)) })
	return c.Apply("_resample", lower.Attrs{"axis": r.axis}, x, indices, weights.Div(weights.Reduce("sum", 1)).Cast(x.DType))
}

// computeCubicWeight evaluates Keys's cubic convolution kernel with coefficient a at distance d.
func computeCubicWeight(d, a float64) float64 {
	switch {
	case d <= 1:
		return ((a+2)*d-(a+3))*d*d + 1
	case d < 2:
		return a * (((d-5)*d+8)*d - 4)
	}
	return 0
}
