package reference

import "github.com/glassnet/glassnet/core/kernels/internal/abi"

// BitPack implements abi.KernelBitPack.
func BitPack[T Float](a *abi.BitPack[T]) {
	bits, block := a.Op.BitWidth(), a.Op.BlockLen()
	if a.Op == abi.PackSigns || a.Op == abi.PackBytes {
		clear(a.Words[:a.BlockCount*abi.WordsPerBlock])
	}
	for i := range a.BlockCount * block {
		word, shift := &a.Words[i/block*abi.WordsPerBlock+i%abi.WordsPerBlock], i%block/abi.WordsPerBlock*bits
		switch a.Op {
		case abi.PackSigns:
			if a.Src[i] > 0 {
				*word |= 1 << shift
			}
		case abi.ApplySigns:
			if a.Dst[i] = a.Src[i]; *word>>shift&1 == 0 {
				a.Dst[i] = 0
			}
		case abi.PackBytes:
			*word |= uint32(uint8(a.Src[i])) << shift
		case abi.UnpackBytes:
			a.Dst[i] = T(uint8(*word >> shift))
		}
	}
}
