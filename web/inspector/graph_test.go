package inspector

import (
	"fmt"
	"maps"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/web/inspector/internal/graphview"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
	"github.com/glassnet/glassnet/web/inspector/internal/testgraph"
)

func TestScopesFollowNames(t *testing.T) {
	for name, test := range map[string]struct{ outermost, opened, nested []string }{
		"resnet18":     {[]string{"stage1", "stage2", "stage3", "stage4"}, []string{"stage2"}, []string{"unit1", "unit2"}},
		"inception-bn": {[]string{"3a", "3b", "4e", "5b"}, []string{"3a"}, []string{"1x1", "3x3", "double", "proj"}},
	} {
		p := openPage(t, testgraph.ReadReferenceNet(t, name), testgraph.WithImageInput)
		p.sendAction("fold-all", "")
		assert.Subset(t, slices.Collect(maps.Keys(p.listClosedScopes())), test.outermost, name)
		p.sendAction("fold", p.listClosedScopes()[test.opened[0]])
		var openLabels []string
		for _, it := range p.scene().Items {
			if it.IsOpen {
				openLabels = append(openLabels, it.Scope.Label)
			}
		}
		assert.Subset(t, openLabels, test.nested, "a small scope opens recursively")
		assert.NotContains(t, openLabels, test.outermost[2])
	}
}

func TestSearchOpensScopesAroundMatch(t *testing.T) {
	p := openPage(t, testgraph.NewScopedChain(t, 300))
	require.Len(t, p.listClosedScopes(), 3)
	p.sendAction("search", " BLOCK2_unit3_relu")
	matches := p.findElements("matches", "class", "quiet")
	require.Len(t, matches, 5)
	p.sendAction("select", getAttribute(matches[1], "data-select"))
	assert.Contains(t, extractText(p.findCard("block2_unit3_relu1")), "Activation relu")
	assert.Empty(t, p.slotHTML["matches"])
	p.sendAction("search", "block0_unit1_fc")
	p.sendAction("find", "")
	assert.Equal(t, "block0_unit1_fc0", p.selectedNode().Name)
	p.sendAction("unfold-all", "")
	assert.Len(t, p.findElements("graph", "class", "gi-node"), 301)
}

func TestBackwardNodesShowOnRequest(t *testing.T) {
	p := openPage(t, testgraph.NewPerceptron(t, 2), testgraph.WithTraining)
	assert.NotContains(t, p.readText("graph"), "∇")
	p.sendAction("backward", "")
	assert.Contains(t, extractText(p.findCard("fc2_backward")), "∇ FullyConnected")
	assert.NotEmpty(t, p.findElements("graph", "class", "gi-loose"), "activations are saved for the backward pass")
}

func TestEachColoringMarksCards(t *testing.T) {
	p := openPage(t, testgraph.NewPerceptron(t, 2))
	p.sendAction("tab", graphTab)
	for coloring, expected := range map[string]string{
		graphview.ByMemory: "512 B", graphview.ByBuffer: "buffer 0", graphview.ByDispatch: "gi-grey", graphview.ByTime: "gi-heat", graphview.ByOperator: "gi-blue",
	} {
		p.sendAction("colour", coloring)
		assert.Contains(t, getAttribute(p.findCard("fc1"), "class")+extractText(p.findCard("fc1")), expected, coloring)
	}
	p.sendAction("verbose", "")
	assert.Contains(t, extractText(p.findCard("fc1")), "8×16 · float32 · dense · 512 B")
}

func TestPlanErrorMarksNodeInPartialGraph(t *testing.T) {
	b := testgraph.NewBuilder(t)
	x := b.AddLayer("fc", "relu", b.AddVariable("data", ndarray.Dense, 8, 32))
	unknown, err := graph.NewUnknownOp("Frobnicate", 1).New(graph.Draft{Name: "odd", Inputs: []graph.Value{x}})
	require.NoError(t, err)
	for name, last := range map[string]graph.Value{
		"odd":   unknown.Out(0),
		"clash": b.AddOp("dot", "clash", nil, x, b.AddVariable("other", ndarray.Dense, 3, 3)),
	} {
		p := openPage(t, graph.New(last))
		assert.Contains(t, getAttribute(p.findCard(name), "class"), "gi-alarm")
		assert.Contains(t, extractText(p.findCard("relu")), "8×16")
		assert.Contains(t, p.readText("notice"), name)
		assert.Contains(t, p.readText("map"), "The plan is incomplete")
		for _, tab := range allTabs {
			p.sendAction("tab", tab)
			p.sendAction("select", model.HashName(name))
		}
	}
}

