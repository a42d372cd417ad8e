package passes

import (
	"context"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/passes/internal/microbatch"
	"github.com/glassnet/glassnet/core/plan"
)

// Comparison is one row of MXNet's table of memory costs.
type Comparison struct {
	Name  string     `json:"name"`
	Bytes plan.Bytes `json:"bytes"`
}

// Compare plans a graph with no optimisation, inplace, sharing and both, and then with both and no gradients. It
// ignores the budget, and takes all other settings from options.
func Compare(g *graph.Graph, options plan.Options) ([]Comparison, error) {
	baseSettings := resolveSettings(options)
	baseSettings.Budget = 0
	var rows []Comparison
	for _, row := range []struct {
		name                          string
		inPlace, sharing, forwardOnly bool
	}{
		{name: "no optimisation"},
		{name: "inplace", inPlace: true},
		{name: "sharing", sharing: true},
		{name: "both", inPlace: true, sharing: true},
		{name: "forward only", inPlace: true, sharing: true, forwardOnly: true},
	} {
		settings := baseSettings
		settings.InPlace, settings.Sharing, options.Settings = row.inPlace, row.sharing, &settings
		if row.forwardOnly {
			options.Grads, options.Optimizer = nil, ""
		}
		p, err := Build(g, options)
		if err != nil {
			return nil, err
		}
		rows = append(rows, Comparison{row.name, p.Bytes})
	}
	return rows, nil
}

// TradeOffPoint is the arena size and the estimated time under one budget.
type TradeOffPoint struct {
	// Budget is 0 for no limit.
	Budget int `json:"budget"`
	Arena  int `json:"arena"`
	// Time is relative to the plan with no budget.
	Time float64 `json:"time"`
}

// ComputeTradeOff plans with no budget, with the smallest feasible budget, and with up to intermediateCount evenly
// spaced budgets between them. The points are in order of decreasing arena size.
func ComputeTradeOff(ctx context.Context, g *graph.Graph, options plan.Options, intermediateCount int) ([]TradeOffPoint, error) {
	settings := resolveSettings(options)
	settings.Budget, options.Settings, options.Context = 0, &settings, ctx
	unlimited, err := build(g, options, 0)
	if err != nil {
		return nil, err
	}
	settings.Budget = 1
	smallest, err := build(g, options, 0)
	if err != nil {
		return nil, err
	}
	minArena, maxArena, baseCost := smallest.plan.Bytes.Arena, unlimited.plan.Bytes.Arena, max(estimateCost(unlimited), 1)
	points := []TradeOffPoint{{Arena: maxArena, Time: 1}}
	for i := intermediateCount; i >= 0; i-- {
		settings.Budget = minArena + (maxArena-minArena)/(intermediateCount+1)*i
		if settings.Budget >= points[len(points)-1].Arena {
			continue
		}
		p := smallest
		if i > 0 {
			if p, err = buildWithinBudget(g, options); err != nil {
				return nil, err
			}
		}
		points = append(points, TradeOffPoint{settings.Budget, p.plan.Bytes.Arena, float64(estimateCost(p)) / float64(baseCost)})
	}
	return points, nil
}

func estimateCost(p *pipeline) int {
	s := p.getSchedule()
	return s.SumCost() + microbatch.SumOverhead(s)
}
