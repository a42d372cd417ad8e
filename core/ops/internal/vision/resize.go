package vision

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/internal/resample"
)

// maxImageSide limits the height and width of a resized image, since planning allocates a table for each.
const maxImageSide = 1 << 16

// resizeRule describes an operator that resamples two adjacent axes separably.
type resizeRule struct {
	// axis returns the first of the two, given the data's rank.
	axis   func(rank int) int
	size   func(n *graph.Node, height, width int, in []ndarray.Shape) (int, int)
	filter func(n *graph.Node, outputSize int) resample.Filter
}

func (r resizeRule) register(registry *graph.Registry, names string, minRank int, op *graph.Op) {
	op.Shape = func(s *graph.Shapes) error {
		for i := range s.In {
			if err := opbuild.CheckRank(s, i, minRank, 4); err != nil || !s.In[i].HasRank() {
				return err
			}
		}
		data, axis := s.In[0], r.axis(len(s.In[0]))
		if slices.ContainsFunc(s.In, func(shape ndarray.Shape) bool { return !shape[axis : axis+2].Known() }) {
			s.SetOut(0, data.With(axis, ndarray.Unknown).With(axis+1, ndarray.Unknown))
			return nil
		}
		height, width := r.size(s.Node, max(data[axis], 1), max(data[axis+1], 1), s.In)
		if sides := []int{data[axis], data[axis+1], height, width}; slices.Min(sides) < 1 || slices.Max(sides) > maxImageSide {
			return opbuild.NewShapeError("%s has shape %v, which cannot be resized to %d by %d: each side must be from 1 to %d",
				s.Node.Inputs[0].Name(), data, height, width, maxImageSide)
		}
		s.SetOut(0, data.With(axis, height).With(axis+1, width))
		return nil
	}
	op.Resources, op.FLOPs = opbuild.TempSpace, func(_ *graph.Node, in, out []ndarray.Spec) int {
		return 4 * (in[0].Shape.Size() + out[0].Shape.Size())
	}
	op.Dense = opbuild.NewFloatKernels(func(p *opbuild.Program) { r.emitResize(p, p.Output(0), p.Input(0), false) })
	if op.Layouts == nil { // the _image operators also take integer pixels
		op.Dense.Int64 = opbuild.NewKernel(r.emitIntegerResize)
	}
	op.BatchSplit = opbuild.SplitImageBatch
	op.Backward = &graph.Backward{Reads: opbuild.ReadsGradient, InputCount: 1, Resources: opbuild.TempSpace, Dense: opbuild.NewFloatKernels(func(p *opbuild.Program) { r.emitResize(p, p.Output(0), p.Input(0), true) })}
	registry.MustAdd(opbuild.SetNames(names, op))
}

// emitIntegerResize resamples integers, rounding the results and saturating them to the range of their dtype.
func (r resizeRule) emitIntegerResize(p *opbuild.Program) {
	if p.CallerDType().Size() < 4 {
		emitIntegerResizeAs[float32](p, r)
	} else {
		emitIntegerResizeAs[float64](p, r)
	}
}

func emitIntegerResizeAs[T kernels.Float](p *opbuild.Program, r resizeRule) {
	low, high := p.CallerDType().IntegerRange()
	p.DType = ndarray.DTypeOf[T]()
	src, dst := p.NewTemp(p.In[0].Shape...), p.NewTemp(p.Out[0].Shape...)
	p.AddStep(func(c *graph.Call) error {
		ndarray.CastInto(src.Values[T](c), c.In[0])
		return nil
	})
	r.emitResize(p, dst, src, false)
	p.DType = ndarray.Int64
	p.EmitGenerateInt64(func(c *graph.Call, i int) int64 {
		return min(max(ndarray.TruncateToInt64(math.Floor(float64(dst.Values[T](c)[i])+0.5)), low), high)
	})
}

// emitResize emits the resampling or, if isGradient is set, its transpose.
func (r resizeRule) emitResize(p *opbuild.Program, dst, src opbuild.View, isGradient bool) {
	rows := p.Axis(r.axis(len(src.Shape)), len(src.Shape))
	order := []int{rows, rows + 1}
	if dst.Shape[rows] > src.Shape[rows] { // the column pass has short runs, so it gets the smaller image
		slices.Reverse(order)
	}
	intermediate := p.NewTemp(src.Shape.With(order[0], dst.Shape[order[0]])...)
	for i, stage := range [][2]opbuild.View{{intermediate, src}, {dst, intermediate}} {
		to, from, axis := stage[0], stage[1], order[i]
		old, resized := from, to
		if isGradient {
			old, resized = to, from
		}
		table := r.filter(p.Node, resized.Shape[axis]).ComputeTaps(old.Shape[axis], resized.Shape[axis])
		if isGradient {
			table = transposeTaps(table, old.Shape[axis])
		}
		p.SelectByDType(emitAxisResample[float32], emitAxisResample[float64])(p, to, from, axis, table)
	}
}

