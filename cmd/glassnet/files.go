package main

import (
	"io/fs"
	"os"

	"github.com/glassnet/glassnet/core/workload"
	"github.com/glassnet/glassnet/notebook/files/disk"
)

// inputFS opens any path that the user names, and protects it from the command's outputs.
type inputFS struct{ *disk.Guard }

func (f inputFS) Open(name string) (fs.File, error) {
	f.Protect(name)
	return os.Open(name)
}

// protectCheckpoints protects all checkpoints of model, since inputFS sees at most the latest one.
func protectCheckpoints(guard *disk.Guard, model string) {
	guard.Protect(workload.ListCheckpoints(inputFS{guard}, model)...)
}
