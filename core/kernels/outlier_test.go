package kernels

import (
	"fmt"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/winograd"
)

// The tests' images have imageChannels channels and imageSide × imageSide pixels.
const imageChannels, imageSide = 20, 17

// imagePatterns map a standard normal sample to an element of a typical activation or gradient.
var imagePatterns = map[string]func(normal float64, row, col int) float64{
	"dense":       func(normal float64, _, _ int) float64 { return normal },
	"relu":        func(normal float64, _, _ int) float64 { return max(normal, 0) },
	"sparse relu": func(normal float64, _, _ int) float64 { return max(normal-1.3, 0) },
	"decaying":    func(normal float64, row, _ int) float64 { return normal * math.Exp2(-float64(row)) },
	"zeros":       func(float64, int, int) float64 { return 0 },
	"strided":     func(normal float64, row, col int) float64 { return normal * float64(row%2*(col%2)) },
	"zero region": func(normal float64, row, col int) float64 {
		if row > 4 && row < 14 && col > 5 {
			return 0
		}
		return normal
	},
}

func makeImage(rng *rand.Rand, pattern string, scale float64) []float32 {
	image := make([]float32, imageSide*imageSide*imageChannels)
	for i := range image {
		pixel := i / imageChannels
		image[i] = float32(scale * imagePatterns[pattern](rng.NormFloat64(), pixel/imageSide, pixel%imageSide))
	}
	return image
}

func makeWinogradShapes() []ConvShape {
	large := newConvShape(1, imageChannels, imageChannels, 1, imageSide, 3, 1)
	small := newConvShape(1, imageChannels, imageChannels, 1, imageSide, 5, 1)
	large.Algorithm, small.Algorithm = ConvWinograd4, ConvWinograd2
	row := large
	row.Kernel[1], row.Pad[1] = 1, 0
	return []ConvShape{large, small, row}
}

// runConvolution returns the output and the input gradient, both with image as their source.
func runConvolution(m *Machine, s ConvShape, image, weights []float32) (results []float32) {
	for _, p := range []*convolution[float32]{
		&NewConv[float32](m, s).convolution, &NewConvGradData[float32](m, s).convolution,
	} {
		dst, packed := make([]float32, len(image)), make([]float32, p.PackedLen())
		p.Pack(packed, weights)
		p.Run(dst, image, packed, nil, make([]float32, p.Workspace()))
		results = append(results, dst...)
	}
	return results
}

func runGradWeights(m *Machine, s ConvShape, src, dDst []float32) []float32 {
	p, dWeights := NewConvGradWeights[float32](m, s), make([]float32, s.weightsLen())
	p.Run(dWeights, src, dDst, make([]float32, p.Workspace()))
	return dWeights
}

// requireOutlierIsLocal compares Winograd's results with the direct algorithm's, wherever those do not depend on the
// outliers.
func requireOutlierIsLocal(
	t *testing.T, s ConvShape, typical, outliers []float32, tolerance float64, run func(ConvShape, []float32) []float32,
) {
	t.Helper()
	actual := run(s, outliers)
	s.Algorithm = ConvDirect
	baseline, expected := run(s, typical), run(s, outliers)
	for i := range expected {
		if expected[i] == baseline[i] && math.Abs(float64(actual[i]-expected[i])) > tolerance {
			t.Fatalf("element %d is %v, expected %v", i, actual[i], expected[i])
		}
	}
}

func TestWinogradKeepsAnOutlierInItsReceptiveField(t *testing.T) {
	rng, m := newRand(6), getTestMachines(t)[1]
	for _, s := range makeWinogradShapes() {
		weights := newAlignedRandom(s.weightsLen())
		for _, pattern := range []string{"dense", "relu", "zero region", "zeros"} {
			for _, scale := range []float64{1e-9, 1, 1e5} {
				t.Run(fmt.Sprint(s.Kernel, pattern, scale), func(t *testing.T) {
					image, other := makeImage(rng, pattern, scale), makeImage(rng, "relu", 1)
					outliers := slices.Clone(image)
					outliers[pickRandom(rng, rng.IntN(len(image)), rng.IntN(len(image)), len(image)-1)] = float32(1e7 * scale)
					requireOutlierIsLocal(t, s, image, outliers, 1e-3*scale, func(s ConvShape, image []float32) []float32 {
						return runConvolution(m, s, image, weights)
					})
					requireOutlierIsLocal(t, s, image, outliers, 1e-2*scale, func(s ConvShape, image []float32) []float32 {
						return slices.Concat(runGradWeights(m, s, image, other), runGradWeights(m, s, other, image))
					})
				})
			}
		}
	}
}

func TestWinogradKeepsALargeFillValueInItsReceptiveField(t *testing.T) {
	s := makeWinogradShapes()[0]
	image, weights := makeImage(newRand(7), "dense", 1), newAlignedRandom(s.weightsLen())
	filled := slices.Clone(image)
	for i := range 14 * imageSide * imageChannels {
		filled[i] = -1e6
	}
	for _, m := range getTestMachines(t) {
		requireOutlierIsLocal(t, s, image, filled, 1e-3, func(s ConvShape, image []float32) []float32 {
			return runConvolution(m, s, image, weights)
		})
	}
}

func TestTypicalImagesHaveNoOutliers(t *testing.T) {
	s := makeWinogradShapes()[0]
	tiles := winograd.NewTiling(s.listWinogradVariants(Go)[0], 1, s.In, s.Out, s.Pad)
	tiles.TileBlock = tiles.TileCount()
	step := tiles.TileCount() * abi.MaxCols
	for _, m := range getTestMachines(t) {
		for pattern := range imagePatterns {
			for _, scale := range []float64{1e-9, 1, 1e9} {
				var table winograd.PatchTable
				a := abi.Transform[float32]{
					Matrix: abi.MatrixInput, Src: makeImage(newRand(8), pattern, scale), Cols: imageChannels,
					Dst: make([]float32, tiles.PositionCount()*step), Scratch: make([]float32, abi.TransformScratchLen),
					Energies: make([]float32, winograd.MaxTilesPerBlock),
					Patches:  tiles.ListPatches(&table, 0, true, imageChannels, abi.MaxCols),
					SrcRow:   imageSide * imageChannels, SrcCol: imageChannels, DstRow: tiles.Side[1] * step, DstCol: step,
				}
				newTarget[float32](m).runTransform(&tiles, &a)
				split := winograd.MeasureEnergy(&a, tiles.ReceptiveFields)
				require.False(t, split.HasOutliers(), "%s at scale %v on %v", pattern, scale, m.ISA())
				require.False(t, winograd.MeasureEnergy(&a, winograd.HalfTileWindows).OutliersDominate(imageChannels), "%s at scale %v on %v", pattern, scale, m.ISA())
				require.Equal(t, pattern != "zeros", split.Inlier > 0)
			}
		}
	}
}
