package tensor

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/sparse"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// ConcatAttrs are the attributes of Concat.
type ConcatAttrs struct {
	Axis int `attr:"dim" default:"1" doc:"The axis along which to join."`
}

// StackAttrs are the attributes of stack.
type StackAttrs struct {
	Axis int `attr:"axis" default:"0" doc:"The index of the new axis."`
}

type splitAttrs struct {
	PartCount int  `attr:"num_outputs" min:"1" doc:"The number of equal parts."`
	Axis      int  `attr:"axis" default:"1" doc:"The axis to split."`
	Squeeze   bool `attr:"squeeze_axis" default:"False" doc:"Whether to remove that axis from the parts, in which it must have size one."`
}

// MaxOutputs limits num_outputs. It is far above the length of any unrolled sequence.
const MaxOutputs = 1 << 16

func (a *splitAttrs) Validate() error { return checkOutputCount(a.PartCount) }

func checkOutputCount(count int) error {
	if count > MaxOutputs {
		return opbuild.NewAttributeError("num_outputs is %d, and the limit is %d", count, MaxOutputs)
	}
	return nil
}

func registerConcat(registry *graph.Registry) {
	concatAxis := func(n *graph.Node) int { return graph.AttrsOf[ConcatAttrs](n).Axis }
	registry.MustAdd(&graph.Op{
		Name: "Concat", Aliases: []string{"concat", "_rnn_param_concat"}, Doc: "Joins arrays along an axis.",
		Attrs: ConcatAttrs{}, Variadic: true, Shape: inferConcatShape, Layouts: opbuild.AnyLayout, KeepOutput: true,
		BatchSplit: opbuild.ExcludeBatchAxis(concatAxis, opbuild.SplitAllInputs),
		Sparse: func(n *graph.Node, in, out []ndarray.Storage) (graph.Kernels, bool) {
			return opbuild.NewAnyKernels(emitConcatCSR), concatAxis(n) == 0 && opbuild.AllHaveStorage(ndarray.CSR, in) &&
				opbuild.UnifyOutputStorage(out, ndarray.CSR)
		},
		Dense: newJoinKernels(concatAxis), Backward: &graph.Backward{Reads: opbuild.ReadsGradient, Dense: newSplitKernels(concatAxis)},
	})
	stackAxis := func(n *graph.Node) int { return graph.AttrsOf[StackAttrs](n).Axis }
	registry.MustAdd(&graph.Op{
		Name: "stack", Doc: "Joins arrays of one shape along a new axis.", Attrs: StackAttrs{}, Variadic: true,
		Shape: inferStackShape, Dense: newJoinKernels(stackAxis),
		Backward: &graph.Backward{Reads: opbuild.ReadsGradient, Dense: newSplitKernels(stackAxis)},
	})
	splitAxis := func(n *graph.Node) int { return graph.AttrsOf[splitAttrs](n).Axis }
	registry.MustAdd(&graph.Op{
		Name: "SliceChannel", Aliases: []string{"split"}, Doc: "Splits an array into equal parts along an axis.",
		Attrs: splitAttrs{}, Inputs: opbuild.DataInput, Shape: inferSplitShape, Layouts: opbuild.AnyLayout,
		Dense:      newSplitKernels(splitAxis),
		BatchSplit: opbuild.ExcludeBatchAxis(splitAxis, opbuild.SplitAllInputs),
		Outputs: func(n *graph.Node) []string {
			return graph.NumberedNames("output", graph.AttrsOf[splitAttrs](n).PartCount)
		},
		Backward: &graph.Backward{Reads: opbuild.ReadsAllGradients, Dense: newJoinKernels(splitAxis)},
	})
}

// ForEachPart visits the consecutive slices of joined along axis that correspond to parts. A part that lacks the axis
// gets an equal share of it.
func ForEachPart(p *opbuild.Program, joined opbuild.View, axis int, parts []ndarray.Spec, visit func(i int, part opbuild.View)) {
	axis = p.Axis(axis, len(joined.Shape))
	from := 0
	for i, part := range parts {
		count := joined.Shape[axis] / len(parts)
		if len(part.Shape) == len(joined.Shape) {
			count = part.Shape[axis]
		}
		visit(i, joined.Slice(axis, from, count, 1))
		from += count
	}
}

func newJoinKernels(axis func(n *graph.Node) int) graph.Kernels {
	return opbuild.NewAnyKernels(func(p *opbuild.Program) {
		ForEachPart(p, p.Output(0), axis(p.Node), p.In,
			func(i int, part opbuild.View) { p.EmitCopy(part, p.Input(i).Reshape(part.Shape...)) })
	})
}

