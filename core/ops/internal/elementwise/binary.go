package elementwise

import (
	"math"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/tensor"
)

// binaryDef generates the operators of one binary function: for equal shapes, with broadcasting, and with a scalar on
// the right or, if reversed is set, on the left. Each name list is space-separated: a name, then its aliases.
type binaryDef struct {
	doc                               string // completes "Computes", in terms of lhs and rhs
	same, broadcast, scalar, reversed string
	forward                           elemfunc.Func
	partials                          partials // zero for a piecewise constant function
	// customize adjusts the generated records. It may be nil.
	customize func(ops binaryOps)
}

type binaryOps struct {
	registry                          *graph.Registry
	same, broadcast, scalar, reversed *graph.Op
}

var binaryDefs = []binaryDef{
	{"lhs + rhs", "elemwise_add _add _plus _Plus", "broadcast_add broadcast_plus", "_plus_scalar _PlusScalar", "",
		elemfunc.Add, partials{}, customizeAdd},
	{"lhs - rhs", "elemwise_sub _sub _minus _Minus", "broadcast_sub broadcast_minus", "_minus_scalar _MinusScalar",
		"_rminus_scalar _RMinusScalar", elemfunc.Subtract, partials{}, customizeSubtract},
	{"lhs * rhs", "elemwise_mul _mul _Mul", "broadcast_mul", "_mul_scalar _MulScalar", "",
		elemfunc.Multiply, partials{}, customizeMultiply},
	{"lhs / rhs", "elemwise_div _div _Div", "broadcast_div", "_div_scalar _DivScalar", "_rdiv_scalar _RDivScalar",
		elemfunc.Divide, dividePartials, customizeDivide},
	{"lhs to the power rhs", "_power _Power", "broadcast_power", "_power_scalar _PowerScalar",
		"_rpower_scalar _RPowerScalar", elemfunc.Power, powerPartials, customizePower},
	{"lhs modulo rhs, with the sign of rhs", "_mod _Mod", "broadcast_mod", "_mod_scalar _ModScalar",
		"_rmod_scalar _RModScalar", elemfunc.Modulo, moduloPartials, nil},
	{"the larger of lhs and rhs", "_maximum _Maximum", "broadcast_maximum", "_maximum_scalar _MaximumScalar", "",
		elemfunc.Maximum, maximumPartials, newUnionCustomizer(elemfunc.Maximum)},
	{"the smaller of lhs and rhs", "_minimum _Minimum", "broadcast_minimum", "_minimum_scalar _MinimumScalar", "",
		elemfunc.Minimum, minimumPartials, newUnionCustomizer(elemfunc.Minimum)},
	{"the hypotenuse of lhs and rhs", "_hypot _Hypot", "broadcast_hypot", "_hypot_scalar _HypotScalar", "",
		elemfunc.Hypot, hypotPartials, newUnionCustomizer(elemfunc.Hypot)},
	newPredicateDef("lhs == rhs", "equal", "Equal", elemfunc.NewComparison(false, true, false)),
	newPredicateDef("lhs != rhs", "not_equal", "Not_Equal", elemfunc.NewComparison(true, false, true)),
	newPredicateDef("lhs > rhs", "greater", "Greater", elemfunc.NewComparison(false, false, true)),
	newPredicateDef("lhs >= rhs", "greater_equal", "Greater_Equal", elemfunc.NewComparison(false, true, true)),
	newPredicateDef("lhs < rhs", "lesser", "Lesser", elemfunc.NewComparison(true, false, false)),
	newPredicateDef("lhs <= rhs", "lesser_equal", "Lesser_Equal", elemfunc.NewComparison(true, true, false)),
	newPredicateDef("lhs and rhs", "logical_and", "Logical_And", elemfunc.NewLogical(func(a, b bool) bool { return a && b })),
	newPredicateDef("lhs or rhs", "logical_or", "Logical_Or", elemfunc.NewLogical(func(a, b bool) bool { return a || b })),
	newPredicateDef("lhs xor rhs", "logical_xor", "Logical_Xor", elemfunc.NewLogical(func(a, b bool) bool { return a != b })),
}

// newPredicateDef defines a function whose result is 1 or 0 in the operands' dtype.
func newPredicateDef(doc, name, oldName string, f elemfunc.Func) binaryDef {
	return binaryDef{
		doc: doc + " as 1 or 0", same: "_" + name + " _" + oldName, broadcast: "broadcast_" + name,
		scalar: "_" + name + "_scalar _" + strings.ReplaceAll(oldName, "_", "") + "Scalar", forward: f,
		customize: func(ops binaryOps) {
			ops.scalar.Type, ops.scalar.Sparse = nil, opbuild.NewSparseRule(newZeroPreservingCases(f))
		},
	}
}

