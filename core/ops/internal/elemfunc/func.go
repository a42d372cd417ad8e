// Package elemfunc defines the scalar functions that operators apply elementwise, each in float64 and, where they
// exist, in exact int64 and vectorized float32 forms.
package elemfunc

import (
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
)

// Func is a function of up to three elements. Float defines it; Int64 and Vector are optional equivalent forms.
type Func struct {
	Float func(a, b, c float64) float64
	Int64 func(a, b int64) int64
	// Vector computes the function with vector kernels. v.Dst may alias any operand, so it may be written only by the
	// last kernel that reads an operand.
	Vector       func(v Vectors)
	NeedsScratch bool
	// IsComparison means that a scalar operand is rounded to the caller's float dtype, since that can change the result.
	IsComparison bool
}

// Vectors holds one cache-sized chunk of each operand. An operand shorter than Dst repeats cyclically.
type Vectors struct {
	Machine           *kernels.Machine
	Dst, A, B, C      []float32
	Scratch, Scratch2 []float32
}

// Unary sets dst = op(src).
func (v *Vectors) Unary(op kernels.UnaryOp, dst, src []float32) {
	kernels.ApplyUnary(v.Machine, op, dst, src, 0, 0)
}

// Binary sets dst = op(a, b).
func (v *Vectors) Binary(op kernels.BinaryOp, dst, a, b []float32) {
	kernels.ApplyBinary(v.Machine, op, dst, a, b)
}

// Affine sets dst = src*scale + shift.
func (v *Vectors) Affine(dst, src []float32, scale, shift float64) {
	kernels.ApplyUnary(v.Machine, kernels.Affine, dst, src, float32(scale), float32(shift))
}

// NewUnary returns the Func of one operand that f defines.
func NewUnary(f func(x float64) float64) Func {
	return Func{Float: func(a, _, _ float64) float64 { return f(a) }}
}

// NewBinary returns the Func of two operands that f defines.
func NewBinary(f func(a, b float64) float64) Func {
	return Func{Float: func(a, b, _ float64) float64 { return f(a, b) }}
}

// NewTernary returns the Func of three operands that f defines.
func NewTernary(f func(a, b, c float64) float64) Func { return Func{Float: f} }

// WithInt64 returns f with an exact int64 form.
func (f Func) WithInt64(int64Func func(a, b int64) int64) Func {
	f.Int64 = int64Func
	return f
}

// WithVector returns f with a vector form that uses no scratch space.
func (f Func) WithVector(vector func(v Vectors)) Func {
	f.Vector = vector
	return f
}

// WithScratchVector returns f with a vector form that uses v.Scratch and v.Scratch2.
func (f Func) WithScratchVector(vector func(v Vectors)) Func {
	f.Vector, f.NeedsScratch = vector, true
	return f
}

// WithUnaryKernel returns f with the kernel op, whose parameters are p and q, as its vector form.
func (f Func) WithUnaryKernel(op kernels.UnaryOp, p, q float64) Func {
	return f.WithVector(func(v Vectors) { kernels.ApplyUnary(v.Machine, op, v.Dst, v.A, float32(p), float32(q)) })
}

// WithBinaryKernel returns f with the kernel op as its vector form.
func (f Func) WithBinaryKernel(op kernels.BinaryOp) Func {
	return f.WithVector(func(v Vectors) { v.Binary(op, v.Dst, v.A, v.B) })
}

// Apply computes one chunk. data holds the result and three operands. scratch holds two chunks; if it is empty, a
// function with NeedsScratch runs as scalar code.
func (f *Func) Apply(m *kernels.Machine, dtype ndarray.DType, data *[MaxArrays][]byte, scratch []byte) {
	switch dtype {
	case ndarray.Float32:
		as := ndarray.As[float32]
		if f.Vector != nil && (!f.NeedsScratch || len(scratch) > 0) {
			half := len(scratch) / 2
			f.Vector(Vectors{m, as(data[0]), as(data[1]), as(data[2]), as(data[3]), as(scratch[:half]), as(scratch[half:])})
		} else {
			ApplyScalar(f.Float, as(data[0]), as(data[1]), as(data[2]), as(data[3]))
		}
	case ndarray.Float64:
		as := ndarray.As[float64]
		ApplyScalar(f.Float, as(data[0]), as(data[1]), as(data[2]), as(data[3]))
	default:
		as := ndarray.As[int64]
		dst, a, b := as(data[0]), as(data[1]), as(data[2])
		if f.Int64 == nil {
			c := as(data[3])
			for i := range dst {
				dst[i] = ndarray.TruncateToInt64(f.Float(float64(a[i%len(a)]), float64(b[i%len(b)]), float64(c[i%len(c)])))
			}
			return
		}
		for i, j, k := 0, 0, 0; i < len(dst); i, j, k = i+1, advanceCyclic(j, len(a)), advanceCyclic(k, len(b)) {
			dst[i] = f.Int64(a[j], b[k])
		}
	}
}

// ApplyScalar computes f element by element. An operand shorter than dst repeats cyclically.
func ApplyScalar[T kernels.Float](f func(a, b, c float64) float64, dst, a, b, c []T) {
	j, k, l := 0, 0, 0
	for i := range dst {
		dst[i] = T(f(float64(a[j]), float64(b[k]), float64(c[l])))
		j, k, l = advanceCyclic(j, len(a)), advanceCyclic(k, len(b)), advanceCyclic(l, len(c))
	}
}

// advanceCyclic returns (i+1) mod period without a division.
func advanceCyclic(i, period int) int {
	if i++; i == period {
		return 0
	}
	return i
}

// One is a vector operand that broadcasts the value 1.
var One = []float32{1}

// MaxArrays is the number of arrays in one application of a Func: the result and three operands.
const MaxArrays = 4
