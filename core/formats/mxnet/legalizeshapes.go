package mxnet

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
)

// maxRank is the maximum rank that MXNet can slice, broadcast or reduce.
const maxRank = 5

// applyAlongAxis applies f to x reshaped to (outer, x.shape[axis], inner).
func (x tensor) applyAlongAxis(axis int, f func(x tensor) tensor) tensor {
	y := f(x.reshape(ndarray.Shape{x.shape[:axis].Size(), x.shape[axis], x.shape[axis+1:].Size()}))
	return y.reshape(x.shape.With(axis, y.shape[1]))
}

// slice selects count elements along axis, starting at index first, with the given step.
func (x tensor) slice(axis, first, count, step int) tensor {
	if count == x.shape[axis] && (step == 1 || count == 1) {
		return x
	}
	if count == 1 || step == 1 {
		attrs := graph.Attrs{"axis": fmt.Sprint(axis), "begin": fmt.Sprint(first), "end": fmt.Sprint(first + count)}
		return x.apply("slice_axis", attrs, x.shape.With(axis, count))
	}
	end := "None"
	if last := first + (count-1)*step; step > 0 {
		end = fmt.Sprint(last + 1)
	} else if last > 0 {
		end = fmt.Sprint(last - 1)
	}
	return x.applyAlongAxis(axis, func(x tensor) tensor {
		attrs := graph.Attrs{"begin": fmt.Sprintf("(None, %d)", first), "end": "(None, " + end + ")", "step": fmt.Sprintf("(1, %d)", step)}
		return x.apply("slice", attrs, x.shape.With(1, count))
	})
}

// rewriteSlice clamps out-of-range bounds, which ONNX writes as 64-bit sentinels.
func rewriteSlice(l *legalizer) *tensor {
	x := l.in[0]
	begins, _ := l.node.Attr("begin").([]*int)
	steps, _ := l.node.Attr("step").([]*int)
	for axis, begin := range begins {
		size, first, step := x.shape[axis], 0, 1
		if axis < len(steps) && steps[axis] != nil {
			step = *steps[axis]
		}
		if begin != nil {
			first = *begin
		} else if step < 0 {
			first = -1
		}
		if first < 0 {
			first += size
		}
		x = x.slice(axis, max(0, min(first, size-1)), l.out.Shape[axis], step)
	}
	return &x
}

// expandRank prepends axes of size 1 until x has the given rank.
func (x tensor) expandRank(rank int) tensor {
	return x.reshape(slices.Concat(slices.Repeat(ndarray.Shape{1}, max(rank-len(x.shape), 0)), x.shape))
}

func (x tensor) broadcast(shape ndarray.Shape) tensor {
	if x = x.expandRank(len(shape)); shape.Equal(x.shape) {
		return x
	}
	if len(shape) <= maxRank {
		return x.apply("broadcast_to", graph.Attrs{"shape": shape.String()}, shape)
	}
	for axis, size := range shape {
		if size != x.shape[axis] {
			x = x.applyAlongAxis(axis, func(x tensor) tensor { return x.broadcast(x.shape.With(1, size)) })
		}
	}
	return x
}

// rewriteTile repeats one axis at a time, since MXNet's tile broadcasts twice as many axes as the data has.
func rewriteTile(l *legalizer) *tensor {
	x := l.in[0].expandRank(len(l.out.Shape))
	for axis, size := range l.out.Shape {
		if size != x.shape[axis] {
			blocks := ndarray.Shape{x.shape[:axis].Size(), 1, x.shape[axis:].Size()}
			x = x.reshape(blocks).broadcast(blocks.With(1, size/x.shape[axis])).reshape(x.shape.With(axis, size))
		}
	}
	return &x
}

// rewriteReduction reduces one axis at a time if the rank exceeds maxRank. It computes an integer mean from an int64
// sum, since MXNet's mean would overflow.
func rewriteReduction(l *legalizer) *tensor {
	x, op := l.in[0], l.node.Op.Name
	isIntegerMean := op == "mean" && !x.dtype.IsFloat()
	if len(x.shape) <= maxRank && !isIntegerMean || len(x.shape) != len(l.out.Shape) {
		return nil
	}
	if isIntegerMean {
		x, op = x.cast(ndarray.Int64), "sum"
	}
	for axis, size := range l.out.Shape {
		if size != x.shape[axis] {
			x = x.applyAlongAxis(axis, func(x tensor) tensor {
				return x.apply(op, graph.Attrs{"axis": "1", "keepdims": "True"}, x.shape.With(1, 1))
			})
		}
	}
	if isIntegerMean {
		x = x.applyScalar("_div_scalar", l.in[0].shape.Size()/x.shape.Size())
	}
	return &x
}

