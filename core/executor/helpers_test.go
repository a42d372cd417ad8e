package executor

import (
	"hash/fnv"
	"math"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
)

func newRuntime(t testing.TB, config Config) *Runtime {
	t.Helper()
	if config.Machine == nil {
		var err error
		config.Machine, err = kernels.NewMachine(kernels.AvailableISAs()[0], 3)
		require.NoError(t, err)
	}
	r, err := NewRuntime(config)
	require.NoError(t, err)
	return r
}

func parseSettings(t testing.TB, preset string, pairs ...string) *plan.Settings {
	t.Helper()
	settings, err := passes.Preset(preset)
	require.NoError(t, err)
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		require.NoError(t, passes.ApplySetting(&settings, name, value))
	}
	return &settings
}

func newArray(t testing.TB, shape ndarray.Shape, values ...float32) *ndarray.Array {
	t.Helper()
	a, err := ndarray.FromValues(values, shape...)
	require.NoError(t, err)
	return a
}

func convertStorage(t testing.TB, a *ndarray.Array, storage ndarray.Storage) *ndarray.Array {
	t.Helper()
	converted, err := ndarray.Convert(a, a.DType(), storage)
	require.NoError(t, err)
	return converted
}

// newSeededArray returns values that depend only on the name. A sparse array has empty rows and scattered zeros.
func newSeededArray(t testing.TB, name string, spec ndarray.Spec) *ndarray.Array {
	t.Helper()
	hash := fnv.New64a()
	hash.Write([]byte(name))
	dense := ndarray.Zeros(ndarray.Float64, spec.Shape...)
	values := ndarray.Values[float64](dense)
	for i := range values {
		u := graph.Uniform(hash.Sum64(), i)
		switch {
		case strings.HasSuffix(name, "label"):
			values[i] = math.Floor(2 * u)
		case strings.HasSuffix(name, "var"), strings.HasSuffix(name, "gamma"):
			values[i] = 0.5 + u
		case strings.HasSuffix(name, "weight"):
			values[i] = (2*u - 1) / math.Sqrt(float64(spec.Shape[1:].Size()))
		case !spec.Storage.IsSparse() || u > 0.4 && i/spec.Shape[1:].Size() != 1:
			values[i] = 2*u - 1
		}
	}
	result, err := ndarray.Convert(dense, spec.DType, spec.Storage)
	require.NoError(t, err)
	return result
}

// bindSeeded binds with seeded values, and with NaN wherever a step must not read before it writes.
func bindSeeded(t testing.TB, r *Runtime, g *graph.Graph, b Binding) *Executor {
	t.Helper()
	b.MakeMissing = true
	e, err := r.Bind(g, b)
	require.NoError(t, err)
	for _, v := range e.plan.Variables {
		if b.Arrays[v.Name] == nil {
			require.NoError(t, e.Set(v.Name, newSeededArray(t, v.Name, v.Spec)))
		}
		if v.Grad != nil && v.Grad.Request == graph.Write {
			e.Grad(v.Name).Fill(math.NaN())
		}
	}
	e.arena.Fill(255)
	return e
}

func requestAllGrads(g *graph.Graph, request graph.Request) map[string]graph.Request {
	grads := map[string]graph.Request{}
	for _, n := range g.Arguments() {
		grads[n.Name] = request
	}
	return grads
}

func shapes(pairs ...any) plan.Options {
	options := plan.Options{Shapes: map[string]ndarray.Shape{}}
	for i := 0; i < len(pairs); i += 2 {
		options.Shapes[pairs[i].(string)] = pairs[i+1].(ndarray.Shape)
	}
	return options
}
