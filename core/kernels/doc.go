// Package kernels implements numerical kernels on slices: matrix multiplication (GEMM), convolution, pooling,
// elementwise functions and reductions. float32 runs on generated SIMD code if the [Machine]'s instruction set has any;
// float64 runs on the Go reference kernels.
//
// Arrays are row-major and images are channels-last. Primitives are immutable, cheap to construct and safe for
// concurrent use. No kernel allocates: the caller supplies the workspace, and neither it nor the outputs need
// initialization. Callers validate shapes, so a slice that is too short is a bug, and panics before any element is
// accessed.
package kernels
