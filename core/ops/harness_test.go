package ops_test

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/fixtures"
)

var registry = ops.Builtin()

type arrayMap = map[string]*ndarray.Array

func newRuntime(t testing.TB, isa kernels.ISA, threads int) *executor.Runtime {
	machine, err := kernels.NewMachine(isa, threads)
	require.NoError(t, err)
	r, err := executor.NewRuntime(executor.Config{Machine: machine, Registry: registry, Serial: true, MemoryLimit: 1 << 28})
	require.NoError(t, err)
	return r
}

// skipOnWasm skips a slow test of logic that is the same on every target.
func skipOnWasm(t *testing.T) {
	if runtime.GOARCH == "wasm" {
		t.Skip("the tested logic is platform-independent")
	}
}

func newDefaultRuntime(t testing.TB) *executor.Runtime {
	return newRuntime(t, kernels.AvailableISAs()[0], 3)
}

func loadPreset(t testing.TB, name string) *plan.Settings {
	settings, err := passes.Preset(name)
	require.NoError(t, err)
	return &settings
}

// parseCall reads "name key=value key=value".
func parseCall(t testing.TB, call string) (*graph.Op, graph.Attrs) {
	fields := strings.Fields(call)
	op, err := registry.Find(fields[0])
	require.NoError(t, err)
	attrs := graph.Attrs{}
	for _, word := range fields[1:] {
		key, value, _ := strings.Cut(word, "=")
		attrs[key] = value
	}
	return op, attrs
}

func applyOp(t testing.TB, call string, inputs ...graph.Value) *graph.Node {
	op, attrs := parseCall(t, call)
	n, err := op.New(graph.Draft{Name: op.Name, Attrs: attrs, Inputs: inputs})
	require.NoError(t, err)
	return n
}

func newVariable(name string) graph.Value { return graph.NewVariable(graph.Draft{Name: name}).Out(0) }

func newVariables(count int) []graph.Value {
	values := make([]graph.Value, count)
	for i := range values {
		values[i] = newVariable(fmt.Sprint("x", i))
	}
	return values
}

func invokeOp(t testing.TB, r *executor.Runtime, call string, in ...*ndarray.Array) ([]*ndarray.Array, error) {
	op, attrs := parseCall(t, call)
	out, err := r.Invoke(executor.Invocation{Op: op, Attrs: attrs, In: in, Train: true})
	if err == nil {
		err = r.WaitAll()
	}
	return out, err
}

func computeOutput(t testing.TB, r *executor.Runtime, call string, in ...*ndarray.Array) *ndarray.Array {
	out, err := invokeOp(t, r, call, in...)
	require.NoError(t, err, call)
	return out[0]
}

func newArray[T ndarray.Element](t testing.TB, values []T, shape ...int) *ndarray.Array {
	if shape == nil {
		shape = []int{len(values)}
	}
	a, err := ndarray.FromValues(values, shape...)
	require.NoError(t, err)
	return a
}

func convertArray(t testing.TB, a *ndarray.Array, dtype ndarray.DType, storage ndarray.Storage) *ndarray.Array {
	converted, err := ndarray.Convert(a, dtype, storage)
	require.NoError(t, err)
	return converted
}

func newSeededRandom() *rand.Rand { return rand.New(rand.NewPCG(1, 2)) }

// newUniformArray returns float64 values that are exactly representable in float32.
func newUniformArray(random *rand.Rand, shape ndarray.Shape, low, high float64) *ndarray.Array {
	a := ndarray.Zeros(ndarray.Float64, shape...)
	values := ndarray.Values[float64](a)
	for i := range values {
		values[i] = float64(float32(low + (high-low)*random.Float64()))
	}
	return a
}

// opFixture is a graph with values for its variables and head gradients.
type opFixture struct {
	graph         *graph.Graph
	values        arrayMap
	headGradients []*ndarray.Array
	requiresGrad  []string
}

