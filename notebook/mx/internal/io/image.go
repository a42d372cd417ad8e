package io

import (
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats"
	"github.com/glassnet/glassnet/core/formats/image"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/resample"
	"github.com/glassnet/glassnet/notebook/files"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/nd"
	"github.com/glassnet/glassnet/notebook/mx/internal/np"
	"github.com/glassnet/glassnet/notebook/python"
)

func (ns *Namespace) newImageModule() *python.Module {
	return python.NewModule("mx.image", "Images, as arrays of shape (height, width, channels).").
		AddFunction("imread(filename, flag=1, to_rgb=True)",
			"Reads a PNG or JPEG file as uint8: in color, or grayscale if flag is 0.", ns.readImage).
		AddFunction("imresize(src, w, h, interp=1)", "Resizes: interp is 0 for nearest, 1 for bilinear, 2 for bicubic, 3 for area.", ns.resizeImage).
		AddFunction("resize_short(src, size, interp=2)", "Resizes so that the shorter side has length size.", ns.resizeShorterSide).
		AddFunction("center_crop(src, size, interp=2)",
			"Crops the center to size (w, h). Returns the crop and its (x, y, w, h).", ns.cropCenter).
		AddFunction("color_normalize(src, mean, std=None)", "Returns (src - mean) / std, as float32.", ns.normalizeColors)
}

func (ns *Namespace) readImage(name string, flag int, rgb bool) (*nd.Array, error) {
	data, err := files.Read(ns.env.Files, name, func(f files.File) (formats.Data, error) { return formats.ReadData(name, f, f.Size(), 0) })
	if err != nil {
		return nil, err
	}
	if data.Image == nil {
		return nil, diag.New("bad-file", "%s is not a PNG or JPEG file", name)
	}
	return ns.nd.Wrap(image.ConvertChannels(data.Image, map[bool]int{true: 1, false: 3}[flag == 0], !rgb)), nil
}

func (ns *Namespace) resizeImage(src np.ArrayLike, width, height, interpolation int) (*nd.Array, error) {
	if interpolation < 0 || interpolation > int(resample.Area) {
		return nil, diag.New(python.ValueError, "interp must be from 0 to 3, got %d", interpolation)
	}
	pixels, err := src.ToDense(src.Data.DType())
	if err == nil {
		pixels, err = image.Resize(pixels, height, width, resample.Filter(interpolation))
	}
	if err != nil {
		return nil, err
	}
	return ns.nd.Wrap(pixels), nil
}

func getImageSize(src np.ArrayLike) (height, width int, err error) {
	shape := src.Data.Shape()
	if len(shape) != 3 || shape.Size() == 0 {
		return 0, 0, diag.New("shape-mismatch", "src must be an image of shape (height, width, channels), got %v", shape)
	}
	return shape[0], shape[1], nil
}

func (ns *Namespace) resizeShorterSide(src np.ArrayLike, size, interpolation int) (*nd.Array, error) {
	height, width, err := getImageSize(src)
	if err != nil {
		return nil, err
	}
	size = min(size, image.MaxSide+1)
	return ns.resizeImage(src, width*size/min(height, width), height*size/min(height, width), interpolation)
}

// cropCenter crops the largest centered region with size's aspect ratio that fits, up to size, and resizes it to size.
func (ns *Namespace) cropCenter(src np.ArrayLike, size base.Dims, interpolation int) (*nd.Array, python.Value, error) {
	height, width, err := getImageSize(src)
	if err == nil && (len(size) != 2 || slices.Min(size) < 1) {
		err = diag.New(python.ValueError, "size must be a positive (width, height), got %v", ndarray.Shape(size))
	}
	if err != nil {
		return nil, nil, err
	}
	scale := min(1, float64(width)/float64(size[0]), float64(height)/float64(size[1]))
	w, h := max(int(float64(size[0])*scale), 1), max(int(float64(size[1])*scale), 1)
	x, y := (width-w)/2, (height-h)/2
	bounds := map[string]string{"begin": ndarray.Shape{y, x}.String(), "end": ndarray.Shape{y + h, x + w}.String()}
	region, err := ns.env.InvokeByName("slice", bounds, nil, src.Data)
	if err != nil {
		return nil, nil, err
	}
	cropped, err := ns.resizeImage(np.NewArrayLike(ns.nd.Wrap(region)), size[0], size[1], interpolation)
	return cropped, base.NewShapeTuple(ndarray.Shape{x, y, w, h}), err
}

func (ns *Namespace) normalizeColors(src, mean, std np.ArrayLike) (*nd.Array, error) {
	result, err := src.ToDense(ndarray.Float32)
	for i, operand := range []np.ArrayLike{mean, std} {
		if err != nil || operand.Handle == nil {
			continue
		}
		var values *ndarray.Array
		if values, err = operand.ToDense(ndarray.Float32); err == nil {
			result, err = ns.env.InvokeByName([]string{"broadcast_sub", "broadcast_div"}[i], nil, nil, result, values)
		}
	}
	if err != nil {
		return nil, err
	}
	return ns.nd.Wrap(result), nil
}
