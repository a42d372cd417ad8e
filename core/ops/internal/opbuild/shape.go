package opbuild

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
)

// ResolveAxis validates the axis attribute against shape, and returns it as a non-negative index.
func ResolveAxis(shape ndarray.Shape, attribute string, axis int) (int, error) {
	if axis < -len(shape) || axis >= len(shape) {
		return 0, NewShapeError("%s is %d, but the shape %v has no such axis", attribute, axis, shape)
	}
	return NormalizeIndex(axis, len(shape)), nil
}

// NormalizeIndex converts a negative position, which counts from the end, to an index.
func NormalizeIndex(position, length int) int {
	if position < 0 {
		return position + length
	}
	return position
}

// ResolveAxes validates an attribute that lists distinct axes of shape, and returns a mask of them.
func ResolveAxes(shape ndarray.Shape, attribute string, axes []int) ([]bool, error) {
	selected := make([]bool, len(shape))
	for _, axis := range axes {
		resolved, err := ResolveAxis(shape, attribute, axis)
		if err != nil {
			return nil, err
		}
		if selected[resolved] {
			return nil, NewAttributeError("%s contains axis %d twice", attribute, resolved)
		}
		selected[resolved] = true
	}
	return selected, nil
}

// NewDataShapeRule returns a shape rule that runs once the rank of input 0 is known. Sizes may still be unknown.
func NewDataShapeRule(output func(n *graph.Node, data ndarray.Shape) (ndarray.Shape, error)) func(*graph.Shapes) error {
	return func(s *graph.Shapes) error {
		if !s.In[0].HasRank() {
			return nil
		}
		shape, err := output(s.Node, s.In[0])
		if err == nil {
			s.SetOut(0, shape)
		}
		return err
	}
}

// NewRankedShapeRule returns a shape rule that runs once all input ranks are known. Sizes may still be unknown.
func NewRankedShapeRule(output func(n *graph.Node, in []ndarray.Shape) (ndarray.Shape, error)) func(*graph.Shapes) error {
	return func(s *graph.Shapes) error {
		if slices.ContainsFunc(s.In, func(shape ndarray.Shape) bool { return !shape.HasRank() }) {
			return nil
		}
		shape, err := output(s.Node, s.In)
		if err == nil {
			s.SetOut(0, shape)
		}
		return err
	}
}

// SizesDiffer reports whether sizes a and b are both known, and unequal.
func SizesDiffer(a, b int) bool { return a != b && a != ndarray.Unknown && b != ndarray.Unknown }

// InferSameShapeWithAxis gives output 0 the shape of input 0, and returns the resolved axis, or -1 while the rank is
// unknown.
func InferSameShapeWithAxis(s *graph.Shapes, axis int) (int, error) {
	if s.Same(FirstOperand, FirstOperand); !s.In[0].HasRank() {
		return -1, nil
	}
	resolved, err := ResolveAxis(s.In[0], "axis", axis)
	if err != nil {
		return -1, err
	}
	return resolved, nil
}

// MultiplySizes returns a*b, Unknown if a size is unknown, or a value above ndarray.MaxSize on overflow.
func MultiplySizes(a, b int) int {
	switch {
	case a < 0 || b < 0:
		return ndarray.Unknown
	case b > 0 && a > ndarray.MaxSize/b:
		return 2 * ndarray.MaxSize
	}
	return a * b
}

// PadRank prepends axes of size 1 to shape until it has the given rank.
func PadRank(shape ndarray.Shape, rank int) ndarray.Shape {
	return slices.Concat(slices.Repeat(ndarray.Shape{1}, max(rank-len(shape), 0)), shape)
}

// EnsureRankOne turns a scalar shape into (1,), which is how MXNet's operators return scalars.
func EnsureRankOne(shape ndarray.Shape) ndarray.Shape { return PadRank(shape, 1) }

// RemoveAxis returns a copy of shape without axis.
func RemoveAxis(shape ndarray.Shape, axis int) ndarray.Shape {
	return slices.Concat(shape[:axis], shape[axis+1:])
}

// InsertAxes returns a copy of shape with sizes inserted before axis.
func InsertAxes(shape ndarray.Shape, axis int, sizes ...int) ndarray.Shape {
	return slices.Concat(shape[:axis], sizes, shape[axis:])
}

// NewAxisShape returns a shape of the given rank with size on axis and 1 on every other axis.
func NewAxisShape(rank, axis, size int) ndarray.Shape { return PadRank(nil, rank).With(axis, size) }

// SplitAtAxis factors a row-major shape around axis. A nil axis flattens the array into one line.
func SplitAtAxis(shape ndarray.Shape, axis *int) kernels.Axis {
	if axis == nil {
		return kernels.Axis{Outer: 1, Len: shape.Size(), Inner: 1}
	}
	return new(graph.Signature).SplitAtAxis(shape, *axis)
}

// GetLineOffset returns the offset of the given line's first element if the middle axis of lines has size length.
func GetLineOffset(lines kernels.Axis, line, length int) int {
	return line/lines.Inner*length*lines.Inner + line%lines.Inner
}

// CollapseAxes returns a copy of shape with size 1 on the selected axes.
func CollapseAxes(shape ndarray.Shape, selected []bool) ndarray.Shape {
	shape = slices.Clone(shape)
	for axis := range shape {
		if selected[axis] {
			shape[axis] = 1
		}
	}
	return shape
}

// ResizeOutput resizes a dynamic output to size on axis, and returns it, or nil if it is not requested.
func ResizeOutput(c *graph.Call, output int, shape ndarray.Shape, axis, size int) *ndarray.Array {
	out := c.Out[output]
	if out != nil && (len(out.Shape()) != len(shape) || out.Shape()[axis] != size) {
		out.Resize(shape.With(axis, size))
	}
	return out
}
