// Package libsvm reads LibSVM's text format: on each line a label, and then index:value pairs.
package libsvm

import (
	"bytes"
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/coo"
	"github.com/glassnet/glassnet/internal/textencoding"
)

// IndexBase selects the index of the first feature.
type IndexBase uint8

// The index bases. AutoDetect infers the base from the file; see BuildMatrix.
const (
	AutoDetect IndexBase = iota
	ZeroBased
	OneBased
)

// File holds parsed examples whose feature count and index base are not yet resolved.
type File struct {
	// Labels is a float64 vector, or nil if the file has no labels.
	Labels *ndarray.Array

	rowCount           int
	rows, indices      []int64
	values             []float64
	minIndex, maxIndex indexOccurrence
	declaredBase       IndexBase
}

type indexOccurrence struct {
	index int64
	line  int
}

var (
	featurePattern = regexp.MustCompile(`(?m)^\s*([^#\s]+\pZ*\s+)?(qid:\S+\s+)?\d+:[-+.\d]`)
	// baseCommentPattern matches the comment in which scikit-learn declares the index base.
	baseCommentPattern = regexp.MustCompile(`indices are (zero|one)-based`)
)

// MatchesFormat reports whether text has a line that starts with an optional label and an index:value pair.
func MatchesFormat(text []byte) bool { return featurePattern.Match(text) }

// Read reads a file. Indices may come in any order; comments, blank lines and qid are skipped.
func Read(content []byte) (*File, error) {
	text, err := textencoding.DecodeLines(content)
	if err != nil {
		return nil, err
	}
	maxPairCount := bytes.Count(text, []byte(":"))
	f := &File{
		rows: make([]int64, 0, maxPairCount), indices: make([]int64, 0, maxPairCount), values: make([]float64, 0, maxPairCount),
		minIndex: indexOccurrence{index: ndarray.MaxSize}, maxIndex: indexOccurrence{index: -1},
	}
	var labels []float64
	lineNumber := 0
	for line := range bytes.Lines(text) {
		lineNumber++
		record, comment, _ := strings.Cut(string(line), "#")
		if record = strings.TrimSpace(strings.Trim(record, "\ufeff\x1a")); record == "" {
			if match := baseCommentPattern.FindStringSubmatch(comment); match != nil {
				f.declaredBase = map[string]IndexBase{"zero": ZeroBased, "one": OneBased}[match[1]]
			}
			continue
		}
		if labels, err = f.parseRecord(record, lineNumber, labels); err != nil {
			return nil, diag.From("bad-file", err).At(diag.Location{Line: lineNumber})
		}
	}
	if f.rowCount == 0 {
		return nil, diag.New("bad-file", "the file holds no examples")
	}
	if labels != nil {
		f.Labels, err = ndarray.FromValues(labels, len(labels))
	}
	return f, err
}

func (f *File) parseRecord(record string, line int, labels []float64) ([]float64, error) {
	isFirstToken := true
	for token := range strings.FieldsSeq(record) {
		name, text, isPair := strings.Cut(token, ":")
		switch {
		case isFirstToken && !isPair:
			label, err := parseNumber("label", token)
			if err != nil {
				return nil, err
			}
			labels = append(labels, label)
		case !isPair:
			return nil, diag.New("bad-file", "%.40q is not index:value", token)
		case !strings.EqualFold(name, "qid"):
			index, err := strconv.ParseUint(name, 10, 45)
			if err != nil {
				return nil, diag.New("bad-file", "the index in %.40q is not an integer in [0, 2^45)", token)
			}
			value, err := parseNumber("value", text)
			if err != nil {
				return nil, err
			}
			f.addFeature(indexOccurrence{int64(index), line}, value)
		}
		isFirstToken = false
	}
	if f.rowCount++; labels != nil && len(labels) != f.rowCount {
		return nil, diag.New("bad-file", "inconsistent labels: either every line or no line must have a label")
	}
	return labels, nil
}

func (f *File) addFeature(occurrence indexOccurrence, value float64) {
	f.rows, f.indices, f.values = append(f.rows, int64(f.rowCount)), append(f.indices, occurrence.index), append(f.values, value)
	if occurrence.index < f.minIndex.index {
		f.minIndex = occurrence
	}
	if occurrence.index > f.maxIndex.index {
		f.maxIndex = occurrence
	}
}

