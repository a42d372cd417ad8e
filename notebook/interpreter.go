package notebook

import (
	"context"
	"io/fs"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/notebook/files"
	"github.com/glassnet/glassnet/notebook/mx"
	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/notebook/python"
)

// Output limits for one run of a cell. PlanEvent, Point and Progress outputs are not counted.
const (
	MaxOutputBytes = 16 << 20
	MaxImages      = 10_000
)

// Config holds the host's dependencies for an Interpreter. Fallbacks are reported through the runtime's OnEvent.
type Config struct {
	Runtime  *executor.Runtime
	Files    files.FileSystem
	Listener output.Listener
	// Zoo, which may be nil, holds the notebooks that cells can import from the package zoo.
	Zoo fs.FS
	// Script disables the display of a cell's last expression.
	Script bool
}

// Interpreter holds the variables of one notebook. It is not safe for concurrent use.
type Interpreter struct {
	config  Config
	machine *python.Machine
	library *mx.Library

	outputBytes, imageCount int
	canvas                  *canvasRecorder
}

// New returns an interpreter in which mx and np are already imported.
func New(config Config) *Interpreter {
	in := &Interpreter{config: config, machine: python.NewMachine()}
	in.machine.Write = func(text string, log bool) error { return in.emitOutput(output.Text{Text: text, Log: log}) }
	in.machine.FindModule = in.findModule
	in.library = mx.Install(in.machine, config.Runtime, config.Files, in.emitOutput)
	return in
}

// SetSettings has the effect of an mx.passes call. Before running a cell out of order, a host calls it with the result
// of File.Settings.
func (in *Interpreter) SetSettings(settings plan.Settings) { in.library.SetSettings(settings) }

// Run runs a code cell, displays its last expression, and waits for its asynchronous operations. The error is a
// *diag.Error, with ID "cancelled" if ctx was canceled. Assignments made before an error persist.
//
// Run polls ctx.Err frequently, so a host without preemption can yield there.
func (in *Interpreter) Run(ctx context.Context, cell Cell) error {
	if cell.Kind == Markdown {
		return nil
	}
	in.outputBytes, in.imageCount, cell.Source = 0, 0, newlineNormalizer.Replace(cell.Source)
	in.startCanvasRecording(cell)
	err := in.machine.Run(ctx, cell.Source, cell.startLocation(), func(last python.Value) error {
		if !in.config.Script {
			if err := in.library.Display(last); err != nil {
				return err
			}
		}
		return in.config.Runtime.WaitAll()
	})
	if err != nil {
		_ = in.config.Runtime.WaitAll() // drain asynchronous errors, which the next cell would otherwise report
		in.reportPartialCanvas(cell, diag.From("error", err))
	}
	return err
}

func (in *Interpreter) emitOutput(o output.Output) error {
	switch event := o.(type) {
	case output.PlanEvent:
		event.Canvas = in.canvas.buildGraph()
		o = event
	case output.Point, output.Progress:
	case output.Text:
		in.outputBytes += len(o.Plain())
	default:
		in.outputBytes, in.imageCount = in.outputBytes+len(o.Plain()), in.imageCount+1
	}
	if in.outputBytes > MaxOutputBytes || in.imageCount > MaxImages {
		return diag.New(python.OutputLimitError, "cell output exceeds the limit of %s of text and %d images",
			diag.Bytes(MaxOutputBytes), MaxImages).WithHint("print less often, or save the values to a file")
	}
	in.config.Listener(o)
	return nil
}
