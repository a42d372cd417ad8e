package array

import "github.com/glassnet/glassnet/core/ndarray"

// PromoteDTypes returns NumPy's common dtype, which unlike MXNet's widens a float to cover an integer operand.
func PromoteDTypes(a, b ndarray.DType) ndarray.DType {
	common := ndarray.PromoteDTypes(a, b)
	for _, operand := range [...]ndarray.DType{a, b} {
		switch {
		case !common.IsFloat() || operand.IsFloat():
		case operand.Size() > 2:
			return ndarray.Float64
		case operand.Size() == 2:
			return ndarray.PromoteDTypes(common, ndarray.Float32)
		}
	}
	return common
}
