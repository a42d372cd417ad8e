package mxnet

import (
	"bytes"
	"encoding/json"
	"maps"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/fixtures"
)

func readReferenceFile(t testing.TB, name string) []byte {
	return fixtures.Read(t, fixtures.Reference(t, "files/"+name))
}

func decodeParams(content []byte) ([]ndarray.NamedArray, error) {
	return ReadParams(bytes.NewReader(content), int64(len(content)))
}

func encodeParams(t *testing.T, arrays []ndarray.NamedArray) []byte {
	var file bytes.Buffer
	require.NoError(t, WriteParams(&file, arrays))
	return file.Bytes()
}

func TestParamsRoundTripMatchesMXNet(t *testing.T) {
	type contents struct {
		Names  []string
		Arrays []fixtures.Tensor
	}
	for name, expected := range fixtures.JSON[map[string]contents](t, fixtures.Reference(t, "files/contents.json")) {
		content := readReferenceFile(t, name)
		arrays, err := decodeParams(content)
		require.NoError(t, err, name)
		require.Len(t, arrays, len(expected.Arrays))
		for i, named := range arrays {
			array := expected.Arrays[i].Array(t)
			assert.Equal(t, array.Spec(), named.Array.Spec())
			assert.Equal(t, array.Indices(), named.Array.Indices())
			fixtures.RequireClose(t, array, named.Array, 0, name)
			if len(expected.Names) > 0 {
				assert.Equal(t, expected.Names[i], named.Name)
			}
		}
		if !strings.HasPrefix(name, "legacy") {
			assert.Equal(t, content, encodeParams(t, arrays), "%s, byte for byte", name)
		}
		for length := range content {
			_, err := decodeParams(content[:length])
			require.Error(t, err, "%s truncated to %d bytes", name, length)
		}
	}
}

func TestReadParamsAcceptsScalarsPlaceholdersAndGPUArrays(t *testing.T) {
	scalar, err := ndarray.FromValues([]bool{true})
	require.NoError(t, err)
	arrays, err := decodeParams(encodeParams(t, []ndarray.NamedArray{{Name: "none"}, {Name: "scalar", Array: scalar}}))
	require.NoError(t, err)
	assert.Nil(t, arrays[0].Array)
	assert.Equal(t, "() bool", arrays[1].Array.Spec().String())

	content := encodeParams(t, []ndarray.NamedArray{{Array: ndarray.Zeros(ndarray.Float32, 2)}})
	const deviceKind = 24 + 8 + 12
	require.EqualValues(t, 1, content[deviceKind])
	content[deviceKind], content[deviceKind+4] = 2, 3
	arrays, err = decodeParams(content)
	require.NoError(t, err)
	assert.Equal(t, ndarray.Device{}, arrays[0].Array.Device())
}

func FuzzReadParams(f *testing.F) {
	for _, name := range []string{"csr", "row-sparse", "legacy-v0", "legacy-v1", "dense-dtypes"} {
		f.Add(readReferenceFile(f, name+".params"))
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		if arrays, err := decodeParams(content); err == nil {
			reloaded, err := decodeParams(encodeParams(t, arrays))
			require.NoError(t, err)
			assert.Equal(t, encodeParams(t, arrays), encodeParams(t, reloaded))
		}
	})
}

func roundTripSymbol(t testing.TB, content []byte) string {
	g, err := ReadSymbol("net", content, ops.Builtin())
	require.NoError(t, err)
	var text strings.Builder
	require.NoError(t, WriteSymbol(&text, g))
	return text.String()
}

func TestLegacySymbolUpgradeMatchesMXNet(t *testing.T) {
	for _, version := range []string{"0.8", "0.9"} {
		var expected, actual symbolJSON
		require.NoError(t, json.Unmarshal(readReferenceFile(t, "legacy-"+version+"-upgraded-symbol.json"), &expected))
		require.NoError(t, json.Unmarshal([]byte(roundTripSymbol(t, readReferenceFile(t, "legacy-"+version+"-symbol.json"))), &actual))
		for _, n := range expected.Nodes {
			if strings.Contains(n.Name, "moving") { // MXNet copies the operator's attributes onto the variables that it adds
				maps.DeleteFunc(n.Attrs, func(key string, _ attrText) bool { return key != "__init__" })
			}
		}
		assert.Equal(t, expected, actual)
	}
}

