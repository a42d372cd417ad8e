package session

import (
	"io"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/notebook"
	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/web/inspector"
	"github.com/glassnet/glassnet/web/transcript"
)

// Report collects one top-to-bottom run of a notebook, and renders it as a self-contained HTML page. The zero value is
// ready to use.
type Report struct {
	cells    []*transcript.Cell
	lastPlan *output.PlanEvent
}

// BeginCell appends a cell, which receives later AddOutput and SetError calls.
func (r *Report) BeginCell(c notebook.Cell) {
	r.cells = append(r.cells, &transcript.Cell{Source: c.Source, IsMarkdown: c.Kind == notebook.Markdown})
}

// AddOutput appends o to the current cell.
func (r *Report) AddOutput(o output.Output) {
	if event, ok := o.(output.PlanEvent); ok {
		r.lastPlan = &event
	}
	r.cells[len(r.cells)-1].Add(o)
}

// SetError records the current cell's error.
func (r *Report) SetError(err error) { r.cells[len(r.cells)-1].Err = diag.From("error", err) }

// WriteHTML writes the cells and their outputs, followed by the inspector with the last plan and runtime's event log.
func (r *Report) WriteHTML(w io.Writer, runtime *executor.Runtime) error {
	view := inspector.New()
	view.Show(newInspectorTarget(r.lastPlan))
	view.ShowLog(runtime.Events(), runtime.Cache())
	return view.WriteHTML(w, transcript.CSS, transcript.RenderNotebook(r.cells))
}
