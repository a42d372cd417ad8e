package executor

import (
	"math"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/dispatch"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/fixtures"
	"github.com/glassnet/glassnet/internal/netbuild"
)

func buildExpOfDouble(t *testing.T) (*graph.Graph, Binding) {
	b := netbuild.New(t)
	g := graph.New(b.Op("exp name=exp", b.Op("_mul_scalar name=double scalar=2", netbuild.Var("a"))))
	return g, Binding{Arrays: map[string]*ndarray.Array{"a": convertStorage(t, newArray(t, Shape{2, 2}, 0, 1, 0.5, 0), ndarray.CSR)}}
}

func TestFallbackIsLoggedOnceAndCounted(t *testing.T) {
	var logged []Event
	r := newRuntime(t, Config{OnEvent: func(event Event) { logged = append(logged, event) }})
	g, binding := buildExpOfDouble(t)
	for range 2 {
		e, err := r.Bind(g, binding)
		require.NoError(t, err)
		for range 3 {
			require.NoError(t, e.Forward(t.Context(), false))
		}
		assert.InDeltaSlice(t, []float64{1, math.Exp(2), math.E, 1}, e.Outputs()[0].Float64s(), 1e-5)
	}
	require.Len(t, logged, 1)
	assert.Equal(t, "storage fallback at exp: exp has no kernel for csr → default on cpu(0), so it runs on 16 B of dense copies;"+
		" the input is sparse from a on", logged[0].String())
	assert.NotEmpty(t, logged[0].SuggestedFix)
	require.Len(t, r.Events(), 1)
	assert.Equal(t, 6, r.Events()[0].Count)
}

func TestImperativeCallsShareOneEvent(t *testing.T) {
	r := newRuntime(t, Config{})
	compress := newInvocation(newArray(t, Shape{2, 2}, 0, 1, 2, 0))
	compress.Location = diag.Location{File: "cell", Line: 1}
	call := newInvocation(invoke(t, r, "_mul_scalar scalar=2", newInvocation(invoke(t, r, "cast_storage stype=csr", compress))))
	call.Location = diag.Location{File: "cell", Line: 3}
	require.NoError(t, r.Wait(invoke(t, r, "exp", call)))
	require.Len(t, r.Events(), 1)
	assert.Equal(t, "exp", r.Events()[0].Op)
	assert.Equal(t, call.Location, r.Events()[0].Location)
	assert.Equal(t, "cast_storage ("+compress.Location.String()+")", r.Events()[0].Upstream)
}

func TestStrictModeRejectsFallback(t *testing.T) {
	r := newRuntime(t, Config{Strict: true})
	g, binding := buildExpOfDouble(t)
	_, err := r.Bind(g, binding)
	assert.ErrorContains(t, err, "storage fallback at exp")
	_, err = tryInvoke(r, "exp", newInvocation(binding.Arrays["a"]))
	assert.ErrorContains(t, err, "in strict mode a fallback is an error")
	assert.Error(t, r.Copy(ndarray.Zeros(ndarray.Float32, 2, 2), binding.Arrays["a"], diag.Location{}))
	assert.Empty(t, r.Events())
}

func TestFallbackOverMemoryLimitFailsBeforeAllocating(t *testing.T) {
	r := newRuntime(t, Config{MemoryLimit: 1 << 30})
	wide, err := ndarray.New(ndarray.Spec{Shape: Shape{1000, 1 << 32}, DType: ndarray.Float32, Storage: ndarray.CSR})
	require.NoError(t, err)
	g, binding := buildExpOfDouble(t)
	binding.Arrays["a"] = wide
	_, err = r.Bind(g, binding)
	assert.ErrorContains(t, err, "runs on 15.6 TiB of dense copies")
	_, err = tryInvoke(r, "exp", newInvocation(wide))
	assert.ErrorContains(t, err, "sparse arrays account for 15.6 TiB")
}

func TestFallbackSupportsEveryRequest(t *testing.T) {
	g := graph.New(netbuild.New(t).Op("exp", netbuild.Var("x")))
	for _, storage := range []ndarray.Storage{ndarray.CSR, ndarray.RowSparse} {
		for request, expected := range map[graph.Request][]float64{graph.Write: {0, 0, 3, 0}, graph.Add: {0, 5, 3, 0}} {
			grad := convertStorage(t, newArray(t, Shape{2, 2}, 0, 5, 0, 0), storage)
			e, err := newRuntime(t, Config{}).Bind(g, Binding{
				Arrays:     map[string]*ndarray.Array{"x": convertStorage(t, newArray(t, Shape{2, 2}, 0, 0, 0, 0), storage)},
				GradArrays: map[string]*ndarray.Array{"x": grad}, Options: plan.Options{Grads: requestAllGrads(g, request)},
			})
			require.NoError(t, err)
			require.NoError(t, e.Forward(t.Context(), true))
			require.NoError(t, e.Backward(t.Context(), newArray(t, Shape{2, 2}, 0, 0, 3, 0)))
			require.NoError(t, grad.CheckFormat())
			assert.Equal(t, expected, grad.Float64s(), "%v into %v", request, storage)
		}
	}
}

