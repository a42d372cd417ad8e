// Package source defines every generated kernel once, in IR, for all instruction sets. Package abi specifies each
// kernel, and package reference implements it in Go.
package source

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/ir"
)

// BuildKernels builds all kernels for a target, indexed by abi.Kernel.
func BuildKernels(tile abi.Tile) []ir.Func {
	return []ir.Func{
		abi.KernelGEMM:          ir.Build("gemm", tile, emitGEMM),
		abi.KernelWindowReduce:  ir.Build("windowReduce", tile, emitWindowReduce),
		abi.KernelWindowScatter: ir.Build("windowScatter", tile, emitWindowScatter),
		abi.KernelDot:           ir.Build("dot", tile, emitDot),
		abi.KernelTranspose:     ir.Build("transpose", tile, emitTranspose),
		abi.KernelCopy:          ir.Build("copy", tile, emitCopy),
		abi.KernelUnary:         ir.Build("unary", tile, emitUnary),
		abi.KernelBinary:        ir.Build("binary", tile, emitBinary),
		abi.KernelReduce:        ir.Build("reduce", tile, emitReduce),
		abi.KernelSoftmax:       ir.Build("softmax", tile, emitSoftmax),
		abi.KernelTransform:     ir.Build("transform", tile, emitTransform),

		abi.KernelSparse:           ir.Build("sparse", tile, emitSparse),
		abi.KernelSparseTransposed: ir.Build("sparseTransposed", tile, emitSparseTransposed),
		abi.KernelCombine:          ir.Build("combine", tile, emitCombine),
		abi.KernelNorm:             ir.Build("norm", tile, emitLayerNorm),
		abi.KernelLSTM:             ir.Build("lstm", tile, emitLSTM),
		abi.KernelRowMinMax:        ir.Build("rowMinMax", tile, emitRowMinMax),
		abi.KernelBitPack:          ir.Build("bitPack", tile, emitBitPack),
		abi.KernelArgMaxPool:       ir.Build("argMaxPool", tile, emitArgMaxPool),
	}
}
