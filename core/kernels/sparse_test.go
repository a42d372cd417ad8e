package kernels

import (
	"fmt"
	"slices"
	"testing"
)

func checkSparse[T Float](r *fixture[T]) {
	rng := newRand(21)
	for _, width := range slices.Concat([]int{0, 1, 1, 1, 260}, boundarySizes) {
		rows, columns := pickRandom(rng, 0, 1, 7, 300), 1+rng.IntN(50)
		a := CSRMatrix[T]{RowOffsets: []int64{0}}
		for range rows {
			for range pickRandom(rng, 0, 1, 3, 4, 5, 40) {
				a.Columns = append(a.Columns, rng.Int64N(int64(columns)))
			}
			a.RowOffsets = append(a.RowOffsets, int64(len(a.Columns)))
		}
		values := generateUniform(rng, len(a.Columns))
		table := generateUniform(rng, columns*width)
		other := generateUniform(rng, rows*width)
		product, transposed := make([]float64, rows*width), slices.Clone(table)
		for i := range rows {
			for k := a.RowOffsets[i]; k < a.RowOffsets[i+1]; k++ {
				for j := range width {
					product[i*width+j] += values[k] * table[int(a.Columns[k])*width+j]
					transposed[int(a.Columns[k])*width+j] += values[k] * other[i*width+j]
				}
			}
		}
		a.Values = r.newArray(values)
		dst, sums := r.newNaNArray(rows*width), r.newArray(table)
		SparseMatMul(r.m, dst, a, sums, width)
		r.assertRelativeError(fmt.Sprint("the product of width ", width), product, dst, 1e-5)
		AddSparseTransposedMatMul(r.m, sums, a, r.newArray(other), width)
		r.assertRelativeError(fmt.Sprint("the transposed product of width ", width), transposed, sums, 1e-5)
	}
}

func TestSparseMatMul(t *testing.T) {
	runOnEachISA(t, "", dtypeChecks{checkSparse[float32], checkSparse[float64]})
}
