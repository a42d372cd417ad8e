// Package metricview renders a plan's headline metrics, and their change from another plan.
package metricview

import (
	"fmt"
	"strconv"
	"time"

	"github.com/glassnet/glassnet/web/inspector/internal/format"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
)

const (
	// Two timings count as equal if they differ by less than 1/timingNoiseDivisor.
	timingNoiseDivisor = 30
	// A plan is timed again automatically only if the previous step took less than maxAutoMeasureTime.
	maxAutoMeasureTime = 250 * time.Millisecond
	unknownAmount      = -1
)

// metric is a number about a plan, for which lower is better.
type metric struct {
	id, label, doc string
	// getAmount takes a network whose plan is complete.
	getAmount    func(*model.Network) int
	formatAmount func(int) string
}

var metrics = []metric{
	{
		"arena", "Arena", "The memory that a step needs beyond inputs, weights and their gradients.",
		func(w *model.Network) int { return w.Plan.Bytes.Arena }, format.Size,
	},
	{
		"bound", "Lower bound", "The peak of live bytes in the arena. No placement can need less.",
		func(w *model.Network) int { return w.Plan.Bytes.LowerBound }, format.Size,
	},
	{
		"total", "Total memory", "The arena, the inputs, the weights and their gradients.",
		func(w *model.Network) int { return w.Plan.Bytes.Total }, format.Size,
	},
	{
		"flops", "FLOPs", "Floating-point operations in one step, counted for the textbook algorithms.",
		func(w *model.Network) int { return w.Plan.FLOPs }, format.FLOPs,
	},
	{"time", "Time", "The median step time, on seeded values.", getStepNanoseconds, format.Nanoseconds},
	{
		"fallbacks", "Fallbacks", "Operators of this plan that run on dense copies of sparse arrays.",
		func(w *model.Network) int { return len(w.Plan.Fallbacks) }, strconv.Itoa,
	},
}

func getStepNanoseconds(w *model.Network) int {
	if w.Measurement == nil {
		return unknownAmount
	}
	return int(w.Measurement.Duration)
}

// evaluate returns the metric of w, which may be nil, or unknownAmount.
func (m metric) evaluate(w *model.Network) int {
	if w == nil || !w.IsComplete {
		return unknownAmount
	}
	return m.getAmount(w)
}

func (m metric) formatValue(w *model.Network) string {
	if amount := m.evaluate(w); amount >= 0 {
		return m.formatAmount(amount)
	}
	return format.Missing
}

// computeDelta returns the change from baseline to current, which is 0 within timing noise.
func (m metric) computeDelta(baseline, current *model.Network) (delta int, isKnown bool) {
	before, after := m.evaluate(baseline), m.evaluate(current)
	if m.id == "time" && max(after-before, before-after) < before/timingNoiseDivisor {
		before = after
	}
	return after - before, before >= 0 && after >= 0
}

func (m metric) formatChangeTooltip(baseline, current *model.Network) string {
	if m.evaluate(baseline) <= 0 {
		return "was " + m.formatValue(baseline)
	}
	return fmt.Sprintf("was %s (%+.1f%%)", m.formatValue(baseline), 100*(format.Ratio(m.evaluate(current), m.evaluate(baseline))-1))
}

// shouldAutoMeasure reports whether baseline was timed, and timing current is expected to be similarly fast.
func shouldAutoMeasure(baseline, current *model.Network) bool {
	return baseline != nil && baseline.Measurement != nil && baseline.Measurement.Duration < maxAutoMeasureTime &&
		!current.MeasurementRequested && current.Plan.FLOPs <= 2*baseline.Plan.FLOPs
}
