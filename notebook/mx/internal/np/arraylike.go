package np

import (
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/mx/internal/array"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/python"
)

// ArrayLike is a parameter that accepts an NDArray or a NumPy array, and converts a number or nested lists to a NumPy
// array. Both fields are nil if the argument is absent.
type ArrayLike struct {
	*array.Handle
	Value array.Value
}

// NewArrayLike returns a as an argument.
func NewArrayLike(a array.Value) ArrayLike { return ArrayLike{a.AsHandle(), a} }

// Unpack implements python.Unpacker.
func (a *ArrayLike) Unpack(m *python.Machine, v python.Value) error {
	if existing, ok := v.(array.Value); ok {
		*a = NewArrayLike(existing)
		a.SyncView()
		return nil
	}
	ns := base.FindNamespace[*Namespace](m)
	data, err := array.FromNested(ns.env, v)
	if err == nil {
		*a = NewArrayLike(ns.Wrap(data))
	}
	return err
}

// CollectData returns the Data of each source, without waiting for it.
func CollectData(sources []ArrayLike) []*ndarray.Array {
	return sliceutil.Map(sources, func(s ArrayLike) *ndarray.Array { return s.Data })
}
