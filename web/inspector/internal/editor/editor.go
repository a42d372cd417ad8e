// Package editor renders the palette and the node form of the canvas, and translates their actions to graph cell edits.
// Package graphcell validates and applies the edits.
package editor

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/notebook/graphcell"
	"github.com/glassnet/glassnet/notebook/mx"
	"github.com/glassnet/glassnet/web/inspector/internal/action"
	"github.com/glassnet/glassnet/web/inspector/internal/format"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
	"github.com/glassnet/glassnet/web/inspector/internal/widgets"
)

// State is the editor's transient input. It is reset whenever the selection changes.
type State struct {
	// IsAdding shows the palette even though a node or an edge is selected.
	IsAdding bool
	// Filter is the palette's search text.
	Filter string
	// PendingName names the node that an edit is adding or renaming, which is selected once the cell has rerun.
	PendingName string
}

// Editor edits the canvas of Network, which must have one.
type Editor struct {
	widgets.Context
	State     *State
	Selection model.Selection
}

func (e Editor) findNode(key string) *graph.Node { return e.Network.FindByKey(key, true) }

func (e Editor) selectedNode() *graph.Node { return e.findNode(e.Selection.Key) }

// selectedConsumer returns the node that the selected edge enters, or nil if no existing edge is selected.
func (e Editor) selectedConsumer() *graph.Node {
	s, producer := e.Selection, e.selectedNode()
	n := e.findNode(s.ConsumerKey)
	if n != nil && producer != nil && s.Input < len(n.Inputs) && n.Inputs[s.Input] == producer.Out(s.Output) {
		return n
	}
	return nil
}

// AddNode adds an operator after the selected node or on the selected edge. "" means the palette's first entry.
func (e Editor) AddNode(operator string) (graphcell.Edit, error) {
	if operator == "" {
		entries := e.ListPalette()
		if len(entries) == 0 {
			return graphcell.Edit{}, action.Errorf("no operator matches %q", format.ShortenName(e.State.Filter))
		}
		operator = entries[0].Name
	}
	edit := graphcell.Edit{Action: graphcell.Add, Name: generateName(e.Network, operator)}
	if operator != VariableEntry {
		op, err := e.registry().Find(operator)
		if err != nil {
			return graphcell.Edit{}, err
		}
		switch edit.Op = operator; {
		case len(mx.SampleInputs(op)) == 0:
		case e.selectedConsumer() != nil:
			edit.Action, edit.Node, edit.Input = graphcell.Insert, e.selectedConsumer().Name, e.Selection.Input
		case e.selectedNode() != nil:
			edit.From, edit.Output = e.selectedNode().Name, e.Selection.Output
		}
	}
	e.State.PendingName = edit.Name
	return edit, nil
}

// generateName returns an unused name for a new node.
func generateName(w *model.Network, operator string) string {
	conventionalNames := map[string]string{
		VariableEntry: "data", "FullyConnected": "fc1", "Convolution": "conv1", "Activation": "act1", "Pooling": "pool1",
		"BatchNorm": "bn1", "SoftmaxOutput": "softmax",
	}
	name := cmp.Or(conventionalNames[operator], strings.ToLower(strings.TrimLeft(operator, "_"))+"1")
	stem := strings.TrimSuffix(name, "1")
	for suffix := 2; w.FindByName(name) != nil; suffix++ {
		name = stem + strconv.Itoa(suffix)
	}
	return name
}

// ConnectPorts connects outputPort to inputPort, or disconnects inputPort if outputPort is "".
// If inputPort has no index, findFreeInput selects the input.
func (e Editor) ConnectPorts(outputPort, inputPort string) (graphcell.Edit, error) {
	producerKey, outputIndex := model.ParsePort(outputPort)
	consumerKey, inputIndex := model.ParsePort(inputPort)
	producer, consumer := e.findNode(producerKey), e.findNode(consumerKey)
	switch {
	case consumer == nil || producer == nil && outputPort != "":
		return graphcell.Edit{}, action.NewStaleKeyError("node")
	case consumer.IsVariable():
		owner := e.Network.FindImplicitOwner(consumer)
		if owner == nil {
			return graphcell.Edit{}, action.Errorf("%s is a variable, and has no inputs", format.ShortenName(consumer.Name))
		}
		consumer, inputIndex = owner, slices.Index(owner.Inputs, consumer.Out(0))
	case !strings.Contains(inputPort, ":"):
		inputIndex = findFreeInput(consumer)
	}
	if producer == nil {
		return graphcell.Edit{Action: graphcell.Disconnect, Node: consumer.Name, Input: inputIndex}, nil
	}
	return graphcell.Edit{Action: graphcell.Connect, Node: consumer.Name, Input: inputIndex, From: producer.Name, Output: outputIndex}, nil
}

// findFreeInput returns the first unconnected input that is not a parameter, or else a new variadic input, or else 0.
func findFreeInput(n *graph.Node) int {
	for i, name := range n.InputNames() {
		if model.IsImplicitInput(n, i, name) && !model.IsParameterInput(n, i, name) {
			return i
		}
	}
	if n.Op.Variadic {
		return len(n.Inputs)
	}
	return 0
}

// DeleteSelection disconnects the selected edge, or deletes the selected node.
func (e Editor) DeleteSelection() (graphcell.Edit, error) {
	n := e.selectedNode()
	if n == nil {
		return graphcell.Edit{}, action.Errorf("select a node or an edge to delete")
	}
	if consumer := e.selectedConsumer(); consumer != nil {
		return graphcell.Edit{Action: graphcell.Disconnect, Node: consumer.Name, Input: e.Selection.Input}, nil
	}
	return graphcell.Edit{Action: graphcell.Delete, Node: n.Name}, nil
}

// RenameNode renames the node with a key.
func (e Editor) RenameNode(key, name string) (graphcell.Edit, error) {
	n, _, err := e.resolveField(key)
	if err != nil {
		return graphcell.Edit{}, err
	}
	e.State.PendingName = strings.TrimSpace(name)
	return graphcell.Edit{Action: graphcell.Rename, Node: n.Name, Name: e.State.PendingName}, nil
}

// SetAttribute sets the attribute that a form field names.
func (e Editor) SetAttribute(fieldName, value string) (graphcell.Edit, error) {
	n, attribute, err := e.resolveField(fieldName)
	if err != nil {
		return graphcell.Edit{}, err
	}
	fields := e.ListFields(n)
	i := slices.IndexFunc(fields, func(f Field) bool { return f.Name == attribute })
	if i < 0 {
		return graphcell.Edit{}, action.Errorf("%s has no attribute %q", format.ShortenName(n.Name), format.ShortenName(attribute))
	}
	if value = strings.TrimSpace(value); strings.HasPrefix(fields[i].Type, "tuple") {
		value = normalizeTuple(value)
	}
	return graphcell.Edit{Action: graphcell.SetAttrs, Node: n.Name, Attrs: graph.Attrs{attribute: value}}, nil
}

// resolveField parses "KEY" or "KEY:ATTRIBUTE". A field names its node because it sends its value on losing focus,
// when another node may already be selected.
func (e Editor) resolveField(fieldName string) (n *graph.Node, attribute string, err error) {
	key, attribute, _ := strings.Cut(fieldName, ":")
	if n = e.findNode(key); n == nil {
		return nil, "", action.NewStaleKeyError("node")
	}
	return n, attribute, nil
}
