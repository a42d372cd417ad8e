package nd

import (
	"strconv"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/mx/internal/np"
	"github.com/glassnet/glassnet/notebook/python"
)

// GetItem implements a[key]. As in MXNet, the result has at least one axis, and shares memory only for one int or one
// contiguous slice.
func (a *Array) GetItem(key python.Value) (python.Value, error) {
	if a.Data.Storage().IsSparse() {
		return a.indexSparse(key)
	}
	s, isBasic, err := a.ns.np.ParseSubscript(a.Data.Shape(), key)
	if err != nil {
		return nil, err
	}
	if len(s.Shape) == 0 {
		s.Shape = ndarray.Shape{1}
	}
	if _, isTuple := key.(starlark.Tuple); isBasic && !isTuple {
		if data, isContiguous := a.SliceContiguous(s); isContiguous {
			return a.ns.Wrap(data), nil
		}
	}
	data, err := a.Gather(s)
	if err != nil {
		return nil, err
	}
	return a.ns.Wrap(data), nil
}

// SetItem implements a[key] = v.
func (a *Array) SetItem(key, v python.Value) error {
	var source np.ArrayLike
	if err := a.ns.env.Machine.Convert(v, &source); err != nil {
		return err
	}
	isFullCopy := isFullSlice(key) && source.Data.Shape().Equal(a.Data.Shape())
	switch {
	case isFullCopy && !np.IsArray(source.Value):
		return a.ns.env.CopyInto(a.Data, source.Data)
	case !a.Data.Storage().IsSparse():
		return a.ns.np.AssignSubscript(a.Handle, key, source)
	case isFullCopy:
		return a.ns.env.CopyInto(a.Data, source.Data.Clone())
	}
	return diag.New(python.IndexError, "a sparse array supports only the assignment x[:] = y, where y has the shape of x, %v", a.Data.Shape())
}

// Iter iterates over the first axis.
func (a *Array) Iter() python.NextFunc {
	return python.IterateByIndex(a.Len, func(i int) (python.Value, error) { return a.GetItem(starlark.MakeInt(i)) })
}

func isFullSlice(key python.Value) bool {
	s, ok := key.(*python.Slice)
	return ok && s.Start == nil && s.Stop == nil && s.Step == nil
}

func (a *Array) indexSparse(key python.Value) (python.Value, error) {
	if isFullSlice(key) {
		return a, nil
	}
	start, step, count := 0, 0, 1
	if s, ok := key.(*python.Slice); ok {
		start, step, count = s.Indices(a.Len())
	} else if python.IsNumber(key) {
		var err error
		if start, err = python.ResolveIndex(key, a.Len()); err != nil {
			return nil, err
		}
		step = 1
	}
	if step != 1 || a.Data.Storage() != ndarray.CSR {
		return nil, diag.New(python.IndexError, "a csr array accepts only one row or a range of rows as an index, and a row_sparse array only [:]").
			WithHint(`use mx.nd.slice or retain, or convert it with tostype("default")`)
	}
	return a.Apply("slice", graph.Attrs{"begin": strconv.Itoa(start), "end": strconv.Itoa(start + count)})
}