func TestPublishedSymbolsRoundTrip(t *testing.T) {
	paths, err := filepath.Glob(filepath.Join(fixtures.Shared(t, "models/mxnet"), "*-symbol.json"))
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		t.Run(filepath.Base(path), func(t *testing.T) {
			saved := roundTripSymbol(t, fixtures.Read(t, path))
			assert.True(t, saved == roundTripSymbol(t, []byte(saved)))
		})
	}
}

func TestReadSymbolAcceptsEachEncoding(t *testing.T) {
	original := readReferenceFile(t, "fashion-lenet-symbol.json")
	hasInt64Dims, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes(original)
	require.NoError(t, err)
	for _, variant := range [][]byte{
		hasInt64Dims, append([]byte("\xef\xbb\xbf"), original...), bytes.ReplaceAll(original, []byte("\n"), []byte("\r\n")),
		bytes.ReplaceAll(original, []byte(`"10"`), []byte("10")),
	} {
		assert.Equal(t, roundTripSymbol(t, original), roundTripSymbol(t, variant))
	}
}

func TestReadSymbolRejectsMalformedFiles(t *testing.T) {
	const data = `{"op": "null", "name": "data", "inputs": []}`
	buildSymbolJSON := func(node, heads string) string {
		return `{"nodes": [` + data + `, ` + node + `], "heads": ` + heads + `}`
	}
	for expected, content := range map[string]string{
		"net:2: not a symbol file":                        "{\n]}",
		"net:1: unexpected end of JSON":                   `{"nodes": [`,
		`"nodes" or "heads" is missing`:                   `{"layers": []}`,
		"nodes cannot be a JSON string":                   `{"nodes": "x"}`,
		"the node loop refers to node 1":                  buildSymbolJSON(`{"op": "exp", "name": "loop", "inputs": [[1, 0]]}`, "[[1, 0]]"),
		"refers to output 2 of e (exp)":                   buildSymbolJSON(`{"op": "exp", "name": "e", "inputs": [[0, 0]]}`, "[[1, 2]]"),
		"e (exp): the operator takes 1 input (data), but": buildSymbolJSON(`{"op": "exp", "name": "e", "inputs": [[0, 0], [0, 0]]}`, "[[1, 0]]"),
		"net: fc (FullyConnected): num_hidden is \"ten\"": buildSymbolJSON(
			`{"op": "FullyConnected", "name": "fc", "attrs": {"num_hidden": "ten"}, "inputs": [[0, 0]]}`, "[[1, 0]]"),
	} {
		_, err := ReadSymbol("net", []byte(content), ops.Builtin())
		assert.ErrorContains(t, err, expected)
	}
}

func FuzzReadSymbol(f *testing.F) {
	for _, name := range []string{"legacy-0.8", "legacy-0.9", "fashion-lenet"} {
		var compact bytes.Buffer
		require.NoError(f, json.Compact(&compact, readReferenceFile(f, name+"-symbol.json")))
		f.Add(compact.Bytes())
	}
	registry := ops.Builtin()
	f.Fuzz(func(t *testing.T, content []byte) {
		g, err := ReadSymbol("net", content, registry)
		if err != nil {
			return
		}
		options := plan.Options{Registry: registry, Shapes: map[string]ndarray.Shape{"data": {2, 1, 28, 28}}, Grads: map[string]graph.Request{}}
		for _, n := range g.Arguments() {
			options.Grads[n.Name] = graph.Write
		}
		if _, err := passes.Build(g, options); err != nil {
			assert.NotContains(t, err.Error(), "internal error")
		}
	})
}
