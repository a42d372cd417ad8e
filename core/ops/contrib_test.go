package ops_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/fixtures"
)

// testdata/pytorch.json holds the results of the equivalent operators in PyTorch 2.13 and torchvision.
func TestContribOperatorsMatchPyTorch(t *testing.T) {
	type record struct {
		Call     string
		In       []fixtures.Tensor
		Expected fixtures.Tensor `json:"want"`
	}
	r := newDefaultRuntime(t)
	for _, c := range fixtures.JSON[[]record](t, "testdata/pytorch.json") {
		t.Run(c.Call, func(t *testing.T) {
			var in []*ndarray.Array
			for _, tensor := range c.In {
				in = append(in, tensor.Array(t))
			}
			actual := computeOutput(t, r, c.Call, in...)
			assert.Equal(t, c.Expected.DType, actual.DType().String())
			fixtures.RequireClose(t, c.Expected.Array(t), actual, 2e-5, c.Call)
		})
	}
}

func TestMultiBoxOperators(t *testing.T) {
	r := newDefaultRuntime(t)
	priors := computeOutput(t, r, "_contrib_MultiBoxPrior sizes=(0.5,) ratios=(1,4) clip=True", ndarray.Zeros(ndarray.Float32, 1, 3, 1, 2))
	assert.Equal(t, []float64{
		0.125, 0.25, 0.375, 0.75, 0, 0.375, 0.5, 0.625, 0.625, 0.25, 0.875, 0.75, 0.5, 0.375, 1, 0.625,
	}, priors.Float64s())

	anchors := newArray(t, []float32{0, 0, 0.5, 0.5, 0, 0, 0.5, 0.5, 0.5, 0.5, 1, 1, 0, 0, 1, 1}, 1, 4, 4)
	probabilities := newArray(t, []float32{0.5, 0.25, 0.375, 1, 0.5, 0.75, 0, 0, 0, 0, 0.625, 0}, 1, 3, 4)
	shifts := ndarray.Zeros(ndarray.Float32, 1, 16)
	ndarray.Values[float32](shifts)[8] = -5 // shifts the box left by half its width
	assert.InDeltaSlice(t, []float64{
		0, 0.75, 0, 0, 0.5, 0.5, 1, 0.625, 0.25, 0.5, 0.75, 1, -1, 0.5, 0, 0, 0.5, 0.5, -1, -1, -1, -1, -1, -1,
	}, computeOutput(t, r, "_contrib_MultiBoxDetection", probabilities, shifts, anchors).Float64s(), 1e-6)
}

func TestQuantizeRoundTripsWithinRange(t *testing.T) {
	r := newDefaultRuntime(t)
	for call, c := range map[string]struct {
		dtype                 ndarray.DType
		integers, dequantized []float64
	}{
		"_contrib_quantize_v2": {ndarray.Int8, []float64{-127, 1, 50}, []float64{-254, 2, 100}},
		"_contrib_quantize_v2 out_type=auto min_calib_range=0 max_calib_range=51": {
			ndarray.Uint8, []float64{0, 7, 255}, []float64{0, 1.4, 51},
		},
	} {
		out, err := invokeOp(t, r, call, newArray(t, []float32{-254, 1.35, 100}))
		require.NoError(t, err)
		assert.Equal(t, c.dtype, out[0].DType())
		assert.Equal(t, c.integers, out[0].Float64s())
		assert.InDeltaSlice(t, c.dequantized, computeOutput(t, r, "_contrib_dequantize", out...).Float64s(), 1e-5)
	}
}

func TestFusedQuantizedOperatorRunsItsSubgraph(t *testing.T) {
	convolved := applyOp(t, "Convolution kernel=(1,1) num_filter=1 no_bias=True", newVariable("x"), newVariable("w"))
	inner := graph.New(applyOp(t, "Activation act_type=relu", applyOp(t, "elemwise_add", newVariable("s"), convolved.Out(0)).Out(0)).Out(0))
	x, s := applyOp(t, "_contrib_quantize_v2", newVariable("data")), applyOp(t, "_contrib_quantize_v2", newVariable("other"))
	op, attrs := parseCall(t, "_sg_mkldnn_conv quantized=true with_sum=true min_calib_range=0 max_calib_range=510")
	fused, err := op.New(graph.Draft{Name: "fused", Attrs: attrs, Subgraphs: []*graph.Graph{inner}, Inputs: []graph.Value{
		x.Out(0), newVariable("weight"), s.Out(0), x.Out(1), x.Out(2), s.Out(1), s.Out(2),
	}})
	require.NoError(t, err)
	e, err := newDefaultRuntime(t).Bind(graph.New(fused.Out(0)), executor.Binding{Arrays: arrayMap{
		"data": newArray(t, []float32{127, -50, 10}, 1, 1, 1, 3), "weight": newArray(t, []float32{2}, 1, 1, 1, 1),
		"other": newArray(t, []float32{254, 8, 4}, 1, 1, 1, 3),
	}})
	require.NoError(t, err)
	require.NoError(t, e.Forward(t.Context(), false))
	assert.Equal(t, ndarray.Uint8, e.Outputs()[0].DType())
	assert.Equal(t, []float64{254, 0, 12}, e.Outputs()[0].Float64s())
}

func TestWarpCTCGradientMatchesCTCLoss(t *testing.T) {
	scores, labels := newUniformArray(newSeededRandom(), ndarray.Shape{4, 2, 3}, -1, 1), []float64{1, 2, 2, 0}
	gradient := func(call string, data, label *ndarray.Array) []float64 {
		e, err := newDefaultRuntime(t).Bind(graph.New(applyOp(t, call, newVariables(2)...).Out(0)), opFixture{
			values: arrayMap{"x0": data, "x1": label}, requiresGrad: []string{"x0"},
		}.newBinding(t, ndarray.Float64, graph.Write))
		require.NoError(t, err)
		require.NoError(t, e.Forward(t.Context(), true))
		require.NoError(t, e.Backward(t.Context()))
		return e.Grad("x0").Float64s()
	}
	assert.Equal(t, gradient("CTCLoss", scores, newArray(t, labels, 2, 2)),
		gradient("WarpCTC label_length=2 input_length=4", newArray(t, scores.Float64s(), 8, 3), newArray(t, labels)))
}
