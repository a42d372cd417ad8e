package indexing

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

type sequenceAttrs struct {
	UseLengths bool `attr:"use_sequence_length" default:"False" doc:"Whether a second input gives each sequence's length."`
	Axis       int  `attr:"axis" default:"0" doc:"The axis of time, 0 or 1. The other is the batch."`
}

type sequenceMaskAttrs struct {
	UseLengths bool           `attr:"use_sequence_length" default:"False" doc:"Whether a second input gives each sequence's length."`
	Value      ndarray.Scalar `attr:"value" default:"0" doc:"The value for the steps past a sequence's length."`
	Axis       int            `attr:"axis" default:"0" doc:"The axis of time, 0 or 1. The other is the batch."`
}

// Sequences describes the time and batch axes of an array.
type Sequences struct {
	Steps, Batch, inner int
	TimeFirst           bool
}

func (a *sequenceAttrs) describeSequences(data ndarray.Shape) Sequences {
	return Sequences{data[a.Axis], data[1-a.Axis], data[2:].Size(), a.Axis == 0}
}

func (s Sequences) Item(step, sequence int) int {
	if s.TimeFirst {
		return step*s.Batch + sequence
	}
	return sequence*s.Steps + step
}

// Position is the inverse of Item.
func (s Sequences) Position(item int) (step, sequence int) {
	if s.TimeFirst {
		return item / s.Batch, item % s.Batch
	}
	return item % s.Steps, item / s.Steps
}

func (s Sequences) length(lengths []int64, sequence int) int {
	if lengths == nil {
		return s.Steps
	}
	return int(lengths[sequence])
}

func (s Sequences) Check(lengths []int64) error {
	return opbuild.CheckIndices("sequence length", lengths, 0, s.Steps+1)
}

// setSequenceRules sets the inputs and rules of an operator on sequences and their lengths. dropsTime removes the time axis
// from the output.
func setSequenceRules(getAttrs func(n *graph.Node) *sequenceAttrs, dropsTime bool, op *graph.Op) *graph.Op {
	op.Inputs = func(n *graph.Node) []string {
		if getAttrs(n).UseLengths {
			return []string{"data", "sequence_length"}
		}
		return []string{"data"}
	}
	op.IndexRange = func(n *graph.Node, in []ndarray.Spec) int { return in[0].Shape[getAttrs(n).Axis] + 1 }
	op.Shape = func(s *graph.Shapes) error {
		axis, data := getAttrs(s.Node).Axis, s.In[0]
		if axis != 0 && axis != 1 {
			return opbuild.NewAttributeError("axis must be 0 or 1, got %d", axis)
		}
		if err := opbuild.CheckRank(s, 0, 2, ndarray.MaxRank); err != nil || !data.HasRank() {
			return err
		}
		output := data
		if dropsTime {
			output = opbuild.RemoveAxis(data, axis)
		}
		if s.SetOut(0, output); len(s.In) > 1 {
			s.SetIn(1, ndarray.Shape{data[1-axis]})
		}
		return nil
	}
	op.Indices = []int{1}
	op.Backward = &graph.Backward{
		Reads: func(n *graph.Node) []graph.BackwardInput {
			return opbuild.ReadsGradientAndSecondInput(n)[:len(n.Inputs)]
		}, Resources: opbuild.TempSpace,
	}
	return op
}

func registerSequence(registry *graph.Registry) {
	getAttrs := graph.AttrsOf[sequenceAttrs]
	registry.MustAdd(setGatherKernels(func(n *graph.Node, data, _ ndarray.Shape) Gather {
		s := getAttrs(n).describeSequences(data)
		return Gather{s.inner, func(lengths []int64, i int) int {
			if length := s.length(lengths, i); length > 0 {
				return s.Item(length-1, i)
			}
			return -1
		}, s.Check}
	}, setSequenceRules(getAttrs, true, &graph.Op{
		Name: "SequenceLast", Doc: "Takes the last step of each sequence, or zeros for an empty one.",
		Attrs: sequenceAttrs{}, Resources: opbuild.TempSpace,
	})))
	registry.MustAdd(setGatherKernels(func(n *graph.Node, data, _ ndarray.Shape) Gather {
		s := getAttrs(n).describeSequences(data)
		return Gather{s.inner, func(lengths []int64, i int) int {
			step, sequence := s.Position(i)
			if length := s.length(lengths, sequence); step < length {
				return s.Item(length-1-step, sequence)
			}
			return i
		}, s.Check}
	}, setSequenceRules(getAttrs, false, &graph.Op{
		Name: "SequenceReverse", Doc: "Reverses each sequence, and leaves the steps past its length unchanged.", Attrs: sequenceAttrs{},
	})))
	mask := setSequenceRules(getMaskSequenceAttrs, false, &graph.Op{
		Name: "SequenceMask", Doc: "Overwrites the steps past each sequence's length.", Attrs: sequenceMaskAttrs{},
		InPlace: opbuild.InPlaceFirst, Dense: opbuild.NewAnyKernels(func(p *opbuild.Program) { emitSequenceMask(p, graph.AttrsOf[sequenceMaskAttrs](p.Node).Value) }),
	})
	mask.Backward.InPlace = func(n *graph.Node) []graph.Alias { return []graph.Alias{{In: 0, Out: len(n.Inputs) - 1}} }
	mask.Backward.Dense = opbuild.NewAnyKernels(func(p *opbuild.Program) {
		if p.IsRequested(0) {
			emitSequenceMask(p, ndarray.IntScalar(0))
		}
		p.EmitZero(1)
	})
	registry.MustAdd(mask)
}

func getMaskSequenceAttrs(n *graph.Node) *sequenceAttrs {
	a := graph.AttrsOf[sequenceMaskAttrs](n)
	return &sequenceAttrs{a.UseLengths, a.Axis}
}

func emitSequenceMask(p *opbuild.Program, value ndarray.Scalar) {
	out := p.Output(0)
	if p.EmitCopy(out, p.Input(0)); len(p.In) == 1 {
		return
	}
	s := getMaskSequenceAttrs(p.Node).describeSequences(out.Shape)
	filler, width := p.NewTemp(s.inner), s.inner*p.DType.Size()
	p.EmitCopy(filler, p.NewScalarConstant(value))
	p.AddStep(func(c *graph.Call) error {
		for sequence, length := range c.Input[int64](1) {
			for step := max(int(length), 0); step < s.Steps; step++ {
				copy(opbuild.GetItem(out.Bytes(c), s.Item(step, sequence), width), filler.Bytes(c))
			}
		}
		return nil
	})
}
