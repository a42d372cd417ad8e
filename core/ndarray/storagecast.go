package ndarray

// castStorage copies between arrays of the same shape and dtype and different storage types. It dispatches on the
// element size, and masks the sign bit of floats so that -0 counts as zero.
func castStorage(dst, src *Array) {
	switch dtype := src.DType(); dtype.Size() {
	case 1:
		castStorageAs[uint8](dst, src)
	case 2:
		castStorageAs[uint16](dst, src)
	case 4:
		castStorageAs[uint32](dst, src)
	default:
		castStorageAs[uint64](dst, src)
	}
}

type machineWord interface {
	uint8 | uint16 | uint32 | uint64
}

func castStorageAs[W machineWord](dst, src *Array) {
	magnitude := ^W(0)
	if src.DType().IsFloat() {
		magnitude >>= 1
	}
	switch {
	case src.Storage() == CSR:
		scatterCSR[W](dst, src)
	case dst.Storage() == CSR:
		gatherCSR(dst, src, magnitude)
	case dst.Storage() == RowSparse:
		gatherRows(dst, src, magnitude)
	default:
		clear(dst.data)
		width := src.rowBytes()
		for i, row := range src.indices {
			copy(dst.data[int(row)*width:], src.data[i*width:(i+1)*width])
		}
	}
}

// scatterCSR writes a csr matrix into a dense or row_sparse one.
func scatterCSR[W machineWord](dst, src *Array) {
	rows, width := src.Shape()[0], src.Shape()[1]
	sparse := dst.Storage() == RowSparse
	if sparse {
		storedRowCount := 0
		for row := range rows {
			if src.indptr[row] < src.indptr[row+1] {
				storedRowCount++
			}
		}
		dst.SetStoredCount(storedRowCount)
	}
	clear(dst.data)
	out, values, position := As[W](dst.data), As[W](src.data), 0
	for row := range rows {
		from, to := src.indptr[row], src.indptr[row+1]
		if sparse {
			if from == to {
				continue
			}
			dst.indices[position] = int64(row)
		}
		for k := from; k < to; k++ {
			out[position*width+int(src.indices[k])] = values[k]
		}
		position++
	}
}

// gatherCSR collects the non-zero entries of a dense or row_sparse matrix.
func gatherCSR[W machineWord](dst, src *Array, magnitude W) {
	values, width, count := As[W](src.data), src.Shape()[1], 0
	for _, x := range values {
		if x&magnitude != 0 {
			count++
		}
	}
	dst.SetStoredCount(count)
	clear(dst.indptr)
	out, position := As[W](dst.data), 0
	for i := 0; i*width < len(values); i++ {
		for column, x := range values[i*width : (i+1)*width] {
			if x&magnitude != 0 {
				out[position], dst.indices[position] = x, int64(column)
				position++
			}
		}
		row := i
		if src.Storage() == RowSparse {
			row = int(src.indices[i])
		}
		dst.indptr[row+1] = int64(position)
	}
	for row := 1; row < len(dst.indptr); row++ {
		dst.indptr[row] = max(dst.indptr[row], dst.indptr[row-1])
	}
}

// gatherRows collects the rows of a dense array that are not all zero.
func gatherRows[W machineWord](dst, src *Array, magnitude W) {
	values, width := As[W](src.data), src.Shape()[1:].Size()
	dst.indices = dst.indices[:0]
	for row := 0; row*width < len(values); row++ {
		for _, x := range values[row*width : (row+1)*width] {
			if x&magnitude != 0 {
				dst.indices = append(dst.indices, int64(row))
				break
			}
		}
	}
	dst.SetStoredCount(len(dst.indices))
	out := As[W](dst.data)
	for i, row := range dst.indices {
		copy(out[i*width:(i+1)*width], values[int(row)*width:])
	}
}
