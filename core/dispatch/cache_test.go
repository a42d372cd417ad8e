package dispatch

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops"
)

func newSoftmaxRequest(t *testing.T, change func(request *CompileRequest, attrs graph.Attrs, spec *ndarray.Spec)) CompileRequest {
	request, attrs := CompileRequest{Requests: []graph.Request{graph.Write}}, graph.Attrs{"axis": "1"}
	spec := ndarray.DenseSpec(ndarray.Float32, ndarray.Shape{2, 2, 2, 2}) // the physical shape is the same in both layouts
	change(&request, attrs, &spec)
	var err error
	request.Node, err = ops.Builtin().Lookup("softmax").New(graph.Draft{Attrs: attrs})
	require.NoError(t, err)
	request.In, request.Out = []ndarray.Spec{spec}, []ndarray.Spec{spec}
	return request
}

func TestCacheKeyCoversEverySignatureField(t *testing.T) {
	machine, err := kernels.NewMachine(kernels.Go, 1)
	require.NoError(t, err)
	cache := NewCache(DefaultCacheEntries, DefaultCacheBytes)
	changes := []func(*CompileRequest, graph.Attrs, *ndarray.Spec){
		func(*CompileRequest, graph.Attrs, *ndarray.Spec) {},
		func(request *CompileRequest, _ graph.Attrs, spec *ndarray.Spec) {
			request.Layout, spec.Layout = ndarray.ChannelsLast, ndarray.ChannelsLast
		},
		func(request *CompileRequest, _ graph.Attrs, _ *ndarray.Spec) { request.Train = true },
		func(request *CompileRequest, _ graph.Attrs, _ *ndarray.Spec) { request.Requests[0] = graph.InPlace },
		func(_ *CompileRequest, attrs graph.Attrs, _ *ndarray.Spec) { attrs["axis"] = "2" },
		func(_ *CompileRequest, _ graph.Attrs, spec *ndarray.Spec) { spec.DType = ndarray.Float64 },
		func(_ *CompileRequest, _ graph.Attrs, spec *ndarray.Spec) { spec.Shape = ndarray.Shape{2, 2, 4} },
	}
	for range 2 {
		for _, change := range changes {
			_, err := Compile(machine, cache, newSoftmaxRequest(t, change))
			require.NoError(t, err)
		}
	}
	stats := cache.Stats()
	assert.Equal(t, []int{len(changes), len(changes), len(changes)}, []int{stats.Entries, stats.Misses, stats.Hits})
}

func TestCacheEvictsLeastRecentlyUsedOverByteLimit(t *testing.T) {
	machine, err := kernels.NewMachine(kernels.Go, 1)
	require.NoError(t, err)
	cache := NewCache(100, 3*entryOverheadBytes)
	for _, rows := range []int{1, 2, 1, 3} {
		_, err := Compile(machine, cache, newSoftmaxRequest(t, func(_ *CompileRequest, _ graph.Attrs, spec *ndarray.Spec) {
			spec.Shape = ndarray.Shape{rows, 5}
		}))
		require.NoError(t, err)
	}
	entries := cache.Entries()
	require.Len(t, entries, 2)
	assert.Equal(t, "softmax axis=1; plain; float32[3,5]; write float32[3,5]", entries[0].Key)
	assert.Contains(t, entries[1].Key, "[1,5]")
	assert.Equal(t, 1, cache.Stats().Evictions)
}
