package rules

import (
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/formats/onnx/internal/lower"
	"github.com/glassnet/glassnet/core/ndarray"
)

func addSamplingRules(table lower.RuleTable) {
	table.Define("GridSample", "X grid", lowerGridSample)
	table.Define("AffineGrid", "theta size", lowerAffineGrid)
	table.Define("RoiAlign", "X rois batch_indices", func(c *lower.Call) *lower.Expr {
		x, boxes := c.Input(0), c.Input(1).RequireRank(2, 2)
		isAligned := c.EnumAttr("coordinate_transformation_mode", "half_pixel", "output_half_pixel") == "half_pixel"
		return c.Apply("_contrib_ROIAlign", lower.Attrs{
			"pooled_size": []int{c.IntAttr("output_height", 1), c.IntAttr("output_width", 1)}, "mode": c.EnumAttr("mode", "avg", "max"),
			"spatial_scale": c.FloatAttr("spatial_scale", 1), "sample_ratio": c.IntAttr("sampling_ratio", 0),
			"aligned": isAligned && c.IsOpsetAtLeast(16),
		}, x, c.Concat(1, c.Input(2).Cast(x.DType).Reshape(boxes.Shape[0], 1), boxes))
	})
}

// gridAxis is one spatial axis of GridSample's input. The normalized coordinates -1 and 1 map to low and high.
type gridAxis struct {
	size      int
	low, high float64
}

func newGridAxis(c *lower.Call, size int) gridAxis {
	margin := 0.5
	if c.BoolAttr("align_corners") {
		margin = 0
	}
	return gridAxis{size, -margin, float64(size-1) + margin}
}

// computeTaps returns the pixel indices and interpolation weights for each coordinate, on a new last axis.
func (a gridAxis) computeTaps(coordinates *lower.Expr, mode, padding string) (pixels, weights *lower.Expr) {
	x := coordinates.Add(1).Mul((a.high - a.low) / 2).Add(a.low)
	clampToImage := func(x *lower.Expr) *lower.Expr {
		if span := a.high - a.low; padding == "reflection" && span > 0 {
			x = x.Coerce(a.high).Sub(x.Sub(a.low).Binary(lower.OpMod, 2*span).Sub(span).Unary("abs"))
		}
		return x.Clip(0, float64(a.size-1))
	}
	if padding != "zeros" && mode != "cubic" {
		x = clampToImage(x)
	}
	count := map[string]int{"nearest": 1, "linear": 2, "cubic": 4}[mode]
	offsets := x.Call.Arange(count, 0, 1).Sub((count - 1) / 2).Cast(x.DType)
	roundingOp := "floor"
	if mode == "nearest" {
		roundingOp = "_round_even"
	}
	pixels = x.Unary(roundingOp).Add(offsets)
	switch d := pixels.Sub(x).Unary("abs"); mode {
	case "nearest":
		weights = d.Unary("ones_like")
	case "linear":
		weights = d.Coerce(1).Sub(d)
	default: // computeCubicWeight with a = -0.75
		near, far := d.Mul(1.25).Sub(2.25).Mul(d).Mul(d).Add(1), d.Sub(5).Mul(d).Add(8).Mul(d).Sub(4).Mul(-0.75)
		weights = d.Binary(lower.OpLessEqual, 1).Select(near, far)
	}
	if padding == "zeros" {
		weights = weights.Mul(clampToImage(pixels).Binary(lower.OpEqual, pixels))
	}
	return clampToImage(pixels).Cast(ndarray.Int64).Clip(0, float64(a.size-1)), weights // NaN may become any integer
}

func lowerGridSample(c *lower.Call) *lower.Expr {
	x := c.Input(0).RequireRank(3, 5)
	grid, spatial := c.Input(1).RequireRank(x.Rank(), x.Rank()).WidenFloat16(), x.Rank()-2
	mode := strings.TrimPrefix(c.EnumAttr("mode", "linear", "nearest", "cubic", "bilinear", "bicubic"), "bi")
	padding := c.EnumAttr("padding_mode", "zeros", "border", "reflection")
	batch, points := x.Shape[0], grid.Shape[1:spatial+1]
	grid = grid.Reshape(batch, points.Size(), 1, spatial)
	flatIndices, weights := c.Arange(batch, 0, 4), grid.Coerce(1)
	for i, size := range x.Shape[2:] { // a grid lists its coordinates from the last axis to the first
		pixels, axisWeights := newGridAxis(c, size).computeTaps(grid.Slice(3, spatial-1-i, spatial-i), mode, padding)
		mergeTapAxes := func(t *lower.Expr) *lower.Expr { return t.ReshapeAxes(2, 4, t.Shape[2]*t.Shape[3], 1) }
		flatIndices, weights = mergeTapAxes(flatIndices.Mul(size).Add(pixels)), mergeTapAxes(weights.Mul(axisWeights))
	}
	rows := x.MoveAxis(1, -1).ToMatrix(spatial + 1).Cast(grid.DType)
	sampled := rows.Take(0, flatIndices.Squeeze(3)).Mul(weights).Reduce("sum", 2)
	return sampled.Reshape(slices.Concat([]int{batch}, points, x.Shape[1:2])...).MoveAxis(-1, 1).Cast(x.DType)
}

func lowerAffineGrid(c *lower.Call) *lower.Expr {
	theta, sizes := c.Input(0).RequireRank(3, 3), c.BroadcastShapes(c.Input(1).Ints())
	c.Require(len(sizes) > 2, "size must have at least one spatial axis, got %v", sizes)
	image := sizes[2:]
	width := len(image) + 1
	points := c.NewTable(theta.DType, ndarray.Shape{image.Size(), width}, func(i int) float64 {
		axis := len(image) - 1 - i%width
		if axis < 0 {
			return 1
		}
		a := newGridAxis(c, image[axis])
		return 2*(float64(i/width/image[axis+1:].Size()%a.size)-a.low)/max(a.high-a.low, 1) - 1
	})
	return points.MatMul(theta.MoveAxis(1, 2)).ReshapeAxes(1, 2, image...)
}
