package kernels

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/internal/intmath"
)

// imageStrides holds the element strides of the batch, depth, height and width.
type imageStrides [4]int

func computeDenseStrides(size [3]int, pixelStep int) imageStrides {
	return imageStrides{volume(size) * pixelStep, size[1] * size[2] * pixelStep, size[2] * pixelStep, pixelStep}
}

// maxRowsPerCall bounds the output rows of one kernel call. It is a multiple of every register tile's height.
const maxRowsPerCall = 96

// chooseRowCount returns how many of n remaining rows the next kernel call takes.
func chooseRowCount(n int) int {
	if n > maxRowsPerCall {
		return chooseBlockSize(n, maxRowsPerCall, 12)
	}
	return n
}

// pixelIterator generates the kernels' row tables for a range of output pixels. It splits the range into chunks, and
// iterates over each chunk region by region.
type pixelIterator struct {
	regions        *regionMap
	batch          int
	in, out        imageStrides
	batchInnermost bool    // iterate over the batch innermost instead of the width; whole batches only
	origin         abi.Row // subtracted from every row's offsets
	chunkPixels    int     // the maximum chunk length; 0 means unlimited

	from, to                     [4]int // the current chunk's bounds, as (image, depth, row, column)
	chunkEnd, end                int
	regionIndex, skip, remaining int
	region                       [3]*segment
	regionStart, regionSize      int // of the part of the region that is in the chunk

	rowCount int
	table    [maxRowsPerCall]abi.Row
}

// init sets up the iterator for dense images. It is not a constructor because the struct is too large to copy.
func (it *pixelIterator) init(s *regionMap, batch, inPixelStep, outPixelStep int) {
	it.regions = s
	it.batch = batch
	it.in = computeDenseStrides(s.in, inPixelStep)
	it.out = computeDenseStrides(s.out, outPixelStep)
}

// reset starts an iteration over output pixels lo to hi-1, indexed in memory order.
func (it *pixelIterator) reset(lo, hi int) {
	it.to, it.chunkEnd, it.end, it.skip, it.remaining = it.unravelPixel(lo), lo, hi, 0, hi-lo
	it.advanceChunk()
}

// restrictTo limits the iteration to entries lo to hi-1 of its sequence.
func (it *pixelIterator) restrictTo(lo, hi int) { it.skip, it.remaining = lo, min(hi, it.remaining)-lo }

func (it *pixelIterator) advanceChunk() {
	if it.chunkEnd += it.chunkPixels; it.chunkPixels == 0 || it.chunkEnd > it.end {
		it.chunkEnd = it.end
	}
	it.from, it.to, it.regionIndex, it.regionSize = it.to, it.unravelPixel(it.chunkEnd), 0, 0
}

func (it *pixelIterator) unravelPixel(pixel int) (position [4]int) {
	for d := 2; d >= 0 && pixel > 0; d-- {
		if size := it.regions.out[d]; size > 1 {
			position[d+1], pixel = pixel%size, pixel/size
		}
	}
	position[0] = pixel
	return position
}

// countPixelsBefore returns the number of the current region's pixels that precede position.
func (it *pixelIterator) countPixelsBefore(position *[4]int) int {
	count, isInside := position[0], true // whether position is in the region in all dimensions so far
	for d, s := range it.region {
		count *= s.count
		if distance := position[d+1] - s.out.first; isInside && distance > 0 {
			steps := distance
			if s.out.step > 1 {
				steps = intmath.CeilDiv(distance, s.out.step)
			}
			count, isInside = count+min(steps, s.count), steps < s.count && steps*s.out.step == distance
		} else {
			isInside = isInside && distance == 0
		}
	}
	return count
}

// limitChunkToCache sizes the chunks so that a chunk's input stays in cache across its regions.
func (it *pixelIterator) limitChunkToCache() {
	width := max(it.regions.out[2], 1)
	rowCount := max(volume(it.regions.out)/width, 1)
	it.chunkPixels = width * computeGrain(4*grainElements, float64(it.in[0]/rowCount))
}

func (it *pixelIterator) rows() []abi.Row { return it.table[:it.rowCount] }

// next fills the row table with the next pixels, all from one region, and returns false at the end.
func (it *pixelIterator) next() bool {
	if it.remaining <= 0 {
		return false
	}
	for it.skip >= it.regionSize {
		it.skip -= it.regionSize
		segments := &it.regions.segments
		if it.regionIndex == len(segments[0])*len(segments[1])*len(segments[2]) {
			it.advanceChunk()
		}
		for d, i := 2, it.regionIndex; d >= 0; d-- {
			if n := len(segments[d]); i < n {
				it.region[d], i = &segments[d][i], 0
			} else {
				it.region[d], i = &segments[d][i%n], i/n
			}
		}
		it.regionStart = it.countPixelsBefore(&it.from)
		it.regionSize = it.countPixelsBefore(&it.to) - it.regionStart
		it.regionIndex++
	}
	it.rowCount = chooseRowCount(min(it.regionSize-it.skip, it.remaining))
	it.fillRows()
	it.skip, it.remaining = it.skip+it.rowCount, it.remaining-it.rowCount
	return true
}

func (it *pixelIterator) fillRows() {
	var position, count [4]int
	var steps [4]abi.Row
	row := abi.Row{In: -it.origin.In, Out: -it.origin.Out}
	count[0], steps[0] = it.batch, abi.Row{In: it.in[0], Out: it.out[0]}
	for d, s := range it.region {
		count[d+1], steps[d+1] = s.count, abi.Row{In: s.in.step * it.in[d+1], Out: s.out.step * it.out[d+1]}
		row.In, row.Out = row.In+s.in.first*it.in[d+1], row.Out+s.out.first*it.out[d+1]
	}
	if it.batchInnermost {
		count, steps = [4]int{count[1], count[2], count[3], count[0]}, [4]abi.Row{steps[1], steps[2], steps[3], steps[0]}
	}
	move := func(d, delta int) {
		position[d], row.In, row.Out = position[d]+delta, row.In+delta*steps[d].In, row.Out+delta*steps[d].Out
	}
	for d, index := 3, it.regionStart+it.skip; index > 0; d-- {
		move(d, index%count[d])
		index /= count[d]
	}
	inner := 3
	for inner > 0 && count[inner] == 1 {
		inner--
	}
	for rows, step := it.rows(), steps[inner]; len(rows) > 0; {
		n := min(len(rows), count[inner]-position[inner])
		for i := range rows[:n] {
			rows[i] = abi.Row{In: row.In + i*step.In, Out: row.Out + i*step.Out}
		}
		rows = rows[n:]
		move(inner, n)
		for d := inner; d > 0 && position[d] == count[d]; d-- {
			move(d, -count[d])
			move(d-1, 1)
		}
	}
}

// buildTapLoops returns the current region's three tap loops followed by inner, and the offset of its first tap in an
// array with tapSize elements per tap.
func (it *pixelIterator) buildTapLoops(tapSize int, inner abi.Loop) (loops [4]abi.Loop, offset int) {
	weights := computeDenseStrides(it.regions.kernel, tapSize)
	for d, s := range it.region {
		loops[d] = abi.Loop{N: s.tapCount, A: s.tapStep * it.in[d+1], B: s.tap.step * weights[d+1]}
		offset += s.tap.first * weights[d+1]
	}
	loops[3] = inner
	return loops, offset
}
