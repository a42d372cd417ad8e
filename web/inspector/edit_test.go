package inspector

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/notebook"
	"github.com/glassnet/glassnet/notebook/graphcell"
	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/web/inspector/internal/action"
	"github.com/glassnet/glassnet/web/inspector/internal/editor"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
	"github.com/glassnet/glassnet/web/inspector/internal/testgraph"
)

// canvasPage is a page whose edits go through a real graph cell.
type canvasPage struct {
	*fakePage
	source string
}

func openCanvas(t *testing.T, source string) *canvasPage {
	c := &canvasPage{fakePage: openPage(t, testgraph.NewPerceptron(t, 1)), source: source}
	c.runCell()
	assert.Nil(t, c.sendAction("edit", ""))
	return c
}

func (c *canvasPage) runCell() {
	interpreter := notebook.New(notebook.Config{Runtime: c.Runtime, Listener: func(o output.Output) {
		if planned, ok := o.(output.PlanEvent); ok {
			target := Target{Plan: planned.Plan, Canvas: planned.Canvas}
			if planned.Err != nil {
				target.Err = planned.Err
			}
			c.Show(target)
		}
	}})
	_ = interpreter.Run(c.t.Context(), notebook.Cell{Source: c.source, File: "cell", Line: 1}) // the PlanEvent carries any error
	c.updateSlots()
}

func (c *canvasPage) applyEdit(do, name, value string) {
	c.t.Helper()
	var err error
	c.source, _, err = graphcell.ApplyEdit(c.source, testgraph.Registry, c.runAction(action.Action{Do: do, Name: name, Value: value}).(Edit).Edit)
	require.NoError(c.t, err)
	c.runCell()
}

func (c *canvasPage) listInputNames(name string) []string {
	var nodes []*graph.Node
	for _, v := range c.findNode(model.HashName(name)).Inputs {
		nodes = append(nodes, v.Node)
	}
	return graph.NamesOf(nodes)
}

func TestCanvasEditsBuildNetwork(t *testing.T) {
	c := openCanvas(t, graphcell.InitialSource)
	c.sendAction("select", model.HashName("data"))
	c.applyEdit("set", model.HashName("data")+":"+graph.ShapeKey, "8 x 20")
	c.sendAction("add", "")
	assert.Contains(t, c.readText("details"), "The new node reads data.")
	c.sendAction("filter", "fully")
	c.applyEdit("choose", "", "")
	require.Equal(t, "fc1", c.selectedNode().Name)
	c.applyEdit("set", model.HashName("fc1")+":num_hidden", "7")
	c.applyEdit("choose", "", "SoftmaxOutput")
	assert.Contains(t, extractText(c.findCard("fc1")), "weight 7×20")

	c.runAction(action.Action{Do: "select", Name: model.HashName("softmax"), Value: model.HashName("fc1")})
	c.applyEdit("choose", "", "Activation")
	c.applyEdit("rename", model.HashName("act1"), "<b>bend")
	assert.Equal(t, "<b>bend", c.selectedNode().Name)
	assert.Equal(t, "<b>bend", c.listInputNames("softmax")[0])
	requireNoActiveContent(t, c.slotHTML["details"])

	c.applyEdit("delete", "", "")
	assert.Equal(t, "fc1", c.listInputNames("softmax")[0], "deletion reconnects the consumer")
	assert.True(t, c.current.IsComplete)
	assert.Equal(t, Undo{Redo: true}, c.sendAction("redo", ""))
	assert.Equal(t, Train{}, c.sendAction("train", ""))
}

func TestConnectSelectsFreeInput(t *testing.T) {
	c := openCanvas(t, graphcell.InitialSource)
	for _, operator := range []string{editor.VariableEntry, "elemwise_add", "FullyConnected"} {
		c.sendAction("select", "")
		c.applyEdit("choose", "", operator)
	}
	c.applyEdit("connect", model.HashName("elemwise_add1_lhs"), model.HashName("data"))
	c.applyEdit("connect", model.HashName("elemwise_add1"), model.HashName("data2"))
	assert.Equal(t, []string{"data", "data2"}, c.listInputNames("elemwise_add1"))

	c.applyEdit("connect", model.HashName("fc1"), model.HashName("data"))
	c.applyEdit("connect", model.HashName("fc1"), model.HashName("elemwise_add1"))
	assert.Equal(t, []string{"elemwise_add1", "fc1_weight", "fc1_bias"}, c.listInputNames("fc1"), "a weight is not a free input")

	c.sendAction("select", model.HashName("fc1"))
	c.applyEdit("choose", "", "Concat")
	c.applyEdit("connect", model.HashName("concat1"), model.HashName("data"))
	assert.Equal(t, []string{"fc1", "data"}, c.listInputNames("concat1"))

	c.sendAction("select", model.HashName("fc1"))
	assert.NotContains(t, extractText(c.findElements("details", "aria-label", "data")[0]), "concat1", "that would be a cycle")
	c.applyEdit("connect", model.HashName("fc1")+":0", "")
	assert.Equal(t, "fc1_data", c.listInputNames("fc1")[0])
	_, err := c.tryAction(action.Action{Do: "connect", Name: model.HashName("data"), Value: model.HashName("fc1")})
	assert.ErrorContains(t, err, "data is a variable")
}

func TestVariableFormSetsStorageType(t *testing.T) {
	c := openCanvas(t, graphcell.InitialSource)
	c.sendAction("select", model.HashName("data"))
	c.applyEdit("choose", "", "exp")
	c.applyEdit("set", model.HashName("data")+":"+graph.StorageKey, "csr")
	assert.Contains(t, extractText(c.findCard("data")), "32×64 csr")
	assert.Contains(t, extractText(c.findCard("exp1")), "fallback")
}

func TestAddedPaletteOperatorsShowTheirForm(t *testing.T) {
	c := openCanvas(t, graphcell.InitialSource)
	assert.Equal(t, editor.VariableEntry, c.newEditor().ListPalette()[0].Name)
	for _, entry := range c.newEditor().ListPalette()[:2*len(editor.CommonEntries)] {
		c.source = graphcell.InitialSource
		c.runCell()
		c.sendAction("select", model.HashName("data"))
		c.applyEdit("choose", "", entry.Name)
		if assert.Empty(t, c.editor.PendingName, "%s was not added: %v", entry.Name, c.current.Target.Err) {
			assert.Len(t, c.findElements("details", "data-do", "set"), len(c.newEditor().ListFields(c.selectedNode())), entry.Name)
		}
	}
}

func TestEditWithoutGraphCellRequestsOne(t *testing.T) {
	p := openPage(t, testgraph.NewPerceptron(t, 1))
	_, err := p.tryAction(action.Action{Do: "delete"})
	require.ErrorContains(t, err, "not being edited")
	assert.Equal(t, MakeEditable{}, p.sendAction("edit", ""))
	p.Show(Target{Plan: p.current.Plan, Canvas: p.Graph})
	p.updateSlots()
	assert.NotEmpty(t, p.findElements("graph", "class", "gi-port"))
}
