// Package tensor holds the operators that create, copy, cast, reshape, slice, join and reorder arrays.
package tensor

import "github.com/glassnet/glassnet/core/graph"

// Register adds the package's operators to registry.
func Register(registry *graph.Registry) {
	registerArangeLike(registry)
	registerConcat(registry)
	registerCreation(registry)
	registerIdentity(registry)
	registerLayoutConversions(registry)
	registerMixedPrecision(registry)
	registerRepeat(registry)
	registerReshape(registry)
	registerShapeQueries(registry)
	registerSlice(registry)
	registerSubgraph(registry)
	registerTranspose(registry)
}
