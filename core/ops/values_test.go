package ops_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/fixtures"
)

// These cases cover the operators and attributes that have no recorded values.
func TestKnownValues(t *testing.T) {
	r, nan := newDefaultRuntime(t), float32(math.NaN())
	newVector := func(values ...float32) *ndarray.Array { return newArray(t, values) }
	reshape := func(a *ndarray.Array, shape ...int) *ndarray.Array {
		return newArray(t, ndarray.Values[float32](a), shape...)
	}
	matrix, line := reshape(newVector(1, 2, 3, 4, 5, 6), 2, 3), reshape(newVector(3, 4, 0, -5, 12), 1, 1, 5)
	for _, c := range []struct {
		call     string
		expected *ndarray.Array
		in       []*ndarray.Array
	}{
		{"_zeros shape=(2,)", newVector(0, 0), nil},
		{"_ones shape=(2,) dtype=int8", newVector(1, 1), nil},
		{"_full shape=(2,) value=-1.5", newVector(-1.5, -1.5), nil},
		{"_arange start=3", newVector(0, 1, 2), nil},
		{"_arange start=5 stop=0 step=-2 repeat=2", newVector(5, 5, 3, 3, 1, 1), nil},
		{"_eye N=2 M=3 k=1", reshape(newVector(0, 1, 0, 0, 0, 1), 2, 3), nil},
		{"shape_array", newVector(2, 3), []*ndarray.Array{matrix}},
		{"size_array", newVector(6), []*ndarray.Array{matrix}},
		{"_contrib_div_sqrt_dim", newVector(1, 2, 3, 4), []*ndarray.Array{newVector(2, 4, 6, 8)}},
		{"_slice_assign_scalar scalar=9 begin=(None,1) end=(1,None)", reshape(newVector(1, 9, 9, 4, 5, 6), 2, 3), []*ndarray.Array{matrix}},
		{"_slice_assign begin=(None,) end=(None,) step=(-2,)", newVector(8, 2, 7), []*ndarray.Array{newVector(1, 2, 3), newVector(7, 8)}},
		{"slice begin=(1,) end=(99,)", newVector(2, 3), []*ndarray.Array{newVector(1, 2, 3)}},
		{"Reshape target_shape=(0,0,1) keep_highest=True", reshape(matrix, 2, 3, 1), []*ndarray.Array{matrix}},
		{"_contrib_boolean_mask axis=1", reshape(newVector(1, 3, 4, 6), 2, 2), []*ndarray.Array{matrix, newVector(0.5, 0, 1)}},
		{"nansum", newVector(5), []*ndarray.Array{newVector(2, nan, 3)}},
		{"nanprod", newVector(6), []*ndarray.Array{newVector(2, nan, 3)}},
		{"sum", newVector(0), []*ndarray.Array{ndarray.Zeros(ndarray.Float32, 0, 3)}},
		{"sort", newVector(-2, -1, 0, 3, nan), []*ndarray.Array{newVector(3, nan, -1, 0, -2)}},
		{"argmax", newVector(5), []*ndarray.Array{matrix}},
		{"erfinv", newVector(0.5), []*ndarray.Array{newVector(0.5204999)}},
		{"dot", newVector(14, 32), []*ndarray.Array{matrix, newVector(1, 2, 3)}},
		{"gather_nd", newVector(6, 2), []*ndarray.Array{matrix, reshape(newVector(-1, 0, 2, -2), 2, 2)}},
		{"Pooling kernel=(2,) stride=(3,) pool_type=lp p_value=2", reshape(newVector(5, 13), 1, 1, 2), []*ndarray.Array{line}},
		{"Pooling kernel=(2,) stride=(2,) pooling_convention=same", reshape(newVector(4, 0, 12), 1, 1, 3), []*ndarray.Array{line}},
		{"Pooling kernel=(2,) layout=NWC", reshape(newVector(4, 5, 6), 1, 1, 3), []*ndarray.Array{reshape(matrix, 1, 2, 3)}},
		{"SequenceLast use_sequence_length=True axis=1", newVector(2, 0), []*ndarray.Array{matrix, newVector(2, 0)}},
		{"SequenceMask use_sequence_length=True axis=1", reshape(newVector(1, 2, 0, 4, 0, 0), 2, 3),
			[]*ndarray.Array{matrix, newVector(2, 1)}},
		{"Deconvolution kernel=(2,) stride=(2,) dilate=(3,) num_filter=1", reshape(newVector(1, 0, 2, 10, 0, 20), 1, 1, 6),
			[]*ndarray.Array{reshape(newVector(1, 2), 1, 1, 2), reshape(newVector(1, 10), 1, 1, 2)}},
	} {
		fixtures.RequireClose(t, c.expected, computeOutput(t, r, c.call, c.in...), 1e-6, c.call)
	}
}

