package linalg

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

// broadcastMatMul describes NumPy's matrix product of two shapes. A vector counts as a row on the left and a column on the right.
type broadcastMatMul struct {
	kernels.MatMulShape
	operands [2]ndarray.Shape // as the kernel reads them, with the batches broadcast
	out      ndarray.Shape
}

func newBroadcastMatMul(n *graph.Node, a, b ndarray.Shape) (m broadcastMatMul, err error) {
	mismatch := opbuild.NewShapeError("arrays of shapes %v and %v cannot be multiplied", a, b)
	if len(a) == 0 || len(b) == 0 || opbuild.SizesDiffer(a[len(a)-1], b[max(len(b)-2, 0)]) {
		return m, mismatch
	}
	k, rows, columns := a[len(a)-1], a[:len(a)-1], b[max(len(b)-1, 1):]
	if len(b) <= 2 { // one GEMM, since b has no batch dimension
		m.MatMulShape = kernels.MatMulShape{Batch: 1, M: rows.Size(), N: columns.Size(), K: k}
		m.operands, m.out = [2]ndarray.Shape{a, b}, slices.Concat(rows, columns)
		return m, nil
	}
	if n.Op.Name == "_npi_dot" {
		return m, mismatch.WithNote("_npi_dot requires b to have at most two dimensions").WithHint("_npi_matmul multiplies batches")
	}
	split := max(len(a)-2, 0)
	batch, compatible := ndarray.BroadcastShapes(a[:split], b[:len(b)-2])
	if !compatible {
		return m, mismatch.WithNote("the batch dimensions cannot be broadcast")
	}
	m.MatMulShape = kernels.MatMulShape{Batch: batch.Size(), M: rows[split:].Size(), N: columns.Size(), K: k}
	m.operands = [2]ndarray.Shape{slices.Concat(batch, ndarray.Shape{m.M, k}), slices.Concat(batch, b[len(b)-2:])}
	m.out = slices.Concat(batch, rows[split:], columns)
	return m, nil
}

func registerMatMul(registry *graph.Registry) {
	for names, doc := range map[string]string{
		"_npi_matmul":      "Multiplies matrices or batches of them, as NumPy's matmul does.",
		"_npi_dot _np_dot": "Multiplies by a vector or a matrix, as NumPy's dot does.",
	} {
		registry.MustAdd(opbuild.SetNames(names, &graph.Op{
			Doc: doc, Inputs: graph.Always("a", "b"), Resources: opbuild.TempSpace, KeepOutput: true,
			BatchSplit: func(n *graph.Node, in, out []ndarray.Spec, train bool) *graph.BatchSplit {
				switch {
				case len(in[1].Shape) <= 2:
					return opbuild.SplitFirstInput(n, in, out, train)
				case len(in[0].Shape) <= 2:
					return nil
				}
				return opbuild.SplitUnbroadcastInputs(n, in, out, train)
			},
			Shape: opbuild.NewRankedShapeRule(func(n *graph.Node, in []ndarray.Shape) (ndarray.Shape, error) {
				m, err := newBroadcastMatMul(n, in[0], in[1])
				return m.out, err
			}),
			FLOPs: func(_ *graph.Node, in, out []ndarray.Spec) int {
				return 2 * out[0].Shape.Size() * in[0].Shape[len(in[0].Shape)-1]
			},
			Dense: opbuild.NewNumericKernels(func(p *opbuild.Program) {
				m, _ := newBroadcastMatMul(p.Node, p.In[0].Shape, p.In[1].Shape)
				EmitMatMul(p, m.MatMulShape, p.Output(0), p.EmitBroadcast(p.Input(0), m.operands[0]),
					p.EmitBroadcast(p.Input(1), m.operands[1]))
			}),
			Backward: &graph.Backward{Reads: opbuild.ReadsGradientAndAllInputs, Resources: opbuild.TempSpace,
				Dense: opbuild.NewFloatKernels(emitBroadcastMatMulGradient)},
		}))
	}
}

func emitBroadcastMatMulGradient(p *opbuild.Program) {
	m, _ := newBroadcastMatMul(p.Node, p.In[1].Shape, p.In[2].Shape)
	for operandIndex, shape := range m.operands {
		if !p.IsRequested(operandIndex) {
			continue
		}
		mark, dst := p.TempOffset, p.Output(operandIndex)
		broadcastGradient := dst
		if dst.Size() != shape.Size() {
			broadcastGradient = p.NewTemp(shape...)
		}
		EmitFactorGradient(p, m.MatMulShape, operandIndex, broadcastGradient, p.Input(0),
			p.EmitBroadcast(p.Input(2-operandIndex), m.operands[1-operandIndex]))
		if dst.Size() != shape.Size() {
			p.EmitReduce(opbuild.SumReducer, dst, broadcastGradient)
		}
		p.ReleaseTemps(mark)
	}
}
