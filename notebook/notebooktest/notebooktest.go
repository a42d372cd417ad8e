// Package notebooktest runs cells in tests.
package notebooktest

import (
	"context"
	"errors"
	"io/fs"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/notebook"
	"github.com/glassnet/glassnet/notebook/files"
	"github.com/glassnet/glassnet/notebook/output"
)

// Notebook is an interpreter with an in-memory file system. Outputs holds the outputs of the last run.
type Notebook struct {
	*notebook.Interpreter
	Runtime *executor.Runtime
	Files   *files.Memory
	Outputs []output.Output
	// Listener, if set, also receives each output.
	Listener output.Listener
	t        testing.TB
}

// New returns an empty notebook with a memory limit of 2 GiB.
func New(t testing.TB) *Notebook { return NewWithZoo(t, nil) }

// NewWithZoo is New for cells that import the zoo.
func NewWithZoo(t testing.TB, zoo fs.FS) *Notebook {
	runtime, err := executor.NewRuntime(executor.Config{MemoryLimit: 2 << 30})
	require.NoError(t, err)
	n := &Notebook{Runtime: runtime, Files: &files.Memory{}, t: t}
	n.Interpreter = notebook.New(notebook.Config{Runtime: runtime, Files: n.Files, Listener: n.recordOutput, Zoo: zoo})
	return n
}

func (n *Notebook) recordOutput(o output.Output) {
	if n.Outputs = append(n.Outputs, o); n.Listener != nil {
		n.Listener(o)
	}
}

// RunText runs the cells of text in order, and returns the first error.
func (n *Notebook) RunText(ctx context.Context, text string) *diag.Error {
	n.t.Helper()
	file, err := notebook.Parse(text)
	require.NoError(n.t, err)
	n.Outputs = nil
	for _, cell := range file.Cells {
		cell.File = "test"
		if err := n.Run(ctx, cell); err != nil {
			cellErr, ok := errors.AsType[*diag.Error](err)
			require.True(n.t, ok, "%T is not a *diag.Error", err)
			return cellErr
		}
	}
	return nil
}

// MustRun runs text, fails the test on an error, and returns the standard output.
func (n *Notebook) MustRun(text string) string {
	n.t.Helper()
	if err := n.RunText(n.t.Context(), text); err != nil {
		require.NoError(n.t, err)
	}
	var stdout strings.Builder
	for _, o := range n.Outputs {
		if text, ok := o.(output.Text); !ok || !text.Log {
			stdout.WriteString(o.Plain())
		}
	}
	return stdout.String()
}

// MustFail runs text and returns its error. It fails the test if the run succeeds or the error is internal.
func (n *Notebook) MustFail(text string) *diag.Error {
	n.t.Helper()
	err := n.RunText(n.t.Context(), text)
	require.NotNil(n.t, err, "expected an error from: %s", text)
	require.NotEqual(n.t, "internal", err.ID, "%v", err)
	return err
}

// OutputsOfType returns the last run's outputs of type T.
func (n *Notebook) OutputsOfType[T output.Output]() (matches []T) {
	for _, o := range n.Outputs {
		if typed, ok := o.(T); ok {
			matches = append(matches, typed)
		}
	}
	return matches
}

// LastPlanEvent returns the last run's final PlanEvent.
func (n *Notebook) LastPlanEvent() output.PlanEvent {
	n.t.Helper()
	events := n.OutputsOfType[output.PlanEvent]()
	require.NotEmpty(n.t, events)
	return events[len(events)-1]
}
