package np

import (
	"slices"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/mx/internal/array"
	"github.com/glassnet/glassnet/notebook/mx/internal/arrayprint"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/indexing"
	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/notebook/python"
)

// Array is NumPy's ndarray.
type Array struct {
	python.Object
	*array.Handle
	ns *Namespace
}

// Wrap returns a NumPy array that shares data, which must be dense.
func (ns *Namespace) Wrap(data *ndarray.Array) *Array {
	return ns.wrapHandle(array.NewHandle(ns.env, data))
}

func (ns *Namespace) wrapHandle(h *array.Handle) *Array {
	return &Array{Object: python.Object{Class: ns.arrayClass}, Handle: h, ns: ns}
}

// CopyFrom waits for source and returns a dense copy of it.
func (ns *Namespace) CopyFrom(source *array.Handle) (*Array, error) {
	copied, err := source.Convert(source.Data.DType(), ndarray.Dense)
	if err != nil {
		return nil, err
	}
	return ns.Wrap(copied), nil
}

// IsArray reports whether v is a NumPy array.
func IsArray(v python.Value) bool {
	_, ok := v.(*Array)
	return ok
}

func newArrayClass() *python.Class {
	return array.NewClass("ndarray", "An array with NumPy's indexing, arithmetic and formatting.").
		AddProperty("dtype", "The element type.", func(a *Array) base.DType {
			t := base.NewDType(a.Data.DType())
			t.IsInstance = true
			return t
		}).
		AddProperty("nbytes", "The size of all elements in bytes.", func(a *Array) int { return a.Data.Spec().Bytes() }).
		AddMethod("astype(dtype, order=None, casting=None, subok=True, copy=True)", "A copy with another element type.",
			func(a *Array, t base.DType, _, _ base.Unsupported, _ base.Ignored[bool], alwaysCopy bool) (array.Value, error) {
				return array.Cast(a, t, alwaysCopy)
			}).
		AddMethod("tolist()", "The elements as nested lists.", (*Array).ToList).
		AddMethod("item()", "The value of a one-element array.", (*Array).Scalar).
		AddMethod("fill(value)", "Sets every element.", func(a *Array, x python.Value) error { return a.SetItem(python.Ellipsis, x) }).
		AddMethod("flatten()", "A copy with one axis.", func(a *Array) (python.Value, error) {
			copied, err := a.ns.CopyFrom(a.Handle)
			return copied.castResult(err, a.Data.DType(), ndarray.Shape{a.Data.Size()})
		})
}

// Description names the type in error messages.
func (*Array) Description() string { return "a NumPy array" }

// Truth overrides that of python.Object.
func (a *Array) Truth() starlark.Bool { return a.Handle.Truth() }

// Repr implements repr(a).
func (a *Array) Repr() (string, error) { return a.formatWith(arrayprint.FormatRepr) }

// Str implements str(a).
func (a *Array) Str() (string, error) { return a.formatWith(arrayprint.FormatStr) }

func (a *Array) formatWith(format func(*ndarray.Array) string) (string, error) {
	data, err := a.WaitForData()
	if err != nil {
		return "", err
	}
	return format(data), nil
}

// Render implements base.Displayable.
func (a *Array) Render() (output.Output, error) { return array.Render(a, output.StyleTable, "") }

// CopyAs returns a copy whose elements are already written.
func (a *Array) CopyAs(t ndarray.DType, device ndarray.Device) (array.Value, error) {
	copied, err := a.StartCopy(t, device)
	if err != nil {
		return nil, err
	}
	return a.ns.Wrap(copied), a.ns.env.Runtime.Wait(copied)
}

// Reshape returns a view where NumPy does. A size of 0 is literal, unless the shape also has a negative size.
func (a *Array) Reshape(shape base.Dims, reverse bool) (array.Value, error) {
	reshaped, err := a.ReshapeData(shape, slices.ContainsFunc(shape, func(size int) bool { return size < 0 }), reverse)
	if err != nil {
		return nil, err
	}
	return a.ns.wrapHandle(a.NewReshapedView(reshaped)), nil
}

// Transpose returns a view.
func (a *Array) Transpose(axes base.Dims) (array.Value, error) {
	s, err := indexing.SelectTransposed(a.Data.Shape(), a.ResolvePermutation(axes))
	if err != nil {
		return nil, err
	}
	return a.selectElements(s, true)
}
