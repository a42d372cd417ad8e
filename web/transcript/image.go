package transcript

import (
	"bytes"
	"encoding/base64"
	"fmt"
	"image"
	"image/color"
	"image/png"
	"math"

	"github.com/a-h/templ"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/intmath"
)

const (
	// maxImageSide limits an image's width and height in pixels. Larger arrays are downsampled.
	maxImageSide  = 512
	maxImageCount = 32
	// maxThumbnailSide replaces maxImageSide for the images of a batch.
	maxThumbnailSide = 128
)

// A PNG cannot use the theme's variables. These colors suit both light and dark backgrounds.
var (
	negativeColor  = color.NRGBA{0x00, 0x72, 0xb2, 0xff}
	neutralColor   = color.NRGBA{0xf4, 0xf4, 0xf2, 0xff}
	positiveColor  = color.NRGBA{0xd5, 0x5e, 0x00, 0xff}
	nonFiniteColor = color.NRGBA{0x00, 0x00, 0x00, 0xff}
)

// pngImage is a PNG data URL and its display size.
type pngImage struct {
	url           string
	width, height int
}

// encodeImage encodes a PNG, and selects an integer zoom that brings its longer side close to displaySide.
func encodeImage(width, height, displaySide int, colorAt func(x, y int) color.NRGBA) pngImage {
	canvas := image.NewNRGBA(image.Rect(0, 0, width, height))
	for y := range height {
		for x := range width {
			canvas.SetNRGBA(x, y, colorAt(x, y))
		}
	}
	var file bytes.Buffer
	_ = (&png.Encoder{CompressionLevel: png.BestSpeed}).Encode(&file, canvas) // cannot fail: non-empty image, in-memory writer
	zoom := min(max(displaySide/max(width, height), 1), 28)
	const minDisplaySide = 16
	return pngImage{
		"data:image/png;base64," + base64.StdEncoding.EncodeToString(file.Bytes()),
		max(width*zoom, minDisplaySide), max(height*zoom, minDisplaySide),
	}
}

// binGrid maps a rows × columns matrix onto width × height pixels.
type binGrid struct{ rows, columns, width, height int }

func newBinGrid(a *ndarray.Array) binGrid {
	rows, columns := matrixShape(a)
	return binGrid{rows, columns, min(columns, maxImageSide), min(rows, maxImageSide)}
}

func (b binGrid) index(row, column int) int {
	return row*b.height/b.rows*b.width + column*b.width/b.columns
}

// formatNote returns the caption suffix for a downsampled matrix, or "" if each pixel is one element.
func (b binGrid) formatNote(description string) string {
	if b.width == b.columns && b.height == b.rows {
		return ""
	}
	return "; each pixel " + description
}

// valueRange accumulates the range of finite values, and counts the others.
type valueRange struct {
	low, high      float64
	nonFiniteCount int
}

func newValueRange() valueRange { return valueRange{low: math.Inf(1), high: math.Inf(-1)} }

func (r *valueRange) includeValue(v float64) {
	if isFinite(v) {
		r.low, r.high = min(r.low, v), max(r.high, v)
	} else {
		r.nonFiniteCount++
	}
}

func renderHeatMap(a *ndarray.Array) templ.Component {
	b, observed := newBinGrid(a), newValueRange()
	peaks := make([]float64, b.width*b.height)
	forEachStoredValue(a, b.rows, func(row, column int, v float64) {
		observed.includeValue(v)
		if peak := &peaks[b.index(row, column)]; !isFinite(v) || math.Abs(v) > math.Abs(*peak) {
			*peak = v
		}
	})
	observed.includeValue(0)
	mapColor := func(v float64) color.NRGBA {
		if !isFinite(v) {
			return nonFiniteColor
		}
		endColor, fraction := positiveColor, math.Abs(v)/max(-observed.low, observed.high, math.SmallestNonzeroFloat64)
		if v < 0 {
			endColor = negativeColor
		}
		interpolate := func(from, to uint8) uint8 { return uint8(float64(from) + fraction*(float64(to)-float64(from)) + 0.5) }
		return color.NRGBA{
			interpolate(neutralColor.R, endColor.R),
			interpolate(neutralColor.G, endColor.G),
			interpolate(neutralColor.B, endColor.B),
			0xff,
		}
	}
	const colorBarWidth = 96
	colorBar := encodeImage(colorBarWidth, 1, colorBarWidth, func(x, _ int) color.NRGBA {
		fraction := float64(x) / (colorBarWidth - 1)
		return mapColor(observed.low*(1-fraction) + observed.high*fraction)
	})
	note := b.formatNote("shows its element of largest magnitude")
	if observed.nonFiniteCount > 0 {
		note += fmt.Sprintf("; black marks %s (NaN or infinite)", diag.FormatCount(observed.nonFiniteCount, "value"))
	}
	matrixImage := encodeImage(b.width, b.height, 320, func(x, y int) color.NRGBA { return mapColor(peaks[y*b.width+x]) })
	return renderHeatMapWithLegend(matrixImage, colorBar, observed, note)
}