func TestInt64IsExact(t *testing.T) {
	const large = 1<<60 + 1
	r := newDefaultRuntime(t)
	for call, c := range map[string]struct{ a, b, expected []int64 }{
		"elemwise_add":      {[]int64{large}, []int64{2}, []int64{large + 2}},
		"broadcast_mul":     {[]int64{large, 1}, []int64{3}, []int64{3 * large, 3}},
		"elemwise_div":      {[]int64{3 * large, -7, 5}, []int64{3, 2, 0}, []int64{large, -3, 0}},
		"_mod":              {[]int64{large, -7, 5}, []int64{2, 3, 0}, []int64{1, 2, 0}},
		"_power":            {[]int64{3, 2, -1}, []int64{39, -1, -3}, []int64{4052555153018976267, 0, -1}},
		"_maximum":          {[]int64{large}, []int64{large - 1}, []int64{large}},
		"broadcast_greater": {[]int64{large, large - 1}, []int64{large - 1}, []int64{1, 0}},
		"_equal":            {[]int64{large}, []int64{large - 1}, []int64{0}},
		"sum":               {[]int64{large, 1, 1}, nil, []int64{large + 2}},
		"abs":               {[]int64{-large}, nil, []int64{large}},
		"floor":             {[]int64{large}, nil, []int64{large}},
		"argmax axis=0":     {[]int64{large - 1, large}, nil, []int64{1}},

		"_plus_scalar scalar=2":   {[]int64{large}, nil, []int64{large + 2}},
		"clip a_min=0 a_max=2e18": {[]int64{large, -1}, nil, []int64{large, 0}},
	} {
		in := []*ndarray.Array{newArray(t, c.a)}
		if c.b != nil {
			in = append(in, newArray(t, c.b))
		}
		require.Equal(t, c.expected, ndarray.Values[int64](computeOutput(t, r, call, in...)), call)
	}
}

func TestRandomOperatorsMatchDistributionMoments(t *testing.T) {
	r, ones := newDefaultRuntime(t), ndarray.Zeros(ndarray.Float32, 40000)
	ones.Fill(1)
	for call, expected := range map[string]struct{ mean, variance, low, high float64 }{
		"_random_uniform low=2 high=5 shape=(40000,)":  {3.5, 0.75, 2, 5},
		"_random_normal loc=-1 scale=2 shape=(40000,)": {-1, 4, -13, 11},
		"_random_randint low=-1 high=2 shape=(40000,)": {0, 2.0 / 3, -1, 1},
		"Dropout p=0.2": {1, 0.25, 0, 1.25},
	} {
		var in []*ndarray.Array
		if strings.HasPrefix(call, "Dropout") {
			in = append(in, ones)
		}
		r.Seed(1)
		samples := computeOutput(t, r, call, in...)
		mean, values := computeDotProduct(samples, ones)/40000, samples.Float64s()
		require.InDelta(t, expected.mean, mean, 0.03, call)
		require.InEpsilon(t, expected.variance, computeDotProduct(samples, samples)/40000-mean*mean, 0.03, call)
		require.True(t, slices.Min(values) >= expected.low && slices.Max(values) <= expected.high, call)
		require.NotEqual(t, values, computeOutput(t, r, call, in...).Float64s(), "a second call of %s", call)
		serialRuntime := newRuntime(t, kernels.Go, 1)
		serialRuntime.Seed(1)
		require.Equal(t, values, computeOutput(t, serialRuntime, call, in...).Float64s(), "%s on one thread", call)
	}
}

func TestShuffleIsUniformOverPermutations(t *testing.T) {
	r, counts := newDefaultRuntime(t), map[[3]float64]int{}
	for range 600 {
		rows := computeOutput(t, r, "shuffle", newArray(t, []float32{1, -1, 2, -2, 3, -3}, 3, 2)).Float64s()
		require.Equal(t, []float64{-rows[0], -rows[2], -rows[4]}, []float64{rows[1], rows[3], rows[5]})
		counts[[3]float64{rows[0], rows[2], rows[4]}]++
	}
	require.Len(t, counts, 6)
	for _, count := range counts {
		require.InDelta(t, 100, count, 35)
	}
}

