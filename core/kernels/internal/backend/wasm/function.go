package wasm

import (
	"encoding/binary"
	"fmt"

	"github.com/glassnet/glassnet/core/kernels/internal/ir"
)

const (
	opUnreachable, opLoop, opIf, opElse, opEnd = 0x00, 0x03, 0x04, 0x05, 0x0b
	opBranchIf, opReturn, opCall               = 0x0d, 0x0f, 0x10
	opLocalGet, opLocalSet                     = 0x20, 0x21
	opI32Load, opI32LoadByte, opI32Const       = 0x28, 0x2d, 0x41
	opI32Eq, opI32Less, opI32LessEqual         = 0x46, 0x48, 0x4c
	opI32Add, opPrefixSIMD                     = 0x6a, 0xfd

	simdLoad, simdLoadSplat, simdStore        = 0x00, 0x09, 0x0b
	simdConst, simdShuffle, simdI32Splat      = 0x0c, 0x0d, 0x11
	simdI32Greater, simdSelect                = 0x3b, 0x52
	simdLoadLane, simdStoreLane, simdLoadZero = 0x56, 0x5a, 0x5c
	simdSqrt, simdAdd, simdMul                = 0xe3, 0xe4, 0xe6
	simdPseudoMin, simdPseudoMax              = 0xea, 0xeb

	lanes = 4
)

var (
	intRelations    = []byte{ir.Equal: opI32Eq, ir.Less: opI32Less, ir.LessEqual: opI32LessEqual}
	vectorRelations = []int{ir.Equal: 0x41, ir.Less: 0x43, ir.LessEqual: 0x45}
	intOps          = map[ir.Op]byte{
		ir.OpIntAdd: opI32Add, ir.OpIntSub: 0x6b, ir.OpIntMul: 0x6c, ir.OpIntShiftLeft: 0x74, ir.OpIntShiftRight: 0x76,
	}
	vectorOps = map[ir.Op]int{
		ir.OpAdd: simdAdd, ir.OpSub: 0xe5, ir.OpMul: simdMul, ir.OpDiv: 0xe7,
		ir.OpAnd: 0x4e, ir.OpZeroUnmasked: 0x4e, ir.OpOr: 0x50, ir.OpXor: 0x51,
		ir.OpBitsAdd: 0xae, ir.OpBitsShiftLeft: 0xab, ir.OpBitsShiftRight: 0xad,
	}
	shuffles = map[ir.Op][lanes]byte{
		ir.OpZipLow: {0, 4, 1, 5}, ir.OpZipHigh: {2, 6, 3, 7}, ir.OpPairsLow: {0, 1, 4, 5}, ir.OpPairsHigh: {2, 3, 6, 7},
	}
)

// function is a kernel's body. Every variable is a local, because the engine allocates registers; a TailMask is stored
// as its lane count. Local 0 is the argument, so local indices equal variable numbers.
type function struct {
	code
	classes []ir.Class
}

func translateKernel(fn ir.Func) code {
	f := &function{classes: fn.Classes}
	f.appendUnsigned(len(fn.Classes) - 1)
	for _, class := range fn.Classes[1:] {
		if class == ir.ClassInt || class == ir.ClassTailMask {
			f.appendBytes(1, typeI32)
		} else {
			f.appendBytes(1, typeV128)
		}
	}
	for _, in := range fn.Code {
		if in.Op <= ir.OpBoolLoad {
			f.emitScalarInstr(in)
		} else {
			f.emitVectorInstr(in)
		}
		if in.Dst.IsVar() {
			f.setLocal(in.Dst)
		}
	}
	f.appendBytes(opEnd)
	return f.code
}

func (f *function) push(values ...ir.Value) {
	for _, v := range values {
		if v.IsVar() {
			f.appendBytes(opLocalGet)
			f.appendUnsigned(v.Var)
		} else {
			f.appendBytes(opI32Const)
			f.appendSigned(v.Imm)
		}
	}
}

func (f *function) setLocal(v ir.Value) {
	f.appendBytes(opLocalSet)
	f.appendUnsigned(v.Var)
}

func (f *function) emitSIMD(op int, operands ...ir.Value) {
	f.push(operands...)
	f.appendBytes(opPrefixSIMD)
	f.appendUnsigned(op)
}

func (f *function) pushAddress(addr ir.Addr) {
	f.push(ir.Value(addr.Base))
	if addr.Index != (ir.Int{}) {
		f.push(ir.Value(addr.Index))
		f.appendBytes(opI32Add)
	}
}

// emitMemArg emits the immediate of a memory instruction: an alignment hint of one byte, and the offset.
func (f *function) emitMemArg(addr ir.Addr) {
	f.appendBytes(0)
	f.appendUnsigned(addr.Offset)
}

func (f *function) emitMemoryAccess(op int, addr ir.Addr, operands ...ir.Value) {
	f.pushAddress(addr)
	f.emitSIMD(op, operands...)
	f.emitMemArg(addr)
}

