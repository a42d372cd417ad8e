package tensor

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/sparse"
	"github.com/glassnet/glassnet/internal/intmath"
)

type sliceBounds struct {
	Begin []*int `attr:"begin" doc:"The first index on each leading axis. A negative one counts from the end."`
	End   []*int `attr:"end" doc:"The end index on each leading axis, exclusive."`
	Step  []*int `attr:"step" default:"()" doc:"The step on each leading axis; 1 by default. A negative one goes backward."`
}

func (a *sliceBounds) Validate() error {
	if len(a.Begin) != len(a.End) || len(a.Step) > 0 && len(a.Step) != len(a.Begin) {
		return opbuild.NewAttributeError("begin, end and step have lengths %d, %d and %d, but they must be equal",
			len(a.Begin), len(a.End), len(a.Step))
	}
	if slices.ContainsFunc(a.Step, func(step *int) bool { return opbuild.DerefOr(step, 1) == 0 }) {
		return opbuild.NewAttributeError("step must not contain 0")
	}
	return nil
}

// indexRange is the indices that a slice selects along one axis.
type indexRange struct{ start, count, step int }

// resolveSlice follows Python's slice semantics, in which out-of-range bounds are clamped.
func resolveSlice(size int, begin, end *int, step int) indexRange {
	first, last := -1, size-1
	if step > 0 {
		first, last = 0, size
	}
	bound := func(position *int, fallback int) int {
		if position == nil {
			return fallback
		}
		return max(first, min(opbuild.NormalizeIndex(*position, size), last))
	}
	if step > 0 {
		from := bound(begin, first)
		return indexRange{from, max(intmath.CeilDiv(bound(end, last)-from, step), 0), min(step, max(size, 1))}
	}
	from := bound(begin, last)
	return indexRange{from, max(intmath.CeilDiv(from-bound(end, first), -step), 0), max(step, -max(size, 1))}
}

func (a *sliceBounds) resolveAxis(axis, size int) indexRange {
	if axis >= len(a.Begin) {
		return indexRange{0, size, 1}
	}
	step := 1
	if len(a.Step) > 0 {
		step = opbuild.DerefOr(a.Step[axis], 1)
	}
	return resolveSlice(size, a.Begin[axis], a.End[axis], step)
}

func (a *sliceBounds) inferShape(data ndarray.Shape) (ndarray.Shape, error) {
	if len(a.Begin) > len(data) {
		return nil, opbuild.NewShapeError("begin has %d entries, but the data has shape %v", len(a.Begin), data)
	}
	out := slices.Clone(data)
	for axis, size := range data {
		if size != ndarray.Unknown {
			out[axis] = a.resolveAxis(axis, size).count
		}
	}
	return out, nil
}

func (a *sliceBounds) selectView(p *opbuild.Program, data opbuild.View) opbuild.View {
	for axis := range a.Begin {
		physicalAxis := p.Axis(axis, len(data.Shape))
		s := a.resolveAxis(axis, data.Shape[physicalAxis])
		data = data.Slice(physicalAxis, s.start, s.count, s.step)
	}
	return data
}

type assignScalarAttrs struct {
	Scalar ndarray.Scalar `attr:"scalar" default:"0" doc:"The number to write."`
	sliceBounds
}

type sliceAxisAttrs struct {
	Axis  int  `attr:"axis" doc:"The axis to slice."`
	Begin int  `attr:"begin" doc:"The first index. A negative one counts from the end."`
	End   *int `attr:"end" doc:"The end index, exclusive; None for the size of the axis."`
}

type sliceLikeAttrs struct {
	Axes []int `attr:"axes" default:"()" doc:"The axes to slice; by default all."`
}

