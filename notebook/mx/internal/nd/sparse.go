package nd

import (
	"cmp"
	"slices"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/coo"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/np"
	"github.com/glassnet/glassnet/notebook/python"
)

func (ns *Namespace) defineSparse(sparse *python.Module) {
	newComponentGetter := func(getComponent func(*ndarray.Array) *ndarray.Array) any {
		return func(a *Array) (*Array, error) {
			data, err := a.WaitForData()
			if err != nil {
				return nil, err
			}
			return ns.Wrap(getComponent(data)), nil
		}
	}
	toVector := func(indices []int64) *ndarray.Array {
		v, _ := ndarray.FromValues(indices, len(indices))
		return v
	}
	baseClass := python.NewClass("BaseSparseNDArray", "An array that stores only some of its elements.").
		AddProperty("data", "A copy of the stored values.", newComponentGetter(func(a *ndarray.Array) *ndarray.Array { return a.StoredValues().Clone() })).
		AddProperty("indices", "A copy of the stored rows, or of each entry's column.",
			newComponentGetter(func(a *ndarray.Array) *ndarray.Array { return toVector(a.Indices()) })).
		AddMethod("check_format(full_check=True)", "Raises an error if the indices are invalid.", func(a *Array, _ base.Ignored[bool]) error {
			data, err := a.WaitForData()
			return cmp.Or(err, data.CheckFormat())
		})
	ns.csrClass = python.NewClass("CSRNDArray", "A matrix that stores its entries row by row.").
		AddProperty("indptr", "A copy of the offset of each row's first entry.",
			newComponentGetter(func(a *ndarray.Array) *ndarray.Array { return toVector(a.Indptr()) }))
	ns.rowSparseClass = python.NewClass("RowSparseNDArray", "An array that stores some of its rows.").
		AddMethod("retain(indices)", "A copy that keeps only the given rows.", func(a *Array, rows np.ArrayLike) (*Array, error) {
			return a.Apply("_sparse_retain", nil, rows.Data)
		})
	baseClass.Base, ns.csrClass.Base, ns.rowSparseClass.Base = ns.denseClass, baseClass, baseClass
	zeros := func(storage base.StorageType, shape base.Dims, ctx base.Device, t base.DType) (*Array, error) {
		return ns.newFilled(shape, 0, ns.env.ResolveDevice(ctx), t.OrDefault(ndarray.Float32), ndarray.Storage(storage))
	}
	constructor := func(storage ndarray.Storage) any {
		return func(argument python.Value, shape base.Dims, ctx base.Device, t base.DType) (*Array, error) {
			return ns.newSparse(storage, argument, shape, ctx, t)
		}
	}
	sparse.AddClasses(baseClass, ns.csrClass, ns.rowSparseClass).
		AddFunction("zeros(stype, shape, ctx=None, dtype=None)", "A sparse array of zeros.", zeros).
		AddFunction("empty(stype, shape, ctx=None, dtype=None)", "A sparse array of zeros.", zeros).
		AddFunction("array(source_array, ctx=None, dtype=None)", "A copy of a sparse array.", ns.newArray).
		AddFunction("csr_matrix(arg1, shape=None, ctx=None, dtype=None)",
			"A csr matrix from (data, indices, indptr), (data, (rows, columns)), a shape or an array.", constructor(ndarray.CSR)).
		AddFunction("row_sparse_array(arg1, shape=None, ctx=None, dtype=None)",
			"A row_sparse array from (data, indices), a shape or an array.", constructor(ndarray.RowSparse))
}

