package workload

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/formats/onnx"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/netbuild"
)

// parseVector reads numbers that are separated by spaces. An int64 keeps all its digits.
func parseVector(t *testing.T, dtype ndarray.DType, text string) *ndarray.Array {
	fields := strings.Fields(text)
	array := ndarray.Zeros(dtype, len(fields))
	for i, field := range fields {
		x, err := strconv.ParseFloat(field, 64)
		array.View(ndarray.DenseSpec(dtype, ndarray.Shape{1}), i*dtype.Size()).Fill(x)
		if dtype == ndarray.Int64 {
			ndarray.Values[int64](array)[i], err = strconv.ParseInt(field, 10, 64)
		}
		require.NoError(t, err)
	}
	return array
}

// buildCall returns a graph that applies a call to the variables x0, x1 and so on, and the options for their specs.
func buildCall(t *testing.T, call string, specs ...ndarray.Spec) (*graph.Graph, plan.Options) {
	runtime, err := executor.NewRuntime(executor.Config{})
	require.NoError(t, err)
	var inputs []graph.Value
	for i, spec := range specs {
		inputs = append(inputs, graph.NewVariable(graph.Draft{Name: fmt.Sprint("x", i), Attrs: graph.Declare(spec)}).Out(0))
	}
	return graph.New(netbuild.New(t).Op(call, inputs...)), plan.Options{Registry: runtime.Registry(), Machine: runtime.Machine()}
}

func collectSpecs(arrays []*ndarray.Array) (specs []ndarray.Spec) {
	for _, array := range arrays {
		specs = append(specs, array.Spec())
	}
	return specs
}

func runGraph(t *testing.T, g *graph.Graph, inputs ...*ndarray.Array) *ndarray.Array {
	runtime, err := executor.NewRuntime(executor.Config{})
	require.NoError(t, err)
	binding := executor.Binding{Arrays: map[string]*ndarray.Array{}}
	for i, input := range inputs {
		binding.Arrays[fmt.Sprint("x", i)] = input
	}
	bound, err := runtime.Bind(g, binding)
	require.NoError(t, err)
	require.NoError(t, bound.Forward(t.Context(), false))
	return bound.Outputs()[0]
}

// exportCall returns the graph of the ONNX file that is written for a call.
func exportCall(t *testing.T, call string, specs ...ndarray.Spec) (*graph.Graph, error) {
	g, options := buildCall(t, call, specs...)
	write, err := ExportONNX(g, options, nil, ONNXOptions{})
	if err != nil {
		return nil, err
	}
	return openWorkload(t, fstest.MapFS{"m.onnx": writeMapFile(t, write)}, "m.onnx").Graph, nil
}

// exportedValues holds a dtype, a call, each input, and the expected output, which is from Python's math or SciPy.
const exportedValues = `
float32 | log1p | 1e-8 -1e-20 0 3 -1 inf | 1e-8 -1e-20 0 1.3862943611 -inf inf
float32 | expm1 | 1e-8 -1e-4 0 2 -inf | 1e-8 -9.9995000167e-5 0 6.3890560989 -1
float32 | round | 0.49999997 0.5 -2.5 8388609 | 0 1 -3 8388609
float32 | rint | 0.5 -0.49999997 -2.5 8388609 | 0 0 -3 8388609
float64 | rint | -0.49999999999999994 | 0
float32 | _power_scalar scalar=0.5 | -inf 4 | inf 2
float32 | Activation act_type=softrelu | 100 -30 | 100 9.3576229688e-14
float32 | cbrt | -27 0 1e30 | -3 0 1e10
float32 | rcbrt | -8 0 | -0.5 inf
float32 | broadcast_hypot | 3e30 3e-30 inf | 4e30 4e-30 1 | 5e30 5e-30 inf
float32 | broadcast_mod | -5.5 5.5 4 3 | 2 -2 -2 0 | 0.5 -0.5 0 0
float32 | smooth_l1 scalar=2 | 0.1 -3 | 0.02 2.875
float16 | _mul_scalar scalar=100000 | 0.125 | 12496
float64 | erf | 1e-20 -1 3 | 1.1283791670955126e-20 -0.8427007929497149 0.9999779095030014
float64 | erfinv | 1e-20 -0.5 0.999 1 | 8.86226925452758e-21 -0.4769362762044699 2.3267537655135246 inf
float64 | gamma | 5 0.5 -0.5 -1.5 | 24 1.772453850905516 -3.544907701811032 2.363271801207355
float64 | gammaln | 1 100 -0.5 0 | 0 359.1342053695754 1.2655121234846454 inf
float64 | arctan | 1e-300 1 -inf | 1e-300 0.7853981633974483 -1.5707963267948966
float64 | arcsin | 0.5 -1 | 0.5235987755982989 -1.5707963267948966
float64 | arccos | 1 -1 | 0 3.141592653589793
float64 | sinh | 1e-20 -1 700 | 1e-20 -1.1752011936438014 5.0711602736750225e303
float64 | arcsinh | -1e-20 1 1e300 | -1e-20 0.881373587019543 691.4686750787736
float64 | arccosh | 1 2 | 0 1.3169578969248166
float64 | arctanh | 1e-20 -0.5 | 1e-20 -0.5493061443340548
int32 | log2 | 8 536870912 7 | 3 29 2
int32 | _logical_and_scalar scalar=0.5 | 0 3 | 0 0
int16 | Pad mode=constant constant_value=-3 pad_width=(1,0) | 32767 | -3 32767
int32 | sqrt | -1 10 | 0 3
int8 | exp | 100 6 | 127 -109
int64 | _plus_scalar scalar=9007199254740993 | 2 | 9007199254740995
int64 | mean | 9223372036854775807 9223372036854775805 | 9223372036854775806
int32 | add_n | 2147483647 1 | 1 2 | -2147483648 3
uint8 | relu | 0 200 | 0 200
uint8 | negative | 0 1 | 0 255
int8 | broadcast_div | -7 5 -128 | 2 0 -1 | -3 0 -128
int32 | broadcast_mod | -7 7 5 | 3 -3 0 | 2 -2 0
int64 | broadcast_power | 3 2 -1 | 39 -1 -3 | 4052555153018976267 0 -1
int64 | _power_scalar scalar=3 | 2097151 | 9223358842721533951
int64 | sum | 9007199254740993 2 | 9007199254740995
int64 | prod | 3037000499 3037000499 -1 | -9223372030926249001
int8 | _bitwise_and | -128 12 -1 | -1 10 5 | -128 8 5
int64 | _bitwise_xor | -9223372036854775808 12 | -1 10 | 9223372036854775807 6
uint8 | _bitwise_or | 128 12 | 1 10 | 129 14
int32 | _shift_left | 3 1 | 2 31 | 12 -2147483648
int64 | _shift_right | -7 -7 40 | 1 64 3 | -4 -1 5
`