func (f *function) emitConstant(bits [lanes]uint32) {
	f.emitSIMD(simdConst)
	for _, lane := range bits {
		f.code = binary.LittleEndian.AppendUint32(f.code, lane)
	}
}

func (f *function) emitScalarInstr(in ir.Instr) {
	switch in.Op {
	case ir.OpIf:
		f.push(in.X, in.Y)
		f.appendBytes(intRelations[in.Relation], opIf, typeVoid)
	case ir.OpElse:
		f.appendBytes(opElse)
	case ir.OpEnd:
		f.appendBytes(opEnd)
	case ir.OpLoop:
		f.appendBytes(opLoop, typeVoid)
	case ir.OpRepeat:
		f.push(in.X, in.Y)
		f.appendBytes(intRelations[in.Relation], opBranchIf, 0, opEnd)
	case ir.OpArgs:
		f.appendBytes(opLocalGet, 0)
	case ir.OpIntMove:
		f.push(in.X)
	case ir.OpIntLoad: // the low half of Go's 64 bits
		f.pushAddress(in.Addr)
		f.appendBytes(opI32Load)
		f.emitMemArg(in.Addr)
	case ir.OpBoolLoad:
		f.pushAddress(in.Addr)
		f.appendBytes(opI32LoadByte)
		f.emitMemArg(in.Addr)
	default:
		f.push(in.X, in.Y)
		f.appendBytes(intOps[in.Op])
	}
}

func (f *function) emitVectorInstr(in ir.Instr) {
	switch in.Op {
	case ir.OpPrefetch, ir.OpFlush, ir.OpEndFlush: // no WebAssembly equivalent
	case ir.OpTailMask, ir.OpMove:
		f.push(in.X)
	case ir.OpLoad:
		f.emitLoad(in)
	case ir.OpStore:
		f.emitStore(in)
	case ir.OpBroadcast:
		f.emitMemoryAccess(simdLoadSplat, in.Addr)
	case ir.OpConst:
		bits := uint32(in.X.Imm)
		f.emitConstant([lanes]uint32{bits, bits, bits, bits})
	case ir.OpMax:
		f.emitSIMD(simdPseudoMax, in.Y, in.X)
	case ir.OpMin:
		f.emitSIMD(simdPseudoMin, in.Y, in.X)
	case ir.OpSqrt:
		f.emitSIMD(simdSqrt, in.X)
	case ir.OpMulAdd:
		f.push(in.Z)
		f.emitSIMD(simdMul, in.X, in.Y)
		f.emitSIMD(simdAdd)
	case ir.OpCompare:
		f.emitSIMD(vectorRelations[in.Relation], in.X, in.Y)
	case ir.OpSelect:
		f.push(in.Y, in.Z, in.X)
		if f.classes[in.X.Var] == ir.ClassTailMask {
			f.emitSIMD(simdI32Splat)
			f.emitConstant([lanes]uint32{0, 1, 2, 3})
			f.emitSIMD(simdI32Greater)
		}
		f.emitSIMD(simdSelect)
	case ir.OpZipLow, ir.OpZipHigh, ir.OpPairsLow, ir.OpPairsHigh:
		f.emitSIMD(simdShuffle, in.X, in.Y)
		for _, lane := range shuffles[in.Op] {
			f.appendBytes(4*lane, 4*lane+1, 4*lane+2, 4*lane+3)
		}
	default:
		op, ok := vectorOps[in.Op]
		if !ok {
			panic(fmt.Sprintf("wasm: unsupported IR op %d", in.Op))
		}
		f.emitSIMD(op, in.X, in.Y)
	}
}

// emitRemainingLanes emits body for each lane of tailMask after lane 0, which is always active.
func (f *function) emitRemainingLanes(tailMask ir.Value, body func(lane int)) {
	for lane := 1; lane < lanes; lane++ {
		f.push(ir.Value{Imm: lane}, tailMask)
		f.appendBytes(opI32Less, opIf, typeVoid)
		body(lane)
	}
	f.appendBytes(opEnd, opEnd, opEnd)
}

func (f *function) emitLoad(in ir.Instr) {
	if !in.X.IsVar() {
		f.emitMemoryAccess(simdLoad, in.Addr)
		return
	}
	f.emitMemoryAccess(simdLoadZero, in.Addr)
	f.setLocal(in.Dst)
	f.emitRemainingLanes(in.X, func(lane int) {
		f.emitMemoryAccess(simdLoadLane, in.Addr.Plus(lane), in.Dst)
		f.appendBytes(byte(lane))
		f.setLocal(in.Dst)
	})
	f.push(in.Dst)
}

func (f *function) emitStore(in ir.Instr) {
	if !in.X.IsVar() {
		f.emitMemoryAccess(simdStore, in.Addr, in.Y)
		return
	}
	storeLane := func(lane int) {
		f.emitMemoryAccess(simdStoreLane, in.Addr.Plus(lane), in.Y)
		f.appendBytes(byte(lane))
	}
	storeLane(0)
	f.emitRemainingLanes(in.X, storeLane)
}
