package passes_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ops"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/passes/internal/passtest"
	"github.com/glassnet/glassnet/core/plan"
)

func TestCustomPassIsRunReportedAndChecked(t *testing.T) {
	square, err := ops.Builtin().Lookup("square").New(graph.Draft{Name: "y", Inputs: []graph.Value{
		graph.NewVariable(graph.Draft{Name: "data"}).Out(0),
	}})
	require.NoError(t, err)
	g := graph.New(square.Out(0))
	buildWithPass := func(replace func(r graph.Rewriter, x graph.Value) []graph.Value) (*plan.Plan, error) {
		options := passtest.WithGradients(passtest.WithData(2, 3), g)
		options.Registry = ops.Builtin()
		options.Registry.AddPass(graph.Pass{Name: "own", Rewrite: func(r graph.Rewriter, n *graph.Node) ([]graph.Value, string) {
			return replace(r, n.Inputs[0]), "has shape " + r.Spec(n.Out(0)).Shape.String()
		}})
		return passes.Build(g, options)
	}

	p, err := buildWithPass(func(r graph.Rewriter, x graph.Value) []graph.Value {
		return []graph.Value{r.Apply("dot", nil, x, r.Apply("dot", graph.Attrs{"transpose_a": "True"}, x, x))}
	})
	require.NoError(t, err)
	assert.Equal(t, []int{0, 2, 2}, []int{passtest.CountOps(p, "square"), passtest.CountOps(p, "dot"), passtest.CountOps(p, "_backward_dot")})
	assert.Equal(t, "1 node replaced\ny: has shape (2, 3)\n", passtest.FormatReasons(p, "own"))

	p, err = buildWithPass(func(graph.Rewriter, graph.Value) []graph.Value { return nil })
	require.NoError(t, err)
	assert.Equal(t, "0 nodes replaced\ny: has shape (2, 3)\n", passtest.FormatReasons(p, "own"))

	_, err = buildWithPass(func(r graph.Rewriter, x graph.Value) []graph.Value {
		return []graph.Value{r.Apply("transpose", nil, x)}
	})
	assert.ErrorContains(t, err, "the pass own replaced a float32 of shape (2, 3) by a float32 of shape (3, 2)")
	_, err = buildWithPass(func(_ graph.Rewriter, x graph.Value) []graph.Value { return []graph.Value{x, x} })
	assert.ErrorContains(t, err, "the pass own gave 2 values for 1 output")
	_, err = buildWithPass(func(r graph.Rewriter, x graph.Value) []graph.Value { return []graph.Value{r.Apply("sqare", nil, x)} })
	assert.ErrorContains(t, err, "did you mean square?")
}
