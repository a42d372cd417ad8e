package source

import (
	"fmt"
	"math"

	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/ir"
)

func emitUnary(b *ir.Builder, a *abi.Unary[float32]) {
	table := readRows(b, &a.Rows)
	b.Switch(b.LoadArg(&a.Op), 0, abi.UnaryOpCount-1, func(op int) {
		if abi.UnaryOp(op) == abi.Affine || abi.UnaryOp(op) == abi.Square || abi.UnaryOp(op) == abi.Cube {
			defer b.FlushResults()() // otherwise a decaying momentum gets stuck at a denormal value
		}
		p, q, maxVectors := b.Broadcast(b.FieldAddr(&a.P)), b.Broadcast(b.FieldAddr(&a.Q)), 4
		if abi.UnaryOp(op) == abi.Gelu { // limited by register pressure
			maxVectors = 3
		} else if abi.UnaryOp(op) >= abi.Floor {
			maxVectors = 2
		}
		if b.Has32Registers() {
			maxVectors = 4
		}
		if abi.UnaryOp(op) == abi.Log1p {
			maxVectors /= 2
		}
		b.While(ir.Positive(table.remaining), func() {
			dst := b.AddInt(b.LoadArg(&a.Dst), table.loadOutOffset(0))
			src := b.AddInt(b.LoadArg(&a.Src), table.loadOutOffset(0))
			forEachStrip(b, b.LoadArg(&a.Cols), maxVectors, func(s strip) {
				b.Interleave(s.vectorCount, func(v int) {
					b.Store(s.address(dst, v), s.tailMask, emitUnaryOp(b, abi.UnaryOp(op), b.Load(s.address(src, v), s.tailMask), p, q))
				})
			})
			table.advance(ir.Imm(1))
		})
	})
}

func emitUnaryOp(b *ir.Builder, op abi.UnaryOp, x, p, q ir.Vec) ir.Vec {
	switch op {
	case abi.Relu:
		zero := b.Const(0)
		return b.Add(b.Apply(ir.OpMax, zero, x), zero) // this operand order propagates NaN; adding 0 turns -0 into 0
	case abi.LeakyRelu:
		return emitBinaryOp(b, abi.PRelu, []ir.Vec{x, p})
	case abi.Clip:
		return b.Apply(ir.OpMin, q, b.Apply(ir.OpMax, p, x))
	case abi.Affine:
		return b.MulAdd(x, p, q)
	case abi.Abs:
		return emitAbs(b, x)
	case abi.Negate:
		return emitNegate(b, x)
	case abi.Square:
		return b.Mul(x, x)
	case abi.Cube:
		return b.Mul(b.Mul(x, x), x)
	case abi.Floor:
		return emitFloor(b, x)
	case abi.Log1p:
		return emitLog1p(b, x)
	case abi.Sin:
		return emitSine(b, x, 0)
	case abi.Cos:
		return emitSine(b, x, 0.5)
	case abi.Sqrt:
		return b.Sqrt(x)
	case abi.Exp:
		return emitExp(b, x)
	case abi.Log:
		return emitLog(b, x)
	case abi.Sigmoid:
		return multiplyBySigmoid(b, b.Const(1), x)
	case abi.Silu:
		return multiplyBySigmoid(b, x, x)
	case abi.Gelu:
		return b.Mul(x, emitNormalCDF(b, x))
	case abi.HardSwish:
		return b.Mul(x, clampAbove(b, b.Apply(ir.OpMax, b.Const(0), b.Mul(b.Add(x, b.Const(3)), b.Const(1.0/6))), 1))
	case abi.Tanh:
		return emitTanh(b, x)
	case abi.Erf:
		return emitErf(b, x)
	}
	panic(fmt.Sprintf("source: unsupported unary op %d", op))
}

// emitBinary reads a scalar operand as a vector with step 0, so that one loop handles every kind of broadcast.
func emitBinary(b *ir.Builder, a *abi.Binary[float32]) {
	b.Switch(b.LoadArg(&a.Op), 0, abi.BinaryOpCount-1, func(op int) {
		if op := abi.BinaryOp(op); op == abi.Mul || op >= abi.SigmoidGrad {
			defer b.FlushResults()()
		}
		arity, dst := len(a.In), b.LoadArg(&a.Dst)
		rows := tabulate(arity, func(i int) ir.Int { return b.LoadArg(&a.In[i].Data) })
		b.Repeat(b.LoadArg(&a.Rows), func() {
			in, steps := make([]ir.Int, arity), make([]ir.Int, arity)
			for i := range in {
				operand := &a.In[i]
				in[i], steps[i] = b.Copy(rows[i]), b.Copy(elementBytes(b.Lanes))
				b.If(ir.Positive(b.LoadArg(&operand.Scalar)), func() {
					scratch := b.FieldAddr(&operand.SplatBuffer)
					b.Store(scratch, ir.AllLanes, b.Broadcast(ir.At(in[i])))
					b.Assign(in[i], b.AddInt(scratch.Base, ir.Imm(scratch.Offset)))
					b.Assign(steps[i], ir.Imm(0))
				})
				b.Inc(rows[i], b.LoadStep(&operand.RowStep))
			}
			forEachStrip(b, b.LoadArg(&a.Cols), 2, func(s strip) {
				x := tabulate(s.vectorCount*arity, func(i int) ir.Vec {
					defer b.Inc(in[i%arity], steps[i%arity])
					return b.Load(ir.At(in[i%arity]), s.tailMask)
				})
				b.Interleave(s.vectorCount, func(v int) {
					b.Store(s.address(dst, v), s.tailMask, emitBinaryOp(b, abi.BinaryOp(op), x[v*arity:]))
				})
			})
			b.Inc(dst, b.LoadStep(&a.Cols))
		})
	})
}

// propagateNaN is OpMax or OpMin that returns NaN if x or y is NaN. The instructions propagate only that of y.
func propagateNaN(b *ir.Builder, op ir.Op, x, y ir.Vec) ir.Vec {
	return b.Select(b.Compare(x, ir.Equal, x), b.Apply(op, x, y), x)
}

func emitBinaryOp(b *ir.Builder, op abi.BinaryOp, x []ir.Vec) ir.Vec {
	switch op {
	case abi.Add:
		return b.Add(x[0], x[1])
	case abi.Sub:
		return b.Sub(x[0], x[1])
	case abi.Mul:
		return b.Mul(x[0], x[1])
	case abi.Div:
		return b.Div(x[0], x[1])
	case abi.Max:
		return propagateNaN(b, ir.OpMax, x[0], x[1])
	case abi.Min:
		return propagateNaN(b, ir.OpMin, x[0], x[1])
	case abi.PRelu:
		return b.Select(b.Compare(b.Const(0), ir.Less, x[0]), x[0], b.Mul(x[0], x[1]))
	case abi.ReluGrad:
		zero := b.Const(0)
		return b.Select(b.Compare(zero, ir.Less, x[1]), x[0], zero)
	case abi.SigmoidGrad:
		return b.Mul(x[0], b.Mul(x[1], b.Sub(b.Const(1), x[1])))
	case abi.TanhGrad:
		return b.Mul(x[0], b.Sub(b.Const(1), b.Mul(x[1], x[1])))
	case abi.GeluGrad:
		density := emitExp(b, b.MulAdd(b.Mul(x[1], x[1]), b.Const(-0.5), b.Const(-math.Log(2*math.Pi)/2)))
		return b.Mul(x[0], b.MulAdd(x[1], density, emitNormalCDF(b, x[1])))
	}
	panic(fmt.Sprintf("source: unsupported binary op %d", op))
}
