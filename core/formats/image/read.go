// Package image decodes PNG and JPEG files, and resizes and normalizes images for a model. An image is a uint8 array of
// shape (height, width, channels), in grayscale or RGB.
package image

import (
	"bytes"
	"image"
	"image/color"
	_ "image/jpeg" // registers the JPEG decoder
	_ "image/png"  // registers the PNG decoder

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
)

const (
	// MaxPixels is the maximum pixel count of a decoded or resized image.
	MaxPixels = 1 << 27
	// maxPixelsPerByte assumes one bit per pixel and deflate's maximum compression ratio.
	maxPixelsPerByte = 8 * 1032
)

// HasMagic reports whether prefix starts with the magic number of PNG or JPEG.
func HasMagic(prefix []byte) bool {
	return bytes.HasPrefix(prefix, []byte("\x89PNG")) || bytes.HasPrefix(prefix, []byte("\xff\xd8\xff"))
}

// Read decodes an image and applies its EXIF orientation. The alpha channel is dropped, as in MXNet.
func Read(content []byte) (*ndarray.Array, error) {
	config, _, err := image.DecodeConfig(bytes.NewReader(content))
	if err != nil {
		return nil, newDecodeError(err)
	}
	if err := checkSize(config.Height, config.Width); err != nil {
		return nil, err
	}
	if config.Width*config.Height/maxPixelsPerByte > len(content) {
		return nil, diag.New("bad-file", "the header declares %d×%d pixels, more than %s can hold",
			config.Width, config.Height, diag.Bytes(len(content)))
	}
	decoded, _, err := image.Decode(bytes.NewReader(content))
	if err != nil {
		return nil, newDecodeError(err)
	}
	return applyOrientation(decoded, readEXIFOrientation(content)), nil
}

func newDecodeError(err error) error {
	return diag.New("bad-file", "the image is truncated, corrupt or in an unsupported format: %w", err)
}

func checkSize(height, width int) error {
	if height < 1 || width < 1 || height > MaxPixels/width {
		return diag.New("too-large", "an image must have 1 to %d pixels, got %d×%d",
			MaxPixels, width, height)
	}
	return nil
}

// newPixelReader returns a function that reads RGB values without alpha premultiplication. It does not allocate for the
// common color models.
func newPixelReader(decoded image.Image) func(x, y int) [3]uint8 {
	switch m := decoded.(type) {
	case *image.NRGBA:
		return func(x, y int) [3]uint8 { return [3]uint8(m.Pix[m.PixOffset(x, y):]) }
	case *image.NRGBA64:
		return func(x, y int) [3]uint8 {
			channels16 := m.Pix[m.PixOffset(x, y):]
			return [3]uint8{channels16[0], channels16[2], channels16[4]}
		}
	case *image.Paletted:
		return func(x, y int) [3]uint8 {
			c := color.NRGBAModel.Convert(m.At(x, y)).(color.NRGBA)
			return [3]uint8{c.R, c.G, c.B}
		}
	}
	opaque := decoded.(image.RGBA64Image)
	return func(x, y int) [3]uint8 {
		c := opaque.RGBA64At(x, y)
		return [3]uint8{uint8(c.R >> 8), uint8(c.G >> 8), uint8(c.B >> 8)}
	}
}
