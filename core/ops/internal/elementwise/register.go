// Package elementwise holds the unary, binary and selection operators that compute each element independently.
package elementwise

import "github.com/glassnet/glassnet/core/graph"

// Register adds the package's operators to registry.
func Register(registry *graph.Registry) {
	registerActivation(registry)
	registerAddN(registry)
	registerBinary(registry)
	registerBitwise(registry)
	registerLeakyReLU(registry)
	registerReLUMask(registry)
	registerUnary(registry)
	registerWhere(registry)
}
