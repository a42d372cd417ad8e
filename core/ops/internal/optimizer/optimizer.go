// Package optimizer holds the weight-update operators.
package optimizer

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

type rateAttrs struct {
	Rate float64 `attr:"lr" doc:"The learning rate."`
}

// gradientAttrs holds the gradient preprocessing that every optimizer has.
type gradientAttrs struct {
	Decay   float64 `attr:"wd" default:"0" doc:"The weight decay coefficient."`
	Rescale float64 `attr:"rescale_grad" default:"1" doc:"The multiplier of the gradient, applied before clipping."`
	Clip    float64 `attr:"clip_gradient" default:"-1" doc:"The limit on the gradient's magnitude; none if negative."`
}

type lazyAttrs struct {
	Lazy bool `attr:"lazy_update" default:"True" doc:"Whether a row_sparse gradient changes only the rows that it stores."`
}

type sgdAttrs struct {
	rateAttrs
	gradientAttrs
	lazyAttrs
}

type nagAttrs struct {
	rateAttrs
	Momentum float64 `attr:"momentum" default:"0" doc:"The decay rate of the momentum."`
	gradientAttrs
}

type momentumAttrs struct {
	nagAttrs
	lazyAttrs
}

type adamAttrs struct {
	rateAttrs
	Beta1   float64 `attr:"beta1" default:"0.9" doc:"The decay rate of the first moment."`
	Beta2   float64 `attr:"beta2" default:"0.999" doc:"The decay rate of the second moment."`
	Epsilon float64 `attr:"epsilon" default:"1e-08" doc:"The constant added to the square root, to avoid division by zero."`
	gradientAttrs
	lazyAttrs
}

type ftrlAttrs struct {
	rateAttrs
	L1   float64 `attr:"lamda1" default:"0.01" doc:"The strength of the L1 penalty."`
	Beta float64 `attr:"beta" default:"1" doc:"The smoothing term of the per-weight learning rate."`
	gradientAttrs
}

type rmsPropAttrs struct {
	rateAttrs
	Gamma   float64 `attr:"gamma1" default:"0.95" doc:"The decay rate of the second moment."`
	Epsilon float64 `attr:"epsilon" default:"1e-08" doc:"The constant added under the square root, to avoid division by zero."`
	gradientAttrs
	ClipWeights float64 `attr:"clip_weights" default:"-1" doc:"The limit on the weights' magnitude; none if negative."`
}

type adaGradAttrs struct {
	rateAttrs
	Epsilon float64 `attr:"epsilon" default:"1e-07" doc:"The constant added under the square root, to avoid division by zero."`
	gradientAttrs
}

// Register adds the package's operators to registry.
func Register(registry *graph.Registry) {
	registry.MustAdd(newUpdateOp("sgd_update", "Takes a step of gradient descent.", sgdAttrs{}, buildSGD, "dr>d rr>r"))
	momentum := newUpdateOp("sgd_mom_update", "Takes a step of gradient descent with momentum.",
		momentumAttrs{}, buildSGDMomentum, "drd>d rrd>r rrr>r", "mom")
	momentum.ResourcesFor = func(n *graph.Node, _ ndarray.Device, dispatch graph.Dispatch) []graph.Resource {
		if dispatch != graph.SparseDispatch {
			return nil
		}
		return opbuild.TempSpace(n)
	}
	registry.MustAdd(momentum)
	registry.MustAdd(newUpdateOp("nag_mom_update", "Takes a step with Nesterov's momentum.", nagAttrs{}, buildNesterov, "", "mom"))
	op := newUpdateOp("adam_update", "Takes a step of Adam. lr must include the bias correction.",
		adamAttrs{}, buildAdam, "drdd>d rrdd>r rrrr>r", "mean", "var")
	op.Resources = opbuild.TempSpace
	registry.MustAdd(op)
	registry.MustAdd(newUpdateOp("ftrl_update", "Takes a step of FTRL-Proximal, which makes many weights exactly zero.",
		ftrlAttrs{}, buildFTRL, "rrrr>r", "z", "n"))
	registry.MustAdd(newUpdateOp("rmsprop_update", "Takes a step of RMSProp.", rmsPropAttrs{}, buildRMSProp, "", "n"))
	registry.MustAdd(newUpdateOp("_sparse_adagrad_update",
		"Takes a step of AdaGrad. Without weight decay, a row_sparse gradient changes only the rows that it stores.",
		adaGradAttrs{}, buildAdaGrad, "drd>d rrr>r", "history"))
}

