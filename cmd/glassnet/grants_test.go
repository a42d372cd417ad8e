package main

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/files/disk"
)

// encodeExternalDataModel returns the ONNX model y = Neg(w), whose two floats are in net.data.
func encodeExternalDataModel() []byte {
	field := func(number protowire.Number, parts ...[]byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), slices.Concat(parts...))
	}
	text := func(number protowire.Number, value string) []byte { return field(number, []byte(value)) }
	integer := func(number protowire.Number, value uint64) []byte {
		return protowire.AppendVarint(protowire.AppendTag(nil, number, protowire.VarintType), value)
	}
	node := field(1, text(1, "w"), text(2, "y"), text(4, "Neg"))
	weight := field(5, integer(1, 2), integer(2, 1), text(8, "w"), field(13, text(1, "location"), text(2, "net.data")), integer(14, 1))
	return slices.Concat(integer(1, 8), field(7, node, weight, field(12, text(1, "y"))), field(8, integer(2, 17)))
}

func TestModelOpensThroughCacheSymlinks(t *testing.T) {
	cache, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	t.Chdir(cache)
	require.NoError(t, os.Mkdir("blobs", 0o700))
	require.NoError(t, os.MkdirAll("snapshots/x", 0o700))
	for name, content := range map[string][]byte{
		"net.onnx": encodeExternalDataModel(), "net.data": ndarray.BytesOf([]float32{1, 2}),
		"net-symbol.json": nil, "net-0001.params": nil, "notebook.py": nil,
	} {
		require.NoError(t, os.WriteFile("blobs/hash-"+name, content, 0o600))
		require.NoError(t, os.Symlink("../../blobs/hash-"+name, "snapshots/x/"+name))
	}
	arrays, _ := runModel(t, "run", "snapshots/x/net.onnx")
	assert.Equal(t, []float64{-1, -2}, arrays["out:0"].Float64s())
	assert.Contains(t, runCLI(t, "plan", "snapshots/x/net.onnx", "--svg", "blobs/hash-net.data").stderr, "would replace")

	grant := func(name string, writable bool) disk.Grant {
		return disk.Grant{Path: filepath.Join(cache, "blobs", "hash-"+name), Writable: writable}
	}
	for name, expected := range map[string][]disk.Grant{
		"net.onnx":        {grant("net.data", false), grant("net.onnx", false)},
		"net-symbol.json": {grant("net-0001.params", false), grant("net-symbol.json", false)},
		"notebook.py":     {grant("notebook.py", true)},
	} {
		assert.Equal(t, expected, findGrants(filepath.Join(cache, "snapshots/x", name), name != "notebook.py"))
	}
}
