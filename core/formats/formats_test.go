package formats

import (
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/binary"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/formats/npy"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/fixtures"
)

func readArrayBytes(content []byte) ([]ndarray.NamedArray, error) {
	return ReadArrays("file", bytes.NewReader(content), int64(len(content)))
}

func encodeNPY(version byte, header string, values ...byte) []byte {
	prefix := binary.LittleEndian.AppendUint32([]byte{0x93, 'N', 'U', 'M', 'P', 'Y', version, 0}, uint32(len(header)))
	if version == 1 {
		prefix = prefix[:10]
	}
	return append(append(prefix, header...), values...)
}

func compressGzip(content []byte) []byte {
	var file bytes.Buffer
	w := gzip.NewWriter(&file)
	_, _ = w.Write(content)
	_ = w.Close()
	return file.Bytes()
}

func encodeCompressedNPZ(content []byte) []byte {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	entry, _ := archive.Create("x.npy")
	_, _ = entry.Write(content)
	_ = archive.Close()
	return file.Bytes()
}

var (
	matrixNPY = encodeNPY(1, "{'descr': '|u1', 'fortran_order': False, 'shape': (2, 3), }\n", 1, 2, 3, 4, 5, 6)
	matrixIDX = []byte{0, 0, 8, 2, 0, 0, 0, 2, 0, 0, 0, 3, 1, 2, 3, 4, 5, 6}

	// matrixEncodings holds one 2×3 matrix in each supported encoding.
	matrixEncodings = map[string][]byte{
		"npy":           matrixNPY,
		"Fortran order": encodeNPY(2, "{'shape': (2L, 3L), 'fortran_order': True, 'descr': '|i1'}", 1, 4, 2, 5, 3, 6),
		"big-endian": encodeNPY(1, "{'descr': '>i4', 'fortran_order': False, 'shape': (2, 3)}",
			0, 0, 0, 1, 0, 0, 0, 2, 0, 0, 0, 3, 0, 0, 0, 4, 0, 0, 0, 5, 0, 0, 0, 6),
		"compressed npz": encodeCompressedNPZ(matrixNPY),
		"IDX":            matrixIDX,
		"gzipped IDX":    compressGzip(matrixIDX),
	}
)

func TestReadArraysDecodesEachFormat(t *testing.T) {
	for name, content := range matrixEncodings {
		arrays, err := readArrayBytes(content)
		require.NoError(t, err, name)
		assert.Equal(t, ndarray.Shape{2, 3}, arrays[0].Array.Shape(), name)
		assert.Equal(t, []float64{1, 2, 3, 4, 5, 6}, arrays[0].Array.Float64s(), name)
		for length := range content {
			_, err := readArrayBytes(content[:length])
			require.ErrorContains(t, err, "file: ", "%s truncated to %d bytes", name, length)
		}
	}
}

func TestNPYWriteMatchesNumPy(t *testing.T) {
	content := fixtures.Read(t, fixtures.Reference(t, "files/fashion-lenet-images.npy"))
	arrays, err := readArrayBytes(content)
	require.NoError(t, err)
	var file bytes.Buffer
	require.NoError(t, npy.Write(&file, arrays[0].Array))
	assert.True(t, bytes.Equal(content, file.Bytes()))
}

func TestNPZRoundTripPreservesDTypeAndRank(t *testing.T) {
	var expected []ndarray.NamedArray
	for i, dtype := range ndarray.DTypes() {
		array := ndarray.Zeros(dtype, []ndarray.Shape{{}, {0}, {3}, {2, 1, 2}}[i%4]...)
		array.Fill(1)
		expected = append(expected, ndarray.NamedArray{Name: "grad:" + dtype.String(), Array: array})
	}
	var file bytes.Buffer
	require.NoError(t, npy.WriteArchive(&file, expected))
	actual, err := readArrayBytes(file.Bytes())
	require.NoError(t, err)
	for i, named := range expected {
		if dtype := named.Array.DType(); dtype == ndarray.Int16 || dtype == ndarray.Uint16 { // widened when read
			named.Array, err = ndarray.Convert(named.Array, ndarray.Int32, ndarray.Dense)
			require.NoError(t, err)
		}
		assert.Equal(t, named.Name, actual[i].Name)
		assert.Equal(t, named.Array.Spec().String(), actual[i].Array.Spec().String())
		assert.Equal(t, named.Array.Bytes(), actual[i].Array.Bytes())
	}
}

func TestReadArraysRejectsMalformedFiles(t *testing.T) {
	for expected, content := range map[string][]byte{
		"Git LFS pointer":                 []byte("version https://git-lfs.github.com/spec/v1\noid sha256:0\n"),
		"requires 3.6 TiB, but only 0 B":  encodeNPY(1, "{'descr': '<f4', 'fortran_order': False, 'shape': (1000000, 1000000)}"),
		`the NumPy dtype "c8" is not`:     encodeNPY(1, "{'descr': '<c8', 'fortran_order': False, 'shape': ()}"),
		"describe a numeric array":        encodeNPY(1, "{'descr': [('a', '<f4')], 'fortran_order': False, 'shape': ()}"),
		"requires 1.0 TiB, but only":      compressGzip([]byte{0, 0, 8, 2, 0, 16, 0, 0, 0, 16, 0, 0}),
		`the content starts with "1,2,3"`: []byte("1,2,3"),
	} {
		_, err := readArrayBytes(content)
		assert.ErrorContains(t, err, expected)
	}
}

func FuzzReadArrays(f *testing.F) {
	for _, content := range matrixEncodings {
		f.Add(content)
	}
	for _, content := range sparseMatrixEncodings {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		arrays, _ := readArrayBytes(content)
		for _, named := range arrays {
			if array := named.Array; array != nil && array.Storage() == ndarray.Dense {
				assert.Len(t, array.Bytes(), array.Spec().Bytes())
			}
		}
	})
}
