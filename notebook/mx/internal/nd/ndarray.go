package nd

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/mx/internal/array"
	"github.com/glassnet/glassnet/notebook/mx/internal/arrayprint"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/indexing"
	"github.com/glassnet/glassnet/notebook/mx/internal/np"
	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/notebook/python"
)

// Array is MXNet's NDArray, dense or sparse.
type Array struct {
	python.Object
	*array.Handle
	ns *Namespace
}

// Wrap returns an NDArray that shares data.
func (ns *Namespace) Wrap(data *ndarray.Array) *Array {
	class := ns.denseClass
	if data.Storage() == ndarray.CSR {
		class = ns.csrClass
	} else if data.Storage() == ndarray.RowSparse {
		class = ns.rowSparseClass
	}
	return &Array{Object: python.Object{Class: class}, Handle: array.NewHandle(ns.env, data), ns: ns}
}

// WrapNamed converts each array to an NDArray, and a nil array to None.
func (ns *Namespace) WrapNamed(list []ndarray.NamedArray) python.Keywords {
	return array.WrapNamed(list, ns.Wrap)
}

// Operand is a parameter that accepts only an NDArray.
type Operand struct{ *Array }

// Unpack implements python.Unpacker.
func (o *Operand) Unpack(_ *python.Machine, v python.Value) error {
	a, ok := v.(*Array)
	if o.Array = a; !ok {
		return python.NewTypeMismatch("an NDArray", v).WithHint("convert it with mx.nd.array")
	}
	return nil
}

func (ns *Namespace) newNDArrayClass() *python.Class {
	context := func(a *Array) base.Device { return ns.env.NewDevice(a.Data.Device()) }
	return array.NewClass("NDArray", "An array whose operators run asynchronously. Create one with mx.nd.array.").
		AddProperty("context", "The device.", context).AddProperty("ctx", "The device.", context).
		AddProperty("dtype", "The element type.", func(a *Array) base.DType { return base.NewDType(a.Data.DType()) }).
		AddProperty("stype", "The storage type: default, row_sparse or csr.", func(a *Array) string { return a.Data.Storage().String() }).
		AddMethod("astype(dtype, copy=True)", "A copy with another element type.", array.Cast).
		AddMethod("asnumpy()", "Waits, and returns a dense NumPy copy.", func(a *Array) (*np.Array, error) { return ns.np.CopyFrom(a.Handle) }).
		AddMethod("asscalar()", "Waits, and returns the value of a one-element array.", (*Array).Scalar).
		AddMethod("wait_to_read()", "Waits until the array has been computed.", func(a *Array) error { return ns.env.Runtime.Wait(a.Data) }).
		AddMethod("copyto(other)", "Copies into another array, or to a device.", (*Array).copyTo).
		AddMethod("as_in_context(context)", "The array itself if it is on the device, and else a copy.",
			func(a *Array, d base.Device) (array.Value, error) {
				if d.Device == a.Data.Device() {
					return a, nil
				}
				return a.CopyAs(a.Data.DType(), d.Device)
			}).
		AddMethod("tostype(stype)", "A copy with another storage type.", func(a *Array, s base.StorageType) (*Array, error) {
			return a.Apply("cast_storage", graph.Attrs{"stype": ndarray.Storage(s).String()})
		})
}

func (a *Array) copyTo(target python.Value) (array.Value, error) {
	if d, ok := target.(base.Device); ok {
		return a.CopyAs(a.Data.DType(), d.Device)
	}
	var other Operand
	if err := other.Unpack(nil, target); err != nil {
		return nil, err
	}
	return other.Array, a.ns.env.CopyInto(other.Data, a.Data)
}

// Description names the type in error messages.
func (*Array) Description() string { return "an NDArray" }

// Truth overrides that of python.Object.
func (a *Array) Truth() starlark.Bool { return a.Handle.Truth() }

// Repr implements repr(a).
func (a *Array) Repr() (string, error) {
	data, err := a.WaitForData()
	if err != nil {
		return "", err
	}
	footer := fmt.Sprintf("\n<%s %s @%v>", a.Type(), strings.Join(sliceutil.Map(data.Shape(), strconv.Itoa), "x"), data.Device())
	if data.Storage().IsSparse() {
		return footer, nil
	}
	return "\n" + arrayprint.FormatStr(data) + footer, nil
}

// Str implements str(a).
func (a *Array) Str() (string, error) { return a.Repr() }

// Render implements base.Displayable.
func (a *Array) Render() (output.Output, error) {
	if a.Data.Storage().IsSparse() {
		return array.Render(a, output.StylePattern, "")
	}
	return array.Render(a, output.StyleTable, "")
}

// Attr returns the named operator as a method, or nil.
func (a *Array) Attr(name string) (python.Value, error) {
	return a.ns.operators.BindMethod(a, name), nil
}

// AttrNames lists the operators that are methods.
func (a *Array) AttrNames() []string { return a.ns.operators.MethodNames() }

// CopyAs starts an asynchronous copy.
func (a *Array) CopyAs(t ndarray.DType, device ndarray.Device) (array.Value, error) {
	copied, err := a.StartCopy(t, device)
	if err != nil {
		return nil, err
	}
	return a.ns.Wrap(copied), nil
}

// Reshape returns a view. A size of 0 or less is a code of MXNet's reshape operator.
func (a *Array) Reshape(shape base.Dims, reverse bool) (array.Value, error) {
	if a.Data.Storage().IsSparse() {
		return nil, diag.New(python.TypeError, "a sparse array cannot be reshaped").WithHint(`convert it with tostype("default")`)
	}
	reshaped, err := a.ReshapeData(shape, slices.ContainsFunc(shape, func(size int) bool { return size <= 0 }), reverse)
	if err != nil {
		return nil, err
	}
	return a.ns.Wrap(reshaped), nil
}

// Transpose returns a copy.
func (a *Array) Transpose(axes base.Dims) (array.Value, error) {
	axes = a.ResolvePermutation(axes)
	if _, err := indexing.SelectTransposed(a.Data.Shape(), axes); err != nil {
		return nil, err
	}
	return a.Apply("transpose", graph.Attrs{"axes": python.NewTuple(axes...).String()})
}
