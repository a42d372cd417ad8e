package formats

import (
	"archive/zip"
	"bytes"
	"fmt"
	"maps"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/ndarray"
)

// encodeSciPyNPZ writes an archive as scipy.sparse.save_npz does, with a 2×3 shape unless one is given.
func encodeSciPyNPZ(format string, vectors map[string][]int32) []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	entry, _ := archive.Create("format.npy")
	_, _ = entry.Write(encodeNPY(1, "{'descr': '|S3', 'fortran_order': False, 'shape': (), }", []byte(format)...))
	entries := map[string][]int32{"shape": {2, 3}}
	maps.Copy(entries, vectors)
	for name, values := range entries {
		entry, _ = archive.Create(name + ".npy")
		header := fmt.Sprintf("{'descr': '<i4', 'fortran_order': False, 'shape': (%d,), }", len(values))
		_, _ = entry.Write(encodeNPY(1, header, ndarray.BytesOf(values)...))
	}
	_ = archive.Close()
	return file.Bytes()
}

var sparseMatrixEncodings = map[string][]byte{
	"csr":      encodeSciPyNPZ("csr", map[string][]int32{"indptr": {0, 2, 3}, "indices": {0, 2, 1}, "data": {1, 5, 7}}),
	"unsorted": encodeSciPyNPZ("csr", map[string][]int32{"indptr": {0, 3, 4}, "indices": {2, 0, 2, 1}, "data": {2, 1, 3, 7}}),
	"csc":      encodeSciPyNPZ("csc", map[string][]int32{"indptr": {0, 1, 2, 3}, "indices": {0, 1, 0}, "data": {1, 7, 5}}),
	"coo":      encodeSciPyNPZ("coo", map[string][]int32{"row": {1, 0, 0, 1}, "col": {1, 2, 0, 1}, "data": {3, 5, 1, 4}}),
}

func TestSciPyFormatsDecodeToCSR(t *testing.T) {
	for name, content := range sparseMatrixEncodings {
		arrays, err := readArrayBytes(content)
		require.NoError(t, err, name)
		assert.Equal(t, "(2, 3) int32 csr", arrays[0].Array.Spec().String(), name)
		assert.Equal(t, []int64{0, 2, 1}, arrays[0].Array.Indices(), name)
		assert.Equal(t, []float64{1, 0, 5, 0, 7, 0}, arrays[0].Array.Float64s(), name)
	}
}

func TestReadArraysRejectsInconsistentSciPyMatrix(t *testing.T) {
	for expected, content := range map[string][]byte{
		`"dia" format is not supported`:       encodeSciPyNPZ("dia", nil),
		"missing or invalid entry indptr.npy": encodeSciPyNPZ("csr", nil),
		"non-decreasing elements from 0 to 1": encodeSciPyNPZ("csr", map[string][]int32{"indptr": {0, 2, 1}, "indices": {0}, "data": {1}}),
		"row index 2 is out of":               encodeSciPyNPZ("coo", map[string][]int32{"row": {2}, "col": {0}, "data": {1}}),
		"column index 3 is out of":            encodeSciPyNPZ("coo", map[string][]int32{"row": {0}, "col": {3}, "data": {1}}),
		"2 values, 1 row indices":             encodeSciPyNPZ("coo", map[string][]int32{"row": {0}, "col": {0}, "data": {1, 2}}),
		"more rows than entries":              encodeSciPyNPZ("coo", map[string][]int32{"row": {}, "col": {}, "data": {}, "shape": {1 << 30, 2}}),
	} {
		_, err := readArrayBytes(content)
		assert.ErrorContains(t, err, expected)
	}
}

func TestNPYWidensUnsupportedIntegersLosslessly(t *testing.T) {
	for descr, expected := range map[string][]float64{
		"<i2": {-2, 1, 0, 0}, "<u2": {65534, 1, 0, 0}, ">i2": {-257, 256, 0, 0}, "<u4": {131070, 0}, "<u8": {131070},
	} {
		header := fmt.Sprintf("{'descr': '%s', 'fortran_order': False, 'shape': (%d,)}", descr, len(expected))
		arrays, err := readArrayBytes(encodeNPY(1, header, 0xfe, 0xff, 1, 0, 0, 0, 0, 0))
		require.NoError(t, err, descr)
		assert.Equal(t, expected, arrays[0].Array.Float64s(), descr)
	}
	_, err := readArrayBytes(encodeNPY(1, "{'descr': '<u8', 'fortran_order': False, 'shape': ()}", 0, 0, 0, 0, 0, 0, 0, 0x80))
	assert.ErrorContains(t, err, "9223372036854775808 does not fit in int64")
}
