package inspector

import (
	"context"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/web/inspector/internal/analysis"
	"github.com/glassnet/glassnet/web/inspector/internal/budgetview"
	"github.com/glassnet/glassnet/web/inspector/internal/testgraph"
)

func TestEachSavingsStageReproducesItsArena(t *testing.T) {
	p := openPage(t, testgraph.NewPerceptron(t, 6), testgraph.WithTraining)
	p.sendAction("tab", compareTab)
	stages := p.findAnalysis(analysis.Savings).Stages
	require.Len(t, stages, len(analysis.StageDefinitions))
	for _, s := range stages {
		p.sendAction("stage", s.Name)
		assert.Equal(t, s.ArenaBytes, p.current.Plan.Bytes.Arena, s.Name)
		current := p.findElements("compare", "aria-current", "true")
		require.Len(t, current, 1)
		assert.Equal(t, s.Name, extractText(current[0]))
	}
	assert.Equal(t, passes.DefaultSettings(), p.Settings)
	assert.Less(t, stages[len(stages)-1].ArenaBytes, stages[0].ArenaBytes)
}

func withLargeBatch(c *testgraph.Config) {
	c.Options.Shapes = map[string]ndarray.Shape{"data": {4096, 32}}
}

func TestEverySliderPositionIsFeasibleBudget(t *testing.T) {
	p := openPage(t, testgraph.NewPerceptron(t, 8), withLargeBatch, testgraph.WithTraining, testgraph.WithDefaultPreset)
	p.sendAction("tab", budgetTab)
	unlimitedArena, tradeOff := p.current.Plan.Bytes.Arena, p.findAnalysis(analysis.TradeOff)
	c := budgetview.NewCurve(tradeOff.TradeOffPoints)
	for position := c.MinPosition; position < c.MaxPosition; position += 7 {
		p.sendAction("budget", strconv.Itoa(position))
		require.True(t, p.current.IsComplete, p.readText("notice"))
		assert.LessOrEqual(t, p.current.Plan.Bytes.Arena, position*c.BytesPerPosition)
		assert.Equal(t, strconv.Itoa(position), getAttribute(p.findElements("budget", "type", "range")[0], "value"))
	}
	assert.Equal(t, unlimitedArena, p.baseline.Plan.Bytes.Arena, "the baseline precedes the drag")
	assert.Same(t, tradeOff, p.findAnalysis(analysis.TradeOff), "the curve is planned once")

	p.changeSetting("budget", "1")
	assert.Contains(t, p.readText("notice"), "the smallest feasible budget")
	p.sendAction("budget", strconv.Itoa(c.MaxPosition))
	assert.Zero(t, p.Settings.Budget)
	assert.Equal(t, unlimitedArena, p.current.Plan.Bytes.Arena)
}

func TestSearchedPlanReplacesDraft(t *testing.T) {
	p := openPage(t, testgraph.NewPerceptron(t, 8), withLargeBatch, testgraph.WithTraining, testgraph.WithDefaultPreset)
	before := p.current
	p.Options.Quick, p.Settings.Budget = true, before.Plan.Bytes.Arena*3/4
	p.replanGraph()
	assert.Contains(t, p.readText("figures"), "draft")
	task, isPending := p.PendingAnalysis()
	require.True(t, isPending)
	result := task.Run(t.Context())

	p.ApplyAnalysis(result)
	p.updateSlots()
	assert.Same(t, result.SearchedPlan, p.current.Plan)
	assert.Same(t, before, p.baseline, "the baseline is unchanged")
	assert.NotContains(t, p.readText("figures"), "draft")

	p.Settings.Budget = 0
	p.replanGraph()
	p.ApplyAnalysis(result)
	assert.Zero(t, p.current.Plan.Settings.Budget, "a stale result changes nothing")

	canceled, cancel := context.WithCancel(t.Context())
	cancel()
	assert.ErrorIs(t, task.Run(canceled).Err, context.Canceled)
}
