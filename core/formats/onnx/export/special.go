package export

import (
	"math"

	"github.com/glassnet/glassnet/core/ndarray"
)

// This file holds formulas for the functions that ONNX lacks, or that ONNX Runtime has only for float32. Each keeps
// its relative accuracy near zero, and does not overflow before its result does.

// emitLog1p corrects for the rounding of 1+x, by Kahan's method.
func emitLog1p(x tensor) tensor {
	u := x.add(1)
	return u.log().mul(x.div(u.sub(1))).replace(u.equal(1).or(u.equal(math.Inf(1))), x)
}

// emitExpm1 corrects for the rounding of exp(x), by Kahan's method.
func emitExpm1(x tensor) tensor {
	u := x.exp()
	difference := u.sub(1)
	return difference.replace(x.abs().less(1), difference.mul(x.div(u.log()))).replace(u.equal(1), x)
}

// newLogarithm is exact at the powers of the base, where the result is often truncated.
func newLogarithm(base float64) unaryFunction {
	return func(x tensor) tensor {
		y := x.log().div(math.Log(base))
		nearest := y.apply("Round")
		return y.replace(x.coerce(base).apply("Pow", nearest).equal(x), nearest)
	}
}

// emitCubeRoot refines a power with one Newton step, since 1/3 is rounded.
func emitCubeRoot(x tensor) tensor {
	y := x.abs().apply("Pow", 1.0/3).withSignOf(x)
	return y.sub(y.sub(x.div(y.square())).div(3)).replace(x.equal(0).or(x.isInf()), x)
}

// emitArctan refines the float32 result y by tan(arctan(x)-y), which triples the number of correct digits.
func emitArctan(x tensor) tensor {
	x = x.apply("Clip", -1e30, 1e30)
	y := x.cast(ndarray.Float32).apply("Atan").cast(x.dtype())
	sin, cos := y.apply("Sin"), y.apply("Cos")
	return y.add(x.mul(cos).sub(sin).div(x.mul(sin).add(cos)))
}

func emitArcsin(x tensor) tensor { return emitArctan(x.div(x.neg().add(1).mul(x.add(1)).sqrt())) }

func emitArccos(x tensor) tensor { return emitArctan(x.neg().add(1).div(x.add(1)).sqrt()).mul(2) }

func emitSinh(x tensor) tensor {
	return emitExpm1(x).sub(emitExpm1(x.neg())).mul(0.5).replace(x.abs().greater(40), emitCosh(x).withSignOf(x))
}

func emitCosh(x tensor) tensor {
	root := x.abs().mul(0.5).exp()
	half := root.mul(0.5).mul(root)
	return half.add(x.coerce(0.25).div(half))
}

// asymptoteStart is where arcsinh and arccosh equal log(2x) in float64.
const asymptoteStart = 1 << 28

func emitArcsinh(x tensor) tensor {
	magnitude, square := x.abs(), x.square()
	y := emitLog1p(magnitude.add(square.div(square.add(1).sqrt().add(1))))
	return y.replace(magnitude.greater(asymptoteStart), magnitude.log().add(math.Ln2)).withSignOf(x)
}

func emitArccosh(x tensor) tensor {
	excess := x.sub(1)
	return emitLog1p(excess.add(excess.sqrt().mul(x.add(1).sqrt()))).replace(x.greater(asymptoteStart), x.log().add(math.Ln2))
}

func emitArctanh(x tensor) tensor { return emitLog1p(x).sub(emitLog1p(x.neg())).mul(0.5) }

// emitErfAndErfc returns erf and erfc of a float64 x >= 0: by a series below 2.5, and by a continued fraction above
// (Abramowitz and Stegun, 7.1.6 and 7.1.14).
func emitErfAndErfc(x tensor) (erf, erfc tensor) {
	const termCount = 40
	square := x.square()
	series, fraction := x.coerce(1), x
	for n := float64(termCount); n > 0; n-- {
		series = series.mul(square).div(n + 0.5).add(1)
		fraction = x.coerce(n / 2).div(fraction).add(x)
	}
	density, isTail := square.neg().exp().div(math.SqrtPi), x.greater(2.5)
	erf, erfc = density.mul(series).mul(x.mul(2)), density.div(fraction)
	return erf.replace(isTail, erfc.neg().add(1)), erf.neg().add(1).replace(isTail, erfc)
}

func emitErf(x tensor) tensor {
	y, _ := emitErfAndErfc(x.abs())
	return y.withSignOf(x)
}

// emitErfinv refines Winitzki's approximation, which has three correct digits, with Halley's method.
func emitErfinv(x tensor) tensor {
	const a = 0.147
	magnitude := x.abs()
	logarithm := emitLog1p(magnitude).add(emitLog1p(magnitude.neg()))
	middle := logarithm.mul(0.5).add(2 / (math.Pi * a))
	y := middle.square().sub(logarithm.div(a)).sqrt().sub(middle).abs().sqrt()
	for range 3 {
		erf, erfc := emitErfAndErfc(y)
		residual := erf.sub(magnitude).replace(magnitude.greater(0.5), magnitude.neg().add(1).sub(erfc))
		step := residual.mul(y.square().exp()).mul(math.SqrtPi / 2)
		y = y.sub(step.div(y.mul(step).add(1)))
	}
	return y.replace(magnitude.equal(1), math.Inf(1)).withSignOf(x)
}

// emitLogGamma uses Stirling's series on float64, after the recurrence for small x and the reflection for negative x.
func emitLogGamma(x tensor) tensor {
	const shift = 12
	magnitude := x.abs()
	isSmall, product := magnitude.less(shift), magnitude
	for i := 1; i < shift; i++ {
		product = product.mul(magnitude.add(i))
	}
	z := magnitude.replace(isSmall, magnitude.add(shift))
	series, square := x.coerce(0), z.square()
	for _, coefficient := range []float64{1.0 / 156, -691.0 / 360360, 1.0 / 1188, -1.0 / 1680, 1.0 / 1260, -1.0 / 360, 1.0 / 12} {
		series = series.div(square).add(coefficient)
	}
	y := z.sub(0.5).mul(z.log().sub(1)).add(series.div(z)).add(math.Log(2*math.Pi)/2 - 0.5)
	y = y.replace(isSmall, y.sub(product.log())).replace(magnitude.equal(1).or(magnitude.equal(2)), 0)
	sine := x.sub(x.apply("Round")).mul(math.Pi).apply("Sin").abs()
	reflected := x.coerce(math.Log(math.Pi)).sub(magnitude.log()).sub(sine.log()).sub(y)
	return y.replace(x.less(0), reflected).replace(x.isInf(), x).replace(x.less(0).and(x.isInf().not()).and(sine.equal(0)), math.Inf(1))
}

// emitGamma reads the factorials that float64 holds exactly from a table.
func emitGamma(x tensor) tensor {
	factorials := make([]float64, 24)
	for i := range factorials {
		factorials[i] = math.Gamma(float64(i))
	}
	table := x.c.newTensor(x.c.addValues(x.dtype(), ndarray.Shape{len(factorials)}, factorials...))
	floor := x.floor()
	isInteger, isNegative := x.equal(floor), x.less(0)
	isInTable := isInteger.and(x.greater(0)).and(x.less(len(factorials)))
	y := emitLogGamma(x).exp()
	y = y.replace(isNegative.and(floor.mul(0.5).floor().mul(2).less(floor)), y.neg())
	y = y.replace(isInTable, table.apply("Gather", x.replace(isInTable.not(), 0).cast(ndarray.Int64)))
	return y.replace(isNegative.and(isInteger), math.NaN())
}
