package array

import (
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/notebook/python"
)

// Value is an NDArray or a NumPy array. Each method that returns a Value returns one of the receiver's type.
type Value interface {
	python.Value
	python.Representer
	AsHandle() *Handle
	Reshape(shape base.Dims, reverse bool) (Value, error)
	// Transpose reverses the axes if axes is empty.
	Transpose(axes base.Dims) (Value, error)
	CopyAs(t ndarray.DType, device ndarray.Device) (Value, error)
}

// NewClass returns a class with the members that NDArrays and NumPy arrays have in common.
func NewClass(name, doc string) *python.Class {
	return python.NewClass(name, doc).
		AddProperty("shape", "The length of each axis.", func(a Value) python.Value { return base.NewShapeTuple(a.AsHandle().Data.Shape()) }).
		AddProperty("size", "The number of elements.", func(a Value) int { return a.AsHandle().Data.Size() }).
		AddProperty("ndim", "The number of axes.", func(a Value) int { return len(a.AsHandle().Data.Shape()) }).
		AddProperty("T", "The array with its axes reversed.", func(a Value) (Value, error) { return a.Transpose(nil) }).
		AddMethod("transpose(*order, axes=None)", "The array with its axes permuted.",
			func(a Value, positional []base.Dims, axes base.Dims) (Value, error) {
				if len(positional) > 0 && axes != nil {
					return nil, diag.New(python.TypeError, "transpose got axes twice")
				}
				return a.Transpose(slices.Concat(append(positional, axes)...))
			}).
		AddMethod("reshape(*sizes, shape=None, reverse=False)", "A view with another shape. One size may be -1.",
			func(a Value, positional []base.Dims, shape base.Dims, reverse bool) (Value, error) {
				if len(positional) > 0 && shape != nil {
					return nil, diag.New(python.TypeError, "reshape got shape twice")
				}
				return a.Reshape(slices.Concat(append(positional, shape)...), reverse)
			}).
		AddMethod("copy()", "A new array of the same elements.", func(a Value) (Value, error) {
			data := a.AsHandle().Data
			return a.CopyAs(data.DType(), data.Device())
		})
}

// Cast implements astype. It returns a itself if that has dtype t and alwaysCopy is false.
func Cast(a Value, t base.DType, alwaysCopy bool) (Value, error) {
	data := a.AsHandle().Data
	if !alwaysCopy && t.DType == data.DType() {
		return a, nil
	}
	return a.CopyAs(t.DType, data.Device())
}

// ParseOperator splits an augmented assignment such as "+=" for an array of type T, and rejects an array of another
// type as the other operand.
func ParseOperator[T Value](op string, other python.Value) (baseOp string, isAssignment bool, err error) {
	_, isArray := other.(Value)
	if _, isSameType := other.(T); isArray && !isSameType {
		return "", false, diag.New(python.TypeError, "%s is not supported between an NDArray and a NumPy array", op).
			WithHint("convert one with mx.nd.array or asnumpy")
	}
	if _, isBaseOp := base.ArithmeticOps[op]; isBaseOp { // a comparison also ends in "="
		return op, false, nil
	}
	baseOp, isAssignment = strings.CutSuffix(op, "=")
	return baseOp, isAssignment, nil
}

// Render returns the cell output that draws a.
func Render(a Value, style output.Style, title string) (output.Output, error) {
	text, err := a.Repr() // waits for the elements
	if err != nil {
		return nil, err
	}
	return output.Array{Array: a.AsHandle().Data, Style: style, Title: title, Text: strings.TrimPrefix(text, "\n")}, nil
}

// WrapNamed converts each array with wrap, and a nil array to None.
func WrapNamed[T Value](list []ndarray.NamedArray, wrap func(*ndarray.Array) T) python.Keywords {
	return sliceutil.Map(list, func(n ndarray.NamedArray) python.Keyword {
		if n.Array == nil {
			return python.Keyword{Name: n.Name, Value: python.None}
		}
		return python.Keyword{Name: n.Name, Value: wrap(n.Array)}
	})
}
