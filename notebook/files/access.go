package files

import (
	"errors"
	"io"
	"io/fs"
	"path"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats"
)

// Read opens the named file and passes it to read. If the file is missing, the error suggests a similar name.
func Read[T any](fileSystem FileSystem, name string, read func(File) (T, error)) (result T, err error) {
	f, err := fileSystem.Open(name)
	if errors.Is(err, fs.ErrNotExist) {
		notFoundErr := diag.New("missing-file", "file %s does not exist", name)
		if names, _ := fileSystem.List(path.Dir(name)); len(names) > 0 {
			return result, notFoundErr.Suggest(path.Base(name), names)
		}
		return result, notFoundErr
	} else if err != nil {
		return result, diag.New("bad-file", "%s cannot be opened: %w", name, formats.UnwrapPathError(err))
	}
	defer f.Close()
	return read(f)
}

// Save is SaveAll for one file.
func Save(fileSystem FileSystem, name string, write func(io.Writer) error) error {
	return SaveAll(fileSystem, Output{name, write})
}

// SaveAll calls fileSystem.Write, and adds the file name to any error.
func SaveAll(fileSystem FileSystem, outputs ...Output) error {
	err := fileSystem.Write(outputs...)
	if err == nil {
		return nil
	}
	name := strings.Join(OutputNames(outputs), " and ")
	if pathError, ok := errors.AsType[*fs.PathError](err); ok {
		name = pathError.Path
	}
	return diag.New("cannot-write", "%s cannot be written: %w", name, formats.UnwrapPathError(err))
}
