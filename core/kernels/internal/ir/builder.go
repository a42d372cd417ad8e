package ir

import (
	"cmp"
	"math"
	"reflect"
	"slices"

	"github.com/glassnet/glassnet/core/kernels/internal/abi"
)

// Builder records a kernel. A variable may be used only inside the block that defines it.
type Builder struct {
	abi.Tile
	fn       Func
	args     Int
	template reflect.Value
}

// Build records the instructions that body emits. body identifies each argument by a pointer to a field of a zero Args.
func Build[Args any](name string, tile abi.Tile, body func(*Builder, *Args)) Func {
	template := new(Args)
	b := &Builder{Tile: tile, fn: Func{Name: name, Classes: make([]Class, 1)}, template: reflect.ValueOf(template)}
	b.args = Int(b.defineVar(ClassInt, Instr{Op: OpArgs}))
	body(b, template)
	return b.fn
}

func (b *Builder) emit(in Instr) { b.fn.Code = append(b.fn.Code, in) }

func (b *Builder) defineVar(class Class, in Instr) Value {
	in.Dst = Value{Var: len(b.fn.Classes)}
	b.fn.Classes = append(b.fn.Classes, class)
	b.emit(in)
	return in.Dst
}

// FieldAddr returns the address of an argument.
func (b *Builder) FieldAddr(field any) Addr {
	offset := reflect.ValueOf(field).Pointer() - b.template.Pointer()
	if offset >= b.template.Type().Elem().Size() {
		panic("ir: field does not point into the argument struct")
	}
	return Addr{Base: b.args, Offset: int(offset)}
}

// LoadArg reads an integer or boolean argument, or a slice's pointer.
func (b *Builder) LoadArg(field any) Int {
	if _, ok := field.(*bool); ok {
		return Int(b.defineVar(ClassInt, Instr{Op: OpBoolLoad, Addr: b.FieldAddr(field)}))
	}
	return b.LoadInt(b.FieldAddr(field))
}

// WordBytes is the size of an int or a pointer in an argument struct, in WebAssembly too.
const WordBytes = 8

// LoadLen reads the length of a slice argument.
func (b *Builder) LoadLen(slice any) Int {
	addr := b.FieldAddr(slice)
	addr.Offset += WordBytes
	return b.LoadInt(addr)
}

// LoadStep reads an element count argument, and converts it to bytes.
func (b *Builder) LoadStep(field *int) Int { return b.ToBytes(b.LoadArg(field)) }

// LoadInt reads a Go int or pointer.
func (b *Builder) LoadInt(addr Addr) Int {
	return Int(b.defineVar(ClassInt, Instr{Op: OpIntLoad, Addr: addr}))
}

func (b *Builder) emitIntOp(op Op, x, y Int) Int {
	if op == OpIntMul && !Value(x).IsVar() && !Value(y).IsVar() {
		return Imm(x.Imm * y.Imm)
	}
	return Int(b.defineVar(ClassInt, Instr{Op: op, X: Value(x), Y: Value(y)}))
}

// Copy returns a new variable initialized to x.
func (b *Builder) Copy(x Int) Int { return b.emitIntOp(OpIntMove, x, Int{}) }

// AddInt returns x + y.
func (b *Builder) AddInt(x, y Int) Int { return b.emitIntOp(OpIntAdd, x, y) }

// SubInt returns x - y.
func (b *Builder) SubInt(x, y Int) Int { return b.emitIntOp(OpIntSub, x, y) }

// MulInt returns x * y.
func (b *Builder) MulInt(x, y Int) Int { return b.emitIntOp(OpIntMul, x, y) }

// ToBytes converts an element count to bytes.
func (b *Builder) ToBytes(x Int) Int { return b.emitIntOp(OpIntShiftLeft, x, Imm(2)) }

// HalveInt returns x / 2, rounded down.
func (b *Builder) HalveInt(x Int) Int { return b.emitIntOp(OpIntShiftRight, x, Imm(1)) }

// MinInt returns the smaller of x and y.
func (b *Builder) MinInt(x, y Int) Int {
	result := b.Copy(x)
	b.If(Lt(y, result), func() { b.Assign(result, y) })
	return result
}

// Assign emits x = y.
func (b *Builder) Assign(x, y Int) { b.emit(Instr{Op: OpIntMove, Dst: Value(x), X: Value(y)}) }

// Inc emits x += y.
func (b *Builder) Inc(x, y Int) { b.emit(Instr{Op: OpIntAdd, Dst: Value(x), X: Value(x), Y: Value(y)}) }

