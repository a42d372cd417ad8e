package passes

import (
	"github.com/glassnet/glassnet/core/passes/internal/verify"
	"github.com/glassnet/glassnet/core/placer"
	"github.com/glassnet/glassnet/core/plan"
)

// check passes the pipeline's fields to a function of package verify.
type check func(p *pipeline) error

func newPlanCheck(checkPlan func(p *plan.Plan) error) check {
	return func(p *pipeline) error { return checkPlan(p.plan) }
}

var (
	graphChecks    = []check{newPlanCheck(verify.CheckTopologicalOrder)}
	scheduleChecks = []check{newPlanCheck(verify.CheckTopologicalOrder), newPlanCheck(verify.CheckAllocations)}
)

func checkGradientSpecs(p *pipeline) error {
	return verify.CheckGradientSpecs(p.plan.Specs, p.gradArguments, getGradients(p.plan.Graph, p.gradArguments))
}

func checkDispatch(p *pipeline) error {
	return verify.CheckDispatch(p.plan, p.annotations.dispatchModes)
}

func checkLayouts(p *pipeline) error { return verify.CheckLayouts(p.plan, p.annotations.layouts) }

// checkAddresses fails if two buffers overlap while both are in use.
func checkAddresses(p *plan.Plan) error {
	uses, err := verify.CollectBufferUses(p)
	if err != nil {
		return err
	}
	intervals := make([]placer.Buffer, len(uses))
	placement := placer.Placement{Offsets: make([]int64, len(uses)), Size: int64(p.Bytes.Arena)}
	for i, use := range uses {
		intervals[i] = placer.Buffer{Lower: use.From, Upper: use.To, Size: int64(use.Buffer.Bytes)}
		placement.Offsets[i] = int64(use.Buffer.Offset)
	}
	return placer.Check(intervals, placement)
}
