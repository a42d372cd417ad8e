package transcript

import (
	"bytes"
	"encoding/base64"
	"html"
	"image"
	"image/color"
	"image/png"
	"math"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/output"
)

func renderOutputs(outputs ...output.Output) []string {
	var t Transcript
	for _, o := range outputs {
		t.Add(o)
	}
	return t.RenderBlocks()
}

func newArray[T ndarray.Element](t *testing.T, storage ndarray.Storage, values []T, shape ...int) *ndarray.Array {
	a, err := ndarray.FromValues(values, shape...)
	require.NoError(t, err)
	a, err = ndarray.Convert(a, a.DType(), storage)
	require.NoError(t, err)
	return a
}

func findSubmatches(pattern, html string) (found []string) {
	for _, match := range regexp.MustCompile(pattern).FindAllStringSubmatch(html, -1) {
		found = append(found, match[1])
	}
	return found
}

func renderAndDecodeImages(t *testing.T, a *ndarray.Array, style output.Style) (found []image.Image) {
	for _, text := range findSubmatches(`base64,([^"]*)`, renderOutputs(output.Array{Array: a, Style: style})[0]) {
		file, err := base64.StdEncoding.DecodeString(html.UnescapeString(text))
		require.NoError(t, err)
		img, err := png.Decode(bytes.NewReader(file))
		require.NoError(t, err)
		found = append(found, img)
	}
	return found
}

func listPixels(img image.Image) (all []color.NRGBA) {
	for y := range img.Bounds().Dy() {
		for x := range img.Bounds().Dx() {
			all = append(all, color.NRGBAModel.Convert(img.At(x, y)).(color.NRGBA))
		}
	}
	return all
}

func TestOnlyChangedBlocksAreSent(t *testing.T) {
	var tr Transcript
	tr.Add(output.Progress{Label: "epoch", Done: 1, Total: 3})
	tr.Add(output.Text{Text: "a"})
	tr.Add(output.Text{Text: "b"})
	count, changed := tr.TakeChanges(false)
	assert.Equal(t, 2, count)
	assert.Contains(t, changed[1], ">ab<")

	tr.Add(output.Progress{Label: "epoch", Done: 2, Total: 3})
	_, changed = tr.TakeChanges(false)
	require.Len(t, changed, 1)
	assert.Contains(t, changed[0], `value="2"`)
}

func TestTranscriptSizeIsBounded(t *testing.T) {
	var tr Transcript
	tr.Add(output.Text{Text: "first\n"})
	for i := range 20_000 {
		tr.Add(output.Text{Text: strings.Repeat("é", 50+i%7*i%50_000), Log: i%2 == 1})
		tr.Add(output.Table{Columns: []string{"a"}})
		tr.Add(output.Progress{Label: formatNumber(float64(i))})
	}
	tr.Add(output.Text{Text: "last\n"})
	blocks := tr.RenderBlocks()
	assert.LessOrEqual(t, len(blocks), maxBlocks+3)
	assert.Contains(t, blocks[0], "first")
	last := blocks[len(blocks)-1]
	assert.Contains(t, last, "omitted")
	assert.Contains(t, last, "last")
	assert.Less(t, len(last), headBytes+2*tailBytes+200)
}

func TestChartDownsamplingPreservesExtrema(t *testing.T) {
	var tr Transcript
	for i := range 100_000 {
		y := 1.0
		if i == 54_321 {
			y = 9
		}
		tr.Add(output.Point{Chart: "loss", X: float64(i), Y: y})
	}
	tr.Add(output.Point{Chart: "loss", X: 1e5, Y: math.NaN()})
	html := tr.RenderBlocks()[0]
	assert.Less(t, len(html), 20_000)
	assert.Contains(t, html, " 10.0L", "the top of the plot")
	assert.Equal(t, 1, strings.Count(html, "NaN"), "only in the legend")
	assert.Equal(t, []string{"2", "4", "6", "8"}, findSubmatches(`"end">([^<]*)`, html))
}

func TestChartHandlesDegenerateRanges(t *testing.T) {
	for _, ys := range [][]float64{{3}, {3, 3}, {-math.MaxFloat64, math.MaxFloat64}, {0, math.SmallestNonzeroFloat64}} {
		var points []output.Output
		for _, y := range ys {
			points = append(points, output.Point{Y: y})
		}
		assert.NotRegexp(t, "NaN|Inf", renderOutputs(points...)[0], ys)
	}
}

