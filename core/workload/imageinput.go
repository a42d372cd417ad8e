package workload

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats/image"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/resample"
)

// imageLayout is the size and axis order of a model's image input.
type imageLayout struct {
	height, width, channels int
	channelsFirst           bool
}

func (l imageLayout) shape(rank int) ndarray.Shape {
	switch {
	case rank == 2:
		return ndarray.Shape{1, l.channels * l.height * l.width}
	case l.channelsFirst:
		return ndarray.Shape{1, l.channels, l.height, l.width}[4-rank:]
	}
	return ndarray.Shape{1, l.height, l.width, l.channels}[4-rank:]
}

func (w *Workload) preprocessImage(in pendingInput, expected ndarray.Shape) (*ndarray.Array, error) {
	pixels, rank := in.Image, 4
	layouts, err := w.flags.listImageLayouts(pixels.Shape(), expected)
	scale, scaleErr := w.flags.parseImageScale()
	if err := cmp.Or(err, scaleErr); err != nil {
		return nil, err
	}
	if len(expected) == 2 || len(expected) == 3 {
		rank = len(expected)
	}
	index := slices.IndexFunc(layouts, func(layout imageLayout) bool {
		_, isCompatible := expected.Merge(layout.shape(rank))
		return isCompatible && w.acceptsShape(in.name, layout.shape(rank))
	})
	if index < 0 && !w.hasUnknownOperators() {
		return nil, diag.New("shape-mismatch", "the model does not accept the image as %s with shape %v",
			in.name, layouts[0].shape(rank)).WithHint("pass the model's input size, such as --image-size 224,224")
	}
	layout := layouts[max(index, 0)]
	pixels = image.ConvertChannels(pixels, layout.channels, w.flags.ImageChannels == "bgr")
	if pixels, err = image.Resize(pixels, layout.height, layout.width, resample.Antialiased); err != nil {
		return nil, err
	}
	if pixels, err = image.Normalize(pixels, scale, w.flags.ImageMean, w.flags.ImageStd, layout.channelsFirst); err != nil {
		return nil, err
	}
	note := fmt.Sprintf("the %d×%d image is converted to %s with shape %v", in.Image.Shape()[1], in.Image.Shape()[0], in.name,
		layout.shape(rank))
	if w.flags.ImageScale == "" && len(w.flags.ImageMean)+len(w.flags.ImageStd) == 0 {
		note += ", with values from 0 to 255; see --image-scale, --image-mean and --image-std"
	}
	w.addInputNotes(in, note)
	return pixels.Reshape(layout.shape(rank))
}
