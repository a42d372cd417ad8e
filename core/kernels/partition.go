package kernels

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/threadpool"
	"github.com/glassnet/glassnet/internal/intmath"
)

func roundUp(n, multiple int) int { return intmath.CeilDiv(n, multiple) * multiple }

// chooseBlockSize returns the size, a multiple of unit, of the fewest near-equal blocks of about limit or less that
// cover n.
func chooseBlockSize(n, limit, unit int) int {
	n = max(n, 1)
	return roundUp(intmath.CeilDiv(n, intmath.CeilDiv(n, max(limit/unit, 1)*unit)), unit)
}

// Amounts of work that take a few microseconds, which amortizes waking another thread.
const (
	grainElements = 1 << 14
	grainMulAdds  = 1 << 18
	// grainsPerChunk is the minimum grain count that justifies splitting a thread's partition further.
	grainsPerChunk = 8
)

// computeGrain returns the number of items of itemCost whose total exceeds minCost.
func computeGrain(minCost int, itemCost float64) int {
	return int(float64(minCost)/max(itemCost, 1)) + 1
}

// multiplySizes multiplies in float64, because the sizes of a network that is only planned may overflow int.
func multiplySizes(sizes ...int) float64 {
	product := 1.0
	for _, size := range sizes {
		product *= float64(size)
	}
	return product
}

// countPartitions returns the number of parallel partitions for a job of mulAddCount multiply-adds.
func (m *Machine) countPartitions(mulAddCount float64) int {
	if m.Threads() == 1 {
		return 1
	}
	grainCount, threads := mulAddCount/grainMulAdds+1, float64(m.Threads())
	if grainCount < threads {
		return int(grainCount)
	}
	return m.Threads() * int(min(grainCount/threads/grainsPerChunk+1, threadpool.MaxChunksPerThread))
}

// padToOddCacheLines rounds n elements up to an odd number of cache lines, which maps consecutive rows to different
// cache sets.
func padToOddCacheLines(n int) int { return (intmath.CeilDiv(n, abi.MaxLanes) | 1) * abi.MaxLanes }
