package placer

import (
	"math/rand/v2"
	"slices"
)

// generateTight tiles a rectangle with buffers and drops a fraction of them, so the result fits height.
func generateTight(random *rand.Rand, timeCount int, height int64, dropFraction float64) []Buffer {
	var buffers []Buffer
	skyline := make([]int64, timeCount)
	for baseHeight := int64(0); baseHeight < height; baseHeight = slices.Min(skyline) {
		from := slices.Index(skyline, baseHeight)
		to := from
		for to < timeCount && skyline[to] == baseHeight {
			to++
		}
		size := min(height-baseHeight, 1+int64(random.ExpFloat64()*float64(height)/16))
		if from > 0 && random.IntN(2) == 0 {
			size = skyline[from-1] - baseHeight
		}
		if random.IntN(4) > 0 {
			to = from + 1 + random.IntN(min(to-from, 1+timeCount/(1+random.IntN(6))))
		}
		for t := from; t < to; t++ {
			skyline[t] += size
		}
		if random.Float64() >= dropFraction {
			buffers = append(buffers, Buffer{from, to, size})
		}
	}
	random.Shuffle(len(buffers), func(i, j int) { buffers[i], buffers[j] = buffers[j], buffers[i] })
	return buffers
}

func reverseTime(buffers []Buffer) []Buffer {
	reversed := make([]Buffer, len(buffers))
	for i, b := range buffers {
		reversed[i] = Buffer{-b.Upper, -b.Lower, b.Size}
	}
	return reversed
}
