package sparse

import "github.com/glassnet/glassnet/core/ndarray"

// EntryRange is a range of stored entries within one row of a csr matrix.
type EntryRange struct {
	Matrix   *ndarray.Array
	From, To int64
}

// GetRowEntries returns all stored entries of a row.
func GetRowEntries(a *ndarray.Array, row int) EntryRange {
	return EntryRange{a, a.Indptr()[row], a.Indptr()[row+1]}
}

// AssembleCSR writes the csr matrix out row by row, subtracting shift from each column index.
func AssembleCSR(out *ndarray.Array, shift int, getRow func(i int) EntryRange) {
	indptr, width := out.Indptr(), out.DType().Size()
	for i := range len(indptr) - 1 {
		e := getRow(i)
		indptr[i+1] = indptr[i] + e.To - e.From
	}
	out.SetStoredCount(int(indptr[len(indptr)-1]))
	for i, index := range indptr[:len(indptr)-1] {
		e := getRow(i)
		copy(out.Bytes()[int(index)*width:], e.Matrix.Bytes()[int(e.From)*width:int(e.To)*width])
		for k, column := range e.Matrix.Indices()[e.From:e.To] {
			out.Indices()[int(index)+k] = column - int64(shift)
		}
	}
}