func registerBinary(registry *graph.Registry) {
	for _, b := range binaryDefs {
		ops := binaryOps{
			registry:  registry,
			same:      b.newArrayOp(b.same, "for arrays of one shape", graph.SameShape, nil),
			broadcast: b.newArrayOp(b.broadcast, "repeating each along its axes of size one", inferBroadcastShape, opbuild.TempSpace),
			scalar:    b.newScalarOp(b.scalar, 0),
		}
		if b.reversed != "" {
			ops.reversed = b.newScalarOp(b.reversed, 1)
		}
		if b.customize != nil {
			b.customize(ops)
		}
		for _, op := range []*graph.Op{ops.same, ops.broadcast, ops.scalar, ops.reversed} {
			if op == nil {
				continue
			}
			if op.Backward == nil && op.Grad == nil {
				op.Grad = graph.ZeroGrad
			}
			registry.MustAdd(op)
		}
	}
}

func (b binaryDef) newArrayOp(names, docSuffix string, shape func(*graph.Shapes) error, resources func(*graph.Node) []graph.Resource,
) *graph.Op {
	op := opbuild.SetNames(names, &graph.Op{
		Doc: "Computes " + b.doc + ", " + docSuffix + ".", Inputs: opbuild.BinaryInputs, Shape: shape,
		InPlace: opbuild.InPlaceFirstOrSecond,
		Layouts: opbuild.AnyLayout, BatchSplit: opbuild.SplitUnbroadcastInputs, Dense: NewRule(b.forward, 0, 1).DenseKernels(),
		Elementwise: NewRule(b.forward, 0, 1),
	})
	if b.partials[0].Float != nil {
		op.Backward = newBinaryBackward(resources, func(p *opbuild.Program, side int) {
			p.EmitSum(b.partials[side], p.Output(side), p.Input(0), p.Input(1), p.Input(2))
		})
	}
	return op
}

// newBinaryBackward returns a backward operator that reads both operands. Output 1 is computed last, so it may be in
// place.
func newBinaryBackward(resources func(*graph.Node) []graph.Resource, build func(p *opbuild.Program, side int)) *graph.Backward {
	return &graph.Backward{Reads: opbuild.ReadsGradientAndAllInputs, InPlace: opbuild.InPlaceSecondOutput, Resources: resources,
		Dense: opbuild.NewPerOutputKernels(build)}
}

// newScalarOp returns the operator whose operand side is the array, and whose other operand is the scalar attribute.
func (b binaryDef) newScalarOp(names string, side int) *graph.Op {
	sides, operands := [2]string{"scalar", "scalar"}, [2]int{ScalarOperand, ScalarOperand}
	sides[side], operands[side] = "data", 0
	doc := "Computes " + strings.NewReplacer("lhs", sides[0], "rhs", sides[1]).Replace(b.doc) + "."
	op := opbuild.SetNames(names, NewUnaryOp("", doc, NewRule(b.forward, operands[0], operands[1])))
	op.Attrs, op.Type = ScalarAttrs{}, inferScalarResultType
	op.Dense.Int64When = func(n *graph.Node) bool { return b.forward.Int64 != nil && !DeclaresFloatScalar(n) }
	if b.partials[0].Float != nil {
		operands[side] = 1
		op.Backward = &graph.Backward{
			Reads: opbuild.ReadsGradientAndInput, InPlace: opbuild.InPlaceFirstOrSecond,
			Dense: NewRule(b.partials[side], 0, operands[0], operands[1]).DenseKernels(),
		}
	}
	return op
}

func inferScalarResultType(t *graph.Types) error {
	if !DeclaresFloatScalar(t.Node) {
		return graph.SameType(t)
	}
	return opbuild.NewPromotingTypeRule(0, opbuild.PromoteToFloat)(t)
}

func inferBroadcastShape(s *graph.Shapes) error {
	if !s.In[0].HasRank() || !s.In[1].HasRank() {
		return nil
	}
	out, compatible := ndarray.BroadcastShapes(s.In[0], s.In[1])
	if !compatible {
		return opbuild.NewShapeError("%s has shape %v and %s has shape %v, which do not broadcast together",
			s.Node.Inputs[0].Name(), s.In[0], s.Node.Inputs[1].Name(), s.In[1]).
			WithHint("counting from the last axis, sizes must be equal or one of them must be 1")
	}
	s.SetOut(0, out)
	return nil
}

