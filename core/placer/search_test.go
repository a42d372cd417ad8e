package placer

import (
	"context"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// fitsByBruteForce tries every offset for every buffer.
func fitsByBruteForce(buffers []Buffer, offsets []int64, capacity int64) bool {
	i := len(offsets)
	if i == len(buffers) {
		return true
	}
	for offsets = append(offsets, 0); offsets[i]+buffers[i].Size <= capacity; offsets[i]++ {
		isFree := true
		for j := 0; j < i && isFree; j++ {
			isFree = !buffersOverlap(buffers, offsets, i, j)
		}
		if isFree && fitsByBruteForce(buffers, offsets, capacity) {
			return true
		}
	}
	return false
}

// generateUniformLoad returns buffers whose live bytes are nearly constant. They do not always fit height.
func generateUniformLoad(random *rand.Rand, timeCount int, height int64) []Buffer {
	var buffers []Buffer
	load := make([]int64, 2*timeCount)
	for t := range timeCount {
		for targetLoad := height - int64(random.IntN(8)/7); load[t] < targetLoad; {
			b := Buffer{t, t + 1 + random.IntN(4), min(targetLoad-load[t], 1+random.Int64N(4))}
			for u := b.Lower; u < b.Upper; u++ {
				load[u] += b.Size
			}
			buffers = append(buffers, b)
		}
	}
	return buffers
}

func placeWithoutReuse(buffers []Buffer) (p Placement) {
	for _, b := range buffers {
		p.Offsets, p.Size = append(p.Offsets, p.Size), p.Size+b.Size
	}
	return p
}

func TestSearchFindsMinimumSize(t *testing.T) {
	random, aboveBound := rand.New(rand.NewPCG(3, 3)), 0
	for range 1500 {
		buffers := generateUniformLoad(random, 8+random.IntN(8), 5+random.Int64N(3))
		actual := Search(t.Context(), buffers, placeWithoutReuse(buffers), 1e6)
		require.NoError(t, Check(buffers, actual))
		if actual.Size > ComputeLowerBound(buffers) {
			aboveBound++
			require.False(t, fitsByBruteForce(buffers, nil, actual.Size-1), "%v", buffers)
		}
	}
	assert.Greater(t, aboveBound, 10)
}

func TestSearchSolvesTightProblemsInBothTimeDirections(t *testing.T) {
	random := rand.New(rand.NewPCG(4, 4))
	for i := range 12 {
		buffers := generateTight(random, 100, 256, 0.2)
		for _, buffers := range [][]Buffer{buffers, reverseTime(buffers)} {
			actual := SearchUntil(t.Context(), buffers, PlaceByHeuristic(buffers), 2e6, 256)
			require.NoError(t, Check(buffers, actual))
			require.LessOrEqual(t, actual.Size, int64(256), "problem %d", i)
		}
	}
}

func TestSearchIsBoundedAndDeterministic(t *testing.T) {
	buffers := generateTight(rand.New(rand.NewPCG(1, 9)), 150, 1024, 0.05)
	start := PlaceByHeuristic(buffers)
	before := slices.Clone(start.Offsets)
	actual := Search(t.Context(), buffers, start, 50_000)
	require.NoError(t, Check(buffers, actual))
	assert.Less(t, actual.Size, start.Size)
	assert.Equal(t, actual, Search(t.Context(), buffers, start, 50_000))
	assert.Equal(t, before, start.Offsets)

	assert.Equal(t, start, Search(t.Context(), buffers, start, 0))
	assert.Equal(t, start, SearchUntil(t.Context(), buffers, start, 1e9, start.Size))
	cancelled, cancel := context.WithCancel(t.Context())
	cancel()
	assert.Equal(t, start, Search(cancelled, buffers, start, 1e9))
	assert.Zero(t, Search(t.Context(), []Buffer{{0, 0, 8}}, Placement{[]int64{0}, 8}, 10).Size)
}

// splitRecursively halves b in time or in size, to the given depth.
func splitRecursively(random *rand.Rand, b Buffer, depth int) []Buffer {
	first, second := b, b
	switch {
	case depth == 0 || b.Size < 2 || b.Upper-b.Lower < 2:
		return []Buffer{b}
	case random.IntN(2) == 0:
		first.Size = 1 + random.Int64N(b.Size-1)
		second.Size -= first.Size
	default:
		first.Upper = b.Lower + 1 + random.IntN(b.Upper-b.Lower-1)
		second.Lower = first.Upper
	}
	return append(splitRecursively(random, first, depth-1), splitRecursively(random, second, depth-1)...)
}

func TestSearchSolvesPartitionedRectangle(t *testing.T) {
	random := rand.New(rand.NewPCG(6, 6))
	for range 10 {
		buffers := splitRecursively(random, Buffer{0, 1 << 20, 1 << 20}, 9)
		random.Shuffle(len(buffers), func(i, j int) { buffers[i], buffers[j] = buffers[j], buffers[i] })
		actual := Search(t.Context(), buffers, placeWithoutReuse(buffers), 1e6)
		require.NoError(t, Check(buffers, actual))
		require.Equal(t, int64(1<<20), actual.Size)
	}
}
