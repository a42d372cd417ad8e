package reduce

import (
	"maps"
	"strconv"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

type cumulateAttrs struct {
	Axis      int  `attr:"axis" doc:"The axis to accumulate along."`
	Product   bool `attr:"product" default:"False" doc:"Whether to multiply instead of adding."`
	Exclusive bool `attr:"exclusive" default:"False" doc:"Whether each result excludes its own element."`
	Reverse   bool `attr:"reverse" default:"False" doc:"Whether to start from the end."`
}

func registerCumulate(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: "_cumulate", Doc: "Computes cumulative sums or products along an axis.", Attrs: cumulateAttrs{}, Inputs: opbuild.DataInput,
		Shape: func(s *graph.Shapes) error {
			_, err := opbuild.InferSameShapeWithAxis(s, graph.AttrsOf[cumulateAttrs](s.Node).Axis)
			return err
		},
		Dense: graph.Kernels{
			Float32: opbuild.NewKernel(emitCumulate[float32]), Float64: opbuild.NewKernel(emitCumulate[float64]),
			Int64: opbuild.NewKernel(emitCumulate[int64]),
		},
		Grad: func(b *graph.Builder, n *graph.Node, dy []graph.Value) []graph.Value {
			a, backward := graph.AttrsOf[cumulateAttrs](n), maps.Clone(n.Attrs)
			if a.Product {
				b.Fail(diag.New("no-gradient", "a cumulative product has no gradient"))
			}
			backward["reverse"] = strconv.FormatBool(!a.Reverse)
			return []graph.Value{b.Apply(n.Op.Name, backward, dy[0])}
		},
	})
}

func emitCumulate[T opbuild.Number](p *opbuild.Program) {
	a := graph.AttrsOf[cumulateAttrs](p.Node)
	lines := opbuild.SplitAtAxis(p.In[0].Shape, &a.Axis)
	p.AddParallelStep(lines.Outer*lines.Inner, opbuild.VectorGrain/lines.Len, func(c *graph.Call, _, lo, hi int) {
		x, y := c.Input[T](0), c.Output[T](0)
		for line := lo; line < hi; line++ {
			start, accumulator := opbuild.GetLineOffset(lines, line, lines.Len), T(elemfunc.BoolToFloat(a.Product))
			for i := range lines.Len {
				index := i
				if a.Reverse {
					index = lines.Len - 1 - i
				}
				offset, previous := start+index*lines.Inner, accumulator
				if a.Product {
					accumulator *= x[offset]
				} else {
					accumulator += x[offset]
				}
				if a.Exclusive {
					y[offset] = previous
				} else {
					y[offset] = accumulator
				}
			}
		}
	})
}
