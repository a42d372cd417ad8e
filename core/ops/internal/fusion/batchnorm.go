package fusion

import (
	"maps"
	"math"
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/nn"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

// The fused node's inputs are BatchNorm's, then an optional residual. The gradient recomputes the activation's mask
// from BatchNorm's input, so the normalized value is never stored, and without a residual neither is the output.

func registerFusedBatchNorm(registry *graph.Registry) {
	hasResidual := func(n *graph.Node) bool { return len(n.Inputs) > 5 }
	registry.MustAdd(&graph.Op{
		Name: nn.FusedBatchNormName, Internal: true, Attrs: nn.FusedBatchNormAttrs{},
		Doc: "Runs BatchNorm, any residual addition, and ReLU or clip, in one pass.",
		Inputs: func(n *graph.Node) []string {
			return []string{"data", "gamma", "beta", "moving_mean", "moving_var", "residual"}[:len(n.Inputs)]
		},
		Outputs: graph.Always("output", "mean", "var"), Visible: opbuild.OneVisibleOutput, Mutates: []int{3, 4},
		Shape:   inferStatisticsShapes,
		InPlace: graph.Always(graph.Alias{In: 0}, graph.Alias{In: 5}), Dense: opbuild.NewFloatKernels(emitFusedBatchNorm),
		Layouts:    &graph.Layouts{FixedIn: []int{1, 2, 3, 4}, FixedOut: []int{1, 2}},
		BatchSplit: nn.SplitBatchNorm, Recompute: nn.RecomputeBatchNorm,
		Backward: &graph.Backward{
			Reads: func(n *graph.Node) []graph.BackwardInput {
				reads := []graph.BackwardInput{graph.Grad(0), graph.Out(1), graph.Out(2), graph.In(0), graph.In(1)}
				if hasResidual(n) {
					return append(reads, graph.Out(0))
				}
				return append(reads, graph.In(2))
			},
			InPlace: graph.Always(graph.Alias{In: 0}, graph.Alias{In: 3}, graph.Alias{In: 0, Out: 5}, graph.Alias{In: 3, Out: 5}),
			Dense:   opbuild.NewFloatKernels(emitFusedBatchNormGradient),
		},
	})
}

func inferStatisticsShapes(s *graph.Shapes) error {
	s.Same([]int{1}, []int{1, 2})
	return nil
}

func matchBatchNorm(m graph.Matcher, n *graph.Node) *graph.Fusion {
	if !opbuild.IsOp(n, "BatchNorm") || !hasOneFloatType(m, n) || getShape(m, n.Out(0)).Size() == 0 {
		return nil
	}
	t := &fusionCandidate{m, []*graph.Node{n}}
	residual, last := t.takeResidual(), t.nextConsumer()
	attrs := graph.Attrs{}
	switch activation := getActivation[float64](last); {
	case activation.Enabled && activation.Op == kernels.Relu:
	case activation.Enabled && activation.Op == kernels.Clip && residual == nil && activation.P < activation.Q:
		attrs = graph.Attrs{"clip": "True", "a_min": last.Attrs["a_min"], "a_max": last.Attrs["a_max"]}
	default:
		return nil
	}
	maps.Copy(attrs, n.Attrs)
	return &graph.Fusion{
		Members: append(t.members, last), Replace: replaceBy(nn.FusedBatchNormName, attrs, slices.Concat(n.Inputs, residual)...),
	}
}

func emitFusedBatchNorm(p *opbuild.Program) {
	a, x := graph.AttrsOf[nn.FusedBatchNormAttrs](p.Node), p.Input(0)
	mean, inverse, gamma := nn.EmitBatchStatistics(p, &a.BatchNormAttrs)
	scale, shift := nn.EmitScaleAndShift(p, mean, inverse, gamma, nn.NewChannelAligner(p, x, a.Axis)(p.Input(2)))
	nn.EmitScaleShiftClip(p, a, p.Output(0), x, scale, shift, nn.GetResidualView(p))
}

// gatedGradientOperands holds the operands of the fused gradient's two passes.
type gatedGradientOperands struct {
	axis              kernels.Axis
	low, high         float64
	g, x              opbuild.View
	y, scale, shift   opbuild.View
	mean, sumG, sumGX opbuild.View
	a, b, c           opbuild.View
	dx, dResidual     opbuild.View
}

// prepareGatedGradient collects the operands of a backward node whose inputs are the output gradient, mean, inverse
// standard deviation, data and gamma.
func prepareGatedGradient(p *opbuild.Program, a *nn.FusedBatchNormAttrs) (g *gatedGradientOperands, inverse, gamma opbuild.View) {
	channel := nn.NewChannelAligner(p, p.Input(3), a.Axis)
	g = &gatedGradientOperands{
		axis: p.SplitAtAxis(p.In[3].Shape, a.Axis), low: a.Low, high: a.High, g: p.Input(0), x: p.Input(3),
		mean: channel(p.Input(1)), sumG: channel(p.Output(2)), sumGX: channel(p.Output(1)),
	}
	if a.Clip {
		g.low, g.high = nextAfterLimit(p, a.Low, -1), nextAfterLimit(p, a.High, 1)
	}
	return g, channel(p.Input(2)), a.SelectGamma(p, channel(p.Input(4)))
}

// emitGatedFactors computes the coefficients of the second pass from the sums of the first.
func emitGatedFactors(p *opbuild.Program, a *nn.FusedBatchNormAttrs, g *gatedGradientOperands, inverse, gamma opbuild.View) {
	g.a, g.b, g.c = p.NewTemp(g.mean.Shape...), p.NewTemp(g.mean.Shape...), p.NewTemp(g.mean.Shape...)
	p.EmitBranch(a.UsesBatch, func() { nn.EmitGradientFactors(p, g.a, g.b, g.c, g.x, g.mean, inverse, gamma, g.sumG, g.sumGX) }, func() {
		p.EmitElementwise(elemfunc.Multiply, g.a, inverse, gamma)
		p.EmitCopy(g.b, p.NewConstant(0))
		p.EmitCopy(g.c, p.NewConstant(0))
	})
}

func emitFusedBatchNormGradient(p *opbuild.Program) {
	a := graph.AttrsOf[nn.FusedBatchNormAttrs](p.Node)
	g, inverse, gamma := prepareGatedGradient(p, a)
	if g.y = p.Input(5); len(p.Out) <= 5 {
		g.y = g.x
		g.scale, g.shift = nn.EmitScaleAndShift(p, g.mean, inverse, gamma, nn.NewChannelAligner(p, g.x, a.Axis)(p.Input(5)))
	}
	p.AddStep(p.SelectByDType(newGatedSumsStep[float32], newGatedSumsStep[float64])(g))
	p.EmitElementwise(elemfunc.Multiply, g.sumGX, g.sumGX, inverse)
	if p.IsRequested(0) || p.IsRequested(5) {
		if g.dx = p.Output(0); p.IsRequested(5) {
			g.dResidual = p.Output(5)
		}
		emitGatedFactors(p, a, g, inverse, gamma)
		p.AddStep(p.SelectByDType(newGatedCombineStep[float32], newGatedCombineStep[float64])(g))
	}
	if a.FixGamma {
		p.EmitZero(1)
	}
}

// nextAfterLimit returns the next representable number after limit in the program's dtype. It skips denormals, which kernels
// treat as zero.
func nextAfterLimit(p *opbuild.Program, limit, direction float64) float64 {
	const minNormal = 0x1p-126
	if limit == 0 {
		return direction * minNormal
	}
	infinity := direction * math.Inf(1)
	return p.SelectByDType(float64(math.Nextafter32(float32(limit), float32(infinity))), math.Nextafter(limit, infinity))
}

func newGate[T kernels.Float](c *graph.Call, g *gatedGradientOperands) kernels.Gate[T] {
	return kernels.Gate[T]{
		Y: g.y.Values[T](c), Scale: g.scale.Values[T](c), Shift: g.shift.Values[T](c), Low: T(g.low), High: T(g.high),
	}
}

func newGatedSumsStep[T kernels.Float](g *gatedGradientOperands) opbuild.Step {
	return func(c *graph.Call) error {
		kernels.SumProductsGated(c.Machine, g.sumG.Values[T](c), g.sumGX.Values[T](c), g.g.Values[T](c), g.x.Values[T](c),
			g.mean.Values[T](c), newGate[T](c, g), g.axis)
		return nil
	}
}

func newGatedCombineStep[T kernels.Float](g *gatedGradientOperands) opbuild.Step {
	return func(c *graph.Call) error {
		kernels.CombineLinearGated(c.Machine, g.dx.Values[T](c), g.dResidual.Values[T](c), g.g.Values[T](c), g.x.Values[T](c),
			g.a.Values[T](c), g.b.Values[T](c), g.c.Values[T](c), newGate[T](c, g), g.axis)
		return nil
	}
}
