package nn

import (
	"math"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

type lrnAttrs struct {
	Alpha float64 `attr:"alpha" default:"0.0001" doc:"The weight of the mean square."`
	Beta  float64 `attr:"beta" default:"0.75" doc:"The power."`
	K     float64 `attr:"knorm" default:"2" doc:"The constant added to the weighted mean square."`
	Size  int     `attr:"nsize" min:"1" doc:"The number of neighbouring channels, which is odd."`
}

// maxLRNWindow limits nsize, since the window sum emits steps for each channel offset.
const maxLRNWindow = 1<<12 + 1

func (a *lrnAttrs) Validate() error {
	if a.Size%2 == 0 || a.Size > maxLRNWindow {
		return opbuild.NewAttributeError("nsize is %d, but must be odd and at most %d", a.Size, maxLRNWindow)
	}
	return nil
}

func registerLRN(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: "LRN", Doc: "Divides by (knorm + alpha * the mean square of neighbouring channels) to the power beta.",
		Attrs: lrnAttrs{}, Inputs: opbuild.DataInput, Outputs: graph.Always("output", "tmp_norm"), Visible: opbuild.OneVisibleOutput,
		Shape: func(s *graph.Shapes) error {
			s.Same(opbuild.FirstOperand, []int{0, 1})
			return opbuild.CheckRank(s, 0, 2, ndarray.MaxRank)
		},
		FLOPs: func(n *graph.Node, in, _ []ndarray.Spec) int {
			return (graph.AttrsOf[lrnAttrs](n).Size + 4) * in[0].Shape.Size()
		},
		Layouts: opbuild.AnyLayout, BatchSplit: opbuild.SplitImageInputs, Dense: opbuild.NewFloatKernels(emitLRN),
		Backward: &graph.Backward{
			Reads: graph.Always(graph.Grad(0), graph.In(0), graph.Out(1)), Dense: opbuild.NewFloatKernels(emitLRNGradient),
		},
	})
}

// newMultiplyByPower returns the function a * b^exponent, for a positive b.
func newMultiplyByPower(exponent float64) elemfunc.Func {
	return elemfunc.NewUnaryGradient(func(b float64) float64 { return math.Pow(b, exponent) }).WithScratchVector(func(v elemfunc.Vectors) {
		v.Unary(kernels.Log, v.Scratch, v.B)
		v.Affine(v.Scratch, v.Scratch, exponent, 0)
		v.Unary(kernels.Exp, v.Scratch, v.Scratch)
		v.Binary(kernels.Mul, v.Dst, v.A, v.Scratch)
	})
}

// emitChannelWindowSum sums src over a window of channels.
func emitChannelWindowSum(p *opbuild.Program, dst, src opbuild.View, window int) {
	axis := p.Axis(1, len(src.Shape))
	p.EmitCopy(dst, src)
	for shift := 1; shift <= window/2 && shift < src.Shape[axis]; shift++ {
		count := src.Shape[axis] - shift
		low, high := dst.Slice(axis, 0, count, 1), dst.Slice(axis, shift, count, 1)
		p.EmitElementwise(elemfunc.Add, low, low, src.Slice(axis, shift, count, 1))
		p.EmitElementwise(elemfunc.Add, high, high, src.Slice(axis, 0, count, 1))
	}
}

func emitLRN(p *opbuild.Program) {
	a, x, y, norm := graph.AttrsOf[lrnAttrs](p.Node), p.Input(0), p.Output(0), p.Output(1)
	p.EmitElementwise(elemfunc.Square, y, x)
	emitChannelWindowSum(p, norm, y, a.Size)
	p.EmitElementwise(elemfunc.NewAffine(a.Alpha/float64(a.Size), a.K), norm, norm)
	p.EmitElementwise(newMultiplyByPower(-a.Beta), y, x, norm)
}

func emitLRNGradient(p *opbuild.Program) {
	a, g, x, norm, dx := graph.AttrsOf[lrnAttrs](p.Node), p.Input(0), p.Input(1), p.Input(2), p.Output(0)
	windowSum := p.NewTemp(x.Shape...)
	p.EmitElementwise(elemfunc.NewScaledProduct(2*a.Beta*a.Alpha/float64(a.Size)), dx, g, x)
	p.EmitElementwise(newMultiplyByPower(-a.Beta-1), dx, dx, norm)
	emitChannelWindowSum(p, windowSum, dx, a.Size)
	p.EmitElementwise(newMultiplyByPower(-a.Beta), dx, g, norm)
	p.EmitElementwise(elemfunc.SubtractProduct, dx, dx, windowSum, x)
}
