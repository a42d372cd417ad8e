package keysort

import (
	"encoding/binary"
	"math"
	"math/bits"

	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/intmath"
)

// UniqueKeys ranks the distinct values among KeyCount keys in [0, Limit). Time and memory are O(KeyCount): it uses a
// lookup table or a bitmap where Limit is small enough, and a radix sort otherwise.
type UniqueKeys struct{ KeyCount, Limit int }

func (r UniqueKeys) wordCount() int { return intmath.CeilDiv(r.Limit, 64) }

func (r UniqueKeys) usesTable() bool { return r.Limit <= min(2*r.KeyCount, math.MaxInt32) }

func (r UniqueKeys) usesBitmap() bool { return r.wordCount() <= 2*r.KeyCount }

// WorkspaceLength returns the length of the workspace that Rank needs.
func (r UniqueKeys) WorkspaceLength() int {
	if r.usesTable() {
		return r.KeyCount + (8+32)*r.wordCount()
	}
	if r.usesBitmap() {
		return r.KeyCount + 2*r.wordCount()
	}
	return 5*r.KeyCount + GetBucketCount(r.KeyCount)
}

// Rank sets ranks[i] to the rank of keys[i] among the distinct keys, which it returns sorted. ranks may alias keys.
func (r UniqueKeys) Rank(ranks, keys, workspace []int64) []int64 {
	switch rest := ndarray.BytesOf(workspace[r.KeyCount:]); {
	case r.usesTable():
		return rankByTable(ranks, keys, workspace[:r.KeyCount], rest[:64*r.wordCount()], ndarray.As[int32](rest[64*r.wordCount():]))
	case r.usesBitmap():
		return rankByBitmap(ranks, keys, workspace[:0], ndarray.As[bitmapWord](rest))
	}
	pairs, distinct := ndarray.As[Pair](ndarray.BytesOf(workspace[r.KeyCount:][:4*r.KeyCount])), workspace[:0]
	for i, key := range keys {
		pairs[i] = Pair{key, int64(i)}
	}
	for _, pair := range RadixSort(pairs[:r.KeyCount], pairs[r.KeyCount:], workspace[5*r.KeyCount:]) {
		if len(distinct) == 0 || pair.Key != distinct[len(distinct)-1] {
			distinct = append(distinct, pair.Key)
		}
		ranks[pair.Index] = int64(len(distinct) - 1)
	}
	return distinct
}

// rankByTable marks keys in bytes, which unlike bits need no read-modify-write.
func rankByTable(ranks, keys, distinct []int64, present []byte, rankTable []int32) []int64 {
	const lowBitsToTop = 0x0102040810204080 // multiplying gathers eight 0/1 bytes into the bits of the top byte
	clear(present)
	for _, key := range keys {
		present[key] = 1
	}
	count := 0
	for first := 0; first < len(present); first += 64 {
		var word uint64
		for i, block := 0, (*[64]byte)(present[first:]); i < 64; i += 8 {
			word |= binary.LittleEndian.Uint64(block[i:]) * lowBitsToTop >> 56 << i
		}
		for ; word != 0; word &= word - 1 {
			key := first + bits.TrailingZeros64(word)
			distinct[count], rankTable[key] = int64(key), int32(count)
			count++
		}
	}
	ranks = ranks[:len(keys)]
	for i, key := range keys {
		ranks[i] = int64(rankTable[key])
	}
	return distinct[:count]
}

// bitmapWord records which of 64 consecutive keys occur, and how many distinct keys precede them.
type bitmapWord struct {
	present        uint64
	precedingCount int64
}

func rankByBitmap(ranks, keys, distinct []int64, words []bitmapWord) []int64 {
	clear(words)
	for _, key := range keys {
		words[key>>6].present |= 1 << (key & 63)
	}
	for i := range words {
		words[i].precedingCount = int64(len(distinct))
		for present := words[i].present; present != 0; present &= present - 1 {
			distinct = append(distinct, int64(i<<6+bits.TrailingZeros64(present)))
		}
	}
	ranks = ranks[:len(keys)]
	for i, key := range keys {
		word := &words[key>>6]
		ranks[i] = word.precedingCount + int64(bits.OnesCount64(word.present<<(63-key&63))) - 1
	}
	return distinct
}
