package arm64

import "github.com/glassnet/glassnet/core/kernels/internal/ir"

const (
	lanes       = 4
	vectorBytes = lanes * ir.ElementBytes
)

// register is the number of a vector register.
type register uint32

// scratchVector is excluded from allocation, for operations that expand to several instructions.
const scratchVector register = 31

func (a *assembler) vectorRegister(v ir.Value) register { return register(a.slots[v.Var]) }

// mulAddByFirstLane encodes FMLA Vd.4S, Vn.4S, Vm.S[0] with zero register fields. Go's assembler has no by-element form.
const mulAddByFirstLane = 0x4f801000

var (
	// comparisons take their operands in reverse order: x < y is y > x.
	comparisons = []string{ir.Equal: "VFCMEQ", ir.Less: "VFCMGT", ir.LessEqual: "VFCMGE"}

	// binaryInstructions holds the mnemonic and the lane arrangement of each operation that is one instruction.
	binaryInstructions = map[ir.Op][2]string{
		ir.OpAdd: {"VFADD", "S4"}, ir.OpSub: {"VFSUB", "S4"}, ir.OpMul: {"VFMUL", "S4"}, ir.OpDiv: {"VFDIV", "S4"},
		ir.OpAnd: {"VAND", "B16"}, ir.OpZeroUnmasked: {"VAND", "B16"}, ir.OpOr: {"VORR", "B16"}, ir.OpXor: {"VEOR", "B16"},
		ir.OpBitsAdd: {"VADD", "S4"},
		ir.OpZipLow:  {"VZIP1", "S4"}, ir.OpZipHigh: {"VZIP2", "S4"},
		ir.OpPairsLow: {"VZIP1", "D2"}, ir.OpPairsHigh: {"VZIP2", "D2"},
	}
)

// emitThreeRegister emits dst = mnemonic(x, y). Go's assembler lists operands in the reverse of Arm's order.
func (a *assembler) emitThreeRegister(mnemonic, arrangement string, dst, x, y register) {
	a.emit("%[1]s V%[5]d.%[2]s, V%[4]d.%[2]s, V%[3]d.%[2]s", mnemonic, arrangement, dst, x, y)
}

// emitVectorInstr translates a vector instruction, and returns false if its operation is unsupported.
func (a *assembler) emitVectorInstr(in ir.Instr) bool {
	dst, x, y, z := a.vectorRegister(in.Dst), a.vectorRegister(in.X), a.vectorRegister(in.Y), a.vectorRegister(in.Z)
	switch in.Op {
	case ir.OpFlush, ir.OpEndFlush: // flushing is optional, and Arm has no mode that flushes only results
	case ir.OpLoad:
		a.emitLoad(in)
	case ir.OpStore:
		a.emitStore(in)
	case ir.OpBroadcast:
		a.emitBroadcast(in)
	case ir.OpPrefetch:
		a.emitPrefetch(in.Addr)
	case ir.OpConst:
		a.emitConstant(dst, uint32(in.X.Imm))
	case ir.OpMove:
		a.emitMove(dst, x)
	case ir.OpSqrt:
		a.emit("VFSQRT V%d.S4, V%d.S4", x, dst)
	case ir.OpMulAdd:
		a.emitMulAdd(in)
	case ir.OpMax: // FMAX and FMIN have different NaN semantics
		a.emitThreeRegister(comparisons[ir.Less], "S4", scratchVector, x, y)
		a.emitBlend(dst, scratchVector, x, y)
	case ir.OpMin:
		a.emitThreeRegister(comparisons[ir.Less], "S4", scratchVector, y, x)
		a.emitBlend(dst, scratchVector, x, y)
	case ir.OpBitsShiftLeft:
		a.emit("VSHL $%d, V%d.S4, V%d.S4", in.Y.Imm, x, dst)
	case ir.OpBitsShiftRight:
		a.emit("VUSHR $%d, V%d.S4, V%d.S4", in.Y.Imm, x, dst)
	case ir.OpCompare:
		a.emitThreeRegister(comparisons[in.Relation], "S4", dst, y, x)
	case ir.OpSelect:
		a.emitBlend(dst, a.loadMask(in.X), y, z)
	default:
		instruction, ok := binaryInstructions[in.Op]
		if !ok {
			return false
		}
		a.emitThreeRegister(instruction[0], instruction[1], dst, x, y)
	}
	return true
}

func (a *assembler) emitMove(dst, x register) {
	if dst != x {
		a.emit("VMOV V%d.B16, V%d.B16", x, dst)
	}
}

// emitBlend picks the form that overwrites whichever operand shares dst's register.
func (a *assembler) emitBlend(dst, mask, then, otherwise register) {
	switch dst {
	case then:
		a.emitThreeRegister("VBIF", "B16", dst, otherwise, mask)
	case otherwise:
		a.emitThreeRegister("VBIT", "B16", dst, then, mask)
	default:
		a.emitMove(dst, mask)
		a.emitThreeRegister("VBSL", "B16", dst, then, otherwise)
	}
}

// emitMulAdd accumulates in scratchVector if dst holds a factor, because FMLA can overwrite only the addend.
func (a *assembler) emitMulAdd(in ir.Instr) {
	if a.isScalar[in.X.Var] {
		in.X, in.Y = in.Y, in.X
	}
	dst, x, y, z := a.vectorRegister(in.Dst), a.vectorRegister(in.X), a.vectorRegister(in.Y), a.vectorRegister(in.Z)
	sum := dst
	if dst != z && (dst == x || dst == y) {
		sum = scratchVector
	}
	a.emitMove(sum, z)
	if a.isScalar[in.Y.Var] {
		a.emit("WORD $0x%08x // VFMLA V%d.S[0], V%d.S4, V%d.S4", mulAddByFirstLane|uint32(y<<16|x<<5|sum), y, x, sum)
	} else {
		a.emitThreeRegister("VFMLA", "S4", sum, x, y)
	}
	a.emitMove(dst, sum)
}
