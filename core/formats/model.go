package formats

import (
	"bytes"
	"io"
	"io/fs"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats/mxnet"
	"github.com/glassnet/glassnet/core/formats/onnx"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
)

// MaxGraphBytes is the maximum size of a -symbol.json file.
const MaxGraphBytes = 1 << 30

// Model is the content of a model file.
type Model struct {
	Graph *graph.Graph
	// Weights lists the arrays embedded in the file, such as ONNX initializers. Each is its variable's Contents.
	Weights []ndarray.NamedArray
	// UnusedInputs names the declared inputs on which no output depends.
	UnusedInputs []string
}

// ReadModel reads a -symbol.json or ONNX file. ONNX external data is resolved in files, which may be nil, and only
// within the directory of name.
func ReadModel(name string, r io.ReaderAt, size int64, registry *graph.Registry, files fs.FS) (*Model, error) {
	section, model := io.NewSectionReader(r, 0, size), &Model{}
	prefix, err := readPrefix(section)
	switch {
	case err != nil:
	case bytes.HasPrefix(prefix, []byte{0x12, 0x01, 0}):
		err = diag.New("bad-file", "the file holds weights, not a graph").WithHint("pass the -symbol.json file")
	case onnx.StartsModel(prefix):
		model.Graph, model.UnusedInputs, err = onnx.Read(name, r, size, files)
	case size > MaxGraphBytes:
		err = diag.New("too-large", "a graph file must be at most %s, got %s", diag.Bytes(MaxGraphBytes), diag.Bytes(int(size)))
	default:
		content := make([]byte, size)
		if _, err = io.ReadFull(section, content); err == nil {
			model.Graph, err = mxnet.ReadSymbol(name, content, registry)
		}
	}
	if err != nil {
		return nil, diag.InFile(name, err)
	}
	for _, n := range model.Graph.Variables() {
		if n.Contents != nil {
			model.Weights = append(model.Weights, ndarray.NamedArray{Name: n.Name, Array: n.Contents})
		}
	}
	return model, nil
}

// ReadGraph reads the graph of a model that has no external data.
func ReadGraph(name string, r io.ReaderAt, size int64, registry *graph.Registry) (*graph.Graph, error) {
	model, err := ReadModel(name, r, size, registry, nil)
	if err != nil {
		return nil, err
	}
	return model.Graph, nil
}
