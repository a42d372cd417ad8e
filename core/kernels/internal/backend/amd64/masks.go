package amd64

import (
	"math"
	"slices"

	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/glassnet/glassnet/core/kernels/internal/ir"
)

// This file holds every instruction in which the targets differ: AVX-512 has registers for masks, where AVX2 uses
// vectors, and four quads to shuffle, where AVX2 has two.

var maskRegisters = []reg.Register{reg.K1, reg.K2, reg.K3, reg.K4, reg.K5, reg.K6, reg.K7}

func (t Target) hasMaskRegisters() bool { return t.width == reg.S512 }

func (a *assembler) maskOperand(v ir.Value) operand.Op {
	if a.hasMaskRegisters() {
		return maskRegisters[a.slots[v.Var]]
	}
	return a.vectorOperand(v)
}

// buildMaskTable returns the start of the constant pool, where emitTailMask looks up the mask of n lanes.
func (t Target) buildMaskTable() []uint32 {
	lanes := t.Tile.Lanes
	if !t.hasMaskRegisters() {
		return append(slices.Repeat([]uint32{math.MaxUint32}, lanes), make([]uint32, lanes)...)
	}
	table := make([]uint32, lanes+1)
	for n := range table {
		table[n] = 1<<n - 1
	}
	return table
}

func (a *assembler) emitTailMask(in ir.Instr) {
	entry := operand.Mem{Base: scratch, Index: scratchIndex, Scale: ir.ElementBytes}
	a.LEAQ(constantOperand(0), scratch)
	a.MOVQ(a.intOperand(in.X), scratchIndex)
	if a.hasMaskRegisters() {
		a.KMOVW(entry, a.maskOperand(in.Dst))
		return
	}
	a.NEGQ(scratchIndex)
	a.VMOVUPS(entry.Offset(a.Tile.Lanes*ir.ElementBytes), a.maskOperand(in.Dst))
}

func (a *assembler) emitMaskedLoad(from, mask, to operand.Op) {
	if a.hasMaskRegisters() {
		a.VMOVUPS_Z(from, mask, to)
	} else {
		a.VMASKMOVPS(from, mask, to)
	}
}

// emitMaskedStore avoids AVX2's masked store for four lanes or two, since on AMD it is many times slower.
func (a *assembler) emitMaskedStore(in ir.Instr) {
	from, mask := a.vectorOperand(in.Y), a.maskOperand(in.X)
	if a.hasMaskRegisters() {
		a.VMOVUPS(from, mask, a.resolveAddress(in.Addr))
		return
	}
	end, low := a.pushLabel(), reg.Vector.Lookup(reg.Index(a.slots[in.Y.Var]), reg.S128)
	a.VMOVMSKPS(mask, reg.EAX)
	for i, store := range []func(...operand.Op){a.VMOVUPS, a.VMOVLPS} {
		a.CMPL(reg.EAX, operand.U8(uint8(0b1111)>>(2*i)))
		a.JNE(operand.LabelRef(a.pushLabel()))
		store(low, a.resolveAddress(in.Addr))
		a.JMP(operand.LabelRef(end))
		a.Label(a.popLabel())
	}
	a.VMASKMOVPS(from, mask, a.resolveAddress(in.Addr))
	a.Label(a.popLabel())
}

func (a *assembler) emitBlend(dst, mask, then, otherwise operand.Op) {
	if a.hasMaskRegisters() {
		a.VBLENDMPS(then, otherwise, mask, dst)
	} else {
		a.VBLENDVPS(mask, then, otherwise, dst)
	}
}

func (a *assembler) emitZeroUnmasked(dst, mask, x operand.Op) {
	if a.hasMaskRegisters() {
		a.VMOVAPS_Z(x, mask, dst)
	} else {
		a.VANDPS(mask, x, dst)
	}
}

func (a *assembler) emitQuadShuffle(dst, x, y operand.Op, odd bool) {
	avx512Selector, avx2Selector := operand.U8(0b10_00_10_00), operand.U8(0x20)
	if odd {
		avx512Selector, avx2Selector = 0b11_01_11_01, 0x31
	}
	if a.hasMaskRegisters() {
		a.VSHUFF32X4(avx512Selector, y, x, dst)
	} else {
		a.VPERM2F128(avx2Selector, y, x, dst)
	}
}
