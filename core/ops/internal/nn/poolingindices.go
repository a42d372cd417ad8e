package nn

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

const (
	poolIndicesName = "_pooling_indices"
	unpoolName      = "_backward_pooling_indices"
)

// The indices are stored as bytes, with one row per sample, in the pooled image's memory order.

func registerPoolingIndices(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: poolIndicesName, Internal: true, Attrs: PoolingAttrs{}, Doc: "Stores the index of each window's maximum in one byte.",
		Inputs: graph.Always("data", "pooled"), Outputs: graph.Always("indices"),
		Layouts: &graph.Layouts{Native: true, FixedOut: opbuild.FirstOperand}, BatchSplit: opbuild.SplitAllInputs,
		Dense: opbuild.NewCompressionKernels(buildPoolIndices[float32], buildPoolIndices[float64]),
	})
	registry.MustAdd(&graph.Op{
		Name: unpoolName, Internal: true, Attrs: PoolingAttrs{}, Doc: "The gradient of max-pooling, from its indices.",
		Inputs: graph.Always("ograd", "indices"), Layouts: &graph.Layouts{Native: true, FixedIn: []int{1}},
		BatchSplit: opbuild.SplitAllInputs,
		Dense:      opbuild.NewCompressionKernels(buildUnpool[float32], buildUnpool[float64]),
	})
}

func compressMaxPooling(n *graph.Node, specs graph.Specs) *graph.CompressedActivation {
	if a := graph.AttrsOf[PoolingAttrs](n); a.Kind != "max" || a.Global || ndarray.Shape(a.Kernel).Size() > kernels.MaxArgMaxTaps {
		return nil
	}
	d := graph.CompressedActivation{
		Description: "a byte for each window", Inputs: []graph.Value{n.Inputs[0], n.Out(0)}, Op: poolIndicesName,
		GradientOp: unpoolName, Attrs: n.Attrs,
	}
	return opbuild.NewCompressedActivation(d, specs.Of(n.Out(0)), kernels.ArgMaxLen)
}

func newArgMaxPool[T kernels.Float](sig *graph.Signature, image, pooled ndarray.Spec) (*graph.Primitive, *kernels.Pool[T], opbuild.TempRegion[T]) {
	p := &graph.Primitive{}
	pool := kernels.NewPool[T](sig.Machine, graph.AttrsOf[PoolingAttrs](sig.Node).PoolShape(image.Shape, pooled.Shape))
	return p, pool, opbuild.ReserveTemp[T](p, pool.ArgMaxWorkspace())
}

func buildPoolIndices[T kernels.Float](sig *graph.Signature) (*graph.Primitive, error) {
	p, pool, work := newArgMaxPool[T](sig, sig.In[0], sig.In[1])
	p.Run = func(c *graph.Call) error {
		pool.PackArgMax(opbuild.GetWords(c.Out[0]), c.Input[T](0), c.Input[T](1), work.Values(c))
		return nil
	}
	return p, nil
}

func buildUnpool[T kernels.Float](sig *graph.Signature) (*graph.Primitive, error) {
	p, pool, work := newArgMaxPool[T](sig, sig.Out[0], sig.In[0])
	p.Run = func(c *graph.Call) error {
		pool.GradFromArgMax(c.Output[T](0), c.Input[T](0), opbuild.GetWords(c.In[1]), work.Values(c))
		return nil
	}
	return p, nil
}
