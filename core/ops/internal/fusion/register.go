// Package fusion holds the fusion selectors and the fused operators that they insert.
package fusion

import "github.com/glassnet/glassnet/core/graph"

// Register adds the package's operators and selectors to registry.
func Register(registry *graph.Registry) {
	registerBatchNormFactors(registry)
	registerChain(registry)
	registerEpilogueOps(registry)
	registerFusedBatchNorm(registry)
	registerFusedConcat(registry)
	registerGate(registry)
	registerIndicator(registry)
	registerPooledBatchNorm(registry)
	registerSelectors(registry)
	registerStack(registry)
}
