package passes_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/formats/mxnet"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/passes/internal/passtest"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/fixtures"
)

// recordedModes gives the settings of each mode that was recorded from MXNet. MXNet's inplace switch does not
// reach its planner, so only the "strict" modes turn that off.
var recordedModes = map[string][]string{
	"with_both":              nil,
	"forward_only":           nil,
	"with_inplace":           {"sharing=off"},
	"with_sharing":           {"addto=off"},
	"no_optimization":        {"addto=off", "sharing=off"},
	"with_sharing_strict":    {"inplace=off"},
	"no_optimization_strict": {"inplace=off", "sharing=off"},
	"match_range_2":          {"match-range=2"},
	"sum_cap_2":              {"grad-sum-cap=2"},
	"mirror":                 {"mirror=on"},
}

type recordedCost struct {
	Shapes map[string]ndarray.Shape
	NoGrad []string `json:"no_grad"`
	Modes  map[string]struct {
		PoolBytes    int `json:"pool_bytes"`
		Nodes        int
		BulkSegments int `json:"bulk_segments"`
		Fallbacks    int `json:"fallback_nodes"`
	}
}

type recordedPlan struct {
	Segments [][2]int
	Nodes    []struct {
		Op       string
		Storage  []int
		Req      []string
		Dispatch string
		Skipped  bool
	}
}

func readNet(t testing.TB, name string) *graph.Graph {
	path := fixtures.Shared(t, "reference/nets/"+name+"-symbol.json")
	g, err := mxnet.ReadSymbol(path, fixtures.Read(t, path), ops.Builtin())
	require.NoError(t, err)
	return g
}

func TestMXNetPresetMatchesRecordedPlans(t *testing.T) {
	type input struct{ SType string }
	index := fixtures.JSON[map[string]struct{ Inputs map[string]input }](t, fixtures.Shared(t, "reference/nets/index.json"))
	for name, cost := range fixtures.JSON[map[string]recordedCost](t, fixtures.Shared(t, "reference/memcost.json")) {
		g := readNet(t, name)
		plans := fixtures.JSON[map[string]recordedPlan](t, fixtures.Shared(t, "reference/plans/"+name+".json"))
		for mode, assignments := range recordedModes {
			t.Run(name+"/"+mode, func(t *testing.T) {
				options := passtest.WithSettings(plan.Options{Shapes: cost.Shapes, Storages: map[string]ndarray.Storage{}}, passtest.NewSettings(t, passes.MXNetPreset, assignments...))
				for input, spec := range index[name].Inputs {
					options.Storages[input], _ = ndarray.ParseStorage(spec.SType)
				}
				if mode != "forward_only" {
					options = passtest.WithGradients(options, g, cost.NoGrad...)
				}
				p, expected := passtest.MustBuild(t, g, options), cost.Modes[mode]
				if recorded, ok := plans[mode]; ok {
					requireSameSteps(t, recorded, p)
				}
				assert.Equal(t, expected.PoolBytes, p.Bytes.Intermediate)
				assert.Len(t, p.Steps, expected.Nodes)
				assert.Len(t, p.Segments, expected.BulkSegments)
				assert.Len(t, p.Fallbacks, expected.Fallbacks)
			})
		}
	}
}

// requireSameSteps reports the first step at which a plan differs from MXNet's.
func requireSameSteps(t *testing.T, recorded recordedPlan, p *plan.Plan) {
	require.Len(t, p.Steps, len(recorded.Nodes))
	buffers := map[int]*plan.Buffer{}
	for i, expected := range recorded.Nodes {
		step := p.Steps[i]
		message := fmt.Sprintf("step %d, %v, which MXNet has as %s", i, step.Node, expected.Op)
		require.Equal(t, expected.Op == "null", step.Node.IsVariable(), message)
		require.Equal(t, expected.Skipped, step.Skipped, message)
		for k, id := range expected.Storage {
			require.Equal(t, id >= 0, step.Out[k].Allocation == plan.InArena, message)
			if id >= 0 && buffers[id] == nil {
				buffers[id] = step.Out[k].LiveRange.Buffer
			}
			if id >= 0 {
				require.Equal(t, buffers[id].ID, step.Out[k].LiveRange.Buffer.ID, message)
			}
		}
		for k, request := range expected.Req {
			require.Equal(t, request, step.Out[k].Request.String(), message)
		}
	}
	for _, segment := range p.Segments {
		require.True(t, slices.Contains(recorded.Segments, [2]int{segment.From, segment.To}), "the segment %v", segment)
	}
}
