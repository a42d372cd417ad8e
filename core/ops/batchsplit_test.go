package ops_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/dispatch"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/fixtures"
)

func TestBatchSplitRulesPreserveOutputsAndGradients(t *testing.T) {
	skipOnWasm(t)
	r, checked := newDefaultRuntime(t), map[string]bool{}
	forEachEntry(t, func(t *testing.T, _ *graph.Node, fixture opFixture) {
		options := fixture.newBinding(t, ndarray.Float64, graph.Write).PlanOptions()
		options.Settings = loadPreset(t, passes.NoPreset)
		graphPlan, err := r.Plan(fixture.graph, options)
		require.NoError(t, err)
		for _, step := range graphPlan.Steps {
			split := graphPlan.Specs.BatchSplitOf(step.Node, false)
			if partCount := findPartCount(step, split); partCount > 1 {
				random := newSeededRandom()
				var in []*ndarray.Array
				for _, v := range step.In {
					in = append(in, convertArray(t, newUniformArray(random, v.Spec.Shape, 0.2, 0.9), v.Spec.DType, ndarray.Dense))
				}
				expected, actual := runMicroBatches(t, graphPlan, step, split, in, 1),
					runMicroBatches(t, graphPlan, step, split, in, partCount)
				for i := range expected {
					fixtures.RequireClose(t, expected[i], actual[i], 1e-6, step.Out[i].Name())
				}
				checked[step.Node.OpName()] = true
			}
		}
	})
	require.Greater(t, len(checked), 150)
}

// findPartCount returns the smallest number of micro-batches into which step can be split, or 0.
func findPartCount(step *plan.Step, split *graph.BatchSplit) int {
	if split == nil || step.Dispatch != graph.DenseDispatch {
		return 0
	}
	for _, partCount := range []int{2, 3, 5, 7} {
		divides := true
		for i, isSplit := range slices.Concat(split.In, split.Out) {
			shape := slices.Concat(step.In, step.Out)[i].Spec.Shape
			divides = divides && (!isSplit || len(shape) > 0 && shape[0]%partCount == 0)
		}
		if divides {
			return partCount
		}
	}
	return 0
}

func runMicroBatches(t *testing.T, graphPlan *plan.Plan, step *plan.Step, split *graph.BatchSplit, in []*ndarray.Array,
	partCount int) (out []*ndarray.Array) {
	request := dispatch.CompileRequest{Node: step.Node}
	for i, v := range step.Out {
		out = append(out, ndarray.Zeros(v.Spec.DType, v.Spec.Shape...))
		if request.Requests = append(request.Requests, graph.Write); !split.Out[i] && step.Node.Forward() != nil {
			request.Requests[i] = graph.Add
		}
	}
	for part := range partCount {
		sliceBatch := func(arrays []*ndarray.Array, isSplit []bool) (views []*ndarray.Array, specs []ndarray.Spec) {
			for i, a := range arrays {
				if spec := a.Spec(); isSplit[i] {
					spec.Shape = spec.Shape.With(0, spec.Shape[0]/partCount)
					a = a.View(spec, part*spec.Bytes())
				}
				views, specs = append(views, a), append(specs, a.Spec())
			}
			return views, specs
		}
		var inputs, outputs []*ndarray.Array
		inputs, request.In = sliceBatch(in, split.In)
		outputs, request.Out = sliceBatch(out, split.Out)
		compiled, err := dispatch.Compile(graphPlan.Options.Machine, nil, request)
		require.NoError(t, err)
		bound, err := compiled.Bind(inputs, outputs, ndarray.Allocate(compiled.TempBytes), nil)
		require.NoError(t, err)
		require.NoError(t, bound.Run(graph.Mode{}))
	}
	return out
}
