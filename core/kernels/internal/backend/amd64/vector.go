package amd64

import (
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"

	"github.com/glassnet/glassnet/core/kernels/internal/ir"
)

func (a *assembler) vectorOperand(v ir.Value) operand.Op {
	return reg.Vector.Lookup(reg.Index(a.slots[v.Var]), a.width)
}

// comparisons are VCMPPS's ordered, quiet predicates.
var comparisons = []operand.U8{ir.Equal: 0x00, ir.Less: 0x11, ir.LessEqual: 0x12}

// emitVectorInstr translates a vector instruction. Go's assembler lists operands in the reverse of Intel's order.
func (a *assembler) emitVectorInstr(in ir.Instr) {
	binaryInstructions := map[ir.Op]func(...operand.Op){
		ir.OpAdd: a.VADDPS, ir.OpSub: a.VSUBPS, ir.OpMul: a.VMULPS, ir.OpDiv: a.VDIVPS,
		ir.OpMax: a.VMAXPS, ir.OpMin: a.VMINPS,
		ir.OpAnd: a.VANDPS, ir.OpOr: a.VORPS, ir.OpXor: a.VXORPS, ir.OpBitsAdd: a.VPADDD,
		ir.OpZipLow: a.VUNPCKLPS, ir.OpZipHigh: a.VUNPCKHPS, ir.OpPairsLow: a.VUNPCKLPD, ir.OpPairsHigh: a.VUNPCKHPD,
	}
	dst, x, y := a.vectorOperand(in.Dst), a.vectorOperand(in.X), a.vectorOperand(in.Y)
	switch in.Op {
	case ir.OpFlush:
		a.emitFlush(in.X.Imm)
	case ir.OpEndFlush:
		a.VLDMXCSR(a.savedMXCSR)
	case ir.OpZeroUnmasked:
		a.emitZeroUnmasked(dst, a.maskOperand(in.X), y)
	case ir.OpTailMask:
		a.emitTailMask(in)
	case ir.OpLoad:
		if in.X.IsVar() {
			a.emitMaskedLoad(a.resolveAddress(in.Addr), a.maskOperand(in.X), dst)
		} else {
			a.VMOVUPS(a.resolveAddress(in.Addr), dst)
		}
	case ir.OpStore:
		if in.X.IsVar() {
			a.emitMaskedStore(in)
		} else {
			a.VMOVUPS(y, a.resolveAddress(in.Addr))
		}
	case ir.OpBroadcast:
		a.VBROADCASTSS(a.resolveAddress(in.Addr), dst)
	case ir.OpPrefetch:
		a.PREFETCHT0(a.resolveAddress(in.Addr))
	case ir.OpConst:
		if in.X.Imm == 0 {
			a.VXORPS(dst, dst, dst)
		} else {
			a.VBROADCASTSS(a.internConstant(uint32(in.X.Imm)), dst)
		}
	case ir.OpMove:
		a.emitVectorMove(x, dst)
	case ir.OpSqrt:
		a.VSQRTPS(x, dst)
	case ir.OpMulAdd:
		a.emitMulAdd(dst, x, y, a.vectorOperand(in.Z))
	case ir.OpBitsShiftLeft:
		a.VPSLLD(operand.U8(in.Y.Imm), x, dst)
	case ir.OpBitsShiftRight:
		a.VPSRLD(operand.U8(in.Y.Imm), x, dst)
	case ir.OpCompare:
		a.VCMPPS(comparisons[in.Relation], y, x, a.maskOperand(in.Dst))
	case ir.OpSelect:
		a.emitBlend(dst, a.maskOperand(in.X), y, a.vectorOperand(in.Z))
	case ir.OpEvenQuads, ir.OpOddQuads:
		a.emitQuadShuffle(dst, x, y, in.Op == ir.OpOddQuads)
	default:
		binaryInstructions[in.Op](y, x, dst)
	}
}

func (a *assembler) emitVectorMove(from, to operand.Op) {
	if from != to {
		a.VMOVAPS(from, to)
	}
}

// emitMulAdd picks the form that overwrites whichever operand shares dst's register.
func (a *assembler) emitMulAdd(dst, x, y, z operand.Op) {
	switch dst {
	case x:
		a.VFMADD213PS(z, y, dst)
	case y:
		a.VFMADD213PS(z, x, dst)
	default:
		a.emitVectorMove(z, dst)
		a.VFMADD231PS(y, x, dst)
	}
}

// emitFlush sets MXCSR's flush-to-zero and denormals-are-zero bits. Go never preempts assembly, so no other code sees them.
func (a *assembler) emitFlush(flushOperands int) {
	const flushToZero, denormalsAreZero, size = 1 << 15, 1 << 6, 4
	a.savedMXCSR = a.AllocLocal(2 * size)
	a.VSTMXCSR(a.savedMXCSR)
	a.MOVL(a.savedMXCSR, reg.EAX)
	a.ORL(operand.U32(flushToZero|flushOperands*denormalsAreZero), reg.EAX)
	a.MOVL(reg.EAX, a.savedMXCSR.Offset(size))
	a.VLDMXCSR(a.savedMXCSR.Offset(size))
}
