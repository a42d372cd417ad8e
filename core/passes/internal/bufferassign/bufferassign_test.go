package bufferassign_test

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/passes/internal/passtest"
	"github.com/glassnet/glassnet/core/passes/internal/verify"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/netbuild"
)

func TestOffsetPlacementIsSmallerThanPools(t *testing.T) {
	b, x := netbuild.New(t), netbuild.Var("data")
	for _, width := range []int{4096, 64, 2048, 2048, 64, 4096, 1024} {
		x = b.Op(fmt.Sprint("FullyConnected num_hidden=", width), x)
	}
	planBytes := func(planner string) plan.Bytes {
		return passtest.MustBuild(t, graph.New(x), passtest.WithSettings(passtest.WithData(64, 64), passtest.NewSettings(t, passes.DefaultPreset, "planner="+planner))).Bytes
	}
	pools, search := planBytes("pools"), planBytes("search")
	assert.Equal(t, search.LowerBound, search.Arena)
	assert.Greater(t, pools.Arena, search.Arena)
	assert.GreaterOrEqual(t, planBytes("greedy").Arena, search.Arena)
}

func TestInPlaceAndSharingReduceBufferCount(t *testing.T) {
	b, x := netbuild.New(t), netbuild.Var("data")
	for range 3 {
		x = b.Op("Activation act_type=relu", b.Op("FullyConnected num_hidden=1000", x))
	}
	for expected, assignments := range map[int][]string{6: {"inplace=off", "sharing=off"}, 3: {"sharing=off"}, 2: nil} {
		p := passtest.MustBuild(t, graph.New(x), passtest.WithSettings(passtest.WithData(8, 1000), passtest.NewSettings(t, passes.MXNetPreset, assignments...)))
		assert.Len(t, p.Buffers, expected)
		assert.Equal(t, expected*8*1000*4, p.Bytes.Intermediate)
	}
	assert.Len(t, passtest.MustBuild(t, graph.New(x), passtest.WithSettings(passtest.WithData(8, 1000), passtest.NewSettings(t, passes.MXNetPreset, "inplace=off"))).Buffers, 2)
}

func TestAddToRejectsResultOfSkippedAddition(t *testing.T) {
	b := netbuild.New(t)
	x := b.Op("FullyConnected num_hidden=3", netbuild.Var("data"))
	shifted := b.Op("elemwise_add", x, netbuild.Var("shift"))
	// The gradient of shifted is a sum, and also the last term of the gradient of x.
	g := graph.New(b.Op("add_n", b.Op("tanh", shifted), b.Op("cos", shifted), b.Op("sin", x)))
	p := passtest.MustBuild(t, g, passtest.WithSettings(passtest.WithGradients(passtest.WithData(2, 3), g, "shift"), passtest.NewSettings(t, passes.MXNetPreset, "lean=on")))
	require.Contains(t, passtest.FormatReasons(p, "addto"), "the term is the result of a skipped addition")

	index := slices.IndexFunc(p.Steps, func(step *plan.Step) bool { return step.Skipped })
	p.Steps[index].Out[0].Request = graph.Add
	require.ErrorContains(t, verify.CheckBufferReads(p), "has request add")
}
