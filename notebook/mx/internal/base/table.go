package base

import (
	"cmp"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/notebook/python"
)

// Table is displayed as rows of text. Indexing it returns Items, the original value of each row.
type Table struct {
	python.Object
	output.Table
	Items starlark.Tuple
}

// Type returns the Python type name.
func (t *Table) Type() string { return "table" }

func (t *Table) String() string { return strings.TrimSuffix(t.Plain(), "\n") }

// Render implements Displayable.
func (t *Table) Render() (output.Output, error) { return t.Table, nil }

// Len implements len().
func (t *Table) Len() int { return len(t.Items) }

// GetItem implements subscripting.
func (t *Table) GetItem(key python.Value) (python.Value, error) { return python.GetItem(t.Items, key) }

// Index implements starlark.Indexable.
func (t *Table) Index(i int) python.Value { return t.Items[i] }

// NormalizeBars divides lengths by their maximum.
func NormalizeBars(lengths []float64) []float64 {
	maxLength := cmp.Or(slices.Max(append(slices.Clip(lengths), 0)), 1)
	return sliceutil.Map(lengths, func(length float64) float64 { return length / maxLength })
}
