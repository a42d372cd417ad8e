package nn

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ops/internal/elementwise"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/random"
)

type DropoutAttrs struct {
	P        float64 `attr:"p" default:"0.5" min:"0" doc:"The probability of dropping an element."`
	Mode     string  `attr:"mode" default:"training" oneof:"training always" doc:"Whether inference drops elements too."`
	Axes     []int   `attr:"axes" default:"()" doc:"The axes along which elements are kept or dropped together."`
	CuDNNOff *bool   `attr:"cudnn_off" default:"False" doc:"Has no effect."`
}

func (a *DropoutAttrs) Validate() error { return opbuild.CheckFraction("p", a.P) }

func registerDropout(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: "Dropout", Doc: "In training, zeroes a random fraction p of the elements and scales the rest by 1/(1-p).",
		Attrs: DropoutAttrs{}, Inputs: opbuild.DataInput, Outputs: graph.Always("output", "mask"), Visible: opbuild.OneVisibleOutput,
		Shape: inferDropoutShape, InPlace: opbuild.InPlaceFirst, Layouts: opbuild.AnyLayout, KeepOutput: true,
		Resources: func(n *graph.Node) []graph.Resource {
			if graph.AttrsOf[DropoutAttrs](n).P > 0 {
				return opbuild.ParallelRandom(n)
			}
			return nil
		},
		FLOPs: opbuild.NewPerElementFLOPs(1), Dense: opbuild.NewFloatKernels(emitDropout),
		Backward: &graph.Backward{
			Reads: graph.Always(graph.Grad(0), graph.Out(1)), InPlace: opbuild.InPlaceFirst,
			Dense: elementwise.NewRule(elemfunc.Multiply, 0, 1).DenseKernels(),
		},
	})
}

func inferDropoutShape(s *graph.Shapes) error {
	if s.Same(opbuild.FirstOperand, opbuild.FirstOperand); !s.In[0].HasRank() {
		return nil
	}
	shared, err := opbuild.ResolveAxes(s.In[0], "axes", graph.AttrsOf[DropoutAttrs](s.Node).Axes)
	if err == nil {
		s.SetOut(1, opbuild.CollapseAxes(s.In[0], shared))
	}
	return err
}

func emitDropout(p *opbuild.Program) {
	a, x, y := graph.AttrsOf[DropoutAttrs](p.Node), p.Input(0), p.Output(0)
	p.EmitBranch(func(mode graph.Mode) bool { return a.P > 0 && (mode.Train || a.Mode == "always") }, func() {
		if !p.IsRequested(1) && p.Out[1].Shape.Equal(x.Shape) {
			random.EmitFill(p, y, x, random.Distribution{DropRate: a.P})
			return
		}
		mask := p.Output(1)
		random.EmitFill(p, mask, opbuild.View{}, random.Distribution{DropRate: a.P})
		p.EmitElementwise(elemfunc.Multiply, y, x, mask)
	}, func() {
		if p.IsRequested(1) {
			p.EmitCopy(p.Output(1), p.NewConstant(1))
		}
		if p.Requests[0] != graph.InPlace {
			p.EmitCopy(y, x)
		}
	})
}
