package kernels

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/winograd"
	"github.com/glassnet/glassnet/internal/intmath"
)

// The cost model, in cycles of a core that issues two vector multiply-adds per cycle. The values are fitted to timings
// on a Zen 5; only their ratios matter.
const (
	cyclesPerMulAdd    = 0.5
	cyclesPerSum       = 2    // to initialize and store one vector of a GEMM's output
	cyclesPerTransform = 3    // for one vector at one position of a tile
	cyclesPerTile      = 150  // to set up a tile's transforms
	cyclesPerFetch     = 0.45 // for one weight that misses the L2 cache
	cyclesPerPack      = 1.2  // for one packed weight

	// maxCostRatio is the fraction of the best cost that an algorithm with larger packed weights must stay below.
	maxCostRatio = 0.85
)

// chooseAlgorithm ignores the thread count, so that results do not depend on it.
func chooseAlgorithm[T Float](c contraction[T], s *ConvShape, backward bool) algorithm[T] {
	if s.isDepthwise() {
		return &depthwiseAlgorithm[T]{c}
	}
	candidates := s.listWinogradVariants(c.isa)
	if len(candidates) == 0 || c.countMulAdds() == 0 {
		return newDirect(c)
	}
	if s.Algorithm != ConvAuto {
		return newWinograd(c, candidates[0], s.Pad, backward)
	}

	countVectors := func(n int) float64 { return float64(intmath.CeilDiv(n, c.tile().Lanes)) }
	estimateCycles := func(a algorithm[T], terms, sums float64, passes int) float64 {
		cycles := (terms*float64(c.inputs)*cyclesPerMulAdd + sums*cyclesPerSum) * countVectors(c.channels)
		weights := float64(a.packedLen())
		if a.packedLen() > 4*c.cacheBlockLen() {
			cycles = max(cycles, weights*float64(passes)*cyclesPerFetch)
		}
		if s.Training {
			cycles += weights * cyclesPerPack
		}
		return cycles
	}
	var best algorithm[T] = newDirect(c)
	minCycles := estimateCycles(best, c.regions.countValidTaps()*float64(c.batch), float64(c.pixelCount()), 1)
	for _, variants := range candidates {
		w := newWinograd(c, variants, s.Pad, backward)
		points := multiplySizes(w.TileCount(), w.PositionCount())
		cycles := estimateCycles(w, points, points, w.TileBlockCount()) +
			points*(countVectors(c.inputs)+countVectors(c.channels))*cyclesPerTransform +
			multiplySizes(w.TileCount(), cyclesPerTile)
		if cycles < maxCostRatio*minCycles {
			best, minCycles = w, cycles
		}
	}
	return best
}

// chooseGradWeights returns directGrad, or a Winograd algorithm if s.Algorithm or the cost model selects one.
func chooseGradWeights[T Float](directGrad *gradWeightsAlgorithm[T]) *gradWeightsAlgorithm[T] {
	s := directGrad.shape
	candidates := s.listWinogradVariants(directGrad.isa)
	if len(candidates) == 0 || s.inLen() == 0 || s.outLen() == 0 {
		return directGrad
	}
	if s.Algorithm != ConvAuto {
		return newWinogradGrad(directGrad.target, s, candidates[0])
	}
	countVectors := func(n int) float64 { return float64(intmath.CeilDiv(n, directGrad.tile().Lanes)) }
	sums := float64(s.InChannels) * countVectors(s.OutChannels)
	best, minCycles := directGrad, directGrad.regions.countValidTaps()*float64(s.Batch)*sums*cyclesPerMulAdd
	for _, variants := range candidates {
		p := newWinogradGrad(directGrad.target, s, variants)
		transforms := float64(p.blockCount()) * (countVectors(p.inputBlock) + countVectors(p.channelBlock)) * cyclesPerTransform
		cycles := multiplySizes(p.winograd.PositionCount(), p.winograd.TileCount())*(sums*cyclesPerMulAdd+transforms) +
			float64(p.winograd.PositionCount())*sums*(float64(p.partCount)*cyclesPerSum+cyclesPerTransform)
		if cycles < maxCostRatio*minCycles {
			best, minCycles = p, cycles
		}
	}
	return best
}

// listWinogradVariants returns the variants that support s and match s.Algorithm. ConvAuto excludes them all if isa is
// Go, because the reference kernels are the accuracy baseline and their transforms are slow.
func (s *ConvShape) listWinogradVariants(isa ISA) (variants []winograd.Variants) {
	for _, vertical := range abi.WinogradVariants {
		for _, horizontal := range abi.WinogradVariants {
			plane := Window{
				In: [3]int{1, s.In[1], s.In[2]}, Out: [3]int{1, s.Out[1], s.Out[2]}, Pad: [3]int{0, s.Pad[1], s.Pad[2]},
				Kernel: [3]int{1, vertical.Taps, horizontal.Taps}, Stride: [3]int{s.Stride[0], 1, 1},
				Dilate: [3]int{s.Dilate[0], 1, 1},
			}
			size := max(vertical.Size, horizontal.Size)
			allowed := []bool{
				ConvAuto: isa != Go && size > 1, ConvDirect: false, ConvWinograd2: size == 2, ConvWinograd4: size == 4,
			}
			if s.Groups == 1 && s.Window == plane && allowed[s.Algorithm] &&
				(vertical == horizontal || min(vertical.Taps, horizontal.Taps) == 1) {
				variants = append(variants, winograd.Variants{vertical, horizontal})
			}
		}
	}
	return variants
}
