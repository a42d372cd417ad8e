// Package numpy holds the operators of MXNet's NumPy mode.
package numpy

import "github.com/glassnet/glassnet/core/graph"

// Register adds the package's operators to registry. Those of package elementwise must already be in it.
func Register(registry *graph.Registry) {
	registerElementwise(registry)
	registerShapeOps(registry)
}
