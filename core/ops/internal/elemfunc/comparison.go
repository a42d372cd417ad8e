package elemfunc

import (
	"cmp"

	"github.com/glassnet/glassnet/core/kernels"
)

// Relation is the set of comparison outcomes that count as true. NaN satisfies only inequality (Less and Greater).
type Relation struct{ Less, Equal, Greater bool }

func (r Relation) evaluate(a, b float64) float64 {
	return BoolToFloat(r.Less && a < b || r.Equal && a == b || r.Greater && a > b || r.Less && r.Greater && a != b)
}

// evaluateVector sets v.Scratch to 1 where the relation holds, and to 0 elsewhere.
func (r Relation) evaluateVector(v *Vectors, a, b []float32) {
	if r.Less != r.Equal {
		a, b = b, a
	}
	if v.Binary(kernels.Sub, v.Scratch, a, b); r.Less == r.Greater {
		v.Unary(kernels.Abs, v.Scratch, v.Scratch)
	}
	if v.Binary(kernels.ReluGrad, v.Scratch, One, v.Scratch); !r.Equal && r.Less != r.Greater {
		return
	}
	// The other relations negate a strict one, except where an operand is NaN.
	v.Binary(kernels.Max, v.Scratch2, a, b)
	v.Unary(kernels.Abs, v.Scratch2, v.Scratch2)
	v.Affine(v.Scratch2, v.Scratch2, 1, 1)
	v.Binary(kernels.ReluGrad, v.Scratch2, One, v.Scratch2)
	if v.Binary(kernels.Sub, v.Scratch, v.Scratch2, v.Scratch); !r.Equal {
		v.Affine(v.Scratch, v.Scratch, -1, 1)
	}
}

// NewComparison returns the function that is 1 where comparing a with b has one of the given outcomes, and 0 elsewhere.
func NewComparison(less, equal, greater bool) Func {
	r := Relation{less, equal, greater}
	f := NewBinary(r.evaluate)
	f.IsComparison = true
	return f.
		WithInt64(func(a, b int64) int64 { return int64(r.evaluate(float64(cmp.Compare(a, b)), 0)) }).
		WithScratchVector(func(v Vectors) {
			r.evaluateVector(&v, v.A, v.B)
			copy(v.Dst, v.Scratch)
		})
}

// MaskedGradient returns the function (g, a, b) -> g where the relation holds, and 0 elsewhere.
func (r Relation) MaskedGradient() Func {
	return NewBinaryGradient(r.evaluate).WithScratchVector(func(v Vectors) {
		r.evaluateVector(&v, v.B, v.C)
		v.Binary(kernels.Mul, v.Dst, v.A, v.Scratch)
	})
}

// NewLogical lifts f to numbers: nonzero is true, and the result is 1 or 0.
func NewLogical(f func(a, b bool) bool) Func {
	return NewTernary(func(a, b, _ float64) float64 { return BoolToFloat(f(a != 0, b != 0)) })
}

// BoolToFloat returns 1 for true and 0 for false.
func BoolToFloat(condition bool) float64 {
	if condition {
		return 1
	}
	return 0
}
