package linalg

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/sparse"
)

type DotAttrs struct {
	TransA  bool            `attr:"transpose_a" default:"False" doc:"Whether to transpose lhs first."`
	TransB  bool            `attr:"transpose_b" default:"False" doc:"Whether to transpose rhs first."`
	Storage ndarray.Storage `attr:"forward_stype" default:"None" doc:"The storage type of the result; by default it follows from the inputs'."`
}

// splitShapes splits the operands' shapes into the free axes and the sizes of the contracted axis.
func (a *DotAttrs) splitShapes(lhs, rhs ndarray.Shape) (rows ndarray.Shape, left, right int, columns ndarray.Shape) {
	l, r := len(lhs)-1, 0
	if a.TransA {
		l = 0
	}
	if a.TransB {
		r = len(rhs) - 1
	}
	return opbuild.RemoveAxis(lhs, l), lhs[l], rhs[r], opbuild.RemoveAxis(rhs, r)
}

// MatMulShape returns the GEMM shape for operands whose first batchAxes axes are batch dimensions.
func (a *DotAttrs) MatMulShape(lhs, rhs ndarray.Shape, batchAxes int) kernels.MatMulShape {
	rows, k, _, columns := a.splitShapes(lhs[batchAxes:], rhs[batchAxes:])
	return kernels.MatMulShape{
		Batch: lhs[:batchAxes].Size(), M: rows.Size(), N: columns.Size(), K: k, TransA: a.TransA, TransB: a.TransB,
	}
}

func registerDot(registry *graph.Registry) {
	dot := newDotOp("dot", "Multiplies matrices. In general it sums over the last axis of lhs and the first of rhs.",
		1, func(int) int { return 0 })
	dot.Dense.Float32, dot.Dense.Float64 = buildDenseDot[float32], buildDenseDot[float64]
	dot.Sparse, dot.Backward.Sparse = selectDotKernels, selectDotGradientKernels
	dot.BatchSplit = func(n *graph.Node, in, out []ndarray.Spec, train bool) *graph.BatchSplit {
		if graph.AttrsOf[DotAttrs](n).TransA {
			return nil
		}
		return opbuild.SplitFirstInput(n, in, out, train)
	}
	registry.MustAdd(dot)
	batched := newDotOp("batch_dot", "Multiplies each matrix of a batch by the corresponding matrix of another batch.",
		3, func(rank int) int { return rank - 2 })
	batched.BatchSplit = opbuild.SplitAllInputs
	registry.MustAdd(batched)
}

func newDotOp(name, doc string, minRank int, batchAxes func(rank int) int) *graph.Op {
	matMulShape := func(n *graph.Node, operands []ndarray.Spec) kernels.MatMulShape {
		return graph.AttrsOf[DotAttrs](n).MatMulShape(operands[0].Shape, operands[1].Shape, batchAxes(len(operands[0].Shape)))
	}
	return &graph.Op{
		Name: name, Doc: doc, Attrs: DotAttrs{}, Inputs: opbuild.BinaryInputs, Resources: opbuild.TempSpace,
		Shape: func(s *graph.Shapes) error {
			for i := range s.In {
				if err := opbuild.CheckRank(s, i, minRank, ndarray.MaxRank); err != nil || !s.In[i].HasRank() {
					return err
				}
			}
			return inferDotShape(s, batchAxes(len(s.In[0])), batchAxes(len(s.In[1])))
		},
		FLOPs: func(n *graph.Node, in, out []ndarray.Spec) int { return 2 * out[0].Shape.Size() * matMulShape(n, in).K },
		Dense: opbuild.NewNumericKernels(func(p *opbuild.Program) {
			EmitMatMul(p, matMulShape(p.Node, p.In), p.Output(0), p.Input(0), p.Input(1))
		}),
		Backward: &graph.Backward{Reads: opbuild.ReadsGradientAndAllInputs, Resources: opbuild.TempSpace,
			Dense: opbuild.NewFloatKernels(func(p *opbuild.Program) {
				EmitMatMulGradient(p, matMulShape(p.Node, p.In[1:]), 0)
				EmitMatMulGradient(p, matMulShape(p.Node, p.In[1:]), 1)
			})},
	}
}

