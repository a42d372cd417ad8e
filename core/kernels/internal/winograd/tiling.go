// Package winograd splits images into the tiles of a Winograd convolution, and detects the tiles for which the
// transforms are inaccurate. The drivers in package kernels run the transforms and GEMMs.
package winograd

import (
	"fmt"
	"slices"

	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/internal/intmath"
)

// MaxTilesPerBlock is the upper bound on Tiling.TileBlock.
const MaxTilesPerBlock = 36

// Variants holds the vertical and the horizontal variant.
type Variants [2]abi.WinogradVariant

// Tiling splits a convolution's output into Winograd tiles (Lavin and Gray, 2016). A transformed tile has
// Side[0]×Side[1] positions, and at each the convolution is a GEMM over the channels.
type Tiling struct {
	size, Kernel, Side [2]int // of an output tile, the kernel and an input tile
	Variants           [2]int // indices into abi.WinogradVariants
	imageCount         int
	In, Out, pad       [3]int
	TileBlock          int
}

// NewTiling returns a Tiling whose TileBlock the caller must still set.
func NewTiling(variants Variants, imageCount int, in, out, pad [3]int) Tiling {
	t := Tiling{imageCount: imageCount, In: in, Out: out, pad: pad}
	for d, variant := range variants {
		t.size[d] = variant.Size
		t.Kernel[d] = variant.Taps
		t.Side[d] = variant.Size + variant.Taps - 1
		t.Variants[d] = slices.Index(abi.WinogradVariants, variant)
	}
	return t
}

// Name returns the algorithm in F(size, kernel) notation.
func (t *Tiling) Name() string {
	return fmt.Sprintf("Winograd F(%d×%d, %d×%d)", t.size[0], t.size[1], t.Kernel[0], t.Kernel[1])
}

// PositionCount returns the number of positions in a transformed tile.
func (t *Tiling) PositionCount() int { return t.Side[0] * t.Side[1] }

// TileCount returns the number of tiles in the whole batch.
func (t *Tiling) TileCount() int {
	return t.imageCount * intmath.CeilDiv(t.Out[1], t.size[0]) * intmath.CeilDiv(t.Out[2], t.size[1])
}

// TileBlockCount returns the number of blocks of TileBlock tiles.
func (t *Tiling) TileBlockCount() int { return intmath.CeilDiv(t.TileCount(), t.TileBlock) }

// PatchTable holds the patches of one tile block.
type PatchTable [MaxTilesPerBlock]abi.Patch

// ListPatches returns the tiles of block, in the input if isInput and otherwise in the output. Src is the offset of a
// tile's top-left corner, which may be in the padding, and Dst is its index in the block times channels.
func (t *Tiling) ListPatches(table *PatchTable, block int, isInput bool, pixelStep, channels int) []abi.Patch {
	size, side, pad := t.Out, t.size, [3]int{}
	if isInput {
		size, side, pad = t.In, t.Side, t.pad
	}
	tile := block * t.TileBlock
	rowBlockCount := intmath.CeilDiv(t.Out[1], t.size[0])
	colBlockCount := intmath.CeilDiv(t.Out[2], t.size[1])
	image, row, col := tile/colBlockCount/rowBlockCount, tile/colBlockCount%rowBlockCount, tile%colBlockCount
	patches := table[:min(t.TileBlock, t.TileCount()-tile)]
	for i := range patches {
		y, x := row*t.size[0]-pad[1], col*t.size[1]-pad[2]
		patches[i] = abi.Patch{
			Src: ((image*size[1]+y)*size[2] + x) * pixelStep, Dst: i * channels,
			Top: max(-y, 0), Bottom: min(size[1]-y, side[0]), Left: max(-x, 0), Right: min(size[2]-x, side[1]),
		}
		if col++; col == colBlockCount {
			col, row = 0, row+1
		}
		if row == rowBlockCount {
			row, image = 0, image+1
		}
	}
	return patches
}

// BlockPixelTable holds the output pixels of one tile block.
type BlockPixelTable [MaxTilesPerBlock * 4 * 4]abi.Row

// AnyTap makes ListPixelsForTap return every output pixel.
const AnyTap = -1

// ListPixelsForTap returns the block's output pixels for which tap is not in the padding, each with that tap's input
// offset.
func (t *Tiling) ListPixelsForTap[T any](table *BlockPixelTable, in, out *abi.Transform[T], tap int) []abi.Row {
	n := 0
	for i, to := range out.Patches {
		from := in.Patches[i]
		for y := range to.Bottom {
			for x := range to.Right {
				row, col := y+tap/t.Kernel[1], x+tap%t.Kernel[1]
				if tap == AnyTap || from.Top <= row && row < from.Bottom && from.Left <= col && col < from.Right {
					table[n] = abi.Row{
						In: from.Src + row*in.SrcRow + col*in.SrcCol, Out: to.Dst + y*out.DstRow + x*out.DstCol,
					}
					n++
				}
			}
		}
	}
	return table[:n]
}
