package workload

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"os"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/formats/mxnet"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/fixtures"
	"github.com/glassnet/glassnet/internal/netbuild"
)

// exportedCalls holds operator calls, each followed by a colon and the shapes of its leading inputs. The other inputs
// are weights. conformance/to_onnx.py runs the same calls in ONNX Runtime.
//
//go:embed testdata/exported_calls.txt
var exportedCalls string

func writeMapFile(t *testing.T, write func(io.Writer) error) *fstest.MapFile {
	var content bytes.Buffer
	require.NoError(t, write(&content))
	return &fstest.MapFile{Data: content.Bytes()}
}

func openWorkload(t *testing.T, files fs.FS, model string, shapes ...string) *Workload {
	runtime, err := executor.NewRuntime(executor.Config{})
	require.NoError(t, err)
	w, err := Open(runtime, files, Flags{Model: model, Shape: shapes})
	require.NoError(t, err)
	return w
}

// requireSameOutputs runs a saved model on the inputs that the original was seeded with.
func requireSameOutputs(t *testing.T, original, saved *Workload) {
	expected, err := original.Bind(true)
	require.NoError(t, err)
	require.NoError(t, expected.Step(t.Context()))
	actual, err := saved.Bind(false)
	require.NoError(t, err)
	for name := range saved.isFlagInput {
		require.NoError(t, ndarray.Copy(actual.Array(name), expected.Array(name)))
	}
	require.NoError(t, actual.Step(t.Context()))
	for i, output := range expected.Outputs() {
		reshaped, err := actual.Outputs()[i].Reshape(output.Shape())
		require.NoError(t, err)
		require.Equal(t, max(len(output.Shape()), 1), max(len(actual.Outputs()[i].Shape()), 1))
		fixtures.RequireClose(t, output, reshaped, 1e-3, "the output")
	}
}

func convertToONNX(t *testing.T, w *Workload) fs.FS {
	write, err := w.ToONNX(true)
	require.NoError(t, err)
	return fstest.MapFS{"m.onnx": writeMapFile(t, write)}
}

func TestONNXExportRulesRoundTrip(t *testing.T) {
	for line := range strings.Lines(strings.TrimSpace(exportedCalls)) {
		call, sizes, _ := strings.Cut(line, " :")
		t.Run(call, func(t *testing.T) {
			var inputs []graph.Value
			var shapes []string
			for i, shape := range strings.Fields(sizes) {
				inputs, shapes = append(inputs, netbuild.Var(fmt.Sprint("x", i))), append(shapes, fmt.Sprint("x", i, "=", shape))
			}
			g := graph.New(netbuild.New(t).Op(strings.Replace(call, "pad_end", "__pad_end__", 1), inputs...).Node.Visible()...)
			file := writeMapFile(t, func(w io.Writer) error { return mxnet.WriteSymbol(w, g) })
			file.Data = bytes.ReplaceAll(file.Data, []byte("__pad_end__"), []byte("pad_end")) // WriteSymbol rejects pad_end
			original := openWorkload(t, fstest.MapFS{"m-symbol.json": file}, "m-symbol.json", shapes...)
			saved := convertToONNX(t, original)
			requireSameOutputs(t, original, openWorkload(t, saved, "m.onnx", shapes...))
		})
	}
}

func TestONNXExportHasDynamicBatchAxis(t *testing.T) {
	files := os.DirFS(fixtures.Reference(t, "files"))
	saved := convertToONNX(t, openWorkload(t, files, "fashion-lenet-symbol.json", "data=1,1,28,28"))
	requireSameOutputs(t, openWorkload(t, files, "fashion-lenet-symbol.json", "data=5,1,28,28"), openWorkload(t, saved, "m.onnx", "data=5,1,28,28"))
}

func convertToMXNet(t *testing.T, w *Workload) fstest.MapFS {
	symbol, params, err := w.ToMXNet(false)
	require.NoError(t, err)
	return fstest.MapFS{"m-symbol.json": writeMapFile(t, symbol), "m-0000.params": writeMapFile(t, params)}
}

func TestPublishedModelsRoundTrip(t *testing.T) {
	files := os.DirFS(fixtures.Shared(t, "models"))
	for model, shape := range map[string]string{
		"mxnet/deepfm-symbol.json": "data=2,34", "mxnet/mtcnn-det2-symbol.json": "data=2,3,24,24",
		"mxnet/cifar-resnet20-v1-symbol.json": "data=1,3,32,32", "onnx/mnist-cntk.onnx": "Input3=1,1,28,28",
	} {
		t.Run(model, func(t *testing.T) {
			original := openWorkload(t, files, model, shape)
			requireSameOutputs(t, original, openWorkload(t, convertToONNX(t, original), "m.onnx", shape))
			requireSameOutputs(t, original, openWorkload(t, convertToMXNet(t, original), "m-symbol.json", shape))
		})
	}
}

func TestMXNetExportLegalizesUnsupportedPadding(t *testing.T) {
	original := openWorkload(t, os.DirFS(fixtures.Shared(t, "models/onnx")), "basic-pitch.onnx", "serving_default_input_2:0=1,43844,1")
	requireSameOutputs(t, original, openWorkload(t, convertToMXNet(t, original), "m-symbol.json", original.flags.Shape...))
}

func TestMXNetExportPreservesNamesAndAttributes(t *testing.T) {
	directory := fixtures.Shared(t, "models/mxnet")
	saved := convertToMXNet(t, openWorkload(t, os.DirFS(directory), "deepfm-symbol.json"))
	var actual map[string]any
	require.NoError(t, json.Unmarshal(saved["m-symbol.json"].Data, &actual))
	assert.Equal(t, fixtures.JSON[map[string]any](t, directory+"/deepfm-symbol.json"), actual)
	assert.Equal(t, []byte{0xca, 0xfa, 0x93, 0xf9}, saved["m-0000.params"].Data[24:28], "the layout of NumPy mode")
}

func TestExportReportsUnsupportedOperators(t *testing.T) {
	b := netbuild.New(t)
	withExtensions := graph.New(b.Op("_round_even", b.Op("_cumulate axis=0", netbuild.Var("data"))))
	require.ErrorContains(t, mxnet.WriteSymbol(io.Discard, withExtensions), "MXNet does not have _cumulate, _round_even")

	g := graph.New(b.Op("nansum", b.Op("_shuffle", netbuild.Var("data"))))
	files := fstest.MapFS{"m-symbol.json": writeMapFile(t, func(w io.Writer) error { return mxnet.WriteSymbol(w, g) })}
	_, err := openWorkload(t, files, "m-symbol.json", "data=2").ToONNX(false)
	require.ErrorContains(t, err, "no ONNX export rule for _shuffle, nansum")
}
