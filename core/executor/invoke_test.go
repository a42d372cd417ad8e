package executor

import (
	"errors"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops"
	"github.com/glassnet/glassnet/internal/fixtures"
)

func tryInvoke(r *Runtime, line string, call Invocation) ([]*ndarray.Array, error) {
	words := strings.Fields(line)
	call.Op, call.Attrs = r.Registry().Lookup(words[0]), graph.Attrs{}
	for _, word := range words[1:] {
		key, value, _ := strings.Cut(word, "=")
		call.Attrs[key] = value
	}
	return r.Invoke(call)
}

func invoke(t testing.TB, r *Runtime, line string, call Invocation) *ndarray.Array {
	t.Helper()
	outputs, err := tryInvoke(r, line, call)
	require.NoError(t, err)
	return outputs[0]
}

func newInvocation(arrays ...*ndarray.Array) Invocation { return Invocation{In: arrays} }

// newRuntimeWithOperator returns a runtime that also has "custom", which copies its input and then calls run.
func newRuntimeWithOperator(t *testing.T, config Config, run func() error) *Runtime {
	config.Registry = ops.Builtin()
	require.NoError(t, config.Registry.Add(&graph.Op{
		Name: "custom", Doc: "Runs a test's function.", Inputs: graph.Always("data"), Shape: graph.SameShape,
		Dense: graph.Kernels{Any: func(*graph.Signature) (*graph.Primitive, error) {
			return &graph.Primitive{Run: func(c *graph.Call) error { return errors.Join(ndarray.Copy(c.Out[0], c.In[0]), run()) }}, nil
		}},
	}))
	return newRuntime(t, config)
}

func newLargeArray() *ndarray.Array { return ndarray.Zeros(ndarray.Float32, maxInlineCallBytes) }

func TestIndependentCallsRunConcurrently(t *testing.T) {
	var barrier sync.WaitGroup
	barrier.Add(3)
	r := newRuntimeWithOperator(t, Config{}, func() error {
		barrier.Done()
		barrier.Wait() // returns only if both calls and their caller run concurrently
		return nil
	})
	shared := newLargeArray()
	invoke(t, r, "custom", newInvocation(shared))
	invoke(t, r, "custom", newInvocation(shared))
	barrier.Done()
	require.NoError(t, r.WaitAll())
	assert.Empty(t, r.memoryStates)
}

func TestSerialAndParallelEnginesAgree(t *testing.T) {
	run := func(config Config) []*ndarray.Array {
		r, random := newRuntime(t, config), rand.New(rand.NewPCG(3, 4))
		arrays := make([]*ndarray.Array, 5)
		for i := range arrays {
			arrays[i] = newSeededArray(t, string(rune('a'+i)), ndarray.DenseSpec(ndarray.Float32, Shape{128, 128}))
		}
		pick := func() *ndarray.Array { return arrays[random.IntN(len(arrays))] }
		for range 300 {
			call := []struct {
				line string
				in   []*ndarray.Array
			}{
				{"tanh", []*ndarray.Array{pick()}},
				{"elemwise_sub", []*ndarray.Array{pick(), pick()}},
				{"add_n", []*ndarray.Array{pick(), pick(), pick()}},
				{"transpose", []*ndarray.Array{pick()}},
				{"softmax", []*ndarray.Array{pick()}},
				{"Dropout p=0.1", []*ndarray.Array{pick()}},
			}[random.IntN(6)]
			invoke(t, r, call.line, Invocation{In: call.in, Out: []*ndarray.Array{pick()}, Train: true})
		}
		require.NoError(t, r.Wait(arrays...))
		return arrays
	}
	serial := run(Config{Serial: true})
	for i, actual := range run(Config{}) {
		fixtures.RequireClose(t, serial[i], actual, 0, "an array")
	}
}

