package np

import (
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/mx/internal/array"
	"github.com/glassnet/glassnet/notebook/python"
)

func toFloatDType(t ndarray.DType) ndarray.DType {
	if t.IsFloat() {
		return t
	}
	return ndarray.Float64
}

// resolveResultDType returns NumPy's dtype for an operation on an array and operand. A Python number takes the array's
// dtype unless it is of a higher kind.
func resolveResultDType(arrayDType ndarray.DType, operand python.Value, operandDType ndarray.DType) ndarray.DType {
	if python.IsNumber(operand) && (arrayDType.IsFloat() || !operandDType.IsFloat() && arrayDType != ndarray.Bool) {
		return arrayDType
	}
	return array.PromoteDTypes(arrayDType, operandDType)
}

func newFixedDTypeRule(t ndarray.DType) func(ndarray.DType) ndarray.DType {
	return func(ndarray.DType) ndarray.DType { return t }
}

func keepDType(t ndarray.DType) ndarray.DType { return t }

func widenInteger(t ndarray.DType) ndarray.DType {
	if t.IsFloat() {
		return t
	}
	return ndarray.Int64
}

// widenTo64Bits returns the 64-bit dtype of the same kind, which holds every element and every index exactly.
func widenTo64Bits(t ndarray.DType) ndarray.DType {
	if t.IsFloat() {
		return ndarray.Float64
	}
	return ndarray.Int64
}
