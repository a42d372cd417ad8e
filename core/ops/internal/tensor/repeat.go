package tensor

import (
	"cmp"
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// Repetition expresses an operator as a broadcast from the input reshaped to srcShape to the output reshaped to
// dstShape.
type Repetition func(p *opbuild.Program, data, out ndarray.Shape) (srcShape, dstShape ndarray.Shape)

// completeRepetitionOp sets op's kernels and backward operator from r.
func completeRepetitionOp(r Repetition, gradientName string, op *graph.Op) *graph.Op {
	if op.Inputs == nil {
		op.Inputs = opbuild.DataInput
	}
	op.Dense = opbuild.NewAnyKernels(func(p *opbuild.Program) {
		srcShape, dstShape := r(p, p.In[0].Shape, p.Out[0].Shape)
		p.EmitCopy(p.Output(0).Reshape(dstShape...), p.Input(0).Reshape(srcShape...))
	})
	op.Backward = &graph.Backward{
		Name: gradientName, Reads: opbuild.ReadsGradient, InputCount: 1, Resources: opbuild.TempSpace,
		Dense: opbuild.NewFloatKernels(func(p *opbuild.Program) {
			srcShape, dstShape := r(p, p.Out[0].Shape, p.In[0].Shape)
			p.EmitReduce(opbuild.SumReducer, p.Output(0).Reshape(srcShape...), p.Input(0).Reshape(dstShape...))
		}),
	}
	return op
}

// NewRepetition repeats along every axis on which the output is larger: element by element if eachElement is set, and
// otherwise as whole tiles.
func NewRepetition(eachElement bool) Repetition {
	return func(_ *opbuild.Program, data, out ndarray.Shape) (srcShape, dstShape ndarray.Shape) {
		if len(out) < len(data) {
			data = ndarray.Shape{data.Size()}
		}
		for axis, size := range opbuild.PadRank(data, len(out)) {
			if count := out[axis] / max(size, 1); eachElement {
				srcShape, dstShape = append(srcShape, size, 1), append(dstShape, size, count)
			} else {
				srcShape, dstShape = append(srcShape, 1, size), append(dstShape, count, size)
			}
		}
		return srcShape, dstShape
	}
}

type tileAttrs struct {
	Counts []int `attr:"reps" min:"0" doc:"How many copies to make along each of the last axes."`
}

type repeatAttrs struct {
	Count int  `attr:"repeats" min:"0" doc:"How many times each element appears."`
	Axis  *int `attr:"axis" default:"None" doc:"The axis to repeat along; None for the flattened array."`
}

// BroadcastToAttrs are the attributes of broadcast_to.
type BroadcastToAttrs struct {
	Shape []int `attr:"shape" default:"()" min:"0" doc:"The new sizes; 0 keeps a size."`
}

type broadcastAxisAttrs struct {
	Axes  []int `attr:"axis" default:"()" doc:"The axes to broadcast."`
	Sizes []int `attr:"size" default:"()" min:"0" doc:"Their new sizes."`
}

type broadcastLikeAttrs struct {
	LHSAxes []int `attr:"lhs_axes" default:"None" doc:"The axes of lhs to broadcast; by default all."`
	RHSAxes []int `attr:"rhs_axes" default:"None" doc:"The axes of rhs whose sizes they take."`
}

func registerRepeat(registry *graph.Registry) {
	registry.MustAdd(completeRepetitionOp(NewRepetition(false), "", &graph.Op{
		Name: "tile", Doc: "Repeats the whole array along each axis.", Attrs: tileAttrs{},
		Shape: opbuild.NewDataShapeRule(func(n *graph.Node, data ndarray.Shape) (ndarray.Shape, error) {
			counts := graph.AttrsOf[tileAttrs](n).Counts
			out := opbuild.PadRank(data, len(counts))
			for axis, count := range opbuild.PadRank(counts, len(out)) {
				out[axis] = opbuild.MultiplySizes(out[axis], count)
			}
			return out, nil
		}),
	}))
	registry.MustAdd(completeRepetitionOp(NewRepetition(true), "", &graph.Op{
		Name: "repeat", Doc: "Repeats each element along an axis.", Attrs: repeatAttrs{}, Shape: opbuild.NewDataShapeRule(inferRepeatShape),
	}))
	for _, op := range []*graph.Op{
		{
			Name: "broadcast_to", Doc: "Repeats along axes of size one, to reach a shape.", Attrs: BroadcastToAttrs{},
			Shape: opbuild.NewRankedShapeRule(inferBroadcastToShape),
		},
		{
			Name: "broadcast_axis", Aliases: []string{"broadcast_axes"}, Doc: "Repeats along the given axes of size one.",
			Attrs: broadcastAxisAttrs{}, Shape: opbuild.NewRankedShapeRule(func(n *graph.Node, in []ndarray.Shape) (ndarray.Shape, error) {
				a := graph.AttrsOf[broadcastAxisAttrs](n)
				return broadcastAxes(in[0], a.Axes, a.Sizes)
			}),
		},
		{
			Name: "broadcast_like", Doc: "Repeats lhs along axes of size one, to reach the sizes of rhs.",
			Attrs: broadcastLikeAttrs{}, Inputs: opbuild.BinaryInputs, Shape: opbuild.NewRankedShapeRule(inferBroadcastLikeShape),
			Type: opbuild.InferTypeFromFirst,
		},
	} {
		op.BatchSplit = opbuild.SplitIfBatchUnchanged
		registry.MustAdd(completeRepetitionOp(NewRepetition(true), "_broadcast_backward", op))
	}
}

func inferRepeatShape(n *graph.Node, data ndarray.Shape) (ndarray.Shape, error) {
	a := graph.AttrsOf[repeatAttrs](n)
	if a.Axis == nil {
		return ndarray.Shape{opbuild.MultiplySizes(data.Size(), a.Count)}, nil
	}
	axis, err := opbuild.ResolveAxis(data, "axis", *a.Axis)
	if err != nil {
		return nil, err
	}
	return data.With(axis, opbuild.MultiplySizes(data[axis], a.Count)), nil
}

// broadcastAxes returns data with sizes on axes. Each of those axes must have size 1 or already its new size.
func broadcastAxes(data ndarray.Shape, axes, sizes []int) (ndarray.Shape, error) {
	if len(axes) != len(sizes) {
		return nil, opbuild.NewShapeError("the sizes %s and the axes %s of the shape %v must have equal lengths",
			opbuild.FormatTuple(sizes), opbuild.FormatTuple(axes), data)
	}
	if _, err := opbuild.ResolveAxes(data, "axis", axes); err != nil {
		return nil, err
	}
	out := slices.Clone(data)
	for i, axis := range axes {
		if axis = opbuild.NormalizeIndex(axis, len(data)); data[axis] != 1 && opbuild.SizesDiffer(data[axis], sizes[i]) {
			return nil, opbuild.NewShapeError("axis %d of the shape %v cannot be broadcast to size %d", axis, data, sizes[i])
		}
		out[axis] = sizes[i]
	}
	return out, nil
}

func inferBroadcastToShape(n *graph.Node, in []ndarray.Shape) (ndarray.Shape, error) {
	sizes := slices.Clone(graph.AttrsOf[BroadcastToAttrs](n).Shape)
	data := opbuild.PadRank(in[0], len(sizes))
	for axis, size := range sizes {
		sizes[axis] = cmp.Or(size, data[axis])
	}
	return broadcastAxes(data, sliceutil.Iota(len(data)), sizes)
}

func inferBroadcastLikeShape(n *graph.Node, in []ndarray.Shape) (ndarray.Shape, error) {
	a := graph.AttrsOf[broadcastLikeAttrs](n)
	if a.LHSAxes == nil && a.RHSAxes == nil {
		data := opbuild.PadRank(in[0], len(in[1]))
		return broadcastAxes(data, sliceutil.Iota(len(data)), in[1])
	}
	sizes := make([]int, len(a.RHSAxes))
	for i, axis := range a.RHSAxes {
		resolved, err := opbuild.ResolveAxis(in[1], "rhs_axes", axis)
		if err != nil {
			return nil, err
		}
		sizes[i] = in[1][resolved]
	}
	return broadcastAxes(in[0], a.LHSAxes, sizes)
}
