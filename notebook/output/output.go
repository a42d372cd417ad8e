// Package output defines the outputs of a running cell, as plain data for a page to render or a terminal to print.
package output

import (
	"fmt"
	"strings"
	"text/tabwriter"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
)

// Listener receives each output synchronously, on the goroutine that runs the cell.
type Listener func(Output)

// Output is implemented by each output type in this package.
type Output interface {
	// Plain returns the terminal rendering: complete lines, or "". Only Text may omit the final newline.
	Plain() string
}

// Text is printed text, or the repr of a value that has no richer display.
type Text struct {
	Text string
	// Log is set for standard error.
	Log bool
}

// Style selects how an array is rendered.
type Style string

// The styles.
const (
	StyleTable   Style = "table"
	StyleHeatMap Style = "heatmap"
	// StyleImage is (height, width), (channels, height, width) with 1 or 3 channels, or a batch of the latter.
	StyleImage Style = "image"
	// StylePattern shows the sparsity pattern: the stored or nonzero elements.
	StylePattern Style = "pattern"
)

// Array is a displayed array.
type Array struct {
	// Array aliases the cell's array, of any storage type and size. It may be mutated after the listener returns.
	Array *ndarray.Array
	Style Style
	Title string
	// Text is the array's repr, truncated if it is large.
	Text string
}

// Symbol is a displayed graph. Specs holds the specs inferred from the input shapes, if any were passed.
type Symbol struct {
	Graph *graph.Graph
	Specs graph.Specs
	Title string
}

// PlanEvent is emitted when a plan is built, whether or not the cell displays it.
type PlanEvent struct {
	// Plan is never nil. If Err is set, Plan is partial, but its Graph and Specs can be rendered.
	Plan *plan.Plan
	Err  *diag.Error
	// Location is the call that built the plan.
	Location diag.Location
	// Executor holds the weights, if the plan was bound. Use it only while no cell runs, or within the listener.
	Executor *executor.Executor
	// Overrides holds the call's passes={...} argument, which takes precedence over the notebook's settings.
	Overrides SettingOverrides
	// Canvas is set if a graph cell built the plan. It contains every node of the cell, including disconnected ones.
	Canvas *graph.Graph
}

// Replan builds a Quick plan of the same graph with settings. It runs no cell, so it may be called at any time.
func (p PlanEvent) Replan(settings plan.Settings) PlanEvent {
	options := p.Plan.Options
	settings, err := p.Overrides.Apply(settings)
	if options.Settings, options.Quick = &settings, true; err == nil {
		p.Plan, err = passes.Build(p.Plan.Source, options)
	}
	if p.Err = nil; err != nil {
		p.Err = diag.From("bad-plan", err).At(p.Location)
	}
	return p
}

// SettingOverrides is an optional preset and a list of (setting name, value) pairs.
type SettingOverrides struct {
	Preset string
	Values [][2]string
}

// Apply returns settings with s applied. If s.Preset is set, it replaces settings first.
func (s SettingOverrides) Apply(settings plan.Settings) (_ plan.Settings, err error) {
	if s.Preset != "" {
		settings, err = passes.Preset(s.Preset)
	}
	for _, pair := range s.Values {
		if err == nil {
			err = passes.ApplySetting(&settings, pair[0], pair[1])
		}
	}
	return settings, err
}

// Plan is a displayed plan. It is always preceded by its PlanEvent.
type Plan struct{ Plan *plan.Plan }

// Table is a table of text with column headers.
type Table struct {
	Title   string
	Columns []string
	Rows    [][]string
	// Bars, if set, holds the length of each row's bar, from 0 to 1.
	Bars []float64
}

// Point appends a point to a series, such as the loss per epoch. The series of one chart share their axes.
type Point struct {
	Chart, Series string
	X, Y          float64
}

// Progress updates the progress bar identified by Label.
type Progress struct {
	Label       string
	Done, Total int
}

// Control is a slider, or a choice if Options is set. Its value is stored in the cell's source; see
// notebook.SetControl.
type Control struct {
	// Label is unique within the cell.
	Label          string
	Value          string
	Min, Max, Step float64
	Options        []string
}

// Plain returns the text itself.
func (t Text) Plain() string { return t.Text }

// Plain returns the array's text, or a placeholder for an image or a heat map.
func (a Array) Plain() string {
	if a.Style == StyleImage || a.Style == StyleHeatMap {
		return fmt.Sprintf("%s<%s of shape %v>\n", formatTitle(a.Title), a.Style, a.Array.Shape())
	}
	return formatTitle(a.Title) + a.Text + "\n"
}

// Plain returns the graph's output names and node count.
func (s Symbol) Plain() string {
	return fmt.Sprintf("%s<Symbol %s: %s>\n", formatTitle(s.Title), diag.FormatList(s.Graph.OutputNames()),
		diag.FormatCount(len(s.Graph.Nodes), "node"))
}

// Plain returns the plan's memory, FLOP and fallback totals.
func (p Plan) Plain() string {
	b := p.Plan.Bytes
	return fmt.Sprintf("<Plan: %s for intermediate values, %s in all, %d FLOPs, %s>\n",
		diag.Bytes(b.Intermediate), diag.Bytes(b.Total), p.Plan.FLOPs, diag.FormatCount(len(p.Plan.Fallbacks), "fallback"))
}

// Plain returns the table with aligned columns.
func (t Table) Plain() string {
	var aligned, text strings.Builder
	w := tabwriter.NewWriter(&aligned, 0, 0, 2, ' ', 0)
	if t.Columns != nil {
		fmt.Fprintln(w, strings.Join(t.Columns, "\t")+"\t")
	}
	for i, row := range t.Rows {
		bar := ""
		if i < len(t.Bars) {
			const maxBarWidth = 30
			bar = strings.Repeat("█", int(t.Bars[i]*maxBarWidth+0.5))
		}
		fmt.Fprintln(w, strings.Join(row, "\t")+"\t"+bar)
	}
	w.Flush()
	for line := range strings.Lines(aligned.String()) {
		text.WriteString(strings.TrimRight(line, " \n") + "\n")
	}
	return formatTitle(t.Title) + text.String()
}

// Plain returns "": a terminal does not display this output.
func (PlanEvent) Plain() string { return "" }

// Plain returns "": a terminal does not display this output.
func (Point) Plain() string { return "" }

// Plain returns "": a terminal does not display this output.
func (Progress) Plain() string { return "" }

// Plain returns "": a terminal does not display this output.
func (Control) Plain() string { return "" }

func formatTitle(title string) string {
	if title == "" {
		return ""
	}
	return title + "\n"
}
