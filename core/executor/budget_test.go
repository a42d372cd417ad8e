package executor

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/internal/netbuild"
)

// testBudget is less than one of bindUnderBudget's images, which have 256 KiB.
const testBudget = 200_000

// bindUnderBudget binds a network for inference that fits testBudget only in slices. It also returns an executor of
// preset none.
func bindUnderBudget(t *testing.T, layer string) (e, reference *Executor) {
	b, x := netbuild.New(t), netbuild.Var("data")
	for range 2 {
		x = b.Op("relu", b.Op(layer, b.Op("Convolution kernel=(1,1) num_filter=16", x)))
	}
	g := graph.New(b.Op("Pooling kernel=(1,1) global_pool=True pool_type=avg", x))
	r, options := newRuntime(t, Config{}), shapes("data", ndarray.Shape{16, 3, 16, 16})
	options.Settings = parseSettings(t, passes.NoPreset)
	reference = bindSeeded(t, r, g, Binding{Options: options})
	options.Settings = parseSettings(t, passes.DefaultPreset, "small=0")
	options.Settings.Budget = testBudget
	e = bindSeeded(t, r, g, Binding{Options: options})
	require.True(t, e.plan.InferenceOnly)
	return e, reference
}

func ignoreValue(string, *ndarray.Array) error { return nil }

func TestTrainingModeRespectsBudget(t *testing.T) {
	e, reference := bindUnderBudget(t, "tanh")
	requireSameResults(t, twoStepResults(t, reference), twoStepResults(t, e), "a budget")
	require.LessOrEqual(t, e.unfused.plan.Bytes.Arena, testBudget)

	e.SetMonitor(ignoreValue)
	_, err := e.Profile(t.Context(), true)
	require.ErrorContains(t, err, "the budget is")
	require.ErrorContains(t, e.Backward(t.Context()), "no gradient was requested")
}

func TestUnfusedPlanOverBudgetFails(t *testing.T) {
	e, _ := bindUnderBudget(t, "BatchNorm")
	err := e.Forward(t.Context(), true)
	require.ErrorContains(t, err, "the budget is")
	require.ErrorContains(t, err, "training mode needs a second plan")
	_, err = e.Profile(t.Context(), true)
	require.ErrorContains(t, err, "the budget is")

	e.SetMonitor(ignoreValue)
	err = e.Forward(t.Context(), false)
	require.ErrorContains(t, err, "the budget is")
	require.ErrorContains(t, err, "a monitor needs a second plan")

	e.SetMonitor(nil)
	require.NoError(t, e.Forward(t.Context(), false))
}

func TestReshapeAndMonitorRespectBudget(t *testing.T) {
	e, _ := bindUnderBudget(t, "BatchNorm")
	e, err := e.Reshape(ReshapeOptions{Shapes: map[string]ndarray.Shape{"data": {2, 3, 16, 16}}})
	require.NoError(t, err)
	require.NoError(t, e.Forward(t.Context(), true))
	e.SetMonitor(ignoreValue)
	require.NoError(t, e.Forward(t.Context(), true))
	require.False(t, e.unfused.plan.Fused)
	require.Equal(t, testBudget, e.unfused.plan.Settings.Budget)
}
