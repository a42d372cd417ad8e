package image

import (
	"bytes"
	"encoding/binary"
	"image"
	"image/color"

	"github.com/glassnet/glassnet/core/ndarray"
)

// applyOrientation copies decoded into an array, applying an EXIF orientation from 1 to 8.
func applyOrientation(decoded image.Image, orientation int) *ndarray.Array {
	bounds, channels := decoded.Bounds(), 3
	if model := decoded.ColorModel(); model == color.GrayModel || model == color.Gray16Model {
		channels = 1
	}
	width, height := bounds.Dx(), bounds.Dy()
	shape, xStride, yStride := []int{height, width, channels}, channels, width*channels
	if orientation >= 5 {
		shape, xStride, yStride = []int{width, height, channels}, height*channels, channels
	}
	origin := 0
	if orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8 {
		origin, xStride = (width-1)*xStride, -xStride
	}
	if orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7 {
		origin, yStride = origin+(height-1)*yStride, -yStride
	}
	result, readPixel := ndarray.Zeros(ndarray.Uint8, shape...), newPixelReader(decoded)
	for y := range height {
		for x := range width {
			rgb := readPixel(bounds.Min.X+x, bounds.Min.Y+y)
			copy(result.Bytes()[origin+y*yStride+x*xStride:], rgb[:channels])
		}
	}
	return result
}

// readEXIFOrientation returns the orientation tag of a JPEG file, or 1 (the identity) if it has none.
func readEXIFOrientation(content []byte) int {
	const app1, startOfScan = 0xe1, 0xda
	for rest := content[2:]; len(rest) > 4 && rest[0] == 0xff && rest[1] != startOfScan; {
		end := min(2+int(binary.BigEndian.Uint16(rest[2:])), len(rest))
		if tiff, ok := bytes.CutPrefix(rest[4:max(end, 4)], []byte("Exif\x00\x00")); ok && rest[1] == app1 && len(tiff) > 8 {
			return readTIFFOrientation(tiff)
		}
		rest = rest[end:]
	}
	return 1
}

func readTIFFOrientation(tiff []byte) int {
	const orientationTag, entryBytes = 0x0112, 12
	var order binary.ByteOrder = binary.BigEndian
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	directory := tiff[min(int(order.Uint32(tiff[4:])), len(tiff)-2):]
	for count, entries := order.Uint16(directory), directory[2:]; count > 0 && len(entries) >= entryBytes; count-- {
		if value := int(order.Uint16(entries[8:])); order.Uint16(entries) == orientationTag && value <= 8 {
			return value
		}
		entries = entries[entryBytes:]
	}
	return 1
}
