//go:build !amd64 && !arm64 && !js

package kernels

import (
	"unsafe"

	"github.com/glassnet/glassnet/core/kernels/internal/abi"
)

func detectVectorISAs() []ISA { return nil }

func detectL2CacheBytes() int { return 0 }

func callGeneratedKernel(ISA, abi.Kernel, unsafe.Pointer) {
	panic("kernels: no generated code for this processor")
}
