package placer

import (
	"fmt"
	"math/rand/v2"
	"testing"
)

// generateLayered returns the buffers of a chain of layers with shortcuts. In training, most are live until the
// backward pass.
func generateLayered(random *rand.Rand, count int, training bool) []Buffer {
	var buffers []Buffer
	for t := 0; len(buffers) < count; t++ {
		size, backwardTime := int64(64)<<random.IntN(12), 2*count-t
		value := Buffer{t, t + 2 + random.IntN(4)/3*random.IntN(8), size}
		if training {
			if random.IntN(4) > 0 {
				value.Upper = backwardTime
			}
			buffers = append(buffers, Buffer{backwardTime - 2, backwardTime, size})
		}
		buffers = append(buffers, value, Buffer{t, t + 1, 64 * random.Int64N(100)})
	}
	return buffers
}

func BenchmarkHeuristic(b *testing.B) {
	for _, count := range []int{1000, 100_000} {
		random := rand.New(rand.NewPCG(5, 5))
		for _, c := range []struct {
			name    string
			buffers []Buffer
		}{
			{"inference", generateLayered(random, count, false)},
			{"training", generateLayered(random, count, true)},
			{"scattered", generateRandom(random, count, count, 1<<20)},
		} {
			b.Run(fmt.Sprint(c.name, "/", count), func(b *testing.B) {
				var p Placement
				for b.Loop() {
					p = PlaceByHeuristic(c.buffers)
				}
				b.ReportMetric(float64(p.Size)/float64(ComputeLowerBound(c.buffers)), "size/bound")
			})
		}
	}
}