// Dec emits x -= y.
func (b *Builder) Dec(x, y Int) { b.emit(Instr{Op: OpIntSub, Dst: Value(x), X: Value(x), Y: Value(y)}) }

func (b *Builder) emitBranch(op Op, c Cond) {
	b.emit(Instr{Op: op, Relation: c.Relation, X: Value(c.X), Y: Value(c.Y)})
}

// If runs then when c holds.
func (b *Builder) If(c Cond, then func()) { b.IfElse(c, then, nil) }

// IfElse runs one of two blocks. If both operands of c are constants, it emits only the taken block.
func (b *Builder) IfElse(c Cond, then, otherwise func()) {
	if !Value(c.X).IsVar() && !Value(c.Y).IsVar() {
		isTrue := []bool{Equal: c.X == c.Y, Less: c.X.Imm < c.Y.Imm, LessEqual: c.X.Imm <= c.Y.Imm}
		if isTrue[c.Relation] {
			then()
		} else if otherwise != nil {
			otherwise()
		}
		return
	}
	b.emitBranch(OpIf, c)
	if then(); otherwise != nil {
		b.emit(Instr{Op: OpElse})
		otherwise()
	}
	b.emit(Instr{Op: OpEnd})
}

// Switch runs body(x), for an x that is known to be between first and last.
func (b *Builder) Switch(x Int, first, last int, body func(int)) {
	if first == last {
		body(first)
		return
	}
	middle := (first + last) / 2
	b.IfElse(Lt(Imm(middle), x),
		func() { b.Switch(x, middle+1, last, body) },
		func() { b.Switch(x, first, middle, body) })
}

// While runs body while c holds. body must update the variables of c.
func (b *Builder) While(c Cond, body func()) {
	b.If(c, func() {
		start := len(b.fn.Code)
		b.emit(Instr{Op: OpLoop})
		body()
		b.emitBranch(OpRepeat, c)
		if isHot(b.fn.Code[start+1:]) {
			b.fn.Code[start].X.Imm = 1
		}
	})
}

// isHot reports whether a loop body is straight-line code with enough multiply-adds to saturate the FMA units.
func isHot(body []Instr) bool {
	mulAddCount := 0
	for _, in := range body {
		if in.Op == OpIf {
			return false
		}
		if in.Op == OpMulAdd {
			mulAddCount++
		}
	}
	return mulAddCount >= 8
}

// Repeat runs body n times.
func (b *Builder) Repeat(n Int, body func()) {
	remaining := b.Copy(n)
	b.While(Positive(remaining), func() {
		body()
		b.Dec(remaining, Imm(1))
	})
}

// MaskFirstLanes returns the mask of the first n lanes, for n from 1 to Lanes.
func (b *Builder) MaskFirstLanes(n Int) TailMask {
	return TailMask(b.defineVar(ClassTailMask, Instr{Op: OpTailMask, X: Value(n)}))
}

// Load reads the lanes in tailMask, and accesses no memory beyond them.
func (b *Builder) Load(addr Addr, tailMask TailMask) Vec {
	return Vec(b.defineVar(ClassVec, Instr{Op: OpLoad, X: Value(tailMask), Addr: addr}))
}

// Store writes the lanes in tailMask.
func (b *Builder) Store(addr Addr, tailMask TailMask, x Vec) {
	b.emit(Instr{Op: OpStore, X: Value(tailMask), Y: Value(x), Addr: addr})
}

// Broadcast reads one element into every lane.
func (b *Builder) Broadcast(addr Addr) Vec {
	return Vec(b.defineVar(ClassVec, Instr{Op: OpBroadcast, Addr: addr}))
}

// Prefetch emits a cache prefetch hint for addr.
func (b *Builder) Prefetch(addr Addr) { b.emit(Instr{Op: OpPrefetch, Addr: addr}) }

// Const returns x in every lane.
func (b *Builder) Const(x float64) Vec { return b.ConstBits(math.Float32bits(float32(x))) }

// ConstBits returns a bit pattern in every lane.
func (b *Builder) ConstBits(x uint32) Vec {
	return Vec(b.defineVar(ClassVec, Instr{Op: OpConst, X: Value{Imm: int(int32(x))}}))
}

// Apply applies a vector operation of two operands.
func (b *Builder) Apply(op Op, x, y Vec) Vec {
	return Vec(b.defineVar(ClassVec, Instr{Op: op, X: Value(x), Y: Value(y)}))
}

