package lower

import "github.com/glassnet/glassnet/core/ndarray"

// BinaryOp names the operator variants for equal shapes, for broadcasting, and for a scalar on the right or the left.
type BinaryOp struct{ sameShape, broadcast, scalarRight, scalarLeft string }

var (
	OpAdd          = BinaryOp{"elemwise_add", "broadcast_add", "_plus_scalar", "_plus_scalar"}
	OpSub          = BinaryOp{"elemwise_sub", "broadcast_sub", "_minus_scalar", "_rminus_scalar"}
	OpMul          = BinaryOp{"elemwise_mul", "broadcast_mul", "_mul_scalar", "_mul_scalar"}
	OpDiv          = BinaryOp{"elemwise_div", "broadcast_div", "_div_scalar", "_rdiv_scalar"}
	OpPow          = newBinaryOp("power", "rpower")
	OpMod          = newBinaryOp("mod", "rmod")
	OpMax          = newBinaryOp("maximum", "maximum")
	OpMin          = newBinaryOp("minimum", "minimum")
	OpEqual        = newBinaryOp("equal", "equal")
	OpNotEqual     = newBinaryOp("not_equal", "not_equal")
	OpGreater      = newBinaryOp("greater", "lesser")
	OpLess         = newBinaryOp("lesser", "greater")
	OpGreaterEqual = newBinaryOp("greater_equal", "lesser_equal")
	OpLessEqual    = newBinaryOp("lesser_equal", "greater_equal")
)

// NewTensorOnlyOp returns a BinaryOp for an operator that always broadcasts and has no scalar variants.
func NewTensorOnlyOp(name string) BinaryOp { return BinaryOp{sameShape: name, broadcast: name} }

func newBinaryOp(name, reversed string) BinaryOp {
	return BinaryOp{"_" + name, "broadcast_" + name, "_" + name + "_scalar", "_" + reversed + "_scalar"}
}

// Operand is an *Expr, an int or a float64.
type Operand = any

// Coerce returns a number as a constant of t's dtype, and an *Expr unchanged.
func (t *Expr) Coerce(x Operand) *Expr {
	switch x := x.(type) {
	case int:
		return t.Call.NewConstant(ndarray.IntScalar(int64(x)).Array(t.DType))
	case float64:
		return t.Call.NewScalar(t.DType, x)
	}
	return x.(*Expr)
}

// Binary applies op with broadcasting. A comparison returns 1 or 0 in the operands' dtype.
func (t *Expr) Binary(op BinaryOp, other Operand) *Expr {
	u := t.Coerce(other)
	t.Call.Require(t.DType == u.DType, "%s is %v and %s is %v, but their dtypes must be equal",
		t.Value.Name(), t.DType, u.Value.Name(), u.DType)
	rank := max(t.Rank(), u.Rank())
	switch hasScalarForm := op.scalarRight != "" && t.DType.IsFloat(); {
	case hasScalarForm && u.IsConstantScalar():
		return t.ExpandRank(rank).Apply(op.scalarRight, Attrs{"scalar": u.Float()})
	case hasScalarForm && t.IsConstantScalar():
		return u.ExpandRank(rank).Apply(op.scalarLeft, Attrs{"scalar": t.Float()})
	case rank == 4 || rank == 5: // the channels-last layout requires operands of equal rank
		t, u = t.ExpandRank(rank), u.ExpandRank(rank)
	}
	if t.Shape.Equal(u.Shape) {
		return t.Call.Apply(op.sameShape, nil, t, u)
	}
	return t.Call.Apply(op.broadcast, nil, t, u)
}

func (t *Expr) Add(x Operand) *Expr { return t.Binary(OpAdd, x) }

func (t *Expr) Sub(x Operand) *Expr { return t.Binary(OpSub, x) }

func (t *Expr) Mul(x Operand) *Expr { return t.Binary(OpMul, x) }

func (t *Expr) Div(x Operand) *Expr { return t.Binary(OpDiv, x) }

// AddOptional adds u unless it is nil.
func (t *Expr) AddOptional(u *Expr) *Expr {
	if u == nil {
		return t
	}
	return t.Add(u)
}

func (t *Expr) Scale(factor float64) *Expr {
	if factor == 1 {
		return t
	}
	return t.Mul(factor)
}

// DivUnlessZero leaves an element unchanged where divisor is zero.
func (t *Expr) DivUnlessZero(divisor *Expr) *Expr {
	return t.Div(divisor.Add(divisor.Binary(OpEqual, 0)))
}

// IsNaN returns 1 or 0 in t's dtype.
func (t *Expr) IsNaN() *Expr { return t.Binary(OpNotEqual, t) }

func (t *Expr) Clip(low, high Operand) *Expr {
	return t.Apply("clip", Attrs{"a_min": low, "a_max": high})
}

// Select returns ifTrue where t is nonzero, and ifFalse elsewhere.
func (t *Expr) Select(ifTrue *Expr, ifFalse Operand) *Expr {
	other := ifTrue.Coerce(ifFalse)
	shape := t.Call.BroadcastShapes(t.Shape, ifTrue.Shape, other.Shape)
	return t.Call.Apply("where", nil, t.Broadcast(shape), ifTrue.Broadcast(shape), other.Broadcast(shape))
}
