package nn

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

type layerNormAttrs struct {
	Axis          int     `attr:"axis" default:"-1" doc:"The axis to normalize along."`
	Eps           float64 `attr:"eps" default:"1e-05" doc:"The constant added to the variance, to avoid division by zero."`
	OutputMeanVar bool    `attr:"output_mean_var" default:"False" doc:"Whether to also return the mean and the standard deviation."`
}

type instanceNormAttrs struct {
	Eps float64 `attr:"eps" default:"0.001" doc:"The constant added to the variance, to avoid division by zero."`
}

type l2NormAttrs struct {
	Eps  float64 `attr:"eps" default:"1e-10" doc:"The constant added to the sum of squares, to avoid division by zero."`
	Mode string  `attr:"mode" default:"instance" oneof:"instance channel spatial" doc:"The vectors to normalize: each example, each pixel's channels, or each channel's pixels."`
}

var affineNormInputs = graph.Always("data", "gamma", "beta")

func registerNormalization(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: "LayerNorm", Doc: "Normalizes along one axis, and then scales by gamma and shifts by beta along it.",
		Attrs: layerNormAttrs{}, Inputs: affineNormInputs, Outputs: graph.Always("output", "mean", "std"),
		Visible: func(n *graph.Node) int { return countVisibleOutputs(graph.AttrsOf[layerNormAttrs](n).OutputMeanVar) },
		Shape:   inferLayerNormShape, InPlace: opbuild.InPlaceFirst, Resources: opbuild.TempSpace,
		Layouts:    &graph.Layouts{FixedIn: []int{1, 2}},
		BatchSplit: opbuild.ExcludeBatchAxis(func(n *graph.Node) int { return graph.AttrsOf[layerNormAttrs](n).Axis }, opbuild.SplitFirstInput),
		FLOPs:      opbuild.NewPerElementFLOPs(7), Dense: opbuild.NewFloatKernels(emitLayerNorm),
		Backward: &graph.Backward{
			Reads:     graph.Always(graph.Grad(0), graph.In(0), graph.In(1), graph.Out(1), graph.Out(2)),
			Resources: opbuild.TempSpace, Dense: opbuild.NewFloatKernels(emitLayerNormGradient),
		},
	})
	registry.MustAdd(&graph.Op{
		Name: "InstanceNorm", Doc: "Gives each channel of each example mean beta and standard deviation gamma.",
		Attrs: instanceNormAttrs{}, Inputs: affineNormInputs, Outputs: graph.Always("output", "mean", "var"),
		Visible: opbuild.OneVisibleOutput, Shape: inferInstanceNormShape,
		Layouts:    &graph.Layouts{FixedIn: []int{1, 2}, FixedOut: []int{1, 2}},
		BatchSplit: opbuild.SplitFirstInput, FLOPs: opbuild.NewPerElementFLOPs(5), Dense: opbuild.NewFloatKernels(emitInstanceNorm),
		Backward: &graph.Backward{
			Reads:     graph.Always(graph.Grad(0), graph.Out(1), graph.Out(2), graph.In(0), graph.In(1)),
			Resources: opbuild.TempSpace, Dense: opbuild.NewFloatKernels(emitInstanceNormGradient),
		},
	})
	registry.MustAdd(&graph.Op{
		Name: "L2Normalization", Doc: "Divides by the Euclidean norm.",
		Attrs: l2NormAttrs{}, Inputs: opbuild.DataInput, Outputs: graph.Always("output", "norm"), Visible: opbuild.OneVisibleOutput,
		Shape: inferL2NormShape, BatchSplit: opbuild.SplitFirstInput, FLOPs: opbuild.NewPerElementFLOPs(3),
		Dense: opbuild.NewFloatKernels(emitL2Norm),
		Backward: &graph.Backward{
			Reads: graph.Always(graph.Grad(0), graph.Out(0), graph.Out(1)), InPlace: opbuild.InPlaceFirst, Resources: opbuild.TempSpace,
			Dense: opbuild.NewFloatKernels(emitL2NormGradient),
		},
	})
}

func inferLayerNormShape(s *graph.Shapes) error {
	axis, err := opbuild.InferSameShapeWithAxis(s, graph.AttrsOf[layerNormAttrs](s.Node).Axis)
	for i := 1; axis >= 0 && i <= 2; i++ {
		s.SetIn(i, s.In[0][axis:axis+1])
		s.SetOut(i, s.In[0].With(axis, 1))
	}
	return err
}