func inferDotShape(s *graph.Shapes, lhsBatch, rhsBatch int) error {
	lhs, rhs := s.In[0], s.In[1]
	rows, left, right, columns := graph.AttrsOf[DotAttrs](s.Node).splitShapes(lhs[lhsBatch:], rhs[rhsBatch:])
	err := opbuild.NewShapeError("%s has shape %v and %s has shape %v, which cannot be multiplied",
		s.Node.Inputs[0].Name(), lhs, s.Node.Inputs[1].Name(), rhs)
	batch, batchesMatch := lhs[:lhsBatch].Merge(rhs[:rhsBatch])
	switch {
	case !batchesMatch:
		return err.WithNote("the batch dimensions differ")
	case opbuild.SizesDiffer(left, right):
		return err.WithNote("the contracted axes have sizes %d and %d", left, right)
	}
	s.SetOut(0, opbuild.EnsureRankOne(slices.Concat(batch, rows, columns)))
	return nil
}

func buildDenseDot[T kernels.Float](sig *graph.Signature) (*graph.Primitive, error) {
	return BuildWeightedMatMul[T](sig, graph.AttrsOf[DotAttrs](sig.Node).MatMulShape(sig.In[0].Shape, sig.In[1].Shape, 0)), nil
}

// EmitMatMul emits dst = a·b for contiguous arrays.
func EmitMatMul(p *opbuild.Program, shape kernels.MatMulShape, dst, a, b opbuild.View) {
	switch {
	case dst.Size() == 0:
	case p.DType == ndarray.Int64:
		p.AddStep(func(c *graph.Call) error {
			kernels.MatMulInt64(c.Machine, shape, dst.Values[int64](c), a.Values[int64](c), b.Values[int64](c))
			return nil
		})
	default:
		defer p.ReleaseTemps(p.TempOffset)
		PrepareMatMul(p, shape, b, UsedOnce)(dst, a, opbuild.View{}, opbuild.View{})
	}
}

// AffineEmitter emits dst = a·b + bias + residual. A zero view omits its term, and residual may be dst.
type AffineEmitter func(dst, a, bias, residual opbuild.View)

// weightReuse is how often the right operand of a GEMM is used, which decides whether it is prepacked.
type weightReuse int

const (
	UsedOnce   weightReuse = iota
	UsedOften              // packed once in each run
	UsedAlways             // part of input 1, a weight, so it stays packed between runs
)

// PrepareMatMul returns an emitter for GEMMs whose right operand is b.
func PrepareMatMul(p *opbuild.Program, shape kernels.MatMulShape, b opbuild.View, reuse weightReuse) AffineEmitter {
	return p.SelectByDType(prepareMatMul[float32], prepareMatMul[float64])(p, shape, b, reuse)
}

func prepareMatMul[T kernels.Float](p *opbuild.Program, shape kernels.MatMulShape, unpacked opbuild.View, reuse weightReuse) AffineEmitter {
	matMul := kernels.NewMatMul[T](p.Machine, shape)
	if p.Algorithm == "" {
		p.Algorithm = matMul.Name()
	}
	b, run := unpacked, matMul.RunFused
	pack := func(c *graph.Call, dst opbuild.View) {
		matMul.Pack(dst.Values[T](c), unpacked.Values[T](c))
	}
	switch {
	case reuse == UsedOnce || !matMul.ShouldPrepack():
	case reuse == UsedAlways:
		b, run = p.NewPacked(1, matMul.PackedLen(), pack), matMul.RunPackedFused
	default:
		b, run = p.NewTemp(matMul.PackedLen()), matMul.RunPackedFused
		p.AddStep(func(c *graph.Call) error {
			pack(c, b)
			return nil
		})
	}
	return func(dst, a, bias, residual opbuild.View) {
		defer p.ReleaseTemps(p.TempOffset)
		work := p.NewTemp(matMul.Workspace())
		p.AddStep(func(c *graph.Call) error {
			e := kernels.Epilogue[T]{Bias: bias.Values[T](c), Residual: residual.Values[T](c)}
			run(dst.Values[T](c), a.Values[T](c), b.Values[T](c), e, work.Values[T](c))
			return nil
		})
	}
}

