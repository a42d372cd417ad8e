package image

import (
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/resample"
)

// MaxSide is the maximum height and width of a resized image.
const MaxSide = 1 << 16

// Resize resamples pixels, an array of shape (height, width, channels) and any dtype, to the given height and width.
func Resize(pixels *ndarray.Array, height, width int, filter resample.Filter) (*ndarray.Array, error) {
	shape := pixels.Shape()
	if len(shape) != 3 || pixels.Size() == 0 || shape[2] > 4 || pixels.Storage().IsSparse() {
		return nil, diag.New("shape-mismatch", "an image must be a dense array of shape (height, width, channels), got %v", pixels.Spec())
	}
	if err := checkSize(height, width); err != nil {
		return nil, err
	}
	if max(height, width) > MaxSide {
		return nil, diag.New("too-large", "a resized image must have at most %d pixels per side, got %d×%d", MaxSide, width, height)
	}
	channels, columnTaps := shape[2], filter.ComputeTaps(shape[1], width)
	result, outputRow := ndarray.Zeros(pixels.DType(), height, width, channels), ndarray.Zeros(ndarray.Float32, width*channels)
	source, blended := make([]float32, shape[1]*channels), make([]float32, shape[1]*channels)
	for y, rowTaps := range filter.ComputeTaps(shape[0], height) {
		clear(blended)
		for k, weight := range rowTaps.Weights {
			ndarray.CastInto(source, viewRow(pixels, rowTaps.First+k))
			for i, value := range source {
				blended[i] += float32(weight) * value
			}
		}
		out := ndarray.Values[float32](outputRow)
		for i := range out {
			taps, sum := columnTaps[i/channels], float32(0)
			for k, weight := range taps.Weights {
				sum += float32(weight) * blended[(taps.First+k)*channels+i%channels]
			}
			if out[i] = sum; pixels.DType() == ndarray.Uint8 {
				out[i] = min(max(sum+0.5, 0), 255)
			}
		}
		ndarray.CastValues(viewRow(result, y), outputRow)
	}
	return result, nil
}

func viewRow(pixels *ndarray.Array, y int) *ndarray.Array {
	spec := ndarray.DenseSpec(pixels.DType(), pixels.Shape()[1:])
	return pixels.View(spec, y*spec.Bytes())
}

// ConvertChannels converts pixels to 1 or 3 channels. If bgr is set, the channel order is reversed.
func ConvertChannels(pixels *ndarray.Array, channels int, bgr bool) *ndarray.Array {
	result, sourceChannels := ndarray.Zeros(ndarray.Uint8, pixels.Shape().With(2, channels)...), pixels.Shape()[2]
	for i := range result.Size() / channels {
		source, destination := pixels.Bytes()[i*sourceChannels:][:sourceChannels], result.Bytes()[i*channels:][:channels]
		if channels < sourceChannels { // ITU-R BT.601 luma
			destination[0] = uint8((299*int(source[0]) + 587*int(source[1]) + 114*int(source[2]) + 500) / 1000)
			continue
		}
		for c := range destination {
			destination[c] = source[c%sourceChannels]
		}
		if bgr {
			slices.Reverse(destination)
		}
	}
	return result
}

// Normalize returns (pixel*scale - mean) / std as float32, with channels first or last. mean and std each have 0
// elements, 1 element, or one per channel.
func Normalize(pixels *ndarray.Array, scale float64, mean, std []float64, channelsFirst bool) (*ndarray.Array, error) {
	shape := pixels.Shape()
	channels, pixelCount := shape[2], shape[0]*shape[1]
	for _, statistic := range [][]float64{mean, std} {
		if len(statistic) > 1 && len(statistic) != channels {
			return nil, diag.New("bad-flag", "the mean or std %v has %d elements, but the image has %s",
				statistic, len(statistic), diag.FormatCount(channels, "channel"))
		}
	}
	if slices.Contains(std, 0) {
		return nil, diag.New("bad-flag", "the standard deviation must not be 0, got %v", std)
	}
	pixelStride, channelStride := channels, 1
	if channelsFirst {
		shape, pixelStride, channelStride = ndarray.Shape{channels, shape[0], shape[1]}, 1, pixelCount
	}
	result := ndarray.Zeros(ndarray.Float32, shape...)
	values := ndarray.Values[float32](result)
	for c := range channels {
		channelMean, channelStd := getChannelValue(mean, c, 0), getChannelValue(std, c, 1)
		for i := range pixelCount {
			values[i*pixelStride+c*channelStride] = float32((float64(pixels.Bytes()[i*channels+c])*scale - channelMean) / channelStd)
		}
	}
	return result, nil
}

func getChannelValue(values []float64, channel int, fallback float64) float64 {
	if len(values) == 0 {
		return fallback
	}
	return values[channel%len(values)]
}
