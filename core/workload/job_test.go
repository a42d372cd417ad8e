package workload

import (
	"math"
	"slices"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/netbuild"
)

func TestFindLatestCheckpointReturnsHighestEpoch(t *testing.T) {
	files := fstest.MapFS{}
	for _, name := range []string{"net-0002.params", "net-0010.params", "net-10000.states", "net-big-0099.params", "other-0500.params"} {
		files["models/"+name] = &fstest.MapFile{}
	}
	assert.Equal(t, "models/net-0010.params", findLatestCheckpoint(files, "models/net-symbol.json"))
	assert.Empty(t, findLatestCheckpoint(files, "models/absent-symbol.json"))
}

func TestSeededLabelsAndIndicesAreInRange(t *testing.T) {
	b := netbuild.New(t)
	rows := b.Op("Embedding input_dim=50 output_dim=7", b.Op("transpose", netbuild.Var("data")))
	scores := b.Op("SoftmaxOutput", b.Op("Reshape shape=(-1,7)", rows), b.Op("Reshape shape=(-1,)", netbuild.Var("answers")))
	runtime, err := executor.NewRuntime(executor.Config{})
	require.NoError(t, err)
	graphPlan, err := runtime.Plan(graph.New(scores, b.Op("sum", netbuild.Var("clicks"))), plan.Options{
		Shapes:   map[string]ndarray.Shape{"data": {30, 40}, "answers": {40, 30}, "clicks": {3, 999}},
		Storages: map[string]ndarray.Storage{"clicks": ndarray.CSR},
	})
	require.NoError(t, err)
	job, err := BindSeeded(runtime, graphPlan)
	require.NoError(t, err)
	for name, count := range map[string]float64{"data": 50, "answers": 7} {
		values := job.Array(name).Float64s()
		assert.Equal(t, []float64{0, count - 1}, []float64{slices.Min(values), slices.Max(values)}, name)
		assert.False(t, slices.ContainsFunc(values, func(x float64) bool { return x != math.Floor(x) }), name)
	}
	assert.NoError(t, job.Array("clicks").CheckFormat())
	assert.Len(t, job.Array("clicks").Indices(), 3*20)
}
