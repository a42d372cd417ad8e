package workload

import (
	"io/fs"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/graph"
)

// The frozen weight looks like a parameter, and the one-element parameter like a constant.
const partlyFrozenModel = `{"nodes": [
	{"op": "null", "name": "data", "inputs": []},
	{"op": "null", "name": "basis_weight", "attrs": {"__frozen__": "1"}, "inputs": []},
	{"op": "FullyConnected", "name": "fc", "attrs": {"num_hidden": "3", "no_bias": "True"}, "inputs": [[0, 0], [1, 0]]},
	{"op": "null", "name": "gain", "attrs": {"__shape__": "(1,)"}, "inputs": []},
	{"op": "broadcast_mul", "name": "scaled", "inputs": [[2, 0], [3, 0]]},
	{"op": "_power_scalar", "name": "cubed", "attrs": {"scalar": "3"}, "inputs": [[4, 0]]}], "heads": [[5, 0]]}`

func TestConversionPreservesTrainableParameters(t *testing.T) {
	assertOnlyGainIsTrained := func(files fs.FS, model string) *Workload {
		w := openWorkload(t, files, model, "data=2,4")
		variables, err := w.resolveVariables()
		require.NoError(t, err)
		assert.Equal(t, map[string]graph.Request{"gain": graph.Write}, RequestDefaultGradients(variables, w.Roles), model)
		return w
	}
	original := assertOnlyGainIsTrained(fstest.MapFS{"net-symbol.json": {Data: []byte(partlyFrozenModel)}}, "net-symbol.json")
	exported := assertOnlyGainIsTrained(convertToONNX(t, original), "m.onnx")
	assertOnlyGainIsTrained(convertToMXNet(t, exported), "m-symbol.json")
}
