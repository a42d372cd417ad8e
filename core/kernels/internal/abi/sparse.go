package abi

// Sparse multiplies Rows rows of a CSR matrix by the first Cols columns of a dense matrix. Row i has the entries k from
// RowOffsets[i] to RowOffsets[i+1]-1, and the rows of Dst and Src are Step apart:
//
//	Sparse:           Dst[i]           = Σ Values[k] * Src[Columns[k]]
//	SparseTransposed: Dst[Columns[k]] += Values[k] * Src[i]
//
// Both also read Columns[k+PrefetchDistance], to prefetch that dense row.
type Sparse[T any] struct {
	Dst, Src, Values                   []T
	RowOffsets, Columns                []int64
	Rows, Cols, Step, PrefetchDistance int
}
