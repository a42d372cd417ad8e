package fusion

import (
	"maps"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/nn"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

const (
	pooledBatchNormName = "_fused_batchnorm_pooling"
	pooledRecomputeName = "_batchnorm_pooling_again"
)

type pooledAttrs struct {
	nn.FusedBatchNormAttrs
	Kernel []int `attr:"kernel" doc:"The window's size."`
	Stride []int `attr:"stride" doc:"The step between windows."`
	Pad    []int `attr:"pad" doc:"The padding on both sides."`
}

// Neither the activation's output nor its gradient is materialized for the whole batch. The gradient recomputes both
// per micro-batch, in each of BatchNorm's two passes.

func registerPooledBatchNorm(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: pooledBatchNormName, Internal: true, Attrs: pooledAttrs{},
		Doc:     "Runs BatchNorm, ReLU or clip, and max-pooling, one micro-batch at a time.",
		Inputs:  graph.Always("data", "gamma", "beta", "moving_mean", "moving_var"),
		Outputs: graph.Always("output", "mean", "var"), Visible: opbuild.OneVisibleOutput, Mutates: []int{3, 4}, Shape: inferStatisticsShapes,
		Layouts:    &graph.Layouts{Native: true, FixedIn: []int{1, 2, 3, 4}, FixedOut: []int{1, 2}},
		BatchSplit: nn.SplitBatchNorm, Dense: opbuild.NewGenericFloatKernels(emitPooledBatchNorm[float32], emitPooledBatchNorm[float64]),
		Recompute: func(b *graph.Builder, n *graph.Node) graph.Value {
			return b.Apply(pooledRecomputeName, n.Attrs, nn.GetRecomputeInputs(n)...)
		},
		Backward: &graph.Backward{
			Reads:      graph.Always(graph.Grad(0), graph.Out(1), graph.Out(2), graph.In(0), graph.In(1), graph.In(2), graph.Out(0)),
			InputCount: 3, InPlace: graph.Always(graph.Alias{In: 3}),
			Dense: opbuild.NewGenericFloatKernels(emitPooledBatchNormGradient[float32], emitPooledBatchNormGradient[float64]),
		},
	})
	registry.MustAdd(&graph.Op{
		Name: pooledRecomputeName, Internal: true, Attrs: pooledAttrs{},
		Doc:     "Recomputes a BatchNorm, its activation and max-pooling from the saved statistics.",
		Inputs:  graph.Always("data", "gamma", "beta", "mean", "var"),
		Layouts: &graph.Layouts{Native: true, FixedIn: []int{1, 2, 3, 4}}, BatchSplit: opbuild.SplitImageInputs,
		Dense: opbuild.NewGenericFloatKernels(emitPooledRecompute[float32], emitPooledRecompute[float64]),
	})
}

func matchPooledBatchNorm(m graph.Matcher, n *graph.Node) *graph.Fusion {
	if !opbuild.IsOp(n, nn.FusedBatchNormName) || len(n.Inputs) > 5 || nn.GetBatchNormAttrs(n).Axis != 1 {
		return nil
	}
	pool := m.SoleConsumer(n.Out(0))
	if !opbuild.IsOp(pool, "Pooling") {
		return nil
	}
	a := graph.AttrsOf[nn.PoolingAttrs](pool)
	if a.Kind != "max" || a.Global {
		return nil
	}
	attrs := maps.Clone(n.Attrs)
	for name, sizes := range map[string]ndarray.Shape{"kernel": a.Kernel, "stride": a.Stride, "pad": a.Pad} {
		attrs[name] = sizes.String()
	}
	return &graph.Fusion{Members: []*graph.Node{n, pool}, Replace: replaceBy(pooledBatchNormName, attrs, n.Inputs...)}
}

// microBatchPool splits a batch into micro-batches that are just large enough to occupy all threads.
type microBatchPool[T kernels.Float] struct {
	count, size int
	pool        *kernels.Pool[T]
}

func newMicroBatchPool[T kernels.Float](p *opbuild.Program, a *pooledAttrs, x, y opbuild.View) microBatchPool[T] {
	batch, size := x.Shape[0], 1
	for size < batch && (size < p.Machine.Threads() || size*x.Shape[1:].Size() < opbuild.VectorGrain || batch%size != 0) {
		size++
	}
	if size == batch && batch > 4*p.Machine.Threads() && x.Shape[1:].Size() >= opbuild.VectorGrain { // the batch size has no small divisor
		size = 1
	}
	pooling := nn.PoolingAttrs{Kind: "max", Kernel: a.Kernel, Stride: a.Stride, Pad: a.Pad}
	return microBatchPool[T]{batch / size, size, kernels.NewPool[T](p.Machine,
		pooling.PoolShape(x.Shape.With(0, size), y.Shape.With(0, size)))}
}

