package nn

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

type BatchNormAttrs struct {
	Eps           float64 `attr:"eps" default:"0.001" doc:"The constant added to the variance, to avoid division by zero."`
	Momentum      float64 `attr:"momentum" default:"0.9" doc:"The decay rate of the moving statistics."`
	FixGamma      bool    `attr:"fix_gamma" default:"True" doc:"Whether to scale by one and not by gamma."`
	GlobalStats   bool    `attr:"use_global_stats" default:"False" doc:"Whether training also uses the moving statistics."`
	OutputMeanVar bool    `attr:"output_mean_var" default:"False" doc:"Whether to also return the mean and the inverse standard deviation."`
	Axis          int     `attr:"axis" default:"1" doc:"The axis of the channels."`
	CuDNNOff      bool    `attr:"cudnn_off" default:"False" doc:"Has no effect."`
}

func (a *BatchNormAttrs) UsesBatch(mode graph.Mode) bool { return mode.Train && !a.GlobalStats }

// SelectGamma returns gamma, or the constant 1 if fix_gamma is set.
func (a *BatchNormAttrs) SelectGamma(p *opbuild.Program, gamma opbuild.View) opbuild.View {
	if a.FixGamma {
		return p.NewConstant(1)
	}
	return gamma
}

// countVisibleOutputs applies output_mean_var to a normalization whose outputs are the result and two statistics.
func countVisibleOutputs(outputMeanVar bool) int {
	if outputMeanVar {
		return 3
	}
	return 1
}

var MovingStatisticsInitializers = map[int]string{3: `["zero", {}]`, 4: `["one", {}]`}

func registerBatchNorm(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: "BatchNorm", Aliases: []string{"BatchNorm_v1", "CuDNNBatchNorm"},
		Doc: "Gives each channel mean beta and standard deviation gamma, " +
			"by the batch's statistics in training and by their moving averages in inference.",
		Attrs: BatchNormAttrs{}, Inputs: graph.Always("data", "gamma", "beta", "moving_mean", "moving_var"),
		Outputs: graph.Always("output", "mean", "var"), Mutates: []int{3, 4}, Initializers: MovingStatisticsInitializers,
		Visible: func(n *graph.Node) int { return countVisibleOutputs(graph.AttrsOf[BatchNormAttrs](n).OutputMeanVar) },
		Shape:   inferBatchNormShape, Type: inferBatchNormType, KeepOutput: true,
		Layouts:    &graph.Layouts{FixedIn: []int{1, 2, 3, 4}, FixedOut: []int{1, 2}},
		BatchSplit: SplitBatchNorm, Recompute: RecomputeBatchNorm,
		FLOPs: opbuild.NewPerElementFLOPs(2), Dense: opbuild.NewFloatKernels(emitBatchNorm),
		Backward: &graph.Backward{
			Reads: graph.Always(graph.Grad(0), graph.Out(1), graph.Out(2),
				graph.In(0), graph.In(1), graph.In(2), graph.In(3), graph.In(4)),
			InputCount: 3, Dense: opbuild.NewFloatKernels(emitBatchNormGradient),
		},
	})
}

// SplitBatchNorm is the BatchSplitRule of BatchNorm and of the fused operators that begin with one. It allows
// micro-batching only in inference mode.
func SplitBatchNorm(n *graph.Node, in, out []ndarray.Spec, train bool) *graph.BatchSplit {
	if a := GetBatchNormAttrs(n); train || a.OutputMeanVar || a.Axis == 0 || a.Axis == -len(in[0].Shape) {
		return nil
	}
	split := opbuild.NewBatchSplit(in, out, n.IsImage)
	split.Out[1], split.Out[2] = false, false
	return split
}

// GetBatchNormAttrs returns the attributes of a BatchNorm, or of the one with which a fused node begins.
func GetBatchNormAttrs(n *graph.Node) *BatchNormAttrs {
	for !opbuild.IsOp(n, "BatchNorm") {
		n, _ = opbuild.GetFusedEndpoints(n)
	}
	return graph.AttrsOf[BatchNormAttrs](n)
}

func inferBatchNormShape(s *graph.Shapes) error {
	axis, err := opbuild.InferSameShapeWithAxis(s, graph.AttrsOf[BatchNormAttrs](s.Node).Axis)
	if axis >= 0 {
		for i := 1; i < len(s.In); i++ {
			s.SetIn(i, s.In[0][axis:axis+1])
		}
		s.Same([]int{1}, []int{1, 2})
	}
	return err
}

// inferBatchNormType defaults the parameters and statistics of float16 data to float32.
func inferBatchNormType(t *graph.Types) error {
	if t.Same(opbuild.FirstOperand, opbuild.FirstOperand); t.In[0] != ndarray.Float16 && t.In[0] != ndarray.UnknownDType {
		return graph.SameType(t)
	}
	if t.Same([]int{1, 2, 3, 4}, []int{1, 2}); t.In[0] == ndarray.Float16 && t.In[1] == ndarray.UnknownDType {
		t.SetIn(1, ndarray.Float32)
	}
	return nil
}

// NewChannelAligner returns a function that reshapes a vector to broadcast along the given axis of image.
func NewChannelAligner(p *opbuild.Program, image opbuild.View, axis int) func(vector opbuild.View) opbuild.View {
	rank := len(image.Shape)
	axis = p.Axis(axis, rank)
	return func(vector opbuild.View) opbuild.View {
		return vector.Reshape(opbuild.NewAxisShape(rank, axis, image.Shape[axis])...)
	}
}

