package ndarray

import (
	"slices"

	"github.com/glassnet/glassnet/core/kernels"
)

// Layout is the order of a dense array's elements in memory. It never changes the array's shape or meaning.
type Layout uint8

const (
	// ChannelsFirst is row-major order, the layout of every array that the API returns. Plans call it "plain".
	ChannelsFirst Layout = iota
	// ChannelsLast stores (batch, channel, spatial...) as (batch, spatial..., channel), so that kernels vectorize over
	// channels.
	ChannelsLast
)

func (l Layout) String() string { return [...]string{"plain", "channels-last"}[l] }

// MarshalText writes the layout's name.
func (l Layout) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// Physical returns the shape whose row-major order is this layout's order of s.
func (l Layout) Physical(s Shape) Shape {
	if l == ChannelsFirst {
		return s
	}
	return slices.Concat(s[:1], s[2:], s[1:2])
}

// Axis maps a logical axis of a shape of the given rank to its physical axis.
func (l Layout) Axis(axis, rank int) int {
	switch {
	case l == ChannelsFirst || axis == 0:
		return axis
	case axis == 1:
		return rank - 1
	}
	return axis - 1
}

// Canonicalize returns ChannelsFirst if both layouts store shape s in the same order, and otherwise l.
func (l Layout) Canonicalize(s Shape) Layout {
	if len(s) < 3 || s[1] <= 1 || s[2:].Size() <= 1 {
		return ChannelsFirst
	}
	return l
}

// Reorder copies between two dense arrays of one shape and dtype that differ in layout.
func Reorder(m *kernels.Machine, dst, src *Array) {
	shape := src.Shape()
	batch, rows, columns := shape[0], shape[1], shape[2:].Size()
	if src.spec.Layout == ChannelsLast {
		rows, columns = columns, rows
	}
	Transpose(m, dst, src, batch, rows, columns)
}

// Transpose treats src as batch matrices of any dtype, and writes each one's transpose to dst.
func Transpose(m *kernels.Machine, dst, src *Array, batch, rows, columns int) {
	switch src.DType().Size() {
	case 1:
		kernels.Transpose(m, dst.data, src.data, batch, rows, columns)
	case 2:
		kernels.Transpose(m, As[uint16](dst.data), As[uint16](src.data), batch, rows, columns)
	case 4:
		kernels.Transpose(m, As[float32](dst.data), As[float32](src.data), batch, rows, columns)
	default:
		kernels.Transpose(m, As[float64](dst.data), As[float64](src.data), batch, rows, columns)
	}
}
