package reduce

import (
	"math"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

type normAttrs struct {
	Order    int           `attr:"ord" default:"2" doc:"1 for the sum of magnitudes, or 2 for the Euclidean norm."`
	Axes     []int         `attr:"axis" default:"None" doc:"The axes to reduce; by default all."`
	DType    ndarray.DType `attr:"out_dtype" default:"None" doc:"The type of the result; by default the input's."`
	KeepDims bool          `attr:"keepdims" default:"False" doc:"Whether the reduced axes stay, with size one."`
}

func (a *normAttrs) Validate() error {
	if a.Order != 1 && a.Order != 2 {
		return opbuild.NewAttributeError("ord must be 1 or 2, got %d", a.Order)
	}
	return nil
}

// euclideanNormGradient takes the output's gradient, the input x and the norm y.
var euclideanNormGradient = elemfunc.NewBinaryGradient(func(x, y float64) float64 {
	if y == 0 {
		return 0
	}
	return x / y
})

func registerNorm(registry *graph.Registry) {
	isEuclidean := func(n *graph.Node) bool { return graph.AttrsOf[normAttrs](n).Order == 2 }
	axes := func(n *graph.Node) *Attrs {
		a := graph.AttrsOf[normAttrs](n)
		return &Attrs{Axes: a.Axes, KeepDims: a.KeepDims}
	}
	op := Definition{Names: "norm", doc: "The norm", emitForward: func(p *opbuild.Program, y, x opbuild.View) {
		if !isEuclidean(p.Node) {
			p.EmitSum(elemfunc.Abs, y, x)
			return
		}
		p.EmitSumOfProducts(y, x, x)
		p.EmitElementwise(elemfunc.Sqrt, y, y)
	}}.NewOp(normAttrs{}, axes)
	op.Dense.Int64When = func(n *graph.Node) bool { return !isEuclidean(n) }
	op.Type = func(t *graph.Types) error { return opbuild.InferResultType(t, graph.AttrsOf[normAttrs](t.Node).DType) }
	op.Sparse = opbuild.NewSparseRule(opbuild.RestrictCases(func(n *graph.Node) bool { return isEuclidean(n) && axes(n).hasCSRKernel() },
		opbuild.ParseCases("c>d", opbuild.NewFloatKernels(func(p *opbuild.Program) {
			y := axes(p.Node).alignResult(p.Output(0), p.In[0].Shape)
			emitStoredSum(p, y, true)
			p.EmitElementwise(elemfunc.Sqrt, y, y)
		}))), opbuild.RestrictCases(func(n *graph.Node) bool { return isEuclidean(n) && len(axes(n).Axes) == 0 },
		opbuild.ParseCases("c>d r>d", opbuild.NewGenericFloatKernels(emitStoredNorm[float32], emitStoredNorm[float64]))))
	op.FallsBackInMXNet = func(n *graph.Node, dispatch graph.Dispatch) bool {
		return dispatch == graph.SparseDispatch && axes(n).Axes == nil
	}
	op.Backward.Resources = opbuild.TempSpace
	op.Backward.Dense = opbuild.NewFloatKernels(func(p *opbuild.Program) {
		a, dx := axes(p.Node), p.Output(0)
		gradient := elemfunc.AbsGradient
		if isEuclidean(p.Node) {
			gradient = euclideanNormGradient
		}
		p.EmitElementwise(gradient, dx, a.alignResult(p.Input(0), dx.Shape), p.Input(1), a.alignResult(p.Input(2), dx.Shape))
	})
	registry.MustAdd(op)
}

// emitStoredNorm computes the Euclidean norm of all stored values of a sparse input.
func emitStoredNorm[T kernels.Float](p *opbuild.Program) {
	p.AddStep(func(c *graph.Call) error {
		sum := 0.0
		for _, x := range c.Input[T](0) {
			sum += float64(x) * float64(x)
		}
		c.Output[T](0)[0] = T(math.Sqrt(sum))
		return nil
	})
}
