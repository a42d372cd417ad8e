package inspector

import (
	"errors"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/web/inspector/internal/action"
	"github.com/glassnet/glassnet/web/inspector/internal/format"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
	"github.com/glassnet/glassnet/web/inspector/internal/testgraph"
)

func TestFirstScreenShowsGraphAndMemory(t *testing.T) {
	p := openPage(t, testgraph.NewPerceptron(t, 2))
	assert.Len(t, p.findElements("graph", "class", "gi-node"), 6, "weights and the label have no boxes")
	assert.Contains(t, extractText(p.findCard("fc1")), "FullyConnected 16 fc1 weight 16×32 bias 16 8×16")
	assert.NotEmpty(t, p.findElements("map", "class", "gi-block"))
	total := p.findElements("figures", "data-figure", "total")[0]
	assert.Equal(t, strconv.Itoa(p.current.Plan.Bytes.Total), getAttribute(total, "data-amount"))
}

func TestOnlyVisibleChangesAreSent(t *testing.T) {
	p := openPage(t, testgraph.NewPerceptron(t, 2))
	assert.NotContains(t, p.slotHTML, "log")
	assert.Empty(t, p.updateSlots())
	p.SelectLocation(diag.Location{File: "cell", Line: 2})
	assert.Equal(t, []string{"details", "marks"}, p.updateSlots())
	p.Graph = testgraph.NewPerceptron(t, 2)
	assert.Empty(t, p.replanGraph(), "a rerun makes new nodes, and the same HTML")
	p.Resend()
	assert.Equal(t, "frame", p.updateSlots()[0])
}

func TestMetricsShowChangeFromBaseline(t *testing.T) {
	p := openPage(t, testgraph.NewPerceptron(t, 6))
	readArena := func() string { return extractText(p.findElements("figures", "data-figure", "arena")[0]) }
	before := p.current.Plan.Bytes.Arena
	assert.NotContains(t, readArena(), "▲")
	p.changeSetting("sharing", "false")
	increase := "▲ " + diag.Bytes(p.current.Plan.Bytes.Arena-before)
	assert.Contains(t, readArena(), increase)
	assert.Contains(t, p.readText("switches"), "mxnet, changed")

	p.Show(Target{})
	p.replanGraph()
	assert.Contains(t, readArena(), increase, "neither a failed run nor a rerun changes the baseline")
	p.changeSetting("sharing", "true")
	assert.Contains(t, readArena(), "▼")

	p.Graph = testgraph.NewScopedChain(t, 20)
	p.replanGraph()
	assert.NotRegexp(t, "▲|▼|same", readArena(), "an unrelated network has no baseline")
}

func TestSelectionIsSharedWithTheSource(t *testing.T) {
	p := openPage(t, testgraph.NewPerceptron(t, 2))
	assert.Equal(t, Reveal{diag.Location{File: "cell", Line: 3}}, p.sendAction("select", model.HashName("relu1")))
	assert.Contains(t, p.readText("details"), "It reuses, in place, the memory of fc1_output Live until fc2")
	p.SelectLocation(diag.Location{File: "cell", Line: 4})
	assert.Equal(t, "fc2", p.selectedNode().Name, "the operator, not the weights created on its line")
	p.SelectLocation(diag.Location{File: "other", Line: 2})
	p.Graph = testgraph.NewPerceptron(t, 3)
	p.replanGraph()
	assert.Contains(t, p.readText("marks"), "Selected fc2 (FullyConnected)")
	p.sendAction("select", "")
	assert.Empty(t, p.slotHTML["details"])
}

func TestArrowKeysFollowEdges(t *testing.T) {
	b := testgraph.NewBuilder(t)
	x := b.AddVariable("x", ndarray.Dense, 4)
	p := openPage(t, graph.New(b.AddOp("elemwise_add", "sum", nil, b.AddOp("exp", "left", nil, x), b.AddOp("sin", "right", nil, x))))
	var visited []string
	for _, direction := range []string{"down", "down", "right", "left", "down", "down", "up", "up"} {
		p.sendAction("move", direction)
		visited = append(visited, p.selectedNode().Name)
	}
	assert.Equal(t, []string{"x", "left", "right", "left", "sum", "sum", "left", "x"}, visited)
}

func TestInvalidActionsAreRejectedAndShown(t *testing.T) {
	p := openPage(t, testgraph.NewPerceptron(t, 1))
	for _, message := range []string{
		``, `[]`, `{"do":"fly"}`, `{"do":"tab","extra":1}`, `{"do":"tab","value":"Garph"}`, `{"do":"step","value":"99"}`,
		`{"do":"step","value":"-2"}`, `{"do":"select","value":"nobody"}`, `{"do":"select","value":"` + model.HashName("fc1") + `:7"}`,
		`{"do":"switch","name":"sharing","value":"maybe"}`, `{"do":"preset","value":"best"}`, `{"do":"fold","value":"x"}`,
		`{"do":"compare"}`, `{"do":"save","value":"trace"}`, `{"do":"reveal","value":"0"}`, `{"do":"move","value":"in"}`,
		`{"do":"search","value":"` + strings.Repeat("x", action.MaxBytes) + `"}`,
	} {
		request, err := p.Apply([]byte(message))
		require.Error(t, err, format.ShortenName(message))
		assert.Nil(t, request)
		assert.NotEqual(t, "internal", diag.From("", err).ID, format.ShortenName(message))
		p.updateSlots()
		assert.NotEmpty(t, p.readText("notice"))
		p.sendAction("dismiss", "")
		assert.Empty(t, p.readText("notice"))
	}
	p.ShowError(errors.New("out of memory"))
	p.updateSlots()
	assert.Contains(t, p.readText("notice"), "out of memory")
}

func TestEveryTabRendersWithoutNetwork(t *testing.T) {
	p := openPage(t, testgraph.NewPerceptron(t, 1))
	p.Inspector = New()
	for _, tab := range allTabs {
		p.sendAction("tab", tab)
		assert.Equal(t, tab != logTab, strings.Contains(p.readText("notice"), "No network yet"), tab)
	}
}

func FuzzApply(f *testing.F) {
	for _, do := range []string{
		"select", "move", "search", "step", "switch", "fold", "tab", "colour", "backward", "pass", "pin", "more", "save",
		"edit", "choose", "connect", "set", "delete",
	} {
		f.Add(do, "sharing", model.HashName("fc1"), uint8(len(do)))
	}
	g := testgraph.NewPerceptron(f, 2)
	f.Fuzz(func(t *testing.T, do, name, value string, tab uint8) {
		p := openPage(t, g, testgraph.WithTraining)
		p.Show(Target{Plan: p.current.Plan, Canvas: g})
		p.isEditing = true
		p.sendAction("tab", allTabs[int(tab)%len(allTabs)])
		if _, err := p.tryAction(action.Action{Do: do, Name: name, Value: value}); err != nil {
			require.NotEqual(t, "internal", diag.From("", err).ID, err)
		}
		p.updateSlots()
	})
}
