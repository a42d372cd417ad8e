package source

import (
	"math"

	"github.com/glassnet/glassnet/core/kernels/internal/ir"
)

const (
	signBit        = 1 << 31
	mantissaBits   = 23
	minNormal      = 0x1p-126
	roundingBias   = 1.5 * (1 << mantissaBits) // adding it leaves the nearest integer in the low bits
	normalCDFLimit = 6

	// ln2High has so few bits that its product with an exponent is exact, even without a fused multiply-add.
	ln2High = 355.0 / 512
	ln2Low  = math.Ln2 - ln2High
)

// Chebyshev interpolants, lowest power first, accurate to float32 precision.
var (
	// (e^r-1-r)/r², for |r| ≤ ln(2)/2
	expCoefficients = []float64{0.5, 0.16666577, 0.0416665546, 0.00836317763, 0.00139261818}
	// erf(x)/x in x², for x up to 1
	erfCoefficients = []float64{
		1.12837917, -0.376126267, 0.112835947, -0.026854212, 0.00518908742, -0.000801686428, 7.87587505e-05,
	}
	// ln(erfc(1+t)), for t up to 3
	logErfcCoefficients = []float64{
		-1.84960584, -2.63895347, -0.843204155, -0.0413113347, 0.00973253801, -0.00180944884, 0.00022403049,
		-1.32723618e-05,
	}
)

// Minimax fits, lowest power first.
var (
	// 2^x, for x from -½ to ½
	exp2Coefficients = []float64{1, 0.693146978, 0.24022242, 0.0555073377, 0.0096715204, 0.00132647461}
	// log₂ Φ(-t), for t up to normalCDFLimit, weighted so that tΦ(-t) is within 5e-8
	logNormalCDFCoefficients = []float64{
		-1, -1.15110789, -0.459177347, -0.0526094816, 0.00725101814, -0.000295831146, -0.000115081472, 2.34682257e-05,
		-1.43961974e-06,
	}
)

func emitAbs(b *ir.Builder, x ir.Vec) ir.Vec { return b.Apply(ir.OpAnd, x, b.ConstBits(signBit-1)) }

func emitNegate(b *ir.Builder, x ir.Vec) ir.Vec { return b.Apply(ir.OpXor, x, b.ConstBits(signBit)) }

// copySign returns magnitude with the sign of x.
func copySign(b *ir.Builder, magnitude, x ir.Vec) ir.Vec {
	return b.Apply(ir.OpOr, magnitude, b.Apply(ir.OpAnd, x, b.ConstBits(signBit)))
}

// clampAbove returns min(x, limit), and propagates NaN.
func clampAbove(b *ir.Builder, x ir.Vec, limit float64) ir.Vec {
	return b.Apply(ir.OpMin, b.Const(limit), x)
}

func evaluatePolynomial(b *ir.Builder, x ir.Vec, coefficients []float64) ir.Vec {
	if len(coefficients) == 1 {
		return b.Const(coefficients[0])
	}
	return b.MulAdd(evaluatePolynomial(b, x, coefficients[1:]), x, b.Const(coefficients[0]))
}

// splitExp decomposes e^x as (1 + fraction) * 2^n, and returns n shifted into the exponent field.
func splitExp(b *ir.Builder, x ir.Vec) (fraction, exponent ir.Vec) {
	shifted := b.MulAdd(x, b.Const(math.Log2E), b.Const(roundingBias))
	n := b.Sub(shifted, b.Const(roundingBias))
	r := b.MulAdd(n, b.Const(-ln2Low), b.MulAdd(n, b.Const(-ln2High), x))
	return b.MulAdd(b.Mul(r, r), evaluatePolynomial(b, r, expCoefficients), r), b.Shift(shifted, mantissaBits)
}

// emitUncheckedExp returns e^x if that is a normal number, and an undefined value otherwise.
func emitUncheckedExp(b *ir.Builder, x ir.Vec) ir.Vec {
	fraction, exponent := splitExp(b, x)
	return b.Apply(ir.OpBitsAdd, b.Add(fraction, b.Const(1)), exponent)
}

// emitExp flushes denormal results to zero, because they would slow down their consumers.
func emitExp(b *ir.Builder, x ir.Vec) ir.Vec {
	const lowest, highest = -87.3365, 88.72283
	y := emitUncheckedExp(b, x)
	y = b.Select(b.Compare(x, ir.LessEqual, b.Const(highest)), y, b.Add(x, b.Const(math.Inf(1))))
	return b.Select(b.Compare(x, ir.Less, b.Const(lowest)), b.Const(0), y)
}

func multiplyBySigmoid(b *ir.Builder, factor, x ir.Vec) ir.Vec {
	return b.Div(factor, b.Add(b.Const(1), emitExp(b, emitNegate(b, x))))
}

// emitNormalCDF returns Φ(x), the standard normal CDF, which is exactly 0 or 1 for |x| ≥ normalCDFLimit.
func emitNormalCDF(b *ir.Builder, x ir.Vec) ir.Vec {
	power := evaluatePolynomial(b, emitAbs(b, x), logNormalCDFCoefficients)
	shifted := b.Add(power, b.Const(roundingBias))
	fraction := evaluatePolynomial(b, b.Sub(power, b.Sub(shifted, b.Const(roundingBias))), exp2Coefficients)
	tail := b.Apply(ir.OpBitsAdd, fraction, b.Shift(shifted, mantissaBits))
	b.ZeroUnmasked(tail, b.Compare(emitAbs(b, x), ir.Less, b.Const(normalCDFLimit)))
	return b.Select(b.Compare(x, ir.Less, b.Const(0)), tail, b.Sub(b.Const(1), tail))
}

