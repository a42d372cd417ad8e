package executor

import (
	"bytes"
	"context"
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/formats"
	"github.com/glassnet/glassnet/core/formats/mxnet"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/fixtures"
	"github.com/glassnet/glassnet/internal/netbuild"
)

type Shape = ndarray.Shape

func readModel(t testing.TB, r *Runtime, symbol, params string) (*graph.Graph, map[string]*ndarray.Array) {
	t.Helper()
	g, err := mxnet.ReadSymbol(symbol, fixtures.Read(t, symbol), r.Registry())
	require.NoError(t, err)
	arrays := map[string]*ndarray.Array{}
	for _, named := range readArrays(t, params) {
		arrays[mxnet.TrimKindPrefix(named.Name)] = named.Array
	}
	return g, arrays
}

func readArrays(t testing.TB, path string) []ndarray.NamedArray {
	t.Helper()
	content := fixtures.Read(t, path)
	list, err := formats.ReadArrays(path, bytes.NewReader(content), int64(len(content)))
	require.NoError(t, err)
	return list
}

func TestFashionLeNetMatchesRecordedLogits(t *testing.T) {
	file := func(suffix string) string { return fixtures.Reference(t, "files/fashion-lenet"+suffix) }
	expected := fixtures.JSON[struct{ Logits fixtures.Tensor }](t, file(".json")).Logits.Array(t)
	for _, isa := range kernels.AvailableISAs() {
		for _, preset := range passes.Presets() {
			machine, err := kernels.NewMachine(isa, 2)
			require.NoError(t, err)
			r := newRuntime(t, Config{Machine: machine})
			g, arrays := readModel(t, r, file("-symbol.json"), file("-0004.params"))
			arrays["data"] = readArrays(t, file("-images.npy"))[0].Array
			logits := graph.New(g.Outputs[0].Node.Inputs[0])
			e, err := r.Bind(logits, Binding{Arrays: arrays, Options: plan.Options{Settings: parseSettings(t, preset)}})
			require.NoError(t, err)
			require.NoError(t, e.Forward(t.Context(), false))
			fixtures.RequireClose(t, expected, e.Outputs()[0], 1e-4, "the logits on "+isa.String()+" under "+preset)
		}
	}
}

func buildSmallNet(t testing.TB) *graph.Graph {
	b := netbuild.New(t)
	x := b.Op("Convolution name=conv kernel=(3,3) num_filter=8", netbuild.Var("data"))
	x = b.Op("Activation name=relu act_type=relu", b.Op("BatchNorm name=bn", x))
	x = b.Op("Pooling name=pool kernel=(1,1) global_pool=True pool_type=avg", b.Op("Dropout name=drop", x))
	return graph.New(b.Op("SoftmaxOutput name=softmax", b.Op("FullyConnected name=fc num_hidden=4", x)))
}

func TestStepDoesNotAllocate(t *testing.T) {
	for seed := range uint64(12) {
		tr := newGraphCase(t, seed, netbuild.Features{Sparse: seed%2 == 0}, ndarray.Float32)
		if seed%4 == 3 {
			tr.options.Grads = nil
		}
		e := tr.bind(t, newRuntime(t, Config{}), parseSettings(t, passes.Presets()[seed%3], "small=0"))
		ctx := t.Context()
		assert.Zero(t, testing.AllocsPerRun(20, func() {
			err := e.Forward(ctx, true)
			if err == nil && e.plan.ComputesGradients() {
				err = e.Backward(ctx)
			}
			if err != nil {
				t.Error(err)
			}
		}), "network %d", seed)
	}
}

