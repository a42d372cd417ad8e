package graphview

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
)

// Directions lists the arguments of FindNeighbor.
var Directions = []string{"up", "down", "left", "right"}

// FindNeighbor returns the nearest item along an edge up or down from origin, or to its left or right, or nil.
// If origin is nil, it returns the topmost item.
func (sc *Scene) FindNeighbor(origin *Item, direction string) *Item {
	var candidates []*Item
	for _, e := range sc.edges {
		if direction == "up" && origin != nil && origin.contains(e.to) && !origin.contains(e.from) {
			candidates = append(candidates, e.from)
		} else if direction == "down" && origin != nil && origin.contains(e.from) && e.to != origin {
			candidates = append(candidates, e.to)
		}
	}
	for _, it := range sc.Items {
		if origin == nil || direction == "left" && it.bounds.X+it.bounds.Width < origin.bounds.X ||
			direction == "right" && it.bounds.X > origin.bounds.X+origin.bounds.Width {
			candidates = append(candidates, it)
		}
	}
	if candidates = slices.DeleteFunc(candidates, func(it *Item) bool { return it.IsOpen || it.IsTerminal }); len(candidates) == 0 {
		return nil
	}
	computeDistance := func(it *Item) float64 {
		if origin == nil {
			return it.bounds.Y
		}
		return math.Hypot(it.centerX()-origin.centerX(), 3*(it.bounds.Y-origin.bounds.Y))
	}
	return slices.MinFunc(candidates, func(a, b *Item) int { return cmp.Compare(computeDistance(a), computeDistance(b)) })
}

// contains reports whether other is the item or one of its descendants.
func (it *Item) contains(other *Item) bool {
	return other != nil && (other == it || it.contains(other.parent))
}

const maxMatches = 30

// SearchNodes returns up to maxMatches nodes whose name or operator contains query, and the total number of matches.
// Exact names rank first, then the user's operators, then variables and the nodes that passes created.
func (sc *Scene) SearchNodes(query string) (matches []*graph.Node, totalCount int) {
	query = strings.ToLower(strings.TrimSpace(query))
	var byRank [3][]*graph.Node
	sourceNodes := sc.source.Network.SourceGraph().Nodes
	for i, n := range slices.Concat(sourceNodes, sc.outline.Nodes) {
		if i >= len(sourceNodes) && (n.Origin == nil || n.Name == n.Origin.Name) {
			continue // sourceNodes has a node of the same name
		}
		name, rank := strings.ToLower(n.Name), 1
		switch {
		case name == query:
			rank = 0
		case !strings.Contains(name, query) && !strings.Contains(strings.ToLower(model.FormatOperatorName(n)), query):
			continue
		case n.IsVariable() || n.Origin != nil:
			rank = 2
		}
		if totalCount++; len(byRank[rank]) < maxMatches {
			byRank[rank] = append(byRank[rank], n)
		}
	}
	return sliceutil.Take(slices.Concat(byRank[:]...), maxMatches), totalCount
}
