package executor

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/fixtures"
	"github.com/glassnet/glassnet/internal/netbuild"
)

// buildFromScript builds a graph from lines like "y = relu : x", separated by ";". Names before they are set are variables
// with the data's shape, or a weight with the one after "@". The outputs are the last line's, and any marked "!".
func buildFromScript(t *testing.T, text string, data Shape) *graph.Graph {
	b, values := netbuild.New(t), map[string]graph.Value{}
	var outputs []graph.Value
	var last graph.Value
	for line := range strings.SplitSeq(text, ";") {
		name, rest, _ := strings.Cut(strings.TrimSpace(line), " = ")
		op, operands, _ := strings.Cut(rest, " : ")
		var inputs []graph.Value
		for _, operand := range strings.Fields(operands) {
			if _, ok := values[operand]; !ok {
				attrs := graph.Attrs{graph.ShapeKey: data.String()}
				if _, shape, isWeight := strings.Cut(operand, "@"); isWeight {
					attrs = graph.Attrs{graph.ShapeKey: shape, graph.WeightKey: "1"}
				}
				values[operand] = graph.NewVariable(graph.Draft{Name: operand, Attrs: attrs}).Out(0)
			}
			inputs = append(inputs, values[operand])
		}
		last = b.Op(op, inputs...)
		if values[strings.TrimSuffix(name, "!")] = last; strings.HasSuffix(name, "!") {
			outputs = append(outputs, last)
		}
	}
	return graph.New(append(outputs, last)...)
}

// listStepOps names the operators that run at every forward step, conversions of layout aside.
func listStepOps(graphPlan *plan.Plan) string {
	var names []string
	for _, step := range graphPlan.Steps[:graphPlan.ForwardSteps] {
		if step.Runs() && !step.Hoisted && !strings.HasPrefix(step.Node.Op.Name, "_to_") {
			names = append(names, step.Node.Op.Name)
		}
	}
	return strings.Join(names, " ")
}

const (
	conv      = "y = Convolution kernel=(3,3) pad=(1,1) num_filter=20 : x; "
	norm      = "y = BatchNorm fix_gamma=False : y; "
	wide      = "y = Convolution kernel=(1,1) num_filter=1100 : x; "
	expand    = wide + norm + "y = relu : y; y = Convolution kernel=(3,3) pad=(1,1) num_filter=1100 num_group=1100 : y; y = tanh : y;"
	indicator = "i = _mul_scalar scalar=3 : x; i = Cast dtype=%s : i; j = slice_axis axis=3 begin=0 end=1 : i;" +
		"y = broadcast_lesser_equal : j i; y = Cast dtype=uint8 : y; y = Cast dtype=float32 : y"
	layerNorm = "m = mean axis=-1 keepdims=True : x; c = broadcast_sub : x m; s = _power_scalar scalar=%d : c;" +
		"s = mean axis=-1 keepdims=True : s; s = _plus_scalar scalar=0.01 : s; s = sqrt : s; y = broadcast_div : c s;" +
		"y = broadcast_mul : y g@6; y = broadcast_add : y b@6"
	gelu = "e = _div_scalar scalar=%v : x; e = erf : e; e = _plus_scalar scalar=1 : e; h = _mul_scalar scalar=0.5 : x;" +
		"y = elemwise_mul : h e"
	attention = "q = transpose axes=(0,2,1,3) : q; q = _mul_scalar scalar=0.3 : q; k = transpose axes=(0,2,3,1) : k@2,9,5,6;" +
		"s = batch_dot : q k; s = _div_scalar scalar=2 : s; w%s = softmax : s; v = transpose axes=(0,2,1,3) : v@2,9,5,3;" +
		"y = batch_dot : w v; y = transpose axes=(0,2,1,3) : y"
)