func emitBatchNorm(p *opbuild.Program) {
	a, x := graph.AttrsOf[BatchNormAttrs](p.Node), p.Input(0)
	mean, inverse, gamma := EmitBatchStatistics(p, a)
	emitNormalize(p, p.Output(0), x, mean, inverse, gamma, NewChannelAligner(p, x, a.Axis)(p.Input(2)))
}

// EmitBatchStatistics writes a BatchNorm's hidden outputs, and updates its moving statistics.
func EmitBatchStatistics(p *opbuild.Program, a *BatchNormAttrs) (mean, inverse, gamma opbuild.View) {
	x := p.Input(0)
	channel := NewChannelAligner(p, x, a.Axis)
	mean, inverse, movingMean, movingVariance := channel(p.Output(1)), channel(p.Output(2)), channel(p.Input(3)), channel(p.Input(4))
	p.EmitBranch(a.UsesBatch, func() {
		p.EmitChannelKernel(opbuild.ChannelMoments, []opbuild.View{x}, mean, inverse)
		p.EmitBranch(func(mode graph.Mode) bool { return !mode.IsRecomputation }, func() {
			p.EmitElementwise(elemfunc.NewWeightedSum(a.Momentum, 1-a.Momentum), movingMean, movingMean, mean)
			p.EmitElementwise(elemfunc.NewWeightedSum(a.Momentum, 1-a.Momentum), movingVariance, movingVariance, inverse)
		}, nil)
		p.EmitElementwise(elemfunc.NewRsqrt(a.Eps), inverse, inverse)
	}, func() {
		p.EmitCopy(mean, movingMean)
		p.EmitElementwise(elemfunc.NewRsqrt(a.Eps), inverse, movingVariance)
	})
	return mean, inverse, a.SelectGamma(p, channel(p.Input(1)))
}

// emitNormalize sets y = (x-mean)*inverse*gamma + beta. Gamma and beta broadcast to the statistics' shape.
func emitNormalize(p *opbuild.Program, y, x, mean, inverse, gamma, beta opbuild.View) {
	defer p.ReleaseTemps(p.TempOffset)
	scale, shift := EmitScaleAndShift(p, mean, inverse, gamma, beta)
	p.EmitChannelKernel(opbuild.ChannelScaleShift, []opbuild.View{y, x}, scale, shift)
}

func EmitScaleAndShift(p *opbuild.Program, mean, inverse, gamma, beta opbuild.View) (scale, shift opbuild.View) {
	scale, shift = p.NewTemp(mean.Shape...), p.NewTemp(mean.Shape...)
	p.EmitElementwise(elemfunc.Multiply, scale, inverse, gamma)
	p.EmitElementwise(elemfunc.SubtractProduct, shift, beta, mean, scale)
	return scale, shift
}

// emitParameterGradientSums computes each group's sums of g and of g times the normalized x, which are the gradients of
// beta and gamma.
func emitParameterGradientSums(p *opbuild.Program, sumG, sumGX, g, x, mean, inverse opbuild.View) {
	p.EmitChannelKernel(opbuild.ChannelSumProducts, []opbuild.View{g, x}, sumG, sumGX, mean)
	p.EmitElementwise(elemfunc.Multiply, sumGX, sumGX, inverse)
}

// emitNormalizeGradient computes the gradient of x for emitNormalize with statistics of x itself. sumG and sumGX come
// from emitParameterGradientSums.
func emitNormalizeGradient(p *opbuild.Program, dx, g, x, mean, inverse, gamma, sumG, sumGX opbuild.View) {
	defer p.ReleaseTemps(p.TempOffset)
	a, b, c := p.NewTemp(mean.Shape...), p.NewTemp(mean.Shape...), p.NewTemp(mean.Shape...)
	EmitGradientFactors(p, a, b, c, x, mean, inverse, gamma, sumG, sumGX)
	p.EmitChannelKernel(opbuild.ChannelCombine, []opbuild.View{dx, g, x}, a, b, c)
}

// EmitGradientFactors computes a, b and c such that the gradient of x is g*a + x*b + c.
func EmitGradientFactors(p *opbuild.Program, a, b, c, x, mean, inverse, gamma, sumG, sumGX opbuild.View) {
	negativeMean := elemfunc.NewScaledProduct(-float64(mean.Size()) / float64(x.Size()))
	p.EmitElementwise(elemfunc.Multiply, a, inverse, gamma)
	p.EmitElementwise(elemfunc.Multiply, b, a, inverse)
	p.EmitElementwise(negativeMean, b, b, sumGX)
	p.EmitElementwise(negativeMean, c, a, sumG)
	p.EmitElementwise(elemfunc.SubtractProduct, c, c, b, mean)
}

func emitBatchNormGradient(p *opbuild.Program) {
	a, g, x := graph.AttrsOf[BatchNormAttrs](p.Node), p.Input(0), p.Input(3)
	channel := NewChannelAligner(p, x, a.Axis)
	mean, inverse, gamma := channel(p.Input(1)), channel(p.Input(2)), a.SelectGamma(p, channel(p.Input(4)))
	dGamma, dBeta := channel(p.Output(1)), channel(p.Output(2))
	emitParameterGradientSums(p, dBeta, dGamma, g, x, mean, inverse)
	if p.IsRequested(0) {
		dx := p.Output(0)
		p.EmitBranch(a.UsesBatch, func() { emitNormalizeGradient(p, dx, g, x, mean, inverse, gamma, dBeta, dGamma) }, func() {
			scale := p.NewTemp(mean.Shape...)
			p.EmitElementwise(elemfunc.Multiply, scale, inverse, gamma)
			p.EmitElementwise(elemfunc.Multiply, dx, g, scale)
		})
	}
	if a.FixGamma {
		p.EmitZero(1)
	}
}
