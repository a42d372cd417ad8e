package parameters

import (
	"math"
	"slices"

	"github.com/glassnet/glassnet/core/ndarray"
)

// These predicates recognize values that follow a formula, which neither random initialization nor training produces.

// minPatternLength is the number of values below which a pattern could be a coincidence.
const minPatternLength = 4

// readValues returns up to count elements of an array, from the flat index start.
func readValues(array *ndarray.Array, start, count int) []float64 {
	dtype := array.DType()
	return array.View(ndarray.DenseSpec(dtype, ndarray.Shape{min(count, array.Size()-start)}), start*dtype.Size()).Float64s()
}

// sampleValues returns enough leading elements to show a pattern.
func sampleValues(array *ndarray.Array) []float64 { return readValues(array, 0, 1<<14) }

// isPositionEncoding recognizes rotary frequencies and ALiBi slopes, and tables of sines or cosines by position.
func isPositionEncoding(array *ndarray.Array) bool {
	return isDecayingSequence(sampleValues(array)) || isSinusoidTable(array, math.Sin) || isSinusoidTable(array, math.Cos)
}

func isDecayingSequence(values []float64) bool {
	if len(values) < minPatternLength || values[0] > 1 {
		return false
	}
	for i, value := range values[1:] {
		if value <= 0 || value >= values[i] {
			return false
		}
	}
	return values[len(values)-1] < values[0]/50
}

// isSinusoidTable checks the first column, whose frequency is 1 by convention.
func isSinusoidTable(array *ndarray.Array, wave func(float64) float64) bool {
	const tolerance = 1e-2 // for bfloat16
	shape := slices.DeleteFunc(slices.Clone(array.Shape()), func(size int) bool { return size == 1 })
	if len(shape) < 2 || shape[0] < minPatternLength || shape.Size() == 0 {
		return false
	}
	for position := range minPatternLength {
		if value := readValues(array, position*shape[1:].Size(), 1)[0]; !(math.Abs(value-wave(float64(position))) < tolerance) {
			return false
		}
	}
	return true
}

// isMaskOrIndexTable recognizes additive masks, matrices of zeros and ones, and the sequence 0, 1, 2 and so on.
func isMaskOrIndexTable(array *ndarray.Array) bool {
	const maxMaskValue = -9984 // -1e4 in bfloat16
	values := sampleValues(array)
	isBinary, isRange := len(array.Shape()) >= 2 && slices.Contains(values, 0) && slices.Contains(values, 1), true
	for i, value := range values {
		if value <= maxMaskValue || math.IsInf(value, 0) {
			return true
		}
		isBinary, isRange = isBinary && (value == 0 || value == 1), isRange && value == float64(i)
	}
	return len(values) >= minPatternLength && (isBinary || isRange)
}

// isBroadcastEpsilon recognizes one small positive value that constant folding has expanded to a tensor.
func isBroadcastEpsilon(array *ndarray.Array) bool {
	const maxEpsilon = 1e-3
	values := slices.Compact(sampleValues(array))
	return len(values) == 1 && values[0] > 0 && values[0] <= maxEpsilon
}
