// Package indexing implements NumPy's indexing, transposition and broadcasting for dense arrays, which have no strides.
package indexing

import (
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
)

// Selection maps each element of a result of shape Shape to an offset in a dense array.
type Selection struct {
	Shape      ndarray.Shape
	baseOffset int
	dimensions []dimension
}

// dimension is one strided axis of a selection or, if offsets is non-nil, the offset table of its index arrays.
type dimension struct {
	count, stride int
	offsets       []int
}

func computeStrides(shape ndarray.Shape) []int {
	strides, stride := make([]int, len(shape)), 1
	for i, length := range slices.Backward(shape) {
		strides[i], stride = stride, stride*length
	}
	return strides
}

func (s *Selection) appendAxis(count, stride int) {
	s.Shape, s.dimensions = append(s.Shape, count), append(s.dimensions, dimension{count: count, stride: stride})
}

// SelectTransposed selects all elements of an array, with its axes permuted.
func SelectTransposed(shape ndarray.Shape, axes []int) (Selection, error) {
	s, seen := Selection{Shape: ndarray.Shape{}}, map[int]bool{}
	for _, axis := range axes {
		if axis < 0 {
			axis += len(shape)
		}
		if 0 <= axis && axis < len(shape) {
			seen[axis] = true
			s.appendAxis(shape[axis], computeStrides(shape)[axis])
		}
	}
	if len(seen) != len(shape) || len(axes) != len(shape) {
		return s, diag.New("value-error", "axes %v is not a permutation of the axes of shape %v", ndarray.Shape(axes), shape)
	}
	return s, nil
}

// SelectBroadcast selects the elements of an array of shape from, broadcast to shape to.
func SelectBroadcast(from, to ndarray.Shape) (Selection, error) {
	s, sourceShape := Selection{Shape: ndarray.Shape{}}, from
	for len(from) > len(to) && from[0] == 1 {
		from = from[1:]
	}
	for i, length := range to {
		if k := i + len(from) - len(to); k < 0 || from[k] == 1 {
			s.appendAxis(length, 0)
		} else if from[k] == length {
			s.appendAxis(length, computeStrides(from)[k])
		}
	}
	if len(from) > len(to) || len(s.Shape) != len(to) {
		return s, diag.New("shape-mismatch", "cannot broadcast values of shape %v to shape %v", sourceShape, to)
	}
	return s, nil
}

// computeOffset returns the array offset of the selected element with the given row-major index.
func (s Selection) computeOffset(index int) int {
	offset := s.baseOffset
	for _, dim := range slices.Backward(s.dimensions) {
		offset, index = offset+dim.computeOffset(index%dim.count), index/dim.count
	}
	return offset
}

// ContiguousStart returns the offset of the first element, and whether the selection is contiguous and in order.
func (s Selection) ContiguousStart() (start int, ok bool) {
	stride := 1
	for _, dim := range slices.Backward(s.dimensions) {
		if dim.offsets != nil || dim.count > 1 && dim.stride != stride {
			return 0, false
		}
		stride *= dim.count
	}
	return s.baseOffset, stride > 0
}

// CanReshapeWithoutCopy reports whether NumPy would reshape the selection as a view: whether each axis of shape lies within
// a range of elements that has a constant stride.
func (s Selection) CanReshapeWithoutCopy(shape ndarray.Shape) bool {
	size, next := 1, 0
	for _, dim := range slices.Backward(s.dimensions) {
		if dim.count == 1 {
			continue
		}
		if size > 1 && dim.stride != next && !slices.Contains(computeStrides(shape), size) {
			return false
		}
		size, next = size*dim.count, dim.stride*dim.count
	}
	return true
}

// Gather copies the selected elements of src into dst, which has the selection's shape and src's dtype.
func (s Selection) Gather(dst, src *ndarray.Array) {
	s.copyElements(src, dst, false)
	dst.BumpVersion()
}

// Scatter copies src, which has the selection's shape, into the selected elements of dst.
func (s Selection) Scatter(dst, src *ndarray.Array) {
	s.copyElements(dst, src, true)
	dst.BumpVersion()
}

func (s Selection) copyElements(array, selected *ndarray.Array, isScatter bool) {
	copyFunc := map[int]func(Selection, []byte, []byte, bool){
		1: copyTyped[uint8], 2: copyTyped[uint16], 4: copyTyped[uint32], 8: copyTyped[uint64],
	}[array.DType().Size()]
	if selected.Size() > 0 {
		copyFunc(s, array.Bytes(), selected.Bytes(), isScatter)
	}
}

func copyTyped[T any](s Selection, array, selected []byte, isScatter bool) {
	runLength, dimensions := 1, s.dimensions
	for len(dimensions) > 0 && dimensions[len(dimensions)-1].offsets == nil && dimensions[len(dimensions)-1].stride == runLength {
		runLength, dimensions = runLength*dimensions[len(dimensions)-1].count, dimensions[:len(dimensions)-1]
	}
	if len(dimensions) == 0 {
		dimensions = []dimension{{count: 1}}
	}
	elements, packed := ndarray.As[T](array), ndarray.As[T](selected)
	var visit func(offset int, dimensions []dimension)
	visit = func(offset int, dimensions []dimension) {
		dim := dimensions[0]
		if len(dimensions) == 1 {
			copyAlongDimension(dim, elements, packed, offset, runLength, isScatter)
			packed = packed[dim.count*runLength:]
			return
		}
		for i := range dim.count {
			visit(offset+dim.computeOffset(i), dimensions[1:])
		}
	}
	visit(s.baseOffset, dimensions)
}

func (dim *dimension) computeOffset(i int) int {
	if dim.offsets != nil {
		return dim.offsets[i]
	}
	return i * dim.stride
}

// copyAlongDimension copies runLength contiguous elements for each index of dim.
func copyAlongDimension[T any](dim dimension, elements, packed []T, offset, runLength int, isScatter bool) {
	for i := range dim.count {
		switch start := offset + dim.computeOffset(i); {
		case runLength == 1 && isScatter:
			elements[start] = packed[i]
		case runLength == 1:
			packed[i] = elements[start]
		case isScatter:
			copy(elements[start:start+runLength], packed[i*runLength:])
		default:
			copy(packed[i*runLength:], elements[start:start+runLength])
		}
	}
}
