package main

import (
	"fmt"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/fixtures"
)

func TestMinimumBudgetPreservesGradients(t *testing.T) {
	flags := []string{getLeNetPath(t, "-symbol.json"), "--shape", "data=64,1,28,28", "--shape", "softmax_label=64", "--train"}
	rejection := runCLI(t, append([]string{"plan", "--budget", "1kB"}, flags...)...)
	minBudget := regexp.MustCompile(`the smallest feasible budget is .* \((\d+) bytes\)`).FindStringSubmatch(rejection.stderr)
	require.NotNil(t, minBudget, rejection.stderr)
	expected, _ := runModel(t, append([]string{"run"}, flags...)...)
	actual, _ := runModel(t, append([]string{"run", "--budget", minBudget[1]}, flags...)...)
	for name := range expected {
		fixtures.RequireClose(t, expected[name], actual[name], 1e-3, name)
	}
	points := runForJSON[[]passes.TradeOffPoint](t, append([]string{"plan", "--tradeoff"}, flags...)...)
	assert.Equal(t, minBudget[1], fmt.Sprint(points[len(points)-1].Arena))
	assert.Less(t, 2*points[len(points)-1].Arena, points[0].Arena)
}

func TestFitFindsLargestBatch(t *testing.T) {
	type fitResult struct {
		Bytes   plan.Bytes
		Batch   int `json:"largest_batch"`
		Outputs []struct{ Shape []int }
	}
	fit := func(flags ...string) fitResult {
		return runForJSON[fitResult](t, append([]string{"plan", getLeNetPath(t, "-symbol.json"), "--shape", "data=1,1,28,28", "--fit", "20MB"}, flags...)...)
	}
	baseline, adam := fit("--train"), fit("--optimizer", "adam")
	assert.LessOrEqual(t, baseline.Bytes.Total, 20_000_000)
	assert.Equal(t, []int{baseline.Batch, 10}, baseline.Outputs[0].Shape)
	assert.Less(t, adam.Batch, baseline.Batch)
	assert.Greater(t, fit("--train", "--dtype", "float16", "--device", "gpu").Batch, baseline.Batch*3/2)
	assert.Contains(t, runCLI(t, "plan", getLeNetPath(t, "-symbol.json"), "--fit", "1GB").stderr, "--fit needs a --shape")
	assert.Contains(t, runCLI(t, "plan", getLeNetPath(t, "-symbol.json"), "--budget", "lots").stderr, `"lots" is not a size`)
}