// emitTanh returns m/(m+2) for m = e^2|x| - 1, which it computes without cancellation near zero.
func emitTanh(b *ir.Builder, x ir.Vec) ir.Vec {
	magnitude := clampAbove(b, emitAbs(b, x), 10)
	fraction, exponent := splitExp(b, b.Add(magnitude, magnitude))
	power := b.Apply(ir.OpBitsAdd, b.Const(1), exponent)
	m := b.MulAdd(power, fraction, b.Sub(power, b.Const(1)))
	return copySign(b, b.Div(m, b.Add(m, b.Const(2))), x)
}

func emitErf(b *ir.Builder, x ir.Vec) ir.Vec {
	magnitude := clampAbove(b, emitAbs(b, x), 4)
	large := b.Sub(b.Const(1), emitUncheckedExp(b, evaluatePolynomial(b, b.Sub(magnitude, b.Const(1)), logErfcCoefficients)))
	small := b.Mul(magnitude, evaluatePolynomial(b, b.Mul(magnitude, magnitude), erfCoefficients))
	return copySign(b, b.Select(b.Compare(b.Const(1), ir.Less, magnitude), large, small), x)
}

// emitLog splits x into 2^n * m with m between √½ and √2, where ln(m) = 2 artanh((m-1)/(m+1)) converges in five terms.
func emitLog(b *ir.Builder, x ir.Vec) ir.Vec {
	const (
		twoToThe23   = 1 << mantissaBits // the smallest float32 whose ULP is 1
		exponentBias = 127
	)
	sqrtHalfBits := math.Float32bits(math.Sqrt2 / 2)
	denormal := b.Compare(x, ir.Less, b.Const(minNormal))
	bits := b.Select(denormal, b.Mul(x, b.Const(twoToThe23)), x)
	bias := b.Select(denormal, b.Const(twoToThe23+exponentBias+mantissaBits), b.Const(twoToThe23+exponentBias))
	bits = b.Apply(ir.OpBitsAdd, bits, b.ConstBits(math.Float32bits(1)-sqrtHalfBits))
	n := b.Sub(b.Apply(ir.OpOr, b.Shift(bits, -mantissaBits), b.Const(twoToThe23)), bias)
	m := b.Apply(ir.OpBitsAdd, b.Apply(ir.OpAnd, bits, b.ConstBits(twoToThe23-1)), b.ConstBits(sqrtHalfBits))

	s := b.Div(b.Sub(m, b.Const(1)), b.Add(m, b.Const(1)))
	y := b.Mul(s, evaluatePolynomial(b, b.Mul(s, s), []float64{2, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9}))
	y = b.MulAdd(n, b.Const(ln2High), b.MulAdd(n, b.Const(ln2Low), y))

	y = b.Select(b.Compare(x, ir.Less, b.Const(math.Inf(1))), y, x)
	y = b.Select(b.Compare(x, ir.Equal, b.Const(0)), b.Const(math.Inf(-1)), y)
	const quietNaN = 0x7fc00000
	return b.Select(b.Compare(x, ir.Less, b.Const(0)), b.ConstBits(quietNaN), y)
}

// emitLog1p multiplies log(1+x) by x/((1+x)-1), which compensates for the rounding of 1+x.
func emitLog1p(b *ir.Builder, x ir.Vec) ir.Vec {
	sum := b.Add(x, b.Const(1))
	roundedX := b.Sub(sum, b.Const(1))
	ratio := b.Select(b.Compare(roundedX, ir.Equal, x), b.Const(1), b.Div(x, roundedX))
	y := b.Mul(emitLog(b, sum), ratio)
	return b.Select(b.Compare(sum, ir.Equal, b.Const(1)), x, y)
}

func emitFloor(b *ir.Builder, x ir.Vec) ir.Vec {
	const integerThreshold = 1 << mantissaBits // every float32 of at least this magnitude is an integer
	shift := copySign(b, b.Const(integerThreshold), x)
	nearest := b.Sub(b.Add(x, shift), shift)
	roundedDown := b.Select(b.Compare(x, ir.Less, nearest), b.Sub(nearest, b.Const(1)), nearest)
	return b.Select(b.Compare(emitAbs(b, x), ir.Less, b.Const(integerThreshold)), copySign(b, roundedDown, x), x)
}

// emitSine returns sin(x + π*phase), for a phase of 0 or ½ and |x| ≤ abi.MaxTrigArgument. It uses Cody-Waite range
// reduction, with terms of π short enough for exact products, and then a Taylor series.
func emitSine(b *ir.Builder, x ir.Vec, phase float64) ir.Vec {
	shifted := b.Add(b.MulAdd(x, b.Const(1/math.Pi), b.Const(phase)), b.Const(roundingBias))
	n := b.Sub(b.Sub(shifted, b.Const(roundingBias)), b.Const(phase))
	remaining := math.Pi
	for _, unit := range []float64{0x1p-10, 0x1p-22, 0x1p-34, 0x1p-58} {
		piTerm := math.Floor(remaining/unit) * unit
		x, remaining = b.MulAdd(n, b.Const(-piTerm), x), remaining-piTerm
	}
	series := []float64{1}
	for k := 2.0; k < 14; k += 2 {
		series = append(series, -series[len(series)-1]/(k*(k+1)))
	}
	return b.Apply(ir.OpXor, b.Mul(x, evaluatePolynomial(b, b.Mul(x, x), series)), b.Shift(shifted, 31))
}
