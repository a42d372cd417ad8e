package nn

import (
	"maps"
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

const batchNormRecomputeName = "_batchnorm_again"

type batchNormRecomputeAttrs struct {
	FusedBatchNormAttrs
	Activated bool `attr:"activated" default:"False" doc:"Whether ReLU or clip follows."`
}

func registerBatchNormRecompute(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: batchNormRecomputeName, Internal: true, Attrs: batchNormRecomputeAttrs{},
		Doc: "Recomputes a BatchNorm and its fused operators from the saved statistics.",
		Inputs: func(n *graph.Node) []string {
			return []string{"data", "gamma", "beta", "mean", "var", "residual"}[:len(n.Inputs)]
		},
		InPlace: graph.Always(graph.Alias{In: 0}, graph.Alias{In: 5}), Layouts: &graph.Layouts{FixedIn: []int{1, 2, 3, 4}},
		BatchSplit: opbuild.ExcludeBatchAxis(func(n *graph.Node) int { return graph.AttrsOf[batchNormRecomputeAttrs](n).Axis }, opbuild.SplitImageInputs),
		FLOPs:      func(_ *graph.Node, in, _ []ndarray.Spec) int { return 2 * in[0].Shape.Size() },
		Dense:      opbuild.NewFloatKernels(emitBatchNormRecompute),
	})
}

func RecomputeBatchNorm(b *graph.Builder, n *graph.Node) graph.Value {
	attrs := graph.Attrs{"activated": "False"}
	if opbuild.IsOp(n, FusedBatchNormName) {
		attrs["activated"] = "True"
	}
	maps.Copy(attrs, n.Attrs)
	return b.Apply(batchNormRecomputeName, attrs, GetRecomputeInputs(n)...)
}

// GetRecomputeInputs returns a BatchNorm's inputs, with its saved statistics replacing the moving ones.
func GetRecomputeInputs(n *graph.Node) []graph.Value {
	return slices.Concat(n.Inputs[:3], n.Outs()[1:], n.Inputs[5:])
}

func GetSavedStatistics(p *opbuild.Program, a *BatchNormAttrs) (mean, inverse, gamma opbuild.View) {
	channel := NewChannelAligner(p, p.Input(0), a.Axis)
	return channel(p.Input(3)), channel(p.Input(4)), a.SelectGamma(p, channel(p.Input(1)))
}

func emitBatchNormRecompute(p *opbuild.Program) {
	a, x := graph.AttrsOf[batchNormRecomputeAttrs](p.Node), p.Input(0)
	mean, inverse, gamma := GetSavedStatistics(p, &a.BatchNormAttrs)
	beta := NewChannelAligner(p, x, a.Axis)(p.Input(2))
	if !a.Activated {
		emitNormalize(p, p.Output(0), x, mean, inverse, gamma, beta)
		return
	}
	scale, shift := EmitScaleAndShift(p, mean, inverse, gamma, beta)
	EmitScaleShiftClip(p, &a.FusedBatchNormAttrs, p.Output(0), x, scale, shift, GetResidualView(p))
}
