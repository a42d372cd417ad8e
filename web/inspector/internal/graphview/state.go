// Package graphview folds, colors, lays out and renders a graph as SVG, and navigates and searches its nodes.
package graphview

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/web/inspector/internal/action"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
)

const (
	// A network of more than maxUnfoldedOperators operators is folded initially.
	maxUnfoldedOperators = 128
	// Opening a scope of up to maxRecursiveOpenNodes nodes also opens the scopes within it.
	maxRecursiveOpenNodes = 24
)

// Folding selects whether scopes are drawn.
type Folding uint8

const (
	// AutoFold is Flat for a small network, and otherwise Folded.
	AutoFold Folding = iota
	// Folded draws scopes, each open or closed.
	Folded
	// Flat draws every node and no scope, if the nodes fit in maxItems.
	Flat
)

// IsFlatByDefault reports whether AutoFold draws every node of w.
func IsFlatByDefault(w *model.Network) bool { return w.OperatorCount <= maxUnfoldedOperators }

// State holds the user's choices for the graph pane.
type State struct {
	Coloring        string
	Folding         Folding
	ShowBackward    bool
	ShowEdgeDetails bool
	Query           string
	// openScopes has an entry for each scope that the user has opened or closed, by key.
	openScopes map[string]bool
}

// NewState returns the initial state.
func NewState() State { return State{Coloring: ByOperator, openScopes: map[string]bool{}} }

// ResetFolding sets Folding, and discards the state of the individual scopes.
func (s *State) ResetFolding(folding Folding) { s.Folding, s.openScopes = folding, map[string]bool{} }

// ToggleScope opens or closes the scope of sc that has the given key.
func (s *State) ToggleScope(sc *Scene, key string) error {
	it := sc.FindItem(key)
	switch {
	case it == nil || it.Scope == nil:
		return action.NewStaleKeyError("scope")
	case !it.IsOpen && len(sc.Items)+it.Scope.BoxCount() > maxItems:
		return action.Errorf("at most %d boxes can be drawn at once", maxItems).WithHint("fold another scope first")
	}
	if s.openScopes[key] = !it.IsOpen; !it.IsOpen && it.Scope.NodeCount() <= maxRecursiveOpenNodes {
		s.openRecursively(it.Scope.Children)
	}
	return nil
}

func (s *State) openRecursively(scopes []*model.Scope) {
	for _, scope := range scopes {
		s.openScopes[scope.Key] = true
		s.openRecursively(scope.Children)
	}
}

// RevealNode opens the scopes of sc that hide n, and reports whether there were any.
func (s *State) RevealNode(sc *Scene, n *graph.Node) bool {
	if it := sc.FindNodeItem(n); it == nil || it.Scope == nil {
		return false
	}
	if len(sc.Items) > maxItems/2 {
		clear(s.openScopes)
	}
	for _, scope := range sc.outline.RootScope.FindPath(sc.outline.FindIndex(n)) {
		s.openScopes[scope.Key] = true
	}
	return true
}
