package passes

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// typedGraph is the input of a graph pass. The pass returns a new graph, and adds the specs of its new nodes to specs.
type typedGraph struct {
	graph    *graph.Graph
	specs    graph.Specs
	registry *graph.Registry
}

func (t typedGraph) newBuilder(origin *graph.Node, name string) *graph.Builder {
	return graph.NewBuilder(t.registry, origin, name)
}

func (t typedGraph) getStorages(values []graph.Value) []ndarray.Storage {
	return sliceutil.Map(values, func(v graph.Value) ndarray.Storage { return t.specs.Of(v).Storage })
}

func newNodeSet(nodes []*graph.Node) map[graph.NodeID]bool {
	set := make(map[graph.NodeID]bool, len(nodes))
	for _, n := range nodes {
		set[n.ID] = true
	}
	return set
}

// isPure reports whether the outputs of n depend only on its inputs, and n mutates none of them.
func isPure(n *graph.Node) bool { return len(n.Op.Mutates) == 0 && !n.IsRandom() }

func isDynamic(n *graph.Node) bool { return n.Op != nil && n.Op.Dynamic }
