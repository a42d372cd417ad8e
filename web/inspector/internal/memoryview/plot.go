package memoryview

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/web/inspector/internal/format"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
	"github.com/glassnet/glassnet/web/inspector/internal/widgets"
)

const (
	// With more than maxBlocks blocks, the largest are drawn individually and the rest are rasterized.
	maxBlocks                 = 2000
	rasterColumns, rasterRows = 300, 150
	// A block narrower than 1/minWidthDivisor of the map is also rasterized then.
	minWidthDivisor = 3000
	// With more than maxOutlinedBlocks blocks, their outlines are thinner.
	maxOutlinedBlocks = 300
	// The map extends 1/headroomDivisor above the arena, so that the line of the lower bound is visible.
	headroomDivisor    = 30
	maxCurvePoints     = 800
	maxMicroBatchMarks = 200
)

// rasterLayer is an SVG path that covers the small blocks of one kind.
type rasterLayer struct {
	color    widgets.Color
	pathData string
}

// partitionBlocks returns the blocks to draw individually, and raster layers for the rest.
func partitionBlocks(t *model.Timeline, maxAddress int) ([]model.Block, []rasterLayer) {
	if len(t.Blocks) <= maxBlocks {
		return t.Blocks, nil
	}
	computeArea := func(b model.Block) float64 { return float64(b.Bytes) * float64(b.To-b.From) }
	var large, small []model.Block
	for _, b := range slices.SortedStableFunc(slices.Values(t.Blocks), func(a, b model.Block) int {
		return cmp.Compare(computeArea(b), computeArea(a))
	}) {
		if len(large) < maxBlocks && (b.To-b.From)*minWidthDivisor >= len(t.Steps) {
			large = append(large, b)
		} else {
			small = append(small, b)
		}
	}
	var layers []rasterLayer
	for _, kind := range listKinds(t) {
		layers = append(layers, rasterLayer{kindLegend[kind].Color, rasterizeBlocks(small, kind, len(t.Steps), maxAddress)})
	}
	return large, layers
}

// rasterizeBlocks returns SVG path data for the raster cells that the blocks of one kind intersect.
func rasterizeBlocks(blocks []model.Block, kind model.BlockKind, columnCount, maxAddress int) string {
	var deltas [rasterRows][rasterColumns + 1]int32 // blocks that start in a cell, minus blocks that end there
	for _, b := range blocks {
		if b.Kind != kind {
			continue
		}
		left, right := scaleRange(b.From, b.To, columnCount, rasterColumns)
		for row, end := scaleRange(b.Offset, b.Offset+b.Bytes, maxAddress, rasterRows); row < end; row++ {
			deltas[row][left]++
			deltas[row][right]--
		}
	}
	var d strings.Builder
	for row := range deltas {
		depth, start := int32(0), 0
		for x, delta := range deltas[row] {
			if depth == 0 {
				start = x
			}
			if depth += delta; depth == 0 && x > start {
				fmt.Fprintf(&d, "M%d %dH%dv-1H%dz", start, rasterRows-row, x, start)
			}
		}
	}
	return d.String()
}

// scaleRange maps the range [from, to) of [0, total) to the cells of [0, cellCount) that it intersects.
func scaleRange(from, to, total, cellCount int) (first, end int) {
	scale := float64(cellCount)
	return int(format.Ratio(from, total) * scale), min(int(math.Ceil(format.Ratio(to, total)*scale)), cellCount)
}

// formatLiveCurve returns SVG path data for the area under liveBytes, in a box of len(liveBytes) by 100.
// Merged columns take their maximum.
func formatLiveCurve(liveBytes []int, maxAddress int) string {
	var d strings.Builder
	d.WriteString("M0 100")
	stride := len(liveBytes)/maxCurvePoints + 1
	for start := 0; start < len(liveBytes); start += stride {
		end := min(start+stride, len(liveBytes))
		fmt.Fprintf(&d, "V%sH%d", format.Pixels(100-100*format.Ratio(slices.Max(liveBytes[start:end]), maxAddress)), end)
	}
	return d.String() + "V100"
}

// listAddressTicks returns the multiples of a power of two from 0 to maxAddress.
func listAddressTicks(maxAddress int) []int {
	interval := 1
	for interval*5 < maxAddress {
		interval *= 2
	}
	var ticks []int
	for address := 0; address <= maxAddress; address += interval {
		ticks = append(ticks, address)
	}
	return ticks
}

// chooseTickOffset shifts the lowest and highest labels vertically, to keep them inside the axis.
func chooseTickOffset(address, maxAddress int) string {
	switch {
	case address == 0:
		return "-0.1em"
	case format.Ratio(address, maxAddress) > 0.96:
		return "0.9em"
	}
	return "0.35em"
}
