package tensor

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

// selection returns the view of data that forms the output, in output order. No element may appear twice.
type selection func(p *opbuild.Program, data opbuild.View, out ndarray.Shape) opbuild.View

func (selectView selection) newKernels() graph.Kernels {
	return opbuild.NewAnyKernels(func(p *opbuild.Program) {
		selected := selectView(p, p.Input(0), p.Out[0].Shape)
		p.EmitCopy(p.Output(0).Reshape(selected.Shape...), selected)
	})
}

// newBackward scatters the gradient to the selected elements. A second input supplies only a shape, so its gradient is
// zero.
func (selectView selection) newBackward() *graph.Backward {
	return &graph.Backward{Reads: opbuild.ReadsGradient, Dense: opbuild.NewAnyKernels(func(p *opbuild.Program) {
		if p.IsRequested(0) {
			selected := selectView(p, p.Output(0), p.In[0].Shape)
			if selected.Size() < p.Out[0].Shape.Size() {
				p.EmitZero(0)
			}
			p.EmitCopy(selected, p.Input(0).Reshape(selected.Shape...))
		}
		p.EmitZero(1)
	})}
}

// CompleteSelectionOp sets the kernels and backward operator of an operator that only selects and reorders elements.
func CompleteSelectionOp(selectView selection, op *graph.Op) *graph.Op {
	if op.Dense = selectView.newKernels(); op.Grad == nil {
		op.Backward = selectView.newBackward()
	}
	if op.Inputs == nil && !op.Variadic {
		op.Inputs = opbuild.DataInput
	}
	return op
}
