package graph_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ops"
)

func TestRolesFollowHintsAnnotationsAndStructure(t *testing.T) {
	variable := func(name string, attrs graph.Attrs) graph.Value {
		return graph.NewVariable(graph.Draft{Name: name, Attrs: attrs}).Out(0)
	}
	apply := func(op, name string, inputs ...graph.Value) graph.Value {
		n, err := ops.Builtin().Lookup(op).New(graph.Draft{Name: name, Inputs: inputs})
		assert.NoError(t, err)
		return n.Out(0)
	}
	network := func(x graph.Value) *graph.Graph {
		y := apply("broadcast_mul", "scaled", variable("scale", nil), x)
		y = apply("broadcast_add", "shifted", variable("table", graph.Attrs{graph.FrozenKey: "1"}), y)
		return graph.New(apply("SoftmaxOutput", "softmax", apply("BatchNorm", "bn", y)))
	}
	inputNames := func(g *graph.Graph, hints graph.RoleHints) []string { return graph.NamesOf(g.Inputs(hints)) }

	assert.Equal(t, map[string]graph.Role{
		"x": graph.RoleInput, "scale": graph.RoleParameter, "table": graph.RoleFrozen, "softmax_label": graph.RoleLabel,
		"bn_gamma": graph.RoleParameter, "bn_beta": graph.RoleParameter,
		"bn_moving_mean": graph.RoleAuxiliary, "bn_moving_var": graph.RoleAuxiliary,
	}, network(variable("x", nil)).Roles(graph.RoleHints{Inputs: []string{"x", "softmax_label", "batch"}}))

	g := network(variable("data", nil))
	assert.Equal(t, []string{"scale", "data"}, inputNames(g, graph.RoleHints{}), "with no hints, a first operand is an input")
	assert.Equal(t, []string{"data"}, inputNames(g, graph.RoleHints{Weights: []string{"scale", "data"}}))
	assert.Equal(t, []string{"table", "data"}, inputNames(g, graph.RoleHints{Inputs: []string{"table"}}))
	assert.Equal(t, []string{"x"}, inputNames(network(variable("x", graph.Attrs{graph.InputKey: "1"})), graph.RoleHints{}))
}
