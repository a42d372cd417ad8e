package nn

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

const FusedBatchNormName = "_fused_batchnorm"

type FusedBatchNormAttrs struct {
	BatchNormAttrs
	Low  float64 `attr:"a_min" default:"0" doc:"The lower limit of the result."`
	High float64 `attr:"a_max" default:"inf" doc:"The upper limit of the result."`
	Clip bool    `attr:"clip" default:"False" doc:"Whether the activation is clip, which passes gradients at its limits too."`
}

func GetResidualView(p *opbuild.Program) opbuild.View {
	if len(p.In) <= 5 {
		return opbuild.View{}
	}
	return p.Input(5)
}

// EmitScaleShiftClip sets y to the activation of x*scale + shift, plus any residual.
func EmitScaleShiftClip(p *opbuild.Program, a *FusedBatchNormAttrs, y, x, scale, shift, residual opbuild.View) {
	p.AddStep(p.SelectByDType(newScaleShiftClipStep[float32], newScaleShiftClipStep[float64])(a,
		p.SplitAtAxis(x.Shape, a.Axis), y, x, scale, shift, residual))
}

func newScaleShiftClipStep[T kernels.Float](a *FusedBatchNormAttrs, axis kernels.Axis, y, x, scale, shift, residual opbuild.View) opbuild.Step {
	activation := kernels.Activation[T]{Enabled: true, Op: kernels.Relu, P: T(a.Low), Q: T(a.High)}
	if a.Clip {
		activation.Op = kernels.Clip
	}
	return func(c *graph.Call) error {
		kernels.ScaleShiftFused(c.Machine, y.Values[T](c), x.Values[T](c), scale.Values[T](c), shift.Values[T](c),
			residual.Values[T](c), activation, axis)
		return nil
	}
}
