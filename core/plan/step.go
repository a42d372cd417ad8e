package plan

import (
	"github.com/glassnet/glassnet/core/dispatch"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
)

// Step is one scheduled node.
type Step struct {
	Index   int
	Node    *graph.Node
	In, Out []*Value

	Dispatch graph.Dispatch
	// Layout is the layout in which the node computes.
	Layout    ndarray.Layout
	Resources []graph.Resource
	// Skipped means that the output is available without running the node, through add-to or because it is Aliased.
	Skipped bool
	// Hoisted means that the step depends only on weights, and runs only after one of them has been written.
	Hoisted bool
	// IsRecomputation means that the step rematerializes a forward value.
	IsRecomputation bool
	// Stream is the random stream of the step's forward operator.
	Stream int
	// Compiled is nil for a variable or a skipped step.
	Compiled *dispatch.CompiledOp
	// Temp is the buffer of the step's temp space, or nil.
	Temp  *Buffer
	FLOPs int

	// MicroBatchLoop is the loop that contains the step, or nil. Without a BatchSplit, the step runs only in the
	// first iteration.
	MicroBatchLoop *MicroBatchLoop
	BatchSplit     *graph.BatchSplit
	// CompiledAddTo runs the iterations after the first. It accumulates the outputs that are sums over the batch.
	CompiledAddTo *dispatch.CompiledOp
}

// Runs reports whether the step executes a kernel.
func (s *Step) Runs() bool { return !s.Node.IsVariable() && !s.Skipped }

// TempBytes returns the size of the step's temp space.
func (s *Step) TempBytes() int {
	switch {
	case s.CompiledAddTo != nil:
		return max(s.Compiled.TempBytes, s.CompiledAddTo.TempBytes)
	case s.Compiled != nil:
		return s.Compiled.TempBytes
	}
	return 0
}

// Operand returns element i of the concatenation of In and Out.
func (s *Step) Operand(i int) *Value {
	if i < len(s.In) {
		return s.In[i]
	}
	return s.Out[i-len(s.In)]
}

// Specs returns the operands' specs as the kernel receives them: a split operand has the size of one micro-batch.
func (s *Step) Specs() (in, out []ndarray.Spec) {
	in, out = SpecsOf(s.In), SpecsOf(s.Out)
	if s.BatchSplit != nil {
		s.MicroBatchLoop.divideBatchAxis(in, s.BatchSplit.In)
		s.MicroBatchLoop.divideBatchAxis(out, s.BatchSplit.Out)
	}
	return in, out
}

func (l *MicroBatchLoop) divideBatchAxis(specs []ndarray.Spec, isSplit []bool) {
	for i, spec := range specs {
		if isSplit[i] {
			specs[i].Shape = spec.Shape.With(0, spec.Shape[0]/l.Iterations)
		}
	}
}
