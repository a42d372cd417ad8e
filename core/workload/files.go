package workload

import (
	"errors"
	"io"
	"io/fs"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats"
)

// readFile opens the named file and passes it to reader.
func readFile[T any](files fs.FS, name string, reader func(name string, r io.ReaderAt, size int64) (T, error)) (T, error) {
	var zero T
	file, err := files.Open(name)
	if err != nil {
		return zero, diag.InFile(name, diag.New("no-file", "the file cannot be opened: %w", formats.UnwrapPathError(err)))
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return zero, diag.InFile(name, formats.UnwrapPathError(err))
	}
	content, seekable := file.(io.ReaderAt)
	if !seekable || !info.Mode().IsRegular() {
		return zero, diag.InFile(name, errors.New("expected a regular file, got a directory or a stream"))
	}
	return reader(name, content, info.Size())
}
