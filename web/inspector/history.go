package inspector

import (
	"github.com/glassnet/glassnet/web/inspector/internal/analysis"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
)

// history tracks the networks that have been shown, to select the baseline of the metrics.
type history struct {
	// current is never nil.
	current *model.Network
	// baseline is the complete plan before the last change, or nil.
	baseline                   *model.Network
	lastNonEmpty, lastComplete *model.Network
	// generation increases for each unrelated network. The page then resets its camera.
	generation int
}

func (h *history) startGeneration() {
	h.generation++
	h.baseline, h.lastComplete = nil, nil
}

// recordCurrent adds current, which is not empty, and reports whether it is a complete plan that differs from the last.
func (h *history) recordCurrent() (isNewPlan bool) {
	last, next := h.lastComplete, h.current
	if h.lastNonEmpty = next; !next.IsComplete {
		return false
	}
	h.lastComplete = next
	if last != nil && next.HasSamePlan(last) {
		next.SetMeasurement(last.Measurement)
		next.MeasurementRequested = last.MeasurementRequested
		return false
	}
	if last == nil || !isSameChange(last, next) {
		h.baseline = last
	}
	return true
}

// isSameChange reports whether next continues the change that produced last, so that the baseline stays:
// next replaces a draft, or the user is dragging the budget slider.
func isSameChange(last, next *model.Network) bool {
	return last.Plan.Options.Quick && analysis.HasSameInputs(analysis.ExactSearch, last, next) ||
		last.Plan.Settings.Budget > 0 && next.Plan.Settings.Budget > 0 && analysis.HasSameInputs(analysis.TradeOff, last, next)
}
