package kernels

import (
	"math"
	"sync"

	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/reference"
	"github.com/glassnet/glassnet/internal/intmath"
)

// Sum sets dst to the sum of each channel.
func Sum[T Float](m *Machine, dst, src []T, axis Axis) {
	runReduction(m, reduction[T]{op: abi.ReduceSum, axis: axis, x: src, g: src, sums: dst})
}

// ComputeMoments computes the mean and the biased variance of each channel.
func ComputeMoments[T Float](m *Machine, mean, variance, src []T, axis Axis) {
	runReduction(m, reduction[T]{
		op: abi.ReduceMoments, axis: axis, x: src, g: src, sums: mean, productSums: checkLength(variance, axis.Len),
	})
}

// SumProducts computes the sums of g and of g*(x-mean) for each channel.
func SumProducts[T Float](m *Machine, sumG, sumGX, g, x, mean []T, axis Axis) {
	SumProductsGated(m, sumG, sumGX, g, x, mean, Gate[T]{}, axis)
}

// SumProductsGated is SumProducts with g masked by gate.
func SumProductsGated[T Float](m *Machine, sumG, sumGX, g, x, mean []T, gate Gate[T], axis Axis) {
	runReduction(m, reduction[T]{
		op: abi.ReduceProducts, axis: axis, x: x, g: g, center: checkLength(mean, axis.Len), sums: sumG,
		productSums: checkLength(sumGX, axis.Len),
		gate:        gate.checkLengths(axis),
	})
}

// One kernel call sums at most reduceRows rows and reduceRunLen elements of a channel in T. Those partial sums are
// accumulated in float64.
const (
	reduceChannels = 256
	reduceRows     = 256
	reduceRunLen   = 4096
)

type reduction[T Float] struct {
	isa                             ISA
	op                              abi.ReduceOp
	axis                            Axis
	x, g, center, sums, productSums []T
	gate                            Gate[T]
	rowSplitMachine                 *Machine // non-nil if threads split the rows; its sharedTotals is then locked
	channelsPerItem                 int      // chosen so that no two threads share a cache line of a row
}

// channelTotals holds the two sums of each channel in a block.
type channelTotals [2][reduceChannels]float64

// sharedTotals holds the partial sums of each partition when threads split a reduction by rows.
type sharedTotals struct {
	sync.Mutex
	partitions [16]channelTotals
}

// runReduction splits by row if rows are short, and by channel otherwise, so that each thread reads long contiguous
// ranges.
func runReduction[T Float](m *Machine, r reduction[T]) {
	r.isa, r.channelsPerItem = selectISA[T](m), intmath.CeilDiv(abi.MaxLanes, max(r.axis.Inner, 1))
	r.x, r.g, r.sums = checkLength(r.x, r.axis.size()), checkLength(r.g, r.axis.size()), checkLength(r.sums, r.axis.Len)
	itemCount := intmath.CeilDiv(r.axis.Len, r.channelsPerItem)
	if r.axis.Inner == 1 && r.axis.Len <= reduceChannels && m.Threads() > 1 && m.sharedTotals.TryLock() {
		defer m.sharedTotals.Unlock()
		r.rowSplitMachine = m
		r.Run(0, 0, itemCount)
		return
	}
	grain := computeGrain(grainElements, multiplySizes(r.axis.Outer, r.channelsPerItem, r.axis.Inner))
	m.pool.RunValue(itemCount, max(grain, intmath.CeilDiv(itemCount, m.Threads())), r)
}

// The initial estimate of the mean uses 1/meanSampleDivisor of the rows.
const meanSampleDivisor = 16

func (r reduction[T]) Run(_, lo, hi int) {
	lo, hi = lo*r.channelsPerItem, min(hi*r.channelsPerItem, r.axis.Len)
	count := r.axis.Outer * r.axis.Inner
	// A block has few enough channels to stay cached for the second pass, and enough for long contiguous reads.
	block := min(max(maxElementsPerCall/4/max(count, 1), intmath.CeilDiv(reduceChannels, max(r.axis.Inner, 1))), reduceChannels)
	for ; lo < hi; lo += block {
		n := min(block, hi-lo)
		if r.op == abi.ReduceMoments {
			if r.axis.Outer < meanSampleDivisor*meanSampleDivisor/2 || !r.computeMoments(lo, n, r.axis.Outer/meanSampleDivisor) {
				r.computeMoments(lo, n, r.axis.Outer)
			}
			continue
		}
		var sums channelTotals
		r.accumulateRows(&sums, r.op, lo, n, r.axis.Outer, sliceOptional(r.center, lo, lo+n))
		for c := range n {
			r.sums[lo+c] = T(sums[0][c])
			if r.op == abi.ReduceProducts {
				r.productSums[lo+c] = T(sums[1][c])
			}
		}
	}
}

