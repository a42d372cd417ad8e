package opbuild

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
)

// NewCompressionKernels selects a kernel by the dtype of input 0, and leaves the compressed operand unconverted.
func NewCompressionKernels(float32Variant, float64Variant graph.Kernel) graph.Kernels {
	return graph.Kernels{Any: func(sig *graph.Signature) (*graph.Primitive, error) {
		if sig.In[0].DType == ndarray.Float32 {
			return float32Variant(sig)
		}
		return float64Variant(sig)
	}}
}

// NewCompressedActivation sets d.Spec to countWords 32-bit words per sample of result. It returns nil if no kernel
// supports result. The words follow the memory order of the source array.
func NewCompressedActivation(d graph.CompressedActivation, result *ndarray.Spec,
	countWords func(elements int) int) *graph.CompressedActivation {
	if result.DType != ndarray.Float32 && result.DType != ndarray.Float64 || len(result.Shape) < 2 || result.Shape.Size() == 0 {
		return nil
	}
	d.Spec = ndarray.DenseSpec(ndarray.Uint8, ndarray.Shape{result.Shape[0], 4 * countWords(result.Shape[1:].Size())})
	return &d
}

// GetWords returns the words of a compressed activation.
func GetWords(a *ndarray.Array) []uint32 { return ndarray.As[uint32](a.Bytes()) }
