// Package csv reads numeric tables in the CSV dialects that programs and spreadsheets write.
package csv

import (
	"bytes"
	stdcsv "encoding/csv"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/textencoding"
)

// MaxHeadingRows is the maximum number of title and header rows before the data.
const MaxHeadingRows = 100

// Table is a parsed CSV file.
type Table struct {
	// Values is a float64 matrix with one row per data row.
	Values *ndarray.Array
	// Columns holds the column names, or nil if the file has no header.
	Columns []string
	// Notes describes what was skipped, other than headings, comments and blank rows.
	Notes []string
}

// row holds the cells of one line, without trailing empty cells.
type row struct {
	line  int
	cells []string
	// emptyRows lists the rows of empty cells between the previous row and this one. A blank line has no cells.
	emptyRows []emptyRow
}

type emptyRow struct {
	line, cellCount int
	quoted          bool
}

type tableReader struct {
	text              []byte
	records           *stdcsv.Reader
	numberParser      numberParser
	header            []string
	leadingEmptyCount int // the number of empty columns before the table
	// indexCount is the number of row index columns, which follow the leading empty columns.
	indexCount  int
	columnCount int // includes leadingEmptyCount and indexCount
	// shortHeaderLine is the line number of the last heading if it has columnCount-1 cells, and otherwise 0.
	shortHeaderLine int
}

func newTableReader(text []byte, separator rune) *tableReader {
	records := stdcsv.NewReader(bytes.NewReader(text))
	records.Comma, records.Comment, records.FieldsPerRecord = separator, '#', -1
	records.LazyQuotes, records.TrimLeadingSpace, records.ReuseRecord = true, separator != '\t', true
	return &tableReader{text: text, records: records}
}

// Read parses a table. decimalMark is '.' or ',', or 0 to infer it from the numbers in content.
func Read(content []byte, decimalMark byte) (*Table, error) {
	text, err := textencoding.DecodeLines(content)
	if err != nil {
		return nil, err
	}
	if err := checkComments(text); err != nil {
		return nil, err
	}
	separator := detectSeparator(text)
	if decimalMark == ',' && separator == ',' && !bytes.Contains(text, []byte(`"`)) {
		separator = ';' // every comma is a decimal mark, so the table has one column
	}
	r := newTableReader(text, separator)
	r.numberParser = numberParser{decimalMark: decimalMark, isMarkExplicit: decimalMark != 0}
	if err := r.readRows(); err != nil {
		return nil, err
	}
	if len(r.numberParser.values) == 0 {
		return nil, diag.New("bad-file", "the file holds a header and no rows")
	}
	if err := r.numberParser.resolveAmbiguous(separator); err != nil {
		return nil, err
	}
	if err := r.checkShortHeader(); err != nil {
		return nil, err
	}
	return r.buildTable(), nil
}

func (r *tableReader) readRows() error {
	firstRows, err := r.skipHeadings()
	if err != nil {
		return err
	}
	for _, current := range firstRows {
		if err := r.addRow(current); err != nil {
			return err
		}
	}
	for {
		current, err := r.readRow()
		if errors.Is(err, io.EOF) {
			return r.checkEmptyRows(current.emptyRows, false)
		} else if err != nil {
			return err
		}
		if err := r.addRow(current); err != nil {
			return err
		}
	}
}

var spreadsheetErrorPattern = regexp.MustCompile(`^(#N/A|#NV|#[A-Z/0]+[!?])(?:[,;|\s]|$)|^(#+)[,;|\t][-\d]`)

// checkComments rejects a row that starts with a spreadsheet error such as #N/A, which would be skipped as a comment.
func checkComments(text []byte) error {
	lineNumber := 0
	for line := range bytes.Lines(text) {
		if lineNumber++; line[0] != '#' {
			continue
		}
		if match := spreadsheetErrorPattern.FindSubmatch(line); match != nil {
			return diag.New("bad-file", "column 1: %q is not a number", slices.Concat(match[1:]...)).At(diag.Location{Line: lineNumber})
		}
	}
	return nil
}