func TestCopyBetweenStorageTypesLogsEvent(t *testing.T) {
	type row struct {
		Op           string
		In           []string `json:"in_stypes"`
		Out          []string `json:"out_stypes"`
		Logged, Runs bool
	}
	copies := 0
	for _, row := range fixtures.Records[row](t, "dispatch.jsonl") {
		if row.Op != "copyto" {
			continue
		}
		copies++
		values := fixtures.Tensor{Shape: Shape{2, 2}, Data: []float64{0, 0, 1, 0}, Rows: []int64{1}}
		values.SType = row.In[0]
		src := values.Array(t)
		values.SType, values.Data = row.Out[0], []float64{0, 0, 7, 7}
		dst, logged := values.Array(t), 0
		dst.SetDevice(ndarray.Device{Kind: ndarray.CPUPinned})
		r := newRuntime(t, Config{OnEvent: func(event Event) {
			logged++
			assert.Contains(t, event.String(), row.In[0]+" on cpu(0) is converted to "+row.Out[0]+" on cpu_pinned(0)")
		}})
		for range 2 {
			require.NoError(t, r.Copy(dst, src, diag.Location{}))
		}
		require.NoError(t, r.Wait(dst))
		assert.Equal(t, src.Float64s(), dst.Float64s())
		// MXNet cannot copy between the two sparse types at all.
		assert.Equal(t, map[bool]int{true: 1}[row.Logged || !row.Runs], logged, "%+v", row)
	}
	assert.Equal(t, 9, copies)
}

func TestDenseGraphHasNoFallback(t *testing.T) {
	r := newRuntime(t, Config{Strict: true})
	for seed := range uint64(20) {
		assert.Empty(t, newGraphCase(t, seed, netbuild.Features{}, ndarray.Float32).bind(t, r, nil).plan.Fallbacks)
	}
}

func loadFaceDetector(t *testing.T, r *Runtime) (*graph.Graph, map[string]*ndarray.Array) {
	return readModel(t, r, fixtures.Shared(t, "models/mxnet/mtcnn-det1-symbol.json"), fixtures.Shared(t, "models/mxnet/mtcnn-det1-0000.params"))
}

func TestCacheRespectsLimitsAcrossShapes(t *testing.T) {
	r := newRuntime(t, Config{Cache: dispatch.NewCache(16, dispatch.DefaultCacheBytes)})
	g, weights := loadFaceDetector(t, r)
	heap := func() int64 {
		var stats runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&stats)
		return int64(stats.HeapAlloc)
	}
	var early int64
	for i := range 500 {
		e := bindSeeded(t, r, g, Binding{Arrays: weights, Options: shapes("data", Shape{1, 3, 12 + i/25, 12 + i%25})})
		require.NoError(t, e.Forward(t.Context(), false))
		require.LessOrEqual(t, len(r.Cache().Entries()), 16)
		if i == 50 {
			early = heap()
		}
	}
	assert.Less(t, heap()-early, int64(256<<10))
	stats := r.Cache().Stats()
	assert.Equal(t, stats.Misses-16, stats.Evictions)
}

func TestRebindMatchesFreshBind(t *testing.T) {
	r := newRuntime(t, Config{Cache: dispatch.NewCache(16, dispatch.DefaultCacheBytes)})
	g, weights := loadFaceDetector(t, r)
	var fresh []*Executor
	for _, shape := range []Shape{{1, 3, 12, 12}, {1, 3, 430, 360}} {
		e := bindSeeded(t, newRuntime(t, Config{}), g, Binding{Arrays: weights, Options: shapes("data", shape)})
		require.NoError(t, e.Forward(t.Context(), false))
		fresh = append(fresh, e)
	}
	e := bindSeeded(t, r, g, Binding{Arrays: weights, Options: shapes("data", Shape{1, 3, 20, 20})})
	for i := range fixtures.Trials(100) {
		expected := fresh[i%2]
		var err error
		e, err = e.Reshape(ReshapeOptions{Shapes: map[string]Shape{"data": expected.Array("data").Shape()}, AllowUpSizing: true})
		require.NoError(t, err)
		require.NoError(t, e.Set("data", expected.Array("data")))
		require.NoError(t, e.Forward(t.Context(), false))
		for k, output := range e.Outputs() {
			require.True(t, string(expected.Outputs()[k].Bytes()) == string(output.Bytes()), "output %d of round %d", k, i)
		}
	}
}

func TestRuntimeSupportsConcurrentUse(t *testing.T) {
	r, g := newRuntime(t, Config{Cache: dispatch.NewCache(4, dispatch.DefaultCacheBytes)}), buildSmallNet(t)
	options := shapes("data", Shape{2, 3, 8, 8})
	options.Settings = parseSettings(t, passes.DefaultPreset, "bulk=off")
	expected := bindSeeded(t, r, g, Binding{Options: options})
	require.NoError(t, expected.Forward(t.Context(), false))
	var group sync.WaitGroup
	for range 4 {
		group.Go(func() {
			for range 10 {
				e, err := r.Bind(g, Binding{Options: options, Arrays: expected.arrays})
				if assert.NoError(t, err) && assert.NoError(t, e.Forward(t.Context(), false)) {
					assert.Equal(t, expected.Outputs()[0].Bytes(), e.Outputs()[0].Bytes())
				}
			}
		})
	}
	group.Wait()
}
