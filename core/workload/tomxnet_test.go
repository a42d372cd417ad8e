package workload

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/formats/mxnet"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/fixtures"
)

// illegalCalls holds calls that MXNet 1.9.1 rejects or miscomputes: a dtype, the call, the shapes of the inputs, and a
// regular expression for what must not be in the file.
const illegalCalls = `
float32 | slice begin=(0,2) end=(3,140737488355328) step=(1,1) | 3x5 | \d{11}
float32 | slice begin=(140737488355328,-1) end=(-140737488355328,0) step=(-1,-2) | 3x6 | \d{11}
float32 | broadcast_axis axis=(0,1) size=(3,4) | 1x4 | "broadcast_axis"
float32 | tile reps=(2,1,3,2) | 2x3x1x2 | "tile"
float32 | sum axis=(1,3,5) keepdims=True | 2x2x2x2x2x2 | 1,3,5
float32 | transpose axes=(6,0,5,2,1,4,3) | 2x3x2x1x2x3x2 | 6,0,5
float32 | Pooling kernel=(3,2) stride=(2,1) pad=(1,0) pooling_convention=same | 2x2x4x4 | "same"
float32 | Pooling kernel=(3,2) stride=(2,1) pad=(1,0) pooling_convention=same pool_type=avg | 2x2x4x4 | "same"
float32 | Pooling kernel=(3,) stride=(2,) pad=(0,) pooling_convention=same pool_type=avg count_include_pad=False | 2x2x5 | "same"
float32 | Deconvolution kernel=(3,) stride=(1,) pad=(1,) adj=(2,) num_filter=2 no_bias=False | 1x2x4 2x2x3 2 | "adj"
int32 | Pad mode=reflect pad_width=(0,0,0,0,2,1,0,3) | 1x2x3x4 | "Pad"
int64 | Pad mode=constant constant_value=7 pad_width=(1,0,2,2) | 2x3 | "Pad"
int8 | Pad mode=edge pad_width=(1,0,2,2) | 2x3 | "Pad"
float64 | clip a_min=0.1 a_max=inf | 8 | "clip"
float32 | clip a_min=-3.4028234663852886e38 a_max=2 | 8 | "clip"
uint8 | mean axis=(0,2) keepdims=True | 4x3x5 | "mean"
int32 | abs | 8 | "abs"
int64 | broadcast_mod | 4x1 1x8 | mod"
int8 | broadcast_power | 8x1 1x8 | power"
`

func TestLegalizationPreservesValues(t *testing.T) {
	for line := range strings.Lines(strings.TrimSpace(illegalCalls)) {
		columns := strings.Split(strings.TrimSpace(line), " | ")
		t.Run(columns[1], func(t *testing.T) {
			dtype, err := ndarray.ParseDType(columns[0])
			require.NoError(t, err)
			var inputs []*ndarray.Array
			random := rand.New(rand.NewPCG(1, 2))
			for text := range strings.FieldsSeq(columns[2]) {
				var shape ndarray.Shape
				for field := range strings.SplitSeq(text, "x") {
					size, err := strconv.Atoi(field)
					require.NoError(t, err)
					shape = append(shape, size)
				}
				values, input := ndarray.Zeros(ndarray.Float64, shape...), ndarray.Zeros(dtype, shape...)
				for i := range shape.Size() {
					ndarray.Values[float64](values)[i] = 12*random.Float64() - 6
				}
				ndarray.CastValues(input, values)
				inputs = append(inputs, input)
			}
			original, options := buildCall(t, columns[1], collectSpecs(inputs)...)
			legalized, _, err := LowerToMXNet(original, options, nil)
			require.NoError(t, err)
			var file strings.Builder
			require.NoError(t, mxnet.WriteSymbol(&file, legalized))
			assert.NotRegexp(t, columns[3], file.String())
			fixtures.RequireClose(t, runGraph(t, original, inputs...), runGraph(t, legalized, inputs...), 1e-5, "the output")
		})
	}
}

func inferLegalized(t *testing.T, call string, specs ...ndarray.Spec) *plan.Plan {
	original, options := buildCall(t, call, specs...)
	legalized, _, err := LowerToMXNet(original, options, nil)
	require.NoError(t, err)
	graphPlan, err := passes.Infer(legalized, options)
	require.NoError(t, err)
	return graphPlan
}

func TestLegalizationCastsUnsupportedDTypes(t *testing.T) {
	for _, c := range []struct {
		op              string
		dtype, expected ndarray.DType
	}{
		{"broadcast_logical_and", ndarray.Bool, ndarray.Int32},
		{"dot", ndarray.Float16, ndarray.Float32},
		{"dot", ndarray.Int32, ndarray.Float64},
	} {
		spec := ndarray.DenseSpec(c.dtype, ndarray.Shape{2, 2})
		graphPlan := inferLegalized(t, c.op, spec, spec)
		assert.Equal(t, c.dtype, graphPlan.Outputs[0].Spec.DType)
		result := graphPlan.Graph.Outputs[0].Node.Inputs[0]
		assert.Equal(t, c.op, result.Node.OpName())
		assert.Equal(t, c.expected, graphPlan.Specs.Of(result).DType)
	}
}

func TestCheckSpecsReportsUnsupportedSpecs(t *testing.T) {
	for expected, spec := range map[string]ndarray.Spec{
		"dot for int64": ndarray.DenseSpec(ndarray.Int64, ndarray.Shape{2, 2}),
		"empty arrays":  ndarray.DenseSpec(ndarray.Float32, ndarray.Shape{0, 0}),
		"int16 arrays":  ndarray.DenseSpec(ndarray.Int16, ndarray.Shape{2, 2}),
	} {
		g, options := buildCall(t, "dot", spec, spec)
		graphPlan, err := passes.Infer(g, options)
		require.NoError(t, err)
		assert.ErrorContains(t, mxnet.CheckSpecs(graphPlan.Graph, graphPlan.Specs), "MXNet does not have "+expected)
	}
}
