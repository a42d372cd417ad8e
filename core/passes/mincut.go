package passes

import (
	"math"
	"slices"
)

// flowNetwork computes a minimum cut between sourceVertex and sinkVertex, by Dinic's algorithm.
type flowNetwork struct {
	edges    []flowEdge // edge i^1 is the reverse of edge i
	outEdges [][]int
}

type flowEdge struct{ to, capacity int }

const (
	sourceVertex = iota
	sinkVertex

	infiniteCapacity = math.MaxInt / 2
)

func newFlowNetwork() *flowNetwork { return &flowNetwork{outEdges: make([][]int, 2)} }

func (c *flowNetwork) addVertex() int {
	c.outEdges = append(c.outEdges, nil)
	return len(c.outEdges) - 1
}

func (c *flowNetwork) addEdge(from, to, capacity int) {
	c.outEdges[from], c.outEdges[to] = append(c.outEdges[from], len(c.edges)), append(c.outEdges[to], len(c.edges)+1)
	c.edges = append(c.edges, flowEdge{to, capacity}, flowEdge{from, 0})
}

// addHyperedge adds cost to every cut that separates any two of vertices.
func (c *flowNetwork) addHyperedge(vertices []int, cost int) {
	if slices.Max(vertices) <= sinkVertex {
		return // all vertices are terminals, so every cut has the same cost
	}
	entry, exit := c.addVertex(), c.addVertex()
	c.addEdge(entry, exit, cost)
	for _, v := range vertices {
		c.addEdge(v, entry, infiniteCapacity)
		c.addEdge(exit, v, infiniteCapacity)
	}
}

// computeMinCut reports for each vertex whether it is on the source side of the minimum cut nearest to the source.
func (c *flowNetwork) computeMinCut() []bool {
	for {
		levels := c.computeLevels()
		if levels[sinkVertex] == 0 {
			isSourceSide := make([]bool, len(levels))
			for v, level := range levels {
				isSourceSide[v] = level > 0
			}
			return isSourceSide
		}
		c.pushFlow(sourceVertex, infiniteCapacity, levels, make([]int, len(levels)))
	}
}

// computeLevels returns each vertex's distance from the source in the residual graph, plus one, or 0 if unreachable.
func (c *flowNetwork) computeLevels() []int {
	levels := make([]int, len(c.outEdges))
	levels[sourceVertex] = 1
	for queue := []int{sourceVertex}; len(queue) > 0; queue = queue[1:] {
		for _, i := range c.outEdges[queue[0]] {
			if edge := c.edges[i]; edge.capacity > 0 && levels[edge.to] == 0 {
				levels[edge.to] = levels[queue[0]] + 1
				queue = append(queue, edge.to)
			}
		}
	}
	return levels
}

func (c *flowNetwork) pushFlow(v, limit int, levels, nextEdge []int) int {
	if v == sinkVertex {
		return limit
	}
	totalFlow := 0
	for ; nextEdge[v] < len(c.outEdges[v]); nextEdge[v]++ {
		i := c.outEdges[v][nextEdge[v]]
		if edge := c.edges[i]; edge.capacity > 0 && levels[edge.to] == levels[v]+1 {
			flow := c.pushFlow(edge.to, min(limit-totalFlow, edge.capacity), levels, nextEdge)
			c.edges[i].capacity -= flow
			c.edges[i^1].capacity += flow
			if totalFlow += flow; totalFlow == limit {
				break
			}
		}
	}
	return totalFlow
}