func TestEveryWriteInvalidatesPackedWeights(t *testing.T) {
	r, b := newRuntime(t, Config{}), netbuild.New(t)
	g := graph.New(b.Op("FullyConnected name=fc num_hidden=1 no_bias=True", netbuild.Var("data")))
	weight := newArray(t, Shape{1, 2}, 1, 1)
	e, err := r.Bind(g, Binding{Arrays: map[string]*ndarray.Array{"data": newArray(t, Shape{1, 2}, 1, 10), "fc_weight": weight}})
	require.NoError(t, err)
	requireOutput := func(expected float64) {
		t.Helper()
		require.NoError(t, e.Forward(t.Context(), false))
		require.Equal(t, []float64{expected}, e.Outputs()[0].Float64s())
	}
	requireOutput(11)
	ndarray.Write(weight, func(values []float32) { values[0] = 2 })
	requireOutput(12)
	view, err := weight.Reshape(Shape{2})
	require.NoError(t, err)
	view.Fill(3)
	requireOutput(33)
	invoke(t, r, "_mul_scalar scalar=2", Invocation{In: []*ndarray.Array{weight}, Out: []*ndarray.Array{weight}})
	requireOutput(66)
}

func TestBindRejectsInvalidBinding(t *testing.T) {
	g, image := buildSmallNet(t), shapes("data", Shape{2, 3, 8, 8})
	onGPU, huge, training := image, shapes("data", Shape{1 << 20, 3, 512, 512}), image
	onGPU.Device = ndarray.Device{Kind: ndarray.GPU}
	training.Grads = map[string]graph.Request{"fc_bias": graph.Write}
	for expected, b := range map[string]Binding{
		"can plan for gpu(0) but cannot run on it":    {Options: onGPU, MakeMissing: true},
		"of memory, and the limit is 1.0 GiB":         {Options: huge, MakeMissing: true},
		"no array was provided for data, conv_weight": {Options: image},
		"the gradient array of fc_bias was provided as (5,) float32, but (4,) float32": {
			Options: training, MakeMissing: true, GradArrays: map[string]*ndarray.Array{"fc_bias": ndarray.Zeros(ndarray.Float32, 5)},
		},
	} {
		_, err := newRuntime(t, Config{MemoryLimit: 1 << 30}).Bind(g, b)
		assert.ErrorContains(t, err, expected)
	}
}

func TestBackwardReportsUnmetPreconditions(t *testing.T) {
	r, g, options := newRuntime(t, Config{}), buildSmallNet(t), shapes("data", Shape{2, 3, 8, 8})
	assert.ErrorContains(t, bindSeeded(t, r, g, Binding{Options: options}).Backward(t.Context()), "no gradient was requested")
	options.Grads = requestAllGrads(g, graph.Write)
	e := bindSeeded(t, r, g, Binding{Options: options})
	assert.ErrorContains(t, e.Backward(t.Context()), "needs a forward pass")
	require.NoError(t, e.Forward(t.Context(), true))
	assert.ErrorContains(t, e.Backward(t.Context(), nil, nil), "1 output, but backward got 2 head gradients")
}

func TestExecutorIsUsableAfterCancellation(t *testing.T) {
	for _, bulk := range []string{"bulk=on", "bulk=off"} {
		options := shapes("data", Shape{2, 3, 8, 8})
		options.Settings = parseSettings(t, passes.DefaultPreset, bulk)
		e := bindSeeded(t, newRuntime(t, Config{}), buildSmallNet(t), Binding{Options: options})
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		require.ErrorIs(t, e.Forward(ctx, false), context.Canceled)
		require.NoError(t, e.Forward(t.Context(), false))
		assert.InDelta(t, 2, computeDotProduct(e.Outputs()[0], newArray(t, Shape{8}, 1, 1, 1, 1, 1, 1, 1, 1)), 1e-5)
	}
}

func TestMonitorReceivesChannelsFirstValues(t *testing.T) {
	seen := map[string]map[string]*ndarray.Array{}
	for _, layout := range []string{"layout=on", "layout=off"} {
		options := shapes("data", Shape{2, 3, 8, 8})
		options.Settings = parseSettings(t, passes.DefaultPreset, layout)
		e := bindSeeded(t, newRuntime(t, Config{}), buildSmallNet(t), Binding{Options: options})
		seen[layout] = map[string]*ndarray.Array{}
		e.SetMonitor(func(name string, value *ndarray.Array) error {
			seen[layout][name] = value
			return nil
		})
		require.NoError(t, e.Forward(t.Context(), false))
	}
	require.Len(t, seen["layout=off"], 7)
	for name, expected := range seen["layout=off"] {
		fixtures.RequireClose(t, expected, seen["layout=on"][name], 1e-5, name)
	}
}

