package mxnet

import (
	"bufio"
	"encoding/binary"
	"io"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
)

// The magic numbers of a file and of each array layout. The oldest layout has none, and starts with the rank.
const (
	listMagic = 0x112
	magicV1   = 0xF993FAC8
	magicV2   = 0xF993FAC9 // adds storage types
	magicV3   = 0xF993FACA // as V2, but rank 0 means a scalar and not a placeholder
)

// ReadParams reads size bytes of a .params file. Names are empty for an unnamed list, and Array is nil for a
// placeholder. The saved device is ignored.
func ReadParams(source io.Reader, size int64) ([]ndarray.NamedArray, error) {
	r := &paramsReader{source: bufio.NewReader(source), remainingBytes: size}
	if magic := r.readUint64(); r.err == nil && magic != listMagic {
		return nil, diag.New("bad-file", "not a .params file: the magic number is %#x, expected %#x", magic, listMagic)
	}
	r.readUint64()
	var arrays []ndarray.NamedArray
	for i, count := 0, r.readCount(4, "arrays"); i < count && r.err == nil; i++ {
		array, err := r.readArray()
		if err != nil {
			return nil, diag.From("bad-file", err).WithNote("in array %d of %d", i+1, count)
		}
		arrays = append(arrays, ndarray.NamedArray{Array: array})
	}
	nameCount := r.readCount(8, "names")
	if r.err == nil && nameCount != 0 && nameCount != len(arrays) {
		return nil, diag.New("bad-file", "the file holds %s but %s", diag.FormatCount(len(arrays), "array"),
			diag.FormatCount(nameCount, "name"))
	}
	for i := 0; i < nameCount && r.err == nil; i++ {
		name := make([]byte, r.readCount(1, "bytes of a name"))
		r.readBytes(name)
		arrays[i].Name = string(name)
	}
	if r.err != nil {
		return nil, r.err
	}
	return arrays, nil
}

// paramsReader keeps its first error, after which it reads zeros. No allocation exceeds remainingBytes.
type paramsReader struct {
	source         io.Reader
	remainingBytes int64
	err            error
	scratch        [8]byte
}

func (r *paramsReader) setError(err error) {
	if r.err == nil {
		r.err = err
	}
}

func (r *paramsReader) checkRemaining(byteCount int) bool {
	if int64(byteCount) > r.remainingBytes {
		r.setError(diag.New("bad-file", "the file is truncated: the next field requires %s, but only %s remain",
			diag.Bytes(byteCount), diag.Bytes(int(r.remainingBytes))))
	}
	return r.err == nil
}

func (r *paramsReader) readBytes(buffer []byte) {
	if !r.checkRemaining(len(buffer)) {
		clear(buffer)
		return
	}
	r.remainingBytes -= int64(len(buffer))
	_, err := io.ReadFull(r.source, buffer)
	r.setError(err)
}

func (r *paramsReader) readUint32() uint32 {
	r.readBytes(r.scratch[:4])
	return binary.LittleEndian.Uint32(r.scratch[:])
}

func (r *paramsReader) readUint64() uint64 {
	r.readBytes(r.scratch[:])
	return binary.LittleEndian.Uint64(r.scratch[:])
}

func (r *paramsReader) readInt32() int { return int(int32(r.readUint32())) }

// readCount reads an item count, and checks that count*minItemBytes fits in remainingBytes.
func (r *paramsReader) readCount(minItemBytes int64, itemName string) int {
	count := r.readUint64()
	if count > uint64(r.remainingBytes/minItemBytes) {
		r.setError(diag.New("bad-file", "the file is truncated: it declares %d %s, but only %s remain",
			count, itemName, diag.Bytes(int(r.remainingBytes))))
		return 0
	}
	return int(count)
}

func (r *paramsReader) readShape(rank int, hasInt64Dims bool) ndarray.Shape {
	if rank < 0 || rank > ndarray.MaxRank {
		r.setError(diag.New("bad-file", "the file is corrupt: an array has rank %d", rank))
		return nil
	}
	shape := make(ndarray.Shape, rank)
	for i := range shape {
		if hasInt64Dims {
			shape[i] = int(r.readUint64())
		} else {
			shape[i] = int(r.readUint32())
		}
	}
	return shape
}

func (r *paramsReader) readDType() ndarray.DType {
	dtype, err := ndarray.DTypeFromCode(r.readInt32())
	r.setError(err)
	return dtype
}

func (r *paramsReader) readDense(dtype ndarray.DType, shape ndarray.Shape) *ndarray.Array {
	spec := ndarray.DenseSpec(dtype, shape)
	if r.setError(spec.Check()); r.err != nil || !r.checkRemaining(spec.Bytes()) {
		return nil
	}
	array := ndarray.Zeros(dtype, shape...)
	r.readBytes(array.Bytes())
	return array
}

func (r *paramsReader) readArray() (*ndarray.Array, error) {
	magic, storage := r.readUint32(), ndarray.Dense
	var storedShape ndarray.Shape
	if magic == magicV2 || magic == magicV3 {
		code := r.readInt32()
		if code != -1 { // a placeholder has no storage type
			var err error
			storage, err = ndarray.StorageFromCode(code)
			r.setError(err)
		}
		if storage.IsSparse() {
			storedShape = r.readShape(r.readInt32(), true)
		}
	}
	rank, hasInt64Dims := int(magic), magic >= magicV1 && magic <= magicV3
	if hasInt64Dims {
		rank = r.readInt32()
	}
	if rank == 0 && magic != magicV3 || rank == -1 && magic == magicV3 {
		return nil, r.err
	}
	shape := r.readShape(rank, hasInt64Dims)
	r.readUint64() // the device type and ID
	dtype := r.readDType()
	if !storage.IsSparse() {
		array := r.readDense(dtype, shape)
		return array, r.err
	}
	return r.readSparse(storage, dtype, shape, storedShape)
}

func (r *paramsReader) readSparse(storage ndarray.Storage, dtype ndarray.DType, shape, storedShape ndarray.Shape) (*ndarray.Array, error) {
	specs := make([]ndarray.Spec, storage.Code()) // row_sparse has one index array, and csr two
	for i := range specs {
		specs[i].DType = r.readDType()
		specs[i].Shape = r.readShape(r.readInt32(), true)
	}
	values := r.readDense(dtype, storedShape)
	indices := make([][]int64, len(specs))
	for i, spec := range specs {
		if array := r.readDense(spec.DType, spec.Shape); array != nil {
			indices[i] = make([]int64, array.Size())
			ndarray.CastInto(indices[i], array)
		}
	}
	switch {
	case r.err != nil:
		return nil, r.err
	case storage == ndarray.CSR:
		return ndarray.NewCSR(shape, values, indices[1], indices[0])
	}
	return ndarray.NewRowSparse(shape, values, indices[0])
}
