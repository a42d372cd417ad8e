package ops_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/fixtures"
)

// newRandomShape sometimes has one long axis, so that runs are chunked and divided among threads.
func newRandomShape(random *rand.Rand) ndarray.Shape {
	shape := make(ndarray.Shape, 1+random.IntN(6))
	for axis := range shape {
		shape[axis] = 1 + random.IntN(4)
	}
	if axis := random.IntN(3 * len(shape)); axis < len(shape) {
		shape[axis] = 1 + random.IntN(70_000/shape.Size())
	}
	return shape
}

func collapseRandomAxes(random *rand.Rand, shape ndarray.Shape) ndarray.Shape {
	shape = slices.Clone(shape)
	for axis := range shape {
		if random.IntN(2) == 0 {
			shape[axis] = 1
		}
	}
	return shape
}

// forEachIndex visits the coordinates of a shape in row-major order.
func forEachIndex(shape ndarray.Shape, visit func(i int, index []int)) {
	index := make([]int, len(shape))
	for i := range shape.Size() {
		for axis, rest := len(shape)-1, i; axis >= 0; axis-- {
			index[axis], rest = rest%shape[axis], rest/shape[axis]
		}
		visit(i, index)
	}
}

// getBroadcastOffset returns the flat offset of index in an array whose shape is broadcast.
func getBroadcastOffset(shape ndarray.Shape, index []int) (position int) {
	for axis, size := range shape {
		position = position*size + index[len(index)-len(shape)+axis]%size
	}
	return position
}

func formatTuple(numbers []int) string { return strings.ReplaceAll(fmt.Sprint(numbers), " ", ",") }

// requireOnEveryDType requires inputs that are integers small enough to be exact in every compute dtype.
func requireOnEveryDType(t *testing.T, call string, expected *ndarray.Array, in ...*ndarray.Array) {
	r := newDefaultRuntime(t)
	for _, dtype := range []ndarray.DType{ndarray.Float32, ndarray.Float64, ndarray.Int32} {
		var converted []*ndarray.Array
		label := fmt.Sprint(call, " in ", dtype)
		for _, a := range in {
			converted, label = append(converted, convertArray(t, a, dtype, ndarray.Dense)), fmt.Sprint(label, " of ", a.Shape())
		}
		fixtures.RequireClose(t, expected, computeOutput(t, r, call, converted...), 0, label)
	}
}

func newIntegerArray(t *testing.T, random *rand.Rand, shape ndarray.Shape) *ndarray.Array {
	return convertArray(t, newUniformArray(random, shape, -99, 99), ndarray.Int32, ndarray.Dense)
}

func TestBroadcastsMatchLoops(t *testing.T) {
	skipOnWasm(t)
	random := newSeededRandom()
	for range 120 {
		shape := newRandomShape(random)
		left, right := collapseRandomAxes(random, shape), collapseRandomAxes(random, shape)[random.IntN(len(shape)):]
		out := slices.Clone(left)
		for axis, size := range right {
			index := len(out) - len(right) + axis
			out[index] = max(out[index], size)
		}
		a, b, expected := newIntegerArray(t, random, left), newIntegerArray(t, random, right), make([]float64, out.Size())
		x, y := a.Float64s(), b.Float64s()
		forEachIndex(out, func(i int, index []int) {
			expected[i] = x[getBroadcastOffset(left, index)] - y[getBroadcastOffset(right, index)]
		})
		requireOnEveryDType(t, "broadcast_sub", newArray(t, expected, out...), a, b)
	}
}

func TestReductionsMatchLoops(t *testing.T) {
	skipOnWasm(t)
	random := newSeededRandom()
	for range 80 {
		shape := newRandomShape(random)
		out, axes := collapseRandomAxes(random, shape).With(random.IntN(len(shape)), 1), []int{}
		for axis, size := range out {
			if size == 1 {
				axes = append(axes, axis)
			}
		}
		a := newIntegerArray(t, random, shape)
		values, sums, maxima := a.Float64s(), make([]float64, out.Size()), slices.Repeat([]float64{math.Inf(-1)}, out.Size())
		forEachIndex(shape, func(i int, index []int) {
			position := getBroadcastOffset(out, index)
			sums[position], maxima[position] = sums[position]+values[i], max(maxima[position], values[i])
		})
		requireOnEveryDType(t, "sum keepdims=True axis="+formatTuple(axes), newArray(t, sums, out...), a)
		requireOnEveryDType(t, "max keepdims=True axis="+formatTuple(axes), newArray(t, maxima, out...), a)
	}
}

func TestTransposesMatchLoops(t *testing.T) {
	skipOnWasm(t)
	random := newSeededRandom()
	for range 80 {
		shape := newRandomShape(random)
		a, axes, out := newIntegerArray(t, random, shape), random.Perm(len(shape)), slices.Clone(shape)
		for i, axis := range axes {
			out[i] = shape[axis]
		}
		values, expected, source := a.Float64s(), make([]float64, shape.Size()), make([]int, len(shape))
		forEachIndex(out, func(i int, index []int) {
			for k, axis := range axes {
				source[axis] = index[k]
			}
			expected[i] = values[getBroadcastOffset(shape, source)]
		})
		requireOnEveryDType(t, "transpose axes="+formatTuple(axes), newArray(t, expected, out...), a)
	}
}

func TestTopKMatchesStableSort(t *testing.T) {
	random := newSeededRandom()
	for range 40 {
		a := newIntegerArray(t, random, ndarray.Shape{1 + random.IntN(300)})
		values, order, k := a.Float64s(), make([]int32, a.Size()), 1+random.IntN(a.Size())/(1+random.IntN(2)*random.IntN(20))
		for i := range order {
			order[i] = int32(i)
		}
		slices.SortStableFunc(order, func(i, j int32) int { return int(values[j] - values[i]) })
		requireOnEveryDType(t, fmt.Sprint("topk k=", k), newArray(t, order[:k]), a)
	}
}
