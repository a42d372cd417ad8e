package base

import (
	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/mx/internal/arrayprint"
	"github.com/glassnet/glassnet/notebook/python"
)

// UnwrapSingle returns the only item, or else a list, as MXNet does for functions with a variable number of results.
func UnwrapSingle[T any](items []T) python.Value {
	if len(items) == 1 {
		return python.ToValue(items[0])
	}
	return python.ToValue(items)
}

// NewRecord returns a named tuple. Fields alternates names and values.
func NewRecord(class string, fields ...any) *python.Record {
	var keywords python.Keywords
	for i := 0; i < len(fields); i += 2 {
		keywords = append(keywords, python.Keyword{Name: fields[i].(string), Value: python.ToValue(fields[i+1])})
	}
	return python.NewRecord(class, keywords)
}

// NewShapeTuple converts shape to MXNet 1's convention: 0 for an unknown size, and () for an unknown rank.
func NewShapeTuple(shape ndarray.Shape) starlark.Tuple {
	if !shape.HasRank() {
		return starlark.Tuple{}
	}
	return python.NewTuple(sliceutil.Map(shape, func(size int) int { return max(size, 0) })...)
}

// ElementAt returns the element of a dense array at row-major index i as a Python number.
func ElementAt(data *ndarray.Array, i int) python.Value {
	return python.ToValue(arrayprint.ElementAt(data, i))
}

// NewScalarArray converts number to a rank-0 array of bool, int64 or float64, as NumPy does.
func NewScalarArray(number python.Value) *ndarray.Array {
	var a *ndarray.Array
	if flag, ok := number.(starlark.Bool); ok {
		a, _ = ndarray.FromValues([]bool{bool(flag)})
	} else if integer, err := python.ToInt(number); err == nil {
		a, _ = ndarray.FromValues([]int64{int64(integer)})
	} else {
		x, _ := python.ToFloat(number)
		a, _ = ndarray.FromValues([]float64{x})
	}
	return a
}
