package opbuild

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
)

// View is a strided view of an array that is resolved at run time. Strides and offset are in elements.
type View struct {
	Bytes   func(c *graph.Call) []byte
	DType   ndarray.DType
	Shape   ndarray.Shape
	Strides []int
	offset  int
}

// NewView returns a contiguous view of the buffer that bytes resolves.
func NewView(dtype ndarray.DType, shape ndarray.Shape, bytes func(c *graph.Call) []byte) View {
	return View{Bytes: bytes, DType: dtype}.Reshape(shape...)
}

// Values returns the underlying array of v, ignoring strides and offset, or nil for the zero View.
func (v View) Values[T ndarray.Element](c *graph.Call) []T {
	if v.Bytes == nil {
		return nil
	}
	return ndarray.As[T](v.Bytes(c))
}

// Size returns the number of elements.
func (v View) Size() int { return v.Shape.Size() }

// Reshape changes the shape of a contiguous view.
func (v View) Reshape(shape ...int) View {
	v.Shape, v.Strides = shape, make([]int, len(shape))
	for i, stride := len(shape)-1, 1; i >= 0; i-- {
		v.Strides[i], stride = stride, stride*shape[i]
	}
	return v
}

// Subarray returns a contiguous view of the elements of the contiguous view v that start at index from.
func (v View) Subarray(from int, shape ...int) View {
	start, end := from*v.DType.Size(), (from+ndarray.Shape(shape).Size())*v.DType.Size()
	return NewView(v.DType, shape, func(c *graph.Call) []byte { return v.Bytes(c)[start:end] })
}

// Flip reverses axis.
func (v View) Flip(axis int) View { return v.Slice(axis, v.Shape[axis]-1, v.Shape[axis], -1) }

// Slice selects count indices along axis, starting at from and advancing by step.
func (v View) Slice(axis, from, count, step int) View {
	v.offset += from * v.Strides[axis]
	v.Shape, v.Strides = v.Shape.With(axis, count), slices.Clone(v.Strides)
	v.Strides[axis] *= step
	return v
}

// Permute reorders the axes.
func (v View) Permute(axes ...int) View {
	v.Shape, v.Strides = PermuteAxes(v.Shape, axes), PermuteAxes(v.Strides, axes)
	return v
}

// PermuteAxes returns a slice whose element i is items[axes[i]].
func PermuteAxes(items, axes []int) []int {
	permuted := make([]int, len(axes))
	for i, axis := range axes {
		permuted[i] = items[axis]
	}
	return permuted
}

// BroadcastStride returns the stride of the axis fromEnd positions from the end, or 0 if that axis is broadcast.
func (v View) BroadcastStride(fromEnd int) int {
	if i := len(v.Shape) - fromEnd; i >= 0 && v.Shape[i] != 1 {
		return v.Strides[i]
	}
	return 0
}

// SplitAtAxis reshapes v to (Outer, Len, Inner).
func (v View) SplitAtAxis(axis kernels.Axis) View { return v.Reshape(axis.Outer, axis.Len, axis.Inner) }
