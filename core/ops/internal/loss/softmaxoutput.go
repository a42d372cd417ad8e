package loss

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/nn"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

type softmaxOutputAttrs struct {
	Scale         float64 `attr:"grad_scale" default:"1" doc:"The multiplier of the gradient."`
	IgnoreLabel   float64 `attr:"ignore_label" default:"-1" doc:"The label that use_ignore excludes."`
	MultiOutput   bool    `attr:"multi_output" default:"False" doc:"Whether the classes are the channels, with a label for each pixel."`
	UseIgnore     bool    `attr:"use_ignore" default:"False" doc:"Whether examples labelled ignore_label get no gradient."`
	PreserveShape bool    `attr:"preserve_shape" default:"False" doc:"Whether the classes are the last axis, and not all but the first."`
	Normalization string  `attr:"normalization" default:"null" oneof:"null batch valid" doc:"The divisor of the gradient: none, the batch size, or the count of labels other than ignore_label."`
	OutGrad       bool    `attr:"out_grad" default:"False" doc:"Whether the gradient is multiplied by the output, as MXNet 1.5 does."`
	Smoothing     float64 `attr:"smooth_alpha" default:"0" min:"0" doc:"The label smoothing: the probability that is spread over the other classes."`
}

func (a *softmaxOutputAttrs) Validate() error {
	return opbuild.CheckFraction("smooth_alpha", a.Smoothing)
}

func (a *softmaxOutputAttrs) classAxis(data ndarray.Shape) kernels.Axis {
	switch {
	case a.MultiOutput:
		return opbuild.SplitAtAxis(data, new(1))
	case a.PreserveShape:
		return opbuild.SplitAtAxis(data, new(-1))
	}
	return kernels.Axis{Outer: data[0], Len: data[1:].Size(), Inner: 1}
}

var dataAndLabel = graph.Always("data", "label")

func registerSoftmaxOutput(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: "SoftmaxOutput", Aliases: []string{"Softmax"},
		Doc: "A loss layer. It returns the softmax, and its gradient is that of the cross-entropy with label, " +
			"which holds class indices or probabilities.",
		Attrs: softmaxOutputAttrs{}, Inputs: dataAndLabel, Labels: []int{1},
		IndexRange: func(n *graph.Node, in []ndarray.Spec) int {
			return graph.AttrsOf[softmaxOutputAttrs](n).classAxis(in[0].Shape).Len
		},
		Shape: inferSoftmaxOutputShape, InPlace: opbuild.InPlaceFirst, KeepOutput: true, FLOPs: opbuild.NewPerElementFLOPs(4),
		Dense: opbuild.NewFloatKernels(func(p *opbuild.Program) {
			nn.EmitSoftmaxForward(p, graph.AttrsOf[softmaxOutputAttrs](p.Node).classAxis(p.In[0].Shape), 1)
		}),
		Backward: &graph.Backward{
			Reads: graph.Always(graph.Out(0), graph.In(1)), InPlace: opbuild.InPlaceFirst, Resources: opbuild.TempSpace,
			Dense: opbuild.NewFloatKernels(emitSoftmaxOutputGradient),
		},
	})
}

func inferSoftmaxOutputShape(s *graph.Shapes) error {
	a := graph.AttrsOf[softmaxOutputAttrs](s.Node)
	s.Same(opbuild.FirstOperand, opbuild.FirstOperand)
	data, label := s.In[0], s.In[1]
	minRank := 1
	if a.MultiOutput {
		minRank = 2
	}
	if err := opbuild.CheckRank(s, 0, minRank, ndarray.MaxRank); err != nil || !data.Known() {
		return err
	}
	classes := a.classAxis(data)
	switch {
	case label.Equal(data), len(label) > 0 && label[0] == data[0] && label.Size() == classes.Outer*classes.Inner:
	case a.MultiOutput && label.HasRank() && len(label) == len(data)-1:
		s.SetIn(1, opbuild.RemoveAxis(data, 1))
	case a.MultiOutput:
		s.SetIn(1, ndarray.Shape{classes.Outer, classes.Inner})
	case len(data) == 1 && !a.PreserveShape:
		s.SetIn(1, data)
	default:
		s.SetIn(1, opbuild.EnsureRankOne(slices.Clone(data[:len(data)-1])))
	}
	return nil
}

func emitSoftmaxOutputGradient(p *opbuild.Program) {
	a, y, labels := graph.AttrsOf[softmaxOutputAttrs](p.Node), p.Input(0), p.Input(1)
	switch classes := a.classAxis(y.Shape); {
	case !p.IsRequested(0) || y.Size() == 0:
	case labels.Shape.Equal(y.Shape):
		p.EmitElementwise(elemfunc.NewBinary(func(y, label float64) float64 {
			if a.OutGrad {
				return (y - label) * a.Scale * y
			}
			return (y - label) * a.Scale
		}), p.Output(0), y, labels)
	case labels.Size() != classes.Outer*classes.Inner:
		p.Err = opbuild.NewShapeError("the label has shape %v, but data of shape %v holds %d examples of %d classes",
			labels.Shape, y.Shape, classes.Outer, classes.Len).
			WithHint("flatten the data, or set multi_output or preserve_shape")
	default:
		p.AddStep(p.SelectByDType(newCrossEntropyGradientStep[float32], newCrossEntropyGradientStep[float64])(a, classes))
	}
	p.EmitZero(1)
}

// gradientDivisor returns the normalization constant. valid is the count of labels other than ignore_label.
func (a *softmaxOutputAttrs) gradientDivisor(classes kernels.Axis, valid int) int {
	switch a.Normalization {
	case "valid":
		return max(valid, 1)
	case "batch":
		return classes.Outer * classes.Inner
	}
	return classes.Inner
}

// newCrossEntropyGradientStep writes the scaled difference between the probabilities and the one-hot labels. As in
// MXNet, a label that is out of range matches no class.
func newCrossEntropyGradientStep[T kernels.Float](a *softmaxOutputAttrs, classes kernels.Axis) opbuild.Step {
	onValue, offValue, ignored := T(1), T(0), int(a.IgnoreLabel)
	if a.Smoothing > 0 && !a.MultiOutput && classes.Len > 1 {
		onValue, offValue = T(1-a.Smoothing), T(a.Smoothing/float64(classes.Len-1))
	}
	return func(c *graph.Call) error {
		y, labels, dx, valid := c.Input[T](0), c.Input[T](1), c.Output[T](0), 0
		for _, label := range labels {
			if int(label) != ignored {
				valid++
			}
		}
		scale := T(a.Scale / float64(a.gradientDivisor(classes, valid)))
		if !a.OutGrad {
			kernels.ApplyUnary(c.Machine, kernels.Affine, dx, y, scale, -offValue*scale)
		}
		for i, label := range labels {
			first, class := opbuild.GetLineOffset(classes, i, classes.Len), int(label)
			switch {
			case a.UseIgnore && class == ignored:
				for k := range classes.Len {
					dx[first+k*classes.Inner] = 0
				}
			case a.OutGrad:
				for k := range classes.Len {
					offset, target := first+k*classes.Inner, offValue
					if k == class {
						target = onValue
					}
					dx[offset] = (y[offset] - target) * scale * y[offset]
				}
			case class >= 0 && class < classes.Len:
				dx[first+class*classes.Inner] -= (onValue - offValue) * scale
			}
		}
		return nil
	}
}
