package graphview

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
	"github.com/glassnet/glassnet/web/inspector/internal/widgets"
	"github.com/glassnet/glassnet/web/internal/layout"
)

const (
	// maxItems and maxEdges bound a scene, so that the page pans smoothly.
	maxItems = 2000
	maxEdges = 6000
	// MaxTerminals is the most outputs that a graph can have for them to get boxes.
	MaxTerminals = 16
)

// Source selects the graph to draw.
type Source struct {
	Network *model.Network
	// OnCanvas selects the graph cell's nodes, for editing.
	OnCanvas bool
	// OnPassesTab disables operator colors. PassDiff, if not nil, selects the graph after that pass.
	OnPassesTab bool
	PassDiff    *model.PassDiff
}

func (s Source) selectOutline(showBackward bool) *model.Outline {
	switch w := s.Network; {
	case s.PassDiff != nil:
		return w.Outline(s.PassDiff.Report.Graph, showBackward || s.PassDiff.AddsOnlyBackward)
	case s.OnCanvas:
		return w.Outline(w.Target.Canvas, false)
	case w.Plan.Next != nil:
		return w.Outline(w.Plan.Source, false)
	default:
		return w.Outline(w.Plan.Graph, showBackward)
	}
}

// Scene is a graph after folding, coloring and layout.
type Scene struct {
	Items []*Item

	source  Source
	outline *model.Outline
	specs   graph.Specs
	isFlat  bool

	itemsByKey       map[string]*Item
	nodeItems        []*Item // by index in outline.Nodes
	edges            []edge
	omittedEdgeCount int
	legend           []widgets.LegendEntry
	// focusColor, if set, is the color of the items on which the camera starts.
	focusColor    widgets.Color
	width, height float64
}

// Item is a box of a scene: a node, an open or closed scope, or the terminal of an output.
type Item struct {
	Key                string
	Scope              *model.Scope
	IsOpen, IsTerminal bool

	node   *graph.Node
	parent *Item
	index  int
	// outgoing lists the values on the item's edges, except the edges of saved activations.
	outgoing []graph.Value
	card
	bounds layout.Box
}

// NewScene builds the scene of source. layouts caches layouts across scenes.
func NewScene(source Source, state *State, layouts *layout.Cache) *Scene {
	w := source.Network
	sc := &Scene{
		source: source, outline: source.selectOutline(state.ShowBackward), specs: w.Specs(source.OnCanvas),
		itemsByKey: map[string]*Item{},
	}
	sc.isFlat = len(sc.outline.Nodes) <= maxItems && (state.Folding == Flat || state.Folding == AutoFold && IsFlatByDefault(w))
	sc.addScopeItems(sc.outline.RootScope, nil, state.openScopes)
	sc.addEdges()
	if !source.OnCanvas && len(sc.outline.Outputs) <= MaxTerminals {
		sc.addTerminals()
	}
	cardBuilder{sc, state.Coloring == ByOperator && !source.OnPassesTab, state.ShowEdgeDetails}.buildCards()
	sc.applyColoring(state.Coloring)
	sc.applyLayout(layouts)
	return sc
}

func (sc *Scene) addItem(it *Item) *Item {
	it.index, sc.Items, sc.itemsByKey[it.Key] = len(sc.Items), append(sc.Items, it), it
	return it
}

// addScopeItems adds the nodes and child scopes of an open scope, whose item is parent.
func (sc *Scene) addScopeItems(scope *model.Scope, parent *Item, openScopes map[string]bool) {
	children := scope.Children
	for i := scope.From; i < scope.To; {
		if sc.isFlat || len(children) == 0 || children[0].From != i {
			n := sc.outline.Nodes[i]
			sc.nodeItems = append(sc.nodeItems, sc.addItem(&Item{Key: sc.source.Network.Key(n), node: n, parent: parent}))
			i++
			continue
		}
		child := children[0]
		it := sc.addItem(&Item{Key: child.Key, Scope: child, parent: parent})
		isOpen, isExplicit := openScopes[child.Key]
		isDominant := 3*child.NodeCount() > 2*sc.outline.ForwardCount // folding it would hide most of the graph
		if it.IsOpen = (isOpen || isDominant && !isExplicit) && len(sc.Items) < maxItems; it.IsOpen {
			sc.addScopeItems(child, it, openScopes)
		}
		for len(sc.nodeItems) < child.To {
			sc.nodeItems = append(sc.nodeItems, it)
		}
		i, children = child.To, children[1:]
	}
}

func (sc *Scene) addTerminals() {
	w := sc.source.Network
	for i, v := range sc.outline.Outputs {
		name := v.Name()
		if i < len(w.Plan.Outputs) {
			name = w.Plan.Outputs[i].Name
		}
		terminal := sc.addItem(&Item{Key: w.ValueKey(v), IsTerminal: true, card: newPillCard(name)})
		sc.itemsByKey[terminal.Key] = sc.FindNodeItem(v.Node)
		sc.addEdge(edge{from: sc.FindNodeItem(v.Node), to: terminal, value: v})
	}
}

func (sc *Scene) applyLayout(layouts *layout.Cache) {
	var g layout.Graph
	for _, it := range sc.Items {
		n := layout.Node{Parent: layout.NoParent}
		if n.Width, n.Height, n.CaptionWidth = it.measureCard(); it.parent != nil {
			n.Parent = it.parent.index
		}
		g.Nodes = append(g.Nodes, n)
	}
	for _, e := range sc.edges {
		g.Edges = append(g.Edges, layout.Edge{From: e.from.index, To: e.to.index, Output: e.outputIndex(), Unrouted: e.isSaved})
	}
	drawing := layouts.Draw(g)
	sc.width, sc.height = drawing.Width, drawing.Height
	for i, it := range sc.Items {
		it.bounds = drawing.Boxes[i]
	}
	for i := range sc.edges {
		if sc.edges[i].route = drawing.Routes[i]; drawing.Routes[i].Unrouted {
			sc.width = max(sc.width, computeArcX(drawing.Routes[i]))
		}
	}
}

// FindItem returns the item with a key, or nil.
func (sc *Scene) FindItem(key string) *Item { return sc.itemsByKey[key] }

// FindNodeItem returns the item that shows n or the closed scope that contains it, or nil.
func (sc *Scene) FindNodeItem(n *graph.Node) *Item {
	if i := sc.outline.FindIndex(n); i >= 0 {
		return sc.nodeItems[i]
	}
	return nil
}

// FindSelectedItem returns the item that represents the node or scope with a key, or nil.
func (sc *Scene) FindSelectedItem(key string) *Item {
	if n := sc.source.Network.FindByKey(key, sc.source.OnCanvas); n != nil {
		return sc.FindNodeItem(n)
	}
	return sc.FindItem(key)
}

// ListNodes returns the nodes that an item represents.
func (sc *Scene) ListNodes(it *Item) []*graph.Node {
	switch {
	case it.Scope != nil:
		return sc.outline.Nodes[it.Scope.From:it.Scope.To]
	case it.node != nil:
		return []*graph.Node{it.node}
	}
	return nil
}
