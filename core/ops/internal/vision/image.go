package vision

import (
	"slices"
	"strconv"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/nn"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/tensor"
)

type padAttrs struct {
	Mode   string         `attr:"mode" oneof:"constant edge reflect" doc:"The padding values: a constant, the nearest element, or a reflection."`
	Widths []int          `attr:"pad_width" min:"0" doc:"The width before and after each axis, in order."`
	Value  ndarray.Scalar `attr:"constant_value" default:"0" doc:"The number for mode constant."`
}

type cropAttrs struct {
	Offset []int `attr:"offset" default:"(0, 0)" min:"0" doc:"The top and left offsets of the crop."`
	Size   []int `attr:"h_w" default:"(0, 0)" min:"0" doc:"The height and width of the crop, unless a second input gives them."`
	Center bool  `attr:"center_crop" default:"False" doc:"Whether to crop at the centre, and ignore offset."`
}

func (a *cropAttrs) Validate() error {
	if len(a.Offset) != 2 || len(a.Size) != 2 {
		return opbuild.NewAttributeError("offset is %s and h_w is %s, but each needs two numbers",
			opbuild.FormatTuple(a.Offset), opbuild.FormatTuple(a.Size))
	}
	return nil
}

type upSamplingAttrs struct {
	Scale   int    `attr:"scale" min:"1" doc:"The scale factor of the height and the width."`
	Filters int    `attr:"num_filter" default:"0" min:"0" doc:"The number of channels, which bilinear needs."`
	Kind    string `attr:"sample_type" oneof:"nearest bilinear" doc:"nearest repeats pixels; bilinear is a Deconvolution with learned weights."`
	Join    string `attr:"multi_input_mode" default:"concat" oneof:"concat sum" doc:"How nearest joins several inputs, once all are as large as the first."`
}

func (a *upSamplingAttrs) kernelSize() int { return 2*a.Scale - a.Scale%2 }

func registerImage(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: "Pad", Aliases: []string{"pad"}, Doc: "Adds a border around an array.", Attrs: padAttrs{},
		Inputs: opbuild.DataInput, Shape: opbuild.NewRankedShapeRule(inferPadShape), Layouts: opbuild.AnyLayout,
		Dense: opbuild.NewAnyKernels(emitPad),
		BatchSplit: func(n *graph.Node, in, out []ndarray.Spec, train bool) *graph.BatchSplit {
			if !slices.Equal(graph.AttrsOf[padAttrs](n).Widths[:2*min(len(in[0].Shape), 1)], []int{0, 0}) {
				return nil
			}
			return opbuild.SplitAllInputs(n, in, out, train)
		},
		Backward: &graph.Backward{Reads: opbuild.ReadsGradient, Dense: opbuild.NewFloatKernels(emitPadGradient)},
	})
	registry.MustAdd(tensor.CompleteSelectionOp(selectCrop, &graph.Op{
		Name: "Crop", Doc: "Crops images to a given size, or to that of a second input.",
		Attrs: cropAttrs{}, Variadic: true, Shape: inferCropShape, Layouts: opbuild.AnyLayout, BatchSplit: opbuild.SplitAllInputs,
		Inputs: func(n *graph.Node) []string {
			if len(n.Inputs) > 1 || n.Attrs[graph.CountAttr] == "2" {
				return []string{"data", "crop_like"}
			}
			return []string{"data"}
		},
	}))
	registry.MustAdd(&graph.Op{
		Name: "UpSampling", Doc: "Enlarges images by an integer factor.", Attrs: upSamplingAttrs{}, Variadic: true,
		Inputs: func(n *graph.Node) []string {
			if graph.AttrsOf[upSamplingAttrs](n).Kind == "bilinear" {
				return nn.GetWeightedInputNames(true)
			}
			return graph.NumberedNames("arg", len(n.Inputs))
		},
		Initializers: map[int]string{1: `["bilinear", {}]`},
		Shape:        inferUpSamplingShape, Expand: expandBilinearUpSampling, Layouts: opbuild.AnyLayout, BatchSplit: opbuild.SplitAllInputs,
		Dense:    opbuild.NewNumericKernels(emitUpSampling),
		Backward: &graph.Backward{Reads: opbuild.ReadsGradient, Dense: opbuild.NewFloatKernels(emitUpSamplingGradient)},
	})
}

