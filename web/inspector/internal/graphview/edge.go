package graphview

import (
	"math"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/web/inspector/internal/format"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
	"github.com/glassnet/glassnet/web/internal/layout"
)

type edge struct {
	from, to *Item
	value    graph.Value
	consumer *graph.Node // nil if to is a terminal
	input    int
	// isSaved marks a forward value that the backward pass consumes.
	isSaved bool
	route   layout.Route
}

// outputIndex distinguishes the edges of one item. All edges from a closed scope share index 0.
func (e edge) outputIndex() int {
	if e.from.Scope != nil {
		return 0
	}
	return e.value.Index
}

func (sc *Scene) addEdges() {
	type edgeKey struct {
		from, to    *Item
		outputIndex int
	}
	o, seen := sc.outline, map[edgeKey]bool{}
	for target, n := range o.Nodes {
		for i, v := range n.Inputs {
			source, isDrawn := o.Indices[v.Node.ID]
			if !isDrawn || sc.nodeItems[source] == sc.nodeItems[target] {
				continue
			}
			e := edge{from: sc.nodeItems[source], to: sc.nodeItems[target], value: v, consumer: n, input: i}
			e.isSaved = source < o.ForwardCount && target >= o.ForwardCount && !slices.Contains(sliceutil.Take(o.Outputs, MaxTerminals), v)
			if key := (edgeKey{e.from, e.to, e.outputIndex()}); !seen[key] && (!e.isSaved || !n.UsesOnlySpec(i)) {
				seen[key] = true
				sc.addEdge(e)
			}
		}
	}
}

func (sc *Scene) addEdge(e edge) {
	if len(sc.edges) == maxEdges {
		sc.omittedEdgeCount++
		return
	}
	if sc.edges = append(sc.edges, e); !e.isSaved && !slices.Contains(e.from.outgoing, e.value) {
		e.from.outgoing = append(e.from.outgoing, e.value)
	}
}

// computeArcX returns the x of the control points of an edge that is drawn as an arc.
// It grows with the arc's height, so nested arcs do not cross.
func computeArcX(r layout.Route) float64 {
	from, to := r.Points[0], r.Points[1]
	return max(from.X, to.X) + 20 + 5*math.Sqrt(to.Y-from.Y)
}

// formatPath returns the SVG path data of the edge and its arrowhead.
func (e edge) formatPath() string {
	points := e.route.Points
	var d strings.Builder
	writeCommand := func(command string, numbers ...float64) {
		for _, x := range numbers {
			d.WriteString(command + format.Pixels(x))
			command = " "
		}
	}
	writeCommand("M", points[0].X, points[0].Y)
	if end := points[1]; e.route.Unrouted {
		arcX := computeArcX(e.route)
		writeCommand("C", arcX, points[0].Y, arcX, end.Y, end.X, end.Y)
		return d.String() + "m5-3.5-5 3.5 5 3.5"
	}
	for i, p := range points[1:] {
		previous, bottom := points[i], p.Y
		if i == len(points)-2 {
			bottom -= 5 // the arrowhead needs a straight segment
		}
		if middle := (previous.Y + bottom) / 2; p.X != previous.X {
			writeCommand("C", previous.X, middle, p.X, middle, p.X, bottom)
		}
		writeCommand("V", p.Y)
	}
	return d.String() + "m-3.5-5 3.5 5 3.5-5"
}

func (sc *Scene) formatEdgeClass(e edge) string {
	class := "gi-edge"
	if e.route.Unrouted {
		class += " gi-loose"
	}
	if model.LookupSpec(sc.specs, e.value).Storage.IsSparse() {
		class += " gi-sparse"
	}
	return class
}

func (sc *Scene) formatEdgeTooltip(e edge) string {
	tooltip := format.ShortenName(e.value.Name()) + ": " + format.FullSpec(model.LookupSpec(sc.specs, e.value))
	if e.isSaved {
		tooltip += ", saved for the backward pass"
	}
	return tooltip
}

func (sc *Scene) countArcs() int {
	count := 0
	for _, e := range sc.edges {
		if e.route.Unrouted {
			count++
		}
	}
	return count
}
