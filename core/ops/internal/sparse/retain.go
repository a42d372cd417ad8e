// Package sparse holds the traversal of csr and row_sparse arrays that other families share, and the operators
// that exist only for them.
package sparse

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

// Register adds the package's operators to registry.
func Register(registry *graph.Registry) {
	retainKernels := opbuild.NewAnyKernels(emitRetain)
	registry.MustAdd(&graph.Op{
		Name: "_sparse_retain", Doc: "Keeps the rows that indices lists, and makes the others zero.",
		Inputs: graph.Always("data", "indices"), Indices: []int{1},
		IndexRange: func(_ *graph.Node, in []ndarray.Spec) int { return in[0].Shape[0] },
		Shape: func(s *graph.Shapes) error {
			s.Same(opbuild.FirstOperand, opbuild.FirstOperand)
			return opbuild.CheckRank(s, 0, 1, ndarray.MaxRank)
		},
		Dense: retainKernels, Sparse: opbuild.NewSparseRule(opbuild.ParseCases("Rd>r", retainKernels)),
		Backward: &graph.Backward{
			Reads: opbuild.ReadsGradientAndSecondInput, Dense: retainKernels,
			Sparse: opbuild.NewSparseRule(opbuild.ParseCases("dd>rd rd>rd", retainKernels)),
		},
	})
}

// emitRetain also computes the gradient, since the operator is its own adjoint.
func emitRetain(p *opbuild.Program) {
	p.EmitZero(0, 1)
	if !p.IsRequested(0) {
		return
	}
	rows, width := p.In[0].Shape[0], GetItemBytes(p.In[0])
	p.AddStep(func(c *graph.Call) error {
		out, retainedRows := c.Out[0], c.Input[int64](1)
		if err := opbuild.CheckIndices("row", retainedRows, 0, rows); err != nil {
			return err
		}
		if out.Storage() == ndarray.RowSparse {
			out.SetStoredCount(len(retainedRows))
			copy(out.Indices(), retainedRows)
			slices.Sort(out.Indices())
			out.SetStoredCount(len(slices.Compact(out.Indices())))
		}
		for _, row := range retainedRows {
			CopyOrClear(GetRow(out, int(row), width), GetRow(c.In[0], int(row), width))
		}
		return nil
	})
}