func emitReciprocal(p *opbuild.Program, v opbuild.View) opbuild.View {
	inverse := p.NewTemp(v.Shape...)
	p.EmitElementwise(elemfunc.Divide, inverse, p.NewConstant(1), v)
	return inverse
}

// isInnermostAxis reports whether the axis has stride 1.
func isInnermostAxis(p *opbuild.Program, x opbuild.View, axis int) bool {
	return x.Size() > 0 && p.SplitAtAxis(x.Shape, axis).Inner == 1
}

func newLayerNormStep[T kernels.Float](y, mean, deviation opbuild.View, eps float64) opbuild.Step {
	return func(c *graph.Call) error {
		kernels.LayerNorm(c.Machine, y.Values[T](c), mean.Values[T](c), deviation.Values[T](c),
			c.Input[T](0), c.Input[T](1), c.Input[T](2), T(eps))
		return nil
	}
}

func newLayerNormGradientStep[T kernels.Float](p *opbuild.Program) opbuild.Step {
	var results [3]*opbuild.View
	for i := range results {
		if p.IsRequested(i) || i > 0 && p.IsRequested(3-i) { // the kernel computes the gradients of gamma and beta together
			results[i] = new(p.Output(i))
		}
	}
	return func(c *graph.Call) error {
		var d [3][]T
		for i, v := range results {
			if v != nil {
				d[i] = v.Values[T](c)
			}
		}
		kernels.LayerNormGrad(c.Machine, d[0], d[1], d[2],
			c.Input[T](0), c.Input[T](1), c.Input[T](2), c.Input[T](3), c.Input[T](4))
		return nil
	}
}

func emitLayerNorm(p *opbuild.Program) {
	a, x, y, mean, deviation := graph.AttrsOf[layerNormAttrs](p.Node), p.Input(0), p.Output(0), p.Output(1), p.Output(2)
	if isInnermostAxis(p, x, a.Axis) {
		p.AddStep(p.SelectByDType(newLayerNormStep[float32], newLayerNormStep[float64])(y, mean, deviation, a.Eps))
		return
	}
	feature := NewChannelAligner(p, x, a.Axis)
	p.EmitChannelKernel(opbuild.ChannelMoments, []opbuild.View{x}, mean, deviation)
	p.EmitElementwise(elemfunc.NewSqrt(a.Eps), deviation, deviation)
	emitNormalize(p, y, x, mean, emitReciprocal(p, deviation), p.NewConstant(1), p.NewConstant(0))
	p.EmitChannelKernel(opbuild.ChannelScaleShift, []opbuild.View{y, y}, feature(p.Input(1)), feature(p.Input(2)))
}

func emitLayerNormGradient(p *opbuild.Program) {
	g, x, mean, axis := p.Input(0), p.Input(1), p.Input(3), graph.AttrsOf[layerNormAttrs](p.Node).Axis
	if isInnermostAxis(p, x, axis) {
		p.AddStep(p.SelectByDType(newLayerNormGradientStep[float32], newLayerNormGradientStep[float64])(p))
		return
	}
	dx, feature := p.Output(0), NewChannelAligner(p, x, axis)
	inverse, unit := emitReciprocal(p, p.Input(4)), p.NewConstant(1)
	if p.IsRequested(1) || p.IsRequested(2) {
		zeros := feature(p.NewTemp(p.In[2].Shape...))
		p.EmitCopy(zeros, p.NewConstant(0))
		emitNormalize(p, dx, x, mean, inverse, unit, p.NewConstant(0))
		p.EmitChannelKernel(opbuild.ChannelSumProducts, []opbuild.View{g, dx}, feature(p.Output(2)), feature(p.Output(1)), zeros)
	}
	if p.IsRequested(0) {
		sumG, sumGX := p.NewTemp(mean.Shape...), p.NewTemp(mean.Shape...)
		p.EmitElementwise(elemfunc.Multiply, dx, g, feature(p.Input(2)))
		emitParameterGradientSums(p, sumG, sumGX, dx, x, mean, inverse)
		emitNormalizeGradient(p, dx, dx, x, mean, inverse, unit, sumG, sumGX)
	}
}

func inferInstanceNormShape(s *graph.Shapes) error {
	s.Same(opbuild.FirstOperand, opbuild.FirstOperand)
	err := opbuild.CheckRank(s, 0, 3, ndarray.MaxRank)
	for i := 1; err == nil && s.In[0].HasRank() && i <= 2; i++ {
		s.SetIn(i, s.In[0][1:2])
		s.SetOut(i, s.In[0][:2])
	}
	return err
}