func registerSlice(registry *graph.Registry) {
	slice := CompleteSelectionOp(func(p *opbuild.Program, data opbuild.View, _ ndarray.Shape) opbuild.View {
		return graph.AttrsOf[sliceBounds](p.Node).selectView(p, data)
	}, &graph.Op{
		Name: "slice", Aliases: []string{"crop"}, Doc: "Takes a range of indices on each leading axis, as Python's slices do.",
		Attrs: sliceBounds{}, Resources: opbuild.TempSpace, Layouts: opbuild.AnyLayout,
		BatchSplit: func(n *graph.Node, in, out []ndarray.Spec, train bool) *graph.BatchSplit {
			a := graph.AttrsOf[sliceBounds](n)
			keepsBatch := len(a.Begin) > 0 && opbuild.DerefOr(a.Begin[0], 0) == 0 && a.End[0] == nil &&
				(len(a.Step) == 0 || opbuild.DerefOr(a.Step[0], 1) == 1)
			if !keepsBatch {
				return nil
			}
			return opbuild.SplitAllInputs(n, in, out, train)
		},
		Shape: opbuild.NewDataShapeRule(func(n *graph.Node, data ndarray.Shape) (ndarray.Shape, error) {
			return graph.AttrsOf[sliceBounds](n).inferShape(data)
		}),
	})
	slice.Sparse = opbuild.NewSparseRule(opbuild.RestrictCases(func(n *graph.Node) bool {
		return !slices.ContainsFunc(graph.AttrsOf[sliceBounds](n).Step, func(step *int) bool { return opbuild.DerefOr(step, 1) != 1 })
	}, opbuild.ParseCases("c>c", opbuild.NewAnyKernels(emitSliceCSR))))
	registry.MustAdd(slice)
	registry.MustAdd(CompleteSelectionOp(func(p *opbuild.Program, data opbuild.View, _ ndarray.Shape) opbuild.View {
		a := graph.AttrsOf[sliceAxisAttrs](p.Node)
		axis := p.Axis(a.Axis, len(data.Shape))
		s := resolveSlice(data.Shape[axis], &a.Begin, a.End, 1)
		return data.Slice(axis, s.start, s.count, 1)
	}, &graph.Op{
		Name: "slice_axis", Doc: "Takes a range of indices on one axis.", Attrs: sliceAxisAttrs{},
		Shape: opbuild.NewDataShapeRule(inferSliceAxisShape), Layouts: opbuild.AnyLayout,
		BatchSplit: opbuild.ExcludeBatchAxis(func(n *graph.Node) int { return graph.AttrsOf[sliceAxisAttrs](n).Axis },
			opbuild.SplitAllInputs),
	}))
	registry.MustAdd(CompleteSelectionOp(func(_ *opbuild.Program, data opbuild.View, out ndarray.Shape) opbuild.View {
		data.Shape = out
		return data
	}, &graph.Op{
		Name: "slice_like", Doc: "Slices data to the sizes of shape_like, from the start of each axis.",
		Attrs: sliceLikeAttrs{}, Inputs: graph.Always("data", "shape_like"), Shape: opbuild.NewRankedShapeRule(inferSliceLikeShape),
		Type: opbuild.InferTypeFromFirst,
	}))
	registry.MustAdd(&graph.Op{
		Name: "_slice_assign", Aliases: []string{"_crop_assign"}, Doc: "Returns lhs with a slice of it replaced by rhs.",
		Attrs: sliceBounds{}, Inputs: opbuild.BinaryInputs, InPlace: opbuild.InPlaceFirst,
		Shape: func(s *graph.Shapes) error { return inferSliceAssignShape(s, graph.AttrsOf[sliceBounds](s.Node)) },
		Dense: opbuild.NewAnyKernels(func(p *opbuild.Program) { emitSliceAssign(p, graph.AttrsOf[sliceBounds](p.Node), p.Input(1)) }),
	})
	registry.MustAdd(&graph.Op{
		Name: "_slice_assign_scalar", Aliases: []string{"_crop_assign_scalar"},
		Doc:   "Returns data with a slice of it set to a number.",
		Attrs: assignScalarAttrs{}, Inputs: opbuild.DataInput, InPlace: opbuild.InPlaceFirst,
		Shape: func(s *graph.Shapes) error {
			return inferSliceAssignShape(s, &graph.AttrsOf[assignScalarAttrs](s.Node).sliceBounds)
		},
		Dense: opbuild.NewAnyKernels(func(p *opbuild.Program) {
			a := graph.AttrsOf[assignScalarAttrs](p.Node)
			emitSliceAssign(p, &a.sliceBounds, p.NewScalarConstant(a.Scalar))
		}),
	})
}