func newSplitKernels(axis func(n *graph.Node) int) graph.Kernels {
	return opbuild.NewAnyKernels(func(p *opbuild.Program) {
		ForEachPart(p, p.Input(0), axis(p.Node), p.Out, func(i int, part opbuild.View) {
			if p.IsRequested(i) {
				p.EmitCopy(p.Output(i).Reshape(part.Shape...), part)
			}
		})
	})
}

func inferConcatShape(s *graph.Shapes) error {
	common, axis, total, unknown := ndarray.UnknownShape(), 0, 0, []int(nil)
	for i, shape := range append(s.In[:len(s.In):len(s.In)], s.Out[0]) {
		size := ndarray.Unknown
		if shape.HasRank() {
			resolved, err := opbuild.ResolveAxis(shape, "dim", graph.AttrsOf[ConcatAttrs](s.Node).Axis)
			if err != nil {
				return err
			}
			if merged, ok := common.Merge(shape.With(resolved, ndarray.Unknown)); ok {
				common, axis = merged, resolved
			}
			size = shape[resolved]
		}
		if i < len(s.In) && size == ndarray.Unknown {
			unknown = append(unknown, i)
		} else if i < len(s.In) {
			total = min(total+size, 2*ndarray.MaxSize)
		}
	}
	if !common.HasRank() {
		return nil
	}
	for i := range s.In {
		s.SetIn(i, common)
	}
	if len(unknown) == 0 {
		s.SetOut(0, common.With(axis, total))
	} else {
		s.SetOut(0, common)
	}
	if out := s.Out[0]; len(unknown) == 1 && len(out) == len(common) && out[axis] >= total {
		s.SetIn(unknown[0], common.With(axis, out[axis]-total))
	}
	return nil
}

func inferStackShape(s *graph.Shapes) error {
	axis := graph.AttrsOf[StackAttrs](s.Node).Axis
	if resolved, err := opbuild.ResolveAxis(s.Out[0], "axis", axis); err == nil && s.Out[0].HasRank() {
		s.SetIn(0, opbuild.RemoveAxis(s.Out[0], resolved))
	}
	if s.Same(sliceutil.Iota(len(s.In)), nil); !s.In[0].HasRank() {
		return nil
	}
	resolved, err := resolveNewAxis(s.In[0], axis)
	if err == nil {
		s.SetOut(0, opbuild.InsertAxes(s.In[0], resolved, len(s.In)))
	}
	return err
}

func inferSplitShape(s *graph.Shapes) error {
	a, data := graph.AttrsOf[splitAttrs](s.Node), s.In[0]
	if !data.HasRank() {
		return nil
	}
	axis, err := opbuild.ResolveAxis(data, "axis", a.Axis)
	if err != nil {
		return err
	}
	part, size := data, data[axis]
	if size != ndarray.Unknown {
		if size%a.PartCount != 0 || a.Squeeze && size != a.PartCount {
			suffix := ""
			if a.Squeeze {
				suffix = " of size one"
			}
			return opbuild.NewShapeError("%s has shape %v, and axis %d does not divide into %d parts%s",
				s.Node.Inputs[0].Name(), data, axis, a.PartCount, suffix)
		}
		part = data.With(axis, size/a.PartCount)
	}
	squeezed := a.Squeeze && len(data) > 1
	if squeezed {
		part = opbuild.RemoveAxis(part, axis)
	}
	s.SetOut(0, part)
	s.Same(nil, sliceutil.Iota(a.PartCount))
	if part = s.Out[0]; squeezed && len(part) == len(data)-1 {
		part = opbuild.InsertAxes(part, axis, 1)
	}
	if part.HasRank() && len(part) == len(data) {
		s.SetIn(0, part.With(axis, opbuild.MultiplySizes(part[axis], a.PartCount)))
	}
	return nil
}

func emitConcatCSR(p *opbuild.Program) {
	starts := make([]int, len(p.In)+1)
	for i, part := range p.In {
		starts[i+1] = starts[i] + part.Shape[0]
	}
	p.AddStep(func(c *graph.Call) error {
		sparse.AssembleCSR(c.Out[0], 0, func(i int) sparse.EntryRange {
			after, _ := slices.BinarySearch(starts, i+1)
			return sparse.GetRowEntries(c.In[after-1], i-starts[after-1])
		})
		return nil
	})
}