// newZeroPreservingCases preserves the storage type for the scalars with which f maps zero to zero.
func newZeroPreservingCases(f elemfunc.Func) []opbuild.StorageCase {
	return opbuild.RestrictCases(func(n *graph.Node) bool { return f.Float(0, GetScalar(n), 0) == 0 },
		opbuild.ParseCases("r>r c>c", NewRule(f, 0, ScalarOperand).StructurePreservingKernels(0)))
}

func newUnionCustomizer(f elemfunc.Func) func(binaryOps) {
	return func(ops binaryOps) {
		ops.same.Resources, ops.same.Sparse = opbuild.TempSpace,
			opbuild.NewSparseRule(opbuild.ParseCases("rr>r cc>c", NewRule(f, 0, 1).unionKernels()))
	}
}

// customizeAdditive sets the properties common to addition and subtraction, and registers the _scatter variant, which
// changes only stored values.
func customizeAdditive(ops binaryOps, f elemfunc.Func, gradient func(p *opbuild.Program, side int)) {
	ops.same.Resources = opbuild.TempSpace
	ops.broadcast.Sparse = opbuild.NewSparseRule(opbuild.ParseCases("cd>d dc>d", ops.broadcast.Dense))
	ops.broadcast.Backward = &graph.Backward{
		Reads: opbuild.ReadsGradient, InPlace: opbuild.InPlaceAnyOutput, Resources: opbuild.TempSpace,
		Dense: opbuild.NewPerOutputKernels(gradient),
	}
	ops.scalar.Grad = tensor.CopyGrad
	ops.scalar.Sparse = opbuild.NewSparseRule(newZeroPreservingCases(f), opbuild.ParseCases("r>d c>d", ops.scalar.Dense))
	scatter := *ops.scalar
	scatter.Elementwise = nil
	scatter.Doc += " In a sparse array only the stored values change."
	scatter.Sparse = opbuild.NewStoragePreservingRule(NewRule(f, 0, ScalarOperand).StructurePreservingKernels(0))
	ops.registry.MustAdd(opbuild.SetNames("_scatter"+ops.scalar.Name, &scatter))
}

func customizeAdd(ops binaryOps) {
	customizeAdditive(ops, elemfunc.Add, func(p *opbuild.Program, side int) { p.EmitReduce(opbuild.SumReducer, p.Output(side), p.Input(0)) })
	ops.same.Sparse = opbuild.NewSparseRule(opbuild.ParseCases("rr>r cc>c dr>d dc>d rd>d cd>d", graph.Kernels{Any: buildAddNKernel}))
	ops.same.Grad = func(_ *graph.Builder, _ *graph.Node, dy []graph.Value) []graph.Value {
		return []graph.Value{dy[0], dy[0]}
	}
}

func customizeSubtract(ops binaryOps) {
	customizeAdditive(ops, elemfunc.Subtract, func(p *opbuild.Program, side int) {
		dst, src := p.Output(side), p.Input(0)
		if side == 0 || dst.Size() != src.Size() {
			p.EmitReduce(opbuild.SumReducer, dst, src)
			src = dst
		}
		if side == 1 {
			p.EmitElementwise(elemfunc.Negate, dst.Reshape(src.Shape...), src)
		}
	})
	ops.same.Sparse = opbuild.NewSparseRule(
		opbuild.ParseCases("rr>r cc>c", NewRule(elemfunc.Subtract, 0, 1).unionKernels()),
		opbuild.ParseCases("dr>d dc>d rd>d cd>d", ops.same.Dense))
	ops.same.Backward = &graph.Backward{
		Name: "_backward_sub", Reads: opbuild.ReadsGradient, InPlace: opbuild.InPlaceAnyOutput, Dense: ops.broadcast.Backward.Dense,
		Sparse: opbuild.NewSparseRule(opbuild.ParseCases("r>rr c>cc", newSparseOutputKernels(emitSparseSubtractGradient))),
	}
	ops.reversed.Grad = opbuild.NewDelegatingGrad("negative")
}

