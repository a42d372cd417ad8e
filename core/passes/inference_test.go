package passes_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/passes/internal/passtest"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/netbuild"
)

func TestInferenceIsBidirectional(t *testing.T) {
	b := netbuild.New(t)
	hidden := b.Op("FullyConnected name=fc num_hidden=5", graph.NewVariable(graph.Draft{
		Name: "state", Attrs: graph.Attrs{graph.ShapeKey: "(0, 0)"},
	}).Out(0))
	g := graph.New(b.Op("elemwise_add", netbuild.Var("data"), hidden))
	p := passtest.MustBuild(t, g, plan.Options{
		Shapes: map[string]ndarray.Shape{"data": {7, 5}, "fc_weight": {5, 3}}, DTypes: map[string]ndarray.DType{"fc_bias": ndarray.Float64},
	})
	assert.Equal(t, "(7, 5) float64", p.Variables[0].Spec.String())
	assert.Equal(t, "(7, 3) float64", p.Variables[1].Spec.String())

	// An undeclared variable takes the storage type that its reader needs, and a gradient array decides its producer's.
	g = graph.New(b.Op("_contrib_SparseEmbedding name=table input_dim=9 output_dim=2", netbuild.Var("data")))
	assert.Equal(t, ndarray.RowSparse, passtest.MustBuild(t, g, passtest.WithData(4)).Variables[1].Spec.Storage)
	g = graph.New(b.Op("tanh", netbuild.Var("data")))
	options := passtest.WithGradients(passtest.WithData(2, 2), g)
	options.GradStorages = map[string]ndarray.Storage{"data": ndarray.CSR}
	assert.Len(t, passtest.MustBuild(t, g, options).Fallbacks, 1)
}

func TestUnknownZeroAndScalarShapesAreDistinct(t *testing.T) {
	g := graph.New(netbuild.New(t).Op("exp", netbuild.Var("data")))
	for _, shape := range []ndarray.Shape{{}, {0}, {3, 0}} {
		p := passtest.MustBuild(t, g, passtest.WithData(shape...))
		assert.Equal(t, shape.String(), p.Outputs[0].Spec.Shape.String())
		assert.Equal(t, 4*shape.Size(), p.Bytes.Intermediate)
	}
	_, err := passes.Build(g, passtest.WithData(3, ndarray.Unknown))
	assert.ErrorContains(t, err, "the shape is not known beyond (3, ?)")
}
