package ndarray

import (
	"slices"

	"github.com/glassnet/glassnet/core/diag"
)

// NewRowSparse returns a row_sparse array that holds copies of the given rows. Values has one row for each index.
func NewRowSparse(shape Shape, values *Array, rows []int64) (*Array, error) {
	a, err := New(Spec{Shape: shape, DType: values.DType(), Storage: RowSparse})
	if err != nil {
		return nil, err
	}
	if expected := shape.With(0, len(rows)); !values.Shape().Equal(expected) && (values.Size() > 0 || expected.Size() > 0) {
		return nil, newSparseFormatError("%s of a %v array need values of shape %v, but they have shape %v",
			diag.FormatCount(len(rows), "row"), shape, expected, values.Shape())
	}
	return a.initSparse(values, rows)
}

// NewCSR returns a csr matrix that holds copies of its arguments.
func NewCSR(shape Shape, values *Array, columns, indptr []int64) (*Array, error) {
	if len(shape) == 2 && len(indptr) != shape[0]+1 {
		return nil, newSparseFormatError("indptr has length %d, but a matrix of %s needs %d",
			len(indptr), diag.FormatCount(shape[0], "row"), shape[0]+1)
	}
	a, err := New(Spec{Shape: shape, DType: values.DType(), Storage: CSR})
	if err != nil {
		return nil, err
	}
	if values.Size() != len(columns) {
		return nil, newSparseFormatError("data has %d values, but indices has %d column indices", values.Size(), len(columns))
	}
	copy(a.indptr, indptr)
	return a.initSparse(values, columns)
}

func (a *Array) initSparse(values *Array, indices []int64) (*Array, error) {
	if values.Storage() != Dense {
		return nil, newSparseFormatError("the values of a sparse array must be dense, not %v", values.Storage())
	}
	a.SetStoredCount(len(indices))
	copy(a.indices, indices)
	copy(a.data, values.data)
	if err := a.CheckFormat(); err != nil {
		return nil, err
	}
	return a, nil
}

// Indices returns a row_sparse array's stored rows, or the column of each entry of a csr matrix.
func (a *Array) Indices() []int64 { return a.indices }

// Indptr returns the start offset of each row of a csr matrix, followed by the entry count.
func (a *Array) Indptr() []int64 { return a.indptr }

// StoredValues returns a dense view of the stored values: rows for row_sparse, a vector for csr. The view is valid
// until the next write to the array.
func (a *Array) StoredValues() *Array {
	switch a.Storage() {
	case RowSparse:
		return a.View(DenseSpec(a.DType(), a.Shape().With(0, len(a.indices))), 0)
	case CSR:
		return a.View(DenseSpec(a.DType(), Shape{len(a.indices)}), 0)
	}
	return a
}

// SetStoredCount resizes a sparse array to n rows or entries, whose values and indices the caller then writes.
// Shrinking preserves the contents and the capacity, so a step allocates only at a new maximum.
func (a *Array) SetStoredCount(n int) {
	a.indices = slices.Grow(a.indices[:0], n)[:n]
	a.resizeData(n * a.storedItemBytes())
}

func (a *Array) storedItemBytes() int {
	if a.Storage() == CSR {
		return a.DType().Size()
	}
	return a.rowBytes()
}

// CopyStructure copies the indices of src, which must have a's storage type.
func (a *Array) CopyStructure(src *Array) {
	if a.Storage().IsSparse() && a != src {
		a.SetStoredCount(len(src.indices))
		copy(a.indices, src.indices)
		copy(a.indptr, src.indptr)
	}
}

// Clear sets every element to zero. A sparse array then stores nothing.
func (a *Array) Clear() {
	if a.Storage().IsSparse() {
		a.SetStoredCount(0)
		clear(a.indptr)
	}
	clear(a.data)
	a.BumpVersion()
}

// CheckFormat returns an error for the first invalid index of a sparse array.
func (a *Array) CheckFormat() error {
	switch a.Storage() {
	case RowSparse:
		return checkIndices("row", a.indices, a.Shape()[0])
	case CSR:
		rows := a.Shape()[0]
		if a.indptr[0] != 0 || a.indptr[rows] != int64(len(a.indices)) {
			return newSparseFormatError("indptr must run from 0 to the number of entries, %d, but runs from %d to %d",
				len(a.indices), a.indptr[0], a.indptr[rows])
		}
		if !slices.IsSorted(a.indptr) {
			return newSparseFormatError("indptr must be non-decreasing")
		}
		for row := range rows {
			if err := checkIndices("column", a.indices[a.indptr[row]:a.indptr[row+1]], a.Shape()[1]); err != nil {
				return diag.From("", err).WithNote("the invalid index is in row %d", row)
			}
		}
	}
	return nil
}

func checkIndices(kind string, indices []int64, limit int) error {
	for i, index := range indices {
		if index < 0 || index >= int64(limit) {
			return newSparseFormatError("the %s index %d is out of range for %s", kind, index, diag.FormatCount(limit, kind))
		}
		if i > 0 && index <= indices[i-1] {
			return newSparseFormatError("%s indices must increase, but %d follows %d", kind, index, indices[i-1])
		}
	}
	return nil
}

func newSparseFormatError(format string, args ...any) error {
	return diag.New("bad-sparse", format, args...)
}