func TestWaitReturnsCallErrorWithLocation(t *testing.T) {
	for _, serial := range []bool{false, true} {
		r := newRuntimeWithOperator(t, Config{Serial: serial}, func() error { return errors.New("it broke") })
		call, valid := newInvocation(newLargeArray()), newLargeArray()
		call.Location = diag.Location{File: "cell", Line: 7}
		failed := invoke(t, r, "custom", call)
		derived := invoke(t, r, "negative", newInvocation(failed))
		unrelated := invoke(t, r, "negative", newInvocation(valid))
		require.NoError(t, r.Wait(unrelated))
		require.EqualError(t, r.Wait(derived), "cell:7: custom: it broke")
		require.Error(t, r.Wait(derived), "an array that never got a value stays unreadable")
		require.NoError(t, r.WaitAll(), "the failure has been reported")

		call.Out = []*ndarray.Array{valid}
		invoke(t, r, "custom", call)
		require.EqualError(t, r.WaitAll(), "cell:7: custom: it broke")
		require.NoError(t, r.Wait(valid), "an older array is usable again once the failure is known")
	}
}

func TestKernelPanicBecomesError(t *testing.T) {
	r := newRuntimeWithOperator(t, Config{}, func() error { panic("oh no") })
	require.ErrorContains(t, r.Wait(invoke(t, r, "custom", newInvocation(newLargeArray()))), "internal error: oh no")
}

func TestOutputMayOverlapInputs(t *testing.T) {
	r := newRuntime(t, Config{})
	rows := func(a *ndarray.Array, from, to int) *ndarray.Array {
		view, err := a.Rows(from, to)
		require.NoError(t, err)
		return view
	}
	a := newArray(t, Shape{2, 2}, 1, 2, 3, 4)
	invoke(t, r, "transpose", Invocation{In: []*ndarray.Array{a}, Out: []*ndarray.Array{a}})
	invoke(t, r, "add_n", Invocation{In: []*ndarray.Array{a, a, a}, Out: []*ndarray.Array{a}})
	b := newArray(t, Shape{4}, 1, 2, 3, 4)
	invoke(t, r, "negative", Invocation{In: []*ndarray.Array{rows(b, 0, 3)}, Out: []*ndarray.Array{rows(b, 1, 4)}})
	c := newArray(t, Shape{2}, 1, 2)
	invoke(t, r, "add_n", Invocation{In: []*ndarray.Array{c, newArray(t, Shape{2}, 10, 10), rows(c, 0, 2)}, Out: []*ndarray.Array{c}})
	require.NoError(t, r.WaitAll())
	assert.Equal(t, []float64{3, 9, 6, 12}, a.Float64s())
	assert.Equal(t, []float64{1, -1, -2, -3}, b.Float64s())
	assert.Equal(t, []float64{12, 14}, c.Float64s())
}

func TestInvokeRejectsBadArgumentsSynchronously(t *testing.T) {
	r := newRuntime(t, Config{MemoryLimit: 1 << 20})
	_, err := tryInvoke(r, "elemwise_add", newInvocation(ndarray.Zeros(ndarray.Float32, 2), ndarray.Zeros(ndarray.Float32, 3)))
	assert.ErrorContains(t, err, "was provided with shape (3,), but (2,) was inferred")
	_, err = tryInvoke(r, "FullyConnected num_hidden=2", newInvocation(ndarray.Zeros(ndarray.Float32, 2, 2)))
	assert.ErrorContains(t, err, "the operator takes 3 arrays (data, weight, bias), but got 1")
	_, err = tryInvoke(r, "broadcast_add", newInvocation(ndarray.Zeros(ndarray.Float32, 1, 4096), ndarray.Zeros(ndarray.Float32, 4096, 1)))
	assert.ErrorContains(t, err, "needs 64.0 MiB of memory, and the limit is 1.0 MiB")
}

func TestInvokeRunsCompositeAndDynamicOperators(t *testing.T) {
	r := newRuntime(t, Config{})
	kept := invoke(t, r, "_contrib_boolean_mask", newInvocation(newArray(t, Shape{3}, 7, 8, 9), newArray(t, Shape{3}, 1, 0, 1)))
	assert.Equal(t, []float64{7, 9}, kept.Float64s())
	pixels := invoke(t, r, "Convolution kernel=(1,1) num_filter=1 no_bias=True layout=NHWC",
		newInvocation(newArray(t, Shape{1, 1, 2, 2}, 1, 2, 3, 4), newArray(t, Shape{1, 1, 1, 2}, 1, 10)))
	assert.Equal(t, Shape{1, 1, 2, 1}, pixels.Shape())
	assert.Equal(t, []float64{21, 43}, pixels.Float64s())
}
