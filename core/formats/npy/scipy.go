package npy

import (
	"archive/zip"
	"io"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/coo"
)

// readSparseFormat returns the value of entry if it is the format.npy of a SciPy sparse matrix, and otherwise "".
func readSparseFormat(entry *zip.File) string {
	if entry.Name != "format.npy" {
		return ""
	}
	content, err := entry.Open()
	if err != nil {
		return ""
	}
	defer content.Close()
	text, err := readHeaderText(content)
	if descr := descrPattern.FindStringSubmatch(text); err != nil || descr == nil || descr[2] != "S3" && descr[2] != "U3" {
		return ""
	}
	value, _ := io.ReadAll(io.LimitReader(content, 12)) // assembleSparse rejects a truncated value
	return strings.ReplaceAll(string(value), "\x00", "")
}

// assembleSparse builds a csr matrix from the arrays of scipy.sparse.save_npz.
func assembleSparse(format string, arrays []ndarray.NamedArray) (*ndarray.Array, error) {
	indexNames := map[string][]string{"csr": {"indptr", "indices"}, "csc": {"indptr", "indices"}, "coo": {"row", "col"}}[format]
	if indexNames == nil {
		return nil, diag.New("bad-sparse", "SciPy's %q format is not supported; expected csr, csc or coo", format).
			WithHint("save matrix.tocsr() instead")
	}
	var components []*ndarray.Array
	for _, name := range append(indexNames, "shape", "data") {
		index := slices.IndexFunc(arrays, func(named ndarray.NamedArray) bool { return named.Name == name })
		if index < 0 || name != "data" && arrays[index].Array.DType().IsFloat() {
			return nil, diag.New("bad-sparse", "the %s matrix has a missing or invalid entry %s.npy", format, name)
		}
		components = append(components, arrays[index].Array)
	}
	major, minor, dims, values := castToInt64s(components[0]), castToInt64s(components[1]), castToInt64s(components[2]), components[3]
	if len(dims) != 2 || dims[0] < 0 || dims[1] < 0 {
		return nil, diag.New("bad-sparse", "a sparse matrix must have two non-negative dimensions, got shape %.8v", dims)
	}
	shape := ndarray.Shape{int(dims[0]), int(dims[1])}
	switch format {
	case "coo":
		return coo.ToCSR(shape, values, major, minor)
	case "csc":
		columns, err := expandIndptr(major, shape[1], len(minor))
		if err != nil {
			return nil, err
		}
		return coo.ToCSR(shape, values, minor, columns)
	}
	if canonical, err := ndarray.NewCSR(shape, values, minor, major); err == nil {
		return canonical, nil
	}
	rows, err := expandIndptr(major, shape[0], len(minor))
	if err != nil {
		return nil, err
	}
	return coo.ToCSR(shape, values, rows, minor)
}

func castToInt64s(a *ndarray.Array) []int64 {
	values := make([]int64, a.Size())
	ndarray.CastInto(values, a)
	return values
}

// expandIndptr returns the major index of each entry: its row for csr, or its column for csc.
func expandIndptr(indptr []int64, majorSize, entryCount int) ([]int64, error) {
	if len(indptr)-1 != majorSize || indptr[0] != 0 || indptr[majorSize] != int64(entryCount) || !slices.IsSorted(indptr) {
		return nil, diag.New("bad-sparse", "indptr must have %d non-decreasing elements from 0 to %d", majorSize+1, entryCount)
	}
	majorIndices := make([]int64, entryCount)
	for major := range majorSize {
		for k := indptr[major]; k < indptr[major+1]; k++ {
			majorIndices[k] = int64(major)
		}
	}
	return majorIndices, nil
}
