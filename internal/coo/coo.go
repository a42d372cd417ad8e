// Package coo builds a csr matrix from (row, column, value) entries in any order.
package coo

import (
	"cmp"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
)

// MaxEmptyRows bounds the row count minus the entry count. Empty rows need indptr memory but no bytes in the file.
const MaxEmptyRows = 1 << 25

// ToCSR converts COO entries to a csr matrix. Duplicate entries are summed.
func ToCSR(shape ndarray.Shape, values *ndarray.Array, rows, columns []int64) (*ndarray.Array, error) {
	if err := (ndarray.Spec{Shape: shape, DType: values.DType(), Storage: ndarray.CSR}).Check(); err != nil {
		return nil, err
	}
	switch {
	case len(rows) != values.Size() || len(columns) != values.Size():
		return nil, diag.New("bad-sparse", "the lengths must be equal, got %d values, %d row indices and %d column indices",
			values.Size(), len(rows), len(columns))
	case shape[0] > len(rows)+MaxEmptyRows:
		return nil, diag.New("too-large", "a matrix may have at most %d more rows than entries, got shape %v with %d entries",
			MaxEmptyRows, shape, len(rows))
	}
	indptr := make([]int64, shape[0]+1)
	for _, row := range rows {
		if row < 0 || row >= int64(shape[0]) {
			return nil, diag.New("bad-sparse", "the row index %d is out of range for %s", row, diag.FormatCount(shape[0], "row"))
		}
		indptr[row]++
	}
	for row := range shape[0] {
		indptr[row+1] += indptr[row]
	}
	order := make([]int, len(rows))
	for i, row := range slices.Backward(rows) { // decrements indptr[row] from the row's end to its start
		indptr[row]--
		order[indptr[row]] = i
	}
	sum := sumDuplicates[int64]
	if values.DType().IsFloat() {
		sum = sumDuplicates[float64]
	}
	sums, uniqueColumns := sum(values, columns, order, indptr)
	stored := ndarray.Zeros(values.DType(), len(uniqueColumns))
	ndarray.CastValues(stored, sums)
	return ndarray.NewCSR(shape, stored, uniqueColumns, indptr)
}

// sumDuplicates sorts each row's entries by column, sums the duplicates, and updates indptr.
func sumDuplicates[T int64 | float64](values *ndarray.Array, columns []int64, order []int, indptr []int64) (*ndarray.Array, []int64) {
	wideValues := make([]T, len(order))
	ndarray.CastInto(wideValues, values)
	sums, uniqueColumns := make([]T, 0, len(order)), make([]int64, 0, len(order))
	for row := range len(indptr) - 1 {
		entries := order[indptr[row]:indptr[row+1]]
		slices.SortFunc(entries, func(a, b int) int { return cmp.Or(cmp.Compare(columns[a], columns[b]), a-b) })
		indptr[row] = int64(len(sums))
		for k, i := range entries {
			if k > 0 && columns[i] == columns[entries[k-1]] {
				sums[len(sums)-1] += wideValues[i]
			} else {
				sums, uniqueColumns = append(sums, wideValues[i]), append(uniqueColumns, columns[i])
			}
		}
	}
	indptr[len(indptr)-1] = int64(len(sums))
	return ndarray.Wrap(ndarray.DenseSpec(ndarray.DTypeOf[T](), ndarray.Shape{len(sums)}), ndarray.BytesOf(sums)), uniqueColumns
}
