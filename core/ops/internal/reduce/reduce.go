package reduce

import (
	"math"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/sparse"
)

// Definition describes one reduction operator. The output y and its gradient g have the rank of the input x.
type Definition struct {
	Names, doc  string
	emitForward func(p *opbuild.Program, y, x opbuild.View)
	// gradient is a function of (g, x, y). A linear reduction sets emitLinearGradient instead.
	gradient           elemfunc.Func
	emitLinearGradient func(p *opbuild.Program, dx, g opbuild.View)
	EmitCSR            func(p *opbuild.Program, y opbuild.View)
}

var productReducer = opbuild.Reducer{Func: elemfunc.Multiply, Identity: 1}

func newEmitter(r opbuild.Reducer) func(p *opbuild.Program, y, x opbuild.View) {
	return func(p *opbuild.Program, y, x opbuild.View) { p.EmitReduce(r, y, x) }
}

// newNaNSkippingEmitter reduces with NaN replaced by r.Identity.
func newNaNSkippingEmitter(r opbuild.Reducer) func(p *opbuild.Program, y, x opbuild.View) {
	return func(p *opbuild.Program, y, x opbuild.View) {
		withoutNaN := p.NewTemp(x.Shape...)
		p.EmitElementwise(elemfunc.NewUnary(func(x float64) float64 {
			if math.IsNaN(x) {
				return r.Identity
			}
			return x
		}).
			WithInt64(func(a, _ int64) int64 { return a }), withoutNaN, x)
		p.EmitReduce(r, y, withoutNaN)
	}
}

// newCountConstant returns the number of elements of full per element of reduced.
func newCountConstant(p *opbuild.Program, reduced, full ndarray.Shape) opbuild.View {
	return p.NewConstant(float64(full.Size() / max(reduced.Size(), 1)))
}

// emitMean averages x along the axes on which y has size 1.
func emitMean(p *opbuild.Program, y, x opbuild.View) {
	count := newCountConstant(p, y.Shape, x.Shape)
	if p.CallerDType() != ndarray.Int64 || p.DType.IsFloat() || x.Size() == 0 {
		p.EmitReduce(opbuild.SumReducer, y, x)
		p.EmitElementwise(elemfunc.Divide, y, y, count)
		return
	}
	// The sum of int64 values can overflow, but the sums of their quotients and remainders by the count do not.
	divisor, remainders := int64(x.Size()/y.Size()), p.NewTemp(y.Shape...)
	p.EmitSum(elemfunc.Divide, y, x, count)
	p.EmitSum(elemfunc.Func{Int64: func(a, b int64) int64 { return a % b }}, remainders, x, count)
	p.EmitElementwise(elemfunc.Func{Int64: func(quotient, remainder int64) int64 {
		quotient, remainder = quotient+remainder/divisor, remainder%divisor
		switch { // truncate toward zero
		case quotient > 0 && remainder < 0:
			return quotient - 1
		case quotient < 0 && remainder > 0:
			return quotient + 1
		}
		return quotient
	}}, y, y, remainders)
}

var extremumGradient = elemfunc.Relation{Equal: true}.MaskedGradient()

// Definitions lists the reductions whose only attributes are Attrs.
var Definitions = []Definition{
	{
		Names: "sum sum_axis", doc: "The sum",
		emitForward:        newEmitter(opbuild.SumReducer),
		emitLinearGradient: (*opbuild.Program).EmitCopy,
		EmitCSR:            func(p *opbuild.Program, y opbuild.View) { emitStoredSum(p, y, false) },
	},
	{
		Names: "mean", doc: "The mean",
		emitForward: emitMean,
		emitLinearGradient: func(p *opbuild.Program, dx, g opbuild.View) {
			p.EmitElementwise(elemfunc.Divide, dx, g, newCountConstant(p, g.Shape, dx.Shape))
		},
		EmitCSR: func(p *opbuild.Program, y opbuild.View) {
			if p.CallerDType() == ndarray.Int64 {
				emitMean(p, y, sparse.GetDenseInput(p, 0))
				return
			}
			emitStoredSum(p, y, false)
			p.EmitElementwise(elemfunc.Divide, y, y, newCountConstant(p, y.Shape, p.In[0].Shape))
		},
	},
	{Names: "max max_axis", doc: "The largest element", emitForward: newEmitter(opbuild.MaxReducer), gradient: extremumGradient},
	{Names: "min min_axis", doc: "The smallest element", emitForward: newEmitter(opbuild.MinReducer), gradient: extremumGradient},
	{
		Names: "prod", doc: "The product", emitForward: newEmitter(productReducer),
		gradient: elemfunc.NewBinaryGradient(func(x, y float64) float64 { return y / x }),
	},
	{
		Names: "nansum", doc: "The sum of all but NaN", emitForward: newNaNSkippingEmitter(opbuild.SumReducer),
		gradient: elemfunc.NewBinary(func(g, x float64) float64 {
			if math.IsNaN(x) {
				return 0
			}
			return g
		}),
	},
	{
		Names: "nanprod", doc: "The product of all but NaN", emitForward: newNaNSkippingEmitter(productReducer),
		gradient: elemfunc.NewBinaryGradient(func(x, y float64) float64 {
			if math.IsNaN(x) {
				return 0
			}
			return y / x
		}),
	},
}

