package layout

import "slices"

type vertexKind uint8

const (
	nodeVertex  vertexKind = iota // a node of the input graph
	entryPort                     // where an edge enters the top of a frame
	exitPort                      // where an edge leaves the bottom of a frame
	dummyVertex                   // a long edge's position in an intermediate rank
)

// vertex is an element of a rank: a node, a port or a dummy.
type vertex struct {
	kind vertexKind
	// leftExtent and rightExtent are measured from x. totalHeight includes the caption.
	leftExtent, rightExtent, totalHeight float64
	width, height                        float64
	innerLevel                           *level // nil unless the vertex is a frame

	in, out                        []*link
	upperNeighbors, lowerNeighbors []*vertex // in the adjacent ranks
	rank, pos                      int
	id                             int // index in level.vertices
	x                              float64
}

// valueID identifies the node output at which an edge starts.
type valueID struct{ node, output int }

// link is the part of one or more edges that lies in one level.
type link struct {
	from, to *vertex
	value    valueID
	unrouted bool
	// fromPort and toPort continue the link inside from and to, if those are frames.
	fromPort, toPort *vertex
	dummies          []*vertex
	endX             float64 // x coordinate at the target vertex
}

// level is the subgraph inside one frame, or the top-level graph.
type level struct {
	frame      *vertex
	title      Node
	parent     *level
	depth      int
	vertices   []*vertex
	links      []*link
	ports      map[portKey]*vertex
	linksByKey map[linkKey]*link

	ranks         [][]*vertex
	tops, bottoms []float64
	width, height float64
	origin        Point
}

type portKey struct {
	kind  vertexKind
	value valueID
}

type linkKey struct {
	from, to *vertex
	value    valueID
	unrouted bool
}

// hierarchy is a graph split into levels. Each level follows its parent in levels.
type hierarchy struct {
	graph      Graph
	levels     []*level
	vertices   []*vertex
	nodeLevels []*level
	edgePaths  [][]levelLink // indexed like graph.Edges
	linkCount  int
}

type levelLink struct {
	*link
	level *level
}

func buildHierarchy(g Graph) *hierarchy {
	n := &hierarchy{graph: g}
	top := n.addLevel(&level{})
	for _, node := range g.Nodes {
		nodeLevel := top
		if node.Parent != NoParent {
			frame, outer := n.vertices[node.Parent], n.nodeLevels[node.Parent]
			if frame.innerLevel == nil {
				frame.innerLevel = n.addLevel(&level{
					frame: frame, title: g.Nodes[node.Parent], parent: outer, depth: outer.depth + 1,
				})
			}
			nodeLevel = frame.innerLevel
		}
		v := nodeLevel.addVertex(&vertex{
			width: node.Width, height: node.Height, totalHeight: node.Height, leftExtent: node.Width / 2,
		})
		if v.rightExtent = max(v.leftExtent, node.CaptionWidth); node.CaptionWidth > 0 {
			v.totalHeight += CaptionHeight
		}
		n.vertices, n.nodeLevels = append(n.vertices, v), append(n.nodeLevels, nodeLevel)
	}
	for _, e := range g.Edges {
		n.edgePaths = append(n.edgePaths, n.splitEdge(e))
	}
	for _, l := range n.levels {
		n.linkCount += len(l.links)
	}
	return n
}

func (n *hierarchy) addLevel(l *level) *level {
	l.ports, l.linksByKey = map[portKey]*vertex{}, map[linkKey]*link{}
	n.levels = append(n.levels, l)
	return l
}

// splitEdge splits e into one link per level that it traverses, adding a port at each frame boundary.
func (n *hierarchy) splitEdge(e Edge) []levelLink {
	var out, in []levelLink
	var fromPort, toPort *vertex
	edgeValue := valueID{e.From, e.Output}
	from, to, source, target := n.vertices[e.From], n.vertices[e.To], n.nodeLevels[e.From], n.nodeLevels[e.To]
	for source != target {
		if source.depth >= target.depth {
			if !e.Unrouted {
				port := source.getOrAddPort(exitPort, edgeValue)
				out = append(out, source.getOrAddLink(link{from: from, to: port, value: edgeValue, fromPort: fromPort}))
				fromPort = port
			}
			from, source = source.frame, source.parent
			continue
		}
		if !e.Unrouted {
			port := target.getOrAddPort(entryPort, edgeValue)
			in = append(in, target.getOrAddLink(link{from: port, to: to, value: edgeValue, toPort: toPort}))
			toPort = port
		}
		to, target = target.frame, target.parent
	}
	slices.Reverse(in)
	middle := source.getOrAddLink(link{
		from: from, to: to, value: edgeValue, unrouted: e.Unrouted, fromPort: fromPort, toPort: toPort,
	})
	return slices.Concat(out, []levelLink{middle}, in)
}

func (l *level) addVertex(v *vertex) *vertex {
	v.id = len(l.vertices)
	l.vertices = append(l.vertices, v)
	return v
}

func (l *level) getOrAddPort(k vertexKind, edgeValue valueID) *vertex {
	key := portKey{k, edgeValue}
	if l.ports[key] == nil {
		l.ports[key] = l.addVertex(&vertex{kind: k})
	}
	return l.ports[key]
}

func (l *level) getOrAddLink(k link) levelLink {
	key := linkKey{k.from, k.to, k.value, k.unrouted}
	if l.linksByKey[key] == nil {
		l.linksByKey[key], l.links = &k, append(l.links, &k)
		k.from.out, k.to.in = append(k.from.out, &k), append(k.to.in, &k)
	}
	return levelLink{l.linksByKey[key], l}
}
