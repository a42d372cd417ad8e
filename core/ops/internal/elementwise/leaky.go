package elementwise

import (
	"math"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/random"
)

type leakyAttrs struct {
	Kind  string  `attr:"act_type" default:"leaky" oneof:"elu gelu gelu_erf gelu_tanh leaky prelu rrelu selu" doc:"The function; prelu learns its slopes and rrelu draws them."`
	Slope float64 `attr:"slope" default:"0.25" doc:"The slope below zero for leaky, and the scale for elu."`
	Lower float64 `attr:"lower_bound" default:"0.125" doc:"The minimum slope that rrelu draws."`
	Upper float64 `attr:"upper_bound" default:"0.334" doc:"The maximum slope that rrelu draws."`
}

// selectByLeakyKind returns a rule that yields overrides[act_type] if present, and defaultList otherwise.
func selectByLeakyKind[T any](defaultList []T, overrides map[string][]T) func(*graph.Node) []T {
	return func(n *graph.Node) []T {
		if list, ok := overrides[graph.AttrsOf[leakyAttrs](n).Kind]; ok {
			return list
		}
		return defaultList
	}
}

func registerLeakyReLU(registry *graph.Registry) {
	g, y, x := graph.Grad(0), graph.Out(0), graph.In(0)
	registry.MustAdd(&graph.Op{
		Name: "LeakyReLU", Doc: "Applies a variant of relu that is nonzero for negative elements.",
		Attrs:        leakyAttrs{},
		Expand:       expandDecomposedActivation,
		Activation:   getLeakyEpilogue,
		Inputs:       selectByLeakyKind([]string{"data"}, map[string][]string{"prelu": {"data", "gamma"}}),
		Outputs:      selectByLeakyKind([]string{"output"}, map[string][]string{"rrelu": {"output", "mask"}}),
		Initializers: map[int]string{1: `["Constant", {"value": 0.25}]`},
		Visible:      opbuild.OneVisibleOutput, Shape: inferLeakyShape, Layouts: &graph.Layouts{FixedIn: []int{1}},
		BatchSplit: func(n *graph.Node, in, out []ndarray.Spec, train bool) *graph.BatchSplit {
			hasPerSampleSlopes := len(in) == 1 || alignSlopeShape(in[1].Shape, len(in[0].Shape))[0] > 1
			if hasPerSampleSlopes {
				return opbuild.SplitAllInputs(n, in, out, train)
			}
			return opbuild.SplitFirstInput(n, in, out, train)
		},
		InPlace:   selectByLeakyKind(opbuild.InPlaceFirst(nil), map[string][]graph.Alias{"prelu": nil}),
		Resources: selectByLeakyKind(nil, map[string][]graph.Resource{"rrelu": {graph.Random}}),
		Dense: opbuild.AddInt64Kernel(opbuild.NewFloatKernels(emitLeakyReLU), emitLeakyReLU,
			func(n *graph.Node) bool { return graph.AttrsOf[leakyAttrs](n).Kind == "prelu" }),
		Backward: &graph.Backward{
			Reads: selectByLeakyKind([]graph.BackwardInput{g, y}, map[string][]graph.BackwardInput{
				"prelu": {g, y, x, graph.In(1)}, "rrelu": {g, graph.Out(1), y}, "gelu": {g, x},
			}),
			InPlace:   selectByLeakyKind(opbuild.InPlaceFirst(nil), map[string][]graph.Alias{"prelu": opbuild.InPlaceSecondOutput(nil)}),
			Resources: opbuild.TempSpace, Dense: opbuild.NewFloatKernels(emitLeakyReLUGradient),
		},
	})
}

func getLeakyEpilogue(n *graph.Node) kernels.Activation[float64] {
	switch a := graph.AttrsOf[leakyAttrs](n); a.Kind {
	case "leaky":
		return kernels.Activation[float64]{Enabled: true, Op: kernels.LeakyRelu, P: a.Slope}
	case "gelu":
		return kernels.Activation[float64]{Enabled: true, Op: kernels.Gelu, P: a.Slope}
	}
	return kernels.Activation[float64]{}
}