func inferSliceAxisShape(n *graph.Node, data ndarray.Shape) (ndarray.Shape, error) {
	a := graph.AttrsOf[sliceAxisAttrs](n)
	axis, err := opbuild.ResolveAxis(data, "axis", a.Axis)
	if err != nil || data[axis] == ndarray.Unknown {
		return data, err
	}
	size := data[axis]
	from, to := opbuild.NormalizeIndex(a.Begin, size), opbuild.NormalizeIndex(opbuild.DerefOr(a.End, size), size)
	if from < 0 || from > to || to > size {
		return nil, opbuild.NewShapeError("begin (%d) and end (%d) are not a valid range on axis %d: %s has shape %v",
			from, to, axis, n.Inputs[0].Name(), data)
	}
	return data.With(axis, to-from), nil
}

func inferSliceLikeShape(n *graph.Node, in []ndarray.Shape) (ndarray.Shape, error) {
	axes, data, like := graph.AttrsOf[sliceLikeAttrs](n).Axes, in[0], in[1]
	isListed, err := opbuild.ResolveAxes(data, "axes", axes)
	if err != nil {
		return nil, err
	}
	out := slices.Clone(data)
	for axis := range data {
		if len(axes) > 0 && !isListed[axis] {
			continue
		}
		if axis >= len(like) || data[axis] != ndarray.Unknown && like[axis] > data[axis] || len(axes) == 0 && len(like) != len(data) {
			return nil, opbuild.NewShapeError("%s has shape %v, which cannot be sliced on axis %d to match %s, of shape %v",
				n.Inputs[0].Name(), data, axis, n.Inputs[1].Name(), like)
		}
		out[axis] = like[axis]
	}
	return out, nil
}

func inferSliceAssignShape(s *graph.Shapes, bounds *sliceBounds) error {
	if s.Same(opbuild.FirstOperand, opbuild.FirstOperand); !s.In[0].HasRank() {
		return nil
	}
	part, err := bounds.inferShape(s.In[0])
	if err == nil && len(s.In) > 1 {
		s.SetIn(1, part)
	}
	return err
}

func emitSliceAssign(p *opbuild.Program, bounds *sliceBounds, values opbuild.View) {
	out := p.Output(0)
	if p.Requests[0] != graph.InPlace {
		p.EmitCopy(out, p.Input(0))
	}
	p.EmitCopy(bounds.selectView(p, out), values)
}

func emitSliceCSR(p *opbuild.Program) {
	a, shape := graph.AttrsOf[sliceBounds](p.Node), p.In[0].Shape
	rows, columns := a.resolveAxis(0, shape[0]), a.resolveAxis(1, shape[1])
	p.AddStep(func(c *graph.Call) error {
		sparse.AssembleCSR(c.Out[0], columns.start, func(i int) sparse.EntryRange {
			e := sparse.GetRowEntries(c.In[0], rows.start+i)
			indices := e.Matrix.Indices()[e.From:e.To]
			first, _ := slices.BinarySearch(indices, int64(columns.start))
			end, _ := slices.BinarySearch(indices, int64(columns.start+columns.count))
			return sparse.EntryRange{Matrix: e.Matrix, From: e.From + int64(first), To: e.From + int64(end)}
		})
		return nil
	})
}