// computeMoments sums deviations from the mean of the first rows, and reports whether that estimate was close enough to
// the true mean to avoid cancellation in the variance.
func (r *reduction[T]) computeMoments(lo, n, rows int) (isAccurate bool) {
	var sums channelTotals
	mean, count := r.sums[lo:lo+n], float64(r.axis.Outer*r.axis.Inner)
	r.accumulateRows(&sums, abi.ReduceSum, lo, n, rows, nil)
	for c := range mean {
		mean[c], sums[0][c] = T(sums[0][c]/float64(rows*r.axis.Inner)), 0
	}
	r.accumulateRows(&sums, abi.ReduceMoments, lo, n, r.axis.Outer, mean)
	isAccurate = true
	for c := range mean {
		correction := sums[0][c] / count
		variance := max(sums[1][c]/count-correction*correction, 0)
		r.productSums[lo+c], isAccurate = T(variance), isAccurate && correction*correction <= 4*variance
		if !math.IsNaN(correction) { // preserves an infinite mean
			mean[c] += T(correction)
		}
	}
	return isAccurate
}

// accumulateRows adds to sums the totals of channels lo to lo+n-1 over the first rows.
func (r *reduction[T]) accumulateRows(sums *channelTotals, op abi.ReduceOp, lo, n, rows int, center []T) {
	job := rowReductionJob[T]{*r, 1}
	job.op, job.center, job.axis.Outer = op, center, rows
	if m := r.rowSplitMachine; m != nil {
		job.partitionCount = min(m.Threads(), len(m.sharedTotals.partitions), rows*n/grainElements)
	}
	if job.partitionCount <= 1 {
		job.accumulateChannels(sums, lo, n)
		return
	}
	r.rowSplitMachine.pool.RunValue(job.partitionCount, 1, job)
	for i := range job.partitionCount {
		for c, partial := 0, &r.rowSplitMachine.sharedTotals.partitions[i]; c < n; c++ {
			sums[0][c], sums[1][c] = sums[0][c]+partial[0][c], sums[1][c]+partial[1][c]
		}
	}
}

// rowReductionJob sums all channels over each partition of the rows.
type rowReductionJob[T Float] struct {
	reduction[T]
	partitionCount int
}

func (j rowReductionJob[T]) Run(_, lo, hi int) {
	for i := lo; i < hi; i++ {
		var sums channelTotals
		r, from := j.reduction, i*j.axis.Outer/j.partitionCount
		offset := from * r.axis.Len
		r.axis.Outer = (i+1)*j.axis.Outer/j.partitionCount - from
		r.x = r.x[offset:]
		r.g = r.g[offset:]
		r.gate.Y = sliceFrom(r.gate.Y, offset)
		r.accumulateChannels(&sums, 0, r.axis.Len)
		j.rowSplitMachine.sharedTotals.partitions[i] = sums
	}
}

// accumulateChannels adds to totals the sums of channels lo to lo+n-1, on the calling thread.
func (r *reduction[T]) accumulateChannels(totals *channelTotals, lo, n int) {
	var partial [2][reduceChannels]T
	var centers, scales, shifts [reduceChannels]T
	axis := r.axis
	a := abi.Reduce[T]{
		Op: r.op, Sums: partial[0][:], ProductSums: partial[1][:], Center: centers[:], ChannelStep: axis.Inner,
	}
	accumulate := func(offset, rows, channels int) {
		a.X, a.G, a.Rows, a.Channels = r.x[offset:], r.g[offset:], rows, channels
		a.Gate.Y = sliceFrom(r.gate.Y, offset)
		if !tryGeneratedKernel(r.isa, abi.KernelReduce, &a) {
			reference.Reduce(&a)
		}
		for from := 0; from < channels; from += n {
			for c := range n {
				totals[0][c] += float64(partial[0][from+c])
				totals[1][c] += float64(partial[1][from+c])
			}
		}
		clear(partial[0][:channels])
		clear(partial[1][:channels])
	}

	rowsPerPass := 1 // rows narrower than a vector are concatenated to fill it
	if axis.Inner == 1 && axis.Len < abi.MaxLanes && n == axis.Len {
		rowsPerPass = abi.MaxLanes
	}
	a.Gate = r.gate.sliceAt(0, lo)
	for i := range rowsPerPass {
		copy(centers[i*n:], r.center)
		if len(r.gate.Scale) > 0 {
			copy(scales[i*n:], r.gate.Scale[lo:lo+n])
			copy(shifts[i*n:], r.gate.Shift[lo:lo+n])
			a.Gate.Scale, a.Gate.Shift = scales[:], shifts[:]
		}
	}
	a.RowStep = rowsPerPass * axis.Len * axis.Inner
	rows, step := axis.Outer/rowsPerPass, min(intmath.CeilDiv(reduceRunLen, max(axis.Inner, 1)), reduceRows)
	for row := 0; row < rows; row += step {
		for i := 0; i < axis.Inner; i += reduceRunLen {
			a.RunLen = min(reduceRunLen, axis.Inner-i)
			accumulate(row*a.RowStep+lo*axis.Inner+i, min(step, rows-row), rowsPerPass*n)
		}
	}
	if tailRows := axis.Outer % rowsPerPass; tailRows > 0 {
		a.RunLen = 1
		accumulate(rows*a.RowStep, 1, tailRows*n)
	}
}
