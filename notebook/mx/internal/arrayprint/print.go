// Package arrayprint formats dense arrays as NumPy does.
package arrayprint

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/x448/float16"

	"github.com/glassnet/glassnet/core/ndarray"
)

// NumPy's default print options.
const (
	summaryThreshold = 1000 // a larger array prints only edgeItems at each end of an axis
	edgeItems        = 3
	lineWidth        = 75
	precision        = 8
)

// maxPrintedElements limits the text of an array with many short axes, which summarization does not shorten.
const maxPrintedElements = 20_000

// ElementAt returns a dense array's element by its row-major position: a bool, an int64 or a float64.
func ElementAt(a *ndarray.Array, i int) any {
	switch a.DType() {
	case ndarray.Float32:
		return float64(ndarray.Values[float32](a)[i])
	case ndarray.Float64:
		return ndarray.Values[float64](a)[i]
	case ndarray.Float16:
		return float64(ndarray.Values[float16.Float16](a)[i].Float32())
	case ndarray.Uint8:
		return int64(ndarray.Values[uint8](a)[i])
	case ndarray.Int8:
		return int64(ndarray.Values[int8](a)[i])
	case ndarray.Int16:
		return int64(ndarray.Values[int16](a)[i])
	case ndarray.Uint16:
		return int64(ndarray.Values[uint16](a)[i])
	case ndarray.Int32:
		return int64(ndarray.Values[int32](a)[i])
	case ndarray.Int64:
		return ndarray.Values[int64](a)[i]
	default:
		return ndarray.Values[bool](a)[i]
	}
}

// FormatStr returns NumPy's str of a dense array.
func FormatStr(a *ndarray.Array) string { return formatArray(a, " ", 0, lineWidth) }

// FormatRepr returns NumPy's repr of a dense array.
func FormatRepr(a *ndarray.Array) string {
	const prefix = "array("
	body, suffix := prefix+formatArray(a, ", ", len(prefix), lineWidth-1), ""
	if a.Size() == 0 && len(a.Shape()) > 1 {
		suffix = "shape=" + a.Shape().String() + ", "
	}
	if dtype := a.DType(); a.Size() > 0 && (dtype == ndarray.Float64 || dtype == ndarray.Int64 || dtype == ndarray.Bool) {
		return body + ")"
	}
	suffix += "dtype=" + a.DType().String() + ")"
	if len(body)-strings.LastIndexByte(body, '\n')+1+len(suffix) > lineWidth {
		return body + ",\n" + strings.Repeat(" ", len(prefix)) + suffix
	}
	return body + ", " + suffix
}

// listPrintedIndices returns the printed indices of an axis. -1 marks the ellipsis.
func listPrintedIndices(length int, isSummarized bool) []int {
	var indices []int
	for i := 0; i < length; i++ {
		if isSummarized && i == edgeItems && length > 2*edgeItems {
			indices, i = append(indices, -1), length-edgeItems
		}
		indices = append(indices, i)
	}
	return indices
}

func formatArray(a *ndarray.Array, separator string, indent, width int) string {
	if a.Size() == 0 {
		return "[]"
	}
	w := arrayFormatter{separator: separator}
	offsets := []int{0}
	for _, length := range a.Shape() {
		indices := listPrintedIndices(length, a.Size() > summaryThreshold)
		var expanded []int
		for _, offset := range offsets {
			for _, i := range indices {
				if i >= 0 {
					expanded = append(expanded, offset*length+i)
				}
			}
		}
		if w.axes, offsets = append(w.axes, indices), expanded; len(offsets) > maxPrintedElements {
			return "[...]"
		}
	}
	w.elements = formatElements(a, offsets)
	return w.formatSubarray(0, indent+1, width)
}

type arrayFormatter struct {
	axes      [][]int
	elements  []string
	separator string
}

