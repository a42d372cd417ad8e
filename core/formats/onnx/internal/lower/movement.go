package lower

import (
	"slices"

	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// NormalizeIndices maps indices in [-size, size) to int64 indices in [0, size). Any other index is a run-time error.
func (t *Expr) NormalizeIndices(size int) *Expr { return t.Call.Arange(size, 0, 1).Take(0, t) }

// PadOrCrop is Pad for any widths: a negative one crops, and one beyond the axis length reflects or wraps repeatedly. It
// overwrites widths.
func (t *Expr) PadOrCrop(mode string, value Operand, widths []int) *Expr {
	for axis, size := range t.Shape {
		padBegin, padEnd := &widths[axis], &widths[t.Rank()+axis]
		t.Call.Require(size+min(*padBegin, 0)+min(*padEnd, 0) >= 0, "the negative pads exceed the length %d of axis %d", size, axis)
		t = t.Slice(axis, max(-*padBegin, 0), size-max(-*padEnd, 0))
		*padBegin, *padEnd, size = max(*padBegin, 0), max(*padEnd, 0), t.Shape[axis]
		if maxWidth := max(*padBegin, *padEnd); maxWidth > 0 && size > 0 && (mode == "wrap" || mode == "reflect" && maxWidth >= size) {
			period := size
			if mode == "reflect" {
				period = max(2*size-2, 1)
			}
			t = t.Take(axis, t.Call.NewTable(ndarray.Int64, ndarray.Shape{*padBegin + size + *padEnd}, func(i int) float64 {
				index := ((i-*padBegin)%period + period) % period
				if index >= size {
					index = period - index
				}
				return float64(index)
			}))
			*padBegin, *padEnd = 0, 0
		}
	}
	return t.Pad(mode, value, widths)
}

// Reshape accepts one size of -1, which it infers from the element count.
func (t *Expr) Reshape(sizes ...int) *Expr {
	shape := ndarray.Shape(slices.Clone(sizes))
	t.Call.Check(shape.CheckLimits())
	if inferredAxis := slices.Index(shape, -1); inferredAxis >= 0 && shape.With(inferredAxis, 1).Size() > 0 {
		shape[inferredAxis] = t.Size() / shape.With(inferredAxis, 1).Size()
	}
	t.Call.Require(shape.Size() == t.Size(), "%s has shape %v, which cannot be reshaped to %s", t.Value.Name(), t.Shape,
		FormatTuple(sizes))
	if shape.Equal(t.Shape) {
		return t
	}
	for _, op := range []string{"Reshape", "_reshape_to"} {
		if source := t.OperandOf(op); source != nil {
			return source.Reshape(shape...)
		}
	}
	op := "Reshape"
	if len(shape) == 0 || t.Size() == 0 {
		op = "_reshape_to"
	}
	return t.Apply(op, Attrs{"shape": []int(shape)})
}

// ReshapeAxes replaces the axes [from, to) with axes of the given sizes, which must hold as many elements.
func (t *Expr) ReshapeAxes(from, to int, sizes ...int) *Expr {
	return t.Reshape(slices.Concat(t.Shape[:from], sizes, t.Shape[to:])...)
}

// ToMatrix flattens the axes before axis into rows, and the others into columns.
func (t *Expr) ToMatrix(axis int) *Expr {
	return t.Reshape(t.Shape[:axis].Size(), t.Shape[axis:].Size())
}

// ExpandRank prepends axes of size 1 until t has at least the given rank.
func (t *Expr) ExpandRank(rank int) *Expr { return t.ReshapeAxes(0, 0, NewUnitShape(rank-t.Rank())...) }

// AlignToAxis reshapes t to the given rank, with all its elements on axis.
func (t *Expr) AlignToAxis(axis, rank int) *Expr {
	return t.Reshape(NewUnitShape(rank).With(axis, t.Size())...)
}

func (t *Expr) Transpose(axes ...int) *Expr {
	t.Call.Require(len(axes) == t.Rank(), "the permutation %s does not match the rank of shape %v", FormatTuple(axes), t.Shape)
	axes = t.Call.NormalizeAxes(axes, t.Rank())
	if slices.IsSorted(slices.DeleteFunc(slices.Clone(axes), func(axis int) bool { return t.Shape[axis] == 1 })) {
		return t.Reshape(sliceutil.Map(axes, func(axis int) int { return t.Shape[axis] })...)
	}
	return t.Apply("transpose", Attrs{"axes": axes})
}

// MoveAxis moves one axis to a new position, and keeps the order of the others.
func (t *Expr) MoveAxis(from, to int) *Expr {
	from, to = t.NormalizeAxis(from), t.NormalizeAxis(to)
	return t.Transpose(slices.Insert(slices.Delete(sliceutil.Iota(t.Rank()), from, from+1), to, from)...)
}

func (t *Expr) Slice(axis, from, to int) *Expr {
	if from == 0 && to == t.Shape[axis] {
		return t
	}
	return t.Apply("slice_axis", Attrs{"axis": axis, "begin": from, "end": to})
}

// Index selects index i of axis, and removes the axis.
func (t *Expr) Index(axis, i int) *Expr { return t.Slice(axis, i, i+1).ReshapeAxes(axis, axis+1) }

func (t *Expr) Flip(axis int) *Expr { return t.Apply("reverse", Attrs{"axis": axis}) }

// Take gathers along axis. A negative index counts from the end, and an index out of range is a run-time error.
func (t *Expr) Take(axis int, indices *Expr) *Expr {
	return t.Call.Apply("take", Attrs{"axis": axis, "mode": "raise"}, t, indices)
}

func (c *Call) Concat(axis int, parts ...*Expr) *Expr {
	if len(parts) == 1 {
		return parts[0]
	}
	return c.Apply("Concat", Attrs{"dim": axis}, parts...)
}

func (c *Call) Stack(axis int, parts ...*Expr) *Expr {
	return c.Concat(axis, sliceutil.Map(parts, func(t *Expr) *Expr { return t.ReshapeAxes(axis, axis, 1) })...)
}

// Pad takes widths in ONNX's order: the start of each axis, then the end of each. value is an int or a float64.
func (t *Expr) Pad(mode string, value Operand, widths []int) *Expr {
	if !slices.ContainsFunc(widths, func(width int) bool { return width != 0 }) {
		return t
	}
	var pairs []int
	for axis := range t.Shape {
		pairs = append(pairs, widths[axis], widths[t.Rank()+axis])
	}
	return t.Apply("Pad", Attrs{"mode": mode, "pad_width": pairs, "constant_value": value})
}

// Broadcast expands t to shape.
func (t *Expr) Broadcast(shape ndarray.Shape) *Expr {
	t.Call.Require(t.Call.BroadcastShapes(t.Shape, shape).Equal(shape), "%s has shape %v, which does not broadcast to %v",
		t.Value.Name(), t.Shape, shape)
	if t = t.ExpandRank(len(shape)); shape.Equal(t.Shape) {
		return t
	}
	return t.Apply("broadcast_axis", Attrs{"axis": sliceutil.Iota(len(shape)), "size": []int(shape)})
}

// Squeeze removes axes, which must have size 1.
func (t *Expr) Squeeze(axes ...int) *Expr {
	shape := []int{}
	for axis, size := range t.Shape {
		if !slices.Contains(axes, axis) {
			shape = append(shape, size)
		} else {
			t.Call.Require(size == 1, "cannot squeeze axis %d of %s, whose shape is %v", axis, t.Value.Name(), t.Shape)
		}
	}
	return t.Reshape(shape...)
}
