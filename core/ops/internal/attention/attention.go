// Package attention holds the fused attention operator.
package attention

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

const FusedAttentionName = "_fused_attention"

type attentionAttrs struct {
	Scale float64 `attr:"scale" doc:"The multiplier of the scores."`
}

// Register adds the package's operators to registry.
func Register(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: FusedAttentionName, Internal: true, Attrs: attentionAttrs{},
		Doc:    "Computes softmax(q·kᵀ)·v for each head of (batch, position, head, feature) arrays, without transposing them.",
		Inputs: graph.Always("query", "key", "value"), Outputs: graph.Always("output", "weights"), Visible: opbuild.OneVisibleOutput,
		Shape: func(s *graph.Shapes) error {
			s.SetOut(1, ndarray.Shape{s.In[0][0], s.In[0][2], s.In[0][1], s.In[1][1]})
			return nil
		},
		BatchSplit: opbuild.SplitAllInputs, KeepOutput: true, Dense: opbuild.NewFloatKernels(emitAttention),
		Backward: &graph.Backward{
			Reads: graph.Always(graph.Grad(0), graph.In(0), graph.In(1), graph.In(2), graph.Out(1)),
			Dense: opbuild.NewFloatKernels(emitAttentionGradient),
		},
	})
}

// emitHeadMatMul sets dst = a·b for each head. An operand of rank 4 is (batch, position, head, feature); one of rank 3
// is (batch and head, query, key).
func emitHeadMatMul(p *opbuild.Program, dst, a, b opbuild.View, transA, transB bool) {
	p.AddStep(p.SelectByDType(newHeadMatMulStep[float32], newHeadMatMulStep[float64])(p, dst, a, b, transA, transB))
}

func newHeadMatMulStep[T kernels.Float](p *opbuild.Program, dst, a, b opbuild.View, transA, transB bool) opbuild.Step {
	defer p.ReleaseTemps(p.TempOffset)
	batch, heads := p.In[1].Shape[0], p.In[1].Shape[2]
	strides := func(v opbuild.View) kernels.Strides {
		if len(v.Shape) == 3 {
			return kernels.Strides{}
		}
		return kernels.Strides{Batch: v.Strides[0], Row: v.Strides[1], Head: v.Strides[2]}
	}
	lastDim := func(v opbuild.View) int { return v.Shape[len(v.Shape)-1] }
	depth := lastDim(a)
	if transA {
		depth = a.Shape[1]
	}
	matMul := kernels.NewStridedMatMul[T](p.Machine, kernels.MatMulShape{
		Batch: batch * heads, M: dst.Shape[1], N: lastDim(dst), K: depth, TransA: transA, TransB: transB,
	}, kernels.MatMulLayout{Heads: heads, A: strides(a), B: strides(b), C: strides(dst)})
	work := p.NewTemp(matMul.Workspace())
	return func(c *graph.Call) error {
		matMul.Run(dst.Values[T](c), a.Values[T](c), b.Values[T](c), nil, work.Values[T](c))
		return nil
	}
}

func mergeBatchAndHeads(weights opbuild.View) opbuild.View {
	return weights.Reshape(weights.Shape[0]*weights.Shape[1], weights.Shape[2], weights.Shape[3])
}

func emitAttention(p *opbuild.Program) {
	weights := mergeBatchAndHeads(p.Output(1))
	emitHeadMatMul(p, weights, p.Input(0), p.Input(1), false, true)
	p.AddStep(p.SelectByDType(newSoftmaxStep[float32], newSoftmaxStep[float64])(p, weights, opbuild.View{}))
	emitHeadMatMul(p, p.Output(0), weights, p.Input(2), false, false)
}

// newSoftmaxStep applies softmax to scores in place. If weights is set, scores holds the gradient of weights, and the
// step replaces it with the gradient of the scores.
func newSoftmaxStep[T kernels.Float](p *opbuild.Program, scores, weights opbuild.View) opbuild.Step {
	scale, axis := T(graph.AttrsOf[attentionAttrs](p.Node).Scale), p.SplitAtAxis(scores.Shape, 2)
	return func(c *graph.Call) error {
		if values := scores.Values[T](c); weights.Bytes == nil {
			kernels.Softmax(c.Machine, values, values, axis, scale)
		} else {
			kernels.SoftmaxGrad(c.Machine, values, values, weights.Values[T](c), axis, scale)
		}
		return nil
	}
}

func emitAttentionGradient(p *opbuild.Program) {
	g, q, k, v, weights := p.Input(0), p.Input(1), p.Input(2), p.Input(3), mergeBatchAndHeads(p.Input(4))
	if p.IsRequested(2) {
		emitHeadMatMul(p, p.Output(2), weights, g, true, false)
	}
	if !p.IsRequested(0) && !p.IsRequested(1) {
		return
	}
	dScores := p.NewTemp(weights.Shape...)
	emitHeadMatMul(p, dScores, g, v, false, true)
	p.AddStep(p.SelectByDType(newSoftmaxStep[float32], newSoftmaxStep[float64])(p, dScores, weights))
	if p.IsRequested(0) {
		emitHeadMatMul(p, p.Output(0), dScores, k, false, false)
	}
	if p.IsRequested(1) {
		emitHeadMatMul(p, p.Output(1), dScores, q, true, false)
	}
}