func inferPadShape(n *graph.Node, in []ndarray.Shape) (ndarray.Shape, error) {
	a, out := graph.AttrsOf[padAttrs](n), slices.Clone(in[0])
	if len(a.Widths) != 2*len(out) {
		return nil, opbuild.NewShapeError("pad_width has %s, but %s has shape %v, which needs %d",
			diag.FormatCount(len(a.Widths), "number"), n.Inputs[0].Name(), out, 2*len(out))
	}
	for axis, size := range in[0] {
		if size == ndarray.Unknown {
			continue
		}
		before, after := a.Widths[2*axis], a.Widths[2*axis+1]
		if widest := max(before, after); widest > 0 && (a.Mode == "reflect" && widest >= size || a.Mode == "edge" && size == 0) {
			return nil, opbuild.NewShapeError("axis %d of %s, which has shape %v, is too short to fill a border of %d in mode %s",
				axis, n.Inputs[0].Name(), in[0], widest, a.Mode)
		}
		out[axis] += before + after
	}
	return out, nil
}

// border is the padding on one side of one axis, with the source elements that it copies.
type border struct{ outer, source opbuild.View }

// splitBorders returns the interior of a padded array, and its borders from the outermost axis inward.
func splitBorders(p *opbuild.Program, padded opbuild.View) (interior opbuild.View, borders []border) {
	a := graph.AttrsOf[padAttrs](p.Node)
	for logical := range padded.Shape {
		axis, before, after := p.Axis(logical, len(padded.Shape)), a.Widths[2*logical], a.Widths[2*logical+1]
		size := padded.Shape[axis] - before - after
		last := before + size - 1
		sources := [2]opbuild.View{padded.Slice(axis, before, 1, 1), padded.Slice(axis, last, 1, 1)}
		if a.Mode == "reflect" {
			sources = [2]opbuild.View{padded.Slice(axis, 2*before, before, -1), padded.Slice(axis, last-1, after, -1)}
		}
		borders = append(borders,
			border{padded.Slice(axis, 0, before, 1), sources[0]}, border{padded.Slice(axis, last+1, after, 1), sources[1]})
		padded = padded.Slice(axis, before, size, 1)
	}
	return padded, slices.DeleteFunc(borders, func(b border) bool { return b.outer.Size() == 0 })
}

func emitPad(p *opbuild.Program) {
	a := graph.AttrsOf[padAttrs](p.Node)
	interior, borders := splitBorders(p, p.Output(0))
	p.EmitCopy(interior, p.Input(0))
	for _, b := range slices.Backward(borders) {
		if a.Mode == "constant" {
			b.source = p.NewScalarConstant(a.Value)
		}
		p.EmitCopy(b.outer, b.source)
	}
}

func emitPadGradient(p *opbuild.Program) {
	g := p.Input(0)
	if graph.AttrsOf[padAttrs](p.Node).Mode != "constant" {
		g = p.NewTemp(g.Shape...)
		p.EmitCopy(g, p.Input(0))
		_, borders := splitBorders(p, g)
		for _, b := range borders {
			mark := p.TempOffset
			full, sum := p.NewTemp(b.outer.Shape...), p.NewTemp(b.source.Shape...)
			p.EmitCopy(full, b.outer)
			p.EmitReduce(opbuild.SumReducer, sum, full)
			p.EmitElementwise(elemfunc.Add, b.source, b.source, sum)
			p.ReleaseTemps(mark)
		}
	}
	interior, _ := splitBorders(p, g)
	p.EmitCopy(p.Output(0), interior)
}

// checkImageShapes reports whether the first count inputs have known shapes. It rejects an input whose rank is not 4.
func checkImageShapes(s *graph.Shapes, count int) (bool, error) {
	for i := range count {
		if err := opbuild.CheckRank(s, i, 4, 4); err != nil || !s.In[i].Known() {
			return false, err
		}
	}
	return true, nil
}

func inferCropShape(s *graph.Shapes) error {
	if known, err := checkImageShapes(s, len(s.In)); !known {
		return err
	}
	a, data := graph.AttrsOf[cropAttrs](s.Node), s.In[0]
	size := a.Size
	if len(s.In) > 1 {
		size = s.In[len(s.In)-1][2:]
	}
	for i, length := range size {
		end := length
		if !a.Center {
			end += a.Offset[i]
		}
		if length < 1 || end > data[2+i] {
			return opbuild.NewShapeError("a crop of size %s at offset %s does not fit in %s, which has shape %v",
				opbuild.FormatTuple(size), opbuild.FormatTuple(a.Offset), s.Node.Inputs[0].Name(), data)
		}
	}
	s.SetOut(0, slices.Concat(data[:2], size))
	return nil
}

