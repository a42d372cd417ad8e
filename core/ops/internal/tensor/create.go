package tensor

import (
	"cmp"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

// CreationAttrs are the trailing attributes of every operator that has no inputs.
type CreationAttrs struct {
	Device string        `attr:"ctx" default:"" doc:"The device, for imperative calls. A graph runs where it is bound."`
	DType  ndarray.DType `attr:"dtype" default:"None" doc:"The type of the result; by default float32, or int32 for randint."`
}

// ShapedAttrs are the attributes of a creation operator with an explicit shape.
type ShapedAttrs struct {
	Shape []int `attr:"shape" default:"()" min:"-1" doc:"The shape. A size of 0 is inferred from the rest of the graph."`
	CreationAttrs
}

type fullAttrs struct {
	ShapedAttrs
	Value ndarray.Scalar `attr:"value" doc:"The value of every element."`
}

type eyeAttrs struct {
	Rows     int `attr:"N" min:"0" doc:"The number of rows."`
	Columns  int `attr:"M" default:"0" min:"0" doc:"The number of columns; 0 for as many as rows."`
	Diagonal int `attr:"k" default:"0" doc:"The offset of the diagonal above the main one."`
	CreationAttrs
}

// outputDescriber is implemented by the attributes of a creation operator.
type outputDescriber interface {
	OutputShape() ndarray.Shape
	OutputDType() ndarray.DType
}

// OutputDType implements outputDescriber.
func (a *CreationAttrs) OutputDType() ndarray.DType { return a.DType }

// OutputShape implements outputDescriber.
func (a *ShapedAttrs) OutputShape() ndarray.Shape { return graph.ShapeFromMXNet1(a.Shape) }

func (a *eyeAttrs) OutputShape() ndarray.Shape {
	return ndarray.Shape{a.Rows, cmp.Or(a.Columns, a.Rows)}
}

// CompleteCreationOp sets the attributes, of type A, and the inference rules of an operator that has no inputs.
func CompleteCreationOp[A any, P interface {
	*A
	outputDescriber
}](defaultDType ndarray.DType, op *graph.Op) *graph.Op {
	op.Attrs = *new(A)
	return setCreationRules(func(n *graph.Node) outputDescriber { return P(graph.AttrsOf[A](n)) }, defaultDType, op)
}

func setCreationRules(attrs func(n *graph.Node) outputDescriber, defaultDType ndarray.DType, op *graph.Op) *graph.Op {
	op.Inputs, op.Grad = graph.Always[string](), graph.ZeroGrad
	op.Shape = func(s *graph.Shapes) error {
		s.SetOut(0, attrs(s.Node).OutputShape())
		return nil
	}
	op.Type = func(t *graph.Types) error {
		return opbuild.InferTypeWithDefault(t, attrs(t.Node).OutputDType(), defaultDType)
	}
	return op
}

func registerCreation(registry *graph.Registry) {
	zeros := graph.Kernels{Any: NewFillKernel(0)}
	registry.MustAdd(CompleteCreationOp[ShapedAttrs](ndarray.Float32, &graph.Op{
		Name: "_zeros", Doc: "Makes an array of zeros.", IsAllZeros: true, Dense: zeros,
		Sparse: func(_ *graph.Node, _, out []ndarray.Storage) (graph.Kernels, bool) { return zeros, out[0].IsSparse() },
	}))
	registry.MustAdd(CompleteCreationOp[ShapedAttrs](ndarray.Float32, &graph.Op{
		Name: "_ones", Doc: "Makes an array of ones.", Dense: graph.Kernels{Any: NewFillKernel(1)},
	}))
	registry.MustAdd(CompleteCreationOp[fullAttrs](ndarray.Float32, &graph.Op{
		Name: "_full", Doc: "Makes an array of one value.",
		Dense: opbuild.NewAnyKernels(func(p *opbuild.Program) {
			p.EmitCopy(p.Output(0), p.NewScalarConstant(graph.AttrsOf[fullAttrs](p.Node).Value))
		}),
	}))
	registry.MustAdd(CompleteCreationOp[ArangeAttrs](ndarray.Float32, &graph.Op{
		Name: "_arange", Doc: "Makes evenly spaced values.", Dense: opbuild.NewNumericKernels(func(p *opbuild.Program) {
			a := graph.AttrsOf[ArangeAttrs](p.Node)
			emitRange(p, a.Start, a.Step, a.Repeat)
		}),
	}))
	registry.MustAdd(CompleteCreationOp[eyeAttrs](ndarray.Float32, &graph.Op{
		Name: "_eye", Doc: "Makes a matrix with ones on a diagonal.", Dense: opbuild.NewNumericKernels(func(p *opbuild.Program) {
			diagonal, columns := graph.AttrsOf[eyeAttrs](p.Node).Diagonal, p.Out[0].Shape[1]
			p.EmitGenerate(func(_ *graph.Call, i int) float64 { return elemfunc.BoolToFloat(i%columns-i/columns == diagonal) })
		}),
	}))
}
