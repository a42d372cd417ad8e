// Package amd64 translates kernels to Go assembly for AVX2 with FMA, or for AVX-512. The two targets differ only in
// register width and in masks.go.
package amd64

import (
	"errors"
	"fmt"
	"slices"

	"github.com/mmcloughlin/avo/attr"
	"github.com/mmcloughlin/avo/build"
	avoir "github.com/mmcloughlin/avo/ir"
	"github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/printer"
	"github.com/mmcloughlin/avo/reg"

	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/ir"
)

// Target is one of the two instruction sets.
type Target struct {
	Name                string // the suffix of each routine's name
	Tile                abi.Tile
	vectorRegisterCount int
	width               reg.Spec
}

// The targets.
var (
	AVX2   = Target{Name: "AVX2", Tile: abi.TileAVX2, vectorRegisterCount: 16, width: reg.S256}
	AVX512 = Target{Name: "AVX512", Tile: abi.TileAVX512, vectorRegisterCount: 32, width: reg.S512}
)

// BP is reserved so that profilers can unwind. AX and CX are scratch registers for spilled operands.
var (
	intRegisters = []reg.Register{
		reg.RBX, reg.RDX, reg.RSI, reg.RDI, reg.R8, reg.R9, reg.R10, reg.R11, reg.R12, reg.R13, reg.R14, reg.R15,
	}
	scratch, scratchIndex = reg.RAX, reg.RCX
)

type assembler struct {
	*build.Context
	Target
	constants []uint32

	fn         ir.Func
	slots      []int
	frame      operand.Mem
	savedMXCSR operand.Mem // where the caller's MXCSR is saved
	openLabels []string    // for each open block, its end label or loop header label
	labelCount int
}

// Assemble returns the text of an assembly file with one routine, func(args unsafe.Pointer), for each kernel.
func (t Target) Assemble(kernels []ir.Func, generator string) ([]byte, error) {
	a := &assembler{Context: build.NewContext(), Target: t, constants: t.buildMaskTable()}
	for _, fn := range kernels {
		if err := a.emitFunction(fn); err != nil {
			return nil, fmt.Errorf("%s: %w", t.Name, err)
		}
	}
	a.StaticGlobal("constants")
	a.DataAttributes(attr.RODATA | attr.NOPTR)
	for _, bits := range a.constants {
		a.AppendDatum(operand.U32(bits))
	}
	file, err := a.Result()
	if err != nil {
		return nil, err
	}
	finalPasses := pass.Concat(pass.Func(pass.IncludeTextFlagHeader), pass.FunctionPass(pass.RequiredISAExtensions))
	if err := finalPasses.Execute(file); err != nil {
		return nil, err
	}
	return printer.NewGoAsm(printer.Config{Name: generator}).Print(file)
}

func (a *assembler) emitFunction(fn ir.Func) error {
	a.fn, a.slots, a.labelCount = fn, make([]int, len(fn.Classes)), 0
	var err error
	if a.hasMaskRegisters() {
		err = errors.Join(fn.AllocateRegisters(a.slots, a.vectorRegisterCount, ir.ClassVec),
			fn.AllocateRegisters(a.slots, len(maskRegisters), ir.ClassMask, ir.ClassTailMask))
	} else {
		err = fn.AllocateRegisters(a.slots, a.vectorRegisterCount, ir.ClassVec, ir.ClassMask, ir.ClassTailMask)
	}
	if err != nil {
		return err
	}
	a.Function(fn.Name + a.Name)
	a.SignatureExpr("func(args uintptr)")
	a.frame = a.AllocLocal(ir.WordBytes * max(fn.AllocateInts(a.slots)-len(intRegisters), 0))
	for _, in := range fn.Code {
		switch {
		case in.Op <= ir.OpRepeat:
			a.emitControlFlow(in)
		case in.Op <= ir.OpBoolLoad:
			a.emitIntInstr(in)
		default:
			a.emitVectorInstr(in)
		}
	}
	a.VZEROUPPER()
	a.RET()
	return nil
}

// intOperand returns the register, stack slot or immediate that holds v.
func (a *assembler) intOperand(v ir.Value) operand.Op {
	switch slot := a.slots[v.Var]; {
	case !v.IsVar():
		return operand.I32(v.Imm)
	case slot < len(intRegisters):
		return intRegisters[slot]
	default:
		return a.frame.Offset((slot - len(intRegisters)) * ir.WordBytes)
	}
}

func (a *assembler) loadToRegister(v ir.Value, fallback reg.Register) reg.Register {
	if r, ok := a.intOperand(v).(reg.Register); ok {
		return r
	}
	a.MOVQ(a.intOperand(v), fallback)
	return fallback
}

