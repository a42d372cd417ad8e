package csv

import (
	"errors"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/internal/textencoding"
)

// Record holds the cells of one row in the requested columns.
type Record struct {
	Line        int
	Cells       []string
	columnNames []string
}

// ReadRecords reads the named columns of a table, matching names in any order and case. It also returns the names of
// the other columns.
func ReadRecords(content []byte, names ...string) (records []Record, otherColumns []string, err error) {
	text, err := textencoding.DecodeLines(content)
	if err != nil {
		return nil, nil, err
	}
	for _, separator := range ",;\t| " {
		r := newTableReader(text, separator)
		r.records.Comment = 0 // a text cell may start with #
		if columns := r.findHeader(names); columns != nil {
			for i, name := range r.header {
				if name != "" && !slices.Contains(columns, i) {
					otherColumns = append(otherColumns, name)
				}
			}
			records, err = r.readRecords(names, columns)
			return records, otherColumns, err
		}
	}
	return nil, nil, diag.New("bad-file", "no row names the columns %s", strings.Join(names, ", ")).
		WithHint("start the file with the line %s", strings.Join(names, ","))
}

// findHeader returns the column index of each name, or nil if no heading row has them all.
func (r *tableReader) findHeader(names []string) []int {
	for range MaxHeadingRows + 1 {
		current, err := r.readRow()
		if err != nil {
			break
		}
		columns := make([]int, len(names))
		for i, name := range names {
			columns[i] = slices.IndexFunc(current.cells, func(cell string) bool { return strings.EqualFold(cell, name) })
		}
		if !slices.Contains(columns, -1) {
			r.header = slices.Clone(current.cells)
			return columns
		}
	}
	return nil
}

func (r *tableReader) readRecords(names []string, columns []int) ([]Record, error) {
	var records []Record
	for {
		current, err := r.readRow()
		switch {
		case errors.Is(err, io.EOF):
			return records, nil
		case err != nil:
			return nil, err
		case slices.Equal(current.cells, r.header), len(current.cells) == 1 && current.cells[0][0] == '#':
			continue
		case len(current.cells) <= slices.Max(columns) || len(current.cells) > len(r.header):
			return nil, newRowWidthError(current, len(r.header))
		}
		record := Record{current.line, make([]string, len(columns)), names}
		for i, column := range columns {
			record.Cells[i] = current.cells[column]
		}
		records = append(records, record)
	}
}

// ParseInt parses the cell in column as an integer.
func (r Record) ParseInt(column int) (int64, error) {
	cell := r.Cells[column]
	if n, err := strconv.ParseInt(cell, 10, 64); err == nil {
		return n, nil
	}
	x, format, ok := parseNumber(cell)
	switch {
	case format.isAmbiguous:
		return 0, r.NewCellError(column, "may be a decimal fraction, or an integer with a thousands separator").
			WithHint("write the number with digits only")
	case !ok || x != math.Trunc(x) || math.Abs(x) >= 1<<53:
		return 0, r.NewCellError(column, "is not an integer, or is out of range")
	}
	return int64(x), nil
}

// NewCellError returns an error that gives the line, the column name and the cell's text, followed by problem.
func (r Record) NewCellError(column int, problem string) *diag.Error {
	return diag.New("bad-file", "%s: %.40q %s", r.columnNames[column], r.Cells[column], problem).At(diag.Location{Line: r.Line})
}
