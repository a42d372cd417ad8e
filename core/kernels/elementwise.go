package kernels

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/reference"
)

// UnaryOp is a function of one element x and up to two parameters, p and q.
type UnaryOp = abi.UnaryOp

// The unary functions. All propagate NaN. Generated code may flush a denormal result to zero.
const (
	Relu      = abi.Relu
	LeakyRelu = abi.LeakyRelu // x > 0 ? x : x*p
	Clip      = abi.Clip      // x limited to [p, q]
	Affine    = abi.Affine    // x*p + q
	Abs       = abi.Abs
	Negate    = abi.Negate
	Square    = abi.Square
	Cube      = abi.Cube
	Floor     = abi.Floor
	Log1p     = abi.Log1p
	Sin       = abi.Sin
	Cos       = abi.Cos
	Sqrt      = abi.Sqrt
	Exp       = abi.Exp
	Log       = abi.Log
	Sigmoid   = abi.Sigmoid
	Tanh      = abi.Tanh
	Erf       = abi.Erf
	Gelu      = abi.Gelu      // x*(1+erf(x/√2))/2
	Silu      = abi.Silu      // x*sigmoid(x)
	HardSwish = abi.HardSwish // x*clip(x/6+1/2, 0, 1)
)

// BinaryOp is a function of two elements, a and b.
type BinaryOp = abi.BinaryOp

// The binary functions. In a gradient, a is the output gradient and b is the output.
const (
	Add         = abi.Add
	Sub         = abi.Sub
	Mul         = abi.Mul
	Div         = abi.Div
	Max         = abi.Max   // NaN if either is
	Min         = abi.Min   // NaN if either is
	PRelu       = abi.PRelu // a > 0 ? a : a*b
	ReluGrad    = abi.ReluGrad
	SigmoidGrad = abi.SigmoidGrad
	TanhGrad    = abi.TanhGrad
	GeluGrad    = abi.GeluGrad // b is the input
)

// maxElementsPerCall bounds one call of a streaming kernel, because Go cannot preempt generated code.
const maxElementsPerCall = 1 << 18

// ApplyUnary sets dst[i] = op(src[i]). dst may alias src.
func ApplyUnary[T Float](m *Machine, op UnaryOp, dst, src []T, p, q T) {
	grain := grainElements
	if op >= Sqrt {
		grain /= 4
	}
	if isa := selectISA[T](m); len(dst) <= grain {
		runUnaryKernel(isa, op, dst, checkLength(src, len(dst)), p, q)
	} else {
		m.pool.RunValue(len(dst), grain, unaryJob[T]{isa, op, dst, checkLength(src, len(dst)), p, q})
	}
}

// unarySpan is the element count of one kernel call. One Sin or Cos argument beyond abi.MaxTrigArgument sends the whole
// call to the reference kernel.
const unarySpan = 8192

func runUnaryKernel[T Float](isa ISA, op UnaryOp, dst, src []T, p, q T) {
	var a abi.Unary[T]
	a.Dst, a.Src, a.Rows, a.Cols, a.Op, a.P, a.Q = dst, src, singleRow, len(src), op, p, q
	if (op == Sin || op == Cos) && !isBounded(isa, src, abi.MaxTrigArgument) || !tryGeneratedKernel(isa, abi.KernelUnary, &a) {
		reference.Unary(&a)
	}
}

type unaryJob[T Float] struct {
	isa      ISA
	op       UnaryOp
	dst, src []T
	p, q     T
}

func (j unaryJob[T]) Run(_, lo, hi int) {
	for ; lo < hi; lo += unarySpan {
		runUnaryKernel(j.isa, j.op, j.dst[lo:], j.src[lo:min(lo+unarySpan, hi)], j.p, j.q)
	}
}

// ApplyBinary sets dst[i] = op(a[i], b[i]). An operand shorter than dst repeats. dst may alias a or b.
func ApplyBinary[T Float](m *Machine, op BinaryOp, dst, a, b []T) {
	n := len(dst)
	if n == 0 || n > grainElements || len(a) != n && len(a) != 1 || len(b) != n && len(b) != 1 {
		runBinary(m, op, dst, binaryOperands[T]{{a, 1}, {b, 1}})
		return
	}
	var row abi.Binary[T] // fast path: splitting would cost more than the computation
	row.Dst, row.Rows, row.Cols, row.Op = dst, 1, n, op
	row.In[0].Data, row.In[0].Scalar, row.In[1].Data, row.In[1].Scalar = a, len(a) < n, b, len(b) < n
	if !tryGeneratedKernel(selectISA[T](m), abi.KernelBinary, &row) {
		reference.Binary(&row)
	}
}

