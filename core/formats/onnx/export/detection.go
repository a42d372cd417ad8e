package export

import (
	"math"

	"github.com/glassnet/glassnet/core/ndarray"
)

// takeColumn selects one index of the last axis, and removes the axis.
func (x tensor) takeColumn(index int) tensor {
	return x.c.newTensor(x.c.emitWithAttrs("Gather", []string{x.name, x.c.addIndex(index)}, "axis", -1))
}

func (x tensor) sliceColumns(first, count int) tensor { return x.slice(-1, first, first+count) }

func exportROIAlign(c *call) string {
	size, rois := c.intsAttr("pooled_size"), c.newTensor(c.input(1))
	images := rois.takeColumn(0)
	isPadding := images.less(0)
	transformation := "output_half_pixel"
	if c.boolAttr("aligned") {
		transformation = "half_pixel"
	}
	pooled := c.emitWithAttrs("RoiAlign", []string{c.input(0), rois.sliceColumns(1, 4).name,
		images.replace(isPadding, 0).cast(ndarray.Int64).name},
		"output_height", size[0], "output_width", size[1], "spatial_scale", c.floatAttr("spatial_scale"), "mode", c.stringAttr("mode"),
		"sampling_ratio", max(c.intAttr("sample_ratio"), 0), "coordinate_transformation_mode", transformation)
	return c.newTensor(pooled).replace(isPadding.reshape(-1, 1, 1, 1), 0).name
}

// In the rest of this file, axis 0 of a tensor is the image, and axis 1 is the box.

// selectTopRows returns the rows with the count highest keys, in stable descending order, and which of them are valid.
func selectTopRows(rows, keys, isValid tensor, count int) (topRows, isTopValid tensor) {
	c := rows.c
	outputs := c.emitMulti(2, "TopK", []string{keys.replace(isValid.not(), math.Inf(-1)).name, c.addIntVector(count)})
	topRows = c.newTensor(c.emitWithAttrs("GatherND", []string{rows.name, c.newTensor(outputs[1]).unsqueeze(2).name}, "batch_dims", 1))
	return topRows, c.newTensor(outputs[0]).greater(math.Inf(-1))
}

// suppressOverlaps takes count boxes for each image, in descending score order. It returns a mask of the valid boxes
// whose IoU with every kept higher-scoring box of their class is at most maxOverlap.
func suppressOverlaps(corners, classes, isValid tensor, count int, maxOverlap float64) tensor {
	// ONNX sorts the corners of an inverted box, whereas MXNet treats the box as empty.
	low := corners.sliceColumns(0, 2)
	corners = low.concat(2, low.apply("Max", corners.sliceColumns(2, 2)))
	// ONNX takes a row of scores for each class, and leaves ties unspecified, so the ranks serve as scores.
	classes = classes.replace(isValid.not(), 0)
	isMember := classes.unsqueeze(1).equal(classes.reshape(-1).apply("Unique").reshape(1, -1, 1))
	ranks := corners.coerce(count).apply("Range", 0, -1)
	scores := ranks.replace(isMember.and(isValid.unsqueeze(1)).not(), 0)
	selected := corners.apply("NonMaxSuppression", scores, corners.newIntVector(count),
		corners.coerce(maxOverlap).reshape(1), corners.coerce(0.5).reshape(1))
	indices := selected.sliceColumns(0, 1).concat(1, selected.sliceColumns(2, 1))
	return classes.fill(0).apply("ScatterND", indices, selected.takeColumn(0).cast(classes.dtype()).fill(1)).greater(0)
}

// padRows appends rows of -1 to the count rows of each image, up to total.
func padRows(rows tensor, count, total int) tensor {
	return rows.apply("Pad", rows.newIntVector(0, 0, 0, 0, total-count, 0), -1)
}

// findFloat32Below returns the largest float32 that is less than x, so that "> findFloat32Below(x)" means ">= x".
func findFloat32Below(x float64) float64 {
	rounded := float32(x)
	if float64(rounded) >= x {
		rounded = math.Nextafter32(rounded, float32(math.Inf(-1)))
	}
	return float64(rounded)
}

// findFloat32AtMost returns the largest float32 that is at most x, so that "> findFloat32AtMost(x)" means "> x".
func findFloat32AtMost(x float64) float64 { return findFloat32Below(math.Nextafter(x, math.Inf(1))) }

func convertToCorners(center, size tensor) tensor {
	half := size.mul(0.5)
	return center.sub(half).concat(2, center.add(half))
}

