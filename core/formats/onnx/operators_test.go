package onnx_test

import (
	"math"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/formats/onnx/internal/proto"
	"github.com/glassnet/glassnet/core/ndarray"
)

// These tests cover what record.py cannot record: random results, maps, and dtypes that ONNX Runtime has no kernel for.

// runGraph returns the output y of a graph whose only input is x.
func runGraph(t *testing.T, x *ndarray.Array, parts ...message) *ndarray.Array {
	t.Helper()
	var dims []any
	for _, size := range x.Shape() {
		dims = append(dims, size)
	}
	g := mustReadGraph(t, newModel(21, append(parts, newTypedInput("x", proto.DTypeCode(x.DType()), dims...))...))
	runtime := newRuntime(t)
	runtime.Seed(1)
	exec, err := runtime.Bind(g, executor.Binding{Arrays: map[string]*ndarray.Array{"x": x}})
	require.NoError(t, err)
	require.NoError(t, exec.Forward(t.Context(), false))
	return exec.Outputs()[0]
}

func TestMultinomialFrequenciesMatchLogits(t *testing.T) {
	const sampleCount = 4000
	excluded := float32(math.Inf(-1))
	logits := newArray(t, []float32{excluded, 1000, 1000 + float32(math.Log(3)), excluded}, 1, 4)
	drawSamples := func(attributes ...any) []int32 {
		return ndarray.Values[int32](runGraph(t, logits,
			newNode("Multinomial x > y", append(attributes, newIntsAttribute("sample_size", sampleCount))...)))
	}
	unseeded, seeded := drawSamples(), drawSamples(newFloatsAttribute("seed", 7))
	for _, samples := range [][]int32{unseeded, seeded} {
		frequencies := make([]float64, 4)
		for _, class := range samples {
			frequencies[class] += 1.0 / sampleCount
		}
		require.InDeltaSlice(t, []float64{0, 0.25, 0.75, 0}, frequencies, 0.03)
		require.Zero(t, frequencies[0]+frequencies[3])
	}
	require.Equal(t, seeded, drawSamples(newFloatsAttribute("seed", 7)))
	require.NotEqual(t, seeded, drawSamples(newFloatsAttribute("seed", 8)))
}

func Test16BitArithmeticWrapsOnOverflow(t *testing.T) {
	signed := runGraph(t, newArray(t, []int16{math.MaxInt16, -300}, 2), newNode("Mul x x > y"))
	require.Equal(t, []int16{1, 24464}, ndarray.Values[int16](signed))
	unsigned := runGraph(t, newArray(t, []uint16{math.MaxUint16, 2}, 2), newNode("Add x x > y"))
	require.Equal(t, []uint16{math.MaxUint16 - 1, 4}, ndarray.Values[uint16](unsigned))
}

func TestIntegerGemmScalesBeforeTruncation(t *testing.T) {
	y := runGraph(t, newArray(t, []int32{3}, 1, 1), newNode("Gemm x x x > y", newFloatsAttribute("alpha", 0.5),
		newFloatsAttribute("beta", 0.5)))
	require.Equal(t, []int32{6}, ndarray.Values[int32](y))
}

func TestZipMapReturnsTheScoreMatrix(t *testing.T) {
	scores := newArray(t, []float32{0.25, 0.75}, 1, 2)
	y := runGraph(t, scores, newNode("ai.onnx.ml.ZipMap x > y", newIntsAttribute("classlabels_int64s", 4, 7)))
	require.Equal(t, scores.Spec(), y.Spec())
	require.Equal(t, scores.Float64s(), y.Float64s())
}

func TestArgMinReturnsTheFirstNaN(t *testing.T) {
	nan := float32(math.NaN())
	y := runGraph(t, newArray(t, []float32{1, nan, -1, nan}, 4), newNode("ArgMin x > y"))
	require.Equal(t, []int64{1}, ndarray.Values[int64](y))
}

func TestLRNOfEvenSizeExtendsToTheNextChannel(t *testing.T) {
	y := runGraph(t, newArray(t, []float32{1, 2, 3}, 1, 3, 1, 1),
		newNode("LRN x > y", newIntsAttribute("size", 2), newFloatsAttribute("alpha", 2), newFloatsAttribute("beta", 1)))
	require.InDeltaSlice(t, []float64{1.0 / 6, 2.0 / 14, 3.0 / 10}, y.Float64s(), 1e-6)
}
