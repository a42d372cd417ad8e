package lower

import (
	"slices"

	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// NormalizeAxis checks that axis is in [-rank, rank), and returns its non-negative form.
func (c *Call) NormalizeAxis(axis, rank int) int {
	c.Require(axis >= -rank && axis < rank, "axis %d is out of range for rank %d", axis, rank)
	return ResolveNegativeIndex(axis, rank)
}

// NormalizeAxes applies NormalizeAxis to each of axes, and rejects duplicates. A nil list means all axes.
func (c *Call) NormalizeAxes(axes []int, rank int) []int {
	if axes == nil {
		return sliceutil.Iota(rank)
	}
	normalized := []int{}
	for _, axis := range axes {
		axis = c.NormalizeAxis(axis, rank)
		c.Require(!slices.Contains(normalized, axis), "duplicate axis %d", axis)
		normalized = append(normalized, axis)
	}
	return normalized
}

// ClampSize limits a size or an index so that sums cannot overflow. Models use MaxInt64 to mean the end of an axis.
func ClampSize(i int) int { return max(-2*ndarray.MaxSize, min(i, 2*ndarray.MaxSize)) }

func RepeatInt(value, count int) []int { return slices.Repeat([]int{value}, max(count, 0)) }

func NewUnitShape(rank int) ndarray.Shape { return RepeatInt(1, rank) }

// ResolveNegativeIndex adds length to a negative index.
func ResolveNegativeIndex(index, length int) int {
	if index < 0 {
		return index + length
	}
	return index
}

func (c *Call) BroadcastShapes(shapes ...ndarray.Shape) ndarray.Shape {
	common, compatible := ndarray.BroadcastShapes(shapes...)
	isValid := compatible && !slices.ContainsFunc(slices.Concat(shapes...), func(size int) bool { return size < 0 })
	c.Require(isValid, "the shapes %v do not broadcast together", shapes)
	c.Check(common.CheckLimits())
	return common
}
