// Package array holds what NDArrays and NumPy arrays have in common: synchronization with the runtime, conversion,
// selection of elements, and the Python members that both classes have. Packages nd and np add their own semantics.
package array

import (
	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/python"
)

// Handle is the part of an NDArray or a NumPy array that refers to its elements. Operators run asynchronously, so code
// that reads or writes the elements of Data gets it from WaitForData or ToDense.
type Handle struct {
	Data *ndarray.Array

	env *base.Env
	// view is non-nil if Data is a copy that emulates a strided view.
	view *view
}

// NewHandle returns a handle to data, which belongs to env's runtime.
func NewHandle(env *base.Env, data *ndarray.Array) *Handle { return &Handle{Data: data, env: env} }

// AsHandle returns h. Through embedding, it exposes the handle of a Value.
func (h *Handle) AsHandle() *Handle { return h }

// MarkOperand implements base.Operand.
func (*Handle) MarkOperand() {}

// StartCopy returns a new array, into which the runtime copies the elements asynchronously.
func (h *Handle) StartCopy(t ndarray.DType, device ndarray.Device) (*ndarray.Array, error) {
	copied, err := h.env.Runtime.NewArray(ndarray.Spec{Shape: h.Data.Shape(), DType: t, Storage: h.Data.Storage()}, device)
	if err != nil {
		return nil, err
	}
	h.SyncView()
	return copied, h.env.CopyInto(copied, h.Data)
}

// WaitForData returns Data once no pending operator reads or writes it.
func (h *Handle) WaitForData() (*ndarray.Array, error) {
	h.SyncView()
	return h.Data, h.env.Runtime.Wait(h.Data)
}

// Convert waits for the array and returns a copy with the given dtype and storage type.
func (h *Handle) Convert(t ndarray.DType, storage ndarray.Storage) (*ndarray.Array, error) {
	data, err := h.WaitForData()
	if err != nil {
		return nil, err
	}
	result, err := h.env.Runtime.NewArray(ndarray.Spec{Shape: data.Shape(), DType: t, Storage: storage}, data.Device())
	if err != nil {
		return nil, err
	}
	return result, ndarray.Copy(result, data)
}

// ToDense waits for the array and returns it as a dense array of dtype t. It copies only if a conversion is needed.
func (h *Handle) ToDense(t ndarray.DType) (*ndarray.Array, error) {
	if h.Data.Storage() == ndarray.Dense && h.Data.DType() == t {
		return h.WaitForData()
	}
	return h.Convert(t, ndarray.Dense)
}

// Scalar returns the value of a one-element array.
func (h *Handle) Scalar() (python.Value, error) {
	if h.Data.Size() != 1 {
		return nil, diag.New(python.ValueError, "cannot convert an array of shape %v to a scalar", h.Data.Shape()).
			WithHint("reduce it first, for example with sum or max; to compare arrays, use np.allclose or .asnumpy().all()")
	}
	data, err := h.ToDense(h.Data.DType())
	if err != nil {
		return nil, err
	}
	return base.ElementAt(data, 0), nil
}

// Truth is false for an empty array, and raises ValueError for more than one element.
func (h *Handle) Truth() starlark.Bool {
	if h.Data.Size() == 0 {
		return false
	}
	x, err := h.Scalar()
	if err != nil {
		h.env.Machine.Throw(err)
	}
	return x.Truth()
}

// Len returns the length of the first axis, or -1 for rank 0.
func (h *Handle) Len() int {
	if len(h.Data.Shape()) == 0 {
		return -1
	}
	return h.Data.Shape()[0]
}
