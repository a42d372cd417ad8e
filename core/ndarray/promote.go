package ndarray

import "slices"

// promotionOrder lists the dtypes by increasing precedence.
var promotionOrder = []DType{Bool, Int8, Uint8, Int16, Uint16, Int32, Int64, Float16, Float32, Float64}

// PromoteDTypes returns the common dtype of a and b by MXNet's rule, under which any float takes precedence over any
// integer. UnknownDType is the identity.
func PromoteDTypes(a, b DType) DType {
	if slices.Index(promotionOrder, a) > slices.Index(promotionOrder, b) {
		a, b = b, a
	}
	if a != UnknownDType && a.IsSigned() && !b.IsSigned() { // neither range contains the other
		return Int32
	}
	return b
}
