package site

import (
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats"
	"github.com/glassnet/glassnet/notebook/files"
	"github.com/glassnet/glassnet/notebook/files/disk"
)

// MaxInputBytes limits the total size of the input files, because every visitor's browser caches all of them.
const MaxInputBytes = 1 << 30

// ReadInputs reads the files and directories in paths. A file is named by its base name, or by its path relative to
// the listed directory. Hidden files and previous exports inside a directory are skipped.
func ReadInputs(guard *disk.Guard, paths []string) ([]File, error) {
	var inputs []File
	totalBytes := int64(0)
	addFile := func(source, name string) error {
		content, err := files.Read(guard, source, func(f files.File) ([]byte, error) {
			if totalBytes += f.Size(); totalBytes > MaxInputBytes {
				return nil, diag.New("too-large", "adding %s exceeds the site's size limit of %s",
					source, diag.Bytes(MaxInputBytes))
			}
			return io.ReadAll(io.NewSectionReader(f, 0, f.Size()))
		})
		inputs = append(inputs, File{name, content})
		return err
	}
	for _, inputPath := range paths {
		var err error
		if info, statErr := os.Stat(inputPath); statErr == nil && info.IsDir() {
			err = walkInputDirectory(inputPath, addFile)
		} else {
			err = addFile(inputPath, filepath.Base(inputPath))
		}
		if err != nil {
			return nil, err
		}
	}
	return inputs, nil
}

func walkInputDirectory(root string, addFile func(source, name string) error) error {
	return fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		source := filepath.Join(root, name)
		if err != nil {
			return diag.InFile(source, formats.UnwrapPathError(err))
		}
		hidden := name != "." && (strings.HasPrefix(entry.Name(), ".") || entry.Name() == "__pycache__")
		switch {
		case entry.IsDir() && name == "." && readExportedNames(source) != nil:
			return diag.InFile(source,
				diag.New("bad-folder", "the directory contains an exported site and cannot be used as input"))
		case entry.IsDir() && (hidden || readExportedNames(source) != nil):
			return fs.SkipDir
		case entry.IsDir() || hidden:
			return nil
		}
		return addFile(source, name)
	})
}