func renderSparsityPattern(a *ndarray.Array) templ.Component {
	b, count, criterion := newBinGrid(a), 0, "nonzero"
	if a.Storage().IsSparse() {
		criterion = "stored"
	}
	marked := make([]bool, b.width*b.height)
	forEachStoredValue(a, b.rows, func(row, column int, v float64) {
		if v != 0 || a.Storage().IsSparse() {
			marked[b.index(row, column)] = true
			count++
		}
	})
	matrixImage := encodeImage(b.width, b.height, 320, func(x, y int) color.NRGBA {
		if marked[y*b.width+x] {
			return negativeColor
		}
		return neutralColor
	})
	note := fmt.Sprintf("%.3g%% %s", 100*float64(count)/float64(a.Size()), criterion) +
		b.formatNote("is marked if any of its elements is")
	return renderImageList([]pngImage{matrixImage}, "Sparsity pattern", note)
}

func renderImages(a *ndarray.Array) templ.Component {
	shape := append(ndarray.Shape{1, 1, 1}, a.Shape()...)
	channels, rows, columns := shape[len(shape)-3], shape[len(shape)-2], shape[len(shape)-1]
	if channels != 3 {
		channels = 1
	}
	totalCount := a.Size() / (channels * rows * columns)
	count, maxSide, displaySide := min(totalCount, maxImageCount), maxImageSide, 256
	if totalCount > 1 {
		maxSide, displaySide = maxThumbnailSide, 84
	}
	downsampleFactor := intmath.CeilDiv(max(rows, columns), maxSide)
	b := binGrid{rows, columns, max(columns/downsampleFactor, 1), max(rows/downsampleFactor, 1)}

	planeSize, observed := b.width*b.height, newValueRange()
	sums, weights := make([]float64, count*channels*planeSize), make([]float64, planeSize)
	for row := range rows {
		for x := range b.width {
			weights[b.index(row, 0)+x] += float64(intmath.CeilDiv((x+1)*columns, b.width) - intmath.CeilDiv(x*columns, b.width))
		}
	}
	forEachStoredValue(a, count*channels*rows, func(row, column int, v float64) {
		if observed.includeValue(v); isFinite(v) {
			sums[row/rows*planeSize+b.index(row%rows, column)] += v
		}
	})
	black, white := selectIntensityRange(observed)
	images := make([]pngImage, count)
	for i := range images {
		images[i] = encodeImage(b.width, b.height, displaySide, func(x, y int) color.NRGBA {
			level := func(channel int) uint8 {
				v := sums[(i*channels+channel%channels)*planeSize+y*b.width+x] / weights[y*b.width+x]
				return uint8(255*min(max((v-black)/(white-black), 0), 1) + 0.5)
			}
			return color.NRGBA{level(0), level(1), level(2), 0xff}
		})
	}
	note := fmt.Sprintf("black is %s, white is %s", formatNumber(black), formatNumber(white))
	if count < totalCount {
		note = fmt.Sprintf("the first %d of %d; %s", count, totalCount, note)
	}
	return renderImageList(images, "Image", note)
}

// selectIntensityRange returns the values that map to black and white: [0, 1] or [0, 255] if observed suggests that
// range, and otherwise the observed range.
func selectIntensityRange(observed valueRange) (black, white float64) {
	switch {
	case observed.low >= 0 && observed.high <= 1:
		return 0, 1
	case observed.low >= 0 && observed.high > 32 && observed.high <= 255:
		return 0, 255
	case observed.low == observed.high:
		return min(observed.low, 0), max(observed.high, 0)
	}
	return observed.low, observed.high
}
