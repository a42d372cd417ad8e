package tensor

import (
	"math"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

type arangeLikeAttrs struct {
	Start  ndarray.Scalar `attr:"start" default:"0" doc:"The first value."`
	Step   ndarray.Scalar `attr:"step" default:"1" doc:"The difference between values."`
	Repeat int            `attr:"repeat" default:"1" min:"1" doc:"How many times each value appears."`
	Axis   *int           `attr:"axis" default:"None" doc:"The axis whose size the result has; None for the whole shape."`
	Device string         `attr:"ctx" default:"" doc:"Has no effect."`
}

func registerArangeLike(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: "_contrib_arange_like", Aliases: []string{"_npx_arange_like"},
		Doc:   "Makes as many evenly spaced values as an array or one of its axes has.",
		Attrs: arangeLikeAttrs{}, Inputs: opbuild.DataInput, SpecOnlyInputs: opbuild.FirstOperand, Grad: graph.ZeroGrad,
		Shape: opbuild.NewDataShapeRule(func(n *graph.Node, data ndarray.Shape) (ndarray.Shape, error) {
			a := graph.AttrsOf[arangeLikeAttrs](n)
			if a.Axis == nil {
				return data, nil
			}
			axis, err := opbuild.ResolveAxis(data, "axis", *a.Axis)
			if err != nil {
				return nil, err
			}
			return data[axis : axis+1 : axis+1], nil
		}),
		Dense: opbuild.NewNumericKernels(func(p *opbuild.Program) {
			a := graph.AttrsOf[arangeLikeAttrs](p.Node)
			emitRange(p, a.Start, a.Step, a.Repeat)
		}),
	})
}

// ArangeAttrs are the attributes of _arange.
type ArangeAttrs struct {
	Start  ndarray.Scalar  `attr:"start" doc:"The first value, or the end if stop is None."`
	Stop   *ndarray.Scalar `attr:"stop" default:"None" doc:"The end of the range, exclusive."`
	Step   ndarray.Scalar  `attr:"step" default:"1" doc:"The difference between values."`
	Repeat int             `attr:"repeat" default:"1" min:"1" doc:"How many times each value appears."`
	Infer  bool            `attr:"infer_range" default:"False" doc:"Whether, with no stop, the length is inferred from the rest of the graph."`
	CreationAttrs
}

// Validate also treats start as stop if stop is absent.
func (a *ArangeAttrs) Validate() error {
	if a.Stop == nil && !a.Infer {
		a.Start, a.Stop = ndarray.IntScalar(0), new(a.Start)
	}
	stop := opbuild.DerefOr(a.Stop, ndarray.IntScalar(0))
	if step := a.Step.Float64(); step == 0 || math.IsNaN((stop.Float64()-a.Start.Float64())/step) {
		return opbuild.NewAttributeError("invalid range: start is %v, stop is %v and step is %v", a.Start, stop, a.Step)
	}
	return nil
}

// countValues returns the number of distinct values, which is exact if start, stop and step are integers.
func (a *ArangeAttrs) countValues() int {
	const limit = 2 * ndarray.MaxSize
	if !a.Start.IsInteger() || !a.Stop.IsInteger() || !a.Step.IsInteger() {
		return int(max(0, min(math.Ceil((a.Stop.Float64()-a.Start.Float64())/a.Step.Float64()), limit)))
	}
	low, high, step := a.Start.Int64(), a.Stop.Int64(), a.Step.Int64()
	if step < 0 {
		low, high, step = high, low, -step
	}
	if low >= high {
		return 0
	}
	return int(min((uint64(high-low)-1)/uint64(step)+1, limit)) // uint64 holds any distance between two int64
}

// emitRange fills the output with start, start+step and so on, each repeat times.
func emitRange(p *opbuild.Program, start, step ndarray.Scalar, repeat int) {
	if start.IsInteger() && step.IsInteger() && !p.DType.IsFloat() {
		p.EmitGenerateInt64(func(_ *graph.Call, i int) int64 { return start.Int64() + int64(i/repeat)*step.Int64() })
		return
	}
	p.EmitGenerate(func(_ *graph.Call, i int) float64 { return start.Float64() + float64(i/repeat)*step.Float64() })
}

// OutputShape implements outputDescriber.
func (a *ArangeAttrs) OutputShape() ndarray.Shape {
	if a.Stop == nil {
		return ndarray.OfRank(1)
	}
	return ndarray.Shape{opbuild.MultiplySizes(a.countValues(), a.Repeat)}
}
