package kernels

import (
	"unsafe"

	"github.com/klauspost/cpuid/v2"

	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/native"
)

func detectVectorISAs() []ISA {
	var sets []ISA
	if cpuid.CPU.Supports(cpuid.AVX512F, cpuid.AVX512DQ) {
		sets = append(sets, AVX512)
	}
	if cpuid.CPU.Supports(cpuid.AVX2, cpuid.FMA3) {
		sets = append(sets, AVX2)
	}
	return sets
}

func detectL2CacheBytes() int { return cpuid.CPU.Cache.L2 }

func callGeneratedKernel(isa ISA, kernel abi.Kernel, args unsafe.Pointer) {
	if isa == AVX512 {
		native.AVX512(int32(kernel), args)
	} else {
		native.AVX2(int32(kernel), args)
	}
}
