package export

import (
	"math"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops"
)

// binaryFunction is an elementwise function of two operands of one dtype, which broadcast.
type binaryFunction func(a, b tensor) tensor

func newNativeBinary(op string) binaryFunction {
	return func(a, b tensor) tensor { return a.apply(op, b) }
}

// applyToOperands applies f to two inputs, or to an input and the scalar attribute.
func applyToOperands(f binaryFunction) rule {
	return func(c *call) string {
		x := c.newTensor(c.input(0))
		if len(c.Inputs) == 2 {
			return f(x, c.newTensor(c.input(1))).name
		}
		scalar := c.exactScalarAttr("scalar")
		if !c.operandDType.IsFloat() && ops.TruncatesScalar(c.Node) {
			scalar = ndarray.IntScalar(scalar.Int64())
		}
		if strings.HasPrefix(c.Op.EquivalentName(), "_r") {
			return f(x.coerce(scalar), x).name
		}
		return f(x, x.coerce(scalar)).name
	}
}

// makeDivisorSafe replaces the integer divisors that can trap with 1: 0, and -1, by which MinInt64 overflows.
func makeDivisorSafe(b tensor) tensor { return b.replace(b.equal(0).or(b.equal(-1)), 1) }

func emitDivide(a, b tensor) tensor {
	if a.dtype().IsFloat() {
		return a.div(b)
	}
	return a.div(makeDivisorSafe(b)).replace(b.equal(-1), a.neg()).replace(b.equal(0), 0)
}

// emitModulo has the sign of the divisor, and is 0 for a divisor of 0 unless the dividend is NaN.
func emitModulo(a, b tensor) tensor {
	if !a.dtype().IsFloat() {
		return a.apply("Mod", makeDivisorSafe(b))
	}
	remainder := a.c.newTensor(a.c.emitWithAttrs("Mod", []string{a.name, b.name}, "fmod", 1))
	signsDiffer := remainder.equal(0).not().and(remainder.less(0).apply("Xor", b.less(0)))
	return remainder.replace(signsDiffer, remainder.add(b)).replace(b.equal(0).and(a.apply("IsNaN").not()), 0)
}

// splitBits returns the bits of an int64 that holds an operand, the lowest first. The last is the sign bit.
func splitBits(x tensor) []tensor {
	bits := make([]tensor, min(8*x.c.operandDType.Size()+1, 64))
	for i := range bits {
		bits[i] = x.apply("Mod", 2)
		x = x.sub(bits[i]).div(2)
	}
	return bits
}

// emitPower raises integers by repeated squaring, since runtimes compute Pow in floats.
func emitPower(base, exponent tensor) tensor {
	c := base.c
	if base.dtype().IsFloat() {
		return base.apply("Pow", exponent)
	}
	result, factor := base.fill(1), base
	if c.Op.EquivalentName() == "_power_scalar" {
		for bits := uint64(c.exactScalarAttr("scalar").Int64()); bits > 0; bits, factor = bits>>1, factor.square() {
			if bits&1 == 1 {
				result = result.mul(factor)
			}
		}
	} else {
		for _, bit := range splitBits(exponent) {
			result, factor = result.replace(bit.equal(1), result.mul(factor)), factor.square()
		}
	}
	return result.replace(exponent.less(0).and(base.abs().equal(1).not()), 0)
}

// emitHypot scales by a power of two, which is exact, where a square would overflow or underflow.
func emitHypot(a, b tensor) tensor {
	threshold, factor := 0x1p50, 0x1p90
	if a.dtype() == ndarray.Float64 {
		threshold, factor = 0x1p400, 0x1p600
	}
	maxMagnitude := a.abs().apply("Max", b.abs())
	scale := a.coerce(1).replace(maxMagnitude.greater(threshold), 1/factor).replace(maxMagnitude.less(1/threshold), factor)
	return a.mul(scale).square().add(b.mul(scale).square()).sqrt().div(scale).replace(a.isInf().or(b.isInf()), math.Inf(1))
}

// emitBitwiseAnd works bit by bit, since ONNX has bitwise operators only from opset 18.
func emitBitwiseAnd(a, b tensor) tensor {
	left, right := splitBits(a), splitBits(b)
	sign := len(left) - 1
	result := left[sign].mul(right[sign]).neg()
	for i, bit := range slices.Backward(left[:sign]) {
		result = result.mul(2).add(bit.mul(right[i]))
	}
	return result
}

// emitPowerOfTwo is 1<<count in int64, and 0 for a count outside [0, 63]. ONNX's BitShift takes only unsigned dtypes.
func emitPowerOfTwo(count tensor) tensor {
	powers := make([]int, 65)
	for i := range powers {
		powers[i] = 1 << i
	}
	return count.newIntVector(powers...).apply("Gather", count.replace(count.less(0).or(count.greater(63)), 64))
}

