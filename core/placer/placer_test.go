package placer

import (
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// generateRandom returns random buffers, some of them empty.
func generateRandom(random *rand.Rand, count, timeCount int, maxSize int64) []Buffer {
	buffers := make([]Buffer, count)
	for i := range buffers {
		lower := random.IntN(timeCount) - timeCount/2
		buffers[i] = Buffer{lower, lower + random.IntN(timeCount/2+1), random.Int64N(maxSize + 1)}
	}
	return buffers
}

func buffersOverlap(buffers []Buffer, offsets []int64, i, j int) bool {
	a, b := buffers[i], buffers[j]
	return max(a.Lower, b.Lower) < min(a.Upper, b.Upper) && max(offsets[i], offsets[j]) < min(offsets[i]+a.Size, offsets[j]+b.Size)
}

func TestCheckMatchesPairwiseComparison(t *testing.T) {
	random, resultCounts := rand.New(rand.NewPCG(1, 1)), map[bool]int{}
	for range 5000 {
		buffers := generateRandom(random, 1+random.IntN(12), 10, 8)
		p, valid := Placement{Size: 48}, true
		for i := range buffers {
			p.Offsets = append(p.Offsets, random.Int64N(40))
			for j := range i {
				valid = valid && !buffersOverlap(buffers, p.Offsets, i, j)
			}
		}
		require.Equal(t, valid, Check(buffers, p) == nil, "%v %v", buffers, p)
		resultCounts[valid]++
	}
	assert.Greater(t, min(resultCounts[true], resultCounts[false]), 500)
	singleBuffer := []Buffer{{0, 1, 8}}
	assert.ErrorContains(t, Check(singleBuffer, Placement{[]int64{1}, 8}), "outside the arena")
	assert.ErrorContains(t, Check(singleBuffer, Placement{[]int64{-1}, 8}), "outside the arena")
	assert.ErrorContains(t, Check(singleBuffer, Placement{}), "0 offsets")
}

func TestPlacementsAreValidAndAtLeastLowerBound(t *testing.T) {
	random := rand.New(rand.NewPCG(2, 2))
	for count := range 120 {
		buffers := generateRandom(random, count, 40, 100)
		var peak int64
		for time := -20; time < 40; time++ {
			var live int64
			for _, b := range buffers {
				if b.Lower <= time && time < b.Upper {
					live += b.Size
				}
			}
			peak = max(peak, live)
		}
		require.Equal(t, peak, ComputeLowerBound(buffers))
		for _, p := range []Placement{PlaceGreedyBySize(buffers), PlaceByHeuristic(buffers)} {
			require.NoError(t, Check(buffers, p))
			require.GreaterOrEqual(t, p.Size, peak)
		}
	}
}