// Update emits acc = op(x, acc).
func (b *Builder) Update(op Op, acc, x Vec) {
	b.emit(Instr{Op: op, Dst: Value(acc), X: Value(x), Y: Value(acc)})
}

// Set emits x = y.
func (b *Builder) Set(x, y Vec) { b.emit(Instr{Op: OpMove, Dst: Value(x), X: Value(y)}) }

// Add returns x + y.
func (b *Builder) Add(x, y Vec) Vec { return b.Apply(OpAdd, x, y) }

// Sub returns x - y.
func (b *Builder) Sub(x, y Vec) Vec { return b.Apply(OpSub, x, y) }

// Mul returns x * y.
func (b *Builder) Mul(x, y Vec) Vec { return b.Apply(OpMul, x, y) }

// Div returns x / y.
func (b *Builder) Div(x, y Vec) Vec { return b.Apply(OpDiv, x, y) }

// Sqrt returns the square root of x.
func (b *Builder) Sqrt(x Vec) Vec { return b.Apply(OpSqrt, x, Vec{}) }

// Shift moves the bits of each lane left by n, or right by -n.
func (b *Builder) Shift(x Vec, n int) Vec {
	if n < 0 {
		return b.Apply(OpBitsShiftRight, x, Vec{Imm: -n})
	}
	return b.Apply(OpBitsShiftLeft, x, Vec{Imm: n})
}

// MulAdd returns x*y + z.
func (b *Builder) MulAdd(x, y, z Vec) Vec {
	return Vec(b.defineVar(ClassVec, Instr{Op: OpMulAdd, X: Value(x), Y: Value(y), Z: Value(z)}))
}

// Accumulate emits acc += x*y.
func (b *Builder) Accumulate(acc, x, y Vec) {
	b.emit(Instr{Op: OpMulAdd, Dst: Value(acc), X: Value(x), Y: Value(y), Z: Value(acc)})
}

// Compare returns the mask of the lanes where relation holds between x and y.
func (b *Builder) Compare(x Vec, relation Relation, y Vec) Mask {
	return Mask(b.defineVar(ClassMask, Instr{Op: OpCompare, Relation: relation, X: Value(x), Y: Value(y)}))
}

// Select returns then in the lanes of mask, and otherwise in the rest.
func (b *Builder) Select(mask Mask, then, otherwise Vec) Vec {
	return Vec(b.defineVar(ClassVec, Instr{Op: OpSelect, X: Value(mask), Y: Value(then), Z: Value(otherwise)}))
}

// FillTail returns x with fillValue in the lanes outside tailMask.
func (b *Builder) FillTail(x Vec, tailMask TailMask, fillValue float64) Vec {
	if tailMask == AllLanes {
		return x
	}
	return b.Select(Mask(tailMask), x, b.Const(fillValue))
}

// ZeroUnmasked zeroes the lanes of x that are not in mask.
func (b *Builder) ZeroUnmasked(x Vec, mask Mask) {
	b.emit(Instr{Op: OpZeroUnmasked, Dst: Value(x), X: Value(mask), Y: Value(x)})
}

// FlushDenormals permits flushing denormal operands and results to zero until end is called, because many processors
// are a hundred times slower on them.
func (b *Builder) FlushDenormals() (end func()) { return b.emitFlush(1) }

// FlushResults is FlushDenormals for results only, so its error is below the smallest normal number.
func (b *Builder) FlushResults() (end func()) { return b.emitFlush(0) }

func (b *Builder) emitFlush(flushOperands int) func() {
	b.emit(Instr{Op: OpFlush, X: Value{Imm: flushOperands}})
	return func() { b.emit(Instr{Op: OpEndFlush}) }
}

// Interleave emits n copies of the same straight-line code with their instructions interleaved, because the
// out-of-order window is too short to overlap long consecutive dependency chains. The copies share constants, which
// body must not modify.
func (b *Builder) Interleave(n int, body func(i int)) {
	start := len(b.fn.Code)
	for i := range n {
		body(i)
	}
	instrs, sharedConstants := slices.Clone(b.fn.Code[start:]), map[Value]Value{}
	b.fn.Code = b.fn.Code[:start]
	for step := range len(instrs) / n {
		for i := range n {
			in := instrs[i*len(instrs)/n+step]
			for _, operand := range []*Value{&in.X, &in.Y, &in.Z} {
				*operand = cmp.Or(sharedConstants[*operand], *operand)
			}
			if in.Op == OpConst && i > 0 {
				sharedConstants[in.Dst] = instrs[step].Dst
			} else {
				b.emit(in)
			}
		}
	}
}