func TestTablesShowEveryStorageType(t *testing.T) {
	for storage, expected := range map[ndarray.Storage][]string{
		ndarray.Dense: {"0", "0", "0", "1.5", "-2", "0"}, ndarray.RowSparse: {"·", "·", "0", "1.5", "-2", "0"},
		ndarray.CSR: {"·", "·", "·", "1.5", "-2", "·"},
	} {
		a := newArray(t, storage, []float32{0, 0, 0, 1.5, -2, 0}, 3, 2)
		assert.Equal(t, expected, findSubmatches(`<td>([^<]+)`, renderOutputs(output.Array{Array: a})[0]), storage)
		assert.Equal(t, []color.NRGBA{neutralColor, neutralColor, neutralColor, {0xdd, 0x84, 0x3d, 0xff}, negativeColor, neutralColor},
			listPixels(renderAndDecodeImages(t, a, output.StyleHeatMap)[0]), storage)
	}
	assert.Contains(t, renderOutputs(output.Array{Array: newArray(t, ndarray.Dense, []int64{1<<60 + 1}, 1)})[0], "1152921504606846977")
	large := renderOutputs(output.Array{Array: ndarray.Zeros(ndarray.Float32, 5, 20, 300)})[0]
	assert.Contains(t, large, ">4,19<")
	assert.Contains(t, large, ">299<")
	assert.Less(t, len(large), 3000)
}

func TestSparsityPatternVisitsOnlyStoredValues(t *testing.T) {
	a, err := ndarray.NewCSR(ndarray.Shape{2, 1 << 30}, newArray(t, ndarray.Dense, []float32{0}, 1), []int64{1<<30 - 1}, []int64{0, 0, 1})
	require.NoError(t, err)
	all := listPixels(renderAndDecodeImages(t, a, output.StylePattern)[0])
	assert.Len(t, all, 2*maxImageSide)
	assert.Equal(t, negativeColor, all[len(all)-1])
	assert.NotContains(t, all[:len(all)-1], negativeColor)
}

func TestImagesRenderChannelsAndDownsampleBatches(t *testing.T) {
	colorImages := renderAndDecodeImages(t, newArray(t, ndarray.Dense, []uint8{255, 0, 0, 255, 0, 0}, 3, 1, 2), output.StyleImage)
	assert.Equal(t, []color.NRGBA{{255, 0, 0, 255}, {0, 255, 0, 255}}, listPixels(colorImages[0]))

	batch := ndarray.Zeros(ndarray.Float32, 40, 1, 131, 301)
	batch.Fill(0.5)
	thumbnails := renderAndDecodeImages(t, batch, output.StyleImage)
	assert.Len(t, thumbnails, maxImageCount)
	for _, pixel := range listPixels(thumbnails[maxImageCount-1]) {
		require.Equal(t, color.NRGBA{128, 128, 128, 255}, pixel)
	}
}

func TestUserTextIsEscaped(t *testing.T) {
	const tag = `"><img src=x onerror=alert(1)>`
	blocks := renderOutputs(output.Text{Text: tag}, output.Progress{Label: tag}, output.Point{Chart: tag, Series: tag + "s"},
		output.Control{Label: tag, Value: tag}, output.Control{Label: "choice", Options: []string{tag}},
		output.Table{Title: tag, Columns: []string{tag}, Rows: [][]string{{tag}}},
		output.Array{Array: ndarray.Zeros(ndarray.Float32, 1), Title: tag})
	blocks = append(blocks, RenderToString(RenderMarkdown(tag+"\n\n"+tag[2:])),
		RenderToString(RenderError(diag.New("x", "%s", tag).WithNote("%s", tag).WithHint("%s", tag).At(diag.Location{File: tag}))))
	for _, html := range blocks {
		assert.NotContains(t, html, "<img")
		assert.Contains(t, html, "&lt;img")
	}
	assert.NotContains(t, RenderToString(RenderMarkdown("[a](javascript:alert(1))")), "javascript")
	assert.NotContains(t, RenderToString(RenderMarkdown("| a |\n|--:|\n| 1 |")), "style")
}