// NewOp returns a record with attributes of type attrs, from which axes extracts the reduced axes.
func (r Definition) NewOp(attrs any, axes func(n *graph.Node) *Attrs) *graph.Op {
	op := opbuild.SetNames(r.Names, &graph.Op{
		Doc: r.doc + " along some axes.", Attrs: attrs, Inputs: opbuild.DataInput, Resources: opbuild.TempSpace,
		FLOPs:   opbuild.NewPerElementFLOPs(1),
		Layouts: opbuild.AnyLayout,
		BatchSplit: func(n *graph.Node, in, out []ndarray.Spec, train bool) *graph.BatchSplit {
			if len(in[0].Shape) < 2 {
				return nil
			}
			// The batch axis is retained if the output shape depends on its size.
			largerBatchShape, _ := axes(n).InferShape(in[0].Shape.With(0, in[0].Shape[0]+1))
			if largerBatchShape.Equal(out[0].Shape) {
				return nil
			}
			return opbuild.SplitAllInputs(n, in, out, train)
		},
		Shape: opbuild.NewDataShapeRule(func(n *graph.Node, data ndarray.Shape) (ndarray.Shape, error) { return axes(n).InferShape(data) }),
		Dense: opbuild.NewNumericKernels(func(p *opbuild.Program) {
			r.emitForward(p, axes(p.Node).alignResult(p.Output(0), p.In[0].Shape), p.Input(0))
		}),
		Backward: &graph.Backward{
			Reads: opbuild.ReadsGradientInputAndOutput,
			Dense: opbuild.NewFloatKernels(func(p *opbuild.Program) {
				a, dx := axes(p.Node), p.Output(0)
				if g := a.alignResult(p.Input(0), dx.Shape); r.emitLinearGradient != nil {
					r.emitLinearGradient(p, dx, g)
				} else {
					p.EmitElementwise(r.gradient, dx, g, p.Input(1), a.alignResult(p.Input(2), dx.Shape))
				}
			}),
		},
	})
	if r.emitLinearGradient != nil {
		op.Backward.Reads = opbuild.ReadsGradient
	}
	if r.EmitCSR != nil {
		op.Sparse = opbuild.NewSparseRule(opbuild.RestrictCases(func(n *graph.Node) bool { return axes(n).hasCSRKernel() },
			opbuild.ParseCases("c>d", opbuild.NewNumericKernels(func(p *opbuild.Program) { r.EmitCSR(p, axes(p.Node).alignResult(p.Output(0), p.In[0].Shape)) }))))
	}
	return op
}

func registerReduce(registry *graph.Registry) {
	for _, r := range Definitions {
		registry.MustAdd(r.NewOp(Attrs{}, graph.AttrsOf[Attrs]))
	}
	registerNorm(registry)
	registerSquareSum(registry)
}

// emitStoredSum sums the stored values, or their squares, of the sparse matrix at input 0.
func emitStoredSum(p *opbuild.Program, y opbuild.View, squared bool) {
	p.EmitZero(0)
	rowStride, columnStride := y.BroadcastStride(2), y.BroadcastStride(1)
	sum := accumulateStored[int64]
	if p.DType.IsFloat() {
		sum = p.SelectByDType(accumulateStored[float32], accumulateStored[float64])
	}
	p.AddStep(func(c *graph.Call) error {
		sum(c, rowStride, columnStride, squared)
		return nil
	})
}

func accumulateStored[T opbuild.Number](c *graph.Call, rowStride, columnStride int, squared bool) {
	values, sums := c.Input[T](0), c.Output[T](0)
	width := 1
	if c.In[0].Storage() != ndarray.CSR {
		width = c.In[0].Shape()[1]
	}
	sparse.ForEachStored(c.In[0], func(k, row, column int) {
		for j, x := range values[k*width : (k+1)*width] {
			if squared {
				x *= x
			}
			sums[row*rowStride+(column+j)*columnStride] += x
		}
	})
}
