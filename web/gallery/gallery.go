// Package gallery renders notebook thumbnails: the graph and the memory map of the notebook's first plan.
package gallery

import (
	"context"
	"time"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/examples"
	"github.com/glassnet/glassnet/notebook"
	"github.com/glassnet/glassnet/notebook/files"
	"github.com/glassnet/glassnet/notebook/output"
)

// Limits on running a notebook up to its first plan.
const (
	planTimeout = 10 * time.Second
	memoryLimit = 1 << 30
)

// RenderThumbnail runs a notebook until its first plan, and returns the plan as SVG. Without a plan, it draws an
// outline of the cells.
func RenderThumbnail(ctx context.Context, text string, fileSystem files.FileSystem) ([]byte, error) {
	file, err := notebook.Parse(text)
	if err != nil {
		return nil, err
	}
	machine, err := kernels.NewMachine(kernels.AvailableISAs()[0], 1)
	if err != nil {
		return nil, err
	}
	runtime, err := executor.NewRuntime(executor.Config{Machine: machine, MemoryLimit: memoryLimit})
	if err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, planTimeout)
	defer cancel()
	var firstPlan *plan.Plan
	interpreter := notebook.New(notebook.Config{Runtime: runtime, Files: fileSystem, Zoo: examples.Networks(),
		Listener: func(o output.Output) {
			if event, ok := o.(output.PlanEvent); ok && event.Err == nil && firstPlan == nil {
				firstPlan = event.Plan
				cancel()
			}
		}})
	for _, cell := range file.Cells {
		_ = interpreter.Run(ctx, cell) // a plan may follow a cell that fails intentionally
		if ctx.Err() != nil {
			break
		}
	}
	if firstPlan == nil {
		return drawCells(file.Cells), nil
	}
	return drawPlan(firstPlan), nil
}