func TestExportedFunctionsAreAccurateAtEdgeValues(t *testing.T) {
	for line := range strings.Lines(strings.TrimSpace(exportedValues)) {
		columns := strings.Split(line, " | ")
		t.Run(columns[0]+" "+columns[1], func(t *testing.T) {
			dtype, err := ndarray.ParseDType(columns[0])
			require.NoError(t, err)
			var arrays []*ndarray.Array
			for _, text := range columns[2:] {
				arrays = append(arrays, parseVector(t, dtype, text))
			}
			inputs, expected := arrays[:len(arrays)-1], arrays[len(arrays)-1]
			original, _ := buildCall(t, columns[1], collectSpecs(inputs)...)
			exported, err := exportCall(t, columns[1], collectSpecs(inputs)...)
			require.NoError(t, err)
			requireAccurate(t, expected, runGraph(t, exported, inputs...))
			requireAccurate(t, expected, runGraph(t, original, inputs...))
		})
	}
}

// requireAccurate compares integers exactly, and floats by their relative error alone.
func requireAccurate(t *testing.T, expected, actual *ndarray.Array) {
	require.Equal(t, expected.Spec(), actual.Spec())
	tolerance := 1e-6
	if dtype := expected.DType(); !dtype.IsFloat() {
		require.Equal(t, expected.Bytes(), actual.Bytes(), "%v", actual.Float64s())
	} else if dtype == ndarray.Float64 {
		tolerance = 1e-13
	}
	for i, x := range actual.Float64s() {
		y := expected.Float64s()[i]
		require.True(t, x == y || math.Abs(x/y-1) < tolerance, "element %d is %v, expected %v", i, x, y)
	}
}

func TestIntegerExportAvoidsFloatOnlyOperators(t *testing.T) {
	spec := ndarray.DenseSpec(ndarray.Uint8, ndarray.Shape{2, 2})
	for call, forbidden := range map[string]string{
		"add_n": "Sum", "relu": "Relu", "floor": "Floor", "sum": "ReduceSum", "FullyConnected num_hidden=2 no_bias=True": "Gemm",
	} {
		specs := []ndarray.Spec{spec}
		if forbidden == "Sum" || forbidden == "Gemm" {
			specs = append(specs, spec)
		}
		g, err := exportCall(t, call, specs...)
		require.NoError(t, err)
		assert.False(t, slices.ContainsFunc(g.Nodes, func(n *graph.Node) bool { return n.OpName() == onnx.Prefix+forbidden }), call)
	}
	_, err := exportCall(t, "Pooling kernel=(2,) pool_type=avg", ndarray.DenseSpec(ndarray.Int32, ndarray.Shape{1, 1, 4}))
	require.ErrorContains(t, err, "cannot export the operator to ONNX with dtype int32")
	_, err = exportCall(t, "Pooling global_pool=True pool_type=avg", ndarray.DenseSpec(ndarray.Bool, ndarray.Shape{1, 1, 4}))
	require.ErrorContains(t, err, "dtype bool")
}

func TestExportedDetectionSuppressesAtTheThreshold(t *testing.T) {
	parse := func(text string, shape ...int) *ndarray.Array {
		array, err := parseVector(t, ndarray.Float32, text).Reshape(shape)
		require.NoError(t, err)
		return array
	}
	// The first two anchors have an intersection over union of exactly 0.5. The third is of another class.
	inputs := []*ndarray.Array{
		parse("0 0 0 1  0.5 0.75 0 0  0 0 0.25 0", 1, 3, 4), ndarray.Zeros(ndarray.Float32, 1, 16),
		parse("0 0 1 1  0 0 1 0.5  0 0 1 0.5  0 0 1 1", 1, 4, 4),
	}
	g, err := exportCall(t, "_contrib_MultiBoxDetection threshold=0.25", collectSpecs(inputs)...)
	require.NoError(t, err)
	expected := parse("0 0.75 0 0 1 0.5  -1 0.5 0 0 1 1  1 0.25 0 0 1 0.5  -1 -1 -1 -1 -1 -1", 1, 4, 6)
	assert.Equal(t, expected.Float64s(), runGraph(t, g, inputs...).Float64s())
}
