package elementwise

import (
	"math"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/tensor"
)

func registerBitwise(registry *graph.Registry) {
	for _, b := range []struct {
		name, doc string
		int64Func func(a, b int64) int64
	}{
		{"_bitwise_and", "the bits that both lhs and rhs have", func(a, b int64) int64 { return a & b }},
		{"_bitwise_or", "the bits that lhs or rhs has", func(a, b int64) int64 { return a | b }},
		{"_bitwise_xor", "the bits in which lhs and rhs differ", func(a, b int64) int64 { return a ^ b }},
		{"_shift_left", "lhs shifted left by rhs bits", func(a, b int64) int64 { return a << uint64(b) }},
		{"_shift_right", "lhs shifted right by rhs bits", func(a, b int64) int64 { return a >> uint64(b) }},
	} {
		f := elemfunc.NewBinary(func(x, y float64) float64 { return float64(b.int64Func(int64(x), int64(y))) }).WithInt64(b.int64Func)
		op := binaryDef{doc: b.doc, forward: f}.newArrayOp(b.name, "repeating each along its axes of size one", inferBroadcastShape, nil)
		op.Grad = graph.ZeroGrad
		registry.MustAdd(op)
	}
	registry.MustAdd(UnaryDef{"_round_even", "The nearest integer, with halves going to the even one,",
		newRoundingFunc(math.RoundToEven), elemfunc.Func{}, 0}.NewOp())
	registry.MustAdd(&graph.Op{
		Name: "_reinterpret", Doc: "Reads each element's bits as another dtype of the same width.",
		Attrs: tensor.CastAttrs{}, Inputs: opbuild.DataInput, Shape: graph.SameShape, Grad: graph.ZeroGrad,
		Type: func(t *graph.Types) error {
			dtype := graph.AttrsOf[tensor.CastAttrs](t.Node).DType
			if from := t.In[0]; from != ndarray.UnknownDType && (from.Size() != dtype.Size() || dtype == ndarray.Bool && from != dtype) {
				return opbuild.NewAttributeError("cannot reinterpret %v as %v", from, dtype)
			}
			t.SetOut(0, dtype)
			return nil
		},
		Dense: opbuild.NewAnyKernels(func(p *opbuild.Program) { p.EmitCopy(p.Output(0), p.Input(0)) }),
	})
}
