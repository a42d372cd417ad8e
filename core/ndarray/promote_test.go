package ndarray_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/glassnet/glassnet/core/ndarray"
)

func TestPromoteDTypesFollowsMXNetInBothOrders(t *testing.T) {
	for _, c := range []struct{ a, b, expected ndarray.DType }{
		{ndarray.UnknownDType, ndarray.Uint8, ndarray.Uint8},
		{ndarray.Bool, ndarray.Int8, ndarray.Int8},
		{ndarray.Int8, ndarray.Uint8, ndarray.Int32},
		{ndarray.Uint8, ndarray.Int16, ndarray.Int16},
		{ndarray.Int64, ndarray.Float16, ndarray.Float16},
		{ndarray.Float32, ndarray.Float64, ndarray.Float64},
	} {
		assert.Equal(t, c.expected, ndarray.PromoteDTypes(c.a, c.b))
		assert.Equal(t, c.expected, ndarray.PromoteDTypes(c.b, c.a))
	}
}
