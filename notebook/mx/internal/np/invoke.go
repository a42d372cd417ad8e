package np

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/mx/internal/array"
	"github.com/glassnet/glassnet/notebook/mx/internal/indexing"
	"github.com/glassnet/glassnet/notebook/python"
)

// invokeSync converts arrays to dense arrays of dtype t, runs the named operator on them, and waits for its output.
func (ns *Namespace) invokeSync(name string, attrs graph.Attrs, t ndarray.DType, arrays ...*array.Handle) (*Array, error) {
	in := make([]*ndarray.Array, len(arrays))
	for i, a := range arrays {
		var err error
		if in[i], err = a.ToDense(t); err != nil {
			return nil, err
		}
	}
	result, err := ns.env.InvokeByName(name, attrs, nil, in...)
	if err != nil {
		return nil, err
	}
	return ns.Wrap(result), ns.env.Runtime.Wait(result)
}

// unwrapScalar converts a rank-0 array to a Python number, as NumPy does. It propagates err.
func unwrapScalar(a array.Value, err error) (python.Value, error) {
	if err != nil {
		return nil, err
	} else if h := a.AsHandle(); len(h.Data.Shape()) == 0 {
		return h.Scalar()
	}
	return a, nil
}

// castResult converts a to dtype t and, unless shape is nil, reshapes it. If err is non-nil it returns err, and a may be
// nil.
func (a *Array) castResult(err error, t ndarray.DType, shape ndarray.Shape) (python.Value, error) {
	if err != nil {
		return nil, err
	}
	data, err := a.ToDense(t)
	if err == nil && shape != nil {
		data, err = data.Reshape(shape)
	}
	return unwrapScalar(a.ns.Wrap(data), err)
}

// broadcastAll returns copies of arrays, converted to dtype t and broadcast to their common shape.
func (ns *Namespace) broadcastAll(t ndarray.DType, arrays ...*array.Handle) ([]*ndarray.Array, error) {
	shape, _ := ndarray.BroadcastShapes(sliceutil.Map(arrays, func(a *array.Handle) ndarray.Shape { return a.Data.Shape() })...)
	results := make([]*ndarray.Array, len(arrays))
	for i, a := range arrays {
		s, err := indexing.SelectBroadcast(a.Data.Shape(), shape)
		if err != nil {
			return nil, err
		}
		values, err := a.ToDense(t)
		if err != nil {
			return nil, err
		}
		if results[i], err = array.NewHandle(ns.env, values).Gather(s); err != nil {
			return nil, err
		}
	}
	return results, nil
}
