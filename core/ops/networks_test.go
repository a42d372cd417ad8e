package ops_test

import (
	"hash/fnv"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/formats/mxnet"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/fixtures"
)

// hashToUnitInterval is the hash that generated the inputs of the recorded networks.
func hashToUnitInterval(name string, i int) float64 {
	seed := fnv.New32a()
	seed.Write([]byte(name))
	x := seed.Sum32() + uint32(i)*0x9E3779B9
	x = (x ^ x>>16) * 0x85EBCA6B
	x = (x ^ x>>13) * 0xC2B2AE35
	return float64((x^x>>16)>>8) / (1 << 24)
}

type networkInput struct {
	Classes, Density float64
}

func newRecordedInput(t *testing.T, v plan.Variable, input *networkInput, gain float64) *ndarray.Array {
	values, shape := make([]float64, v.Spec.Shape.Size()), v.Spec.Shape
	for i := range values {
		switch signed := 2*hashToUnitInterval(v.Name, i) - 1; {
		case input == nil && len(shape) == 1:
			values[i] = 0.1 * signed
		case input == nil:
			values[i] = signed * gain * math.Sqrt(3/float64(shape[1:].Size()))
		case input.Classes > 0:
			values[i] = math.Floor(hashToUnitInterval(v.Name, i) * input.Classes)
		case input.Density == 0:
			values[i] = signed + 2*(2*hashToUnitInterval(v.Name+"/band", i/4099)-1)
		case hashToUnitInterval(v.Name+"/mask", i) < input.Density:
			values[i] = signed
		}
	}
	return convertArray(t, newArray(t, values, shape...), ndarray.Float32, v.Spec.Storage)
}

type arraySummary struct {
	L2     float64
	First  []float64
	SType  string
	Stored int `json:"stored_rows"`
}

func requireSummary(t *testing.T, expected arraySummary, actual *ndarray.Array, label string) {
	require.InEpsilon(t, expected.L2, math.Sqrt(computeDotProduct(actual, actual)), 1e-5, label)
	require.InDeltaSlice(t, expected.First, actual.Float64s()[:len(expected.First)], 1e-5*expected.L2, label)
	if expected.SType != "" {
		require.Equal(t, expected.SType, actual.Storage().String(), label)
		require.Len(t, actual.Indices(), expected.Stored, label)
	}
}

func TestRecordedSparseNetworks(t *testing.T) {
	index := fixtures.JSON[map[string]struct{ Inputs map[string]*networkInput }](t, fixtures.Shared(t, "reference/nets/index.json"))
	expected := fixtures.JSON[map[string]struct {
		Shapes map[string]ndarray.Shape
		Gain   float64
		Train  struct {
			Outputs []arraySummary
			Grads   map[string]arraySummary
		}
	}](t, fixtures.Shared(t, "reference/nets/expected.json"))
	for _, name := range []string{"sparse-linear", "sparse-embedding", "factorization-machine"} {
		for _, settings := range []string{passes.DefaultPreset, passes.MXNetPreset} {
			t.Run(name+"/"+settings, func(t *testing.T) {
				r, expected := newDefaultRuntime(t), expected[name]
				g, err := mxnet.ReadSymbol(name, fixtures.Read(t, fixtures.Shared(t, "reference/nets/"+name+"-symbol.json")), registry)
				require.NoError(t, err)
				b := executor.Binding{Arrays: arrayMap{}, Options: plan.Options{
					Shapes: expected.Shapes, Settings: loadPreset(t, settings), Grads: map[string]graph.Request{},
				}}
				for argument := range expected.Train.Grads {
					b.Grads[argument] = graph.Write
				}
				graphPlan, err := r.Plan(g, b.Options)
				require.NoError(t, err)
				require.Empty(t, graphPlan.Fallbacks)
				for _, v := range graphPlan.Variables {
					b.Arrays[v.Name] = newRecordedInput(t, v, index[name].Inputs[v.Name], expected.Gain)
				}
				e, err := r.Bind(g, b)
				require.NoError(t, err)
				require.NoError(t, opFixture{}.runStep(t, e))
				requireSummary(t, expected.Train.Outputs[0], e.Outputs()[0], "the output")
				for argument, grad := range expected.Train.Grads {
					requireSummary(t, grad, e.Grad(argument), argument)
				}
			})
		}
	}
}
