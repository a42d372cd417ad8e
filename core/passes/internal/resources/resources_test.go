package resources_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes/internal/passtest"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/netbuild"
)

func TestLargeModelPackedWeightsDoNotExceedVariables(t *testing.T) {
	builder, x := netbuild.New(t), netbuild.Var("data")
	for range 56 {
		x = builder.Op("Convolution kernel=(3,3) pad=(1,1) num_filter=512", x)
	}
	bytes := passtest.MustBuild(t, graph.New(x), passtest.WithData(4, 512, 28, 28)).Bytes
	assert.Greater(t, bytes.Variables, 500_000_000)
	assert.Positive(t, bytes.Packed)
	assert.LessOrEqual(t, bytes.Packed, bytes.Variables)
}

func TestFallbackReportsOriginBytesAndFix(t *testing.T) {
	b := netbuild.New(t)
	sparse := b.Op("_mul_scalar scalar=2", b.Op("cast_storage name=compress stype=row_sparse", netbuild.Var("data")))
	p := passtest.MustBuild(t, graph.New(b.Op("dot name=product", sparse, netbuild.Var("weight"))), plan.Options{
		Shapes: map[string]ndarray.Shape{"data": {100, 50}, "weight": {50, 2}},
	})
	require.Len(t, p.Fallbacks, 1)
	fallback := p.Fallbacks[0]
	assert.Equal(t, "compress", fallback.Upstream)
	assert.Equal(t, 100*50*4, fallback.Bytes)
	assert.Equal(t, "dot has a kernel for (csr, default) → default: store _mul_scalar0_output as csr", fallback.SuggestedFix)
	assert.GreaterOrEqual(t, p.Bytes.Workspace, fallback.Bytes)
}

func TestResourcesDependOnDispatchMode(t *testing.T) {
	b := netbuild.New(t)
	g := graph.New(b.Op("sgd_mom_update lr=0.1", netbuild.Var("data"), netbuild.Var("grad"), netbuild.Var("mom")))
	options := passtest.WithData(4, 4)
	assert.NotContains(t, passtest.MustBuild(t, g, options).String(), "temp_space")
	options.Storages = map[string]ndarray.Storage{"data": ndarray.RowSparse, "grad": ndarray.RowSparse, "mom": ndarray.RowSparse}
	assert.Contains(t, passtest.MustBuild(t, g, options).String(), "[fcompute_ex, temp_space]")
}