func inferLeakyShape(s *graph.Shapes) error {
	if len(s.In) == 1 {
		return graph.SameShape(s)
	}
	s.Same(opbuild.FirstOperand, opbuild.FirstOperand)
	data, gamma := s.In[0], s.In[1]
	if !data.Known() {
		return nil
	}
	if err := opbuild.CheckRank(s, 0, 1, ndarray.MaxRank); err != nil {
		return err
	}
	if !gamma.Known() {
		s.SetIn(1, ndarray.Shape{data[min(1, len(data)-1)]})
		return nil
	}
	for axis, size := range alignSlopeShape(gamma, len(data)) {
		if size != 1 && (axis > 1 || axis >= len(data) || size != data[axis]) {
			return opbuild.NewShapeError("%s has shape %v, but %s of shape %v needs one slope, or one for each channel",
				s.Node.Inputs[1].Name(), gamma, s.Node.Inputs[0].Name(), data)
		}
	}
	return nil
}

// alignSlopeShape aligns prelu's gamma with data of the given rank. A vector maps to the channel axis.
func alignSlopeShape(gamma ndarray.Shape, rank int) ndarray.Shape {
	aligned := opbuild.PadRank(gamma, min(rank, 2))
	return opbuild.InsertAxes(aligned, len(aligned), opbuild.PadRank(nil, rank-len(aligned))...)
}

func alignSlopes(p *opbuild.Program, gamma opbuild.View) opbuild.View {
	rank := len(p.In[0].Shape)
	return gamma.Reshape(p.Layout.Physical(alignSlopeShape(gamma.Shape, rank)[:rank])...)
}

// The constants of selu, from Klambauer et al., "Self-Normalizing Neural Networks".
const (
	seluScale = 1.0507009873554804934193349852946
	seluAlpha = 1.6732632423543772848170429916717
)

var (
	prelu = elemfunc.NewBinary(func(x, slope float64) float64 {
		if x > 0 {
			return x
		}
		return x * slope
	}).WithBinaryKernel(kernels.PRelu).
		WithInt64(func(x, slope int64) int64 { return max(x, 0) + min(x, 0)*slope })
	// preluGradient takes the output's gradient, any value with the input's sign, and the slope.
	preluGradient = elemfunc.NewBinaryGradient(func(x, slope float64) float64 {
		if x > 0 {
			return 1
		}
		return slope
	}).WithScratchVector(func(v elemfunc.Vectors) {
		v.Binary(kernels.Sub, v.Scratch, elemfunc.One, v.C)
		v.Binary(kernels.ReluGrad, v.Scratch, v.Scratch, v.B)
		v.Binary(kernels.Add, v.Scratch, v.Scratch, v.C)
		v.Binary(kernels.Mul, v.Dst, v.A, v.Scratch)
	})
	slopeGradient = elemfunc.NewUnaryGradient(func(x float64) float64 { return min(x, 0) }).WithScratchVector(func(v elemfunc.Vectors) {
		kernels.ApplyUnary(v.Machine, kernels.Clip, v.Scratch, v.B, float32(math.Inf(-1)), 0)
		v.Binary(kernels.Mul, v.Dst, v.A, v.Scratch)
	})
	gelu         = elemfunc.NewUnary(func(x float64) float64 { return x * computeNormalCDF(x) }).WithUnaryKernel(kernels.Gelu, 0, 0)
	geluGradient = elemfunc.NewUnaryGradient(func(x float64) float64 {
		return computeNormalCDF(x) + x*math.Exp(-x*x/2)/(math.Sqrt2*math.SqrtPi)
	}).WithBinaryKernel(kernels.GeluGrad)
)

// computeNormalCDF is the cumulative distribution function of the standard normal distribution.
func computeNormalCDF(x float64) float64 { return 0.5 * math.Erfc(-x/math.Sqrt2) }

