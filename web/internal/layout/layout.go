// Package layout computes a deterministic top-to-bottom layered layout of a directed acyclic graph with Sugiyama's
// method: rank assignment, crossing minimization and coordinate assignment.
//
// A frame is a compound node. Its children are laid out independently, and it is then a single box among its siblings.
package layout

import "slices"

// NoParent is the Parent of a top-level node.
const NoParent = -1

// CaptionHeight is the height reserved below a node with a caption.
const CaptionHeight = 16

// Node is a box to position. For a frame, Width and Height are the size of its title.
type Node struct {
	Width, Height float64
	// CaptionWidth is the width reserved below the box, starting at its center.
	CaptionWidth float64
	// Parent is the index of the enclosing frame, or NoParent.
	Parent int
}

// Edge connects two nodes that are not frames. Edges with the same From and Output share a common route prefix.
type Edge struct {
	From, To, Output int
	// Unrouted only constrains To to a rank below From. The edge gets no dummy vertices and may cross nodes.
	Unrouted bool
}

// Graph lists Nodes in topological order, with each frame directly followed by its descendants.
type Graph struct {
	Nodes []Node
	Edges []Edge
}

// Point is a position. Y grows downward.
type Point struct{ X, Y float64 }

// Box is the bounding box of a node.
type Box struct{ X, Y, Width, Height float64 }

// Route is the polyline of an edge, from the bottom of one box to the top of another. It bends only between ranks. If
// Unrouted, Points holds just the two endpoints, on the right sides of the boxes.
type Route struct {
	Points   []Point
	Unrouted bool
}

// Drawing has a box for each node and a route for each edge.
type Drawing struct {
	Width, Height float64
	Boxes         []Box
	Routes        []Route
}

// Draw lays out g. If the long edges need more than maxDummyCount dummy vertices, the longest become unrouted.
func Draw(g Graph) *Drawing {
	n := buildHierarchy(g)
	for _, l := range slices.Backward(n.levels) {
		l.assignRanks()
		l.insertDummies(maxDummyCount * len(l.links) / max(n.linkCount, 1))
		l.minimizeCrossings()
		l.assignXCoordinates()
		l.computeGeometry()
	}
	return n.buildDrawing()
}

// Cache holds the most recently computed drawings, keyed by graph equality.
type Cache struct{ entries []cacheEntry }

type cacheEntry struct {
	graph   Graph
	drawing *Drawing
}

// Draw is a memoized version of the function Draw. The caller must not modify g or the result afterwards.
func (c *Cache) Draw(g Graph) *Drawing {
	const capacity = 8
	for _, d := range c.entries {
		if slices.Equal(d.graph.Nodes, g.Nodes) && slices.Equal(d.graph.Edges, g.Edges) {
			return d.drawing
		}
	}
	c.entries = slices.Insert(c.entries[:min(len(c.entries), capacity-1)], 0, cacheEntry{g, Draw(g)})
	return c.entries[0].drawing
}
