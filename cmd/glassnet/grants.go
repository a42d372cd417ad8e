package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/glassnet/glassnet/core/formats/onnx"
	"github.com/glassnet/glassnet/notebook/files/disk"
)

// findGrants returns the link targets that serve needs to open a file: a notebook, or a model with its checkpoints
// and its external data. Only a notebook's target is writable.
func findGrants(name string, isModel bool) []disk.Grant {
	guard := &disk.Guard{}
	guard.Protect(name)
	if isModel {
		protectCheckpoints(guard, name)
		protectExternalData(guard, name)
	}
	var grants []disk.Grant
	for _, name := range guard.Protected() {
		if target, err := filepath.EvalSymlinks(name); err == nil && target != name {
			grants = append(grants, disk.Grant{Path: target, Writable: !isModel})
		}
	}
	return grants
}

// protectExternalData parses a symlinked ONNX model, so that onnx.Read decides which links to follow. The external data
// of any other model is confined to its directory.
func protectExternalData(guard *disk.Guard, model string) {
	info, err := os.Lstat(model)
	if err != nil || info.Mode()&fs.ModeSymlink == 0 || !strings.EqualFold(filepath.Ext(model), ".onnx") {
		return
	}
	if f, err := guard.Open(model); err == nil {
		defer f.Close()
		_, _, _ = onnx.Read(model, f, f.Size(), inputFS{guard}) // the page reports parse errors
	}
}
