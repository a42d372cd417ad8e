package elementwise

import (
	"math"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

// ActivationAttrs are the attributes of Activation.
type ActivationAttrs struct {
	Kind string `attr:"act_type" oneof:"relu sigmoid softrelu softsign tanh log_sigmoid mish" doc:"The function; softrelu is log(1+exp(x))."`
}

// ClipAttrs are the attributes of clip.
type ClipAttrs struct {
	Min ndarray.Scalar `attr:"a_min" doc:"The lower limit."`
	Max ndarray.Scalar `attr:"a_max" doc:"The upper limit."`
}

// HardSigmoidAttrs are the attributes of hard_sigmoid.
type HardSigmoidAttrs struct {
	Alpha float64 `attr:"alpha" default:"0.2" doc:"The slope."`
	Beta  float64 `attr:"beta" default:"0.5" doc:"The value at zero."`
}

type smoothL1Attrs struct {
	Sigma float64 `attr:"scalar" default:"1" doc:"How sharply the loss turns from quadratic to linear."`
}

// activationKind is one act_type of Activation.
type activationKind struct {
	// The inputs of gradient are the output's gradient, the output and the input.
	forward, gradient Rule
	epilogue          kernels.Activation[float64]
}

var activationKinds = map[string]activationKind{
	"relu": {NewRule(elemfunc.ReLU, 0), NewRule(elemfunc.ReLUGradient, 0, 1),
		kernels.Activation[float64]{Enabled: true, Op: kernels.Relu}},
	"sigmoid": {NewRule(elemfunc.Sigmoid, 0), NewRule(elemfunc.SigmoidGradient, 0, 1),
		kernels.Activation[float64]{Enabled: true, Op: kernels.Sigmoid}},
	"tanh": {NewRule(elemfunc.Tanh, 0), NewRule(elemfunc.TanhGradient, 0, 1),
		kernels.Activation[float64]{Enabled: true, Op: kernels.Tanh}},
	"softsign": {forward: NewRule(elemfunc.Softsign, 0), gradient: NewRule(elemfunc.SoftsignGradient, 0, 2)},
	"softrelu": {forward: NewRule(softrelu, 0), gradient: NewRule(softreluGradient, 0, 2)},
}

var (
	softrelu = elemfunc.NewUnary(func(x float64) float64 { return max(x, 0) + math.Log1p(math.Exp(-math.Abs(x))) }).
			WithScratchVector(func(v elemfunc.Vectors) {
			v.Unary(kernels.Abs, v.Scratch, v.A)
			v.Unary(kernels.Negate, v.Scratch, v.Scratch)
			v.Unary(kernels.Exp, v.Scratch, v.Scratch)
			v.Unary(kernels.Relu, v.Dst, v.A)
			v.Affine(v.Scratch2, v.Scratch, 1, 1)
			v.Affine(v.Scratch2, v.Scratch2, 1, -1)
			v.Binary(kernels.Sub, v.Scratch, v.Scratch, v.Scratch2) // the rounding error of adding 1
			v.Binary(kernels.Add, v.Dst, v.Dst, v.Scratch)
			v.Affine(v.Scratch2, v.Scratch2, 1, 1)
			v.Unary(kernels.Log, v.Scratch2, v.Scratch2)
			v.Binary(kernels.Add, v.Dst, v.Dst, v.Scratch2)
		})
	softreluGradient = elemfunc.NewUnaryGradient(func(x float64) float64 { return elemfunc.Sigmoid.Float(x, 0, 0) }).WithScratchVector(func(v elemfunc.Vectors) {
		v.Unary(kernels.Sigmoid, v.Scratch, v.B)
		v.Binary(kernels.Mul, v.Dst, v.A, v.Scratch)
	})
)

func getActivationFunc(n *graph.Node) (elemfunc.Func, []int) {
	return activationKinds[graph.AttrsOf[ActivationAttrs](n).Kind].forward(n)
}

func getActivationGradient(n *graph.Node) (elemfunc.Func, []int) {
	return activationKinds[graph.AttrsOf[ActivationAttrs](n).Kind].gradient(n)
}

func registerActivation(registry *graph.Registry) {
	op := NewUnaryOp("Activation", "Applies an activation function to each element.", getActivationFunc)
	op.Attrs, op.Expand, op.CompressActivation = ActivationAttrs{}, expandDecomposedActivation, compressReLUActivation
	op.Activation = func(n *graph.Node) kernels.Activation[float64] {
		return activationKinds[graph.AttrsOf[ActivationAttrs](n).Kind].epilogue
	}
	op.Backward = &graph.Backward{
		Reads: func(n *graph.Node) []graph.BackwardInput {
			reads := []graph.BackwardInput{graph.Grad(0), graph.Out(0), graph.In(0)}
			if graph.AttrsOf[ActivationAttrs](n).Kind == "relu" {
				return reads[:2]
			}
			return reads
		},
		InPlace: opbuild.InPlaceFirst, Dense: Rule(getActivationGradient).DenseKernels(),
	}
	registry.MustAdd(op)

	op = NewUnaryOp("clip", "Limits each element to the range from a_min to a_max.", getClipFunc)
	op.Attrs, op.InPlace = ClipAttrs{}, nil
	op.Activation = func(n *graph.Node) kernels.Activation[float64] {
		a := graph.AttrsOf[ClipAttrs](n)
		return kernels.Activation[float64]{Enabled: true, Op: kernels.Clip, P: a.Min.Float64(), Q: a.Max.Float64()}
	}
	op.Sparse = opbuild.NewSparseRule(opbuild.RestrictCases(func(n *graph.Node) bool {
		a := graph.AttrsOf[ClipAttrs](n)
		return a.Min.Float64() <= 0 && a.Max.Float64() >= 0
	}, opbuild.ParseCases("r>r c>c", Rule(getClipFunc).StructurePreservingKernels(0))))
	op.Backward = &graph.Backward{Reads: opbuild.ReadsGradientAndInput, Dense: Rule(getClipGradient).DenseKernels()}
	registry.MustAdd(op)

	op = NewUnaryOp("hard_sigmoid", "Computes alpha*x + beta, limited to the range from 0 to 1.", getHardSigmoidFunc)
	op.Attrs = HardSigmoidAttrs{}
	// MXNet declares this alias an identity, and so can overwrite a gradient that still has consumers.
	op.Backward = &graph.Backward{
		Reads: opbuild.ReadsGradientAndInput, InPlace: opbuild.InPlaceFirst, Dense: Rule(getHardSigmoidGradient).DenseKernels(),
	}
	registry.MustAdd(op)

	op = NewUnaryOp("smooth_l1", "The Huber loss: quadratic within 1/scalar² of zero, and linear beyond.", getSmoothL1Func)
	op.Attrs = smoothL1Attrs{}
	op.Backward = &graph.Backward{
		Reads: opbuild.ReadsGradientAndInput, InPlace: opbuild.InPlaceFirstOrSecond, Dense: Rule(getSmoothL1Gradient).DenseKernels(),
	}
	registry.MustAdd(op)

	divideKernels := opbuild.NewFloatKernels(func(p *opbuild.Program) {
		shape := opbuild.EnsureRankOne(p.In[0].Shape)
		p.EmitElementwise(elemfunc.NewAffine(1/math.Sqrt(float64(shape[len(shape)-1])), 0), p.Output(0), p.Input(0))
	})
	registry.MustAdd(&graph.Op{
		Name: "_contrib_div_sqrt_dim", Doc: "Divides by the square root of the last axis's size, as attention does.",
		Inputs: opbuild.DataInput, Shape: graph.SameShape, InPlace: opbuild.InPlaceFirst, BatchSplit: opbuild.SplitFirstInput,
		Dense: divideKernels,
		Grad:  opbuild.NewDelegatingGrad("_contrib_div_sqrt_dim"),
	})
}

func getClipFunc(n *graph.Node) (elemfunc.Func, []int) {
	a := *graph.AttrsOf[ClipAttrs](n)
	return elemfunc.NewClip(a.Min.Float64(), a.Max.Float64()).
		WithInt64(func(x, _ int64) int64 { return min(max(x, a.Min.Int64()), a.Max.Int64()) }), opbuild.FirstOperand
}

func getClipGradient(n *graph.Node) (elemfunc.Func, []int) {
	a := graph.AttrsOf[ClipAttrs](n)
	low, high := a.Min.Float64(), a.Max.Float64()
	return elemfunc.NewBinary(func(g, x float64) float64 {
		if x < low || x > high {
			return 0
		}
		return g
	}).WithScratchVector(func(v elemfunc.Vectors) {
		kernels.ApplyUnary(v.Machine, kernels.Clip, v.Scratch, v.B, float32(low), float32(high))
		v.Binary(kernels.Sub, v.Scratch, v.Scratch, v.B)
		v.Unary(kernels.Abs, v.Scratch, v.Scratch)
		v.Binary(kernels.ReluGrad, v.Scratch, v.A, v.Scratch) // the gradient where x was clipped
		v.Binary(kernels.Sub, v.Dst, v.A, v.Scratch)
	}), []int{0, 1}
}

func getHardSigmoidFunc(n *graph.Node) (elemfunc.Func, []int) {
	a := *graph.AttrsOf[HardSigmoidAttrs](n)
	return elemfunc.NewUnary(func(x float64) float64 { return min(max(a.Alpha*x+a.Beta, 0), 1) }).WithVector(func(v elemfunc.Vectors) {
		v.Affine(v.Dst, v.A, a.Alpha, a.Beta)
		kernels.ApplyUnary(v.Machine, kernels.Clip, v.Dst, v.Dst, 0, 1)
	}), opbuild.FirstOperand
}

func getHardSigmoidGradient(n *graph.Node) (elemfunc.Func, []int) {
	a := *graph.AttrsOf[HardSigmoidAttrs](n)
	return elemfunc.NewUnaryGradient(func(x float64) float64 {
		if y := a.Alpha*x + a.Beta; y > 0 && y < 1 {
			return a.Alpha
		}
		return 0
	}).WithScratchVector(func(v elemfunc.Vectors) {
		v.Affine(v.Scratch, v.B, a.Alpha, a.Beta)
		v.Binary(kernels.SigmoidGrad, v.Scratch, elemfunc.One, v.Scratch) // y(1-y), which is positive between 0 and 1
		v.Binary(kernels.ReluGrad, v.Dst, v.A, v.Scratch)
		v.Affine(v.Dst, v.Dst, a.Alpha, 0)
	}), []int{0, 1}
}

func getSmoothL1Func(n *graph.Node) (elemfunc.Func, []int) {
	s := math.Pow(graph.AttrsOf[smoothL1Attrs](n).Sigma, 2)
	return elemfunc.NewUnary(func(x float64) float64 {
		if math.Abs(x) > 1/s {
			return math.Abs(x) - 0.5/s
		}
		return 0.5 * x * x * s
	}), opbuild.FirstOperand
}

func getSmoothL1Gradient(n *graph.Node) (elemfunc.Func, []int) {
	s := math.Pow(graph.AttrsOf[smoothL1Attrs](n).Sigma, 2)
	return elemfunc.NewUnaryGradient(func(x float64) float64 { return max(-1, min(x*s, 1)) }), []int{0, 1}
}
