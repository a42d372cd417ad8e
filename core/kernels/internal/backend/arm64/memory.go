package arm64

import (
	"fmt"
	"math"
	"slices"

	"github.com/glassnet/glassnet/core/kernels/internal/ir"
)

// addressCache records the base + index sum in each of addressRegisters. An Arm addressing mode takes an index or an
// offset but not both, so the cache lets straight-line code compute each sum once.
type addressCache struct {
	entries [len(addressRegisters)]ir.Addr
	next    int
}

func (s *addressCache) invalidate(changed ir.Value) {
	for i, addr := range s.entries {
		if addr.Base == ir.Int(changed) || addr.Index == ir.Int(changed) {
			s.entries[i] = ir.Addr{}
		}
	}
}

// splitAddress lowers addr to a base register and an immediate offset.
func (a *assembler) splitAddress(addr ir.Addr) (string, int) {
	base, index := ir.Value(addr.Base), ir.Value(addr.Index)
	if !index.IsVar() {
		return a.loadToRegister(base, scratch), addr.Offset + index.Imm
	}
	pair := ir.Indexed(addr.Base, addr.Index)
	i := slices.Index(a.addresses.entries[:], pair)
	if i < 0 {
		i, a.addresses.next = a.addresses.next, (a.addresses.next+1)%len(addressRegisters)
		a.addresses.entries[i] = pair
		a.emit("ADD %s, %s, %s", a.resolveSecondOperand(index), a.loadToRegister(base, scratch), addressRegisters[i])
	}
	return addressRegisters[i], addr.Offset
}

func (a *assembler) resolveAddress(addr ir.Addr) string {
	base, offset := a.splitAddress(addr)
	return fmt.Sprintf("%d(%s)", offset, base)
}

// materializeAddress returns a register that holds addr, for instructions without an offset field.
func (a *assembler) materializeAddress(addr ir.Addr) string {
	base, offset := a.splitAddress(addr)
	if offset == 0 {
		return base
	}
	a.emit("ADD $%d, %s, %s", offset, base, scratch)
	return scratch
}

// emitLanewiseMove loads or stores a partial vector one lane at a time, because NEON has no masked load or store. The
// formats take the register and lane numbers, and post-increment the scratch register.
func (a *assembler) emitLanewiseMove(in ir.Instr, v register, firstLaneFormat, laterLaneFormat string) {
	if addr := a.materializeAddress(in.Addr); addr != scratch {
		a.emit("MOVD %s, %s", addr, scratch)
	}
	count, end := a.loadToRegister(in.X, scratchIndex), a.newLabel()
	a.emit(firstLaneFormat, v)
	for lane := 1; lane < lanes; lane++ {
		a.emit("CMP $%d, %s", lane, count)
		a.emit("BEQ l%d", end)
		a.emit(laterLaneFormat, v, lane)
	}
	a.emitLabel(end)
}

func (a *assembler) emitLoad(in ir.Instr) {
	if in.X.IsVar() {
		a.emitLanewiseMove(in, a.vectorRegister(in.Dst), "FMOVS.P 4("+scratch+"), F%d", "VLD1.P 4("+scratch+"), V%d.S[%d]")
	} else {
		a.emit("FMOVQ %s, F%d", a.resolveAddress(in.Addr), a.vectorRegister(in.Dst))
	}
}

func (a *assembler) emitStore(in ir.Instr) {
	if in.X.IsVar() {
		a.emitLanewiseMove(in, a.vectorRegister(in.Y), "FMOVS.P F%d, 4("+scratch+")", "VST1.P V%d.S[%d], 4("+scratch+")")
	} else {
		a.emit("FMOVQ F%d, %s", a.vectorRegister(in.Y), a.resolveAddress(in.Addr))
	}
}

func (a *assembler) emitBroadcast(in ir.Instr) {
	if a.isScalar[in.Dst.Var] {
		a.emit("FMOVS %s, F%d", a.resolveAddress(in.Addr), a.vectorRegister(in.Dst))
	} else {
		a.emit("VLD1R (%s), [V%d.S4]", a.materializeAddress(in.Addr), a.vectorRegister(in.Dst))
	}
}

func (a *assembler) emitPrefetch(addr ir.Addr) {
	if offset := addr.Offset + addr.Index.Imm; offset%8 == 0 && 0 <= offset && offset < 1<<15 {
		a.emit("PRFM %s, PLDL2KEEP", a.resolveAddress(addr))
	} else {
		a.emit("PRFM (%s), PLDL2KEEP", a.materializeAddress(addr))
	}
}

// findScalarBroadcasts marks the broadcasts whose only uses are multiply-add factors, which can be read from one lane.
func findScalarBroadcasts(fn ir.Func) []bool {
	isScalar, needsAllLanes := make([]bool, len(fn.Classes)), make([]bool, len(fn.Classes))
	for _, in := range fn.Code {
		uses := []ir.Value{in.Dst, in.X, in.Y, in.Z}
		switch {
		case in.Op == ir.OpBroadcast:
			isScalar[in.Dst.Var], uses = true, nil
		case in.Op == ir.OpMulAdd && isScalar[in.X.Var]:
			uses = []ir.Value{in.Dst, in.Y, in.Z}
		case in.Op == ir.OpMulAdd:
			uses = []ir.Value{in.Dst, in.Z}
		}
		for _, v := range uses {
			needsAllLanes[v.Var] = true
		}
	}
	for v := range isScalar {
		isScalar[v] = isScalar[v] && !needsAllLanes[v]
	}
	return isScalar
}

// buildTailMasks returns the start of the constant pool: entry n is the mask of the first n lanes.
func buildTailMasks() [][lanes]uint32 {
	masks := make([][lanes]uint32, lanes+1)
	for n := range masks {
		for lane := range n {
			masks[n][lane] = math.MaxUint32
		}
	}
	return masks
}

func (a *assembler) emitConstant(dst register, bits uint32) {
	if bits == 0 {
		a.emit("VMOVI $0, V%d.B16", dst)
		return
	}
	value := [lanes]uint32{bits, bits, bits, bits}
	if !slices.Contains(a.constants, value) {
		a.constants = append(a.constants, value)
	}
	a.emit("FMOVQ %d(%s), F%d", slices.Index(a.constants, value)*vectorBytes, constantsBase, dst)
}

// loadMask returns the register of a Mask, or loads a TailMask into scratchVector and returns that.
func (a *assembler) loadMask(v ir.Value) register {
	if !a.isTailMask[v.Var] {
		return a.vectorRegister(v)
	}
	a.emit("ADD %s<<4, %s, %s", a.loadToRegister(v, scratch), constantsBase, scratch)
	a.emit("FMOVQ (%s), F%d", scratch, scratchVector)
	return scratchVector
}
