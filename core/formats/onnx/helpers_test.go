package onnx_test

import (
	"archive/zip"
	"bytes"
	"io/fs"
	"strconv"
	"strings"
	"testing"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/formats"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops"
	"github.com/stretchr/testify/require"
)

func readModel(content []byte, files fs.FS) (*formats.Model, error) {
	return formats.ReadModel("models/net.onnx", bytes.NewReader(content), int64(len(content)), ops.Builtin(), files)
}

func mustReadGraph(t testing.TB, content []byte) *graph.Graph {
	t.Helper()
	model, err := readModel(content, nil)
	require.NoError(t, err)
	return model.Graph
}

func newRuntime(t testing.TB) *executor.Runtime {
	t.Helper()
	r, err := executor.NewRuntime(executor.Config{})
	require.NoError(t, err)
	return r
}

func newArray[T ndarray.Element](t testing.TB, values []T, shape ...int) *ndarray.Array {
	t.Helper()
	array, err := ndarray.FromValues(values, shape...)
	require.NoError(t, err)
	return array
}

func readArrays(t testing.TB, content []byte) []ndarray.NamedArray {
	t.Helper()
	list, err := formats.ReadArrays("arrays", bytes.NewReader(content), int64(len(content)))
	require.NoError(t, err)
	return list
}

// referenceCase is a model with inputs, and the outputs that another runtime computed.
type referenceCase struct {
	model   []byte
	inputs  map[string]*ndarray.Array
	outputs []*ndarray.Array
}

// newReferenceCase treats the arrays that are not inputs of model as its expected outputs, in order.
func newReferenceCase(t testing.TB, model []byte, arrays []ndarray.NamedArray) referenceCase {
	e := referenceCase{model: model, inputs: map[string]*ndarray.Array{}}
	for _, n := range mustReadGraph(t, model).Variables() {
		if n.Contents == nil {
			e.inputs[n.Name] = nil
		}
	}
	for _, named := range arrays {
		if _, isInput := e.inputs[named.Name]; isInput {
			e.inputs[named.Name] = named.Array
		} else {
			e.outputs = append(e.outputs, named.Array)
		}
	}
	return e
}

// loadRecordedCases returns the models of testdata/cases.txt by name.
func loadRecordedCases(t testing.TB) map[string]referenceCase {
	t.Helper()
	archive, err := zip.OpenReader("testdata/recorded.zip")
	require.NoError(t, err)
	defer archive.Close()
	cases := map[string]referenceCase{}
	for _, file := range archive.File {
		if name, isModel := strings.CutSuffix(file.Name, ".onnx"); isModel {
			model, err := fs.ReadFile(archive, file.Name)
			require.NoError(t, err)
			arrays, err := fs.ReadFile(archive, name+".npz")
			require.NoError(t, err)
			cases[name] = newReferenceCase(t, model, readArrays(t, arrays))
		}
	}
	require.NotEmpty(t, cases)
	return cases
}

func formatOutputName(i int) string { return "output " + strconv.Itoa(i) }
