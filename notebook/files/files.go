// Package files defines the file system that a notebook accesses. The host supplies one, on disk (package disk) or in
// memory.
package files

import (
	"bytes"
	"io"

	"github.com/glassnet/glassnet/internal/sliceutil"
)

// FileSystem stores files under relative, slash-separated names. It is safe for concurrent use.
type FileSystem interface {
	// Open returns fs.ErrNotExist if the file does not exist.
	Open(name string) (File, error)
	// Write replaces files in order. If writing any output's content fails, no file is modified.
	Write(outputs ...Output) error
	// List returns the sorted entry names of directory; "." is the root.
	List(directory string) ([]string, error)
}

// Output is a file to write.
type Output struct {
	Name  string
	Write func(io.Writer) error
}

// OutputNames returns the name of each output.
func OutputNames(outputs []Output) []string {
	return sliceutil.Map(outputs, func(output Output) string { return output.Name })
}

// RenderOutputs returns the content of each output.
func RenderOutputs(outputs []Output) ([][]byte, error) {
	contents := make([][]byte, len(outputs))
	for i, output := range outputs {
		var content bytes.Buffer
		if err := output.Write(&content); err != nil {
			return nil, err
		}
		contents[i] = content.Bytes()
	}
	return contents, nil
}

// File is a file opened for reading.
type File interface {
	io.ReaderAt
	io.Closer
	Size() int64
}
