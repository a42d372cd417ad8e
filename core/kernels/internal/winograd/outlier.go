package winograd

import (
	"math"

	"github.com/glassnet/glassnet/core/kernels/internal/abi"
)

// The Winograd transforms mix all pixels of a tile, so each output's rounding error is proportional to the norm of the
// whole tile instead of the norm of its receptive field (window). This file detects the tiles where the two differ too
// much. Energy is the sum of squares over pixels and channels.

// maxEnergyRatio is the maximum ratio of a tile's energy to a window's. At this ratio, F(4×4, 3×3) in float32 has an
// error of about 2e-4 of that window's typical output.
const maxEnergyRatio = 1 << 14

// EnergySplit is the total energy of the tiles that have an outlier, and of the others.
type EnergySplit struct{ Outlier, Inlier float64 }

// Add accumulates other into s.
func (s *EnergySplit) Add(other EnergySplit) {
	s.Outlier, s.Inlier = s.Outlier+other.Outlier, s.Inlier+other.Inlier
}

// HasOutliers is the criterion for the output and the input gradient: any outlier matters.
func (s EnergySplit) HasOutliers() bool { return s.Outlier > 0 }

// OutliersDominate is the criterion for the weight gradient, which sums over all tiles: outliers matter only if their
// energy is large relative to the per-channel energy of the other tiles.
func (s EnergySplit) OutliersDominate(channels int) bool {
	return s.Outlier*float64(channels) > s.Inlier*maxEnergyRatio
}

// WindowRule returns the size of a patch's tile and of the windows that slide over it, in pixels.
type WindowRule func(patch abi.Patch) (side, window [2]int)

// ReceptiveFields is the WindowRule of the output and of the input gradient.
func (t *Tiling) ReceptiveFields(abi.Patch) (side, window [2]int) { return t.Side, t.Kernel }

// HalfTileWindows is the WindowRule of the weight gradient, where an element has no effect wherever the other operand is
// zero. For each pixel, some window of half the tile excludes it.
func HalfTileWindows(p abi.Patch) (side, window [2]int) {
	return [2]int{p.Bottom, p.Right}, [2]int{max((p.Bottom-p.Top)/2, 1), max((p.Right-p.Left)/2, 1)}
}

// MeasureEnergy classifies the tiles that a transform has read. An infinity or a NaN is an outlier of infinite energy.
func MeasureEnergy[T float32 | float64](a *abi.Transform[T], rule WindowRule) (split EnergySplit) {
	for i := range a.Patches {
		energy := float64(a.Energies[i])
		if math.IsNaN(energy) || math.IsInf(energy, 0) {
			return EnergySplit{Outlier: math.Inf(1)}
		}
		side, window := rule(a.Patches[i])
		tile := inputTile[T]{a, &a.Patches[i], side, window, energy / maxEnergyRatio}
		if energy > 0 && tile.hasOutlier() {
			split.Outlier += energy
		} else {
			split.Inlier += energy
		}
	}
	return split
}

// inputTile is one patch of a transform. A nonzero window with less than minEnergy indicates an outlier.
type inputTile[T float32 | float64] struct {
	transform    *abi.Transform[T]
	patch        *abi.Patch
	side, window [2]int
	minEnergy    float64
}

func (t *inputTile[T]) hasOutlier() bool {
	if p := t.patch; p.Bottom-p.Top == 1 && p.Right-p.Left == 1 {
		return t.isOutlierAmongTiles()
	}
	if t.anchorsReachMinEnergy() {
		return false
	}
	hasSmallWindow, hasZeroWindow := t.scanWindows()
	// An all-zero window gives no reference scale, and is common at the edge of a masked region.
	return hasSmallWindow || hasZeroWindow && t.isOutlierAmongTiles()
}

// isOutlierAmongTiles classifies a tile whose windows give no reference scale.
func (t *inputTile[T]) isOutlierAmongTiles() bool { return t.exceedsMajorityOfTiles() || t.isImpulse() }

// anchorsReachMinEnergy is the fast path. Every window contains one of a few anchor pixels, and in a typical tile their
// first few channels already reach minEnergy.
func (t *inputTile[T]) anchorsReachMinEnergy() bool {
	for y := t.window[0] - 1; y < t.side[0]; y += t.window[0] {
		for x := t.window[1] - 1; x < t.side[1]; x += t.window[1] {
			row, col := min(max(y, t.patch.Top), t.patch.Bottom-1), min(max(x, t.patch.Left), t.patch.Right-1)
			if t.sumSquares(row, col) < t.minEnergy {
				return false
			}
		}
	}
	return true
}

// scanWindows reports whether some window is below minEnergy without being zero, and whether some window is zero.
func (t *inputTile[T]) scanWindows() (hasSmall, hasZero bool) {
	p := t.patch
	var pixels [abi.MaxSide][abi.MaxSide]float64
	for y := p.Top; y < p.Bottom; y++ {
		for x := p.Left; x < p.Right; x++ {
			pixels[y][x] = t.sumSquares(y, x)
		}
	}
	// Windows entirely in the padding are skipped.
	for top := max(p.Top-t.window[0]+1, 0); top < min(p.Bottom, t.side[0]-t.window[0]+1); top++ {
		for left := max(p.Left-t.window[1]+1, 0); left < min(p.Right, t.side[1]-t.window[1]+1); left++ {
			energy := 0.0
			for y := top; y < top+t.window[0]; y++ {
				for _, pixel := range pixels[y][left : left+t.window[1]] {
					energy += pixel
				}
			}
			hasSmall, hasZero = hasSmall || energy > 0 && energy < t.minEnergy, hasZero || energy == 0
		}
	}
	return hasSmall, hasZero
}

// exceedsMajorityOfTiles reports whether most of the transform's nonzero tiles are below minEnergy.
func (t *inputTile[T]) exceedsMajorityOfTiles() bool {
	smallCount, nonzeroCount := 0, 0
	for _, energy := range t.transform.Energies[:len(t.transform.Patches)] {
		if energy > 0 {
			nonzeroCount++
			if float64(energy) < t.minEnergy {
				smallCount++
			}
		}
	}
	return 2*smallCount > nonzeroCount
}

// isImpulse reports whether only one element of the tile reaches minEnergy.
func (t *inputTile[T]) isImpulse() bool {
	count := 0
	for y := t.patch.Top; y < t.patch.Bottom; y++ {
		for x := t.patch.Left; x < t.patch.Right; x++ {
			for _, element := range t.pixelChannels(y, x) {
				if float64(element)*float64(element) >= t.minEnergy {
					if count++; count > 1 {
						return false
					}
				}
			}
		}
	}
	return true
}

func (t *inputTile[T]) pixelChannels(y, x int) []T {
	a := t.transform
	return a.Src[t.patch.Src+y*a.SrcRow+x*a.SrcCol:][:a.Cols]
}

// sumSquares returns a pixel's energy, or a part of it that reaches minEnergy. It takes four channels at a time, so
// that its branch is predictable after a ReLU.
func (t *inputTile[T]) sumSquares(y, x int) (sum float64) {
	channels := t.pixelChannels(y, x)
	for ; len(channels) >= 4; channels = channels[4:] {
		a, b, c, d := float64(channels[0]), float64(channels[1]), float64(channels[2]), float64(channels[3])
		if sum += (a*a + b*b) + (c*c + d*d); sum >= t.minEnergy {
			return sum
		}
	}
	for _, element := range channels {
		sum += float64(element) * float64(element)
	}
	return sum
}
