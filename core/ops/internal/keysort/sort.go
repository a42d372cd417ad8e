// Package keysort sorts and deduplicates int64 keys in caller-provided workspace.
package keysort

import (
	"cmp"
	"math"
	"math/bits"

	"github.com/glassnet/glassnet/core/ndarray"
)

// Pair is an element's index with a key whose integer order equals the element's order.
type Pair struct{ Key, Index int64 }

// ComparePairs orders by key and then by index.
func ComparePairs(a, b Pair) int {
	return cmp.Or(cmp.Compare(a.Key, b.Key), cmp.Compare(a.Index, b.Index))
}

// GetElementKey returns the key of element i of a float32, float64 or int64 array.
func GetElementKey(dtype ndarray.DType, values []byte, i int) int64 {
	switch dtype {
	case ndarray.Float32:
		return EncodeFloat(float64(ndarray.As[float32](values)[i]))
	case ndarray.Float64:
		return EncodeFloat(ndarray.As[float64](values)[i])
	}
	return ndarray.As[int64](values)[i]
}

// NaNKey is the key of every NaN, and is one above that of infinity.
const NaNKey = 0x7ff<<52 + 1

// EncodeFloat returns an order-preserving key for x. Both zeros have the same key.
func EncodeFloat(x float64) int64 {
	magnitude := min(int64(math.Float64bits(math.Abs(x))), NaNKey)
	if x < 0 {
		return -magnitude
	}
	return magnitude
}

// RadixSort sorts pairs stably by key, and returns whichever of from and to holds the result. len(counts) is a power of
// two. Bits that are equal in all keys are skipped.
func RadixSort(from, to []Pair, counts []int64) []Pair {
	var varyingBits uint64
	for _, pair := range from {
		varyingBits |= uint64(pair.Key ^ from[0].Key)
	}
	for mask := uint64(len(counts) - 1); varyingBits != 0; from, to = to, from {
		shift := bits.TrailingZeros64(varyingBits) & 63
		digit := func(pair Pair) uint64 { return uint64(pair.Key^math.MinInt64) >> shift & mask }
		clear(counts)
		for _, pair := range from {
			counts[digit(pair)]++
		}
		total := int64(0)
		for digit, count := range counts {
			counts[digit], total = total, total+count
		}
		for _, pair := range from {
			slot := &counts[digit(pair)]
			to[*slot] = pair
			*slot++
		}
		varyingBits &^= mask << shift
	}
	return from
}

// GetBucketCount returns the length of RadixSort's counts for n pairs.
func GetBucketCount(n int) int { return 1 << min(max(bits.Len(uint(n))-1, 6), 13) }