func (ns *Namespace) newSparse(storage ndarray.Storage, argument python.Value, size base.Dims, ctx base.Device, t base.DType) (*Array, error) {
	parts, _ := argument.(starlark.Tuple)
	if len(parts) > 0 && python.IsNumber(parts[0]) {
		var shape base.Dims
		if err := shape.Unpack(ns.env.Machine, parts); err != nil {
			return nil, err
		} else if size != nil && !slices.Equal(size, shape) {
			return nil, diag.New("shape-mismatch", "arg1 is the shape %v, but shape is %v", ndarray.Shape(shape), ndarray.Shape(size))
		}
		return ns.newFilled(shape, 0, ns.env.ResolveDevice(ctx), t.OrDefault(ndarray.Float32), storage)
	}
	build := buildFromArray
	if len(parts) == 0 {
		parts = starlark.Tuple{argument}
	} else if pair, ok := python.AsSequence(parts[len(parts)-1]); storage == ndarray.CSR && len(parts) == 2 && ok && len(pair) == 2 {
		parts, build = append(parts[:1:1], pair...), buildFromCoordinates
	} else if storage == ndarray.CSR && len(parts) == 3 || storage == ndarray.RowSparse && len(parts) == 2 {
		build = buildFromComponents
	} else {
		return nil, diag.New(python.ValueError, "arg1 must be (data, indices, indptr) for a csr matrix, or (data, indices) for a row_sparse array")
	}
	var sources []np.ArrayLike
	if err := cmp.Or(ns.env.Machine.Convert(parts, &sources), ns.env.ResolveDevice(ctx).CheckHost()); err != nil {
		return nil, err
	}
	components := sparseComponents{storage: storage, values: sources[0], dtype: resolveDType(sources[0], t)}
	for _, s := range sources[1:] {
		indices, err := s.ToDense(ndarray.Int64)
		if err != nil {
			return nil, err
		}
		components.indices = append(components.indices, ndarray.Values[int64](indices))
	}
	if size != nil {
		var err error
		if components.shape, err = size.ToShape(); err != nil {
			return nil, err
		}
	}
	data, err := build(components)
	if err != nil {
		return nil, err
	}
	data.SetDevice(ns.env.ResolveDevice(ctx))
	return ns.Wrap(data), nil
}

// sparseComponents holds the arguments of a sparse constructor. If shape is nil, it is inferred from indices.
type sparseComponents struct {
	storage ndarray.Storage
	shape   ndarray.Shape
	dtype   ndarray.DType
	values  np.ArrayLike
	indices [][]int64
}

func buildFromArray(r sparseComponents) (*ndarray.Array, error) {
	if r.shape != nil && !r.shape.Equal(r.values.Data.Shape()) {
		return nil, diag.New("shape-mismatch", "arg1 has shape %v, but shape is %v", r.values.Data.Shape(), r.shape)
	}
	return r.values.Convert(r.dtype, r.storage)
}

func inferAxisLength(indices []int64) int {
	return int(slices.Max(append(slices.Clip(indices), -1))) + 1
}

func buildFromComponents(r sparseComponents) (*ndarray.Array, error) {
	values, err := r.values.ToDense(r.dtype)
	switch {
	case err != nil:
		return nil, err
	case len(values.Shape()) == 0:
		return nil, diag.New("bad-sparse", "data must be a list or an array, got a scalar")
	case r.storage == ndarray.CSR:
		if r.shape == nil {
			r.shape = ndarray.Shape{max(0, len(r.indices[1])-1), inferAxisLength(r.indices[0])}
		}
		return ndarray.NewCSR(r.shape, values, r.indices[0], r.indices[1])
	case r.shape == nil:
		r.shape = values.Shape().With(0, inferAxisLength(r.indices[0]))
	}
	return ndarray.NewRowSparse(r.shape, values, r.indices[0])
}

// buildFromCoordinates builds a csr matrix from COO input. It sums duplicate entries.
func buildFromCoordinates(r sparseComponents) (*ndarray.Array, error) {
	values, err := r.values.ToDense(r.dtype)
	if err != nil {
		return nil, err
	}
	rows, columns := r.indices[0], r.indices[1]
	if r.shape == nil {
		r.shape = ndarray.Shape{inferAxisLength(rows), inferAxisLength(columns)}
	}
	return coo.ToCSR(r.shape, values, rows, columns)
}
