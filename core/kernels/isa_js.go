package kernels

import (
	"unsafe"

	"github.com/glassnet/glassnet/core/kernels/internal/abi"
)

func detectVectorISAs() []ISA { return []ISA{SIMD128} }

func detectL2CacheBytes() int { return 0 }

func callGeneratedKernel(_ ISA, kernel abi.Kernel, args unsafe.Pointer) {
	callModule(int32(kernel), args)
}

// callModule is supplied by kernels.mjs.
//
//go:wasmimport kernels call
//go:noescape
func callModule(kernel int32, args unsafe.Pointer)