// formatSubarray formats the next subarray, whose first item starts in column indent.
func (w *arrayFormatter) formatSubarray(axis, indent, width int) string {
	if axis == len(w.axes) {
		element := w.elements[0]
		w.elements = w.elements[1:]
		return element
	}
	margin, comma := strings.Repeat(" ", indent), strings.TrimSpace(w.separator)
	var text strings.Builder
	line := ""
	for k, i := range w.axes[axis] {
		item := "..."
		if i >= 0 {
			item = w.formatSubarray(axis+1, indent+1, width-1)
		}
		switch innerAxes := len(w.axes) - axis - 1; {
		case k == 0:
		case innerAxes > 0:
			text.WriteString(line + comma + strings.Repeat("\n", innerAxes) + margin)
			line = ""
		case indent+len(line)+len(w.separator)+len(item) > width-1:
			text.WriteString(strings.TrimRight(line+comma, " ") + "\n" + margin)
			line = ""
		default:
			line += w.separator
		}
		line += item
	}
	return "[" + text.String() + line + "]"
}

// formatElements formats the elements at offsets, padded to equal width.
func formatElements(a *ndarray.Array, offsets []int) []string {
	texts, floats, maxWidth := make([]string, len(offsets)), make([]float64, len(offsets)), 0
	for i, offset := range offsets {
		switch x := ElementAt(a, offset).(type) {
		case float64:
			floats[i] = x
		case bool:
			texts[i] = map[bool]string{true: " True", false: "False"}[x]
		default:
			texts[i] = fmt.Sprint(x)
		}
	}
	if a.DType().IsFloat() {
		texts = formatFloats(floats, a.DType())
	}
	for _, text := range texts {
		maxWidth = max(maxWidth, len(text))
	}
	for i, text := range texts {
		texts[i] = fmt.Sprintf("%*s", maxWidth, text)
	}
	return texts
}

func formatFloats(values []float64, dtype ndarray.DType) []string {
	minMagnitude, maxMagnitude := math.Inf(1), 0.0
	for _, x := range values {
		if magnitude := math.Abs(x); magnitude > 0 && !math.IsInf(x, 0) {
			minMagnitude, maxMagnitude = min(minMagnitude, magnitude), max(maxMagnitude, magnitude)
		}
	}
	format, padding := byte('f'), " "
	if maxMagnitude >= 1e8 || maxMagnitude > 0 && (float32(minMagnitude) < 1e-4 || maxMagnitude/minMagnitude > 1000) {
		format, padding = 'e', "0"
	}
	parts, fractionWidth, exponentWidth := make([][3]string, len(values)), 0, 0
	for i, x := range values {
		mantissa, exponent, _ := strings.Cut(formatShortest(x, format, dtype), "e")
		integer, fraction, _ := strings.Cut(mantissa, ".")
		parts[i] = [3]string{integer, strings.TrimRight(fraction, "0"), exponent}
		fractionWidth, exponentWidth = max(fractionWidth, len(parts[i][1])), max(exponentWidth, len(exponent))
	}
	texts := make([]string, len(values))
	for i, x := range values {
		if math.IsNaN(x) || math.IsInf(x, 0) {
			texts[i] = strings.ToLower(strings.TrimPrefix(parts[i][0], "+"))
			continue
		}
		texts[i] = parts[i][0] + "." + parts[i][1] + strings.Repeat(padding, fractionWidth-len(parts[i][1]))
		if exponent := parts[i][2]; format == 'e' {
			mantissa, _, _ := strings.Cut(fmt.Sprintf("%#.*e", fractionWidth, x), "e")
			texts[i] = mantissa + "e" + exponent[:1] + strings.Repeat("0", exponentWidth-len(exponent)) + exponent[1:]
		}
	}
	return texts
}

// formatShortest formats x with the fewest decimals that round-trip in dtype, up to precision.
func formatShortest(x float64, format byte, dtype ndarray.DType) string {
	for decimals := 0; ; decimals++ {
		digits := strconv.FormatFloat(x, format, decimals, 64)
		parsed, _ := strconv.ParseFloat(digits, 64)
		switch dtype {
		case ndarray.Float16:
			parsed = float64(float16.Fromfloat32(float32(parsed)).Float32())
		case ndarray.Float32:
			parsed = float64(float32(parsed))
		}
		if parsed == x || decimals == precision {
			return digits
		}
	}
}