func emitSparseSubtractGradient(p *opbuild.Program) {
	dtype := p.DType
	p.AddStep(func(c *graph.Call) error {
		for side, out := range c.Out {
			if out == nil {
				continue
			}
			out.CopyStructure(c.In[0])
			copy(out.Bytes(), c.In[0].Bytes())
			if values := out.Bytes(); side == 1 && len(values) > 0 {
				elemfunc.Negate.Apply(c.Machine, dtype, &[elemfunc.MaxArrays][]byte{values, values, values, values}, nil)
			}
		}
		return nil
	})
}

// customizeMultiplicative sets the properties common to multiplication and division.
func customizeMultiplicative(ops binaryOps, f elemfunc.Func, gradientName string) {
	scale := NewRule(f, 0, ScalarOperand)
	ops.scalar.Sparse = opbuild.NewStoragePreservingRule(scale.StructurePreservingKernels(0))
	ops.scalar.Backward = &graph.Backward{
		Reads: opbuild.ReadsGradient, InPlace: opbuild.InPlaceFirst, Dense: scale.DenseKernels(), Sparse: ops.scalar.Sparse,
	}
	ops.same.Backward.Name = gradientName
	ops.broadcast.Sparse = opbuild.NewSparseRule(opbuild.ParseCases("cd>c",
		rejectLHSBroadcast(NewRule(f, 0, 1).StructurePreservingKernels(0))))
}

// rejectLHSBroadcast rejects broadcasting a csr lhs, since the output must have the same sparsity structure.
func rejectLHSBroadcast(inner graph.Kernels) graph.Kernels {
	kernel := func(sig *graph.Signature) (*graph.Primitive, error) {
		if !slices.Equal(sig.In[0].Shape, sig.Out[0].Shape) {
			return nil, opbuild.NewShapeError("a csr matrix of shape %v cannot be broadcast to %v", sig.In[0].Shape, sig.Out[0].Shape).
				WithHint("convert it with cast_storage first")
		}
		return inner.Float32(sig)
	}
	return graph.Kernels{Float32: kernel, Float64: kernel, Int64: kernel}
}

func customizeMultiply(ops binaryOps) {
	gradient := func(p *opbuild.Program, side int) { p.EmitSumOfProducts(p.Output(side), p.Input(0), p.Input(2-side)) }
	ops.same.Backward, ops.broadcast.Backward = newBinaryBackward(opbuild.TempSpace, gradient),
		newBinaryBackward(opbuild.TempSpace, gradient)
	customizeMultiplicative(ops, elemfunc.Multiply, "_backward_mul")
	product := NewRule(elemfunc.Multiply, 0, 1)
	ops.same.Resources = opbuild.TempSpace
	ops.same.Sparse = opbuild.NewSparseRule(
		opbuild.ParseCases("cc>c", newIntersectionKernels(elemfunc.Multiply)),
		opbuild.ParseCases("rr>r rd>r cd>c", product.StructurePreservingKernels(0)),
		opbuild.ParseCases("dr>r dc>c", product.StructurePreservingKernels(1)))
}

// densifyingPatterns lists the storage types for which MXNet computes a dense quotient or power without logging a
// fallback.
const densifyingPatterns = "dr>d dc>d rd>d cd>d rr>d"

func customizeDivide(ops binaryOps) {
	customizeMultiplicative(ops, elemfunc.Divide, "_backward_div")
	ops.same.Sparse = opbuild.NewSparseRule(opbuild.ParseCases(densifyingPatterns, ops.same.Dense))
	scatter := *ops.same
	scatter.Elementwise = nil
	scatter.Doc += " Of a row_sparse lhs only the stored rows are divided."
	scatter.Resources, scatter.Sparse = opbuild.TempSpace,
		opbuild.NewSparseRule(opbuild.ParseCases("rd>r rr>r rc>r", NewRule(elemfunc.Divide, 0, 1).StructurePreservingKernels(0)))
	scatter.FallsBackInMXNet = func(_ *graph.Node, dispatch graph.Dispatch) bool { return dispatch == graph.DenseDispatch }
	ops.registry.MustAdd(opbuild.SetNames("_scatter_elemwise_div", &scatter))
}

func customizePower(ops binaryOps) {
	ops.same.Sparse = opbuild.NewSparseRule(opbuild.ParseCases(densifyingPatterns, ops.same.Dense))
	ops.reversed.Backward.Reads = opbuild.ReadsGradientAndOutput
	ops.reversed.Backward.Dense = NewRule(elemfunc.NewBinaryGradient(func(y, base float64) float64 { return y * math.Log(base) }),
		0, 1, ScalarOperand).DenseKernels()
}
