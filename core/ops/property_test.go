package ops_test

import (
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/fixtures"
)

func computeDotProduct(a, b *ndarray.Array) (sum float64) {
	other := b.Float64s()
	for i, x := range a.Float64s() {
		sum += x * other[i]
	}
	return sum
}

func addScaled(t testing.TB, from, direction *ndarray.Array, distance float64) *ndarray.Array {
	values := from.Float64s()
	for i, x := range direction.Float64s() {
		values[i] += distance * x
	}
	return newArray(t, values, from.Shape()...)
}

func TestGradientsMatchFiniteDifferences(t *testing.T) {
	skipOnWasm(t)
	const distance = 1e-7
	r := newDefaultRuntime(t)
	forEachEntry(t, func(t *testing.T, n *graph.Node, fixture opFixture) {
		if len(n.Op.Labels) > 0 || slices.Contains([]string{"MakeLoss", "make_loss", "BlockGrad"}, n.Op.Name) {
			return // a loss layer's gradient is not the derivative of its output
		}
		if n.Op.Name == "_image_to_tensor" {
			return // the float32 output is too imprecise for this step size
		}
		e, random := fixture.bind(t, r, ndarray.Float64, graph.Write), newSeededRandom()
		results := fixture.collectResults(t, e)
		for _, name := range fixture.requiresGrad {
			if name == "_resample_weights" {
				continue // the operator defines them as constants
			}
			direction, slope := newUniformArray(random, fixture.values[name].Shape(), -1, 1), 0.0
			for _, side := range []float64{1, -1} {
				require.NoError(t, e.Set(name, addScaled(t, fixture.values[name], direction, side*distance)))
				require.NoError(t, fixture.runStep(t, e))
				for i, output := range e.Outputs() {
					slope += side * computeDotProduct(output, fixture.headGradients[i]) / (2 * distance)
				}
			}
			require.NoError(t, e.Set(name, fixture.values[name]))
			require.InDelta(t, slope, computeDotProduct(results["the gradient of "+name], direction), 1e-5*(1+math.Abs(slope)), name)
		}
	})
}

func TestVectorCodeMatchesFloat64(t *testing.T) {
	referenceRuntime := newRuntime(t, kernels.Go, 1)
	forEachEntry(t, func(t *testing.T, _ *graph.Node, fixture opFixture) {
		expected := fixture.collectResults(t, fixture.bind(t, referenceRuntime, ndarray.Float64, graph.Write))
		for _, isa := range kernels.AvailableISAs() {
			requireAllClose(t, expected, fixture.collectResults(t,
				fixture.bind(t, newRuntime(t, isa, 3), ndarray.Float32, graph.Write)), 2e-4)
		}
	})
}

func TestAddRequestAccumulatesGradients(t *testing.T) {
	skipOnWasm(t)
	r := newDefaultRuntime(t)
	forEachEntry(t, func(t *testing.T, _ *graph.Node, fixture opFixture) {
		written, added := fixture.bind(t, r, ndarray.Float32, graph.Write), fixture.bind(t, r, ndarray.Float32, graph.Add)
		for range 3 {
			require.NoError(t, fixture.runStep(t, written))
			require.NoError(t, fixture.runStep(t, added))
		}
		for _, name := range fixture.requiresGrad {
			fixtures.RequireClose(t, computeOutput(t, r, "_mul_scalar scalar=3", written.Grad(name)), added.Grad(name), 1e-5, name)
		}
	})
}

// wrapInIdentities inserts the operator that identity returns, if any, before each input and after each output.
func wrapInIdentities(t *testing.T, n *graph.Node, fixture opFixture, identity func(shape ndarray.Shape) string) opFixture {
	wrap := func(v graph.Value, shape ndarray.Shape) graph.Value {
		if call := identity(shape); call != "" {
			return applyOp(t, call, v).Out(0)
		}
		return v
	}
	inputs := slices.Clone(n.Inputs)
	for i, input := range inputs {
		if !n.Mutates(i) {
			inputs[i] = wrap(input, fixture.values[input.Name()].Shape())
		}
	}
	outputs := n.Clone(n.Name, inputs, nil).Visible()
	for i, output := range outputs {
		outputs[i] = wrap(output, fixture.headGradients[i].Shape())
	}
	fixture.graph = graph.New(outputs...)
	return fixture
}

// Inside a larger graph, operands may be overwritten or channels-last, buffers are uninitialized, and values are
// recomputed.
func TestPassesPreserveResults(t *testing.T) {
	skipOnWasm(t)
	r := newDefaultRuntime(t)
	forEachEntry(t, func(t *testing.T, n *graph.Node, fixture opFixture) {
		fixture = wrapInIdentities(t, n, fixture, func(shape ndarray.Shape) string {
			if rank := len(shape); n.Op.Layouts != nil && rank >= 3 && rank <= 5 {
				return "Pooling pool_type=sum kernel=(" + strings.Repeat("1,", rank-2) + ")"
			}
			return "_mul_scalar scalar=1"
		})
		subsets := [][]string{fixture.requiresGrad, nil}
		for i := range len(fixture.requiresGrad) * min(len(fixture.requiresGrad)-1, 1) {
			subsets = append(subsets, fixture.requiresGrad[i:i+1])
		}
		var expected arrayMap
		for _, fixture.requiresGrad = range subsets {
			for _, name := range []string{"none", "default", "mxnet"} {
				b := fixture.newBinding(t, ndarray.Float32, graph.Write)
				b.Settings = loadPreset(t, name)
				b.Settings.Mirror = name == "mxnet"
				e, err := r.Bind(fixture.graph, b)
				require.NoError(t, err)
				require.NoError(t, fixture.runStep(t, e))
				if actual := fixture.collectResults(t, e); expected == nil {
					expected = actual
				} else {
					requireAllClose(t, actual, expected, 1e-4)
				}
			}
		}
	})
}

func TestStepsDoNotAllocate(t *testing.T) {
	r := newDefaultRuntime(t)
	forEachEntry(t, func(t *testing.T, _ *graph.Node, fixture opFixture) {
		requireNoAllocation(t, fixture.bind(t, r, ndarray.Float32, graph.Write))
	})
}
