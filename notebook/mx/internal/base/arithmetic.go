package base

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/notebook/python"
)

// ArithmeticOp lists the MXNet operators that implement one Python operator, under the names that MXNet's frontend uses.
type ArithmeticOp struct {
	// SameShapeName is used for symbols and sparse arrays, and BroadcastName for dense arrays.
	SameShapeName, BroadcastName string
	// scalarName takes the scalar as the right operand, and reflectedScalarName as the left.
	scalarName, reflectedScalarName string
	// FunctionNames lists the equivalent module functions, separated by spaces.
	FunctionNames string
}

// SelectScalarOp returns the operator name and attributes for a scalar operand, which is on the left if reflected is set.
func (a ArithmeticOp) SelectScalarOp(number python.Value, reflected bool) (string, graph.Attrs) {
	x, _ := python.ToFloat(number)
	attrs := graph.Attrs{"scalar": python.FormatFloat(x)}
	if reflected {
		return a.reflectedScalarName, attrs
	}
	return a.scalarName, attrs
}

// ArithmeticOps is keyed by Python operator, or by function name where Python has no operator.
var ArithmeticOps = map[string]ArithmeticOp{
	"+":       {"_Plus", "broadcast_add", "_PlusScalar", "_PlusScalar", "add"},
	"-":       {"_Minus", "broadcast_sub", "_MinusScalar", "_RMinusScalar", "subtract"},
	"*":       {"_Mul", "broadcast_mul", "_MulScalar", "_MulScalar", "multiply"},
	"/":       {"_Div", "broadcast_div", "_DivScalar", "_RDivScalar", "divide true_divide"},
	"%":       {"_Mod", "broadcast_mod", "_ModScalar", "_RModScalar", "modulo mod"},
	"**":      {"_Power", "broadcast_power", "_PowerScalar", "_RPowerScalar", "power pow"},
	"==":      {"_equal", "broadcast_equal", "_equal_scalar", "_equal_scalar", "equal"},
	"!=":      {"_not_equal", "broadcast_not_equal", "_not_equal_scalar", "_not_equal_scalar", "not_equal"},
	">":       {"_greater", "broadcast_greater", "_greater_scalar", "_lesser_scalar", "greater"},
	">=":      {"_greater_equal", "broadcast_greater_equal", "_greater_equal_scalar", "_lesser_equal_scalar", "greater_equal"},
	"<":       {"_lesser", "broadcast_lesser", "_lesser_scalar", "_greater_scalar", "lesser less"},
	"<=":      {"_lesser_equal", "broadcast_lesser_equal", "_lesser_equal_scalar", "_greater_equal_scalar", "lesser_equal less_equal"},
	"maximum": {"_Maximum", "broadcast_maximum", "_MaximumScalar", "_MaximumScalar", "maximum"},
	"minimum": {"_Minimum", "broadcast_minimum", "_MinimumScalar", "_MinimumScalar", "minimum"},
	"hypot":   {"_Hypot", "broadcast_hypot", "_HypotScalar", "_HypotScalar", "hypot"},
	"and":     {"_logical_and", "broadcast_logical_and", "_logical_and_scalar", "_logical_and_scalar", "logical_and"},
	"or":      {"_logical_or", "broadcast_logical_or", "_logical_or_scalar", "_logical_or_scalar", "logical_or"},
	"xor":     {"_logical_xor", "broadcast_logical_xor", "_logical_xor_scalar", "_logical_xor_scalar", "logical_xor"},
}

// Operand is a value that operators accept as an input: a symbol, an NDArray or a NumPy array.
type Operand interface{ MarkOperand() }

// IsOperand reports whether v implements Operand.
func IsOperand(v python.Value) bool {
	_, ok := v.(Operand)
	return ok
}
