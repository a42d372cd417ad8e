package notebook_test

import (
	"path"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/internal/fixtures"
	"github.com/glassnet/glassnet/notebook"
	"github.com/glassnet/glassnet/notebook/notebooktest"
)

func loadSharedModel(t *testing.T, name string) (*notebooktest.Notebook, string) {
	n := notebooktest.New(t)
	n.Files.Put(path.Base(name), fixtures.Read(t, fixtures.Shared(t, name)))
	return n, runLoadCell(t, n, path.Base(name))
}

func TestShapeSearchUsesDimsOfFailingNode(t *testing.T) {
	for name, expected := range map[string]string{
		"reference/nets/lstm": "data=(1, 12)", "models/mxnet/deepfm": "data=(1, 34)", "models/mxnet/bert-qa": "data0=(1, 384)",
		"models/mxnet/resnet18-end-to-end": "data=(1, 224, 224, 3)", "reference/nets/transformer": ", 64))",
	} {
		t.Run(name, func(t *testing.T) {
			_, cell := loadSharedModel(t, name+"-symbol.json")
			assert.Contains(t, cell, expected)
		})
	}
}

func newNotebookWithLeNet(t *testing.T) *notebooktest.Notebook {
	n := notebooktest.New(t)
	for _, name := range []string{"fashion-lenet-symbol.json", "fashion-lenet-0004.params", "fashion-lenet-images.npy", "csr.params", "unnamed.params"} {
		n.Files.Put("in/"+name, fixtures.Read(t, fixtures.Reference(t, "files/"+name)))
	}
	n.Files.Put("alone.json", fixtures.Read(t, fixtures.Reference(t, "files/fashion-lenet-symbol.json")))
	return n
}

func runLoadCell(t *testing.T, n *notebooktest.Notebook, name string) string {
	source, err := notebook.GenerateLoadCell(n.Files, n.Runtime.Registry(), name)
	require.NoError(t, err)
	return source + "\n# " + n.MustRun(source)
}

func TestLoadCellRunsForModelAndArrayFiles(t *testing.T) {
	n := newNotebookWithLeNet(t)
	for name, expected := range map[string]string{
		"in/fashion-lenet-symbol.json": "data=(1, 1, 28, 28)", "in/fashion-lenet-0004.params": "load_checkpoint", "alone.json": "<Plan",
		"in/fashion-lenet-images.npy": "16x1x28x28", "in/csr.params": "float32  csr", "in/unnamed.params": "enumerate",
	} {
		assert.Contains(t, runLoadCell(t, n, name), expected)
	}
}

func TestLoadCellRunsForDataFiles(t *testing.T) {
	for name, expected := range map[string]string{"a.png": "(2, 4, 3)", "x.csv": "3x4", "x.libsvm": "csr"} {
		assert.Contains(t, runLoadCell(t, newNotebookWithDataFiles(t), name), expected)
	}
}