// newUpdateOp returns the record of an update operator, which outputs the new weight and mutates its states.
func newUpdateOp(name, doc string, attrs any, build func(n *graph.Node, u *updateProgram), patterns string, states ...string) *graph.Op {
	kernels := opbuild.NewFloatKernels(func(p *opbuild.Program) {
		u := &updateProgram{lazy: true}
		if build(p.Node, u); p.In[1].Storage == ndarray.Dense {
			emitDenseUpdate(p, u)
		} else {
			emitSparseUpdate(p, u)
		}
	})
	return &graph.Op{
		Name: name, Doc: doc, Attrs: attrs, Inputs: graph.Always(append([]string{"weight", "grad"}, states...)...),
		Mutates: sliceutil.Iota(2 + len(states))[2:], Shape: graph.SameShape, InPlace: opbuild.InPlaceFirst,
		FLOPs: opbuild.NewPerElementFLOPs(4 + 4*len(states)), Dense: kernels,
		Sparse: opbuild.NewSparseRule(opbuild.ParseCases(patterns, kernels)),
	}
}

// preprocessGradient returns the register that holds the gradient, rescaled, with decay times the weight added, and clipped.
func (u *updateProgram) preprocessGradient(a gradientAttrs, decay float64) register {
	g := rawGradient
	if decay != 0 {
		g = u.set(gradient, elemfunc.NewWeightedSum(a.Rescale, decay), g, oldWeight)
	} else if a.Rescale != 1 {
		g = u.set(gradient, elemfunc.NewAffine(a.Rescale, 0), g)
	}
	if a.Clip >= 0 {
		g = u.set(gradient, elemfunc.NewClip(-a.Clip, a.Clip), g)
	}
	return g
}

func buildSGD(n *graph.Node, u *updateProgram) {
	a := graph.AttrsOf[sgdAttrs](n)
	u.lazy = a.Lazy
	u.set(newWeight, elemfunc.NewWeightedSum(1-a.Rate*a.Decay, -a.Rate), oldWeight, u.preprocessGradient(a.gradientAttrs, 0))
}

func buildSGDMomentum(n *graph.Node, u *updateProgram) {
	a := graph.AttrsOf[momentumAttrs](n)
	u.lazy = a.Lazy
	u.set(firstState, elemfunc.NewWeightedSum(a.Momentum, -a.Rate), firstState, u.preprocessGradient(a.gradientAttrs, 0))
	if a.Decay != 0 {
		u.set(firstState, elemfunc.NewWeightedSum(1, -a.Rate*a.Decay), firstState, oldWeight)
	}
	u.set(newWeight, elemfunc.Add, oldWeight, firstState)
}

func buildNesterov(n *graph.Node, u *updateProgram) {
	a := graph.AttrsOf[nagAttrs](n)
	g := u.preprocessGradient(a.gradientAttrs, 0)
	u.set(firstState, elemfunc.NewWeightedSum(a.Momentum, 1), firstState, u.set(temporary, elemfunc.NewWeightedSum(1, a.Decay), g, oldWeight))
	u.set(newWeight, elemfunc.NewWeightedSum(1, -a.Rate), oldWeight, u.set(temporary, elemfunc.NewWeightedSum(a.Momentum, 1), firstState, g))
}

