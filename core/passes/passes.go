// Package passes builds a plan from a graph and options, by running the passes of one table in order.
//
// Planning reads no weights and allocates no tensors. This package holds the table, its driver and the passes that
// rewrite the graph. The passes that schedule steps and assign memory are in its internal packages.
package passes

import (
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/dispatch"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes/internal/resources"
	"github.com/glassnet/glassnet/core/plan"
)

type (
	// Options is the input of Build.
	Options = plan.Options
	// Plan is the result of Build.
	Plan = plan.Plan
)

// Build plans a graph. On error it also returns the partial plan, whose Graph and Specs can be displayed.
func Build(g *graph.Graph, options plan.Options) (*plan.Plan, error) {
	p, err := buildWithinBudget(g, options)
	return p.plan, err
}

// Infer runs only shape and dtype inference. The plan has its Variables and Outputs, whose specs may be incomplete.
func Infer(g *graph.Graph, options plan.Options) (*plan.Plan, error) {
	p := newPipeline(g, options, 0)
	return p.plan, p.runThrough("lower")
}

// DescribeFallback describes the storage fallback of a node that was compiled outside a plan.
func DescribeFallback(n *graph.Node, in, out []ndarray.Spec, compiled *dispatch.CompiledOp, device ndarray.Device) plan.Fallback {
	return resources.DescribeFallback(n, in, out, compiled, device)
}

// build runs every pass once. Under a budget, targetPeak is the peak that the memory passes try to reach.
func build(g *graph.Graph, options plan.Options, targetPeak int) (*pipeline, error) {
	p := newPipeline(g, options, targetPeak)
	return p, p.runThrough("")
}

const overBudgetID = "over-budget"

// buildWithinBudget builds with a decreasing target peak until the placed arena, which can exceed the predicted peak,
// fits the budget.
func buildWithinBudget(g *graph.Graph, options plan.Options) (*pipeline, error) {
	const maxAttempts = 4
	budget := resolveSettings(options).Budget
	for attempt, targetPeak := 1, budget; ; attempt++ {
		p, err := build(g, options, targetPeak)
		switch arena := p.plan.Bytes.Arena; {
		case err != nil || budget == 0 || arena <= budget:
			return p, err
		case targetPeak == 0 || p.predictedPeak > targetPeak: // the search cannot lower the peak further
			return p, newOverBudgetError(p.plan)
		case attempt == maxAttempts:
			targetPeak = 0
		default:
			targetPeak = max(p.predictedPeak-(arena-budget)*attempt, 0)
		}
	}
}

func newOverBudgetError(p *plan.Plan) error {
	liveBytes := p.LiveBytes()
	peak := slices.Max(liveBytes)
	return diag.New(overBudgetID, "the budget is %s, and the smallest feasible budget is %s (%d bytes)",
		diag.Bytes(p.Settings.Budget), diag.Bytes(p.Bytes.Arena), p.Bytes.Arena).
		WithNote("the peak is %s, at %s", diag.Bytes(peak), p.Steps[slices.Index(liveBytes, peak)].Node.Name).
		WithHint("raise the budget, or use a smaller batch")
}