// Each rule has a case where it fires and one where it must not. Training is "" where it is as in inference.
var fusionCases = []struct{ script, inference, training string }{
	{conv + norm + "y = elemwise_add : r y; y = relu : y", "_fused_convolution_add", "Convolution _fused_batchnorm"},
	{conv + "y = broadcast_mul : s@20,1,1 y; y = broadcast_add : y t@1,20,1,1;" + norm + "y = clip a_min=0 a_max=0.5 : y",
		"_fused_convolution", "Convolution broadcast_mul broadcast_add _fused_batchnorm"},
	{"y = Deconvolution kernel=(2,2) stride=(2,2) num_filter=3 : x;" + norm + "y = tanh : y", "_fused_convolution", "Deconvolution BatchNorm tanh"},
	{conv + "g = sigmoid : y; y = elemwise_mul : y g", "_fused_convolution", "Convolution sigmoid elemwise_mul"},
	{conv + norm + "y = relu : y; z = Convolution kernel=(1,1) num_filter=3 no_bias=True : x; y = Concat : z y", "_fused_concat", "-"},
	{conv + "z = Convolution kernel=(1,1) num_filter=20 : x; y = Concat dim=2 : z y", "Convolution Convolution Concat", ""},
	{expand + "y = Convolution kernel=(1,1) num_filter=20 : y; y = elemwise_add : x y", "_fused_stack_add", "-"},
	{expand + "y = Convolution kernel=(1,1) num_filter=7 no_bias=True : y", "_fused_stack", "-"},
	{wide + "y = Pooling kernel=(3,3) stride=(2,2) pooling_convention=full : y", "_fused_stack", "Convolution Pooling"},
	{wide + "y = Pooling global_pool=True : y", "Convolution Pooling", ""},
	{conv + "y = Pooling kernel=(2,2) : y", "Convolution Pooling", ""},
	{fmt.Sprintf(indicator, "int32"), "_mul_scalar Cast slice_axis _fused_indicator", "-"},
	{fmt.Sprintf(indicator, "int8"), "_mul_scalar Cast slice_axis broadcast_lesser_equal Cast Cast", "-"},
	{conv + "y = Concat : x y", "Convolution Concat", ""},
	{conv + "y = broadcast_mul : y s@6", "Convolution broadcast_mul", ""},
	{conv + "y = BatchNorm axis=2 : y", "Convolution BatchNorm", ""},
	{strings.Replace(conv, "y", "y!", 1) + "y = relu : y", "Convolution relu", ""},
	{"y = dot : x w@6,6; y = broadcast_add : b@6 y; y = broadcast_add : y x; y = LeakyReLU : y", "_fused_product_add", "dot broadcast_add broadcast_add LeakyReLU"},
	{"y = FullyConnected num_hidden=7 : x;" + norm + "y = Activation act_type=sigmoid : y", "_fused_product", "FullyConnected BatchNorm Activation"},
	{"y = FullyConnected num_hidden=7 : x; y = Activation act_type=softsign : y", "FullyConnected Activation", ""},
	{"y = BatchNorm axis=-1 use_global_stats=True : x; y = relu : y", "_fused_batchnorm", ""},
	{"y = BatchNorm : x; y = elemwise_add : y r; y = clip a_min=0 a_max=1 : y", "BatchNorm _fused_chain", "BatchNorm elemwise_add clip"},
	{"y = BatchNorm fix_gamma=False : x; y = relu : y; y = Pooling kernel=(3,3) stride=(2,2) pad=(1,1) : y", "_fused_batchnorm_pooling", ""},
	{"y = BatchNorm : x; y = clip a_min=-1 a_max=1 : y; y = Pooling kernel=(2,2) stride=(2,2) pooling_convention=full : y", "_fused_batchnorm_pooling", ""},
	{"y = BatchNorm : x; y = relu : y; y = Pooling kernel=(2,2) pool_type=avg : y", "_fused_batchnorm Pooling", ""},
	{fmt.Sprintf(layerNorm, 2), "LayerNorm", ""},
	{fmt.Sprintf(layerNorm, 4), "mean broadcast_sub _power_scalar mean _fused_chain broadcast_div _fused_chain", "-"},
	{fmt.Sprintf(gelu, 1.4142135381698608), "LeakyReLU", ""},
	{fmt.Sprintf(gelu, 1.4), "_fused_chain _fused_chain", "-"},
	{"g = hard_sigmoid alpha=0.16666667 : x; y = elemwise_mul : g x", "_fused_gate", "hard_sigmoid elemwise_mul"},
	{"g = hard_sigmoid : x; y = elemwise_mul : g x", "_fused_chain", "-"},
	{fmt.Sprintf(attention, ""), "_fused_attention", ""},
	{fmt.Sprintf(attention, "!"), "transpose _mul_scalar batch_dot _div_scalar softmax batch_dot transpose", "-"},
	{"y = exp : x; y = broadcast_sub : b@6 y; y = _rdiv_scalar scalar=9 : z; y = elemwise_mul : y x", "_fused_chain", "-"},
	{"y = Dropout : x; y = softmax : y", "softmax", "Dropout softmax"},
	{"y = Dropout mode=always : x; y = softmax : y", "Dropout softmax", ""},
	{"a = softmax : x; b = softmax : x; y = Concat : a b", "softmax Concat", ""},
	{"a = Dropout mode=always : x; b = Dropout mode=always : x; y = Concat : a b", "Dropout Dropout Concat", ""},
	{"a = MakeLoss : x; b = MakeLoss : x; y = Concat : a b", "MakeLoss Concat", "MakeLoss MakeLoss Concat"},
	{"w = transpose : w@4,6; w = softmax : w; y = dot : x w", "dot", "transpose softmax dot"},
}

