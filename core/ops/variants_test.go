package ops_test

import (
	"fmt"
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/fixtures"
)

// Unless a test says otherwise, the expected values are those of MXNet 1.9.1.

func TestGroupNormAcceptsPerGroupAndPerChannelParameters(t *testing.T) {
	r, data := newDefaultRuntime(t), newArray(t, []float32{1, 3, 3, 1, 0, 8, 0, 8}, 1, 4, 2)
	outputs, err := invokeOp(t, r, "GroupNorm num_groups=2 eps=0 output_mean_var=True",
		data, newArray(t, []float32{2, 3}), newArray(t, []float32{10, 20}))
	require.NoError(t, err)
	require.Len(t, outputs, 3)
	perGroup := newArray(t, []float32{8, 12, 12, 8, 17, 23, 17, 23}, 1, 4, 2)
	fixtures.RequireClose(t, perGroup, outputs[0], 1e-6, "output")
	fixtures.RequireClose(t, newArray(t, []float32{2, 4}, 1, 2), outputs[1], 1e-6, "mean")
	fixtures.RequireClose(t, newArray(t, []float32{1, 4}, 1, 2), outputs[2], 1e-6, "std")

	perChannel := computeOutput(t, r, "GroupNorm num_groups=2 eps=0", data, newArray(t, []float32{2, 1, 3, 0}),
		newArray(t, []float32{10, 0, 20, 5}))
	fixtures.RequireClose(t, newArray(t, []float32{8, 12, 1, -1, 17, 23, 5, 5}, 1, 4, 2), perChannel, 1e-6, "per channel")

	_, err = invokeOp(t, r, "GroupNorm num_groups=2", data, newArray(t, []float32{1, 1, 1}), newArray(t, []float32{0, 0}))
	require.ErrorContains(t, err, "(3,)")
}

func TestSyncBatchNormReturnsStatistics(t *testing.T) {
	one := func() *ndarray.Array { return newArray(t, []float32{1}) }
	outputs, err := invokeOp(t, newDefaultRuntime(t), "_contrib_SyncBatchNorm output_mean_var=True",
		newArray(t, []float32{1, 5}, 2, 1), one(), one(), one(), one())
	require.NoError(t, err)
	require.Len(t, outputs, 3)
	require.InDelta(t, 3, outputs[1].Float64s()[0], 1e-5)
	require.InDelta(t, 4, outputs[2].Float64s()[0], 1e-5)
}

func TestSoftmaxLengthsApplyAlongAnyAxis(t *testing.T) {
	r, data, lengths := newDefaultRuntime(t), ndarray.Zeros(ndarray.Float32, 2, 2, 2), newArray(t, []int32{1, 2, 2, 0}, 2, 2)
	for axis, expected := range [][]float64{
		{1, 0.5, 0.5, 0, 0, 0.5, 0.5, 0},
		{1, 0.5, 0, 0.5, 0.5, 0, 0.5, 0},
		{1, 0, 0.5, 0.5, 0.5, 0.5, 0, 0},
	} {
		for _, axisAttr := range []int{axis, axis - 3} {
			call := fmt.Sprint("softmax use_length=True dtype=float64 axis=", axisAttr)
			require.Equal(t, expected, computeOutput(t, r, call, data, lengths).Float64s(), call)
		}
	}
}

func TestBilinearResizeOddScale(t *testing.T) {
	resized := computeOutput(t, newDefaultRuntime(t), "_contrib_BilinearResize2D mode=odd_scale scale_height=1.5 scale_width=2",
		newArray(t, []float32{0, 2, 4, 4, 6, 8}, 1, 1, 2, 3))
	expected := newArray(t, []float32{0, 1, 2, 3, 4, 2, 3, 4, 5, 6, 4, 5, 6, 7, 8}, 1, 1, 3, 5)
	fixtures.RequireClose(t, expected, resized, 1e-6, "odd_scale")
}

func TestBilinearResizeToHeightOneSelectsFirstRow(t *testing.T) {
	resized := computeOutput(t, newDefaultRuntime(t), "_contrib_BilinearResize2D height=1 width=2 align_corners=False",
		newArray(t, []float32{0, 1, 2, 3, 4, 5, 6, 7}, 1, 1, 2, 4))
	require.Equal(t, []float64{0.5, 2.5}, resized.Float64s())
}

func TestFloatScalarIsNotTruncated(t *testing.T) {
	r, one := newDefaultRuntime(t), newArray(t, []int32{1})
	require.Equal(t, []float32{1.5}, ndarray.Values[float32](computeOutput(t, r, "_plus_scalar scalar=0.5 is_int=False", one)))
	require.Equal(t, []int32{0}, ndarray.Values[int32](computeOutput(t, r, "_greater_equal_scalar scalar=1.5 is_int=False", one)))
}

func TestScalarIsTruncatedForIntegersInFloatKernels(t *testing.T) {
	r, x := newDefaultRuntime(t), newArray(t, []int32{-3, 0, 2})
	for call, expected := range map[string][]float64{
		"_logical_and_scalar scalar=0.5":     {0, 0, 0},
		"_logical_xor_scalar scalar=0.5":     {1, 0, 1},
		"_hypot_scalar scalar=2.9":           {3, 2, 2},
		"_npi_logical_and_scalar scalar=0.5": {1, 0, 1},
	} {
		require.Equal(t, expected, computeOutput(t, r, call, x).Float64s(), call)
	}
}

