package memoryview

import (
	"github.com/glassnet/glassnet/web/inspector/internal/model"
	"github.com/glassnet/glassnet/web/inspector/internal/widgets"
)

// category is one component of a plan's total memory. offset is the sum of the preceding categories.
type category struct {
	color         widgets.Color
	label, doc    string
	offset, bytes int
}

// listCategories omits empty categories.
func listCategories(w *model.Network) []category {
	var categories []category
	offset := 0
	addCategory := func(color widgets.Color, label, doc string, size int) {
		if size > 0 {
			categories = append(categories, category{color, label, doc, offset, size})
		}
		offset += size
	}
	b := w.Plan.Bytes
	addCategory(widgets.Blue, "Activations", "Operators' outputs, forward and backward", b.Intermediate)
	addCategory(widgets.Gray, "Workspace", "The part of the arena that only kernels' temp space needs", b.Arena-b.Intermediate)
	addCategory(widgets.Sky, "Inputs", "The variables that have a box in the graph", w.InputBytes())
	addCategory(widgets.Green, "Weights", "Including auxiliary states and labels", b.Variables-w.InputBytes())
	addCategory(widgets.Purple, "Packed weights", "Computed from the weights once, and cached", b.Packed)
	addCategory(widgets.Orange, "Weights' gradients", "Gradient arrays and head gradients", b.Gradients)
	addCategory(widgets.Yellow, "Optimizer", "The optimizer's state for each weight", b.Optimizer)
	return categories
}
