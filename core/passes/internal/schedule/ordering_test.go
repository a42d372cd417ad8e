package schedule_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/passes/internal/passtest"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/netbuild"
)

func TestOrderingSchedulesHighPeakBranchFirst(t *testing.T) {
	b, x := netbuild.New(t), netbuild.Var("data")
	light := b.Op("FullyConnected name=light num_hidden=1000", x)
	heavy := b.Op("FullyConnected name=narrow num_hidden=10", b.Op("FullyConnected name=wide num_hidden=2000", x))
	planConcat := func(inputs ...graph.Value) *plan.Plan {
		return passtest.MustBuild(t, graph.New(b.Op("Concat", inputs...)), passtest.WithData(100, 10))
	}
	assert.Contains(t, passtest.FormatReasons(planConcat(light, heavy), "ordering"), "wide: runs before light")
	assert.Contains(t, passtest.FormatReasons(planConcat(heavy, light), "ordering"), "depth-first order is kept")
	assert.Equal(t, planConcat(heavy, light).Bytes.Intermediate, planConcat(light, heavy).Bytes.Intermediate)
}
