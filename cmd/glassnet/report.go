package main

import (
	"cmp"
	"io"
	"path/filepath"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/notebook/files"
	"github.com/glassnet/glassnet/web/inspector"
)

type reportFlags struct {
	HTML string `xor:"html" placeholder:"FILE" help:"Write the inspector's views as a self-contained HTML page."`
	SVG  string `xor:"svg" placeholder:"FILE" help:"Write the graph as an SVG image."`
}

func (f reportFlags) hasReportFiles() bool { return f.HTML != "" || f.SVG != "" }

// writeErrorReports writes the reports of a graph whose options could not be resolved, and returns planErr.
func (f reportFlags) writeErrorReports(h *host, model string, r *executor.Runtime, g *graph.Graph, options plan.Options, planErr error) error {
	if !f.hasReportFiles() {
		return planErr
	}
	partial, _ := passes.Infer(g, options) // even after an error, partial holds the shapes inferred so far
	return cmp.Or(f.writeReports(h, model, r, partial, planErr), planErr)
}

// writeReports writes the HTML and SVG files. If planErr is set, they show the partial plan and mark the error.
func (f reportFlags) writeReports(h *host, model string, runtime *executor.Runtime, graphPlan *plan.Plan, planErr error) error {
	if !f.hasReportFiles() {
		return nil
	}
	view := inspector.New()
	view.Show(inspector.Target{Title: filepath.Base(model), Plan: graphPlan, Err: planErr})
	view.ShowLog(nil, runtime.Cache())
	var outputs []files.Output
	if f.HTML != "" {
		outputs = append(outputs, files.Output{Name: f.HTML, Write: func(w io.Writer) error { return view.WriteHTML(w, "", nil) }})
	}
	if f.SVG != "" {
		outputs = append(outputs, files.Output{Name: f.SVG, Write: view.WriteSVG})
	}
	return h.files.Save(outputs...)
}