// newOpFixture infers the missing shapes, and draws values from [low, high), or valid indices for index inputs.
func newOpFixture(t testing.TB, n *graph.Node, shapes []ndarray.Shape, low, high float64) (opFixture, error) {
	fixture, specs, random := opFixture{graph: graph.New(n.Visible()...), values: arrayMap{}}, graph.Specs{}, newSeededRandom()
	for i, shape := range shapes {
		specs.Of(n.Inputs[i]).Shape = shape
	}
	if err := specs.InferShapes(fixture.graph.Nodes); err != nil {
		return fixture, err
	}
	for _, v := range slices.Concat(n.Inputs, n.Outs()) {
		if shape := specs.Of(v).Shape; !shape.Known() || shape.Size() > 1<<20 {
			return fixture, fmt.Errorf("%s has shape %v", v.Name(), shape)
		}
	}
	for i, input := range n.Inputs {
		shape, name := specs.Of(input).Shape, input.Name()
		switch {
		case n.Op.IndexRange != nil && (n.IsIndex(i) || n.IsLabel(i)):
			indices := newUniformArray(random, shape, 0, float64(n.Op.IndexRange(n, specs.Inputs(n)))-0.01)
			fixture.values[name] = convertArray(t, convertArray(t, indices, ndarray.Int64, ndarray.Dense), ndarray.Float64, ndarray.Dense)
		case n.Mutates(i):
			fixture.values[name] = newUniformArray(random, shape, 0.5, 1.5)
		default:
			fixture.values[name] = newUniformArray(random, shape, low, high)
			if n.Op.Differentiable() && !n.IsLabel(i) {
				fixture.requiresGrad = append(fixture.requiresGrad, name)
			}
		}
	}
	for _, output := range fixture.graph.Outputs {
		fixture.headGradients = append(fixture.headGradients, newUniformArray(random, specs.Of(output).Shape, -1, 1))
	}
	return fixture, nil
}

func (fixture opFixture) newBinding(t testing.TB, dtype ndarray.DType, request graph.Request) executor.Binding {
	b := executor.Binding{Arrays: arrayMap{}, Options: plan.Options{Grads: map[string]graph.Request{}}}
	for name, value := range fixture.values {
		b.Arrays[name] = convertArray(t, value, dtype, value.Storage())
	}
	for _, name := range fixture.requiresGrad {
		b.Grads[name] = request
	}
	return b
}

func (fixture opFixture) bind(t testing.TB, r *executor.Runtime, dtype ndarray.DType, request graph.Request) *executor.Executor {
	e, err := r.Bind(fixture.graph, fixture.newBinding(t, dtype, request))
	require.NoError(t, err)
	return e
}

// runStep runs one training step with a fixed seed.
func (fixture opFixture) runStep(t testing.TB, e *executor.Executor) error {
	e.Runtime().Seed(7)
	if err := e.Forward(t.Context(), true); err != nil || !e.Plan().ComputesGradients() {
		return err
	}
	heads := make([]*ndarray.Array, len(fixture.headGradients))
	for i, head := range fixture.headGradients {
		heads[i] = convertArray(t, head, e.Outputs()[i].DType(), e.Outputs()[i].Storage())
	}
	return e.Backward(t.Context(), heads...)
}

// collectResults runs a step, and returns the outputs, the gradients and the variables.
func (fixture opFixture) collectResults(t testing.TB, e *executor.Executor) arrayMap {
	require.NoError(t, fixture.runStep(t, e))
	all := arrayMap{}
	for i, output := range e.Outputs() {
		all[fmt.Sprint("output ", i)] = output.Clone()
	}
	for _, name := range fixture.requiresGrad {
		all["the gradient of "+name] = e.Grad(name).Clone()
	}
	for name := range fixture.values {
		all[name] = e.Array(name).Clone()
	}
	return all
}

func requireAllClose(t testing.TB, expected, actual arrayMap, tolerance float64) {
	t.Helper()
	for _, name := range slices.Sorted(maps.Keys(expected)) {
		fixtures.RequireClose(t, expected[name], actual[name], tolerance, name)
	}
}

func requireNoAllocation(t testing.TB, e *executor.Executor) {
	var err error
	allocations := testing.AllocsPerRun(3, func() {
		if err = e.Forward(t.Context(), true); err == nil && e.Plan().ComputesGradients() {
			err = e.Backward(t.Context())
		}
	})
	require.NoError(t, err)
	require.Zero(t, allocations)
}