func TestIntegerGEMMKeepsFractionalAlpha(t *testing.T) {
	x := newArray(t, []int32{3}, 1, 1)
	require.Equal(t, []float64{4.5}, computeOutput(t, newDefaultRuntime(t), "linalg_gemm2 alpha=0.5", x, x).Float64s())
}

func TestImageResizePreservesInt32Range(t *testing.T) {
	resized := computeOutput(t, newDefaultRuntime(t), "_image_resize size=(2,1) interp=0", newArray(t, []int32{-5, 1<<24 + 1}, 1, 2, 1))
	require.Equal(t, []int32{-5, 1<<24 + 1}, ndarray.Values[int32](resized))
}

func TestMixedPrecisionCastsLeaveIntegersUnchanged(t *testing.T) {
	r, integer, single := newDefaultRuntime(t), newArray(t, []int32{2049}), newArray(t, []float32{2049, 1})
	half := computeOutput(t, r, "amp_cast dtype=float16", single)
	require.Equal(t, []float64{2048, 1}, half.Float64s())
	require.Equal(t, []int32{2049}, ndarray.Values[int32](computeOutput(t, r, "amp_cast dtype=float16", integer)))
	for call, dtype := range map[string]ndarray.DType{
		"amp_multicast num_outputs=3":                  ndarray.Float32,
		"amp_multicast num_outputs=3 cast_narrow=True": ndarray.Float16,
	} {
		outputs, err := invokeOp(t, r, call, half, integer, single)
		require.NoError(t, err)
		require.Equal(t, convertArray(t, half, dtype, ndarray.Dense).Bytes(), outputs[0].Bytes(), call)
		require.Equal(t, []int32{2049}, ndarray.Values[int32](outputs[1]), call)
		require.Equal(t, convertArray(t, single, dtype, ndarray.Dense).Bytes(), outputs[2].Bytes(), call)
	}
}

func TestSparseNormNeedsNoFallback(t *testing.T) {
	r, n := newDefaultRuntime(t), applyOp(t, "norm", newVariable("data"))
	for _, storage := range []ndarray.Storage{ndarray.CSR, ndarray.RowSparse} {
		dispatch, _ := graph.InferStorage(n, []ndarray.Storage{storage}, []ndarray.Storage{ndarray.UnknownStorage})
		require.Equal(t, graph.SparseDispatch, dispatch)
		data := convertArray(t, newArray(t, []float32{3, 0, 0, 0, 0, 4}, 3, 2), ndarray.Float32, storage)
		require.Equal(t, []float64{5}, computeOutput(t, r, "norm", data).Float64s())
		data.Clear()
		require.Equal(t, []float64{0}, computeOutput(t, r, "norm", data).Float64s())
	}
}

func TestCSRProductStoresCommonIndices(t *testing.T) {
	lhs := convertArray(t, newArray(t, []float32{1, 2, 0, 5, 0, 0, 0, 3, 4}, 3, 3), ndarray.Float32, ndarray.CSR)
	rhs := convertArray(t, newArray(t, []float32{0, 3, 7, 0, 1, 0, 0, 0, 2}, 3, 3), ndarray.Float32, ndarray.CSR)
	r := newDefaultRuntime(t)
	for _, product := range []*ndarray.Array{computeOutput(t, r, "elemwise_mul", lhs, rhs), computeOutput(t, r, "elemwise_mul", rhs, lhs)} {
		require.Equal(t, []int64{0, 1, 1, 2}, product.Indptr())
		require.Equal(t, []int64{1, 2}, product.Indices())
		require.Equal(t, []float32{6, 8}, ndarray.Values[float32](product))
	}
}

func TestFTRLPropagatesNaN(t *testing.T) {
	zero := func() *ndarray.Array { return newArray(t, []float32{0}) }
	weight := computeOutput(t, newDefaultRuntime(t), "ftrl_update lr=0.1", zero(), newArray(t, []float32{float32(math.NaN())}),
		zero(), zero())
	require.True(t, math.IsNaN(weight.Float64s()[0]))
}

// The last shape of each entry is the expected one, and -1 is an unknown size. MXNet infers only some of them.
func TestPartialShapesKeepKnownSizes(t *testing.T) {
	for _, e := range parseEntries(`
dot : -1x3x4 4x5 -1x3x5
dot transpose_b=True : 2x-1 5x4 2x5
batch_dot : -1x3x4 2x4x-1 2x3x-1
_npi_matmul : -1x1x3x4 6x4x5 -1x6x3x5
_npi_dot : -1x4 4x5 -1x5
_npi_where : -1x1 1x3 -1x3 -1x3
take axis=1 : -1x3 2x-1 -1x2x-1
pick axis=1 : -1x3x4 -1x4 -1x4
gather_nd : -1x3x4 2x-1 -1x4
topk k=2 : -1x5 -1x2
argmax axis=1 : -1x5x3 -1x3
Pad mode=edge pad_width=(0,0,1,2) : -1x5 -1x8
broadcast_axis axis=1 size=4 : -1x1 -1x4
slice_like axes=(1,) : -1x5 -1x2 -1x2
_contrib_BilinearResize2D height=2 width=3 : -1x4x5x5 -1x4x2x3`) {
		inputShapes := e.shapes[:len(e.shapes)-1]
		n, specs := applyOp(t, e.call, newVariables(len(inputShapes))...), graph.Specs{}
		for i, shape := range inputShapes {
			specs.Of(n.Inputs[i]).Shape = shape
		}
		require.NoError(t, specs.InferShapes([]*graph.Node{n}), e.call)
		require.Equal(t, e.shapes[len(inputShapes)], specs.Of(n.Out(0)).Shape, e.call)
	}
}
