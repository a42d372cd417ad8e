package passes

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/netbuild"
)

func TestCheckAddressesRejectsOverlappingBuffers(t *testing.T) {
	b := netbuild.New(t)
	g := graph.New(b.Op("FullyConnected num_hidden=4", b.Op("FullyConnected num_hidden=8", netbuild.Var("data"))))
	settings, err := Preset(MXNetPreset)
	require.NoError(t, err)
	p, err := Build(g, plan.Options{Shapes: map[string]ndarray.Shape{"data": {2, 3}}, Settings: &settings})
	require.NoError(t, err)
	p.Buffers[1].Offset = 0
	assert.ErrorContains(t, checkAddresses(p), "overlap")
}
