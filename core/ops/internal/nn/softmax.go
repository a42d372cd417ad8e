package nn

import (
	"math"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

type SoftmaxAttrs struct {
	Axis        int           `attr:"axis" default:"-1" doc:"The axis along which the probabilities sum to one."`
	Temperature *float64      `attr:"temperature" default:"None" doc:"The divisor of the input."`
	DType       ndarray.DType `attr:"dtype" default:"None" doc:"The type of the result; by default the input's."`
	UseLength   *bool         `attr:"use_length" default:"None" doc:"For softmax: whether a second input gives the valid length along the axis."`
}

type softmaxActivationAttrs struct {
	Mode string `attr:"mode" default:"instance" oneof:"instance channel" doc:"The normalized axis: the last axis, or each pixel's channels."`
}

// getSoftmaxParams returns a softmax node's axis, and the multiplier of its input.
func getSoftmaxParams(p *opbuild.Program) (kernels.Axis, float64) {
	a, scale := graph.AttrsOf[SoftmaxAttrs](p.Node), 1.0
	if a.Temperature != nil {
		scale /= *a.Temperature
	}
	return p.SplitAtAxis(p.In[0].Shape, a.Axis), scale
}

func getSoftminParams(p *opbuild.Program) (kernels.Axis, float64) {
	axis, scale := getSoftmaxParams(p)
	return axis, -scale
}

func getSoftmaxActivationParams(p *opbuild.Program) (kernels.Axis, float64) {
	if graph.AttrsOf[softmaxActivationAttrs](p.Node).Mode == "channel" {
		return p.SplitAtAxis(p.In[0].Shape, 1), 1
	}
	return p.SplitAtAxis(p.In[0].Shape, -1), 1
}

func registerSoftmax(registry *graph.Registry) {
	for _, s := range []struct {
		name, doc         string
		view              func(p *opbuild.Program) (kernels.Axis, float64)
		forward, gradient func(p *opbuild.Program, axis kernels.Axis, scale float64)
	}{
		{"softmax", "Turns scores into probabilities, in proportion to their exponentials.",
			getSoftmaxParams, EmitSoftmaxForward, emitSoftmaxGradient},
		{"softmin", "The softmax of the negated scores.", getSoftminParams, EmitSoftmaxForward, emitSoftmaxGradient},
		{"log_softmax", "The logarithm of the softmax, accurate for unlikely classes too.",
			getSoftmaxParams, emitLogSoftmaxForward, emitLogSoftmaxGradient},
	} {
		registry.MustAdd(&graph.Op{
			Name: s.name, Doc: s.doc, Attrs: SoftmaxAttrs{}, Inputs: getSoftmaxInputNames, Expand: expandSoftmaxWithLength,
			InPlace: opbuild.InPlaceFirst, Layouts: opbuild.AnyLayout,
			BatchSplit: opbuild.ExcludeBatchAxis(func(n *graph.Node) int { return graph.AttrsOf[SoftmaxAttrs](n).Axis }, opbuild.SplitAllInputs),
			Shape: func(s *graph.Shapes) error {
				_, err := opbuild.InferSameShapeWithAxis(s, graph.AttrsOf[SoftmaxAttrs](s.Node).Axis)
				return err
			},
			Type: func(t *graph.Types) error {
				return opbuild.InferResultType(t, graph.AttrsOf[SoftmaxAttrs](t.Node).DType)
			},
			FLOPs: opbuild.NewPerElementFLOPs(4), Dense: newSoftmaxKernels(s.view, s.forward),
			Backward: &graph.Backward{Reads: opbuild.ReadsGradientAndOutput, InPlace: opbuild.InPlaceFirstOrSecond,
				Dense: newSoftmaxKernels(s.view, s.gradient)},
		})
	}
	registry.MustAdd(&graph.Op{
		Name: "SoftmaxActivation", Doc: "The softmax along the last axis, or along the channels.",
		Attrs: softmaxActivationAttrs{}, Inputs: opbuild.DataInput, InPlace: opbuild.InPlaceFirst,
		Layouts: opbuild.AnyLayout, BatchSplit: opbuild.SplitFirstInput,
		Shape: func(s *graph.Shapes) error {
			s.Same(opbuild.FirstOperand, opbuild.FirstOperand)
			minRank := 1
			if graph.AttrsOf[softmaxActivationAttrs](s.Node).Mode == "channel" {
				minRank = 2
			}
			return opbuild.CheckRank(s, 0, minRank, ndarray.MaxRank)
		},
		FLOPs: opbuild.NewPerElementFLOPs(4), Dense: newSoftmaxKernels(getSoftmaxActivationParams, EmitSoftmaxForward),
		Backward: &graph.Backward{
			Reads: opbuild.ReadsGradientAndOutput, InPlace: opbuild.InPlaceFirst, Resources: opbuild.TempSpace,
			Dense: newSoftmaxKernels(getSoftmaxActivationParams, emitSoftmaxGradient),
		},
	})
}

func newSoftmaxKernels(
	getParams func(p *opbuild.Program) (kernels.Axis, float64), build func(p *opbuild.Program, axis kernels.Axis, scale float64),
) graph.Kernels {
	return opbuild.NewFloatKernels(func(p *opbuild.Program) {
		axis, scale := getParams(p)
		build(p, axis, scale)
	})
}

func EmitSoftmaxForward(p *opbuild.Program, axis kernels.Axis, scale float64) {
	EmitSoftmax(p, p.Output(0), p.Input(0), axis, scale)
}

func EmitSoftmax(p *opbuild.Program, dst, src opbuild.View, axis kernels.Axis, scale float64) {
	if dst.Size() > 0 {
		p.AddStep(p.SelectByDType(newSoftmaxStep[float32], newSoftmaxStep[float64])(dst, src, axis, scale))
	}
}

func newSoftmaxStep[T kernels.Float](dst, src opbuild.View, axis kernels.Axis, scale float64) opbuild.Step {
	return func(c *graph.Call) error {
		kernels.Softmax(c.Machine, dst.Values[T](c), src.Values[T](c), axis, T(scale))
		return nil
	}
}

func emitSoftmaxGradient(p *opbuild.Program, axis kernels.Axis, scale float64) {
	p.AddStep(p.SelectByDType(newSoftmaxGradientStep[float32], newSoftmaxGradientStep[float64])(p.Output(0), axis, scale))
}

func newSoftmaxGradientStep[T kernels.Float](dst opbuild.View, axis kernels.Axis, scale float64) opbuild.Step {
	return func(c *graph.Call) error {
		kernels.SoftmaxGrad(c.Machine, dst.Values[T](c), c.Input[T](0), c.Input[T](1), axis, T(scale))
		return nil
	}
}

func emitLogSoftmaxForward(p *opbuild.Program, axis kernels.Axis, scale float64) {
	EmitLogSoftmax(p, p.Output(0).SplitAtAxis(axis), p.Input(0).SplitAtAxis(axis), scale)
}

// EmitLogSoftmax normalizes along axis 1 of the rank-3 views x and y.
func EmitLogSoftmax(p *opbuild.Program, y, x opbuild.View, scale float64) {
	defer p.ReleaseTemps(p.TempOffset)
	logNormalizer := p.NewTemp(x.Shape.With(1, 1)...)
	if scale != 1 {
		p.EmitElementwise(elemfunc.NewAffine(scale, 0), y, x)
		x = y
	}
	p.EmitReduce(opbuild.MaxReducer, logNormalizer, x)
	p.EmitElementwise(elemfunc.Subtract, y, x, logNormalizer)
	p.EmitSum(elemfunc.Exp, logNormalizer, y)
	p.EmitElementwise(elemfunc.Log, logNormalizer, logNormalizer)
	p.EmitElementwise(elemfunc.Subtract, y, y, logNormalizer)
}

func emitLogSoftmaxGradient(p *opbuild.Program, axis kernels.Axis, scale float64) {
	g, total := p.Input(0).SplitAtAxis(axis), p.NewTemp(axis.Outer, 1, axis.Inner)
	p.EmitReduce(opbuild.SumReducer, total, g)
	p.EmitElementwise(elemfunc.NewTernary(func(g, y, total float64) float64 { return (g - math.Exp(y)*total) * scale }).WithScratchVector(func(v elemfunc.Vectors) {
		v.Unary(kernels.Exp, v.Scratch, v.B)
		v.Binary(kernels.Mul, v.Scratch, v.Scratch, v.C)
		v.Binary(kernels.Sub, v.Scratch, v.A, v.Scratch)
		v.Affine(v.Dst, v.Scratch, scale, 0)
	}), p.Output(0).SplitAtAxis(axis), g, p.Input(1).SplitAtAxis(axis), total)
}
