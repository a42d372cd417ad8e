package main

import (
	"encoding/binary"
	"fmt"
)

type opcode byte

const (
	unreachable     opcode = 0x00
	nop             opcode = 0x01
	block           opcode = 0x02
	loop            opcode = 0x03
	ifThen          opcode = 0x04
	elseBranch      opcode = 0x05
	end             opcode = 0x0b
	br              opcode = 0x0c
	brIf            opcode = 0x0d
	brTable         opcode = 0x0e
	ret             opcode = 0x0f
	call            opcode = 0x10
	callIndirect    opcode = 0x11
	drop            opcode = 0x1a
	selectValue     opcode = 0x1b
	localGet        opcode = 0x20
	localSet        opcode = 0x21
	localTee        opcode = 0x22
	globalGet       opcode = 0x23
	globalSet       opcode = 0x24
	i32Load         opcode = 0x28
	i64Load8U       opcode = 0x31
	i64Load32U      opcode = 0x35
	i64Store        opcode = 0x37
	i64Store32      opcode = 0x3e
	memorySize      opcode = 0x3f
	memoryGrow      opcode = 0x40
	i32Const        opcode = 0x41
	i64Const        opcode = 0x42
	f32Const        opcode = 0x43
	f64Const        opcode = 0x44
	i32Eqz          opcode = 0x45
	i64Eqz          opcode = 0x50
	f64GreaterEqual opcode = 0x66
	i32Add          opcode = 0x6a
	i64Add          opcode = 0x7c
	i64And          opcode = 0x83
	i64RotateRight  opcode = 0x8a
	i32Wrap         opcode = 0xa7
	i64ExtendU      opcode = 0xad
	i64Extend32S    opcode = 0xc4
	prefixed        opcode = 0xfc

	// noResult is the type of a block that leaves nothing on the stack.
	noResult = 0x40
	// Sub-opcodes of prefixed. memoryCopy takes two memory indices, and memoryFill takes one.
	memoryCopy, memoryFill = 10, 11
)

// instruction is a decoded instruction from the subset that Go's compiler emits.
type instruction struct {
	op opcode
	// value is a constant, an index, a depth, a block's type or a memory offset.
	value int
	// align is the alignment hint of a load or a store.
	align int
	// depths are the branch targets of a brTable, with the default last.
	depths []int
}

func (o opcode) accessesMemory() bool { return o >= i32Load && o <= i64Store32 }

func (o opcode) opensBlock() bool { return o == block || o == loop || o == ifThen }

func (o opcode) hasIndexImmediate() bool {
	return o.opensBlock() || o == br || o == brIf || o == call || o >= localGet && o <= globalSet || o == memorySize ||
		o == memoryGrow
}

func (o opcode) hasNoImmediate() bool {
	return o <= nop || o == elseBranch || o == end || o == ret || o == drop || o == selectValue ||
		o >= i32Eqz && o <= i64Extend32S
}

// countTrailingZeroIndices returns the number of memory and table indices that end the instruction. They are all 0,
// because a Go program has one memory and one table.
func (in instruction) countTrailingZeroIndices() int {
	switch {
	case in.op == prefixed && in.value == memoryCopy:
		return 2
	case in.op == prefixed && in.value == memoryFill, in.op == callIndirect:
		return 1
	}
	return 0
}

func (r *reader) readInstruction() instruction {
	in := instruction{op: opcode(r.readUint8())}
	switch op := in.op; {
	case op.hasIndexImmediate(), op == callIndirect, op == prefixed:
		in.value = r.readUnsigned()
		r.readBytes(in.countTrailingZeroIndices())
	case op.accessesMemory():
		in.align, in.value = r.readUnsigned(), r.readUnsigned()
	case op == i32Const, op == i64Const:
		in.value = r.readSigned()
	case op == f32Const, op == f64Const:
		var bits [8]byte
		copy(bits[:], r.readBytes(floatSize(op)))
		in.value = int(binary.LittleEndian.Uint64(bits[:]))
	case op == brTable:
		for n := r.readUnsigned(); n >= 0 && r.hasMore(); n-- {
			in.depths = append(in.depths, r.readUnsigned())
		}
	case !op.hasNoImmediate():
		r.fail(fmt.Errorf("unsupported opcode %#x", op))
	}
	return in
}

func appendInstruction(b []byte, in instruction) []byte {
	b = append(b, byte(in.op))
	switch op := in.op; {
	case op.hasIndexImmediate(), op == callIndirect, op == prefixed:
		b = append(appendUnsigned(b, in.value), make([]byte, in.countTrailingZeroIndices())...)
	case op.accessesMemory():
		b = appendUnsigned(appendUnsigned(b, in.align), in.value)
	case op == i32Const, op == i64Const:
		b = appendSigned(b, in.value)
	case op == f32Const, op == f64Const:
		b = binary.LittleEndian.AppendUint64(b, uint64(in.value))[:len(b)+floatSize(op)]
	case op == brTable:
		b = appendUnsigned(b, len(in.depths)-1)
		for _, depth := range in.depths {
			b = appendUnsigned(b, depth)
		}
	}
	return b
}

func floatSize(op opcode) int { return 4 << (op - f32Const) }

func (in instruction) matches(op opcode, value int) bool { return in.op == op && in.value == value }

// stackEffect returns the number of values that o pops and pushes. isKnown is true only for the variable reads,
// constants, arithmetic and memory accesses that typically compute a stored value.
func (o opcode) stackEffect() (popCount, pushCount int, isKnown bool) {
	switch {
	case o == localGet, o == globalGet, o >= i32Const && o <= f64Const:
		return 0, 1, true
	case o >= i32Load && o <= i64Load32U, o >= i32Wrap && o <= i64Extend32S, o == i32Eqz, o == i64Eqz:
		return 1, 1, true
	case o > i32Eqz && o <= f64GreaterEqual, o >= i64Add && o <= i64RotateRight:
		return 2, 1, true
	case o.accessesMemory():
		return 2, 0, true
	}
	return 0, 0, false
}