func TestFusionsMatchAndPreserveResults(t *testing.T) {
	r := newRuntime(t, Config{})
	for _, c := range fusionCases {
		for _, train := range []bool{false, true} {
			t.Run(fmt.Sprint(c.script, " ", train), func(t *testing.T) {
				g := buildFromScript(t, c.script, Shape{2, 20, 5, 6})
				var results [2][]*ndarray.Array
				for i, preset := range []string{passes.NoPreset, passes.DefaultPreset} {
					options := plan.Options{Settings: parseSettings(t, preset)}
					if train {
						options.Grads = requestAllGrads(g, graph.Write)
					}
					e := bindSeeded(t, r, g, Binding{Options: options})
					r.Seed(1)
					require.NoError(t, e.Forward(t.Context(), train))
					if results[i] = slices.Clone(e.Outputs()); train {
						require.NoError(t, e.Backward(t.Context(), newHeadGradients(t, e)...))
						for _, n := range g.Arguments() {
							results[i] = append(results[i], e.Grad(n.Name))
						}
					}
					if expected := map[bool]string{true: c.training}[train]; preset == passes.DefaultPreset && expected != "-" {
						assert.Equal(t, cmp.Or(expected, c.inference), listStepOps(e.plan))
					}
				}
				for i, expected := range results[0] {
					assert.InDeltaSlice(t, expected.Float64s(), results[1][i].Float64s(), 2e-4*(1+slices.Max(expected.Float64s())), "result %d", i)
				}
			})
		}
	}
}

func TestFusedClipGradientAtBounds(t *testing.T) {
	g := buildFromScript(t, "y = BatchNorm use_global_stats=True eps=0 : x; y = clip a_min=0 a_max=6 : y", Shape{5, 1})
	e, err := newRuntime(t, Config{}).Bind(g, Binding{
		MakeMissing: true, Options: plan.Options{Grads: map[string]graph.Request{"x": graph.Write}},
		Arrays: map[string]*ndarray.Array{"x": newArray(t, Shape{5, 1}, -1, 0, 3, 6, 7), "batchnorm0_moving_var": newArray(t, Shape{1}, 1)},
	})
	require.NoError(t, err)
	require.True(t, e.plan.Fused)
	require.NoError(t, e.Forward(t.Context(), true))
	require.NoError(t, e.Backward(t.Context()))
	assert.Equal(t, []float64{0, 1, 1, 1, 0}, e.Grad("x").Float64s())
}

func TestInterruptedKernelReturnsErrorAndKeepsNoStaleState(t *testing.T) {
	machine, err := kernels.NewMachine(kernels.AvailableISAs()[0], 1)
	require.NoError(t, err)
	r, g := newRuntime(t, Config{Machine: machine}), buildFromScript(t, conv+"y = relu : y", Shape{2, 64, 64, 64})
	fresh, stopped := bindSeeded(t, r, g, Binding{}), bindSeeded(t, r, g, Binding{})
	r.Machine().SetInterrupt(func() error { return context.Canceled })
	require.ErrorIs(t, stopped.Forward(t.Context(), false), context.Canceled)
	r.Machine().SetInterrupt(nil)
	require.NoError(t, fresh.Forward(t.Context(), false))
	require.NoError(t, stopped.Forward(t.Context(), false))
	fixtures.RequireClose(t, fresh.Outputs()[0], stopped.Outputs()[0], 0, "the output")
}
