package np

import (
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/mx/internal/array"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/python"
)

// DefineArithmetic adds the functions of base.ArithmeticOps, such as add and maximum, to modules. If neither argument is a
// symbol or an array, they compute on NumPy arrays.
func (ns *Namespace) DefineArithmetic(modules ...*python.Module) {
	for op, a := range base.ArithmeticOps {
		for name := range strings.FieldsSeq(a.FunctionNames) {
			f := python.NewFunction(name+"(lhs, rhs)", "Applies "+op+" to each pair of elements. Either side may be a number.",
				func(x, y python.Value) (python.Value, error) {
					if !base.IsOperand(x) && !base.IsOperand(y) { // otherwise + would concatenate two lists
						var left ArrayLike
						if err := left.Unpack(ns.env.Machine, x); err != nil {
							return nil, err
						}
						x = left.Value
					}
					return python.ApplyBinary(op, x, y)
				})
			for _, module := range modules {
				module.Set(name, f)
			}
		}
	}
}

var (
	logicalOpsByBitwiseOp = map[string]string{"&": "and", "|": "or", "^": "xor"}
	predicateOps          = []string{"==", "!=", "<", "<=", ">", ">=", "and", "or", "xor"}
	unaryOpNames          = map[string]string{"-": "negative", "+": "_copy", "abs": "abs", "~": "logical_not"}
)

// ApplyOperator implements Python's operators with NumPy's dtype rules.
func (a *Array) ApplyOperator(op string, other python.Value, reflected bool) (python.Value, error) {
	op, isAssignment, err := array.ParseOperator[*Array](op, other)
	if err != nil {
		return nil, err
	}
	if other == nil {
		if (op == "~") != (a.Data.DType() == ndarray.Bool) {
			return nil, nil
		}
		return unwrapScalar(a.ns.invokeSync(unaryOpNames[op], nil, a.Data.DType(), a.Handle))
	}
	var right ArrayLike
	if _, isSequence := array.AsRows(other); !isSequence && !python.IsNumber(other) && !base.IsOperand(other) {
		return nil, nil
	} else if err := right.Unpack(a.ns.env.Machine, other); err != nil {
		return nil, err
	}
	x, y, t := a.Handle, right.Handle, resolveResultDType(a.Data.DType(), other, right.Data.DType())
	if reflected {
		x, y = y, x
	}
	if !t.IsFloat() && slices.Contains(predicateOps, op) {
		t = array.PromoteDTypes(t, ndarray.Int64) // a scalar outside the range of a narrow dtype must not wrap around
	}
	result, err := a.ns.applyBinary(op, x, y, t)
	if !isAssignment || result == nil || err != nil {
		return result, err
	} else if array.InferLeafDType(result).IsFloat() && !a.Data.DType().IsFloat() {
		return nil, diag.New(python.TypeError, "%s= would store floats in an array of %v", op, a.Data.DType()).WithHint("write x = x %s y", op)
	}
	return a, a.SetItem(python.Ellipsis, result)
}

func (ns *Namespace) applyBinary(op string, x, y *array.Handle, t ndarray.DType) (python.Value, error) {
	if logical, ok := logicalOpsByBitwiseOp[op]; ok && t == ndarray.Bool {
		op = logical
	}
	operators, known := base.ArithmeticOps[op]
	switch {
	case op == "@":
		return ns.computeDot(x, y)
	case op == "//":
		return ns.floorDivide(x, y, t)
	case !known:
		return nil, nil
	case op == "%" && t.IsFloat():
		return ns.computeRemainder(x, y, t)
	case op == "**" && !t.IsFloat():
		if minimum, err := ns.invokeSync("min", nil, t, y); err == nil && minimum.Data.Float64s()[0] < 0 {
			return nil, diag.New(python.ValueError, "an array of ints cannot be raised to a negative power").WithHint("convert it with astype(float)")
		}
	case op == "/" || op == "hypot":
		t = toFloatDType(t)
	}
	result, err := ns.invokeSync(operators.BroadcastName, nil, t, x, y)
	if slices.Contains(predicateOps, op) {
		t = ndarray.Bool
	}
	return result.castResult(err, t, nil)
}

// computeRemainder returns NaN for a zero divisor, where MXNet's operator returns 0.
func (ns *Namespace) computeRemainder(x, y *array.Handle, t ndarray.DType) (python.Value, error) {
	remainder, err := ns.invokeSync("broadcast_mod", nil, t, x, y)
	if err != nil {
		return nil, err
	}
	zeroOrNaN, err := ns.invokeSync("_rdiv_scalar", graph.Attrs{"scalar": "0"}, t, y)
	if err != nil {
		return nil, err
	}
	return unwrapScalar(ns.invokeSync("broadcast_add", nil, t, remainder.Handle, zeroOrNaN.Handle))
}

// floorDivide subtracts the remainder before it divides, so that large integers stay exact and 1 // 0.1 is 9, as in NumPy.
func (ns *Namespace) floorDivide(x, y *array.Handle, t ndarray.DType) (python.Value, error) {
	computeDType := widenInteger(t)
	result, err := ns.invokeSync("broadcast_mod", nil, computeDType, x, y)
	if err == nil {
		result, err = ns.invokeSync("broadcast_sub", nil, computeDType, x, result.Handle)
	}
	if err == nil {
		result, err = ns.invokeSync("broadcast_div", nil, computeDType, result.Handle, y)
	}
	if err == nil && t.IsFloat() {
		result, err = ns.invokeSync("round", nil, computeDType, result.Handle)
	}
	return result.castResult(err, t, nil)
}

func (ns *Namespace) computeDot(x, y *array.Handle) (python.Value, error) {
	left, right, t := x.Data.Shape(), y.Data.Shape(), array.PromoteDTypes(x.Data.DType(), y.Data.DType())
	if len(left) == 0 || len(right) == 0 || len(right) > 2 {
		return nil, diag.New(python.ValueError, "dot needs a left operand of rank 1 or more and a right operand of rank 1 or 2, got shapes %v and %v", left, right).
			WithHint("use mx.nd.batch_dot for batches of matrices")
	}
	product, err := ns.invokeSync("dot", nil, widenInteger(t), x, y)
	return product.castResult(err, t, append(append(ndarray.Shape{}, left[:len(left)-1]...), right[1:]...))
}
