package passes_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ops"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/passes/internal/passtest"
	"github.com/glassnet/glassnet/internal/netbuild"
)

func TestLayoutKeepsChainChannelsLast(t *testing.T) {
	g := passtest.NewResidualBlock(t)
	assert.Equal(t, 2, passtest.CountOps(passtest.MustBuild(t, g, passtest.WithData(2, 3, 6, 6)), ops.ToChannelsFirstName, ops.ToChannelsLastName))
	training := passtest.WithGradients(passtest.WithData(2, 3, 6, 6), g, "data")
	assert.Equal(t, 3, passtest.CountOps(passtest.MustBuild(t, g, training), ops.ToChannelsFirstName, ops.ToChannelsLastName))

	channelsFirst := passtest.MustBuild(t, g, passtest.WithSettings(passtest.WithData(2, 3, 6, 6), passtest.NewSettings(t, passes.DefaultPreset, "layout=off")))
	assert.Zero(t, passtest.CountOps(channelsFirst, ops.ToChannelsFirstName, ops.ToChannelsLastName))
	assert.Contains(t, passtest.FormatReasons(channelsFirst, "resources"), "for copies in another layout")
	assert.Empty(t, channelsFirst.Fallbacks, "a conversion is not a fallback")
}

func TestLayoutMinimizesConversions(t *testing.T) {
	// Three channels-first inputs are summed before a convolution: converting the sum is cheaper than converting each.
	b := netbuild.New(t)
	sum := b.Op("add_n", netbuild.Var("data"), netbuild.Var("b"), netbuild.Var("c"))
	g := graph.New(b.Op("Convolution kernel=(4,4) num_filter=2", b.Op("relu", sum)))
	assert.Equal(t, 1, passtest.CountOps(passtest.MustBuild(t, g, passtest.WithData(1, 2, 4, 4)), ops.ToChannelsFirstName, ops.ToChannelsLastName))
}
