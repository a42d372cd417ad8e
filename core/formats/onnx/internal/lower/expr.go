package lower

import (
	"math"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats/onnx/internal/proto"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// Expr is a tensor expression in a rule. Its methods add glassnet operators with NumPy's semantics, and omit no-ops.
type Expr struct {
	Call  *Call
	Value graph.Value
	Shape ndarray.Shape
	DType ndarray.DType
}

func (c *Call) newExpr(v graph.Value) *Expr {
	spec := c.Spec(v)
	return &Expr{c, v, spec.Shape, spec.DType}
}

func (t *Expr) Rank() int { return len(t.Shape) }

func (t *Expr) Size() int { return t.Shape.Size() }

// RequireRank aborts the rule unless the rank of t is in [minRank, maxRank], and returns t.
func (t *Expr) RequireRank(minRank, maxRank int) *Expr {
	t.Call.Require(t.Rank() >= minRank, "%s has shape %v, but must have at least %s", t.Value.Name(), t.Shape,
		diag.FormatCount(minRank, "dimension"))
	t.Call.Require(t.Rank() <= maxRank, "%s has shape %v, but must have at most %s", t.Value.Name(), t.Shape,
		diag.FormatCount(maxRank, "dimension"))
	return t
}

func (t *Expr) RequireMinRank(rank int) *Expr { return t.RequireRank(rank, ndarray.MaxRank) }

func (t *Expr) NormalizeAxis(axis int) int { return t.Call.NormalizeAxis(axis, t.Rank()) }

// evaluate computes t during planning. If t depends on run-time values, it aborts the rule, which runs again in the
// plan's next stage.
func (t *Expr) evaluate() *ndarray.Array {
	array, err := t.Call.Contents(t.Value)
	t.Call.Check(err)
	return array
}

// Ints evaluates t, and clamps each element with ClampSize.
func (t *Expr) Ints() []int { return sliceutil.Map(proto.ConvertToInts(t.evaluate()), ClampSize) }

func (t *Expr) Floats() []float64 { return t.evaluate().Float64s() }

func (t *Expr) RequireSingle() *Expr {
	t.Call.Require(t.Size() == 1, "%s has shape %v, but must have exactly one element", t.Value.Name(), t.Shape)
	return t
}

func (t *Expr) Int() int { return t.RequireSingle().Ints()[0] }

// ExactInt is Int without clamping, for an element value rather than a size.
func (t *Expr) ExactInt() int { return proto.ConvertToInts(t.RequireSingle().evaluate())[0] }

func (t *Expr) Float() float64 { return t.RequireSingle().Floats()[0] }

// IsConstantScalar reports whether t has one element, whose value is known during planning.
func (t *Expr) IsConstantScalar() bool { return t.Size() == 1 && t.Call.IsConstant(t.Value) }

// OperandOf returns the first input of the node that produces t, or nil if that node's operator is not op.
func (t *Expr) OperandOf(op string) *Expr {
	if t.Value.Node.OpName() != op {
		return nil
	}
	return t.Call.newExpr(t.Value.Node.Inputs[0])
}

// Unary applies a glassnet operator that has no attributes.
func (t *Expr) Unary(name string) *Expr { return t.Call.Apply(name, nil, t) }

func (t *Expr) Apply(name string, attrs Attrs) *Expr { return t.Call.Apply(name, attrs, t) }

func (t *Expr) Cast(dtype ndarray.DType) *Expr {
	if dtype == t.DType {
		return t
	}
	return t.Apply("Cast", Attrs{"dtype": dtype})
}

// CastSaturating is Cast, except that a float outside the range of an integer dtype becomes the nearest limit.
func (t *Expr) CastSaturating(dtype ndarray.DType) *Expr {
	if t.DType.IsFloat() && !dtype.IsFloat() {
		t = t.Clip(GetDTypeLimits(dtype))
	}
	return t.Cast(dtype)
}

// WidenFloat16 casts float16 to float32, for a formula whose intermediate results would lose precision.
func (t *Expr) WidenFloat16() *Expr {
	if t.DType == ndarray.Float16 {
		return t.Cast(ndarray.Float32)
	}
	return t
}

// ToFloat is WidenFloat16 that also casts integers to float64.
func (t *Expr) ToFloat() *Expr {
	if t.DType.IsFloat() {
		return t.WidenFloat16()
	}
	return t.Cast(ndarray.Float64)
}

// WidenToPrecision is WidenFloat16, or a cast to float64 if the dtype attribute requests it. A narrower dtype is
// ignored, since it would only add rounding error.
func (t *Expr) WidenToPrecision(attribute string) *Expr {
	if t.Call.IntAttr(attribute, 0) == proto.DTypeCode(ndarray.Float64) {
		return t.Cast(ndarray.Float64)
	}
	return t.WidenFloat16()
}

// GetDTypeLimits returns the range of dtype: ints for an integer dtype, and infinite float64s otherwise.
func GetDTypeLimits(dtype ndarray.DType) (low, high Operand) {
	if dtype.IsFloat() {
		return math.Inf(-1), math.Inf(1)
	}
	minimum, maximum := dtype.IntegerRange()
	return int(minimum), int(maximum)
}
