package vision

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

type resampleAttrs struct {
	Axis int `attr:"axis" doc:"The axis to resample."`
}

func registerResample(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: "_resample", Doc: "Makes each position along an axis a weighted sum of the positions in its row of indices. " +
			"The weights count as constants.",
		Attrs: resampleAttrs{}, Inputs: graph.Always("data", "indices", "weights"), Indices: []int{1},
		Layouts:    &graph.Layouts{FixedIn: []int{1, 2}},
		BatchSplit: opbuild.ExcludeBatchAxis(func(n *graph.Node) int { return graph.AttrsOf[resampleAttrs](n).Axis }, opbuild.SplitFirstInput),
		IndexRange: func(n *graph.Node, in []ndarray.Spec) int {
			return opbuild.SplitAtAxis(in[0].Shape, &graph.AttrsOf[resampleAttrs](n).Axis).Len
		},
		FLOPs: func(_ *graph.Node, in, out []ndarray.Spec) int { return 2 * out[0].Shape.Size() * in[1].Shape[1] },
		Shape: func(s *graph.Shapes) error {
			s.SetIn(1, ndarray.OfRank(2))
			if s.Same([]int{1, 2}, nil); !s.In[0].HasRank() || len(s.In[1]) != 2 {
				return nil
			}
			axis, err := opbuild.ResolveAxis(s.In[0], "axis", graph.AttrsOf[resampleAttrs](s.Node).Axis)
			if err == nil {
				s.SetOut(0, s.In[0].With(axis, s.In[1][0]))
			}
			return err
		},
		Dense: newResampleKernels(false),
		Backward: &graph.Backward{
			Reads: graph.Always(graph.Grad(0), graph.In(1), graph.In(2)), InputCount: 1,
			Dense: newResampleKernels(true),
		},
	})
}

func newResampleKernels(isGradient bool) graph.Kernels {
	return opbuild.NewFloatKernels(func(p *opbuild.Program) {
		p.SelectByDType(emitResample[float32], emitResample[float64])(p, isGradient)
	})
}

// emitResample gathers weighted taps or, for the gradient, scatters them.
func emitResample[T kernels.Float](p *opbuild.Program, isGradient bool) {
	const minVectorLength = 32
	axis := graph.AttrsOf[resampleAttrs](p.Node).Axis
	from, to, taps := p.SplitAtAxis(p.In[0].Shape, axis), p.SplitAtAxis(p.Out[0].Shape, axis), p.In[1].Shape[1]
	inner, positions := to.Inner, p.In[1].Shape[0]
	p.EmitZero(0)
	indexLimit := from.Len
	if isGradient {
		indexLimit = to.Len
	}
	p.AddStep(func(c *graph.Call) error {
		return opbuild.CheckIndices("index", c.Input[int64](1), 0, indexLimit)
	})
	grain := opbuild.VectorGrain / max(positions*taps*inner, 1)
	workspace := p.NewTemp(p.WorkerCount(to.Outer, grain), inner)
	p.AddParallelStep(to.Outer, grain, func(c *graph.Call, worker, lo, hi int) {
		indices, weights, scratch := c.Input[int64](1), c.Input[T](2), workspace.Values[T](c)[worker*inner:][:inner]
		for outer := lo; outer < hi; outer++ {
			x, y := c.Input[T](0)[outer*from.Len*inner:], c.Output[T](0)[outer*to.Len*inner:]
			for position := range positions {
				for tap := position * taps; tap < (position+1)*taps; tap++ {
					source, target := int(indices[tap]), position
					if isGradient {
						source, target = target, source
					}
					switch src, dst := x[source*inner:][:inner], y[target*inner:][:inner]; {
					case weights[tap] == 0: // avoids 0 * Inf
					case inner >= minVectorLength:
						kernels.ApplyUnary(c.Machine, kernels.Affine, scratch, src, weights[tap], 0)
						kernels.ApplyBinary(c.Machine, kernels.Add, dst, dst, scratch)
					default:
						for i, value := range src {
							dst[i] += weights[tap] * value
						}
					}
				}
			}
		}
	})
}
