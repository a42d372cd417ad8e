package workload

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats/libsvm"
	"github.com/glassnet/glassnet/core/ndarray"
)

// DataFlags configures the reading of CSV, LibSVM and image inputs.
type DataFlags struct {
	Decimal       string    `group:"Data" default:"auto" enum:"auto,point,comma" help:"The decimal mark of CSV files: auto, point or comma."`
	FirstIndex    string    `group:"Data" default:"auto" enum:"auto,0,1" help:"The index of the first feature in LibSVM files: auto, 0 or 1."`
	ImageSize     string    `group:"Data" placeholder:"HEIGHT,WIDTH" help:"Resize images to this size. Defaults to the size from --shape or the model, if any."`
	ImageChannels string    `group:"Data" default:"auto" enum:"auto,rgb,bgr,gray" help:"The channels of images: rgb, bgr or gray. auto selects rgb or gray to match the model."`
	ImageScale    string    `group:"Data" placeholder:"1/255" help:"Multiply pixel values, which range from 0 to 255, by this factor."`
	ImageMean     []float64 `group:"Data" placeholder:"R,G,B" help:"Subtract this mean after scaling: one value, or one per channel."`
	ImageStd      []float64 `group:"Data" placeholder:"R,G,B" help:"Divide by this standard deviation after subtracting the mean: one value, or one per channel."`
}

func (f DataFlags) decimalMark() byte { return map[string]byte{"point": '.', "comma": ','}[f.Decimal] }

func (f DataFlags) indexBase() libsvm.IndexBase {
	return map[string]libsvm.IndexBase{"0": libsvm.ZeroBased, "1": libsvm.OneBased}[f.FirstIndex]
}

// parseImageScale parses ImageScale as a number or a fraction.
func (f DataFlags) parseImageScale() (float64, error) {
	numeratorText, denominatorText, _ := strings.Cut(cmp.Or(f.ImageScale, "1"), "/")
	numerator, err := strconv.ParseFloat(numeratorText, 64)
	denominator, _ := strconv.ParseFloat(cmp.Or(denominatorText, "1"), 64)
	if err != nil || denominator == 0 {
		return 0, diag.New("bad-flag", "--image-scale must be a number or a fraction such as 1/255, got %q", f.ImageScale)
	}
	return numerator / denominator, nil
}

// listImageLayouts returns the layouts that the flags and the expected shape allow, in order of preference.
func (f DataFlags) listImageLayouts(imageShape, expected ndarray.Shape) ([]imageLayout, error) {
	size, err := parseShape(f.ImageSize)
	if err != nil || len(size) > 2 {
		return nil, diag.New("bad-flag", "--image-size must be SIZE or HEIGHT,WIDTH, got %q", f.ImageSize)
	}
	channelCounts := map[string][]int{"rgb": {3}, "bgr": {3}, "gray": {1}}[f.ImageChannels]
	if channelCounts == nil {
		channelCounts = []int{imageShape[2], 4 - imageShape[2]}
	}
	var layouts []imageLayout
	for _, channelsFirst := range []bool{true, false} {
		for _, channels := range channelCounts {
			layout := imageLayout{imageShape[0], imageShape[1], channels, channelsFirst}
			if len(size) > 0 {
				layout.height, layout.width = size[0], size[len(size)-1]
			} else if len(expected) > 2 {
				spatialDims := expected[len(expected)-3:]
				if channelsFirst {
					spatialDims = spatialDims[1:]
				}
				layout.height, layout.width = cmp.Or(max(spatialDims[0], 0), layout.height), cmp.Or(max(spatialDims[1], 0), layout.width)
			}
			layouts = append(layouts, layout)
		}
	}
	return layouts, nil
}