// alignPerInstance aligns a (batch, channel) matrix with an image.
func alignPerInstance(p *opbuild.Program, image, matrix opbuild.View) opbuild.View {
	rank := len(image.Shape)
	return matrix.Reshape(opbuild.NewAxisShape(rank, p.Axis(1, rank), matrix.Shape[1]).With(0, matrix.Shape[0])...)
}

func emitInstanceNorm(p *opbuild.Program) {
	x := p.Input(0)
	mean, variance, channel := alignPerInstance(p, x, p.Output(1)), alignPerInstance(p, x, p.Output(2)), NewChannelAligner(p, x, 1)
	inverse := p.NewTemp(mean.Shape...)
	p.EmitChannelKernel(opbuild.ChannelMoments, []opbuild.View{x}, mean, variance)
	p.EmitElementwise(elemfunc.NewRsqrt(graph.AttrsOf[instanceNormAttrs](p.Node).Eps), inverse, variance)
	emitNormalize(p, p.Output(0), x, mean, inverse, channel(p.Input(1)), channel(p.Input(2)))
}

func emitInstanceNormGradient(p *opbuild.Program) {
	g, x := p.Input(0), p.Input(3)
	mean, channel := alignPerInstance(p, x, p.Input(1)), NewChannelAligner(p, x, 1)
	inverse, sumG, sumGX := p.NewTemp(mean.Shape...), p.NewTemp(mean.Shape...), p.NewTemp(mean.Shape...)
	p.EmitElementwise(elemfunc.NewRsqrt(graph.AttrsOf[instanceNormAttrs](p.Node).Eps), inverse, alignPerInstance(p, x, p.Input(2)))
	emitParameterGradientSums(p, sumG, sumGX, g, x, mean, inverse)
	p.EmitReduce(opbuild.SumReducer, channel(p.Output(1)), sumGX)
	p.EmitReduce(opbuild.SumReducer, channel(p.Output(2)), sumG)
	if p.IsRequested(0) {
		emitNormalizeGradient(p, p.Output(0), g, x, mean, inverse, channel(p.Input(4)), sumG, sumGX)
	}
}

// normedAxes returns the range of axes that a norm is taken over.
func (a *l2NormAttrs) normedAxes(rank int) (from, to int) {
	switch a.Mode {
	case "channel":
		return 1, 2
	case "spatial":
		return 2, rank
	}
	return 1, rank
}

func inferL2NormShape(s *graph.Shapes) error {
	a := graph.AttrsOf[l2NormAttrs](s.Node)
	s.Same(opbuild.FirstOperand, opbuild.FirstOperand)
	firstAxis, _ := a.normedAxes(0)
	minRank := firstAxis + 1
	if a.Mode == "instance" {
		minRank = firstAxis
	}
	if err := opbuild.CheckRank(s, 0, minRank, ndarray.MaxRank); err != nil || !s.In[0].HasRank() {
		return err
	}
	if a.Mode == "channel" {
		s.SetOut(1, s.In[0].With(1, 1))
	} else {
		s.SetOut(1, s.In[0][:firstAxis])
	}
	return nil
}

// alignNorms aligns the norms with the data.
func alignNorms(p *opbuild.Program, norms opbuild.View) opbuild.View {
	data := p.In[0].Shape
	from, to := graph.AttrsOf[l2NormAttrs](p.Node).normedAxes(len(data))
	return norms.Reshape(opbuild.InsertAxes(append(data[:from:from], data[to:]...), from, opbuild.PadRank(nil, to-from)...)...)
}

func emitL2Norm(p *opbuild.Program) {
	x, norms := p.Input(0), alignNorms(p, p.Output(1))
	p.EmitSumOfProducts(norms, x, x)
	p.EmitElementwise(elemfunc.NewSqrt(graph.AttrsOf[l2NormAttrs](p.Node).Eps), norms, norms)
	p.EmitElementwise(elemfunc.Divide, p.Output(0), x, norms)
}

func emitL2NormGradient(p *opbuild.Program) {
	g, y, norms, dx := p.Input(0), p.Input(1), alignNorms(p, p.Input(2)), p.Output(0)
	dotProduct := p.NewTemp(norms.Shape...)
	p.EmitSumOfProducts(dotProduct, g, y)
	p.EmitElementwise(elemfunc.SubtractProduct, dx, g, y, dotProduct)
	p.EmitElementwise(elemfunc.Divide, dx, dx, norms)
}
