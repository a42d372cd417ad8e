package array

import (
	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/python"
)

// nestedListReader reads nested lists whose leaves are numbers or arrays.
type nestedListReader struct {
	env   *base.Env
	shape ndarray.Shape
	dtype ndarray.DType
}

// FromNested converts a number, or nested lists of numbers and arrays, to a new array with NumPy's dtype.
func FromNested(env *base.Env, v python.Value) (*ndarray.Array, error) {
	if python.IsNumber(v) {
		return base.NewScalarArray(v), nil
	}
	n := nestedListReader{env: env, shape: ndarray.Shape{}}
	if err := n.inferShape(v); err != nil {
		return nil, err
	}
	// A separate pass for the dtype keeps large integers exact, and preserves float32 in a list of float32 arrays.
	if err := n.visitLeaves(v, n.shape, func(leaf python.Value) error { n.dtype = PromoteDTypes(n.dtype, InferLeafDType(leaf)); return nil }); err != nil {
		return nil, err
	}
	result, err := env.Runtime.NewArray(ndarray.DenseSpec(base.DType{DType: n.dtype}.OrDefault(ndarray.Float64), n.shape), ndarray.Device{})
	if err != nil {
		return nil, err
	}
	offset := 0
	return result, n.visitLeaves(v, n.shape, func(leaf python.Value) (err error) {
		var part *ndarray.Array
		if a, ok := leaf.(Value); ok {
			part, err = a.AsHandle().ToDense(n.dtype)
		} else if n.dtype == ndarray.Float64 {
			ndarray.Values[float64](result)[offset], err = python.ToFloat(leaf)
			offset++
		} else {
			part = base.NewScalarArray(leaf)
		}
		if part != nil {
			ndarray.CastValues(result.View(ndarray.DenseSpec(n.dtype, part.Shape()), offset*n.dtype.Size()), part)
			offset += part.Size()
		}
		return err
	})
}

// InferLeafDType returns the dtype of an array, or the one that NumPy assigns to a Python number.
func InferLeafDType(leaf python.Value) ndarray.DType {
	switch x := leaf.(type) {
	case Value:
		return x.AsHandle().Data.DType()
	case starlark.Bool:
		return ndarray.Bool
	case starlark.Int:
		if _, fits := x.Int64(); fits {
			return ndarray.Int64
		}
	}
	return ndarray.Float64
}

// AsRows returns v as a sequence, unless it is a string or not indexable.
func AsRows(v python.Value) (starlark.Indexable, bool) {
	rows, ok := v.(starlark.Indexable)
	return rows, ok && v.Type() != "string"
}

// inferShape sets n.shape from the first item at each nesting depth.
func (n *nestedListReader) inferShape(v python.Value) error {
	for rows, ok := AsRows(v); ok && len(n.shape) <= ndarray.MaxRank; rows, ok = AsRows(v) {
		if n.shape = append(n.shape, rows.Len()); rows.Len() == 0 {
			break
		}
		v = rows.Index(0)
	}
	if a, ok := v.(Value); ok {
		n.shape = append(n.shape, a.AsHandle().Data.Shape()...)
	}
	if err := n.shape.CheckLimits(); err != nil {
		return err
	} else if err := n.env.Runtime.CheckMemoryLimit(n.shape.Size()); err != nil {
		return err
	}
	return nil
}

func (n *nestedListReader) visitLeaves(v python.Value, shape ndarray.Shape, visit func(leaf python.Value) error) error {
	a, isArray := v.(Value)
	rows, nested := AsRows(v)
	switch {
	case isArray && a.AsHandle().Data.Shape().Equal(shape), len(shape) == 0 && python.IsNumber(v):
		return visit(v)
	case !nested && !isArray && !python.IsNumber(v):
		return python.NewTypeMismatch("an array, a number or lists of numbers", v)
	case !nested || len(shape) == 0 || rows.Len() != shape[0]:
		return diag.New(python.ValueError, "the nested lists are ragged: not all items match the shape %v of the first ones", n.shape)
	}
	for i := range rows.Len() {
		if err := n.env.Machine.CheckCanceled(); err != nil {
			return err
		} else if err := n.visitLeaves(rows.Index(i), shape[1:], visit); err != nil {
			return err
		}
	}
	return nil
}

// ToList returns the elements as nested Python lists.
func (h *Handle) ToList() (python.Value, error) {
	if h.Data.Size() > python.MaxItems || h.Data.Size() == 0 && h.Len() > python.MaxItems {
		return nil, diag.New(python.LimitError, "tolist: a list is limited to %d items, but the array has shape %v",
			python.MaxItems, h.Data.Shape())
	}
	data, err := h.ToDense(h.Data.DType())
	if err != nil {
		return nil, err
	}
	next := -1
	var buildList func(shape ndarray.Shape) python.Value
	buildList = func(shape ndarray.Shape) python.Value {
		if len(shape) == 0 {
			next++
			return base.ElementAt(data, next)
		}
		items := make([]python.Value, shape[0])
		for i := range items {
			items[i] = buildList(shape[1:])
		}
		return starlark.NewList(items)
	}
	return buildList(data.Shape()), nil
}
