package viz

import (
	"math"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/notebook/python"
)

// maxTableCells limits the page's rendering cost for one table.
const maxTableCells = 100_000

func newTable(m *python.Machine, rows []python.Value, columns []string, title string) (*base.Table, error) {
	t, cells := &base.Table{Table: output.Table{Title: title, Columns: columns}, Items: rows}, 0
	for _, row := range rows {
		if named, ok := row.(*python.Record); ok && t.Columns == nil {
			t.Columns = named.AttrNames()
		}
		items, err := m.ToSlice(row)
		texts := make([]string, len(items))
		for i := 0; i < len(items) && err == nil; i++ {
			texts[i], err = python.Str(items[i])
		}
		if cells += len(items); cells > maxTableCells {
			err = diag.New(python.LimitError, "a table is limited to %d cells", maxTableCells)
		}
		if t.Rows = append(t.Rows, texts); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func newBarChart(m *python.Machine, rows [][]python.Value, columns []string, title string) (*base.Table, error) {
	t, err := newTable(m, sliceutil.Map(rows, func(row []python.Value) python.Value { return starlark.Tuple(row) }), columns, title)
	if err != nil {
		return nil, err
	}
	lengths := make([]float64, len(rows))
	for i, row := range rows {
		if len(row) > 0 {
			lengths[i], err = python.ToFloat(row[len(row)-1])
		}
		if len(row) == 0 || err != nil || !(lengths[i] >= 0) || math.IsInf(lengths[i], 0) {
			return nil, diag.New(python.ValueError, "row %d must end in a finite number of at least 0", i+1)
		}
	}
	t.Bars = base.NormalizeBars(lengths)
	return t, nil
}
