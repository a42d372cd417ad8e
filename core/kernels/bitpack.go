package kernels

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/reference"
	"github.com/glassnet/glassnet/internal/intmath"
)

// Bit packing compresses an activation to the bits that its gradient needs. Each row starts on a block boundary.

// SignMaskLen returns the number of words that PackSignMask writes for one row of cols elements.
func SignMaskLen(cols int) int { return countPackedWords(abi.PackSigns, cols) }

func countPackedWords(op abi.BitPackOp, cols int) int {
	return intmath.CeilDiv(cols, op.BlockLen()) * abi.WordsPerBlock
}

// PackSignMask stores one bit for each element of src: whether it is positive.
func PackSignMask[T Float](m *Machine, signs []uint32, src []T, rows, cols int) {
	runBitPack(m, bitPackJob[T]{op: abi.PackSigns, dst: src, src: src, words: signs, cols: cols}, rows)
}

// ApplySignMask sets dst to src where the bit in signs is set, and to zero elsewhere. dst may alias src.
func ApplySignMask[T Float](m *Machine, dst, src []T, signs []uint32, rows, cols int) {
	runBitPack(m, bitPackJob[T]{op: abi.ApplySigns, dst: dst, src: src, words: signs, cols: cols}, rows)
}

func runBitPack[T Float](m *Machine, j bitPackJob[T], rows int) {
	j.isa, j.dst, j.src = selectISA[T](m), checkLength(j.dst, rows*j.cols), checkLength(j.src, rows*j.cols)
	j.words = checkLength(j.words, rows*countPackedWords(j.op, j.cols))
	m.pool.RunValue(rows*intmath.CeilDiv(j.cols, j.op.BlockLen()), computeGrain(grainElements, float64(j.op.BlockLen())), j)
}

type bitPackJob[T Float] struct {
	isa      ISA
	op       abi.BitPackOp
	dst, src []T
	words    []uint32
	cols     int
}

// Run processes blocks lo to hi-1. The partial block at the end of a row is copied through a zero-padded buffer.
func (j bitPackJob[T]) Run(_, lo, hi int) {
	block := j.op.BlockLen()
	blocksPerRow := intmath.CeilDiv(j.cols, block)
	for lo < hi {
		col := lo % blocksPerRow * block
		offset := lo/blocksPerRow*j.cols + col
		a := abi.BitPack[T]{
			Op: j.op, Dst: j.dst[offset:], Src: j.src[offset:], Words: j.words[lo*abi.WordsPerBlock:],
			BlockCount: min(hi-lo, (j.cols-col)/block, maxElementsPerCall/block),
		}
		if a.BlockCount > 0 {
			j.runKernel(&a)
		} else {
			var paddedBlock [abi.WordsPerBlock * 32]T
			copy(paddedBlock[:], j.src[offset:offset+j.cols-col])
			a.Dst, a.Src, a.BlockCount = paddedBlock[:], paddedBlock[:], 1
			if j.runKernel(&a); j.op == abi.ApplySigns || j.op == abi.UnpackBytes {
				copy(j.dst[offset:offset+j.cols-col], paddedBlock[:])
			}
		}
		lo += a.BlockCount
	}
}

func (j *bitPackJob[T]) runKernel(a *abi.BitPack[T]) {
	if !tryGeneratedKernel(j.isa, abi.KernelBitPack, a) {
		reference.BitPack(a)
	}
}
