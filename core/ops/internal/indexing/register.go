// Package indexing holds the operators that gather, scatter, mask and sort by index.
package indexing

import "github.com/glassnet/glassnet/core/graph"

// Register adds the package's operators to registry.
func Register(registry *graph.Registry) {
	registerBooleanMask(registry)
	registerDynamicShape(registry)
	registerEmbedding(registry)
	registerGather(registry)
	registerScatter(registry)
	registerSequence(registry)
	registerSort(registry)
}
