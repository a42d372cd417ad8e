// Package nn holds the neural-network layers: convolution, pooling, normalization, softmax and dropout.
package nn

import "github.com/glassnet/glassnet/core/graph"

// Register adds the package's operators to registry.
func Register(registry *graph.Registry) {
	registerBatchNorm(registry)
	registerBatchNormRecompute(registry)
	registerConvolution(registry)
	registerCoupling(registry)
	registerDeconvolution(registry)
	registerDropout(registry)
	registerFullyConnected(registry)
	registerGroupNorm(registry)
	registerLRN(registry)
	registerNormalization(registry)
	registerPooling(registry)
	registerPoolingIndices(registry)
	registerSoftmax(registry)
}