func parseNumber(fieldName, text string) (float64, error) {
	x, err := strconv.ParseFloat(text, 64)
	if err == nil {
		return x, nil
	}
	parseErr := diag.New("bad-file", "the %s %.40q is not a number", fieldName, text)
	if strings.Contains(text, ",") {
		return 0, parseErr.WithHint("LibSVM requires decimal points, one label per line, and spaces between features")
	}
	return 0, parseErr
}

// RowCount is the number of examples.
func (f *File) RowCount() int { return f.rowCount }

// resolveIndexBase returns the index base and the reason for it. width is the feature count, or 0 if unknown. The
// result is AutoDetect if both bases fit width, since a guess would shift the columns of only some files of a dataset.
func (f *File) resolveIndexBase(width int, requestedBase IndexBase) (IndexBase, string) {
	switch {
	case requestedBase != AutoDetect:
		return requestedBase, "as requested"
	case f.declaredBase != AutoDetect:
		return f.declaredBase, "as the file's comment declares"
	case f.minIndex.index == 0:
		return ZeroBased, "since index 0 occurs"
	case width == 0 || len(f.indices) == 0:
		return ZeroBased, "by default"
	case f.maxIndex.index >= int64(width):
		return OneBased, fmt.Sprintf("since index %d occurs", f.maxIndex.index)
	}
	return AutoDetect, ""
}

// MinWidth returns the minimum column count that holds every feature.
func (f *File) MinWidth(requestedBase IndexBase) int {
	indexBase, _ := f.resolveIndexBase(0, requestedBase)
	return max(int(f.maxIndex.index)+1-int(indexBase-ZeroBased), 1)
}

// BuildMatrix returns the features as a float64 csr matrix, and a note that states the index base. A width of 0 means
// MinWidth. Duplicate indices in a row are summed. AutoDetect follows scikit-learn's comment if present. Otherwise it
// means ZeroBased if width is 0, and for any other width requires an index equal to 0 or to width.
func (f *File) BuildMatrix(width int, requestedBase IndexBase) (*ndarray.Array, string, error) {
	indexBase, reason := f.resolveIndexBase(width, requestedBase)
	if indexBase == AutoDetect {
		return nil, "", diag.New("ambiguous", "the indices run from %d to %d, so the %s may be numbered from 0 or from 1",
			f.minIndex.index, f.maxIndex.index, diag.FormatCount(width, "feature")).WithHint("pass --first-index 0 or --first-index 1")
	}
	return f.buildMatrix(cmp.Or(width, f.MinWidth(indexBase)), indexBase, reason)
}

// BuildMatrixByIndex is BuildMatrix with MXNet's rule for AutoDetect: index i is column i, unless scikit-learn's
// comment declares otherwise.
func (f *File) BuildMatrixByIndex(width int, requestedBase IndexBase) (*ndarray.Array, string, error) {
	indexBase, reason := f.resolveIndexBase(0, requestedBase)
	return f.buildMatrix(cmp.Or(width, f.MinWidth(indexBase)), indexBase, reason)
}

func (f *File) buildMatrix(width int, indexBase IndexBase, reason string) (*ndarray.Array, string, error) {
	firstIndex, columns := int64(indexBase-ZeroBased), slices.Clone(f.indices)
	for _, occurrence := range []indexOccurrence{f.minIndex, f.maxIndex} {
		if len(columns) > 0 && (occurrence.index < firstIndex || occurrence.index-firstIndex >= int64(width)) {
			err := diag.New("out-of-range", "the index %d is outside %s numbered from %d",
				occurrence.index, diag.FormatCount(width, "feature"), firstIndex).At(diag.Location{Line: occurrence.line})
			if f.minIndex.index > 0 && f.maxIndex.index == int64(width) {
				err = err.WithHint("if the indices start at 1, pass --first-index 1, or first_index=1 in a notebook")
			}
			return nil, "", err
		}
	}
	for i := range columns {
		columns[i] -= firstIndex
	}
	values := ndarray.Wrap(ndarray.DenseSpec(ndarray.Float64, ndarray.Shape{len(f.values)}), ndarray.BytesOf(f.values))
	matrix, err := coo.ToCSR(ndarray.Shape{f.rowCount, width}, values, f.rows, columns)
	return matrix, fmt.Sprintf("%s, numbered from %d %s", diag.FormatCount(width, "feature"), firstIndex, reason), err
}
