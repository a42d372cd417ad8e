package layout

import (
	"cmp"
	"math"
	"slices"
)

const (
	framePadding = 12
	linkEndGap   = 16
	// The gap between two ranks grows with the widest bend between them, to avoid nearly horizontal edges.
	minRankGap, maxRankGap, bendSlope = 16, 90, 0.16
)

// computeGeometry computes the link endpoints, the y range of each rank and the size of the level's frame.
func (l *level) computeGeometry() {
	low, high := l.computeExtent(func(v *vertex) float64 { return v.x })
	y := 0.0
	var entries []*vertex
	if l.frame != nil {
		low, high, y = low-framePadding, high+framePadding, l.title.Height
		if l.ranks[0][0].kind == entryPort {
			entries = l.ranks[0]
			low = min(low, entries[0].x-l.title.Width) // edges enter to the right of the title
		} else {
			y += framePadding
		}
		high = max(high, low+l.title.Width)
	}
	for _, v := range l.vertices {
		v.x -= low
	}
	bendWidths := make([]float64, len(l.ranks))
	for _, v := range l.vertices {
		v.distributeLinkEnds()
		for _, upper := range v.upperNeighbors {
			bendWidths[v.rank] = max(bendWidths[v.rank], math.Abs(upper.x-v.x))
		}
	}
	for _, k := range l.links {
		if !k.unrouted {
			firstX := k.endX
			if len(k.dummies) > 0 {
				firstX = k.dummies[0].x
			}
			bendWidths[k.from.rank+1] = max(bendWidths[k.from.rank+1], math.Abs(k.startX()-firstX))
			bendWidths[k.to.rank] = max(bendWidths[k.to.rank], math.Abs(k.lastBendX()-k.endX))
		}
	}
	for i, rank := range l.ranks {
		if i > 0 {
			y += math.Round(min(minRankGap+bendWidths[i]*bendSlope, maxRankGap))
		}
		rankHeight := 0.0
		for _, v := range rank {
			rankHeight = max(rankHeight, v.totalHeight)
		}
		l.tops, l.bottoms = append(l.tops, y), append(l.bottoms, y+rankHeight)
		y += rankHeight
	}
	l.width, l.height = high-low, y
	if f := l.frame; f != nil {
		if l.ranks[len(l.ranks)-1][0].kind != exitPort {
			l.height += framePadding
		}
		if f.leftExtent = l.width / 2; len(entries) == 1 {
			f.leftExtent = entries[0].x
		}
		f.width, f.height, f.totalHeight, f.rightExtent = l.width, l.height, l.height, l.width-f.leftExtent
	}
}

// portX returns the x of port in the coordinates of v's level, or v.x if port is nil.
func (v *vertex) portX(port *vertex) float64 {
	if port == nil {
		return v.x
	}
	return v.x - v.leftExtent + port.x
}

func (k *link) startX() float64 { return k.from.portX(k.fromPort) }

// lastBendX returns the x at which the link's final segment starts.
func (k *link) lastBendX() float64 {
	if len(k.dummies) == 0 {
		return k.startX()
	}
	return k.lastVertex(k.dummies).x
}

// distributeLinkEnds spaces the incoming links along the top of v, ordered by lastBendX to avoid crossings.
func (v *vertex) distributeLinkEnds() {
	links := slices.DeleteFunc(slices.Clone(v.in), func(k *link) bool { return k.unrouted })
	slices.SortStableFunc(links, func(a, b *link) int { return cmp.Compare(a.lastBendX(), b.lastBendX()) })
	step := min(linkEndGap, 0.8*v.width/float64(max(len(links), 1)))
	for i, k := range links {
		if k.endX = v.portX(k.toPort); k.toPort == nil {
			k.endX += step * (float64(i) - float64(len(links)-1)/2)
		}
	}
}

func (n *hierarchy) buildDrawing() *Drawing {
	d := &Drawing{Width: n.levels[0].width, Height: n.levels[0].height}
	for i, v := range n.vertices {
		nodeLevel := n.nodeLevels[i]
		box := Box{nodeLevel.origin.X + v.x - v.leftExtent, nodeLevel.origin.Y + nodeLevel.tops[v.rank], v.width, v.height}
		if v.innerLevel != nil {
			v.innerLevel.origin = Point{box.X, box.Y}
		}
		d.Boxes = append(d.Boxes, box)
	}
	for i, e := range n.graph.Edges {
		d.Routes = append(d.Routes, buildRoute(n.edgePaths[i], d.Boxes[e.From], d.Boxes[e.To]))
	}
	return d
}

func buildRoute(path []levelLink, from, to Box) Route {
	if slices.ContainsFunc(path, func(g levelLink) bool { return g.unrouted }) {
		rightMidpoint := func(b Box) Point { return Point{b.X + b.Width, b.Y + b.Height/2} }
		return Route{Points: []Point{rightMidpoint(from), rightMidpoint(to)}, Unrouted: true}
	}
	points := []Point{{from.X + from.Width/2, from.Y + from.Height}}
	for _, g := range path {
		l := g.level
		addPoint := func(x, y float64) { points = appendPoint(points, Point{l.origin.X + x, l.origin.Y + y}) }
		addPoint(g.startX(), l.bottoms[g.from.rank])
		for _, v := range g.dummies {
			addPoint(v.x, l.tops[v.rank])
			addPoint(v.x, l.bottoms[v.rank])
		}
		addPoint(g.endX, l.tops[g.to.rank])
	}
	return Route{Points: points}
}

// appendPoint appends p, merging collinear vertical segments.
func appendPoint(points []Point, p Point) []Point {
	const epsilon = 0.01
	last := len(points) - 1
	if math.Abs(p.X-points[last].X) < epsilon {
		p.X = points[last].X
		if p.Y-points[last].Y < epsilon {
			return points
		}
		if last > 0 && points[last-1].X == p.X {
			return append(points[:last], p)
		}
	}
	return append(points, p)
}