// transposeTaps returns the table of the transposed map. A filter's taps advance monotonically, so they stay consecutive.
func transposeTaps(table []resample.Taps, size int) []resample.Taps {
	transposed := make([]resample.Taps, size)
	for i, taps := range table {
		for k, weight := range taps.Weights {
			t := &transposed[taps.First+k]
			if t.Weights == nil {
				t.First = i
			}
			t.Weights = append(t.Weights, weight)
		}
	}
	return transposed
}

func emitAxisResample[T kernels.Float](p *opbuild.Program, dst, src opbuild.View, axis int, table []resample.Taps) {
	defer p.ReleaseTemps(p.TempOffset)
	lines := opbuild.SplitAtAxis(src.Shape, &axis)
	items, grain := lines.Outer*len(table), opbuild.ScalarGrain/max(lines.Inner, 1)
	workspace := p.NewTemp(p.WorkerCount(items, grain), lines.Inner)
	p.AddParallelStep(items, grain, func(c *graph.Call, worker, lo, hi int) {
		to, from, scratch := dst.Values[T](c), src.Values[T](c), workspace.Values[T](c)[worker*lines.Inner:]
		clear(to[lo*lines.Inner : hi*lines.Inner])
		for i := lo; i < hi; i++ {
			taps, sum := table[i%len(table)], to[i*lines.Inner:][:lines.Inner]
			for k, weight := range taps.Weights {
				addWeighted(c.Machine, sum, from[(i/len(table)*lines.Len+taps.First+k)*lines.Inner:], scratch, T(weight))
			}
		}
	})
}

// addWeighted computes dst += weight * src[:len(dst)]. scratch must be at least as long as dst.
func addWeighted[T kernels.Float](m *kernels.Machine, dst, src, scratch []T, weight T) {
	const minVectorLength = 48
	if len(dst) < minVectorLength {
		for i, x := range src[:len(dst)] {
			dst[i] += weight * x
		}
		return
	}
	kernels.ApplyUnary(m, kernels.Affine, scratch[:len(dst)], src[:len(dst)], weight, 0)
	kernels.ApplyBinary(m, kernels.Add, dst, dst, scratch[:len(dst)])
}

type adaptivePoolingAttrs struct {
	Size []int `attr:"output_size" default:"()" min:"1" doc:"The height and the width of the result, or one number for both; 1 by default."`
}

type bilinearResizeAttrs struct {
	Height      int      `attr:"height" default:"1" min:"1" doc:"The height of the result, unless scale_height is set."`
	Width       int      `attr:"width" default:"1" min:"1" doc:"The width of the result, unless a scale is set."`
	ScaleHeight *float64 `attr:"scale_height" default:"None" doc:"The scale factor of the height."`
	ScaleWidth  *float64 `attr:"scale_width" default:"None" doc:"The scale factor of the width."`
	Mode        string   `attr:"mode" default:"size" oneof:"size odd_scale like to_even_down to_even_up to_odd_down to_odd_up" doc:"size uses the attributes, odd_scale maps an odd side to (side-1)*scale + 1, like uses a second input's size, and the others round each side to an even or odd size."`
	Corners     bool     `attr:"align_corners" default:"True" doc:"Whether the corner pixels' centres stay in place, and not the image's edges."`
}

func (a *bilinearResizeAttrs) Validate() error {
	if a.Mode == "odd_scale" && a.ScaleHeight == nil {
		return opbuild.NewAttributeError("mode odd_scale requires scale_height and scale_width")
	}
	return nil
}

