package inspector

import (
	"context"
	"encoding/json"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/web/inspector/internal/action"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
	"github.com/glassnet/glassnet/web/inspector/internal/testgraph"
	"github.com/glassnet/glassnet/web/inspector/internal/widgets"
)

func TestScrubberListsLiveBlocks(t *testing.T) {
	p := openPage(t, testgraph.NewPerceptron(t, 2), testgraph.WithTraining)
	p.sendAction("tab", memoryTab)
	assert.Contains(t, p.readText("memory"), "Live at the peak")
	p.sendAction("step", "1")
	assert.Contains(t, p.readText("scrubber"), "at step 2: relu1")
	assert.Contains(t, p.readText("memory"), "relu1_output 512 B relu1_backward")
	p.sendAction("profile", "")
	assert.Regexp(t, `planned [\d.]+ K?i?B measured`, p.readText("memory"))
}

func TestPassesShowTheirDiffAndReasons(t *testing.T) {
	b := testgraph.NewBuilder(t)
	x := b.AddOp("Convolution", "conv", graph.Attrs{"kernel": "(3, 3)", "num_filter": "4"}, b.AddVariable("data", ndarray.Dense, 1, 3, 8, 8))
	p := openPage(t, graph.New(b.AddOp("sin", "wave", nil, x)), testgraph.WithTraining)
	p.changeSetting("layout", "on")
	p.sendAction("tab", passesTab)
	p.sendAction("pass", "layout")
	assert.Contains(t, extractText(p.findCard("data_to_channels_last")), "added")
	assert.Contains(t, extractText(p.findCard("conv")), "rewired")
	p.sendAction("pass", "gradient")
	assert.Contains(t, extractText(p.findCard("conv_backward")), "added")
	assert.NotContains(t, p.readText("graph"), "to channels-last")
	p.sendAction("pass", "sharing")
	p.sendAction("verdict", widgets.RejectedLabel)
	assert.Len(t, p.findElements("passes", "aria-label", widgets.RejectedLabel), p.passes.FindDiff(p.current).RejectedCount())
	assert.Empty(t, p.findElements("passes", "aria-label", widgets.AppliedLabel))
	p.sendAction("tab", logTab)
	assert.Contains(t, p.readText("log"), "data_to_channels_last line 1 data plain → channels-last 768 B")
}

func TestFallbackIsListedOnceAndCounted(t *testing.T) {
	p := openPage(t, testgraph.NewFallback(t, "boom"))
	assert.Contains(t, extractText(p.findCard("boom")), "fallback")
	assert.Contains(t, p.readText("brief"), "Storage fallback at boom — exp has no kernel for csr → default line 3")
	p.sendAction("tab", logTab)
	assert.Regexp(t, "planned, not run yet Sparse from a Suggested fix", p.readText("log"))
	p.sendAction("profile", "")
	require.Len(t, p.findElements("log", "class", "gi-event"), 1)
	assert.Contains(t, p.readText("log"), fmt.Sprint(p.current.Measurement.RunCount+1, " times"))
	assert.Contains(t, p.readText("log"), fmt.Sprint("Misses ", p.Runtime.Cache().Stats().Misses))
	assert.Equal(t, Reveal{diag.Location{File: "cell", Line: 3}}, p.runAction(action.Action{Do: "reveal", Name: "cell", Value: "3"}))
}

func TestProfileShowsSpansAndExportsTrace(t *testing.T) {
	p := openPage(t, testgraph.NewPerceptron(t, 2))
	p.sendAction("tab", profileTab)
	p.sendAction("profile", "")
	assert.Len(t, p.findElements("profile", "class", "gi-span"), 5)
	assert.Len(t, p.findElements("profile", "class", "gi-segment"), 1)
	var trace struct{ TraceEvents []struct{ Name, Ph string } }
	file := p.sendAction("save", "trace").(Download)
	require.NoError(t, json.Unmarshal(file.Content, &trace))
	assert.Equal(t, "net-trace.json", file.Name)
	assert.Equal(t, "fc1", trace.TraceEvents[1].Name)

	p.Graph = testgraph.NewPerceptron(t, 2)
	p.replanGraph()
	assert.Len(t, p.findElements("profile", "data-select", model.HashName("fc1")), 2, "the same plan keeps its profile")
	p.changeSetting("bulk", "off")
	assert.Contains(t, p.readText("profile"), "Run the profile")
	p.sendAction("profile", "")
	assert.Len(t, p.findElements("profile", "class", "gi-segment"), 5)
}

func TestStaleAndCanceledMeasurementsAreNotApplied(t *testing.T) {
	p := openPage(t, testgraph.NewPerceptron(t, 2))
	request, err := p.tryAction(action.Action{Do: "profile"})
	require.NoError(t, err)
	assert.Nil(t, p.sendAction("profile", ""), "one run at a time")
	p.changeSetting("sharing", "off")
	p.ApplyMeasurement(request.(MeasureTask).Run(context.Background(), p.Runtime))
	assert.Nil(t, p.current.Measurement)
	assert.NotNil(t, p.baseline.Measurement)

	request, err = p.tryAction(action.Action{Do: "profile"})
	require.NoError(t, err)
	canceled, cancel := context.WithCancel(context.Background())
	cancel()
	p.ApplyMeasurement(request.(MeasureTask).Run(canceled, p.Runtime))
	p.updateSlots()
	assert.NotEmpty(t, p.readText("notice"))
	assert.NotContains(t, p.slotHTML["figures"], "data-auto", "a canceled run does not restart automatically")
}

func TestCompareFindsTheLargestDifference(t *testing.T) {
	newShiftGraph := func(offset string) *graph.Graph {
		b := testgraph.NewBuilder(t)
		return graph.New(b.AddOp("_plus_scalar", "y", graph.Attrs{"scalar": offset}, b.AddVariable("data", ndarray.Dense, 64)))
	}
	p := openPage(t, newShiftGraph("1"))
	p.sendAction("tab", compareTab)
	assert.Contains(t, p.readText("compare"), "no optimisation")
	p.sendAction("pin", "")
	p.changeSetting("sharing", "off")
	p.sendAction("compare", "")
	assert.Contains(t, p.readText("compare"), "Pinned mxnet preset")
	assert.Contains(t, p.readText("compare"), "Current mxnet preset, sharing off")
	assert.Contains(t, p.readText("compare"), "equal in every element")
	p.Graph = newShiftGraph("1.25")
	p.replanGraph()
	assert.NotContains(t, p.readText("compare"), "equal in every element")
	p.sendAction("compare", "")
	assert.Contains(t, p.readText("compare"), "the largest difference is 0.25")
}
