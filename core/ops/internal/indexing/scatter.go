package indexing

import (
	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

type scatterAttrs struct {
	Reduction string `attr:"reduction" default:"none" oneof:"none add mul max min" doc:"How an update is combined with its row; none replaces the row."`
}

func registerScatter(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: "_scatter_rows", Doc: "Returns data with each row of updates written to the row that its index names, in order.",
		Attrs: scatterAttrs{}, Inputs: graph.Always("data", "indices", "updates"), Indices: []int{1},
		IndexRange: func(_ *graph.Node, in []ndarray.Spec) int { return in[0].Shape[0] },
		Shape: func(s *graph.Shapes) error {
			s.Same(opbuild.FirstOperand, opbuild.FirstOperand)
			s.SetIn(1, ndarray.OfRank(1))
			err := opbuild.CheckRank(s, 0, 1, ndarray.MaxRank)
			if err == nil && s.In[0].HasRank() && len(s.In[1]) == 1 && s.In[1].HasRank() {
				s.SetIn(2, s.In[0].With(0, s.In[1][0]))
			}
			return err
		},
		Dense: opbuild.NewNumericKernels(emitScatterRows), Grad: buildScatterRowsGradient,
	})
}

func emitScatterRows(p *opbuild.Program) {
	combine, isReduction := map[string]elemfunc.Func{
		"add": elemfunc.Add, "mul": elemfunc.Multiply, "max": elemfunc.Maximum, "min": elemfunc.Minimum,
	}[graph.AttrsOf[scatterAttrs](p.Node).Reduction]
	dtype, rows := p.DType, p.Out[0].Shape[0]
	width := p.Out[0].Bytes() / rows
	p.EmitCopy(p.Output(0), p.Input(0))
	p.AddStep(func(c *graph.Call) error {
		indices := c.Input[int64](1)
		if err := opbuild.CheckIndices("index", indices, 0, rows); err != nil {
			return err
		}
		for i, index := range indices {
			if row, update := opbuild.GetItem(c.Out[0].Bytes(), int(index), width), opbuild.GetItem(c.In[2].Bytes(), i, width); isReduction {
				combine.Apply(c.Machine, dtype, &[elemfunc.MaxArrays][]byte{row, row, update, row}, nil)
			} else {
				copy(row, update)
			}
		}
		return nil
	})
}

// buildScatterRowsGradient assumes that no row is replaced twice.
func buildScatterRowsGradient(b *graph.Builder, n *graph.Node, dy []graph.Value) []graph.Value {
	indices, dataGrad := n.Inputs[1], dy[0]
	switch reduction := graph.AttrsOf[scatterAttrs](n).Reduction; reduction {
	case "none":
		dataGrad = b.Apply(n.Op.Name, nil, dy[0], indices, b.Zeros(n.Inputs[2]))
	case "add":
	default:
		b.Fail(diag.New("no-gradient", "the reduction %s has no gradient", reduction))
	}
	return []graph.Value{dataGrad, b.Zeros(indices), b.Apply("take", nil, dy[0], indices)}
}