func computeBilinearResizeSize(n *graph.Node, height, width int, in []ndarray.Shape) (int, int) {
	a := graph.AttrsOf[bilinearResizeAttrs](n)
	side := func(old, requested int, scale *float64) int {
		switch {
		case a.Mode == "odd_scale":
			return scaleSide(old-old%2, *scale) + old%2
		case a.Mode != "size":
			return roundToParity(old, a.Mode)
		case scale == nil:
			return requested
		}
		return scaleSide(old, *scale)
	}
	if a.Mode == "like" {
		return in[1][2], in[1][3]
	}
	return side(height, a.Height, a.ScaleHeight), side(width, a.Width, cmp.Or(a.ScaleWidth, a.ScaleHeight))
}

// roundToParity applies one of the modes to_even_down, to_even_up, to_odd_down and to_odd_up to size.
func roundToParity(size int, mode string) int {
	switch {
	case (size%2 == 0) == strings.Contains(mode, "even"):
		return size
	case strings.HasSuffix(mode, "up"):
		return size + 1
	}
	return size - 1
}

// scaleSide multiplies in float32, as MXNet does.
func scaleSide(size int, scale float64) int {
	return int(min(float32(scale)*float32(size), 2*maxImageSide))
}

type imageResizeAttrs struct {
	Size      []int `attr:"size" default:"()" min:"1" doc:"The width and the height of the result, or one number for both."`
	KeepRatio bool  `attr:"keep_ratio" default:"False" doc:"Whether one number is the shorter side's size."`
	Filter    int   `attr:"interp" default:"1" min:"0" doc:"0 for nearest, 1 for bilinear, 2 for bicubic, 3 for area."`
}

func (a *imageResizeAttrs) Validate() error {
	if len(a.Size) == 0 || len(a.Size) > 2 || a.Filter > int(resample.Area) {
		return opbuild.NewAttributeError("size is %s and interp is %d, but they must be one or two numbers, and from 0 to 3",
			opbuild.FormatTuple(a.Size), a.Filter)
	}
	return nil
}

func computeImageResizeSize(n *graph.Node, height, width int, _ []ndarray.Shape) (int, int) {
	a := graph.AttrsOf[imageResizeAttrs](n)
	if side := min(a.Size[0], 2*maxImageSide); len(a.Size) == 1 && a.KeepRatio {
		return height * side / min(height, width), width * side / min(height, width)
	}
	return a.Size[len(a.Size)-1], a.Size[0]
}

type imageNormalizeAttrs struct {
	Mean []float64 `attr:"mean" default:"(0,)" doc:"The mean to subtract: one number, or one for each channel."`
	Std  []float64 `attr:"std" default:"(1,)" doc:"The standard deviation to divide by: one number, or one for each channel."`
}

func inferImageNormalizeShape(s *graph.Shapes) error {
	s.Same(opbuild.FirstOperand, opbuild.FirstOperand)
	if err := opbuild.CheckRank(s, 0, 3, 4); err != nil || !s.In[0].Known() {
		return err
	}
	a, channels := graph.AttrsOf[imageNormalizeAttrs](s.Node), s.In[0][len(s.In[0])-3]
	if len(a.Mean) != 1 && len(a.Mean) != channels || len(a.Std) != 1 && len(a.Std) != channels {
		return opbuild.NewShapeError("mean and std have %d and %d numbers, but the shape %v has %s",
			len(a.Mean), len(a.Std), s.In[0], diag.FormatCount(channels, "channel"))
	}
	return nil
}

// newChannelConstant returns a constant of shape (len(values), 1, 1), which broadcasts over channels-first images.
func newChannelConstant(p *opbuild.Program, values []float64) opbuild.View {
	numbers := ndarray.Zeros(p.DType, len(values))
	for i, x := range values {
		opbuild.SetElement(p.DType, numbers.Bytes(), i, x)
	}
	return opbuild.NewView(p.DType, ndarray.Shape{len(values), 1, 1}, func(*graph.Call) []byte { return numbers.Bytes() })
}

// moveChannelAxis returns a channels-first view of channels-last images, or the inverse if isGradient is set.
func moveChannelAxis(v opbuild.View, isGradient bool) opbuild.View {
	v = v.Reshape(opbuild.PadRank(v.Shape, 4)...)
	if isGradient {
		return v.Permute(0, 2, 3, 1)
	}
	return v.Permute(0, 3, 1, 2)
}

func newToTensorKernels(isGradient bool) graph.Kernels {
	return opbuild.NewFloatKernels(func(p *opbuild.Program) {
		src := moveChannelAxis(p.Input(0), isGradient)
		dst := p.Output(0).Reshape(src.Shape...)
		p.EmitCopy(dst, src)
		p.EmitElementwise(elemfunc.Divide, dst, dst, p.NewConstant(255))
	})
}