func TestSliceAssignHandlesAliasedOperands(t *testing.T) {
	r, x := newDefaultRuntime(t), newArray(t, []float32{1, 2, 3})
	op, attrs := parseCall(t, "_slice_assign begin=(None,) end=(None,) step=(-1,)")
	_, err := r.Invoke(executor.Invocation{Op: op, Attrs: attrs, In: []*ndarray.Array{x, x}, Out: []*ndarray.Array{x}})
	require.NoError(t, err)
	require.NoError(t, r.WaitAll())
	require.Equal(t, []float64{3, 2, 1}, x.Float64s())
}

// Each call's output is given, and its first input is only partly known.
func TestInputShapesAreInferredFromOutputs(t *testing.T) {
	const unknown = ndarray.Unknown
	for call, c := range map[string]struct{ partial, out, expected ndarray.Shape }{
		"exp":                          {ndarray.UnknownShape(), ndarray.Shape{2, 3}, ndarray.Shape{2, 3}},
		"transpose axes=(1,2,0)":       {ndarray.UnknownShape(), ndarray.Shape{3, 4, 2}, ndarray.Shape{2, 3, 4}},
		"Reshape shape=(-1,4)":         {ndarray.Shape{unknown, 6}, ndarray.Shape{3, 4}, ndarray.Shape{2, 6}},
		"Flatten":                      {ndarray.Shape{unknown, 2, unknown}, ndarray.Shape{5, 6}, ndarray.Shape{5, 2, 3}},
		"expand_dims axis=1":           {ndarray.UnknownShape(), ndarray.Shape{2, 1, 3}, ndarray.Shape{2, 3}},
		"Concat":                       {ndarray.UnknownShape(), ndarray.Shape{2, 3}, ndarray.Shape{2, 3}},
		"stack":                        {ndarray.UnknownShape(), ndarray.Shape{1, 3}, ndarray.Shape{3}},
		"SliceChannel num_outputs=3":   {ndarray.OfRank(2), ndarray.Shape{4, 2}, ndarray.Shape{4, 6}},
		"FullyConnected num_hidden=16": {ndarray.Shape{unknown, 4}, ndarray.Shape{8, 16}, ndarray.Shape{8, 4}},
	} {
		n, specs := applyOp(t, call, newVariable("x")), graph.Specs{}
		specs.Of(n.Inputs[0]).Shape, specs.Of(n.Out(0)).Shape = c.partial, c.out
		require.NoError(t, specs.InferShapes([]*graph.Node{n}))
		require.Equal(t, c.expected, specs.Of(n.Inputs[0]).Shape, call)
	}
}

func TestZerosInferBatchSizeFromConsumer(t *testing.T) {
	data, state, specs := newVariable("data"), applyOp(t, "_zeros shape=(2,0,5)").Out(0), graph.Specs{}
	n := applyOp(t, "RNN mode=gru state_size=5 num_layers=2", data, graph.Value{}, state)
	specs.Of(data).Shape = ndarray.Shape{7, 3, 4}
	require.NoError(t, specs.InferShapes(graph.New(n.Out(0)).Nodes))
	require.Equal(t, ndarray.Shape{2, 3, 5}, specs.Of(state).Shape)
}

func TestVectorCodeMatchesFloat64OnSpecialValues(t *testing.T) {
	specials := []float32{float32(math.Inf(-1)), -2, float32(math.Copysign(0, -1)), 0, 1, 2, float32(math.Inf(1)), float32(math.NaN())}
	column, row := newArray(t, specials, len(specials), 1), newArray(t, specials)
	toFloat64 := func(a *ndarray.Array) *ndarray.Array { return convertArray(t, a, ndarray.Float64, ndarray.Dense) }
	for _, isa := range kernels.AvailableISAs() {
		r := newRuntime(t, isa, 1)
		for name := range strings.FieldsSeq("equal not_equal greater greater_equal lesser lesser_equal div maximum") {
			call := "broadcast_" + name
			fixtures.RequireClose(t, computeOutput(t, r, call, toFloat64(column), toFloat64(row)),
				computeOutput(t, r, call, column, row), 0, call)
		}
		for _, call := range []string{
			"Activation act_type=softrelu", "LeakyReLU act_type=elu", "hard_sigmoid", "max", "rsqrt",
			"sin", "cos", "floor", "ceil", "log1p", "argmax axis=0", "argmin axis=0", "_power_scalar scalar=3", "_power_scalar scalar=-1",
			"_power_scalar scalar=0.75", "_power_scalar scalar=-1.5",
		} {
			for _, x := range []*ndarray.Array{row, newArray(t, specials[1:6]), newArray(t, specials[1:7])} {
				fixtures.RequireClose(t, computeOutput(t, r, call, toFloat64(x)), computeOutput(t, r, call, x), 1e-6, call)
			}
		}
	}
}