func TestProfileHasOneSpanPerOperator(t *testing.T) {
	g, options := buildSmallNet(t), shapes("data", Shape{2, 3, 8, 8})
	options.Grads, options.Settings = requestAllGrads(g, graph.Write), parseSettings(t, passes.DefaultPreset, "bulk=off")
	e := bindSeeded(t, newRuntime(t, Config{}), g, Binding{Options: options})
	profile, err := e.Profile(t.Context(), true)
	require.NoError(t, err)
	require.Len(t, profile.Spans, len(e.plan.Segments))
	for i, span := range profile.Spans {
		assert.Equal(t, i, span.Segment)
		assert.Less(t, span.Thread, profile.Threads)
		assert.LessOrEqual(t, span.Start+span.Duration, profile.Duration)
	}
}

func TestReshapeSharesWeightsAndArena(t *testing.T) {
	r, g, options := newRuntime(t, Config{}), buildSmallNet(t), shapes("data", Shape{4, 3, 8, 8})
	options.Grads = requestAllGrads(g, graph.Write)
	large := bindSeeded(t, r, g, Binding{Options: options})
	smaller := ReshapeOptions{Shapes: map[string]Shape{"data": {2, 3, 8, 8}}}
	_, err := large.Reshape(smaller)
	require.ErrorContains(t, err, "softmax_label, which was not named, would change from (4,) to (2,)")
	smaller.PartialShaping = true
	small, err := large.Reshape(smaller)
	require.NoError(t, err)
	assert.Same(t, large.Array("conv_weight"), small.Array("conv_weight"))
	assert.Same(t, large.Grad("conv_weight"), small.Grad("conv_weight"))
	assert.Same(t, large.Array("data").Memory(), small.Array("data").Memory())
	assert.Same(t, large.arena, small.arena)

	larger := ReshapeOptions{Shapes: map[string]Shape{"data": {4, 3, 16, 16}}}
	_, err = large.Reshape(larger)
	require.ErrorContains(t, err, "allow_up_sizing")
	larger.AllowUpSizing = true
	huge, err := large.Reshape(larger)
	require.NoError(t, err)
	assert.NotSame(t, large.arena, huge.arena)

	// The other executor's step overwrites the forward values, so Backward must recompute them.
	gradient := func(between func()) *ndarray.Array {
		r.Seed(1)
		require.NoError(t, large.Forward(t.Context(), true))
		between()
		require.NoError(t, large.Backward(t.Context()))
		return large.Grad("conv_weight").Clone()
	}
	fixtures.RequireClose(t, gradient(func() {}), gradient(func() { require.NoError(t, small.Forward(t.Context(), false)) }),
		0, "the gradient")
}

func TestDynamicShapesRunInStages(t *testing.T) {
	b, data := netbuild.New(t), netbuild.Var("data")
	kept := b.Op("_contrib_boolean_mask", b.Op("_mul_scalar scalar=2", data), netbuild.Var("mask"))
	g := graph.New(b.Op("FullyConnected name=fc num_hidden=1 no_bias=True", kept), b.Op("negative", data))
	mask := newArray(t, Shape{3}, 0, 0, 0)
	e, err := newRuntime(t, Config{}).Bind(g, Binding{Arrays: map[string]*ndarray.Array{
		"data": newArray(t, Shape{3, 2}, 1, 2, 3, 4, 5, 6), "mask": mask, "fc_weight": newArray(t, Shape{1, 2}, 1, 10),
	}})
	require.NoError(t, err)
	assert.Equal(t, "(?, 1)", e.plan.Outputs[0].Spec.Shape.String())
	for _, c := range []struct {
		mask     []float32
		expected []float64
	}{{[]float32{1, 0, 1}, []float64{42, 130}}, {[]float32{0, 1, 1}, []float64{86, 130}}, {[]float32{0, 0, 0}, nil}, {[]float32{1, 1, 1}, []float64{42, 86, 130}}} {
		ndarray.Write(mask, func(values []float32) { copy(values, c.mask) })
		require.NoError(t, e.Forward(t.Context(), false))
		assert.Equal(t, c.expected, e.Outputs()[0].Float64s())
		assert.Equal(t, Shape{len(c.expected), 1}, e.Outputs()[0].Shape())
		assert.Equal(t, []float64{-1, -2, -3, -4, -5, -6}, e.Outputs()[1].Float64s())
	}
}

