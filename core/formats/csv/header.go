package csv

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
)

var (
	// missingValuePattern matches what R, pandas, databases and spreadsheets write for no value.
	missingValuePattern = regexp.MustCompile(`(?i)^(|[-?.]|--|#?n/?a|n\.a\.|<na>|nat|null|\(null\)|nil|none|missing|\\n)$`)
	// decoratedNumberPattern matches "$5", "1.2.3" and full-width digits; embeddedNumberPattern also "about 5", but not "x5".
	decoratedNumberPattern = regexp.MustCompile(`^\PL*\p{Nd}\PL*$`)
	embeddedNumberPattern  = regexp.MustCompile(`(^|[^\pL\pN_])\p{Nd}`)
	// indexNamePattern matches no name, and the name that pandas gives to a column that had none.
	indexNamePattern = regexp.MustCompile(`^(|Unnamed: \d+(\.\d+)?)$`)
)

// countNumbers counts the cells that hold a number.
func (r row) countNumbers() int {
	count := 0
	for _, cell := range r.cells {
		if _, _, ok := parseNumber(cell); ok {
			count++
		}
	}
	return count
}

// hasOnlyValues reports whether every cell is a number or a missing value.
func (r row) hasOnlyValues() bool {
	return !slices.ContainsFunc(r.cells, func(cell string) bool {
		_, _, isNumber := parseNumber(cell)
		return !isNumber && !missingValuePattern.MatchString(cell)
	})
}

// isPandasHeader matches ",0,1,2": an unnamed index, followed by pandas' default column names.
func (r row) isPandasHeader() bool {
	for i, cell := range r.cells[1:] {
		if cell != strconv.Itoa(i) {
			return false
		}
	}
	return r.cells[0] == ""
}

// readFirstRows reads through the first row that contains only numbers.
func (r *tableReader) readFirstRows() ([]row, error) {
	var rows []row
	for len(rows) <= MaxHeadingRows {
		current, err := r.readRow()
		if errors.Is(err, io.EOF) {
			if len(rows) == 0 {
				return nil, diag.New("bad-file", "the file holds no rows")
			}
			return rows, r.checkEmptyRows(current.emptyRows, false)
		} else if err != nil {
			return nil, err
		}
		current.cells = slices.Clone(current.cells)
		rows = append(rows, current)
		if current.countNumbers() == len(current.cells)-current.countLeadingEmpty() && !current.isPandasHeader() {
			break
		}
	}
	return rows, nil
}

// skipHeadings detects the header and the column range, and returns the data rows that it has consumed. A malformed or
// missing cell never causes a data row to be skipped as a heading.
func (r *tableReader) skipHeadings() ([]row, error) {
	rows, err := r.readFirstRows()
	if err != nil {
		return nil, err
	}
	last := rows[len(rows)-1]
	if last.countNumbers() == 0 {
		return nil, diag.New("bad-file", "not a table of numbers: the first row is %.40q",
			strings.Join(rows[0].cells, ","))
	}
	start := slices.IndexFunc(rows, func(candidate row) bool {
		return !candidate.isPandasHeader() &&
			(candidate.hasOnlyValues() || len(candidate.cells) >= len(last.cells) && candidate.countNumbers() > 0)
	})
	if start < 0 {
		start = len(rows) - 1
	}
	for len(last.cells) == 1 && start > 0 && isMalformedValue(rows[:start], rows[start].line) {
		start--
	}
	first := rows[start]
	r.leadingEmptyCount, r.columnCount = min(first.countLeadingEmpty(), last.countLeadingEmpty()), len(first.cells)
	if start == 0 {
		return rows, nil
	}
	switch lastHeading := rows[start-1]; {
	case len(lastHeading.cells) >= r.columnCount && (r.records.Comma != ' ' || len(lastHeading.cells) == r.columnCount):
		err = r.setHeader(rows[:start], first)
	case lastHeading.countNumbers() > 0 && lastHeading.countNumbers() >= len(lastHeading.cells)-1 && len(lastHeading.cells) > 2:
		start-- // a short data row, which addRow rejects
	case len(lastHeading.cells) == 1 && r.columnCount == 2 && r.records.Comma == ',' && !r.numberParser.isMarkExplicit &&
		!strings.ContainsAny(first.cells[0], ".,") && strings.Trim(first.cells[1], "0123456789") == "":
		err = newAmbiguousNumberError(first.line, strings.Join(first.cells, ","), "two numbers, or one with a decimal comma")
	case len(lastHeading.cells) == r.columnCount-1 && len(lastHeading.cells) > 1:
		r.shortHeaderLine = lastHeading.line
	}
	return rows[start:], err
}

// isMalformedValue reports whether the last of rows is a malformed value of a one-column table that continues at
// nextLine. Such a row has no other cell to distinguish it from a heading.
func isMalformedValue(rows []row, nextLine int) bool {
	candidate := rows[len(rows)-1]
	if len(candidate.cells) != 1 || candidate.line != nextLine-1 {
		return false
	}
	followsHeader := len(rows) > 1 && rows[len(rows)-2].line == candidate.line-1
	return decoratedNumberPattern.MatchString(candidate.cells[0]) ||
		followsHeader && embeddedNumberPattern.MatchString(candidate.cells[0])
}

// setHeader takes the last of headings as the header, and the leading columns that have no name as the index.
func (r *tableReader) setHeader(headings []row, first row) error {
	header := headings[len(headings)-1]
	r.header, r.columnCount = header.cells, len(header.cells)
	r.leadingEmptyCount = min(r.leadingEmptyCount, header.countLeadingEmpty())
	names := header.cells
	if previousIndex := len(headings) - 2; previousIndex >= 0 && len(headings[previousIndex].cells) == r.columnCount &&
		headings[previousIndex].countLeadingEmpty() == r.leadingEmptyCount {
		names = headings[previousIndex].cells // the last heading holds units, which a column may lack
	}
	r.indexCount = max(0, slices.IndexFunc(names[r.leadingEmptyCount:], func(name string) bool { return !indexNamePattern.MatchString(name) }))
	if x, _, _ := parseNumber(first.cells[0]); header.isPandasHeader() && x != float64(int64(x)) {
		return diag.New("bad-file", "column 1: the cell is empty").At(diag.Location{Line: header.line}).
			WithHint("write a number, or nan; if this row is a header, name the other columns with words")
	}
	return nil
}

// checkShortHeader rejects a table whose first column may be an index without a header cell, as R's write.table writes.
// Such a header is indistinguishable from a title.
func (r *tableReader) checkShortHeader() error {
	if r.shortHeaderLine == 0 {
		return nil
	}
	seen := map[float64]bool{}
	for cells := range slices.Chunk(r.numberParser.values, r.columnCount-r.leadingEmptyCount) {
		if x := cells[0]; seen[x] || x < 0 || x != float64(int64(x)) {
			return nil
		}
		seen[cells[0]] = true
	}
	return diag.New("ambiguous", "the header has %s for %d columns, so column 1 may be a row index or a feature",
		diag.FormatCount(r.columnCount-1, "name"), r.columnCount).At(diag.Location{Line: r.shortHeaderLine}).
		WithHint("start the header with an empty cell to skip column 1, or with a name to keep it")
}
