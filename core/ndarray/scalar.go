package ndarray

import (
	"math"
	"math/bits"
	"strconv"
)

// Scalar is one number. An integer in the range of int64 keeps all its digits, which a float64 does not above 2^53.
type Scalar struct {
	float     float64
	integer   int64
	isInteger bool
}

// FloatScalar returns x as a scalar.
func FloatScalar(x float64) Scalar {
	return Scalar{x, TruncateToInt64(x), x == math.Trunc(x) && x >= math.MinInt64 && x < 1<<63}
}

// IntScalar returns x as a scalar.
func IntScalar(x int64) Scalar { return Scalar{float64(x), x, true} }

// ParseScalar parses a decimal integer exactly, and any other number as a float64.
func ParseScalar(text string) (Scalar, error) {
	if integer, err := strconv.ParseInt(text, 10, 64); err == nil && integer != 0 { // "-0" keeps its sign as a float
		return IntScalar(integer), nil
	}
	float, err := strconv.ParseFloat(text, 64)
	return FloatScalar(float), err
}

// Float64 returns the nearest float64.
func (s Scalar) Float64() float64 { return s.float }

// Int64 returns the value, converted by TruncateToInt64 unless IsInteger is true.
func (s Scalar) Int64() int64 { return s.integer }

// IsInteger reports whether Int64 is exact.
func (s Scalar) IsInteger() bool { return s.isInteger }

// String returns text that ParseScalar reads as the same value.
func (s Scalar) String() string {
	if s.isInteger && s.integer != 0 {
		return strconv.FormatInt(s.integer, 10)
	}
	return strconv.FormatFloat(s.float, 'g', -1, 64)
}

// Array returns a new array of rank 0 that holds the value, converted to dtype.
func (s Scalar) Array(dtype DType) *Array {
	array := Zeros(dtype)
	if s.isInteger && !dtype.IsFloat() {
		castFrom(array.data, dtype, []int64{s.integer})
	} else {
		array.Fill(s.float)
	}
	return array
}

// TruncateToInt64 rounds x toward zero, saturates at the limits of int64, and maps NaN to 0.
// Go's own conversion depends on the processor for NaN and out of range.
func TruncateToInt64(x float64) int64 {
	switch {
	case math.Abs(x) < 1<<63:
		return int64(x)
	case x > 0:
		return math.MaxInt64
	case x < 0:
		return math.MinInt64
	}
	return 0
}

// IntegerRange returns the minimum and the maximum of an integer dtype or bool.
func (t DType) IntegerRange() (minimum, maximum int64) {
	switch {
	case t == Bool:
		return 0, 1
	case !t.IsSigned():
		return 0, 1<<(8*t.Size()) - 1
	}
	minimum = -1 << (8*t.Size() - 1)
	return minimum, ^minimum
}

// Represents reports whether x converts to the dtype without rounding or overflow.
func (t DType) Represents(x int64) bool {
	if !t.IsFloat() {
		minimum, maximum := t.IntegerRange()
		return minimum <= x && x <= maximum
	}
	magnitude := uint64(max(x, -x))
	significantBits := bits.Len64(magnitude) - bits.TrailingZeros64(magnitude)
	switch t {
	case Float16:
		return significantBits <= 11 && magnitude < 1<<16
	case Float32:
		return significantBits <= 24
	}
	return significantBits <= 53
}
