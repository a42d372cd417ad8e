package layout

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const tolerance = 0.05

func newRandomGraph(seed uint64, size int, withFrames bool) Graph {
	r := rand.New(rand.NewPCG(seed, 1))
	var g Graph
	var leaves []int
	parent := NoParent
	for range size {
		for withFrames && parent != NoParent && r.IntN(5) == 0 {
			parent = g.Nodes[parent].Parent
		}
		for withFrames && r.IntN(6) == 0 {
			g.Nodes = append(g.Nodes, Node{Width: 80, Height: 24, Parent: parent})
			parent = len(g.Nodes) - 1
		}
		for range min(len(leaves), r.IntN(4)) {
			from := leaves[len(leaves)-1-r.IntN(min(len(leaves), 2+r.IntN(20)))]
			g.Edges = append(g.Edges, Edge{From: from, To: len(g.Nodes), Output: r.IntN(2), Unrouted: r.IntN(10) == 0})
		}
		leaves = append(leaves, len(g.Nodes))
		g.Nodes = append(g.Nodes, Node{
			Width: float64(40 + r.IntN(160)), Height: float64(20 + r.IntN(60)),
			CaptionWidth: float64(r.IntN(2) * 90), Parent: parent,
		})
	}
	return g
}

func newFlatGraph(count int, edges ...[2]int) Graph {
	var g Graph
	for i := range count {
		g.Nodes = append(g.Nodes, Node{Width: float64(60 + i%3*30), Height: 30, Parent: NoParent})
	}
	for _, e := range edges {
		g.Edges = append(g.Edges, Edge{From: e[0], To: e[1]})
	}
	return g
}

func hasOverlap(a, b Box) bool {
	return a.X+tolerance < b.X+b.Width && b.X+tolerance < a.X+a.Width &&
		a.Y+tolerance < b.Y+b.Height && b.Y+tolerance < a.Y+a.Height
}

func isInside(a, b Box) bool {
	return a.X+tolerance > b.X && a.Y+tolerance > b.Y &&
		a.X+a.Width < b.X+b.Width+tolerance && a.Y+a.Height < b.Y+b.Height+tolerance
}

func centerX(b Box) float64 { return b.X + b.Width/2 }

func TestRandomGraphsSatisfyLayoutInvariants(t *testing.T) {
	for seed := range uint64(200) {
		g := newRandomGraph(seed, int(seed%60), seed%2 == 0)
		d := Draw(g)
		require.Equal(t, d, Draw(g), "seed %d", seed)
		checkBoxes(t, seed, g, d)
		checkRoutes(t, seed, g, d)
	}
}

func checkBoxes(t *testing.T, seed uint64, g Graph, d *Drawing) {
	for i, n := range g.Nodes {
		box, parentBox := d.Boxes[i], Box{0, 0, d.Width, d.Height}
		if n.Parent != NoParent {
			parentBox = d.Boxes[n.Parent]
		}
		require.True(t, isInside(box, parentBox), "seed %d: node %d extends outside its parent", seed, i)
		caption := Box{centerX(box), box.Y + box.Height, n.CaptionWidth, CaptionHeight}
		for j, other := range g.Nodes {
			if j != i && other.Parent == n.Parent &&
				(hasOverlap(box, d.Boxes[j]) || n.CaptionWidth > 0 && hasOverlap(caption, d.Boxes[j])) {
				t.Fatalf("seed %d: nodes %d and %d overlap", seed, i, j)
			}
		}
	}
}

func checkRoutes(t *testing.T, seed uint64, g Graph, d *Drawing) {
	isFrame := map[int]bool{}
	for _, n := range g.Nodes {
		isFrame[n.Parent] = true
	}
	for i, e := range g.Edges {
		from, to, route := d.Boxes[e.From], d.Boxes[e.To], d.Routes[i]
		require.Less(t, from.Y+from.Height, to.Y, "seed %d: edge %d does not go down", seed, i)
		if require.Equal(t, e.Unrouted, route.Unrouted); e.Unrouted {
			continue
		}
		end := route.Points[len(route.Points)-1]
		require.Equal(t, Point{centerX(from), from.Y + from.Height}, route.Points[0])
		require.True(t, isInside(Box{X: end.X, Y: end.Y}, Box{to.X, to.Y, to.Width, 0}),
			"seed %d: edge %d does not end on its target", seed, i)
		for k, p := range route.Points[1:] {
			q := route.Points[k]
			require.Greater(t, p.Y, q.Y, "seed %d: edge %d is not monotonic in y", seed, i)
			segmentBounds := Box{min(p.X, q.X), q.Y, max(p.X, q.X) - min(p.X, q.X), p.Y - q.Y}
			for j, box := range d.Boxes {
				if !isFrame[j] && hasOverlap(segmentBounds, box) {
					t.Fatalf("seed %d: edge %d passes through node %d", seed, i, j)
				}
			}
		}
	}
}

func TestChainsAndLongEdgesAreStraight(t *testing.T) {
	d := Draw(newFlatGraph(7, [2]int{0, 1}, [2]int{1, 2}, [2]int{2, 3}, [2]int{3, 4}, [2]int{4, 5}, [2]int{0, 5}, [2]int{5, 6}))
	for _, i := range []int{1, 2, 3, 6} {
		assert.Len(t, d.Routes[i].Points, 2, "edge %d", i)
	}
	assert.Len(t, d.Routes[5].Points, 4, "one bend out, one line, one bend in")
}

func TestInputIsRankedDirectlyAboveConsumer(t *testing.T) {
	d := Draw(newFlatGraph(5, [2]int{0, 2}, [2]int{2, 3}, [2]int{3, 4}, [2]int{1, 4}))
	assert.Equal(t, d.Boxes[3].Y, d.Boxes[1].Y)
}

func TestExclusiveSubtreeIsRankedNextToConsumer(t *testing.T) {
	d := Draw(newFlatGraph(7, [2]int{0, 1}, [2]int{2, 3}, [2]int{3, 4}, [2]int{4, 5}, [2]int{5, 6}, [2]int{1, 6}))
	assert.Equal(t, d.Boxes[4].Y, d.Boxes[0].Y)
}

func TestSweepsRemoveCrossings(t *testing.T) {
	l := buildHierarchy(newFlatGraph(6, [2]int{0, 3}, [2]int{1, 3}, [2]int{2, 4}, [2]int{0, 5}, [2]int{1, 4})).levels[0]
	l.assignRanks()
	l.insertDummies(maxDummyCount)
	l.initializeOrder()
	require.Equal(t, 3, l.countCrossings())
	l.minimizeCrossings()
	assert.Zero(t, l.countCrossings())
}

func TestDummyCountIsBounded(t *testing.T) {
	const size = 1500
	g := newFlatGraph(size)
	for i := range size - 1 {
		g.Edges = append(g.Edges, Edge{From: i, To: i + 1}, Edge{From: i, To: size - 1, Output: 1})
	}
	d := Draw(g)
	assert.True(t, d.Routes[1].Unrouted, "the longest edge is unrouted")
	assert.False(t, d.Routes[2*(size-20)+1].Unrouted)
}

func TestCacheReusesDrawingOfEqualGraph(t *testing.T) {
	var cache Cache
	first := cache.Draw(newRandomGraph(1, 20, true))
	assert.NotSame(t, first, cache.Draw(newRandomGraph(2, 20, true)))
	assert.Same(t, first, cache.Draw(newRandomGraph(1, 20, true)))
}

func BenchmarkDraw2000(b *testing.B) {
	g := newRandomGraph(1, 2000, false)
	for b.Loop() {
		Draw(g)
	}
}
