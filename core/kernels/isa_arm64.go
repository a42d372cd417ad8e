package kernels

import (
	"unsafe"

	"github.com/klauspost/cpuid/v2"

	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/native"
)

func detectVectorISAs() []ISA { return []ISA{NEON} }

func detectL2CacheBytes() int { return cpuid.CPU.Cache.L2 }

func callGeneratedKernel(_ ISA, kernel abi.Kernel, args unsafe.Pointer) {
	native.NEON(int32(kernel), args)
}
