package ndarray

import (
	"math"

	"github.com/x448/float16"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/kernels"
)

// Copy overwrites dst with src's elements, converting the dtype and the storage type as needed.
// The arrays must have one shape and one layout.
func Copy(dst, src *Array) error {
	if !dst.Shape().Equal(src.Shape()) || dst.spec.Layout != src.spec.Layout {
		return diag.New("shape-mismatch", "an array of shape %v cannot be copied into one of shape %v",
			src.Shape(), dst.Shape())
	}
	switch {
	case dst == src:
	case dst.Storage() == src.Storage():
		dst.CopyStructure(src)
		CastValues(dst, src)
	case dst.DType() == src.DType():
		castStorage(dst, src)
	default:
		retyped, err := Convert(src, dst.DType(), src.Storage())
		if err != nil {
			return err
		}
		castStorage(dst, retyped)
	}
	dst.BumpVersion()
	return nil
}

// Convert returns a copy of a with the given dtype and storage type.
func Convert(a *Array, dtype DType, storage Storage) (*Array, error) {
	converted, err := New(Spec{Shape: a.Shape(), DType: dtype, Storage: storage, Layout: a.spec.Layout})
	if err != nil {
		return nil, err
	}
	converted.device = a.device
	return converted, Copy(converted, a)
}

// Clone returns a copy of the array.
func (a *Array) Clone() *Array {
	clone, err := Convert(a, a.DType(), a.Storage())
	if err != nil {
		panic(err) // the spec was checked when a was made
	}
	return clone
}

// Float64s returns a copy of every element, stored or not, in row-major order.
func (a *Array) Float64s() []float64 {
	dense := Zeros(Float64, a.Shape()...)
	if err := Copy(dense, a); err != nil {
		panic(err) // only a channels-last array could fail, and the executor returns none
	}
	return Values[float64](dense)
}

// CastValues converts src's stored values into dst's. The shapes may differ, but the stored counts must be equal.
func CastValues(dst, src *Array) { cast(dst.data, dst.DType(), src.data, src.DType()) }

// CastInto converts src's stored values into a slice of the same length.
func CastInto[T Element](dst []T, src *Array) {
	cast(BytesOf(dst), DTypeOf[T](), src.data, src.DType())
}

func cast(dst []byte, to DType, src []byte, from DType) {
	if to == from {
		copy(dst, src)
		return
	}
	switch from {
	case Float32:
		castFrom(dst, to, As[float32](src))
	case Float64:
		castFrom(dst, to, As[float64](src))
	case Uint8, Bool:
		castFrom(dst, to, src)
	case Int8:
		castFrom(dst, to, As[int8](src))
	case Int16:
		castFrom(dst, to, As[int16](src))
	case Uint16:
		castFrom(dst, to, As[uint16](src))
	case Int32:
		castFrom(dst, to, As[int32](src))
	case Int64:
		castFrom(dst, to, As[int64](src))
	case Float16:
		var wide [256]float32
		for halves := As[float16.Float16](src); len(halves) > 0; {
			n := min(len(halves), len(wide))
			for i, half := range halves[:n] {
				wide[i] = half.Float32()
			}
			castFrom(dst, to, wide[:n])
			halves, dst = halves[n:], dst[n*to.Size():]
		}
	}
}

type number interface {
	float32 | float64 | uint8 | int8 | uint16 | int16 | int32 | int64
}

func castFrom[S number](dst []byte, to DType, src []S) {
	switch to {
	case Float32:
		castToFloat(As[float32](dst), src)
	case Float64:
		castToFloat(As[float64](dst), src)
	case Uint8:
		castToInteger(dst, src, to)
	case Int8:
		castToInteger(As[int8](dst), src, to)
	case Int16:
		castToInteger(As[int16](dst), src, to)
	case Uint16:
		castToInteger(As[uint16](dst), src, to)
	case Int32:
		castToInteger(As[int32](dst), src, to)
	case Int64:
		castToInteger(As[int64](dst), src, to)
	case Float16:
		halves := As[float16.Float16](dst)
		for i, x := range src {
			halves[i] = float16.Fromfloat32(roundToOdd(float64(x)))
		}
	case Bool:
		booleans := As[bool](dst)
		for i, x := range src {
			booleans[i] = x != 0
		}
	}
}

func castToFloat[D kernels.Float, S number](dst []D, src []S) {
	for i, x := range src {
		dst[i] = D(x)
	}
}

// roundToOdd narrows x so that a second rounding, to float16, gives the same result as rounding x directly.
func roundToOdd(x float64) float32 {
	rounded := float32(x)
	pattern := math.Float32bits(rounded)
	switch magnitude := math.Abs(float64(rounded)); {
	case pattern&1 == 1:
	case magnitude < math.Abs(x):
		pattern++
	case magnitude > math.Abs(x):
		pattern--
	}
	return math.Float32frombits(pattern)
}

// castToInteger gives the same result on every processor: a value wraps around to a narrow dtype, except that a float
// outside the range of int64 saturates, and NaN becomes 0.
func castToInteger[D, S number](dst []D, src []S, to DType) {
	minimum, maximum := to.IntegerRange()
	isFloat := S(1)/2 != 0
	for i, x := range src {
		if isFloat && !(math.Abs(float64(x)) < 1<<63) {
			dst[i] = D(min(max(TruncateToInt64(float64(x)), minimum), maximum))
		} else {
			dst[i] = D(int64(x))
		}
	}
}

// Fill sets every stored value to x.
func (a *Array) Fill(x float64) {
	if len(a.data) == 0 {
		return
	}
	one := [1]float64{x}
	castFrom(a.data, a.DType(), one[:])
	for filled := a.DType().Size(); filled < len(a.data); filled *= 2 {
		copy(a.data[filled:], a.data[:filled])
	}
	a.BumpVersion()
}
