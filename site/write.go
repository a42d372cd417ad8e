package site

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats"
	"github.com/glassnet/glassnet/notebook/files"
	"github.com/glassnet/glassnet/notebook/files/disk"
)

// readExportedNames returns the file names in the manifest of the export in directory, or nil if it has none.
func readExportedNames(directory string) []string {
	script, _ := os.ReadFile(filepath.Join(directory, serviceWorkerName)) // a missing file means no previous export
	encoded, hasPrefix := bytes.CutPrefix(script, []byte(manifestPrefix))
	var previous manifest
	if !hasPrefix || json.NewDecoder(bytes.NewReader(encoded)).Decode(&previous) != nil {
		return nil
	}
	return append(previous.Names, serviceWorkerName)
}

// Write writes the site to directory, replacing a previous export. It fails rather than modify any other file or a
// file that guard protects.
func (s Site) Write(guard *disk.Guard, directory string) error {
	previousNames := readExportedNames(directory)
	if err := s.checkReplaceable(guard, directory, previousNames); err != nil {
		return err
	}
	if err := s.writeFiles(directory, previousNames); err != nil {
		return diag.InFile(directory, diag.From("cannot-write", formats.UnwrapPathError(err)))
	}
	return nil
}

func (s Site) checkReplaceable(guard *disk.Guard, directory string, previousNames []string) error {
	var paths []string
	for _, name := range previousNames {
		paths = append(paths, filepath.Join(directory, name))
	}
	for _, name := range s.sortedNames() {
		if slices.Contains(previousNames, name) {
			continue
		}
		output := files.Output{Name: filepath.Join(directory, name), Write: s.newWriter(name)}
		if err := disk.CheckImplicitOutput(output); err != nil {
			return err
		}
		paths = append(paths, output.Name)
	}
	for _, name := range paths {
		if err := guard.CheckOutputs(name); err != nil {
			return err
		}
	}
	return nil
}

func (s Site) newWriter(name string) func(io.Writer) error {
	return func(w io.Writer) error {
		_, err := w.Write(s[name])
		return err
	}
}

func (s Site) writeFiles(directory string, previousNames []string) error {
	if err := os.MkdirAll(directory, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(directory)
	if err != nil {
		return err
	}
	defer root.Close()
	entryPoints := []string{serviceWorkerName, pageName}
	names := slices.DeleteFunc(s.sortedNames(), func(n string) bool { return slices.Contains(entryPoints, n) })
	// Write the entry points last, so that they never reference a file that does not exist yet.
	for _, name := range append(names, entryPoints...) {
		if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
			return err
		}
		if err := disk.NewConfined(root).Write(files.Output{Name: name, Write: s.newWriter(name)}); err != nil {
			return err
		}
	}
	for _, name := range previousNames {
		if _, exists := s[name]; exists {
			continue
		}
		if err := root.Remove(name); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for name = path.Dir(name); name != "." && root.Remove(name) == nil; { // Remove fails on a non-empty directory
			name = path.Dir(name)
		}
	}
	return nil
}
