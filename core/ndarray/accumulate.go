package ndarray

import (
	"slices"

	"github.com/x448/float16"

	"github.com/glassnet/glassnet/core/kernels"
)

// Accumulate adds src to dst, in time linear in the stored entries. Both must have the same shape, dtype and layout,
// and dst must be dense or have src's storage type. A sparse dst then stores the union of both arrays' indices.
func Accumulate(m *kernels.Machine, dst, src *Array) {
	if src.Storage() == Dense {
		addValues(m, dst.DType(), dst.data, src.data)
		return
	}
	switch width := src.storedItemBytes(); {
	case dst.Storage().IsSparse():
		mergeSparse(m, dst, src)
	case src.Storage() == RowSparse:
		for i, row := range src.indices {
			addValues(m, dst.DType(), sliceItem(dst.data, int(row), width), sliceItem(src.data, i, width))
		}
	default:
		for row := range src.Shape()[0] {
			for k := int(src.indptr[row]); k < int(src.indptr[row+1]); k++ {
				position := row*src.Shape()[1] + int(src.indices[k])
				addValues(m, dst.DType(), sliceItem(dst.data, position, width), sliceItem(src.data, k, width))
			}
		}
	}
}

func sliceItem(data []byte, i, width int) []byte { return data[i*width : (i+1)*width] }

// mergeSparse merges in descending index order, so that it needs no temporary buffer.
func mergeSparse(m *kernels.Machine, dst, src *Array) {
	rows, total := 1, 0
	if dst.Storage() == CSR {
		rows = dst.Shape()[0]
	}
	for row := range rows {
		dstFrom, dstTo := dst.indexRange(row)
		srcFrom, srcTo := src.indexRange(row)
		total += countUnion(dst.indices[dstFrom:dstTo], src.indices[srcFrom:srcTo])
	}
	width, old, oldData := dst.storedItemBytes(), dst.indices, dst.data
	dst.indices = slices.Grow(old, total-len(old))[:total]
	dst.resizeData(total * width)
	copy(dst.data, oldData)
	position := total
	for row := rows - 1; row >= 0; row-- {
		dstFrom, i := 0, len(old)
		if dst.Storage() == CSR {
			dstFrom, i = dst.indexRange(row)
			dst.indptr[row+1] = int64(position)
		}
		for srcFrom, j := src.indexRange(row); i > dstFrom || j > srcFrom; {
			position--
			if i == dstFrom || (j > srcFrom && src.indices[j-1] > dst.indices[i-1]) {
				j--
				dst.indices[position] = src.indices[j]
				copy(sliceItem(dst.data, position, width), sliceItem(src.data, j, width))
				continue
			}
			i--
			dst.indices[position] = dst.indices[i]
			copy(sliceItem(dst.data, position, width), sliceItem(dst.data, i, width))
			if j > srcFrom && src.indices[j-1] == dst.indices[position] {
				j--
				addValues(m, dst.DType(), sliceItem(dst.data, position, width), sliceItem(src.data, j, width))
			}
		}
	}
}

// indexRange returns the bounds in a.indices of one row of a csr matrix, or of a whole row_sparse array.
func (a *Array) indexRange(row int) (from, to int) {
	if a.Storage() == CSR {
		return int(a.indptr[row]), int(a.indptr[row+1])
	}
	return 0, len(a.indices)
}

func countUnion(a, b []int64) int {
	size := len(a) + len(b)
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0] < b[0]:
			a = a[1:]
		case a[0] > b[0]:
			b = b[1:]
		default:
			a, b, size = a[1:], b[1:], size-1
		}
	}
	return size
}

func addValues(m *kernels.Machine, dtype DType, dst, src []byte) {
	switch dtype {
	case Float32:
		addFloats(m, As[float32](dst), As[float32](src))
	case Float64:
		addFloats(m, As[float64](dst), As[float64](src))
	case Float16:
		sums := As[float16.Float16](dst)
		for i, x := range As[float16.Float16](src) {
			sums[i] = float16.Fromfloat32(sums[i].Float32() + x.Float32())
		}
	case Uint8, Int8:
		addEach(dst, src)
	case Uint16, Int16:
		addEach(As[uint16](dst), As[uint16](src))
	case Int32:
		addEach(As[int32](dst), As[int32](src))
	case Int64:
		addEach(As[int64](dst), As[int64](src))
	case Bool:
		for i, x := range src {
			dst[i] |= x
		}
	}
}

func addFloats[T kernels.Float](m *kernels.Machine, dst, src []T) {
	const minVectorLength = 8
	if len(src) < minVectorLength {
		addEach(dst, src)
		return
	}
	kernels.ApplyBinary(m, kernels.Add, dst, dst, src)
}

func addEach[T number](dst, src []T) {
	for i, x := range src {
		dst[i] += x
	}
}
