package opbuild

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
)

// NewPerOutputKernels returns numeric kernels that call build for each requested output, in order.
func NewPerOutputKernels(build func(p *Program, output int)) graph.Kernels {
	return NewNumericKernels(func(p *Program) {
		for i := range p.Out {
			if p.IsRequested(i) {
				build(p, i)
			}
		}
	})
}

// NewFloat64Kernels returns only a float64 kernel, for a program that branches too much to gain from float32.
func NewFloat64Kernels(build func(p *Program)) graph.Kernels {
	return graph.Kernels{Float64: NewKernel(build)}
}

// PairKernels returns the table of one float32 and one float64 kernel.
func PairKernels(float32Kernel, float64Kernel graph.Kernel) graph.Kernels {
	return graph.Kernels{Float32: float32Kernel, Float64: float64Kernel}
}

// NewKernel returns a kernel that runs the steps that build adds. They must be correct under the operator's aliases.
func NewKernel(build func(p *Program)) graph.Kernel {
	return func(sig *graph.Signature) (*graph.Primitive, error) {
		p := &Program{Signature: sig, DType: sig.Out[0].DType}
		if build(p); p.Err != nil {
			return nil, p.Err
		}
		return &graph.Primitive{
			Name: p.Algorithm, Run: SequenceSteps(p.steps), TempBytes: p.peakTempBytes, InPlace: sig.Node.Op.InPlace != nil,
			SkipsNull: true,
			Packing:   p.packing,
		}, nil
	}
}

// NewFloatKernels returns kernels that compute in float32 or float64.
func NewFloatKernels(build func(p *Program)) graph.Kernels {
	return PairKernels(NewKernel(build), NewKernel(build))
}

// NewNumericKernels returns kernels that compute in float32, float64 or int64.
func NewNumericKernels(build func(p *Program)) graph.Kernels {
	return AddInt64Kernel(NewFloatKernels(build), build, nil)
}

// AddInt64Kernel adds an Int64 kernel for the nodes that satisfy condition, or for all nodes if condition is nil.
func AddInt64Kernel(table graph.Kernels, build func(p *Program), condition func(n *graph.Node) bool) graph.Kernels {
	table.Int64, table.Int64When = NewKernel(build), condition
	return table
}

// NewGenericFloatKernels is NewFloatKernels for the two instantiations of a generic function.
func NewGenericFloatKernels(float32Variant, float64Variant func(p *Program)) graph.Kernels {
	return PairKernels(NewKernel(float32Variant), NewKernel(float64Variant))
}

// NewAnyKernels returns a kernel that takes operands of any dtype unconverted.
func NewAnyKernels(build func(p *Program)) graph.Kernels { return graph.Kernels{Any: NewKernel(build)} }

// SelectByDType returns the instantiation of a generic function for p.DType.
func (p *Program) SelectByDType[F any](float32Variant, float64Variant F) F {
	if p.DType == ndarray.Float32 {
		return float32Variant
	}
	return float64Variant
}

// Number is an element type in which operators compute.
type Number interface{ float32 | float64 | int64 }
