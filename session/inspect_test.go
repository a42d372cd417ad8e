package session

import (
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const networkSource = `net = mx.sym.var("data")
for i in range(4):
    net = mx.sym.FullyConnected(net, num_hidden=64, name="fc" + str(i))
plan = mx.plan(net, data=(mx.slider("batch", 32, 1, 64), 64))`

func (p *fakePage) setSwitch(name, value string) {
	p.sendAction(jsonObject{"do": "switch", "name": name, "value": value})
}

func TestSettingChangeEditsSourceAndRerunsFastCells(t *testing.T) {
	p := startSessionAndRun(t, "import mxnet as mx", networkSource, "plan")
	total, planOutput := p.readMetric("total"), p.getOutputText(3)
	p.setSwitch("sharing", "off")
	assert.Equal(t, "import mxnet as mx\nmx.passes(sharing=False)", p.sources[1])
	unsharedTotal := p.readMetric("total")
	assert.Greater(t, unsharedTotal, total, "before any cell has run again")
	p.waitUntilIdle()
	assert.Equal(t, unsharedTotal, p.readMetric("total"))
	assert.NotEqual(t, planOutput, p.getOutputText(3))
	assert.Empty(t, p.listStaleCells())
}

func TestSettingChangeReplansWhileCellRuns(t *testing.T) {
	p := startSession(t, Config{}, networkSource, "n = 0\n"+infiniteLoopSource)
	p.runCells(1)
	total := p.readMetric("total")
	p.startInfiniteLoop(2)
	p.setSwitch("sharing", "off")
	assert.Greater(t, p.readMetric("total"), total)
	p.setSwitch("sharing", "on")
	assert.Equal(t, total, p.readMetric("total"))
	assert.Equal(t, stateRunning, p.statuses[2].State)
}

func TestSettingChangeEditsPassesCallBeforePlan(t *testing.T) {
	p := startSessionAndRun(t, "mx.passes(inplace=False)\n"+networkSource+"\nmx.passes(bulk_train=False)")
	p.setSwitch("sharing", "off")
	assert.True(t, strings.HasPrefix(p.sources[1], "mx.passes(inplace=False, sharing=False)\n"), p.sources[1])
}

func TestOutOfOrderRunUsesSettingsAtCellPosition(t *testing.T) {
	p := startSessionAndRun(t, networkSource, "mx.passes(sharing=False)")
	total := p.readMetric("total")
	p.runCells(1)
	assert.Equal(t, total, p.readMetric("total"))
}

func TestInspectorTargetFollowsRunsAndCursor(t *testing.T) {
	p := startSessionAndRun(t, networkSource, "mx.plan(net, data=(1, 64))", "0")
	assert.True(t, p.statuses[1].Inspected, "the first plan of a batch is inspected")
	p.runCells(2)
	assert.True(t, p.statuses[2].Inspected)
	p.mustRequest(jsonObject{"type": "cursor", "cell": 3, "line": 1})
	assert.True(t, p.statuses[2].Inspected)
	p.mustRequest(jsonObject{"type": "cursor", "cell": 1, "line": 3})
	assert.True(t, p.statuses[1].Inspected)
	assert.Contains(t, p.fragments["details"], "fc3")
}

func TestSliderEditsAndRerunsCell(t *testing.T) {
	p := startSessionAndRun(t, networkSource)
	arena := p.readMetric("arena")
	p.mustRequest(jsonObject{"type": "control", "cell": 1, "label": "batch", "value": "64"})
	p.waitUntilIdle()
	assert.Contains(t, p.sources[1], `mx.slider("batch", 64, 1, 64)`)
	assert.Greater(t, p.readMetric("arena"), arena)
}

func TestFallbackIsLoggedInCellOutput(t *testing.T) {
	p := startSessionAndRun(t, "a = mx.nd.ones((2, 2)).tostype('csr')\nb = mx.nd.exp(a)")
	assert.Contains(t, p.getOutputText(1), "cell 1:2")
	assert.Contains(t, p.getOutputText(1), "fallback")
}

func TestProfileRunsAsJob(t *testing.T) {
	p := startSessionAndRun(t, networkSource)
	require.Negative(t, p.readMetric("time"))
	p.sendAction(jsonObject{"do": "profile"})
	p.waitUntilIdle()
	assert.Positive(t, p.readMetric("time"))
}

const graphCellSource = `data = mx.sym.Variable("data", shape=(2, 3))
fc = mx.sym.FullyConnected(data, num_hidden=4, name="fc")
exe = fc.simple_bind(mx.cpu())`

func TestUndoTreatsManualEditAsSeparateStep(t *testing.T) {
	p := startSessionAndRun(t, graphCellSource)
	p.sendAction(jsonObject{"do": "edit"})
	p.mustRequest(jsonObject{"type": "cursor", "cell": 1, "line": 2})
	p.sendAction(jsonObject{"do": "choose", "value": "relu"})
	p.waitUntilIdle()
	added := p.sources[1]
	require.Contains(t, added, "relu(fc")
	typed := added + "\n# typed"
	p.setCells(typed)
	for _, step := range [][2]string{{"undo", added}, {"undo", graphCellSource}, {"undo", graphCellSource}, {"redo", added}, {"redo", typed}} {
		p.sendAction(jsonObject{"do": step[0]})
		p.waitUntilIdle()
		assert.Equal(t, step[1], p.sources[1])
	}
}

func TestPeerSessionBenchmarksInspectedPlan(t *testing.T) {
	p := startSessionAndRun(t, "mx.passes()\nwidth = 8\nmx.nd.save('once', [])", `net = mx.sym.tanh(mx.sym.exp(mx.sym.var("x")))
mx.plan(net, x=(1, 1))
mx.plan(net, x=(width, width))
width = 0`)
	p.sendAction(jsonObject{"do": "tab", "value": "Profile"})
	p.sendAction(jsonObject{"do": "race"})
	p.waitUntil(func() bool { return len(p.otherMessages) > 0 })
	p.waitUntilIdle()
	assert.Contains(t, p.fragments["profile"], "Timing the browser engine")

	peer := startSession(t, Config{})
	peer.mustRequest(p.otherMessages[0])
	peer.waitUntil(func() bool { return len(peer.otherMessages) > 0 })
	timingReply := peer.otherMessages[0]
	assert.EqualValues(t, p.readMetric("flops"), timingReply["timing"].(jsonObject)["flops"])
	_, err := peer.files.Open("once")
	require.Error(t, err, "a benchmark writes no files")

	p.mustRequest(timingReply)
	assert.Contains(t, p.fragments["profile"], "On both engines")

	p.sendAction(jsonObject{"do": "race"})
	p.waitUntil(func() bool { return len(p.otherMessages) > 1 })
	p.mustRequest(jsonObject{"type": "timed", "error": "peer terminated"})
	assert.Contains(t, p.fragments["notice"], "peer terminated")
}

func TestAnalysisCompletesWhileCellRuns(t *testing.T) {
	p := startSessionAndRun(t, `mx.passes()
net = mx.sym.var("x")
for i in range(8):
    net = mx.sym.tanh(mx.sym.FullyConnected(net, num_hidden=16))
mx.plan(net, train=True, x=(4096, 16))`, "0")
	unconstrainedArena := p.readMetric("arena")
	p.setCells(p.sources[1], "while True:\n    pass")
	p.startCells(2)
	p.sendAction(jsonObject{"do": "tab", "value": "Budget"})
	p.waitUntil(func() bool { return strings.Contains(p.fragments["budget"], `type="range"`) })

	p.sendAction(jsonObject{"do": "budget", "value": "0"})
	assert.Regexp(t, `mx.passes\(budget="\d+KiB"\)`, p.sources[1])
	p.waitUntil(func() bool { return !strings.Contains(p.fragments["figures"], "draft") })
	assert.Less(t, p.readMetric("arena"), unconstrainedArena)
	assert.True(t, p.busy)
}

func TestRerunDoesNotOverwriteNewerSettings(t *testing.T) {
	// gate blocks the rerun triggered by the first setting change until the second is applied.
	const source = `mx.passes()
mx.nd.load("gate")
net = mx.sym.var("x")
for i in range(8):
    net = mx.sym.FullyConnected(net, num_hidden=16)
print(mx.plan(net, x=(8, 16)).bytes.arena)`
	gate := make(chan struct{}, 1)
	p := startSession(t, Config{}, "mx.nd.save('gate', [])", source)
	p.files.gate = gate
	gate <- struct{}{}
	p.runCells(1, 2)
	sharedArena := p.readMetric("arena")

	p.sendAction(jsonObject{"do": "switch", "name": "sharing", "value": "off"})
	require.Greater(t, p.readMetric("arena"), sharedArena)
	p.sendAction(jsonObject{"do": "switch", "name": "sharing", "value": "on"})
	close(gate)
	p.waitUntil(func() bool {
		require.Equal(t, sharedArena, p.readMetric("arena"))
		return !p.busy
	})
	assert.Empty(t, p.listStaleCells())
	assert.Equal(t, strconv.Itoa(sharedArena), p.getOutputText(2))
}
