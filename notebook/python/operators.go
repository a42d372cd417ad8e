package python

import (
	"math"
	"math/big"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/glassnet/glassnet/core/diag"
)

// Operand is a value that overloads operators.
type Operand interface {
	// ApplyOperator applies a binary operator, a comparison or an augmented assignment such as "+=". reflected is set
	// if the receiver is the right operand. If other is nil, op is "-", "+", "~" or "abs". The result is nil if op is
	// unsupported.
	ApplyOperator(op string, other Value, reflected bool) (Value, error)
}

var starlarkTokens = map[string]syntax.Token{
	"+": syntax.PLUS, "-": syntax.MINUS, "*": syntax.STAR, "/": syntax.SLASH, "//": syntax.SLASHSLASH, "%": syntax.PERCENT,
	"&": syntax.AMP, "|": syntax.PIPE, "^": syntax.CIRCUMFLEX, "<<": syntax.LTLT, ">>": syntax.GTGT, "~": syntax.TILDE,
	"==": syntax.EQL, "!=": syntax.NEQ, "<": syntax.LT, "<=": syntax.LE, ">": syntax.GT, ">=": syntax.GE,
}

func applyOverloadedOperator(op string, x, y Value) (Value, error) {
	if left, ok := x.(Operand); ok {
		if result, err := left.ApplyOperator(op, y, false); result != nil || err != nil {
			return result, err
		}
	}
	if right, ok := y.(Operand); ok {
		return right.ApplyOperator(op, x, true)
	}
	return nil, nil
}

func newOperandTypeError(op string, x, y Value) *diag.Error {
	return diag.New(TypeError, "unsupported operand types for %s: %s and %s", op, DescribeType(x), DescribeType(y))
}

// ApplyBinary applies an arithmetic operator.
func ApplyBinary(op string, x, y Value) (Value, error) {
	if a, b, areSmall := asSmallInts(x, y); areSmall {
		if result, handled := applySmallIntOperator(op, a, b); handled {
			return result, nil
		}
	}
	if template, ok := x.(starlark.String); ok && op == "%" {
		text, err := formatPercent(string(template), y)
		return starlark.String(text), err
	}
	if result, err := applyOverloadedOperator(op, x, y); result != nil || err != nil {
		return result, err
	}
	left, right := boolToInt(unwrapRecord(x)), boolToInt(unwrapRecord(y))
	if IsNumber(left) && IsNumber(right) && (op == "**" || starlarkTokens[op] != 0) {
		result, err := applyArithmetic(op, left, right)
		_, isLeftBool := x.(starlark.Bool)
		if _, isRightBool := y.(starlark.Bool); isLeftBool && isRightBool && err == nil && (op == "&" || op == "|" || op == "^") {
			return result.Truth(), nil
		}
		return result, err
	}
	if err := checkResultLength(op, left, right); err != nil {
		return nil, err
	}
	if token, ok := starlarkTokens[op]; ok {
		if result, err := starlark.Binary(token, left, right); err == nil {
			return result, nil
		}
	}
	return nil, newOperandTypeError(op, x, y)
}

// checkResultLength checks the size limit of a concatenation or repetition before the result is allocated.
func checkResultLength(op string, x, y Value) error {
	if IsNumber(x) {
		x, y = y, x
	}
	length := float64(starlark.Len(x) + starlark.Len(y))
	if repeatCount, ok := starlark.AsFloat(y); ok && op == "*" {
		length = float64(max(starlark.Len(x), 0)) * max(repeatCount, 0)
	}
	if _, isString := x.(starlark.String); isString {
		return checkStringSize(int(min(length, MaxStringBytes+1)))
	}
	return checkItemCount(int(min(length, MaxItems+1)))
}

