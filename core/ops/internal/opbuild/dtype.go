package opbuild

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
)

// InferTypeWithDefault sets the output's dtype to the attribute value dtype. If neither that nor the rest of the graph
// determines it, the output gets defaultDType.
func InferTypeWithDefault(t *graph.Types, dtype, defaultDType ndarray.DType) error {
	if dtype == ndarray.UnknownDType && t.Out[0] == ndarray.UnknownDType {
		dtype = defaultDType
	}
	t.SetOut(0, dtype)
	return nil
}

// InferInt64Output is the type rule of an operator whose first output is int64.
func InferInt64Output(t *graph.Types) error { return InferResultType(t, ndarray.Int64) }

// NewPromotingTypeRule returns a type rule that promotes the dtypes of input first and the last input, and maps the
// common dtype to the output's with result.
func NewPromotingTypeRule(first int, result func(n *graph.Node, common ndarray.DType) ndarray.DType) func(*graph.Types) error {
	return func(t *graph.Types) error {
		if !slices.Contains(t.In[first:], ndarray.UnknownDType) {
			t.SetOut(0, result(t.Node, ndarray.PromoteDTypes(t.In[first], t.In[len(t.In)-1])))
		}
		return nil
	}
}

// PromoteToFloat returns common if it is a float dtype, and float32 otherwise.
func PromoteToFloat(_ *graph.Node, common ndarray.DType) ndarray.DType {
	if common.IsFloat() {
		return common
	}
	return ndarray.Float32
}

// InferTypeFromFirst gives output 0 the dtype of input 0. The other inputs may have any dtype.
func InferTypeFromFirst(t *graph.Types) error {
	t.Same(FirstOperand, FirstOperand)
	return nil
}

// InferResultType sets the output's dtype to dtype or, if that is unknown, to the inputs' dtype.
func InferResultType(t *graph.Types, dtype ndarray.DType) error {
	if dtype == ndarray.UnknownDType {
		return graph.SameType(t)
	}
	t.SetOut(0, dtype)
	return nil
}
