package kernels

import (
	"sort"

	"github.com/glassnet/glassnet/internal/intmath"
)

// Window is the geometry of a sliding window. Each array is (depth, height, width). An unused leading dimension has In,
// Out, Kernel, Stride and Dilate 1, and Pad 0. Pad is the leading padding; Out implies the trailing padding.
type Window struct{ In, Out, Kernel, Stride, Dilate, Pad [3]int }

func volume(size [3]int) int { return size[0] * size[1] * size[2] }

// isDisjoint reports whether no two windows overlap.
func (w *Window) isDisjoint() bool {
	for d, stride := range w.Stride {
		if w.Out[d] > 1 && (w.Kernel[d]-1)*max(w.Dilate[d], 1) >= stride {
			return false
		}
	}
	return true
}

// progression is the index sequence first, first+step, first+2*step, ...
type progression struct{ first, step int }

func (p progression) skip(i int) progression { return progression{p.first + i*p.step, p.step} }

// segment is a run of count outputs along one dimension that use the same taps. For t < tapCount, output j multiplies
// tap t by the input at in.skip(j).first + t*tapStep.
type segment struct {
	count, tapCount int
	out, in, tap    progression
	tapStep         int
	paddedTapCount  int // includes the taps in the trailing padding
}

// findValidTaps returns the range of output j's taps whose input index is in [0, size).
func (s segment) findValidTaps(j, size int) (lo, hi int) {
	position, tapStep := s.in.skip(j).first, s.tapStep
	if tapStep < 0 {
		position, tapStep = size-1-position, -tapStep
	}
	countTapsBefore := func(end int) int { return min(intmath.CeilDiv(max(end-position, 0), tapStep), s.tapCount) }
	return countTapsBefore(0), countTapsBefore(size)
}

// splitAtPadding splits s into segments that read only inputs in [0, size), and appends them to segments.
func (s segment) splitAtPadding(segments []segment, size, padEnd int) []segment {
	findTapRange := func(j int) [3]int {
		lo, hi := s.findValidTaps(j, size)
		_, paddedCount := s.findValidTaps(j, size+padEnd)
		return [3]int{lo, hi, paddedCount}
	}
	for j := 0; j < s.count; {
		tapRange, piece := findTapRange(j), s
		piece.count = sort.Search(s.count-j, func(i int) bool { return findTapRange(j+i) != tapRange })
		piece.out = s.out.skip(j)
		piece.in = s.in.skip(j)
		piece.tapCount = tapRange[1] - tapRange[0]
		piece.paddedTapCount = tapRange[2]
		if piece.tapCount > 0 {
			piece.tap, piece.in.first = s.tap.skip(tapRange[0]), piece.in.first+tapRange[0]*s.tapStep
		}
		segments, j = append(segments, piece), j+piece.count
	}
	return segments
}

// regionMap partitions an output into regions, one for each combination of a segment per dimension. All pixels of a
// region use the same taps, so no kernel tests for padding or multiplies by it.
type regionMap struct {
	segments        [3][]segment
	in, out, kernel [3]int
}

var unitProgression = progression{0, 1}

// mapForwardRegions partitions the output.
func (w Window) mapForwardRegions(padEnd [3]int) regionMap {
	s := regionMap{in: w.In, out: w.Out, kernel: w.Kernel}
	for d := range s.segments {
		s.segments[d] = segment{
			count: w.Out[d], tapCount: w.Kernel[d], out: unitProgression, tap: unitProgression,
			in: progression{-w.Pad[d], w.Stride[d]}, tapStep: max(w.Dilate[d], 1),
		}.splitAtPadding(nil, w.In[d], padEnd[d])
	}
	return s
}

// mapBackwardRegions partitions the input, which gathers from the output. Inputs one stride apart use the same taps.
func (w Window) mapBackwardRegions() regionMap {
	s := regionMap{in: w.Out, out: w.In, kernel: w.Kernel}
	for d := range s.segments {
		stride, dilate := max(w.Stride[d], 1), max(w.Dilate[d], 1)
		divisor := intmath.GCD(stride, dilate)
		period := stride / divisor
		for phase := range min(stride, w.In[d]) {
			phaseSegment := segment{
				count: intmath.CeilDiv(w.In[d]-phase, stride), out: progression{phase, stride},
				tapStep: -dilate / divisor,
			}
			for tap := range min(period, w.Kernel[d]) {
				if position := phase + w.Pad[d] - tap*dilate; position%stride == 0 {
					phaseSegment.tapCount = intmath.CeilDiv(w.Kernel[d]-tap, period)
					phaseSegment.tap, phaseSegment.in = progression{tap, period}, progression{position / stride, 1}
				}
			}
			s.segments[d] = phaseSegment.splitAtPadding(s.segments[d], w.Out[d], 0)
		}
	}
	return s
}

// mapKernelRegions partitions the kernel, with the output pixels as taps: a convolution is symmetric in the two.
func (w Window) mapKernelRegions() regionMap {
	swapped := Window{In: w.In, Out: w.Kernel, Kernel: w.Out, Stride: w.Dilate, Dilate: w.Stride, Pad: w.Pad}
	return swapped.mapForwardRegions([3]int{})
}

// countValidTaps returns the number of (output pixel, tap) pairs of one image that are not in the padding.
func (s *regionMap) countValidTaps() float64 {
	total := 1.0
	for _, segments := range s.segments {
		var sum float64
		for _, piece := range segments {
			sum += multiplySizes(piece.count, piece.tapCount)
		}
		total *= sum
	}
	return total
}

// isPointwise reports whether each output pixel reads only the input pixel with the same index.
func (s *regionMap) isPointwise() bool {
	for _, segments := range s.segments {
		if len(segments) != 1 || segments[0].tapCount != 1 || segments[0].in.first != 0 ||
			segments[0].count > 1 && segments[0].in.step != 1 {
			return false
		}
	}
	return s.in == s.out && volume(s.kernel) == 1
}