func applyArithmetic(op string, x, y Value) (Value, error) {
	a, isLeftInt := x.(starlark.Int)
	b, isRightInt := y.(starlark.Int)
	intValue := isLeftInt && isRightInt
	left, _ := starlark.AsFloat(x)
	right, _ := starlark.AsFloat(y)
	switch {
	case right == 0 && (op == "/" || op == "//" || op == "%"), op == "**" && left == 0 && right < 0:
		return nil, diag.New(zeroDivisionError, "division by zero")
	case intValue && op == "**" && right >= 0:
		if math.Abs(left) > 1 && float64(a.BigInt().BitLen()-1)*right > MaxIntBits {
			return nil, newIntLimitError()
		}
		return starlark.MakeBigInt(new(big.Int).Exp(a.BigInt(), b.BigInt(), nil)), nil
	case op == "**" && left < 0 && right != math.Trunc(right):
		return nil, diag.New(ValueError, "a negative number to a fractional power is complex, and cells have no complex numbers")
	case op == "**":
		return starlark.Float(math.Pow(left, right)), nil
	case intValue && op == "<<" && right >= 0:
		if float64(a.BigInt().BitLen())+right > MaxIntBits {
			return nil, newIntLimitError()
		}
		return a.Lsh(uint(right)), nil
	case intValue && op == "*" && math.IsInf(left+right, 0) && a.BigInt().BitLen()+b.BigInt().BitLen() > MaxIntBits:
		return nil, newIntLimitError()
	case !intValue && op == "//":
		// Starlark floors the rounded quotient, so 1 // 0.1 would be 10 instead of 9.
		remainder, err := starlark.Binary(syntax.PERCENT, x, y)
		rest, _ := starlark.AsFloat(remainder)
		return starlark.Float(math.Round((left - rest) / right)), err
	}
	result, err := starlark.Binary(starlarkTokens[op], x, y)
	if err != nil && !intValue {
		return nil, newOperandTypeError(op, x, y)
	}
	return result, err
}

func newIntLimitError() error {
	return diag.New(LimitError, "int size exceeds the limit of %d bits", MaxIntBits)
}

// ApplyUnary applies "-", "+", "~" or "abs".
func ApplyUnary(op string, x Value) (Value, error) {
	if operand, ok := x.(Operand); ok {
		if result, err := operand.ApplyOperator(op, nil, false); result != nil || err != nil {
			return result, err
		}
	} else if floatValue, ok := starlark.AsFloat(boolToInt(x)); ok {
		if op == "abs" && !math.Signbit(floatValue) {
			return boolToInt(x), nil
		} else if op == "abs" {
			op = "-"
		}
		return starlark.Unary(starlarkTokens[op], boolToInt(x))
	}
	return nil, diag.New(TypeError, "unsupported operand type for unary %s: %s", op, DescribeType(x))
}

func (m *Machine) applyInPlace(op string, x, y Value) (Value, error) {
	if operand, ok := x.(Operand); ok {
		if result, err := operand.ApplyOperator(op+"=", y, false); result != nil || err != nil {
			return result, err
		}
	}
	if list, ok := x.(*starlark.List); ok && op == "+" {
		return list, m.extendList(list, y)
	}
	result, err := ApplyBinary(op, x, y)
	if err != nil || result.Type() != x.Type() {
		return result, err
	}
	switch x := x.(type) {
	case *starlark.List:
		items, _ := AsSequence(result)
		return x, replaceListItems(x, items)
	case *starlark.Dict:
		return x, m.updateDict(x, result, nil)
	case *starlark.Set:
		if err := x.Clear(); err != nil {
			return nil, err
		}
		items := result.(*starlark.Set).Iterate()
		defer items.Done()
		return x, x.InsertAll(items)
	}
	return result, nil
}

// asSmallInts returns x and y if both are ints that fit in 32 bits, as loop counters usually do.
func asSmallInts(x, y Value) (a, b int64, ok bool) {
	left, isLeftInt := x.(starlark.Int)
	right, isRightInt := y.(starlark.Int)
	if !isLeftInt || !isRightInt {
		return 0, 0, false
	}
	a, leftFits := left.Int64()
	b, rightFits := right.Int64()
	return a, b, leftFits && rightFits && a == int64(int32(a)) && b == int64(int32(b))
}

// applySmallIntOperator is the fast path for common operators whose Go and Python semantics agree.
func applySmallIntOperator(op string, a, b int64) (result Value, handled bool) {
	switch op {
	case "+":
		return starlark.MakeInt64(a + b), true
	case "-":
		return starlark.MakeInt64(a - b), true
	case "*":
		return starlark.MakeInt64(a * b), true
	case "%":
		return starlark.MakeInt64(a % max(b, 1)), a >= 0 && b > 0
	case "<":
		return starlark.Bool(a < b), true
	case ">":
		return starlark.Bool(a > b), true
	case "==":
		return starlark.Bool(a == b), true
	}
	return nil, false
}
