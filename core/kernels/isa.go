package kernels

import (
	"fmt"
	"slices"
	"strings"
)

// ISA is an instruction set that kernels are written for.
type ISA int

// The instruction sets. Go selects the portable reference kernels.
const (
	Go ISA = iota
	AVX2
	AVX512
	SIMD128
	NEON
)

var isaNames = []string{Go: "go", AVX2: "avx2", AVX512: "avx512", SIMD128: "simd128", NEON: "neon"}

func (isa ISA) String() string {
	if isa < 0 || int(isa) >= len(isaNames) {
		return fmt.Sprintf("ISA(%d)", int(isa))
	}
	return isaNames[isa]
}

// ParseISA is the inverse of [ISA.String]. It ignores letter case and surrounding space.
func ParseISA(name string) (ISA, error) {
	if i := slices.Index(isaNames, strings.ToLower(strings.TrimSpace(name))); i >= 0 {
		return ISA(i), nil
	}
	return Go, fmt.Errorf("unknown instruction set %q: choose one of %s", name, strings.Join(isaNames, ", "))
}

// AvailableISAs returns the instruction sets that this processor supports, fastest first. The last is always Go.
func AvailableISAs() []ISA { return append(detectVectorISAs(), Go) }