func TestDuplicateNamesGetDistinctKeys(t *testing.T) {
	b := testgraph.NewBuilder(t)
	p := openPage(t, graph.New(b.AddOp("exp", "same", nil, b.AddOp("sin", "same", nil, b.AddVariable("x", ndarray.Dense, 2)))))
	p.sendAction("select", getAttribute(p.findElements("graph", "class", "gi-node")[2], "data-select"))
	assert.Equal(t, "exp", p.selectedNode().Op.Name)
}

func TestLargeGraphsHaveBoundedViews(t *testing.T) {
	b := testgraph.NewBuilder(t)
	x := b.AddVariable("x", ndarray.Dense, 4)
	var branches []graph.Value
	for range 5000 {
		branches = append(branches, b.AddOp("exp", "e", nil, x))
	}
	for name, g := range map[string]*graph.Graph{
		"scoped":       testgraph.NewScopedChain(t, 10_000),
		"unscoped":     testgraph.NewPerceptron(t, 5000),
		"wide":         graph.New(b.AddOp("add_n", "sum", nil, branches...)),
		"many outputs": graph.New(branches...),
	} {
		p := openPage(t, g)
		assert.LessOrEqual(t, len(p.scene().Items), model.MaxScopeBoxes+graphview.MaxTerminals, name)
		p.sendAction("select", p.current.Key(g.Outputs[0].Node))
		for _, p.tab = range allTabs {
			p.epoch++
			p.updateSlots()
		}
		for slot, html := range p.slotHTML {
			assert.Less(t, len(html), 600_000, "%s: %s", name, slot)
		}
	}
}

func TestFusedNodeShowsMembers(t *testing.T) {
	b := testgraph.NewBuilder(t)
	x := b.AddOp("sigmoid", "second", nil, b.AddOp("exp", "first", nil, b.AddVariable("x", ndarray.Dense, 64, 64)))
	p := openPage(t, graph.New(b.AddOp("sum", "total", nil, b.AddOp("sqrt", "third", nil, x))), testgraph.WithDefaultPreset)
	fused := p.findElements("graph", "class", "gi-fused")
	require.Len(t, fused, 1)
	assert.Contains(t, extractText(fused[0]), "exp first sigmoid second sqrt third 64×64 fused")

	p.SelectLocation(diag.Location{File: "cell", Line: 3})
	p.updateSlots()
	assert.Equal(t, getAttribute(fused[0], "data-select"), p.computeHighlights().SelectedItem)
	assert.Contains(t, p.readText("details"), "Executed by exp + sigmoid + sqrt")
	assert.NotContains(t, p.readText("details"), "Memory", "its output is never materialized")
	p.sendAction("select", model.HashName("third"))
	assert.Contains(t, p.readText("details"), "Memory buffer")
	p.sendAction("search", "secon")
	assert.Equal(t, "second sigmoid", p.readText("matches"))
	p.changeSetting("fuse", "off")
	assert.Contains(t, extractText(p.findCard("third")), "sqrt")
}

func TestDominantScopeStartsOpen(t *testing.T) {
	b := testgraph.NewBuilder(t)
	x := b.AddVariable("data", ndarray.Dense, 8, 16)
	for i := range 100 {
		outerScope := "body"
		if i >= 85 {
			outerScope = "head"
		}
		scope := fmt.Sprintf("%s_unit%d_", outerScope, i/5)
		x = b.AddLayer(fmt.Sprint(scope, "fc", i), fmt.Sprint(scope, "relu", i), x)
	}
	scopes := slices.Collect(maps.Keys(openPage(t, graph.New(x)).listClosedScopes()))
	assert.Subset(t, scopes, []string{"unit0", "unit16", "head"})
}

func TestSharedSuffixDoesNotMergeScopes(t *testing.T) {
	b := testgraph.NewBuilder(t)
	x := b.AddOp("tanh", "stem_conv", nil, b.AddVariable("data", ndarray.Dense, 1))
	for i := range 6 {
		x = b.AddOp("tanh", fmt.Sprintf("stage%d_unit%d_conv", i/3, i), nil, x)
	}
	p := openPage(t, graph.New(b.AddOp("tanh", "end", nil, x)))
	p.sendAction("fold-all", "")
	assert.ElementsMatch(t, []string{"stage0", "stage1"}, slices.Collect(maps.Keys(p.listClosedScopes())))
}
