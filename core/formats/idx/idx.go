// Package idx reads the IDX format of MNIST and similar datasets.
package idx

import (
	"encoding/binary"
	"io"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
)

var dtypeByCode = map[byte]ndarray.DType{
	0x08: ndarray.Uint8, 0x09: ndarray.Int8, 0x0C: ndarray.Int32, 0x0D: ndarray.Float32, 0x0E: ndarray.Float64,
}

// HasMagic reports whether prefix starts with an IDX magic number.
func HasMagic(prefix []byte) bool {
	return len(prefix) >= 4 && prefix[0] == 0 && prefix[1] == 0 && dtypeByCode[prefix[2]] != ndarray.UnknownDType
}

// Read reads an IDX file. r may be a decompressor of unknown size, so Read allocates only as it receives data.
func Read(r io.Reader) (*ndarray.Array, error) {
	var magic [4]byte
	if _, err := io.ReadFull(r, magic[:]); err != nil || !HasMagic(magic[:]) {
		return nil, diag.New("bad-file", "not an IDX file: the magic number is %#x", magic)
	}
	dims := make([]uint32, magic[3])
	if err := binary.Read(r, binary.BigEndian, dims); err != nil {
		return nil, diag.New("bad-file", "the file is truncated within its header")
	}
	spec := ndarray.DenseSpec(dtypeByCode[magic[2]], make(ndarray.Shape, len(dims)))
	for i, d := range dims {
		spec.Shape[i] = int(d)
	}
	if err := spec.Check(); err != nil {
		return nil, err
	}
	values, err := io.ReadAll(io.LimitReader(r, int64(spec.Bytes())+1)) // the extra byte makes gzip verify its checksum
	switch {
	case len(values) < spec.Bytes():
		return nil, diag.New("bad-file", "the file is truncated: %v requires %s, but only %s remain",
			spec, diag.Bytes(spec.Bytes()), diag.Bytes(len(values)))
	case err != nil:
		return nil, err
	}
	array := ndarray.Zeros(spec.DType, spec.Shape...)
	copy(array.Bytes(), values)
	array.SwapBytes()
	return array, nil
}
