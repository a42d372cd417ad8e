package image

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/resample"
)

func encodePNG(m image.Image) []byte {
	var file bytes.Buffer
	_ = png.Encode(&file, m)
	return file.Bytes()
}

// encodeRotatedJPEG returns a uniform 16×8 JPEG with EXIF orientation 6, a 90° rotation.
func encodeRotatedJPEG() []byte {
	var file bytes.Buffer
	_ = jpeg.Encode(&file, image.NewGray(image.Rect(0, 0, 16, 8)), nil)
	exif := "\xff\xe1\x00\x1eExif\x00\x00II*\x00\x08\x00\x00\x00\x01\x00\x12\x01\x03\x00\x01\x00\x00\x00\x06\x00\x00\x00"
	return slices.Insert(file.Bytes(), 2, []byte(exif)...)
}

func encodePNGVariants() (files [][]byte) {
	bounds, orange := image.Rect(0, 0, 1, 1), color.NRGBA{255, 128, 3, 255}
	return [][]byte{
		encodePNG(&image.RGBA{Pix: []byte{255, 128, 3, 255}, Stride: 4, Rect: bounds}),
		encodePNG(&image.NRGBA{Pix: []byte{255, 128, 3, 9}, Stride: 4, Rect: bounds}),
		encodePNG(&image.NRGBA64{Pix: []byte{255, 1, 128, 1, 3, 1, 0, 9}, Stride: 8, Rect: bounds}),
		encodePNG(image.NewPaletted(bounds, color.Palette{orange})),
	}
}

func TestReadDecodesEachPNGColorModel(t *testing.T) {
	for _, content := range encodePNGVariants() {
		pixels, err := Read(content)
		require.NoError(t, err)
		assert.Equal(t, []byte{255, 128, 3}, pixels.Bytes())
		_, err = Read(content[:len(content)-20])
		assert.ErrorContains(t, err, "truncated")
	}
}

func TestEXIFOrientationMatchesPillow(t *testing.T) {
	gray := &image.Gray{Pix: []byte{0, 1, 2, 3, 4, 5}, Stride: 3, Rect: image.Rect(0, 0, 3, 2)}
	for i, expected := range [][]byte{
		{0, 1, 2, 3, 4, 5}, {2, 1, 0, 5, 4, 3}, {5, 4, 3, 2, 1, 0}, {3, 4, 5, 0, 1, 2},
		{0, 3, 1, 4, 2, 5}, {3, 0, 4, 1, 5, 2}, {5, 2, 4, 1, 3, 0}, {2, 5, 1, 4, 0, 3},
	} {
		assert.Equal(t, expected, applyOrientation(gray, i+1).Bytes(), "orientation %d", i+1)
	}
	pixels, err := Read(encodeRotatedJPEG())
	require.NoError(t, err)
	assert.Equal(t, ndarray.Shape{16, 8, 1}, pixels.Shape())
}

func TestReadRejectsOversizedHeader(t *testing.T) {
	for side, expected := range map[uint32]string{10_000: "more than", 100_000: "an image must have"} {
		content := encodePNGVariants()[0]
		binary.BigEndian.PutUint32(content[16:], side)
		binary.BigEndian.PutUint32(content[20:], side)
		binary.BigEndian.PutUint32(content[29:], crc32.ChecksumIEEE(content[12:29]))
		_, err := Read(content)
		assert.ErrorContains(t, err, expected)
	}
}

func TestResizeMatchesPyTorch(t *testing.T) {
	pixels := ndarray.Zeros(ndarray.Float32, 4, 5, 1)
	for i := range pixels.Size() {
		ndarray.Values[float32](pixels)[i] = float32(i * i % 23)
	}
	for filter, expected := range map[resample.Filter][]float64{
		resample.Nearest:     {0, 1, 9, 8, 6, 8},
		resample.Bilinear:    {3, 3.5, 13.8333, 10.1667, 9.5, 11},
		resample.Bicubic:     {2.9566, 3.2188, 14.761, 10.173, 9.7812, 10.5538},
		resample.Antialiased: {4.0816, 6.4921, 13.2857, 8.9796, 7.5556, 10.7755},
		resample.Area:        {3.4, 6.2, 13.8, 9.6, 7.6, 10.4}, // analytic: the mean over each pixel's footprint
	} {
		resized, err := Resize(pixels, 2, 3, filter)
		require.NoError(t, err)
		assert.InDeltaSlice(t, expected, resized.Float64s(), 1e-3, "filter %d", filter)
		same, err := Resize(pixels, 4, 5, filter)
		require.NoError(t, err)
		assert.Equal(t, pixels.Float64s(), same.Float64s())
	}
}

func FuzzReadImage(f *testing.F) {
	for _, content := range append(encodePNGVariants(), encodeRotatedJPEG()) {
		f.Add(content)
	}
	f.Fuzz(func(t *testing.T, content []byte) {
		if pixels, err := Read(content); err == nil {
			_, err = Resize(ConvertChannels(pixels, 3, true), 3, 2, resample.Filter(len(content)%5))
			assert.NoError(t, err)
		}
	})
}
