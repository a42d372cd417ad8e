package tensor

import (
	"cmp"
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

// ReshapeAttrs are the attributes of Reshape.
type ReshapeAttrs struct {
	Shape       []int `attr:"shape" default:"()" min:"-4" doc:"The new sizes. 0 keeps a size, -1 infers one, -2 keeps all remaining sizes, -3 merges two, and -4 splits one into the next two."`
	Reverse     bool  `attr:"reverse" default:"False" doc:"Whether to match the codes to the sizes from the right."`
	Target      []int `attr:"target_shape" default:"()" min:"0" doc:"The old form of shape, in which 0 infers a size."`
	KeepHighest bool  `attr:"keep_highest" default:"False" doc:"Whether target_shape keeps the first size."`
}

// The special values in the shape attribute of Reshape.
const (
	ReshapeKeep = -iota
	ReshapeInfer
	ReshapeKeepRest
	ReshapeMerge
	ReshapeSplit
	ReshapeDrop // only in _npx_reshape
)

// Validate converts target_shape to shape.
func (a *ReshapeAttrs) Validate() error {
	if len(a.Shape) > 0 || len(a.Target) == 0 {
		return nil
	}
	for i, size := range a.Target {
		code := cmp.Or(size, ReshapeInfer)
		if i == 0 && a.KeepHighest {
			code = ReshapeKeep
		}
		a.Shape = append(a.Shape, code)
	}
	return nil
}

type reshapeLikeAttrs struct {
	LHSBegin *int `attr:"lhs_begin" default:"None" doc:"The first axis of lhs to replace."`
	LHSEnd   *int `attr:"lhs_end" default:"None" doc:"The axis of lhs after the last to replace."`
	RHSBegin *int `attr:"rhs_begin" default:"None" doc:"The first axis of rhs to use."`
	RHSEnd   *int `attr:"rhs_end" default:"None" doc:"The axis of rhs after the last to use."`
}

type reshapeToAttrs struct {
	Shape []int `attr:"shape" min:"0" doc:"The new sizes, taken as they are: 0 is a size, and () is a scalar."`
}

type expandDimsAttrs struct {
	Axis int `attr:"axis" doc:"The index of the new axis."`
}

// SqueezeAttrs are the attributes of squeeze.
type SqueezeAttrs struct {
	Axes []int `attr:"axis" default:"None" doc:"The axes to remove; by default all of size one."`
}

func registerReshape(registry *graph.Registry) {
	for _, op := range []*graph.Op{
		{
			Name: "Reshape", Aliases: []string{"reshape"}, Doc: "Gives the same elements, in the same order, another shape.",
			Attrs: ReshapeAttrs{}, Shape: inferReshapeShape, Backward: NewCopyBackward("_backward_reshape"),
		},
		{
			Name: "_reshape_to", Doc: "Reshapes to a literal shape, with no special values.",
			Attrs: reshapeToAttrs{}, Shape: graph.FromInputs(inferReshapeToShape), Backward: NewCopyBackward("_backward_reshape"),
		},
		{
			Name: "Flatten", Aliases: []string{"flatten"}, Doc: "Joins all axes but the first into one.",
			Shape: inferFlattenShape, Backward: NewCopyBackward("_backward_copy"),
		},
		{
			Name: "expand_dims", Doc: "Inserts an axis of size one.",
			Attrs: expandDimsAttrs{}, Shape: inferExpandDimsShape, Backward: NewCopyBackward("_backward_reshape"),
		},
	} {
		op.Inputs, op.InPlace, op.BatchSplit, op.Dense = opbuild.DataInput, opbuild.InPlaceIdentity, opbuild.SplitAllInputs, CopyKernels
		registry.MustAdd(op)
	}
	registry.MustAdd(&graph.Op{
		Name: "reshape_like", Doc: "Gives lhs the shape of rhs, or replaces some of its axes with some of rhs's.",
		Attrs: reshapeLikeAttrs{}, Inputs: opbuild.BinaryInputs, SpecOnlyInputs: []int{1}, Shape: graph.FromInputs(inferReshapeLikeShape),
		Type: opbuild.InferTypeFromFirst, InPlace: opbuild.InPlaceIdentity, Dense: CopyKernels, Backward: NewCopyBackward("_backward_copy"),
	})
	registry.MustAdd(&graph.Op{
		Name: "squeeze", Doc: "Removes axes of size one.", Attrs: SqueezeAttrs{}, Inputs: opbuild.DataInput,
		Shape: graph.FromInputs(InferSqueezeShape), Dense: CopyKernels,
		Backward: &graph.Backward{Reads: opbuild.ReadsGradient, Dense: CopyKernels},
	})
}

func inferReshapeShape(s *graph.Shapes) error {
	a, data := graph.AttrsOf[ReshapeAttrs](s.Node), s.In[0]
	if !data.HasRank() {
		if len(a.Shape) > 0 && slices.Min(a.Shape) > 0 {
			s.SetOut(0, a.Shape)
		}
		return nil
	}
	if len(a.Shape) == 0 && !s.Out[0].HasRank() {
		return opbuild.NewAttributeError("the attribute shape is required")
	}
	if len(a.Shape) > 0 {
		out, err := a.InferShape(data)
		if err != nil {
			return err
		}
		s.SetOut(0, out)
	}
	if data.Known() && s.Out[0].Known() && data.Size() != s.Out[0].Size() {
		return opbuild.NewShapeError("%s has shape %v, with %d elements, but the shape %v holds %d",
			s.Node.Inputs[0].Name(), data, data.Size(), s.Out[0], s.Out[0].Size())
	}
	s.SetIn(0, InferUnknownSize(data, s.Out[0].Size()))
	return nil
}

func inferReshapeToShape(n *graph.Node, in []ndarray.Shape) (ndarray.Shape, error) {
	out := ndarray.Shape(graph.AttrsOf[reshapeToAttrs](n).Shape)
	if out.Size() != in[0].Size() {
		return nil, opbuild.NewShapeError("%s has shape %v, which cannot be reshaped to %v", n.Inputs[0].Name(), in[0], out)
	}
	return out, nil
}

// InferUnknownSize sets the only unknown size of shape so that the total is elements. It returns shape unchanged if no
// size does.
func InferUnknownSize(shape ndarray.Shape, elements int) ndarray.Shape {
	unknownAxis := slices.Index(shape, ndarray.Unknown)
	if unknownAxis < 0 || elements < 0 {
		return shape
	}
	if knownProduct := opbuild.RemoveAxis(shape, unknownAxis).Size(); knownProduct > 0 && elements%knownProduct == 0 {
		return shape.With(unknownAxis, elements/knownProduct)
	}
	return shape
}

// InferShape returns the output shape for an input of shape data.
func (a *ReshapeAttrs) InferShape(data ndarray.Shape) (ndarray.Shape, error) {
	sizes, codes, out, inferredCount := slices.Clone(data), slices.Clone(a.Shape), ndarray.Shape{}, 0
	if a.Reverse {
		slices.Reverse(sizes)
		slices.Reverse(codes)
	}
	newError := func(cause string) error {
		return opbuild.NewShapeError("shape is %s, which %s; the data has shape %v", opbuild.FormatTuple(a.Shape), cause, data)
	}
	for ; len(codes) > 0; codes = codes[1:] {
		code, consumed := codes[0], 1
		if code == ReshapeMerge {
			consumed = 2
		}
		if len(sizes) < consumed && code <= ReshapeKeep && code != ReshapeInfer && code != ReshapeKeepRest {
			return nil, newError("refers to more axes than the data has")
		}
		switch code {
		case ReshapeKeep:
			out = append(out, sizes[0])
		case ReshapeInfer:
			out, inferredCount = append(out, ndarray.Unknown), inferredCount+1
		case ReshapeKeepRest:
			out, consumed = append(out, sizes...), len(sizes)
		case ReshapeDrop:
			if sizes[0] > 1 {
				return nil, newError("drops an axis whose size is not one")
			}
		case ReshapeMerge:
			out = append(out, opbuild.MultiplySizes(sizes[0], sizes[1]))
		case ReshapeSplit:
			if len(codes) < 3 || min(codes[1], codes[2]) < ReshapeInfer || max(codes[1], codes[2]) <= 0 {
				return nil, newError("needs two sizes after -4, of which one may be -1")
			}
			parts := InferUnknownSize(codes[1:3], sizes[0])
			if sizes[0] != ndarray.Unknown && opbuild.MultiplySizes(parts[0], parts[1]) != sizes[0] {
				return nil, newError("splits an axis into sizes whose product differs from its size")
			}
			out, codes = append(out, parts...), codes[2:]
		default:
			out = append(out, code)
		}
		sizes = sizes[min(consumed, len(sizes)):]
	}
	if a.Reverse {
		slices.Reverse(out)
	}
	if inferredCount > 1 {
		return nil, newError("has more than one -1")
	}
	if err := out.CheckLimits(); err != nil {
		return nil, err
	}
	if out = InferUnknownSize(out, data.Size()); data.Known() && !out.Known() {
		return nil, newError("leaves no integer size for -1")
	}
	return out, nil
}

func inferFlattenShape(s *graph.Shapes) error {
	if !s.In[0].HasRank() {
		return nil
	}
	data := opbuild.EnsureRankOne(s.In[0])
	s.SetOut(0, ndarray.Shape{data[0], data[1:].Size()})
	if len(s.In[0]) > 0 && len(s.Out[0]) == 2 {
		s.SetIn(0, opbuild.InsertAxes(InferUnknownSize(data[1:], s.Out[0][1]), 0, s.Out[0][0]))
	}
	return nil
}

// resolveNewAxis validates the index of an axis to insert into shape, and returns it as non-negative.
func resolveNewAxis(shape ndarray.Shape, axis int) (int, error) {
	if resolved := opbuild.NormalizeIndex(axis, len(shape)+1); resolved >= 0 && resolved <= len(shape) {
		return resolved, nil
	}
	return 0, opbuild.NewShapeError("axis is %d, but a new axis of the shape %v must be between %d and %d",
		axis, shape, -len(shape)-1, len(shape))
}

func inferExpandDimsShape(s *graph.Shapes) error {
	axis := graph.AttrsOf[expandDimsAttrs](s.Node).Axis
	if s.In[0].HasRank() {
		resolved, err := resolveNewAxis(s.In[0], axis)
		if err != nil {
			return err
		}
		s.SetOut(0, opbuild.InsertAxes(s.In[0], resolved, 1))
	}
	if resolved, err := opbuild.ResolveAxis(s.Out[0], "axis", axis); err == nil && s.Out[0].HasRank() {
		s.SetIn(0, opbuild.RemoveAxis(s.Out[0], resolved))
	}
	return nil
}

func inferReshapeLikeShape(n *graph.Node, in []ndarray.Shape) (ndarray.Shape, error) {
	a := graph.AttrsOf[reshapeLikeAttrs](n)
	var from, to [2]int
	for i, bounds := range [2][2]*int{{a.LHSBegin, a.LHSEnd}, {a.RHSBegin, a.RHSEnd}} {
		rank := len(in[i])
		from[i], to[i] = opbuild.NormalizeIndex(opbuild.DerefOr(bounds[0], 0), rank),
			opbuild.NormalizeIndex(opbuild.DerefOr(bounds[1], rank), rank)
		if from[i] < 0 || from[i] > to[i] || to[i] > rank {
			return nil, opbuild.NewShapeError("%s has shape %v, which has no axes from %d to %d", n.Inputs[i].Name(), in[i], from[i], to[i])
		}
	}
	replaced, replacement := in[0][from[0]:to[0]], in[1][from[1]:to[1]]
	if replaced.Size() != replacement.Size() {
		return nil, opbuild.NewShapeError("cannot reshape the sizes %v of %s to the sizes %v of %s: the element counts differ",
			replaced, n.Inputs[0].Name(), replacement, n.Inputs[1].Name())
	}
	return slices.Concat(in[0][:from[0]], replacement, in[0][to[0]:]), nil
}

// InferSqueezeShape returns the output shape of squeeze.
func InferSqueezeShape(n *graph.Node, in []ndarray.Shape) (ndarray.Shape, error) {
	axes := graph.AttrsOf[SqueezeAttrs](n).Axes
	isListed, err := opbuild.ResolveAxes(in[0], "axis", axes)
	if err != nil {
		return nil, err
	}
	var out ndarray.Shape
	for axis, size := range in[0] {
		if isListed[axis] && size != 1 {
			return nil, opbuild.NewShapeError("axis %d of %s cannot be removed, since the shape is %v", axis, n.Inputs[0].Name(), in[0])
		}
		if !isListed[axis] && (axes != nil || size != 1) {
			out = append(out, size)
		}
	}
	return opbuild.EnsureRankOne(out), nil
}
