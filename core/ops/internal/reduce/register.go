// Package reduce holds the reductions and cumulative operators.
package reduce

import "github.com/glassnet/glassnet/core/graph"

// Register adds the package's operators to registry.
func Register(registry *graph.Registry) {
	registerCumulate(registry)
	registerReduce(registry)
}