// sliceCurrent returns the micro-batch of v for the loop's current iteration.
func (f microBatchPool[T]) sliceCurrent(sliceStep func(opbuild.View) opbuild.View, v opbuild.View) opbuild.View {
	return sliceStep(v.Reshape(f.count, v.Size()/f.count)).Reshape(v.Shape.With(0, f.size)...)
}

func emitPooledBatchNorm[T kernels.Float](p *opbuild.Program) {
	mean, inverse, gamma := nn.EmitBatchStatistics(p, &graph.AttrsOf[pooledAttrs](p.Node).BatchNormAttrs)
	normalizeAndPool[T](p, mean, inverse, gamma)
}

func emitPooledRecompute[T kernels.Float](p *opbuild.Program) {
	mean, inverse, gamma := nn.GetSavedStatistics(p, &graph.AttrsOf[pooledAttrs](p.Node).BatchNormAttrs)
	normalizeAndPool[T](p, mean, inverse, gamma)
}

func normalizeAndPool[T kernels.Float](p *opbuild.Program, mean, inverse, gamma opbuild.View) {
	a, x, y := graph.AttrsOf[pooledAttrs](p.Node), p.Input(0), p.Output(0)
	scale, shift := nn.EmitScaleAndShift(p, mean, inverse, gamma, nn.NewChannelAligner(p, x, a.Axis)(p.Input(2)))
	microBatches := newMicroBatchPool[T](p, a, x, y)
	activated := p.NewTemp(x.Shape.With(0, microBatches.size)...)
	p.EmitLoop(microBatches.count, true, func(sliceStep func(opbuild.View) opbuild.View) { // the last samples are the ones still in cache
		nn.EmitScaleShiftClip(p, &a.FusedBatchNormAttrs, activated, microBatches.sliceCurrent(sliceStep, x), scale, shift, opbuild.View{})
		pooled := microBatches.sliceCurrent(sliceStep, y)
		p.AddStep(func(c *graph.Call) error {
			microBatches.pool.Run(pooled.Values[T](c), activated.Values[T](c))
			return nil
		})
	})
}

func emitPooledBatchNormGradient[T kernels.Float](p *opbuild.Program) {
	a, dy, y := graph.AttrsOf[pooledAttrs](p.Node), p.Input(0), p.Input(6)
	operands, inverse, gamma := prepareGatedGradient(p, &a.FusedBatchNormAttrs)
	scale, shift := nn.EmitScaleAndShift(p, operands.mean, inverse, gamma, nn.NewChannelAligner(p, operands.x, a.Axis)(p.Input(5)))
	microBatches := newMicroBatchPool[T](p, a, operands.x, y)
	shape := operands.x.Shape.With(0, microBatches.size)
	activated, unpooled := p.NewTemp(shape...), p.NewTemp(shape...)
	unpool := func(sliceStep func(opbuild.View) opbuild.View) *gatedGradientOperands {
		g, dy, y := *operands, microBatches.sliceCurrent(sliceStep, dy), microBatches.sliceCurrent(sliceStep, y)
		g.axis, g.g, g.x, g.y = p.SplitAtAxis(shape, a.Axis), unpooled, microBatches.sliceCurrent(sliceStep, operands.x), activated
		nn.EmitScaleShiftClip(p, &a.FusedBatchNormAttrs, activated, g.x, scale, shift, opbuild.View{})
		p.AddStep(func(c *graph.Call) error {
			microBatches.pool.Grad(unpooled.Values[T](c), dy.Values[T](c), activated.Values[T](c), y.Values[T](c))
			return nil
		})
		g.y, g.scale, g.shift = g.x, scale, shift
		return &g
	}
	p.EmitCopy(operands.sumG, p.NewConstant(0))
	p.EmitCopy(operands.sumGX, p.NewConstant(0))
	p.EmitLoop(microBatches.count, false, func(sliceStep func(opbuild.View) opbuild.View) {
		g := unpool(sliceStep)
		g.sumG, g.sumGX = p.NewTemp(g.mean.Shape...), p.NewTemp(g.mean.Shape...)
		p.AddStep(newGatedSumsStep[T](g))
		p.EmitElementwise(elemfunc.Add, operands.sumG, operands.sumG, g.sumG)
		p.EmitElementwise(elemfunc.Add, operands.sumGX, operands.sumGX, g.sumGX)
	})
	p.EmitElementwise(elemfunc.Multiply, operands.sumGX, operands.sumGX, inverse)
	if p.IsRequested(0) {
		emitGatedFactors(p, &a.FusedBatchNormAttrs, operands, inverse, gamma)
		p.EmitLoop(microBatches.count, true, func(sliceStep func(opbuild.View) opbuild.View) {
			g := unpool(sliceStep)
			g.dx = microBatches.sliceCurrent(sliceStep, p.Output(0))
			p.AddStep(newGatedCombineStep[T](g))
		})
	}
	if a.FixGamma {
		p.EmitZero(1)
	}
}
