package lower

import (
	"slices"

	"github.com/glassnet/glassnet/core/ndarray"
)

func (t *Expr) Norm(p int, axes ...int) *Expr {
	return t.NormWith(p, func(powers *Expr) *Expr { return powers.Reduce("sum", axes...) })
}

// NormWith returns the p-th root of sum(|t|^p), for a caller-defined sum.
func (t *Expr) NormWith(p int, sum func(powers *Expr) *Expr) *Expr {
	switch t.Call.Require(p >= 1, "the attribute p must be at least 1, got %d", p); p {
	case 1:
		return sum(t.Unary("abs"))
	case 2:
		return sum(t.ToFloat().Unary("square")).Unary("sqrt").CastSaturating(t.DType)
	}
	return sum(t.ToFloat().Unary("abs").Binary(OpPow, p)).Binary(OpPow, 1/float64(p)).Cast(t.DType)
}

// TopK returns the values and their indices. Ties go to the lowest index.
func (t *Expr) TopK(axis, k int, largest bool) []*Expr {
	t.Call.Require(k >= 0, "k must not be negative, got %d", k)
	if k == 0 {
		return []*Expr{t.Slice(axis, 0, 0), t.Slice(axis, 0, 0).Cast(ndarray.Int64)}
	}
	attrs := Attrs{"axis": axis, "k": k, "ret_typ": "both", "is_ascend": !largest, "dtype": ndarray.Int64}
	return t.Call.ApplyMulti("topk", attrs, t)
}

// Softmax normalizes the last axis.
func (t *Expr) Softmax() *Expr { return t.Apply("softmax", Attrs{"axis": -1}) }

// Reduce applies sum, mean, prod, max or min along axes, and keeps them with size 1.
func (t *Expr) Reduce(op string, axes ...int) *Expr {
	axes = t.Call.NormalizeAxes(append([]int{}, axes...), t.Rank())
	keptShape := slices.Clone(t.Shape)
	for _, axis := range axes {
		keptShape[axis] = 1
	}
	switch {
	case keptShape.Equal(t.Shape):
		return t
	case t.Size() == 0 && (op == "max" || op == "min"):
		return t.newDTypeLimit(op == "min").Broadcast(keptShape)
	}
	return t.Apply(op, Attrs{"axis": axes, "keepdims": true})
}

// newDTypeLimit returns the largest or the smallest value of t's dtype as a constant.
func (t *Expr) newDTypeLimit(largest bool) *Expr {
	low, high := GetDTypeLimits(t.DType)
	if largest {
		return t.Coerce(high)
	}
	return t.Coerce(low)
}