func exportBoxNMS(c *call) string {
	rank := len(c.out.Shape)
	total, width := c.requireKnown(c.out.Shape[rank-2])[0], c.requireKnown(c.out.Shape[rank-1])[0]
	count, first, classIndex := total, c.intAttr("coord_start"), c.intAttr("id_index")
	switch topK := c.intAttr("topk"); {
	case topK == 0 || total == 0:
		return c.input(0)
	case c.floatAttr("overlap_thresh") < 0:
		return c.reject("a negative overlap_thresh")
	case topK > 0:
		count = min(topK, total)
	}
	data := c.newTensor(c.input(0))
	rows := data.reshape(-1, total, width)
	scores := rows.takeColumn(c.intAttr("score_index"))
	isValid := scores.greater(findFloat32AtMost(c.floatAttr("valid_thresh")))
	if background := c.intAttr("background_id"); classIndex >= 0 && background >= 0 {
		isValid = isValid.and(emitTruncate(rows.takeColumn(classIndex)).equal(background).not())
	}
	rows, isValid = selectTopRows(rows, scores, isValid, count)
	classes, corners := rows.takeColumn(0).fill(0), rows.sliceColumns(first, 4)
	if classIndex >= 0 && !c.boolAttr("force_suppress") {
		classes = emitTruncate(rows.takeColumn(classIndex))
	}
	low, high := corners.sliceColumns(0, 2), corners.sliceColumns(2, 2)
	if c.stringAttr("in_format") == "center" {
		corners = convertToCorners(low, high)
	}
	if c.stringAttr("in_format") != c.stringAttr("out_format") {
		converted := corners
		if c.stringAttr("out_format") == "center" {
			converted = low.add(high).mul(0.5).concat(2, high.sub(low))
		}
		rows = rows.sliceColumns(0, first).concat(2, converted, rows.slice(2, first+4, width))
	}
	isKept := suppressOverlaps(corners, classes, isValid, count, min(findFloat32AtMost(c.floatAttr("overlap_thresh")), 1))
	rows, isKept = selectTopRows(rows, classes.fill(0), isKept, count)
	return padRows(rows.replace(isKept.not().unsqueeze(2), -1), count, total).apply("Reshape", data.apply("Shape")).name
}

// decodeBoxes applies SSD's predicted offsets to the anchors, and returns corners.
func decodeBoxes(offsets, anchors tensor) tensor {
	c := offsets.c
	offsets = offsets.mul(c.newTensor(c.addValues(offsets.dtype(), ndarray.Shape{4}, getAttr[[]float64](c, "variances")...)))
	low := anchors.sliceColumns(0, 2)
	size := anchors.sliceColumns(2, 2).sub(low)
	corners := convertToCorners(low.add(size.mul(0.5)).add(offsets.sliceColumns(0, 2).mul(size)),
		offsets.sliceColumns(2, 2).exp().mul(size))
	if c.boolAttr("clip") {
		return corners.apply("Clip", 0, 1)
	}
	return corners
}

func exportMultiBoxDetection(c *call) string {
	classCount, total := c.requireKnown(c.inputShape(0)[1])[0], c.requireKnown(c.inputShape(0)[2])[0]
	if classCount < 2 || total == 0 {
		return c.reject("no anchors, or no class besides the background")
	}
	foreground := c.newTensor(c.input(0)).slice(1, 1, classCount)
	scores := foreground.applyWithAttrs("ReduceMax", "axes", []int{1}, "keepdims", 0)
	classes := foreground.applyWithAttrs("ArgMax", "axis", 1, "keepdims", 0).cast(scores.dtype())
	corners := decodeBoxes(c.newTensor(c.input(1)).reshape(-1, total, 4), c.newTensor(c.input(2)))
	rows := classes.unsqueeze(2).concat(2, scores.unsqueeze(2), corners)
	isValid := scores.greater(max(findFloat32Below(c.floatAttr("threshold")), -1))

	overlap, count := c.floatAttr("nms_threshold"), total
	if overlap <= 0 || overlap > 1 { // no suppression: the rows stay in anchor order
		rows, isValid = selectTopRows(rows, scores.fill(0), isValid, count)
		return rows.replace(isValid.not().unsqueeze(2), -1).name
	}
	if topK := c.intAttr("nms_topk"); topK > 0 {
		count = min(topK, total)
	}
	rows, isValid = selectTopRows(rows, scores, isValid, count)
	classes = rows.takeColumn(0)
	groups := classes
	if c.boolAttr("force_suppress") {
		groups = classes.fill(0)
	}
	isKept := suppressOverlaps(rows.sliceColumns(2, 4), groups, isValid, count, findFloat32Below(overlap))
	rows = classes.replace(isKept.not(), -1).unsqueeze(2).concat(2, rows.sliceColumns(1, 5))
	return padRows(rows.replace(isValid.not().unsqueeze(2), -1), count, total).name
}

// withFloat32 rejects other compute dtypes, which NonMaxSuppression does not accept.
func withFloat32(r rule) rule {
	return withFloats(func(c *call) string {
		if c.computeDType != ndarray.Float32 {
			return c.rejectDType()
		}
		return r(c)
	})
}

func addDetectionRules(table ruleTable) {
	table.define("_contrib_ROIAlign", withFloats(exportROIAlign))
	table.define("_contrib_box_nms", withFloat32(exportBoxNMS))
	table.define("_contrib_MultiBoxDetection", withFloat32(exportMultiBoxDetection))
}
