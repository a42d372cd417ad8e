package reduce

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/sparse"
)

func registerSquareSum(registry *graph.Registry) {
	axes := graph.AttrsOf[Attrs]
	op := Definition{Names: "_square_sum", doc: "The sum of squares", emitForward: func(p *opbuild.Program, y, x opbuild.View) {
		p.EmitSumOfProducts(y, x, x)
	}}.NewOp(Attrs{}, axes)
	op.Resources, op.Layouts = nil, nil
	op.Sparse = opbuild.NewSparseRule(
		opbuild.RestrictCases(func(n *graph.Node) bool {
			return slices.Equal(axes(n).Axes, []int{1}) && axes(n).KeepDims && !axes(n).Exclude
		},
			opbuild.ParseCases("r>r", opbuild.NewGenericFloatKernels(emitRowSquareSums[float32], emitRowSquareSums[float64]))),
		opbuild.ParseCases("r>d", opbuild.NewNumericKernels(func(p *opbuild.Program) {
			if checkMatrixInput(p, 0) {
				emitStoredSum(p, axes(p.Node).alignResult(p.Output(0), p.In[0].Shape), true)
			}
		})))
	op.Backward = &graph.Backward{
		Reads: opbuild.ReadsGradientAndInput, Resources: opbuild.TempSpace,
		Dense: opbuild.NewFloatKernels(func(p *opbuild.Program) {
			p.EmitElementwise(elemfunc.NewScaledProduct(2), p.Output(0), p.Input(1), axes(p.Node).alignResult(p.Input(0), p.In[1].Shape))
		}),
		Sparse: opbuild.NewSparseRule(opbuild.ParseCases("dr>r rr>r",
			opbuild.NewGenericFloatKernels(emitSquareSumGradient[float32], emitSquareSumGradient[float64]))),
	}
	registry.MustAdd(op)
}

// checkMatrixInput sets p.Err and returns false if the rank of input is not 2.
func checkMatrixInput(p *opbuild.Program, input int) bool {
	if shape := p.In[input].Shape; len(shape) != 2 {
		p.Err = opbuild.NewShapeError("a row_sparse input must be a matrix, got shape %v", shape)
	}
	return p.Err == nil
}

func emitRowSquareSums[T kernels.Float](p *opbuild.Program) {
	if !checkMatrixInput(p, 0) {
		return
	}
	width := p.In[0].Shape[1]
	p.AddStep(func(c *graph.Call) error {
		c.Out[0].CopyStructure(c.In[0])
		values, sums := c.Input[T](0), c.Output[T](0)
		for k := range sums {
			var sum T
			for _, x := range values[k*width : (k+1)*width] {
				sum += x * x
			}
			sums[k] = sum
		}
		return nil
	})
}

// emitSquareSumGradient gives the output the rows of the gradient if that is row_sparse with one sum per row, and
// otherwise the rows of the data.
func emitSquareSumGradient[T kernels.Float](p *opbuild.Program) {
	if !checkMatrixInput(p, 1) {
		return
	}
	a, width := graph.AttrsOf[Attrs](p.Node), p.In[1].Shape[1]
	g := a.alignResult(p.Input(0), p.In[1].Shape)
	byRow := p.In[0].Storage == ndarray.RowSparse && g.Shape.Equal(p.In[1].Shape.With(1, 1))
	if !byRow {
		g = a.alignResult(sparse.GetDenseInput(p, 0), p.In[1].Shape)
	}
	rowStride, columnStride := g.BroadcastStride(2), g.BroadcastStride(1)
	p.AddStep(func(c *graph.Call) error {
		out := c.Out[0]
		if byRow {
			out.CopyStructure(c.In[0])
		} else {
			out.CopyStructure(c.In[1])
		}
		sparse.GatherStored(out, c.In[1], nil)
		dx, scales := c.Output[T](0), g.Values[T](c)
		for k, row := range out.Indices() {
			gradientRow := int(row)
			if byRow {
				gradientRow = k
			}
			for j := range width {
				dx[k*width+j] *= 2 * scales[gradientRow*rowStride+j*columnStride]
			}
		}
		return nil
	})
}
