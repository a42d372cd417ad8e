package main

import (
	"errors"
	"fmt"
	"io"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/workload"
	"github.com/glassnet/glassnet/examples"
	"github.com/glassnet/glassnet/notebook"
	"github.com/glassnet/glassnet/notebook/files"
	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/session"
)

type execCommand struct {
	Notebook string `arg:"" help:"A notebook, or a plain script."`
	HTML     string `placeholder:"FILE" help:"Also write the cells, their outputs and the last plan as one self-contained page."`
	runtimeFlags
}

// Run runs every cell, and continues after errors. File names are relative to the working directory.
func (c *execCommand) Run(h *host) error {
	file, err := files.Read(&h.files, c.Notebook, notebook.Read)
	if err != nil {
		return diag.InFile(c.Notebook, err)
	}
	if c.HTML != "" { // fail before running the cells, which may be slow
		if err := h.files.CheckOutputs(c.HTML); err != nil {
			return err
		}
	}
	runtime, err := h.newRuntime(c.runtimeFlags)
	if err != nil {
		return err
	}
	var report session.Report
	listener := func(o output.Output) {
		if h.printOutput(o); c.HTML != "" {
			report.AddOutput(o)
		}
	}
	interpreter, err := h.newInterpreter(notebook.Config{
		Runtime: runtime, Files: &h.files, Listener: listener, Zoo: examples.Networks(), Script: file.IsScript(),
	})
	if err != nil {
		return err
	}
	var runErr error
	for _, cell := range file.Cells {
		cell.File = c.Notebook
		report.BeginCell(cell)
		if err := interpreter.Run(h.ctx, cell); h.ctx.Err() != nil {
			return h.ctx.Err()
		} else if err != nil {
			report.SetError(err)
			if runErr = err; !file.IsScript() {
				fmt.Fprintln(h.stderr, "glassnet:", replaceControlChars(err.Error()))
				runErr = diag.InFile(c.Notebook, diag.New("failed", "at least one cell failed"))
			}
		}
	}
	if c.HTML == "" {
		return runErr
	}
	return errors.Join(runErr, h.files.Save(files.Output{Name: c.HTML, Write: func(w io.Writer) error { return report.WriteHTML(w, runtime) }}))
}

func (h *host) newInterpreter(config notebook.Config) (_ *notebook.Interpreter, err error) {
	flags := workload.Flags{}
	if flags.Set, err = h.readEnvironmentSettings(); err != nil {
		return nil, err
	}
	settings, err := flags.Settings()
	interpreter := notebook.New(config)
	interpreter.SetSettings(settings)
	return interpreter, err
}

func (h *host) printOutput(o output.Output) {
	text, isText := o.(output.Text)
	switch {
	case !isText:
		fmt.Fprint(h.stdout, replaceControlChars(o.Plain()))
	case text.Log:
		fmt.Fprint(h.stderr, text.Text)
	default:
		fmt.Fprint(h.stdout, text.Text)
	}
}