func (a *assembler) resolveAddress(addr ir.Addr) operand.Mem {
	mem := operand.Mem{Base: a.loadToRegister(ir.Value(addr.Base), scratch), Disp: addr.Offset + addr.Index.Imm}
	if index := ir.Value(addr.Index); index.IsVar() {
		mem.Index, mem.Scale = a.loadToRegister(index, scratchIndex), 1
	}
	return mem
}

func (a *assembler) pushLabel() string {
	a.labelCount++
	a.openLabels = append(a.openLabels, fmt.Sprintf("l%d", a.labelCount))
	return a.openLabels[len(a.openLabels)-1]
}

func (a *assembler) popLabel() string {
	label := a.openLabels[len(a.openLabels)-1]
	a.openLabels = a.openLabels[:len(a.openLabels)-1]
	return label
}

func (a *assembler) emitControlFlow(in ir.Instr) {
	switch in.Op {
	case ir.OpIf:
		a.emitJump(in, false, a.pushLabel())
	case ir.OpElse:
		elseLabel := a.popLabel()
		a.JMP(operand.LabelRef(a.pushLabel()))
		a.Label(elseLabel)
	case ir.OpEnd:
		a.Label(a.popLabel())
	case ir.OpLoop:
		if in.X.Imm == 1 {
			a.Instruction(&avoir.Instruction{Opcode: "PCALIGN", Operands: []operand.Op{operand.I32(32)}})
		}
		a.Label(a.pushLabel())
	default:
		a.emitJump(in, true, a.popLabel())
	}
}

// emitJump branches to label if in's relation evaluates to jumpOn.
func (a *assembler) emitJump(in ir.Instr, jumpOn bool, label string) {
	x, y := in.X, in.Y
	jumpIfTrue := []func(operand.Op){ir.Equal: a.JEQ, ir.Less: a.JLT, ir.LessEqual: a.JLE}
	jumpIfFalse := []func(operand.Op){ir.Equal: a.JNE, ir.Less: a.JGE, ir.LessEqual: a.JGT}
	if !x.IsVar() { // only the second operand can be a constant
		x, y = y, x
		jumpIfTrue[ir.Less] = a.JGT
		jumpIfTrue[ir.LessEqual] = a.JGE
		jumpIfFalse[ir.Less] = a.JLE
		jumpIfFalse[ir.LessEqual] = a.JLT
	}
	if operand.IsMem(a.intOperand(y)) {
		a.CMPQ(a.loadToRegister(x, scratch), a.intOperand(y))
	} else {
		a.CMPQ(a.intOperand(x), a.intOperand(y))
	}
	if jumpOn {
		jumpIfTrue[in.Relation](operand.LabelRef(label))
	} else {
		jumpIfFalse[in.Relation](operand.LabelRef(label))
	}
}

func (a *assembler) emitIntInstr(in ir.Instr) {
	dst, x, y := a.intOperand(in.Dst), a.intOperand(in.X), a.intOperand(in.Y)
	if in.Op == ir.OpIntAdd && dst == y {
		x, y = y, x
	}
	result := dst
	readsMemory := in.Op == ir.OpArgs || in.Op == ir.OpIntLoad || in.Op == ir.OpBoolLoad || operand.IsMem(y)
	if dst == y || operand.IsMem(dst) && (readsMemory || in.Op == ir.OpIntMul || operand.IsMem(x) && x != dst) {
		result = scratch // an instruction has one memory operand at most
	}
	switch in.Op {
	case ir.OpArgs:
		a.MOVQ(operand.NewParamAddr("args", 0), result)
	case ir.OpIntLoad:
		a.MOVQ(a.resolveAddress(in.Addr), result)
	case ir.OpBoolLoad:
		a.MOVBQZX(a.resolveAddress(in.Addr), result)
	default:
		a.emitMove(x, result)
	}
	switch in.Op {
	case ir.OpIntAdd:
		a.ADDQ(y, result)
	case ir.OpIntSub:
		a.SUBQ(y, result)
	case ir.OpIntMul:
		a.IMULQ(a.loadToRegister(in.Y, scratchIndex), result)
	case ir.OpIntShiftLeft:
		a.SHLQ(operand.U8(in.Y.Imm), result)
	case ir.OpIntShiftRight:
		a.SHRQ(operand.U8(in.Y.Imm), result)
	}
	a.emitMove(result, dst)
}

func (a *assembler) emitMove(from, to operand.Op) {
	if from != to {
		a.MOVQ(from, to)
	}
}

// internConstant adds bits to the constant pool if necessary, and returns its address.
func (a *assembler) internConstant(bits uint32) operand.Mem {
	if !slices.Contains(a.constants, bits) {
		a.constants = append(a.constants, bits)
	}
	return constantOperand(slices.Index(a.constants, bits))
}

func constantOperand(i int) operand.Mem {
	return operand.NewDataAddr(operand.NewStaticSymbol("constants"), i*ir.ElementBytes)
}