// broadcastOperand supplies data[i/repeatCount%len(data)] for output element i.
type broadcastOperand[T Float] struct {
	data        []T
	repeatCount int
}

type binaryOperands[T Float] [2]broadcastOperand[T]

// runLength returns the number of output elements from i that read a contiguous range of data, or a single element.
func (o broadcastOperand[T]) runLength(i int) int {
	if o.repeatCount > 1 {
		return o.repeatCount - i%o.repeatCount
	}
	return len(o.data) - i%len(o.data)
}

type binaryJob[T Float] struct {
	isa ISA
	op  abi.BinaryOp
	dst []T
	in  binaryOperands[T]
}

func runBinary[T Float](m *Machine, op abi.BinaryOp, dst []T, in binaryOperands[T]) {
	m.pool.RunValue(len(dst), grainElements, binaryJob[T]{selectISA[T](m), op, dst, in})
}

// maxShortRowLen is the longest period of a broadcast operand that is replicated to fill whole vectors.
const maxShortRowLen = 32

// shouldWiden reports whether to replicate a row of period elements for an output range of n elements.
func shouldWiden(period, n int) bool { return period <= maxShortRowLen && n >= 4*abi.MaxLanes*period }

type widenedRow[T Float] [maxShortRowLen * abi.MaxLanes]T

// fill returns abi.MaxLanes copies of data, with each element repeated repeatCount times.
func (w *widenedRow[T]) fill(data []T, repeatCount int) []T {
	period := len(data) * repeatCount
	row := w[:period*abi.MaxLanes]
	for k := range period {
		row[k] = data[k/repeatCount]
	}
	for filled := period; filled < len(row); filled *= 2 {
		copy(row[filled:], row[:filled])
	}
	return row
}

func (j binaryJob[T]) Run(_, lo, hi int) {
	if j.in[0].shouldWiden(hi-lo) || j.in[1].shouldWiden(hi-lo) {
		j.runWidened(lo, hi)
	} else {
		j.processRange(lo, hi)
	}
}

func (o broadcastOperand[T]) shouldWiden(n int) bool {
	return len(o.data) > 1 && shouldWiden(len(o.data)*o.repeatCount, n)
}

func (j binaryJob[T]) runWidened(lo, hi int) {
	var widened [2]widenedRow[T]
	for i, o := range j.in {
		if o.shouldWiden(hi - lo) {
			j.in[i] = broadcastOperand[T]{widened[i].fill(o.data, o.repeatCount), 1}
		}
	}
	j.processRange(lo, hi)
}

// processRange splits elements lo to hi-1 into matrices in whose rows each operand is contiguous or constant.
func (j binaryJob[T]) processRange(lo, hi int) {
	in, a := j.in[:], abi.Binary[T]{Op: j.op}
	for ; lo < hi; lo += a.Rows * a.Cols {
		a.Dst, a.Cols = j.dst[lo:], min(hi-lo, maxElementsPerCall)
		for _, o := range in {
			if len(o.data) != 1 {
				a.Cols = min(a.Cols, o.runLength(lo))
			}
		}
		a.Rows = min(hi-lo, maxElementsPerCall) / a.Cols
		for i, o := range in {
			data, step := o.data[lo/o.repeatCount%len(o.data):], 0
			switch {
			case len(o.data) == 1 || o.repeatCount == 1 && len(o.data) == a.Cols:
			case o.repeatCount == 1:
				step, a.Rows = a.Cols, min(a.Rows, len(data)/a.Cols)
			case o.repeatCount == a.Cols:
				step, a.Rows = 1, min(a.Rows, len(data))
			default:
				a.Rows = 1
			}
			a.In[i].Data, a.In[i].RowStep, a.In[i].Scalar = data, step, o.repeatCount > 1 || len(o.data) == 1
		}
		if !tryGeneratedKernel(j.isa, abi.KernelBinary, &a) {
			reference.Binary(&a)
		}
	}
}
