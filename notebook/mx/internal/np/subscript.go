package np

import (
	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/mx/internal/array"
	"github.com/glassnet/glassnet/notebook/mx/internal/indexing"
	"github.com/glassnet/glassnet/notebook/python"
)

// GetItem implements a[key]. Basic indexing returns a view, and advanced indexing a copy.
func (a *Array) GetItem(key python.Value) (python.Value, error) {
	s, isBasic, err := a.ns.ParseSubscript(a.Data.Shape(), key)
	if err != nil {
		return nil, err
	}
	return unwrapScalar(a.selectElements(s, isBasic))
}

// SetItem implements a[key] = v.
func (a *Array) SetItem(key, v python.Value) error {
	var source ArrayLike
	if err := a.ns.env.Machine.Convert(v, &source); err != nil {
		return err
	}
	return a.ns.AssignSubscript(a.Handle, key, source)
}

// Iter iterates over the first axis.
func (a *Array) Iter() python.NextFunc {
	return python.IterateByIndex(a.Len, func(i int) (python.Value, error) { return a.GetItem(starlark.MakeInt(i)) })
}

func (a *Array) selectElements(s indexing.Selection, asView bool) (*Array, error) {
	if asView {
		view, err := a.NewView(s)
		return a.ns.wrapHandle(view), err
	}
	data, err := a.Gather(s)
	return a.ns.Wrap(data), err
}

// AssignSubscript assigns source to the elements of destination that key selects. Destination must be dense.
func (ns *Namespace) AssignSubscript(destination *array.Handle, key python.Value, source ArrayLike) error {
	s, _, err := ns.ParseSubscript(destination.Data.Shape(), key)
	if err != nil {
		return err
	}
	return destination.Scatter(s, source.Handle)
}

// ParseSubscript returns the elements that key selects from an array of the shape, by NumPy's rules, which NDArray
// follows too. IsBasic reports that key contains no index array.
func (ns *Namespace) ParseSubscript(shape ndarray.Shape, key python.Value) (s indexing.Selection, isBasic bool, err error) {
	keys, isTuple := key.(starlark.Tuple)
	if !isTuple {
		keys = starlark.Tuple{key}
	}
	indices := make([]indexing.Index, len(keys))
	for i, key := range keys {
		if indices[i], err = ns.parseIndex(key); err != nil {
			return s, false, err
		}
	}
	return indexing.Select(shape, indices, ns.env.Runtime.CheckMemoryLimit)
}

func (ns *Namespace) parseIndex(key python.Value) (indexing.Index, error) {
	switch s, isSlice := key.(*python.Slice); {
	case isSlice:
		return indexing.Range(s.Indices), nil
	case key == python.None:
		return indexing.NewAxis, nil
	case key == python.Ellipsis:
		return indexing.Ellipsis, nil
	case python.IsNumber(key):
		return python.ToInt(key)
	}
	var indices ArrayLike
	if err := ns.env.Machine.Convert(key, &indices); err != nil {
		return nil, python.NewTypeMismatch("an int, a slice or an array as the index", key)
	}
	// An NDArray of floats is a valid index, since float32 is MXNet's default dtype.
	if t := indices.Data.DType(); IsArray(indices.Value) && t.IsFloat() && indices.Data.Size() > 0 {
		return nil, diag.New(python.IndexError, "an index array must hold ints or bools, got %v", t).WithHint("convert it with astype(int)")
	}
	return indices.ToDense(indices.Data.DType())
}
