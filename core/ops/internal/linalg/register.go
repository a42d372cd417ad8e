// Package linalg holds the dense and sparse matrix products.
package linalg

import "github.com/glassnet/glassnet/core/graph"

// Register adds the package's operators to registry.
func Register(registry *graph.Registry) {
	registerDot(registry)
	registerMatMul(registry)
}
