// Package vision holds the operators for padding, resizing, region pooling and object detection.
package vision

import "github.com/glassnet/glassnet/core/graph"

// Register adds the package's operators to registry.
func Register(registry *graph.Registry) {
	registerBoxes(registry)
	registerImage(registry)
	registerROI(registry)
	registerResample(registry)
	registerResize(registry)
	registerSuppression(registry)
}