func TestSubgraphNodeRuns(t *testing.T) {
	b, inner := netbuild.New(t), netbuild.Var("inner")
	square := graph.New(b.Op("elemwise_mul", inner, inner))
	apply := func(name string, x graph.Value) graph.Value {
		n, err := b.Registry.Lookup("_CachedOp").New(graph.Draft{Name: name, Inputs: []graph.Value{x}, Subgraphs: []*graph.Graph{square}})
		require.NoError(t, err)
		return n.Out(0)
	}
	g := graph.New(apply("second", apply("first", netbuild.Var("x"))))
	e, err := newRuntime(t, Config{}).Bind(g, Binding{
		Arrays: map[string]*ndarray.Array{"x": newArray(t, Shape{1}, 2)}, Options: plan.Options{Grads: requestAllGrads(g, graph.Write)},
	})
	require.NoError(t, err)
	require.NoError(t, e.Forward(t.Context(), true))
	require.NoError(t, e.Backward(t.Context()))
	assert.Equal(t, []float64{16}, e.Outputs()[0].Float64s())
	assert.Equal(t, []float64{32}, e.Grad("x").Float64s())
}

func TestArithmeticMatchesAnalyticGradients(t *testing.T) {
	step := func(condition bool) float64 { return map[bool]float64{true: 1}[condition] }
	for name, derivatives := range map[string]func(x, y float64) (value, dx, dy float64){
		"elemwise_add": func(x, y float64) (float64, float64, float64) { return x + y, 1, 1 },
		"elemwise_sub": func(x, y float64) (float64, float64, float64) { return x - y, 1, -1 },
		"elemwise_mul": func(x, y float64) (float64, float64, float64) { return x * y, y, x },
		"elemwise_div": func(x, y float64) (float64, float64, float64) { return x / y, 1 / y, -x / (y * y) },
		"_maximum":     func(x, y float64) (float64, float64, float64) { return max(x, y), step(x > y), step(y > x) },
		"_minimum":     func(x, y float64) (float64, float64, float64) { return min(x, y), step(x < y), step(y < x) },
	} {
		for _, shape := range []Shape{{5}, {3, 7}, {2, 5, 9}} {
			for _, bulk := range []string{"bulk=on", "bulk=off"} {
				g, options := graph.New(netbuild.New(t).Op(name, netbuild.Var("x"), netbuild.Var("y"))), shapes("x", shape)
				options.Grads, options.Settings = requestAllGrads(g, graph.Write), parseSettings(t, passes.DefaultPreset, bulk)
				e := bindSeeded(t, newRuntime(t, Config{}), g, Binding{Options: options})
				head := newHeadGradients(t, e)[0]
				require.NoError(t, e.Forward(t.Context(), true))
				require.NoError(t, e.Backward(t.Context(), head))
				for i, x := range e.Array("x").Float64s() {
					value, dx, dy := derivatives(x, e.Array("y").Float64s()[i])
					h := head.Float64s()[i]
					actual := []float64{e.Outputs()[0].Float64s()[i], e.Grad("x").Float64s()[i], e.Grad("y").Float64s()[i]}
					require.InDeltaSlice(t, []float64{value, h * dx, h * dy}, actual, 1e-5*(1+math.Abs(dy)+math.Abs(dx)), name)
				}
			}
		}
	}
}