// readRow returns the next non-blank row, whose cells are valid until the next call. With io.EOF only emptyRows is set.
func (r *tableReader) readRow() (row, error) {
	var emptyRows []emptyRow
	for {
		cells, err := r.records.Read()
		if err != nil {
			return row{emptyRows: emptyRows}, err
		}
		line, _ := r.records.FieldPos(0)
		cellCount := len(cells)
		for i, cell := range cells {
			cells[i] = strings.Trim(cell, " \t\n\"\u00a0\u200b\ufeff\x1a")
		}
		for len(cells) > 0 && cells[len(cells)-1] == "" {
			cells = cells[:len(cells)-1]
		}
		if len(cells) > 0 {
			return row{line, cells, emptyRows}, nil
		}
		consumed := bytes.TrimSuffix(r.text[:r.records.InputOffset()], []byte("\n"))
		quoted := bytes.Contains(consumed[bytes.LastIndexByte(consumed, '\n')+1:], []byte(`""`))
		if quoted || cellCount > 1 && r.records.Comma != ' ' {
			emptyRows = append(emptyRows, emptyRow{line, cellCount, quoted})
		}
	}
}

func (r row) countLeadingEmpty() int {
	return slices.IndexFunc(r.cells, func(cell string) bool { return cell != "" })
}

func newRowWidthError(r row, width int) *diag.Error {
	return diag.New("bad-file", "the row has %s, but the table has %s",
		diag.FormatCount(len(r.cells), "cell"), diag.FormatCount(width, "column")).At(diag.Location{Line: r.line})
}

// checkEmptyRows rejects a row of missing values, since skipping it would misalign the examples and their labels.
// Spreadsheets pad a table with rows of separators, so those are missing values only inside it.
func (r *tableReader) checkEmptyRows(rows []emptyRow, insideTable bool) error {
	for _, empty := range rows {
		if empty.quoted || insideTable && empty.cellCount >= r.columnCount {
			return diag.New("bad-file", "every cell of the row is empty").At(diag.Location{Line: empty.line}).
				WithHint("write nan for missing values, or delete the row if it is not an example")
		}
	}
	return nil
}

func (r *tableReader) addRow(current row) error {
	if slices.Equal(current.cells, r.header) { // concatenated files repeat the header
		return r.checkEmptyRows(current.emptyRows, false)
	}
	if err := r.checkEmptyRows(current.emptyRows, r.header != nil || len(r.numberParser.values) > 0); err != nil {
		return err
	}
	if len(current.cells) != r.columnCount {
		cellErr := newRowWidthError(current, r.columnCount)
		if r.records.Comma == ',' && len(current.cells) > r.columnCount {
			return cellErr.WithHint("if the decimal mark is a comma, use semicolons as the column separator")
		}
		return cellErr.WithNote("the last non-empty cell is %.40q", current.cells[len(current.cells)-1])
	}
	for i, cell := range current.cells {
		if i < r.leadingEmptyCount && cell == "" || i >= r.leadingEmptyCount && i < r.leadingEmptyCount+r.indexCount {
			continue
		}
		var cellErr *diag.Error
		switch {
		case cell == "":
			cellErr = diag.New("bad-file", "the cell is empty").WithHint("write a number, or nan")
		case i < r.leadingEmptyCount:
			cellErr = diag.New("bad-file", "%.40q is in a column that is empty in the first row", cell)
		default:
			cellErr = r.numberParser.addCell(cell, current.line)
		}
		if cellErr != nil {
			column := fmt.Sprint("column ", i+1)
			if r.header != nil && r.header[i] != "" {
				column += fmt.Sprintf(" (%.40s)", r.header[i])
			}
			cellErr.Message = column + ": " + cellErr.Message
			return cellErr.At(diag.Location{Line: current.line})
		}
	}
	return nil
}

func (r *tableReader) buildTable() *Table {
	firstColumn := r.leadingEmptyCount + r.indexCount
	table, values, width := &Table{}, r.numberParser.values, r.columnCount-firstColumn
	if r.header != nil {
		table.Columns = r.header[firstColumn:]
	}
	if r.indexCount > 0 {
		table.Notes = append(table.Notes, "skipped as the row index: "+diag.FormatCount(r.indexCount, "leading unnamed column"))
	}
	table.Values = ndarray.Wrap(ndarray.DenseSpec(ndarray.Float64, ndarray.Shape{len(values) / width, width}),
		ndarray.BytesOf(values))
	return table
}
