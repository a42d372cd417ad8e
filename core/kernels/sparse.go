package kernels

import (
	"slices"

	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/reference"
	"github.com/glassnet/glassnet/internal/intmath"
)

// CSRMatrix is a compressed sparse row matrix: row i has entries RowOffsets[i] to RowOffsets[i+1]-1 of Columns and
// Values. RowOffsets must be non-decreasing, and each column must index a row of the dense operand. Generated code
// checks neither.
type CSRMatrix[T Float] struct {
	RowOffsets, Columns []int64
	Values              []T
}

func (a CSRMatrix[T]) rowCount() int { return len(a.RowOffsets) - 1 }

// searchRow returns the first row whose offset is at least entry.
func (a CSRMatrix[T]) searchRow(entry int64) int {
	row, _ := slices.BinarySearch(a.RowOffsets[:a.rowCount()], entry)
	return row
}

// SparseMatMul sets dst = a·b, where b and dst have rows of the given width.
func SparseMatMul[T Float](m *Machine, dst []T, a CSRMatrix[T], b []T, width int) {
	job := sparseJob[T]{isa: selectISA[T](m), a: a, dst: checkLength(dst, a.rowCount()*width), src: b, width: width}
	m.pool.RunValue(job.entryCount()+1, computeGrain(grainElements, float64(width+4)/4), job)
}

// AddSparseTransposedMatMul adds aᵀ·b to dst, where b and dst have rows of the given width.
func AddSparseTransposedMatMul[T Float](m *Machine, dst []T, a CSRMatrix[T], b []T, width int) {
	job := sparseJob[T]{
		isa: selectISA[T](m), a: a, dst: dst, src: checkLength(b, a.rowCount()*width), width: width, transposed: true,
	}
	if width < minVectorStoreWidth {
		job.isa = Go
	}
	itemCount := intmath.CeilDiv(width, sparseColsPerItem)
	grain := computeGrain(4*grainElements, multiplySizes(job.entryCount(), sparseColsPerItem))
	m.pool.RunValue(itemCount, max(grain, intmath.CeilDiv(itemCount, m.Threads())), job)
}

const (
	// sparseColsPerItem is the column count of a work item in a transposed multiplication. Splitting by row would race
	// on dst.
	sparseColsPerItem = 32
	// minVectorStoreWidth is the width below which a masked store is slower than scalar stores.
	minVectorStoreWidth = 4
	// sparsePrefetchDistance, in entries, is enough to hide a load from main memory.
	sparsePrefetchDistance = 32
)

type sparseJob[T Float] struct {
	isa        ISA
	a          CSRMatrix[T]
	dst, src   []T
	width      int
	transposed bool
}

func (j sparseJob[T]) entryCount() int {
	return int(j.a.RowOffsets[j.a.rowCount()] - j.a.RowOffsets[0])
}

// Run processes column blocks if the job is transposed. Otherwise lo and hi index entries, to balance rows of unequal
// length, and each row belongs to the range that holds its first entry.
func (j sparseJob[T]) Run(_, lo, hi int) {
	if j.transposed {
		j.multiplyBlock(0, j.a.rowCount(), lo*sparseColsPerItem, min(hi*sparseColsPerItem, j.width))
		return
	}
	j.multiplyBlock(j.a.searchRow(j.a.RowOffsets[0]+int64(lo)), j.a.searchRow(j.a.RowOffsets[0]+int64(hi)), 0, j.width)
}

func (j sparseJob[T]) multiplyBlock(row, end, colStart, colEnd int) {
	a := abi.Sparse[T]{
		Columns: j.a.Columns, Values: checkLength(j.a.Values, len(j.a.Columns)), Cols: colEnd - colStart, Step: j.width,
	}
	// The last rows have no later entries to prefetch for.
	prefetchEndRow := j.a.searchRow(int64(len(a.Columns)-sparsePrefetchDistance)) - 1
	for span := int64(maxElementsPerCall/max(a.Cols, 1) + 1); row < end; row += a.Rows {
		endRow := min(end, j.a.searchRow(j.a.RowOffsets[row]+span))
		if a.PrefetchDistance = 0; row < prefetchEndRow {
			a.PrefetchDistance, endRow = sparsePrefetchDistance, min(endRow, prefetchEndRow)
		}
		a.Rows, a.RowOffsets = endRow-row, j.a.RowOffsets[row:endRow+1]
		if j.transposed {
			a.Dst, a.Src = j.dst[min(colStart, len(j.dst)):], j.src[row*j.width+colStart:]
			if !tryGeneratedKernel(j.isa, abi.KernelSparseTransposed, &a) {
				reference.SparseTransposed(&a)
			}
		} else if a.Dst, a.Src = j.dst[row*j.width:], j.src; !tryGeneratedKernel(j.isa, abi.KernelSparse, &a) {
			reference.Sparse(&a)
		}
	}
}