func selectCrop(p *opbuild.Program, data opbuild.View, out ndarray.Shape) opbuild.View {
	a := graph.AttrsOf[cropAttrs](p.Node)
	for i, offset := range a.Offset {
		axis := p.Axis(2+i, len(out))
		if a.Center {
			offset = (data.Shape[axis] - out[axis]) / 2
		}
		data = data.Slice(axis, offset, out[axis], 1)
	}
	return data
}

func inferUpSamplingShape(s *graph.Shapes) error {
	a, images := graph.AttrsOf[upSamplingAttrs](s.Node), len(s.In)
	if a.Kind == "bilinear" {
		images = 1
	}
	if known, err := checkImageShapes(s, images); !known {
		return err
	}
	out := ndarray.Shape{s.In[0][0], s.In[0][1], opbuild.MultiplySizes(s.In[0][2], a.Scale), opbuild.MultiplySizes(s.In[0][3], a.Scale)}
	for i, image := range s.In[1:images] {
		if image[0] != out[0] || image[2:].Size() == 0 || out[2]%image[2] != 0 || out[3]%image[3] != 0 ||
			a.Join == "sum" && image[1] != out[1] {
			return opbuild.NewShapeError("%s has shape %v, which no integer factor enlarges to match %v",
				s.Node.Inputs[i+1].Name(), image, out)
		}
		if a.Join == "concat" {
			out[1] += image[1]
		}
	}
	if s.SetOut(0, out); a.Kind == "bilinear" {
		s.SetIn(1, ndarray.Shape{out[1], 1, a.kernelSize(), a.kernelSize()})
	}
	return nil
}

func expandBilinearUpSampling(b *graph.Builder, n *graph.Node) []graph.Value {
	a := graph.AttrsOf[upSamplingAttrs](n)
	if a.Kind != "bilinear" {
		return nil
	}
	if a.Filters == 0 {
		b.Fail(opbuild.NewAttributeError("sample_type is bilinear, which needs num_filter, the number of channels"))
		return nil
	}
	square := func(side int) string { return opbuild.FormatTuple([]int{side, side}) }
	return []graph.Value{b.Apply("Deconvolution", graph.Attrs{
		"kernel": square(a.kernelSize()), "stride": square(a.Scale), "pad": square(a.Scale / 2),
		"num_filter": strconv.Itoa(a.Filters), "num_group": strconv.Itoa(a.Filters),
	}, n.Inputs...)}
}

// forEachUpsampledPart calls visit with each input's slice of full, and the shapes of the broadcast that upsamples it.
func forEachUpsampledPart(p *opbuild.Program, full opbuild.View, images []ndarray.Spec, visit func(i int, part opbuild.View, small, large ndarray.Shape)) {
	visitPart := func(i int, part opbuild.View) {
		small, large := tensor.NewRepetition(true)(p, images[i].Shape, part.Shape)
		visit(i, part, small, large)
	}
	if graph.AttrsOf[upSamplingAttrs](p.Node).Join == "concat" {
		tensor.ForEachPart(p, full, 1, images, visitPart)
		return
	}
	for i := range images {
		visitPart(i, full)
	}
}

func emitUpSampling(p *opbuild.Program) {
	out, sum := p.Output(0), graph.AttrsOf[upSamplingAttrs](p.Node).Join == "sum"
	forEachUpsampledPart(p, out, p.In, func(i int, part opbuild.View, small, large ndarray.Shape) {
		defer p.ReleaseTemps(p.TempOffset)
		direct := len(p.In) == 1 || sum && i == 0
		enlarged := out
		if !direct {
			enlarged = p.NewTemp(part.Shape...)
		}
		switch p.EmitCopy(enlarged.Reshape(large...), p.Input(i).Reshape(small...)); {
		case direct:
		case sum:
			p.EmitElementwise(elemfunc.Add, out, out, enlarged)
		default:
			p.EmitCopy(part, enlarged)
		}
	})
}

func emitUpSamplingGradient(p *opbuild.Program) {
	g := p.Input(0)
	forEachUpsampledPart(p, g, p.Out, func(i int, part opbuild.View, small, large ndarray.Shape) {
		if !p.IsRequested(i) {
			return
		}
		defer p.ReleaseTemps(p.TempOffset)
		full := g
		if part.Size() != g.Size() {
			full = p.NewTemp(part.Shape...)
			p.EmitCopy(full, part)
		}
		p.EmitReduce(opbuild.SumReducer, p.Output(i).Reshape(small...), full.Reshape(large...))
	})
}
