package workload

import (
	"maps"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/plan"
)

// checkFlagsApply rejects a flag that would have no effect. The input files must have been read.
func (w *Workload) checkFlagsApply() error {
	var hasTable, hasLibSVM, hasImage bool
	for _, in := range w.pendingInputs {
		hasTable, hasLibSVM, hasImage = hasTable || in.Table != nil, hasLibSVM || in.LibSVM != nil, hasImage || in.Image != nil
	}
	const imageInput = "an --input that is a PNG or JPEG file"
	f, isSet := w.flags, func(value string) bool { return value != "" && value != "auto" }
	for _, flag := range []struct {
		name             string
		isGiven, applies bool
		requirement      string
	}{
		{"grad", len(f.Grad) > 0, f.Train, "--train"},
		{"head-grad", len(f.HeadGrad) > 0, f.Train, "--train"},
		{"decimal", isSet(f.Decimal), hasTable, "an --input that is a CSV file"},
		{"first-index", isSet(f.FirstIndex), hasLibSVM, "an --input that is a LibSVM file"},
		{"image-size", isSet(f.ImageSize), hasImage, imageInput},
		{"image-channels", isSet(f.ImageChannels), hasImage, imageInput},
		{"image-scale", isSet(f.ImageScale), hasImage, imageInput},
		{"image-mean", len(f.ImageMean) > 0, hasImage, imageInput},
		{"image-std", len(f.ImageStd) > 0, hasImage, imageInput},
	} {
		if flag.isGiven && !flag.applies {
			return diag.New("bad-flag", "--%s needs %s", flag.name, flag.requirement)
		}
	}
	return nil
}

// checkDimFlags rejects the size of a named dimension if an input's shape overrides it on every axis of that name.
func (w *Workload) checkDimFlags(inferred *plan.Plan) error {
	for _, dim := range slices.Sorted(maps.Keys(w.binding.Shapes)) {
		if w.isVariable[dim] {
			continue
		}
		size, isUsed := w.binding.Shapes[dim][0], false
		var conflict error
		for _, n := range w.Graph.Variables() {
			shape := inferred.Specs.Of(n.Out(0)).Shape
			for axis, name := range n.NamedDims() {
				if name == dim && axis < len(shape) {
					isUsed = isUsed || shape[axis] == size
					conflict = diag.New("shape-mismatch", "--shape %s=%d contradicts %s, which has shape %v for (%s)",
						dim, size, n.Name, shape, diag.FormatList(n.Dims()))
				}
			}
		}
		if !isUsed && conflict != nil {
			return conflict
		}
	}
	return nil
}