func emitShiftRight(a, count tensor) tensor {
	divisor := emitPowerOfTwo(count)
	shiftsAll := divisor.less(1)
	divisor = divisor.replace(shiftsAll, 1)
	return a.sub(a.apply("Mod", divisor)).div(divisor).replace(shiftsAll, a.less(0).cast(a.dtype()).neg())
}

func withIntegers(f binaryFunction) rule {
	return func(c *call) string {
		if c.operandDType.IsFloat() {
			return c.rejectDType()
		}
		return withWideIntegers(applyToOperands(f))(c)
	}
}

// withPredicateDType computes integers in float64 where the operator keeps the fraction of its scalar.
func withPredicateDType(r rule) rule {
	return func(c *call) string {
		if !ops.TruncatesScalar(c.Node) && !c.operandDType.IsFloat() && !c.exactScalarAttr("scalar").IsInteger() {
			c.setComputeDType(ndarray.Float64)
			return r(c)
		}
		return withWideNumbers(r)(c)
	}
}

// newComparison rounds a scalar to float16 before it compares float16 values with it.
func newComparison(op string) binaryFunction {
	return func(a, b tensor) tensor {
		if c := a.c; len(c.Inputs) == 1 && c.operandDType == ndarray.Float16 {
			b = a.coerce(c.exactScalarAttr("scalar").Array(ndarray.Float16).Float64s()[0])
		}
		return a.apply(op, b)
	}
}

func newLogical(op string) binaryFunction {
	return func(a, b tensor) tensor { return a.cast(ndarray.Bool).apply(op, b.cast(ndarray.Bool)) }
}

func (c *call) emitSum(inputs []string) string {
	sum := inputs[0]
	for _, input := range inputs[1:] {
		sum = c.emit("Add", sum, input)
	}
	return sum
}

// withDenseInputs rejects a sparse input, for an operator that skips the elements that such an input does not store.
func withDenseInputs(r rule) rule {
	return func(c *call) string {
		if c.Specs.Of(c.Inputs[0]).Storage.IsSparse() {
			return c.reject("a sparse input")
		}
		return r(c)
	}
}

func addBinaryRules(table ruleTable) {
	listVariants := func(stem string) string { return "_" + stem + " broadcast_" + stem + " _" + stem + "_scalar" }
	for names, f := range map[string]binaryFunction{
		"elemwise_add broadcast_add _plus_scalar _grad_add":       newNativeBinary("Add"),
		"elemwise_sub broadcast_sub _minus_scalar _rminus_scalar": newNativeBinary("Sub"),
		"elemwise_mul broadcast_mul _mul_scalar":                  newNativeBinary("Mul"),
		"elemwise_div broadcast_div _div_scalar _rdiv_scalar":     emitDivide,
		listVariants("power") + " _rpower_scalar":                 emitPower,
		listVariants("mod") + " _rmod_scalar":                     emitModulo,
		listVariants("maximum"):                                   newNativeBinary("Max"),
		listVariants("minimum"):                                   newNativeBinary("Min"),
	} {
		table.define(names, withWideNumbers(applyToOperands(f)))
	}
	for name, dense := range map[string]string{
		"_scatter_plus_scalar": "_plus_scalar", "_scatter_minus_scalar": "_minus_scalar", "_scatter_elemwise_div": "elemwise_div",
	} {
		table.define(name, withDenseInputs(table[dense]))
	}
	table.define(listVariants("hypot"), withFloats(applyToOperands(emitHypot)))
	for stem, f := range map[string]binaryFunction{
		"equal": newComparison("Equal"), "not_equal": func(a, b tensor) tensor { return newComparison("Equal")(a, b).not() },
		"greater": newComparison("Greater"), "greater_equal": newComparison("GreaterOrEqual"),
		"lesser": newComparison("Less"), "lesser_equal": newComparison("LessOrEqual"),
		"logical_and": newLogical("And"), "logical_or": newLogical("Or"), "logical_xor": newLogical("Xor"),
	} {
		table.define(listVariants(stem), withPredicateDType(applyToOperands(f)))
	}
	table.define("_bitwise_and", withIntegers(emitBitwiseAnd))
	table.define("_bitwise_or", withIntegers(func(a, b tensor) tensor { return a.add(b).sub(emitBitwiseAnd(a, b)) }))
	table.define("_bitwise_xor", withIntegers(func(a, b tensor) tensor { return a.add(b).sub(emitBitwiseAnd(a, b).mul(2)) }))
	table.define("_shift_left", withIntegers(func(a, b tensor) tensor { return a.mul(emitPowerOfTwo(b)) }))
	table.define("_shift_right", withIntegers(emitShiftRight))
	table.define("add_n", withWideNumbers(func(c *call) string { return c.emitSum(c.inputs()) }))
}
