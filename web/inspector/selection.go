package inspector

import (
	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/web/inspector/internal/action"
	"github.com/glassnet/glassnet/web/inspector/internal/editor"
	"github.com/glassnet/glassnet/web/inspector/internal/format"
	"github.com/glassnet/glassnet/web/inspector/internal/frame"
	"github.com/glassnet/glassnet/web/inspector/internal/graphview"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
)

// SelectLocation selects the last operator on a source line, or else its first variable. It ignores a line without nodes.
func (in *Inspector) SelectLocation(location diag.Location) {
	isOnLine := func(n *graph.Node) bool {
		return n != nil && location.Line > 0 && n.Location.Line == location.Line && n.Location.File == location.File
	}
	if isOnLine(in.selectedNode()) {
		return
	}
	var match *graph.Node
	for _, n := range in.current.SourceGraph().Nodes {
		if isOnLine(n) && (match == nil || !n.IsVariable()) {
			match = n
		}
	}
	if match != nil {
		in.setSelection(model.Selection{Key: in.current.Key(match)})
	}
}

func (in *Inspector) findNode(key string) *graph.Node {
	return in.current.FindByKey(key, in.isOnCanvas())
}

func (in *Inspector) selectedNode() *graph.Node { return in.findNode(in.selection.Key) }

// selectPort selects an output or a scope, or the edge to inputPort if that is not "". An empty outputPort deselects.
func (in *Inspector) selectPort(outputPort, inputPort string) (Request, error) {
	var s model.Selection
	s.Key, s.Output = model.ParsePort(outputPort)
	s.ConsumerKey, s.Input = model.ParsePort(inputPort)
	n, consumer := in.findNode(s.Key), in.findNode(s.ConsumerKey)
	switch {
	case n == nil && s.Key != "" && in.scene().FindItem(s.Key) == nil:
		return nil, action.NewStaleKeyError("node")
	case n != nil && s.Output >= n.NumOutputs(), s.ConsumerKey != "" && (consumer == nil || s.Input >= len(consumer.Inputs)):
		return nil, action.NewStaleKeyError("edge")
	}
	in.setSelection(s)
	if n == nil || n.Location.Line == 0 {
		return nil, nil
	}
	return Reveal{n.Location}, nil
}

// setSelection also ends a search or an edit in progress, and opens the scopes that hide the selected node.
func (in *Inspector) setSelection(s model.Selection) {
	in.selection, in.graph.Query, in.editor = s, "", editor.State{}
	if n := in.selectedNode(); n != nil && in.graph.RevealNode(in.scene(), n) {
		in.epoch++
	}
}

func (in *Inspector) moveSelection(a action.Action) (Request, error) {
	if err := a.CheckChoice(graphview.Directions); err != nil {
		return nil, err
	}
	sc := in.scene()
	if neighbor := sc.FindNeighbor(sc.FindSelectedItem(in.selection.Key), a.Value); neighbor != nil {
		return in.selectPort(neighbor.Key, "")
	}
	return nil, nil
}

func (in *Inspector) selectBestMatch() (Request, error) {
	query := in.graph.Query
	matches, _ := in.scene().SearchNodes(query)
	if in.graph.Query = ""; len(matches) == 0 {
		return nil, action.Errorf("no name or operator contains %q", format.ShortenName(query))
	}
	return in.selectPort(in.current.Key(matches[0]), "")
}

func (in *Inspector) computeHighlights() frame.Highlights {
	w, s := in.current, in.selection
	h := frame.Highlights{Selected: model.FormatPort(s.Key, s.Output), Consumer: model.FormatPort(s.ConsumerKey, s.Input)}
	if n := in.selectedNode(); n != nil && w.FindExecutingNode(n) != n {
		h.Selected += " " + w.Key(w.FindExecutingNode(n))
	}
	if it := in.scene().FindSelectedItem(s.Key); it != nil {
		h.SelectedItem = it.Key
	}
	if w.IsComplete && len(w.Timeline().Steps) > 0 {
		steps, column := w.Timeline().Steps, in.memory.FindColumn(w.Timeline())
		h.Cursor = format.Percent(format.Ratio(column, len(steps))) + " " + format.Percent(format.Ratio(1, len(steps)))
		if it := in.scene().FindNodeItem(steps[column].Node); it != nil && in.memory.HasColumn {
			h.RunningItem = it.Key
		}
	}
	return h
}