func buildAdam(n *graph.Node, u *updateProgram) {
	a := graph.AttrsOf[adamAttrs](n)
	u.lazy = a.Lazy
	g := u.preprocessGradient(a.gradientAttrs, a.Decay)
	u.set(firstState, elemfunc.NewWeightedSum(a.Beta1, 1-a.Beta1), firstState, g)
	u.set(secondState, elemfunc.NewWeightedSum(a.Beta2, 1-a.Beta2), secondState, u.set(temporary, elemfunc.Square, g))
	u.set(temporary, elemfunc.NewAffine(1, a.Epsilon), u.set(temporary, elemfunc.Sqrt, secondState))
	u.set(newWeight, elemfunc.NewWeightedSum(1, -a.Rate), oldWeight, u.set(temporary, elemfunc.Divide, firstState, temporary))
}

func buildFTRL(n *graph.Node, u *updateProgram) {
	a := graph.AttrsOf[ftrlAttrs](n)
	g, z, squares := u.preprocessGradient(a.gradientAttrs, 0), firstState, secondState
	u.set(z, elemfunc.NewWeightedSum(1, 1/a.Rate), z, u.set(temporary, elemfunc.Multiply,
		u.set(temporary, elemfunc.Sqrt, squares), oldWeight))
	u.set(z, elemfunc.Add, z, g)
	u.set(squares, elemfunc.Add, squares, u.set(temporary, elemfunc.Square, g))
	root := u.set(gradient, elemfunc.Sqrt, squares)
	u.set(z, elemfunc.NewWeightedSum(1, -1/a.Rate), z, u.set(temporary, elemfunc.Multiply, root, oldWeight))
	u.set(temporary, elemfunc.Subtract, u.set(temporary, elemfunc.NewClip(-a.L1, a.L1), z), z)
	u.set(newWeight, divideUnlessZero, temporary, u.set(root, elemfunc.NewAffine(1/a.Rate, a.Beta/a.Rate+a.Decay), root))
}

// divideUnlessZero is a/b for b > 0, and 0 for b = 0. b must not be negative.
var divideUnlessZero = elemfunc.NewBinary(func(a, b float64) float64 {
	if b <= 0 {
		return 0
	}
	return a / b
}).WithScratchVector(func(v elemfunc.Vectors) {
	v.Binary(kernels.Div, v.Scratch, v.A, v.B)
	v.Binary(kernels.ReluGrad, v.Scratch, v.Scratch, v.B)
	kernels.ApplyUnary(v.Machine, kernels.Clip, v.Scratch2, v.B, 0, 0) // NaN where b is, and otherwise 0
	v.Binary(kernels.Add, v.Dst, v.Scratch, v.Scratch2)
})

func buildRMSProp(n *graph.Node, u *updateProgram) {
	a := graph.AttrsOf[rmsPropAttrs](n)
	g := u.preprocessGradient(a.gradientAttrs, a.Decay)
	u.set(firstState, elemfunc.NewWeightedSum(a.Gamma, 1-a.Gamma), firstState, u.set(temporary, elemfunc.Square, g))
	u.set(temporary, elemfunc.Divide, g, u.set(temporary, elemfunc.NewSqrt(a.Epsilon), firstState))
	if u.set(newWeight, elemfunc.NewWeightedSum(1, -a.Rate), oldWeight, temporary); a.ClipWeights >= 0 {
		u.set(newWeight, elemfunc.NewClip(-a.ClipWeights, a.ClipWeights), newWeight)
	}
}

func buildAdaGrad(n *graph.Node, u *updateProgram) {
	a := graph.AttrsOf[adaGradAttrs](n)
	u.lazy = a.Decay == 0
	g := u.preprocessGradient(a.gradientAttrs, 0)
	u.set(firstState, elemfunc.Add, firstState, u.set(temporary, elemfunc.Square, g))
	u.set(temporary, elemfunc.Divide, g, u.set(temporary, elemfunc.NewSqrt(a.Epsilon), firstState))
	u.set(newWeight, elemfunc.NewWeightedSum(1-a.Rate*a.Decay, -a.Rate), oldWeight, temporary)
}
