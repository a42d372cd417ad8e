// Package ir is the kernels' intermediate representation: mutable integer and float32 vector variables, structured
// control flow, and one pointer to an argument struct. A Builder records it and a back end translates it.
package ir

// Class is the type of a variable.
type Class int

// The classes of variable.
const (
	ClassInt      Class = iota // a count, a pointer or a byte offset
	ClassVec                   // one float32 in each lane
	ClassMask                  // the lanes where a comparison holds
	ClassTailMask              // the first 1 to Lanes lanes
)

// Value is variable number Var or, when that is 0, the integer Imm.
type Value struct{ Var, Imm int }

// IsVar reports whether v is a variable.
func (v Value) IsVar() bool { return v.Var != 0 }

// Typed values, so that Go's compiler checks the kernels.
type (
	Int      Value
	Vec      Value
	Mask     Value
	TailMask Value
)

// AllLanes is the TailMask of a full vector. It emits no masking code.
var AllLanes TailMask

// Imm returns a constant that fits in 32 bits.
func Imm(n int) Int { return Int{Imm: n} }

// ElementBytes is the size of a lane.
const ElementBytes = 4

// Addr is Base + Index + Offset, in bytes. Offset is never negative, as WebAssembly demands.
type Addr struct {
	Base, Index Int
	Offset      int
}

// At returns the address that base holds.
func At(base Int) Addr { return Addr{Base: base} }

// Indexed returns the address base + index, where index is in bytes.
func Indexed(base, index Int) Addr { return Addr{Base: base, Index: index} }

// Plus returns a advanced by n elements.
func (a Addr) Plus(n int) Addr {
	a.Offset += n * ElementBytes
	return a
}

// Relation compares two integers, as signed numbers, or two vectors, where it is false for NaN.
type Relation int

// The relations.
const (
	Equal Relation = iota
	Less
	LessEqual
)

// Cond is a relation between integers.
type Cond struct {
	Relation Relation
	X, Y     Int
}

// Eq returns the condition x == y.
func Eq(x, y Int) Cond { return Cond{Equal, x, y} }

// Lt returns the condition x < y.
func Lt(x, y Int) Cond { return Cond{Less, x, y} }

// Le returns the condition x <= y.
func Le(x, y Int) Cond { return Cond{LessEqual, x, y} }

// Positive returns the condition x > 0.
func Positive(x Int) Cond { return Lt(Imm(0), x) }

// Op is an operation on an instruction's X, Y, Z and Addr.
type Op int

// The operations. A quad is four adjacent lanes.
const (
	OpIf     Op = iota // X Relation Y
	OpElse             //
	OpEnd              // closes an If
	OpLoop             // X.Imm is 1 if the loop is worth aligning
	OpRepeat           // closes a Loop, and branches back while X Relation Y

	OpArgs // the argument struct's address
	OpIntMove
	OpIntAdd
	OpIntSub
	OpIntMul
	OpIntShiftLeft  // by Y.Imm
	OpIntShiftRight // by Y.Imm; X must not be negative
	OpIntLoad       // a Go int or pointer
	OpBoolLoad

	OpEndFlush  // ends the latest OpFlush
	OpFlush     // denormal results may become zero, and operands too if X.Imm is 1
	OpTailMask  // the first X lanes
	OpLoad      // masked by TailMask X; the other lanes are zero
	OpStore     // Y, masked by TailMask X
	OpBroadcast // one element into every lane
	OpPrefetch  // never faults
	OpConst     // the bits X.Imm in every lane
	OpMove
	OpAdd
	OpSub
	OpMul
	OpDiv
	OpMax // X > Y ? X : Y
	OpMin // X < Y ? X : Y
	OpSqrt
	OpMulAdd // X*Y + Z, fused where the target can
	OpAnd
	OpOr
	OpXor
	OpBitsAdd        // lanes as 32-bit integers
	OpBitsShiftLeft  // by Y.Imm
	OpBitsShiftRight // by Y.Imm, filling with zeros
	OpCompare        // X Relation Y
	OpSelect         // Y in the lanes of X, a Mask or a TailMask, and Z elsewhere
	OpZeroUnmasked   // Y in the lanes of the Mask X, and zero elsewhere
	OpZipLow         // in each quad: X0 Y0 X1 Y1
	OpZipHigh        // in each quad: X2 Y2 X3 Y3
	OpPairsLow       // in each quad: X0 X1 Y0 Y1
	OpPairsHigh      // in each quad: X2 X3 Y2 Y3
	OpEvenQuads      // X's even quads, then Y's; only on targets with more than one
	OpOddQuads       // X's odd quads, then Y's
)

// Instr is one instruction. Dst may be one of its operands.
type Instr struct {
	Op           Op
	Relation     Relation
	Dst, X, Y, Z Value
	Addr         Addr
}

// Func is a kernel. Classes is indexed by variable number.
type Func struct {
	Name    string
	Code    []Instr
	Classes []Class
}
