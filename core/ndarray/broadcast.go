package ndarray

import "slices"

// BroadcastShapes returns the shape to which shapes broadcast, and whether they are compatible. Their ranks must be
// known, but a size may be Unknown. Where two sizes conflict, the result has the later one.
func BroadcastShapes(shapes ...Shape) (result Shape, compatible bool) {
	rank := 0
	for _, shape := range shapes {
		rank = max(rank, len(shape))
	}
	result, compatible = slices.Repeat(Shape{1}, rank), true
	for _, shape := range shapes {
		aligned := result[rank-len(shape):]
		for axis, size := range shape {
			switch current := aligned[axis]; {
			case size == 1 || size == current:
			case current == 1 || current == Unknown:
				aligned[axis] = size
			case size != Unknown:
				aligned[axis], compatible = size, false
			}
		}
	}
	return result, compatible
}