// getELUScales returns the factors of x for x > 0, and of exp(x)-1 for x <= 0, in elu or selu.
func (a *leakyAttrs) getELUScales() (positiveScale, negativeScale float64) {
	if a.Kind == "selu" {
		return seluScale, seluScale * seluAlpha
	}
	return 1, a.Slope
}

func emitLeakyReLU(p *opbuild.Program) {
	a, x, y := graph.AttrsOf[leakyAttrs](p.Node), p.Input(0), p.Output(0)
	switch a.Kind {
	case "leaky":
		p.EmitElementwise(prelu, y, x, p.NewConstant(a.Slope))
	case "prelu":
		p.EmitElementwise(prelu, y, x, alignSlopes(p, p.Input(1)))
	case "gelu":
		p.EmitElementwise(gelu, y, x)
	case "rrelu":
		slopes := p.Output(1)
		p.EmitBranch(opbuild.IsTraining,
			func() { random.EmitFill(p, slopes, opbuild.View{}, random.NewUniform(a.Lower, a.Upper)) },
			func() { p.EmitCopy(slopes, p.NewConstant((a.Lower+a.Upper)/2)) })
		p.EmitElementwise(prelu, y, x, slopes)
	default:
		positiveScale, negativeScale := a.getELUScales()
		p.EmitElementwise(elemfunc.NewUnary(func(x float64) float64 { return positiveScale*max(x, 0) + negativeScale*math.Expm1(min(x, 0)) }).
			WithScratchVector(func(v elemfunc.Vectors) {
				kernels.ApplyUnary(v.Machine, kernels.Clip, v.Scratch, v.A, float32(math.Inf(-1)), 0)
				v.Unary(kernels.Exp, v.Scratch, v.Scratch)
				v.Affine(v.Scratch, v.Scratch, negativeScale, -negativeScale)
				v.Unary(kernels.Relu, v.Dst, v.A)
				v.Affine(v.Dst, v.Dst, positiveScale, 0)
				v.Binary(kernels.Add, v.Dst, v.Dst, v.Scratch)
			}), y, x)
	}
}

func emitLeakyReLUGradient(p *opbuild.Program) {
	a, g := graph.AttrsOf[leakyAttrs](p.Node), p.Input(0)
	switch a.Kind {
	case "leaky":
		p.EmitElementwise(preluGradient, p.Output(0), g, p.Input(1), p.NewConstant(a.Slope))
	case "prelu":
		if p.IsRequested(0) {
			p.EmitElementwise(preluGradient, p.Output(0), g, p.Input(2), alignSlopes(p, p.Input(3)))
		}
		if p.IsRequested(1) {
			p.EmitSum(slopeGradient, alignSlopes(p, p.Output(1)), g, p.Input(2))
		}
	case "gelu":
		p.EmitElementwise(geluGradient, p.Output(0), g, p.Input(1))
	case "rrelu":
		p.EmitElementwise(preluGradient, p.Output(0), g, p.Input(2), p.Input(1))
	default:
		positiveScale, negativeScale := a.getELUScales()
		p.EmitElementwise(elemfunc.NewUnaryGradient(func(y float64) float64 {
			if y > 0 {
				return positiveScale
			}
			return y + negativeScale
		}).WithScratchVector(func(v elemfunc.Vectors) {
			kernels.ApplyUnary(v.Machine, kernels.Clip, v.Scratch, v.B, float32(math.Inf(-1)), 0)
			v.Binary(kernels.ReluGrad, v.Scratch2, elemfunc.One, v.B)
			v.Affine(v.Scratch2, v.Scratch2, positiveScale-negativeScale, negativeScale)
			v.Binary(kernels.Add, v.Scratch, v.Scratch, v.Scratch2)
			v.Binary(kernels.Mul, v.Dst, v.A, v.Scratch)
		}), p.Output(0), g, p.Input(1))
	}
}
