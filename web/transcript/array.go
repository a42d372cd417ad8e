package transcript

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/output"
)

const (
	maxArrayRows, maxArrayColumns = 12, 7
	maxTableRows, maxTableColumns = 200, 40
	// ellipsisIndex marks the omitted range in the result of selectVisibleIndices.
	ellipsisIndex = -1
)

func renderArray(o output.Array) templ.Component {
	a := o.Array
	var body templ.Component
	switch {
	case len(a.Shape()) == 0 || a.Size() == 0:
		return renderText(o.Plain(), false)
	case o.Style == output.StyleHeatMap:
		body = renderHeatMap(a)
	case o.Style == output.StylePattern:
		body = renderSparsityPattern(a)
	case o.Style == output.StyleImage:
		body = renderImages(a)
	default:
		body = renderElementTable(a)
	}
	return renderFigure(o.Title, formatArrayType(a), body)
}

func formatArrayType(a *ndarray.Array) string {
	text := fmt.Sprintf("%v %v", a.Shape(), a.DType())
	if a.Storage().IsSparse() {
		text += fmt.Sprintf(" %v, %s stored", a.Storage(), diag.FormatCount(a.StoredValues().Size(), "value"))
	}
	return text
}

// matrixShape returns the shape of a with all axes but the last flattened into rows.
func matrixShape(a *ndarray.Array) (rows, columns int) {
	columns = a.Shape()[len(a.Shape())-1]
	return a.Size() / columns, columns
}

// selectVisibleIndices returns 0 to n-1. If n exceeds maxCount, ellipsisIndex replaces the middle indices.
func selectVisibleIndices(n, maxCount int) []int {
	var indices []int
	for i := 0; i < n; i++ {
		if n > maxCount && i == maxCount/2 {
			indices, i = append(indices, ellipsisIndex), n-(maxCount-1)/2
		}
		indices = append(indices, i)
	}
	return indices
}

// formatRowLabel formats the index of row on each axis but the last.
func formatRowLabel(a *ndarray.Array, row int) string {
	var indices []string
	for _, size := range slices.Backward(a.Shape()[:len(a.Shape())-1]) {
		indices, row = slices.Insert(indices, 0, strconv.Itoa(row%size)), row/size
	}
	return strings.Join(indices, ",")
}

// formatElement formats one element, or returns a dot if a sparse array does not store it.
func formatElement(a *ndarray.Array, row, column int) string {
	_, columns := matrixShape(a)
	index, stored := row*columns+column, true
	switch a.Storage() {
	case ndarray.CSR:
		start, end := a.Indptr()[row], a.Indptr()[row+1]
		index = slices.Index(a.Indices()[start:end], int64(column))
		index, stored = index+int(start), index >= 0
	case ndarray.RowSparse:
		size := a.Shape()[1:].Size()
		var i int
		i, stored = slices.BinarySearch(a.Indices(), int64(index/size))
		index = i*size + index%size
	}
	switch {
	case !stored:
		return "·"
	case a.DType() == ndarray.Int64 || a.DType() == ndarray.Int32:
		return strconv.FormatInt(readStoredValues(a, index, make([]int64, 1))[0], 10)
	}
	return formatNumber(readStoredValues(a, index, make([]float64, 1))[0])
}

func readStoredValues[T ndarray.Element](a *ndarray.Array, offset int, dst []T) []T {
	ndarray.CastInto(dst, a.View(ndarray.DenseSpec(a.DType(), ndarray.Shape{len(dst)}), offset*a.DType().Size()))
	return dst
}

// forEachStoredValue calls visit for each stored value in the first rows rows of matrixShape(a). It converts one chunk
// at a time to bound memory use.
func forEachStoredValue(a *ndarray.Array, rows int, visit func(row, column int, v float64)) {
	_, columns := matrixShape(a)
	chunk, count, sliceSize, row := make([]float64, 4096), a.StoredValues().Size(), a.Shape()[1:].Size(), 0
	for offset := 0; offset < count; offset += len(chunk) {
		for i, v := range readStoredValues(a, offset, chunk[:min(len(chunk), count-offset)]) {
			index := offset + i
			switch a.Storage() {
			case ndarray.CSR:
				for int(a.Indptr()[row+1]) <= index {
					row++
				}
				index = row*columns + int(a.Indices()[index])
			case ndarray.RowSparse:
				index = int(a.Indices()[index/sliceSize])*sliceSize + index%sliceSize
			}
			if index/columns >= rows {
				return
			}
			visit(index/columns, index%columns, v)
		}
	}
}