func registerResize(registry *graph.Registry) {
	afterChannels := func(int) int { return 2 }
	resizeRule{afterChannels, func(n *graph.Node, _, _ int, _ []ndarray.Shape) (int, int) {
		size := opbuild.EnsureRankOne(graph.AttrsOf[adaptivePoolingAttrs](n).Size)
		if len(size) > 2 {
			return size[0], 0 // the shape rule rejects a width of 0
		}
		return size[0], size[len(size)-1]
	}, func(*graph.Node, int) resample.Filter { return resample.AdaptiveAverage }}.register(registry, "_contrib_AdaptiveAvgPooling2D", 4, &graph.Op{
		Doc: "Applies average pooling with windows that give a fixed output size.", Attrs: adaptivePoolingAttrs{},
		Inputs: opbuild.DataInput, Layouts: opbuild.AnyLayout,
	})
	resizeRule{afterChannels, computeBilinearResizeSize, func(n *graph.Node, outputSize int) resample.Filter {
		if graph.AttrsOf[bilinearResizeAttrs](n).Corners || outputSize == 1 { // as in MXNet, a side of size 1 is the first pixel
			return resample.AlignCorners
		}
		return resample.Bilinear
	}}.register(registry, "_contrib_BilinearResize2D", 4, &graph.Op{
		Doc: "Resizes images by bilinear interpolation.", Attrs: bilinearResizeAttrs{}, Layouts: opbuild.AnyLayout, SpecOnlyInputs: []int{1},
		Inputs: func(n *graph.Node) []string {
			if graph.AttrsOf[bilinearResizeAttrs](n).Mode == "like" {
				return []string{"data", "like"}
			}
			return []string{"data"}
		},
	})
	resizeRule{func(rank int) int { return rank - 3 }, computeImageResizeSize, func(n *graph.Node, _ int) resample.Filter {
		return resample.Filter(graph.AttrsOf[imageResizeAttrs](n).Filter)
	}}.register(registry, "_image_resize _npx__image_resize", 3, &graph.Op{
		Doc: "Resizes images whose channels come last.", Attrs: imageResizeAttrs{}, Inputs: opbuild.DataInput,
	})
	registry.MustAdd(opbuild.SetNames("_image_to_tensor _npx__image_to_tensor", &graph.Op{
		Doc: "Turns pixels from 0 to 255, channels last, into float32 from 0 to 1, channels first.", Inputs: opbuild.DataInput,
		Shape: func(s *graph.Shapes) error {
			err := opbuild.CheckRank(s, 0, 3, 4)
			if data := s.In[0]; err == nil && data.HasRank() {
				s.SetOut(0, opbuild.InsertAxes(data[:len(data)-1], len(data)-3, data[len(data)-1]))
			}
			return err
		},
		Type:       func(t *graph.Types) error { return opbuild.InferResultType(t, ndarray.Float32) },
		BatchSplit: opbuild.SplitImageBatch,
		Dense:      newToTensorKernels(false), Backward: &graph.Backward{Reads: opbuild.ReadsGradient, Dense: newToTensorKernels(true)},
	}))
	registry.MustAdd(opbuild.SetNames("_image_normalize _npx__image_normalize", &graph.Op{
		Doc: "Subtracts a mean from each channel, and divides by a standard deviation.", Attrs: imageNormalizeAttrs{},
		Inputs: opbuild.DataInput, Shape: inferImageNormalizeShape, InPlace: opbuild.InPlaceFirst, BatchSplit: opbuild.SplitImageBatch,
		Dense: opbuild.NewFloatKernels(func(p *opbuild.Program) {
			a, out := graph.AttrsOf[imageNormalizeAttrs](p.Node), p.Output(0)
			p.EmitElementwise(elemfunc.Subtract, out, p.Input(0), newChannelConstant(p, a.Mean))
			p.EmitElementwise(elemfunc.Divide, out, out, newChannelConstant(p, a.Std))
		}),
		Backward: &graph.Backward{Reads: opbuild.ReadsGradient, InPlace: opbuild.InPlaceFirst,
			Dense: opbuild.NewFloatKernels(func(p *opbuild.Program) {
				p.EmitElementwise(elemfunc.Divide, p.Output(0), p.Input(0), newChannelConstant(p, graph.AttrsOf[imageNormalizeAttrs](p.Node).Std))
			})},
	}))
}
