package sparse

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

// GetItemBytes returns the size of one stored item: an entry for csr, and a row otherwise.
func GetItemBytes(spec ndarray.Spec) int {
	if spec.Storage == ndarray.CSR {
		return spec.DType.Size()
	}
	return spec.Shape[1:].Size() * spec.DType.Size()
}

// ForEachStored calls visit for each stored item, in order. k is the item's index, and a stored row has column 0.
func ForEachStored(a *ndarray.Array, visit func(k, row, column int)) {
	indices, indptr := a.Indices(), a.Indptr()
	if a.Storage() == ndarray.RowSparse {
		for k, row := range indices {
			visit(k, int(row), 0)
		}
		return
	}
	for row := range len(indptr) - 1 {
		for k := indptr[row]; k < indptr[row+1]; k++ {
			visit(int(k), row, int(indices[k]))
		}
	}
}

// FindStored returns the index of the stored item at (row, column), or -1.
func FindStored(a *ndarray.Array, row, column int) int {
	indices, first, target := a.Indices(), 0, row
	switch {
	case a.Storage() == ndarray.CSR:
		first, target = int(a.Indptr()[row]), column
		indices = indices[first:a.Indptr()[row+1]]
	case len(indices) == a.Shape()[0]:
		return row
	}
	if index, found := slices.BinarySearch(indices, int64(target)); found {
		return first + index
	}
	return -1
}

// ForEachMatch calls visit with each stored item k of a, and the item of b at the same position, or -1. a and b have
// the same storage type.
func ForEachMatch(a, b *ndarray.Array, visit func(k, match int)) {
	ForEachStored(a, func(k, row, column int) { visit(k, FindStored(b, row, column)) })
}

// GatherStored sets dst's stored values to src's values at the same positions. layout gives the strides of a dense src.
func GatherStored(dst, src *ndarray.Array, layout *opbuild.View) {
	to, from, size, width := dst.Bytes(), src.Bytes(), dst.DType().Size(), GetItemBytes(dst.Spec())
	switch {
	case src.Storage() == dst.Storage():
		clear(to)
		ForEachMatch(dst, src, func(k, match int) {
			if match >= 0 {
				copy(opbuild.GetItem(to, k, width), opbuild.GetItem(from, match, width))
			}
		})
	case src.Storage() == ndarray.CSR:
		clear(to)
		for k, row := range dst.Indices() {
			for j := src.Indptr()[row]; j < src.Indptr()[row+1]; j++ {
				copy(to[k*width+int(src.Indices()[j])*size:], opbuild.GetItem(from, int(j), size))
			}
		}
	default:
		rowStride, columnStride := layout.BroadcastStride(len(dst.Shape())), layout.BroadcastStride(1)
		ForEachStored(dst, func(k, row, column int) {
			copy(opbuild.GetItem(to, k, width), from[(row*rowStride+column*columnStride)*size:])
		})
	}
}

// GetRow returns a row of a dense or row_sparse array, or nil if it is not stored.
func GetRow(a *ndarray.Array, row, width int) []byte {
	if a.Storage() == ndarray.RowSparse {
		if row = FindStored(a, row, 0); row < 0 {
			return nil
		}
	}
	return opbuild.GetItem(a.Bytes(), row, width)
}

// CopyOrClear copies src to dst, or clears dst if src is nil, as for a row that is not stored.
func CopyOrClear(dst, src []byte) { clear(dst[copy(dst, src):]) }

// StoresAllRows reports whether the values of a dense or row_sparse array have the dense layout.
func StoresAllRows(a *ndarray.Array) bool {
	return a.Storage() == ndarray.Dense || len(a.Indices()) == a.Shape()[0]
}

// AllocateScratch divides c's scratch space into arrays of the given lengths.
func AllocateScratch(c *graph.Call, lengths [4]int) (parts [4][]int64) {
	scratch := ndarray.As[int64](c.Scratch(8 * (lengths[0] + lengths[1] + lengths[2] + lengths[3])))
	for i, length := range lengths {
		parts[i], scratch = scratch[:length:length], scratch[length:]
	}
	return parts
}

// StoreZeroRows sets the stored rows of the row_sparse array a to rows, filled with zeros.
func StoreZeroRows(a *ndarray.Array, rows []int64) {
	a.SetStoredCount(len(rows))
	copy(a.Indices(), rows)
	clear(a.Bytes())
}
