package indexing

import (
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
)

// Index is one component of a subscript: an int, a Range, an *ndarray.Array of indices or bools, NewAxis or Ellipsis.
type Index any

// Range is a slice. It returns the selected indices for an axis of the given length.
type Range func(length int) (start, step, count int)

type specialIndex uint8

// Python's None and "..." in a subscript.
const (
	NewAxis specialIndex = iota
	Ellipsis
)

// countConsumedAxes returns the number of array axes that index applies to.
func countConsumedAxes(index Index) int {
	if mask, ok := index.(*ndarray.Array); ok && mask.DType() == ndarray.Bool {
		return len(mask.Shape())
	} else if _, ok := index.(specialIndex); ok {
		return 0
	}
	return 1
}

// Select applies subscript to an array of the shape. IsBasic reports that no component is an array, in which case NumPy
// returns a view. CheckMemory is called with the size of each broadcast offset table before it is allocated.
func Select(shape ndarray.Shape, subscript []Index, checkMemory func(bytes int) *diag.Error) (s Selection, isBasic bool, err error) {
	ellipsisAxes := len(shape)
	for _, index := range subscript {
		ellipsisAxes -= countConsumedAxes(index)
	}
	if ellipsisAxes < 0 {
		return s, false, newIndexError("too many indices: got %d for shape %v", len(shape)-ellipsisAxes, shape)
	}
	s.Shape = ndarray.Shape{}
	axis, strides, advanced := 0, computeStrides(shape), advancedIndex{}
	for i, index := range append(slices.Clip(subscript), Ellipsis) {
		switch index := index.(type) {
		case Range:
			start, step, count := index(shape[axis])
			s.baseOffset += start * strides[axis]
			s.appendAxis(count, step*strides[axis])
		case int:
			index, err = normalizeIndex(index, axis, shape)
			s.baseOffset += index * strides[axis]
			advanced.recordPart(i, len(s.Shape))
		case *ndarray.Array:
			err = advanced.addIndexArray(index, axis, shape, checkMemory)
			advanced.recordPart(i, len(s.Shape))
		case specialIndex:
			if index == NewAxis {
				s.appendAxis(1, 0)
			}
			for ; index == Ellipsis && ellipsisAxes > 0; ellipsisAxes, axis = ellipsisAxes-1, axis+1 {
				s.appendAxis(shape[axis], strides[axis])
			}
		}
		if axis += countConsumedAxes(index); err != nil {
			return s, false, err
		}
	}
	if advanced.offsets != nil {
		s.Shape = slices.Insert(s.Shape, advanced.resultAxis, advanced.shape...)
		s.dimensions = slices.Insert(s.dimensions, advanced.resultAxis, dimension{count: len(advanced.offsets), offsets: advanced.offsets})
	}
	return s, advanced.offsets == nil, s.Shape.CheckLimits()
}

func newIndexError(format string, args ...any) *diag.Error {
	return diag.New("index-error", format, args...)
}

func normalizeIndex(i, axis int, shape ndarray.Shape) (int, error) {
	if length := shape[axis]; i < -length || i >= length {
		return 0, newIndexError("index %d is out of range for axis %d of shape %v", i, axis, shape)
	} else if i < 0 {
		return i + length, nil
	}
	return i, nil
}

// advancedIndex combines the index arrays of a subscript into one offset table.
type advancedIndex struct {
	shape   ndarray.Shape
	offsets []int
	// resultAxis is where the result has the broadcast axes: at the index arrays' position if those are adjacent, else 0.
	resultAxis, nextPart int
}

func (l *advancedIndex) recordPart(part, axis int) {
	if l.nextPart == 0 {
		l.resultAxis = axis
	} else if l.nextPart != part {
		l.resultAxis = 0
	}
	l.nextPart = part + 1
}

func (l *advancedIndex) addIndexArray(index *ndarray.Array, axis int, shape ndarray.Shape, checkMemory func(bytes int) *diag.Error) error {
	indexShape, offsets, err := computeOffsets(index, axis, shape)
	if err != nil || l.offsets == nil {
		l.shape, l.offsets = indexShape, offsets
		return err
	}
	merged, _ := ndarray.BroadcastShapes(l.shape, indexShape) // SelectBroadcast reports a conflict
	left, leftErr := SelectBroadcast(l.shape, merged)
	right, rightErr := SelectBroadcast(indexShape, merged)
	if leftErr != nil || rightErr != nil {
		return newIndexError("index arrays of shapes %v and %v do not broadcast", l.shape, indexShape)
	} else if err := merged.CheckLimits(); err != nil {
		return err
	} else if err := checkMemory(merged.Size() * ndarray.Int64.Size()); err != nil {
		return err
	}
	sums := make([]int, merged.Size())
	for i := range sums {
		sums[i] = l.offsets[left.computeOffset(i)] + offsets[right.computeOffset(i)]
	}
	l.shape, l.offsets = merged, sums
	return nil
}

func computeOffsets(index *ndarray.Array, axis int, shape ndarray.Shape) (ndarray.Shape, []int, error) {
	offsets, rank := []int{}, countConsumedAxes(index)
	if rank == 0 || index.DType() == ndarray.Bool && !index.Shape().Equal(shape[axis:axis+rank]) {
		return nil, nil, newIndexError("a mask of shape %v does not match the array shape %v", index.Shape(), shape)
	}
	stride := computeStrides(shape)[axis+rank-1]
	if index.DType() == ndarray.Bool {
		for i, isSelected := range ndarray.Values[bool](index) {
			if isSelected {
				offsets = append(offsets, i*stride)
			}
		}
		return ndarray.Shape{len(offsets)}, offsets, nil
	}
	offsets = make([]int, 0, index.Size())
	for _, x := range index.Float64s() {
		i, err := normalizeIndex(int(x), axis, shape)
		if offsets = append(offsets, i*stride); err != nil {
			return nil, nil, err
		}
	}
	return index.Shape(), offsets, nil
}
