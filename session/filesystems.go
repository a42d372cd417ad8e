package session

import (
	"errors"
	"sync/atomic"

	"github.com/glassnet/glassnet/notebook/files"
)

// autoRunFileSystem rejects writes during an automatic run, and cancels the run.
type autoRunFileSystem struct {
	files.FileSystem
	currentJob *atomic.Pointer[job]
}

var errAutoRunWrite = errors.New("an automatic run cannot write files; run the cell manually")

func (f autoRunFileSystem) Write(outputs ...files.Output) error {
	if j := f.currentJob.Load(); j.isAutomatic {
		j.cancel(errAutoRunWrite)
		return errAutoRunWrite
	}
	return f.FileSystem.Write(outputs...)
}

// discardWritesFileSystem ignores writes. It is for benchmarked cells, whose files the original session has already
// saved.
type discardWritesFileSystem struct{ files.FileSystem }

func (discardWritesFileSystem) Write(...files.Output) error { return nil }
