package ndarray

import (
	"slices"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
)

// Shape lists an array's dimensions. An empty shape is a scalar, and 0 is a valid size. During inference a dimension
// may be Unknown, and so may the rank (UnknownShape). A shared shape is immutable.
type Shape []int

const (
	// Unknown marks a dimension that inference has not found yet.
	Unknown = -1
	// MaxRank is the maximum number of dimensions.
	MaxRank = 32
	// MaxSize is the maximum number of elements. It keeps byte counts and their sums from overflowing an int.
	MaxSize = 1 << 46

	unknownRank = -2
)

// UnknownShape returns a shape of unknown rank.
func UnknownShape() Shape { return Shape{unknownRank} }

// OfRank returns a shape whose dimensions are all Unknown.
func OfRank(rank int) Shape { return slices.Repeat(Shape{Unknown}, rank) }

// HasRank reports whether the number of dimensions is known.
func (s Shape) HasRank() bool { return len(s) != 1 || s[0] != unknownRank }

// Known reports whether every dimension is known.
func (s Shape) Known() bool {
	for _, d := range s {
		if d < 0 {
			return false
		}
	}
	return true
}

// Size is the number of elements, or Unknown.
func (s Shape) Size() int {
	size := 1
	for _, d := range s {
		if d < 0 {
			return Unknown
		}
		size *= d
	}
	return size
}

// Equal reports whether two shapes are the same, unknown parts included.
func (s Shape) Equal(other Shape) bool { return slices.Equal(s, other) }

// With returns a copy in which one dimension is replaced.
func (s Shape) With(axis, size int) Shape {
	changed := slices.Clone(s)
	changed[axis] = size
	return changed
}

// Merge combines two partial descriptions of one shape. It reports false when they conflict.
func (s Shape) Merge(other Shape) (Shape, bool) {
	switch {
	case !other.HasRank() || s.Equal(other):
		return s, true
	case !s.HasRank():
		return other, true
	case len(s) != len(other):
		return s, false
	}
	merged := slices.Clone(s)
	for i, d := range other {
		if merged[i] == Unknown {
			merged[i] = d
		} else if d != Unknown && d != merged[i] {
			return s, false
		}
	}
	return merged, true
}

// CheckLimits rejects a full or partial shape that has a negative size, or exceeds MaxRank or MaxSize.
func (s Shape) CheckLimits() error {
	if !s.HasRank() {
		return nil
	}
	if len(s) > MaxRank {
		return diag.New("too-large", "a shape has %d dimensions, and the limit is %d", len(s), MaxRank)
	}
	size := 1
	for _, d := range s {
		if d < Unknown {
			return diag.New("bad-shape", "the shape %v has a negative dimension", s)
		}
		if d > MaxSize/size {
			return diag.New("too-large", "the shape %v has more than 2^46 elements", s)
		}
		size *= max(d, 1)
	}
	return nil
}

// String formats the shape as a Python tuple, with "?" for an unknown dimension or rank.
func (s Shape) String() string {
	if !s.HasRank() {
		return "?"
	}
	parts := make([]string, len(s))
	for i, d := range s {
		parts[i] = strconv.Itoa(d)
		if d == Unknown {
			parts[i] = "?"
		}
	}
	if len(s) == 1 {
		return "(" + parts[0] + ",)"
	}
	return "(" + strings.Join(parts, ", ") + ")"
}
