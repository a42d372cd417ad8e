package elementwise

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/sparse"
)

func registerWhere(registry *graph.Registry) {
	forward := opbuild.NewAnyKernels(func(p *opbuild.Program) { EmitSelect(p, p.Output(0), EmitBoolMask(p, 0), p.Input(1), p.Input(2)) })
	registry.MustAdd(&graph.Op{
		Name: "where", Doc: "Takes x where the condition is not zero, and y elsewhere. A vector of conditions chooses rows.",
		Inputs: graph.Always("condition", "x", "y"), Shape: inferWhereShape, BatchSplit: opbuild.SplitAllInputs,
		Type: func(t *graph.Types) error {
			t.Same([]int{1, 2}, opbuild.FirstOperand)
			return nil
		},
		Dense: forward, Sparse: opbuild.NewSparseRule(opbuild.ParseCases("cdd>d", forward)),
		Grad: func(b *graph.Builder, n *graph.Node, dy []graph.Value) []graph.Value {
			zeros, parts := b.Zeros(n.Inputs[0]), b.Apply("_backward_where", nil, dy[0], n.Inputs[0]).Node
			return []graph.Value{zeros, parts.Out(0), parts.Out(1)}
		},
	})
	backward := opbuild.NewAnyKernels(func(p *opbuild.Program) {
		condition, g, zero := EmitBoolMask(p, 1), p.Input(0), p.NewConstant(0)
		if p.IsRequested(0) {
			EmitSelect(p, p.Output(0), condition, g, zero)
		}
		if p.IsRequested(1) {
			EmitSelect(p, p.Output(1), condition, zero, g)
		}
	})
	registry.MustAdd(&graph.Op{
		Name: "_backward_where", Doc: "Splits the gradient of where between x and y.",
		Inputs: graph.Always("grad", "condition"), Outputs: graph.Always("x", "y"),
		Shape: func(s *graph.Shapes) error {
			s.Same(opbuild.FirstOperand, []int{0, 1})
			inferConditionShape(s, 1)
			return nil
		},
		Type: func(t *graph.Types) error {
			t.Same(opbuild.FirstOperand, []int{0, 1})
			return nil
		},
		Dense: backward, Sparse: opbuild.NewSparseRule(opbuild.ParseCases("dc>dd", backward)),
	})
}

func inferWhereShape(s *graph.Shapes) error {
	if len(s.In[0]) > 1 {
		s.SetOut(0, s.In[0])
	}
	s.Same([]int{1, 2}, opbuild.FirstOperand)
	inferConditionShape(s, 0)
	return nil
}

// inferConditionShape gives input the shape of output 0, or only its first axis if input is a vector.
func inferConditionShape(s *graph.Shapes, input int) {
	if condition, out := s.In[input], s.Out[0]; condition.HasRank() && len(condition) == 1 && len(out) > 1 {
		s.SetIn(input, out[:1])
	} else {
		s.SetIn(input, out)
	}
}

// EmitBoolMask converts a dense or csr input to a temporary of bool.
func EmitBoolMask(p *opbuild.Program, input int) opbuild.View {
	mask := p.NewTempOf(ndarray.Bool, p.In[input].Shape...)
	p.AddStep(func(c *graph.Call) error {
		src, maskValues := c.In[input], mask.Values[bool](c)
		if src.Storage() == ndarray.Dense {
			ndarray.CastInto(maskValues, src)
			return nil
		}
		stored := ndarray.As[bool](c.Scratch(len(src.Indices())))
		ndarray.CastInto(stored, src)
		clear(maskValues)
		sparse.ForEachStored(src, func(k, row, column int) { maskValues[row*mask.Shape[1]+column] = stored[k] })
		return nil
	})
	return mask
}

// EmitSelect sets dst to ifTrue where condition is set, and to ifFalse elsewhere. Each is a contiguous array or a
// constant.
func EmitSelect(p *opbuild.Program, dst, condition, ifTrue, ifFalse opbuild.View) {
	if dst.Size() == 0 {
		return
	}
	run := map[int]func([]byte, []byte, [2][]byte, int, int, int){
		1: selectElements[uint8], 2: selectElements[uint16], 4: selectElements[uint32], 8: selectElements[uint64],
	}[dst.DType.Size()]
	rowLength := dst.Size() / condition.Size()
	p.AddParallelStep(condition.Size(), opbuild.VectorGrain/rowLength, func(c *graph.Call, _, lo, hi int) {
		run(dst.Bytes(c), condition.Bytes(c), [2][]byte{ifFalse.Bytes(c), ifTrue.Bytes(c)}, rowLength, lo, hi)
	})
}

func selectElements[W any](dst, condition []byte, sources [2][]byte, rowLength, lo, hi int) {
	out, from := ndarray.As[W](dst), [2][]W{ndarray.As[W](sources[0]), ndarray.As[W](sources[1])}
	strides := [2]int{min(len(from[0])-1, 1), min(len(from[1])-1, 1)}
	if rowLength == 1 {
		for i, isSet := range condition[lo:hi] {
			out[lo+i] = from[isSet&1][(lo+i)*strides[isSet&1]]
		}
		return
	}
	for i := lo; i < hi; i++ {
		side := condition[i] & 1 // a branch would be mispredicted
		for at := i * rowLength; at < (i+1)*rowLength; at++ {
			out[at] = from[side][at*strides[side]]
		}
	}
}
