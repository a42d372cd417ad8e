package export

import (
	"math"

	"github.com/glassnet/glassnet/core/ndarray"
)

// tensor is an ONNX value in a formula. Its methods add nodes.
type tensor struct {
	c    *call
	name string
}

// operand is a tensor, or an int, a float64 or an ndarray.Scalar that takes the dtype of the other operand.
type operand = any

func (c *call) newTensor(name string) tensor { return tensor{c, name} }

func (x tensor) dtype() ndarray.DType { return x.c.dtypes[x.name] }

func (x tensor) cast(dtype ndarray.DType) tensor { return x.c.newTensor(x.c.emitCast(x.name, dtype)) }

// coerce returns a number as a constant of x's dtype, and a tensor unchanged.
func (x tensor) coerce(y operand) tensor {
	switch y := y.(type) {
	case int:
		return x.coerce(ndarray.IntScalar(int64(y)))
	case float64:
		return x.coerce(ndarray.FloatScalar(y))
	case ndarray.Scalar:
		return x.c.newTensor(x.c.addScalar(x.dtype(), y))
	}
	return y.(tensor)
}

// apply adds a node whose first input is x.
func (x tensor) apply(op string, others ...operand) tensor {
	inputs := []string{x.name}
	for _, other := range others {
		inputs = append(inputs, x.coerce(other).name)
	}
	return x.c.newTensor(x.c.emitWithAttrs(op, inputs))
}

// applyWithAttrs adds a node whose only input is x. attrs alternates names and values.
func (x tensor) applyWithAttrs(op string, attrs ...any) tensor {
	return x.c.newTensor(x.c.emitUnary(op, x.name, attrs...))
}

func (x tensor) add(y operand) tensor     { return x.apply("Add", y) }
func (x tensor) sub(y operand) tensor     { return x.apply("Sub", y) }
func (x tensor) mul(y operand) tensor     { return x.apply("Mul", y) }
func (x tensor) div(y operand) tensor     { return x.apply("Div", y) }
func (x tensor) equal(y operand) tensor   { return x.apply("Equal", y) }
func (x tensor) less(y operand) tensor    { return x.apply("Less", y) }
func (x tensor) greater(y operand) tensor { return x.apply("Greater", y) }
func (x tensor) and(y tensor) tensor      { return x.apply("And", y) }
func (x tensor) or(y tensor) tensor       { return x.apply("Or", y) }
func (x tensor) not() tensor              { return x.apply("Not") }
func (x tensor) abs() tensor              { return x.apply("Abs") }
func (x tensor) neg() tensor              { return x.apply("Neg") }
func (x tensor) exp() tensor              { return x.apply("Exp") }
func (x tensor) log() tensor              { return x.apply("Log") }
func (x tensor) sqrt() tensor             { return x.apply("Sqrt") }
func (x tensor) floor() tensor            { return x.apply("Floor") }
func (x tensor) reciprocal() tensor       { return x.apply("Reciprocal") }
func (x tensor) square() tensor           { return x.mul(x) }
func (x tensor) isInf() tensor            { return x.abs().equal(math.Inf(1)) }

// replace returns y where the condition holds, and x elsewhere.
func (x tensor) replace(condition tensor, y operand) tensor {
	return condition.apply("Where", x.coerce(y), x)
}

// withSignOf negates x where y is negative.
func (x tensor) withSignOf(y tensor) tensor { return x.replace(y.less(0), x.neg()) }

func (x tensor) newIntVector(values ...int) tensor { return x.c.newTensor(x.c.addIntVector(values...)) }

func (x tensor) reshape(sizes ...int) tensor { return x.apply("Reshape", x.newIntVector(sizes...)) }

func (x tensor) unsqueeze(axis int) tensor { return x.apply("Unsqueeze", x.newIntVector(axis)) }

func (x tensor) slice(axis, begin, end int) tensor {
	return x.apply("Slice", x.newIntVector(begin), x.newIntVector(end), x.newIntVector(axis))
}

// fill returns a tensor with the shape and dtype of x, filled with element.
func (x tensor) fill(element operand) tensor {
	return x.coerce(element).apply("Expand", x.apply("Shape"))
}

func (x tensor) concat(axis int, others ...tensor) tensor {
	inputs := []string{x.name}
	for _, other := range others {
		inputs = append(inputs, other.name)
	}
	return x.c.newTensor(x.c.emitWithAttrs("Concat", inputs, "axis", axis))
}
