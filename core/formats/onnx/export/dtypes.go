package export

import (
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/formats/onnx/internal/proto"
	"github.com/glassnet/glassnet/core/ndarray"
)

// ONNX's operators accept fewer dtypes than glassnet's, and ONNX Runtime implements fewer still. A rule therefore
// computes in the dtype that glassnet's kernel does: its inputs are cast to that, and its outputs are cast back.

func (c *call) setComputeDType(dtype ndarray.DType) { c.computeDType, c.out.DType = dtype, dtype }

// withWideIntegers computes integers and bool in int64. It keeps float16, which is accurate enough for a single ONNX
// operator.
func withWideIntegers(r rule) rule {
	return func(c *call) string {
		if c.setComputeDType(c.operandDType); !c.operandDType.IsFloat() {
			c.setComputeDType(ndarray.Int64)
		}
		return r(c)
	}
}

// withWideNumbers also computes float16 in float32, so that only the result is rounded.
func withWideNumbers(r rule) rule {
	return withWideIntegers(func(c *call) string {
		if c.computeDType == ndarray.Float16 {
			c.setComputeDType(ndarray.Float32)
		}
		return r(c)
	})
}

// withFloats computes integers in float64, and float16 in float32. A bool cannot hold the result.
func withFloats(r rule) rule {
	return withWideNumbers(func(c *call) string {
		if c.Specs.Of(c.Out(0)).DType == ndarray.Bool {
			return c.rejectDType()
		}
		if !c.computeDType.IsFloat() {
			c.setComputeDType(ndarray.Float64)
		}
		return r(c)
	})
}

// float32Operators have no 64-bit kernel in ONNX Runtime, or a float32 epsilon, and so cannot compute on integers exactly.
var float32Operators = strings.Fields(`AveragePool BatchNormalization Conv ConvTranspose GRU InstanceNormalization
	LayerNormalization LRN LSTM RNN Resize`)

func (c *call) checkOperandDType(op string, inputs []string) {
	if slices.Contains(float32Operators, op) && !c.operandDType.IsFloat() && c.dtypes[inputs[0]].Size() == 8 {
		c.rejectDType()
	}
}

func (c *call) rejectDType() string { return c.reject("dtype " + c.operandDType.String()) }

// inferDType returns the dtype of one output of an ONNX operator other than Cast.
func (c *call) inferDType(op string, inputs []string, output int) ndarray.DType {
	switch op {
	case "Equal", "Less", "LessOrEqual", "Greater", "GreaterOrEqual", "IsNaN":
		return ndarray.Bool
	case "Shape", "ArgMax", "ArgMin", "NonMaxSuppression":
		return ndarray.Int64
	case "Where":
		return c.dtypes[inputs[1]]
	case "TopK":
		if output == 1 {
			return ndarray.Int64
		}
	}
	return c.dtypes[inputs[0]]
}

// castResult casts a rule's result. If the rule computed integers in floats, it also defines what ONNX does not: NaN
// becomes 0, values outside int64 saturate, and the others wrap around.
func (c *call) castResult(name string, to ndarray.DType) string {
	x := c.newTensor(name)
	if !x.dtype().IsFloat() || c.operandDType.IsFloat() || to.IsFloat() || to == ndarray.Bool {
		return c.emitCast(name, to)
	}
	isOutOfRange := x.abs().less(0x1p63).not()
	minimum, maximum := to.IntegerRange()
	y := x.replace(isOutOfRange, 0).cast(ndarray.Int64)
	y = y.replace(isOutOfRange.and(x.less(0)), ndarray.IntScalar(minimum))
	return y.replace(isOutOfRange.and(x.greater(0)), ndarray.IntScalar(maximum)).cast(to).name
}

func (c *call) emitCast(x string, to ndarray.DType) string {
	from := c.dtypes[x]
	if from == to {
		return x
	}
	x = c.emitUnary("Cast", x, "to", proto.DTypeCode(to))
	c.dtypes[x] = to
	return x
}