// EmitMatMulGradient emits one operand's gradient, if it is requested, in a backward node whose inputs are g, a and b.
func EmitMatMulGradient(p *opbuild.Program, s kernels.MatMulShape, operandIndex int) {
	if !p.IsRequested(operandIndex) {
		return
	}
	defer p.ReleaseTemps(p.TempOffset)
	dst := p.Output(operandIndex)
	if shape, a, b := deriveGradientMatMul(s, operandIndex, sparse.GetDenseInput(p, 0),
		sparse.GetDenseInput(p, 2-operandIndex)); dst.Size() > 0 {
		var residual opbuild.View
		if p.Requests[operandIndex] == graph.Add {
			residual = dst
		}
		PrepareMatMul(p, shape, b, UsedOnce)(dst, a, opbuild.View{}, residual)
	}
}

// EmitFactorGradient emits one operand's gradient from the output gradient g and the other operand.
func EmitFactorGradient(p *opbuild.Program, s kernels.MatMulShape, operandIndex int, dst, g, other opbuild.View) {
	shape, a, b := deriveGradientMatMul(s, operandIndex, g, other)
	EmitMatMul(p, shape, dst, a, b)
}

// deriveGradientMatMul returns the shape and the operands of the GEMM that computes an operand's gradient.
func deriveGradientMatMul(s kernels.MatMulShape, operandIndex int, g, other opbuild.View) (_ kernels.MatMulShape, a, b opbuild.View) {
	shape := func(m, n, k int, transA, transB bool) kernels.MatMulShape {
		return kernels.MatMulShape{Batch: s.Batch, M: m, N: n, K: k, TransA: transA, TransB: transB}
	}
	switch {
	case operandIndex == 0 && s.TransA:
		return shape(s.K, s.M, s.N, s.TransB, true), other, g
	case operandIndex == 0:
		return shape(s.M, s.K, s.N, false, !s.TransB), g, other
	case s.TransB:
		return shape(s.N, s.K, s.M, true, s.TransA), g, other
	}
	return shape(s.K, s.N, s.M, !s.TransA, false), other, g
}

// PackWeights returns the packing of input 1.
func PackWeights[T kernels.Float](length int, pack func(packed, weights []T)) *graph.Packing {
	return &graph.Packing{Inputs: []int{1}, Bytes: length * ndarray.DTypeOf[T]().Size(), Run: func(c *graph.Call) {
		pack(ndarray.As[T](c.Packed), c.Input[T](1))
	}}
}

// BuildWeightedMatMul multiplies inputs 0 and 1, and adds input 2 if present. In inference, input 1 may be prepacked.
func BuildWeightedMatMul[T kernels.Float](sig *graph.Signature, shape kernels.MatMulShape) *graph.Primitive {
	matMul := kernels.NewMatMul[T](sig.Machine, shape)
	p := &graph.Primitive{Name: matMul.Name()}
	work := opbuild.ReserveTemp[T](p, matMul.Workspace())
	if sig.Train || !matMul.ShouldPrepack() {
		p.Run = func(c *graph.Call) error {
			matMul.Run(c.Output[T](0), c.Input[T](0), c.Input[T](1), c.Input[T](2), work.Values(c))
			return nil
		}
		return p
	}
	p.Packing = PackWeights(matMul.PackedLen(), matMul.Pack)
	p.Run = func(c *graph.Call) error {
		matMul.RunPacked(c.Output[T](0), c.Input[T](0), ndarray.As[T](c.Packed), c.Input[T](2), work.Values(c))
		return nil
	}
	return p
}