// rewriteTranspose moves one axis at a time to the end if the rank exceeds MXNet's limit of 6.
func rewriteTranspose(l *legalizer) *tensor {
	x, axes := l.in[0], l.intsAttr("axes")
	if len(axes) <= 6 {
		return nil
	}
	remaining := slices.Sorted(slices.Values(axes))
	for _, axis := range axes {
		index := slices.Index(remaining, axis)
		movedShape := slices.Concat(x.shape[:index], x.shape[index+1:], x.shape[index:index+1])
		x = x.reshape(ndarray.Shape{x.shape[:index].Size(), x.shape[index], x.shape[index+1:].Size()})
		x = x.apply("transpose", graph.Attrs{"axes": "(0, 2, 1)"}, ndarray.Shape{x.shape[0], x.shape[2], x.shape[1]}).reshape(movedShape)
		remaining = slices.Delete(remaining, index, index+1)
	}
	return &x
}

// concat omits empty parts, which MXNet cannot represent.
func concat(axis int, parts ...tensor) tensor {
	parts = slices.DeleteFunc(slices.Clone(parts), func(x tensor) bool { return x.shape.Size() == 0 })
	if len(parts) == 1 {
		return parts[0]
	}
	size := 0
	for _, part := range parts {
		size += part.shape[axis]
	}
	return parts[0].apply("Concat", graph.Attrs{"dim": fmt.Sprint(axis)}, parts[0].shape.With(axis, size), parts[1:]...)
}

func rewriteConcat(l *legalizer) *tensor {
	axis, _ := l.node.Attr("dim").(int)
	return new(concat((axis+len(l.out.Shape))%len(l.out.Shape), l.in...))
}

// isSpatialPadding reports whether MXNet's Pad supports widths: rank 4 or 5, with no padding on the first two axes.
func isSpatialPadding(widths []int) bool {
	return (len(widths) == 8 || len(widths) == 10) && slices.Max(widths[:4]) == 0
}

// pad pads x by widths, a (before, after) pair per axis. If MXNet's Pad does not apply, it concatenates the borders.
func (x tensor) pad(widths ndarray.Shape, mode, element string) tensor {
	shape := slices.Clone(x.shape)
	for axis := range shape {
		shape[axis] += widths[2*axis] + widths[2*axis+1]
	}
	if shape.Equal(x.shape) {
		return x
	}
	if isSpatialPadding(widths) && x.dtype.IsFloat() {
		return x.apply("Pad", graph.Attrs{"mode": mode, "pad_width": widths.String(), "constant_value": element}, shape)
	}
	for axis, size := range x.shape {
		border := func(width, edge, reflectionStart int) tensor {
			switch shape := x.shape.With(axis, width); {
			case width == 0:
				return tensor{shape: shape}
			case mode == "edge":
				return x.slice(axis, edge, 1, 1).broadcast(shape)
			case mode == "reflect":
				return x.slice(axis, reflectionStart, width, -1)
			default:
				return x.full(shape, element)
			}
		}
		x = concat(axis, border(widths[2*axis], 0, widths[2*axis]), x, border(widths[2*axis+1], size-1, size-2))
	}
	return x
}

// rewriteTake replaces mode=raise with wrap, which is equivalent for valid indices, and drops the axis of a scalar
// index.
func rewriteTake(l *legalizer) *tensor {
	if l.attrs["mode"] == "raise" {
		l.attrs["mode"] = "wrap"
	}
	x, indices := l.in[0], l.in[1]
	if len(x.shape)+len(indices.shape)-1 == len(l.out.Shape) {
		return nil
	}
	return new(x.apply("take", l.attrs, nil, indices).reshape(l.out.Shape))
}

func rewriteReshape(l *legalizer) *tensor { return new(l.in[0].reshape(l.out.Shape)) }

func rewriteBroadcast(l *legalizer) *tensor { return new(l.in[0].broadcast(l.out.Shape)) }

func rewritePad(l *legalizer) *tensor {
	return new(l.in[0].pad(l.intsAttr("pad_width"), l.attrs["mode"], cmp.Or(l.attrs["constant_value"], "0")))
}
