package passes_test

import (
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/passes/internal/passtest"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/netbuild"
)

func TestLargestBatchScalesOnlyTheBatchAxes(t *testing.T) {
	const batch = -1 // in an expected shape
	b, data, other := netbuild.New(t), netbuild.Var("data"), netbuild.Var("other")
	newInputWithDims := func(name, dims string) graph.Value {
		return graph.NewVariable(graph.Draft{Name: name, Attrs: graph.Attrs{graph.DimsKey: dims, graph.InputKey: "1"}}).Out(0)
	}
	named := graph.New(b.Op("Concat dim=1", newInputWithDims("data", "batch, sequence, 4"), newInputWithDims("other", "rows, 2, 4")))
	for name, c := range map[string]struct {
		graph            *graph.Graph
		shapes, expected map[string]ndarray.Shape
	}{
		"weight": {
			graph.New(b.Op("FullyConnected num_hidden=8 no_bias=True", data, other)),
			map[string]ndarray.Shape{"data": {8, 8}, "other": {8, 8}}, map[string]ndarray.Shape{"data": {batch, 8}, "other": {8, 8}},
		},
		"lookup table": {
			graph.New(b.Op("take", other, data)),
			map[string]ndarray.Shape{"data": {8}, "other": {8, 4}}, map[string]ndarray.Shape{"data": {batch}, "other": {8, 4}},
		},
		"broadcast mask": {
			graph.New(b.Op("broadcast_mul", data, other)),
			map[string]ndarray.Shape{"data": {1, 4}, "other": {1, 1}}, map[string]ndarray.Shape{"data": {batch, 4}, "other": {batch, 1}},
		},
		"batch on the second axis": {
			graph.New(b.Op("elemwise_add", b.Op("transpose", data), other)),
			map[string]ndarray.Shape{"data": {8, 4}, "other": {4, 8}}, map[string]ndarray.Shape{"data": {batch, 4}, "other": {4, batch}},
		},
		"separate networks": {
			graph.New(b.Op("relu", data), b.Op("relu", other)),
			map[string]ndarray.Shape{"data": {8, 4}, "other": {8, 2}}, map[string]ndarray.Shape{"data": {batch, 4}, "other": {batch, 2}},
		},
		"named dimensions": {
			named, map[string]ndarray.Shape{"sequence": {1}, "batch": {1}, "rows": {1}},
			map[string]ndarray.Shape{"data": {batch, 1, 4}, "other": {batch, 2, 4}},
		},
	} {
		p, size, err := passes.FindLargestBatch(c.graph, plan.Options{Shapes: c.shapes}, slices.Sorted(maps.Keys(c.shapes)), 100_000)
		require.NoError(t, err, name)
		assert.Greater(t, size, 100, name)
		for _, v := range p.Variables {
			expected := c.expected[v.Name]
			for axis := range expected {
				if expected[axis] == batch {
					expected[axis] = size
				}
			}
			assert.Equal(t, expected, v.Spec.Shape, "%s: %s", name, v.Name)
		}
	}
}

func TestLargestBatchDependsOnDTypeAndOptimizer(t *testing.T) {
	g := passtest.NewChain(t, 4, passtest.Conv3x3, "BatchNorm", "relu")
	const limit = 500 << 20
	options := passtest.NewTrainingOptions(t, g)
	p, batch, err := passes.FindLargestBatch(g, options, []string{"data"}, limit)
	require.NoError(t, err)
	assert.LessOrEqual(t, p.Bytes.Total, limit)
	options.Shapes = map[string]ndarray.Shape{"data": {batch + 1, 32, 64, 64}}
	assert.Greater(t, passtest.MustBuild(t, g, options).Bytes.Total, limit)

	options.Optimizer = "Adam"
	assert.Equal(t, 2*p.Bytes.Gradients, passtest.MustBuild(t, g, options).Bytes.Optimizer)
	options.FloatType, options.Device = ndarray.Float16, ndarray.Device{Kind: ndarray.GPU}
	p, float16Batch, err := passes.FindLargestBatch(g, options, []string{"data"}, limit)
	require.NoError(t, err)
	assert.InDelta(t, 2*batch, float16Batch, 0.3*float64(batch), "float16 operators are not fused")
	assert.Equal(t, ndarray.Float16, p.Outputs[0].Spec.DType)

	_, _, err = passes.FindLargestBatch(g, options, []string{"data"}, 1000)
	assert.ErrorContains(t, err, "even a batch of 1 needs")
	options.Optimizer = "adan"
	_, err = passes.Build(g, options)
	assert.ErrorContains(t, err, "did you mean adam?")
}
