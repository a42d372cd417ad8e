// Package loss holds the loss layers.
package loss

import "github.com/glassnet/glassnet/core/graph"

// Register adds the package's operators to registry.
func Register(registry *graph.Registry) {
	registerCTC(registry)
	registerLoss(registry)
	registerSoftmaxOutput(registry)
}
