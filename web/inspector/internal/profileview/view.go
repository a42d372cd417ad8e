// Package profileview renders a measurement as a timeline, as tables and as a Chrome trace, and compares two engines.
package profileview

import (
	"cmp"
	"fmt"
	"slices"
	"time"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/web/inspector/internal/format"
	"github.com/glassnet/glassnet/web/inspector/internal/measure"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
	"github.com/glassnet/glassnet/web/inspector/internal/widgets"
)

// maxTimelineSpans bounds the operators, and separately the segments, on the timeline. The longest are drawn.
const maxTimelineSpans = 1500

// View renders the Profile tab.
type View struct {
	widgets.Context
	// Engines is nil unless a comparison of the two engines has been started.
	Engines *measure.EngineComparison
}

// segmentSpan is one run of a bulk segment.
type segmentSpan struct {
	segment, thread, operatorCount int
	start, duration                time.Duration
}

// listSegmentSpans merges the consecutive spans of each segment, and returns the longest first.
func listSegmentSpans(spans []executor.Span) []segmentSpan {
	var segments []segmentSpan
	for _, span := range spans {
		if len(segments) == 0 || segments[len(segments)-1].segment != span.Segment {
			segments = append(segments, segmentSpan{segment: span.Segment, thread: span.Thread, start: span.Start})
		}
		last := &segments[len(segments)-1]
		last.operatorCount, last.duration = last.operatorCount+1, span.Start+span.Duration-last.start
	}
	slices.SortStableFunc(segments, func(a, b segmentSpan) int { return cmp.Compare(b.duration, a.duration) })
	return segments
}

func sortLongestFirst(spans []executor.Span) []executor.Span {
	return slices.SortedStableFunc(slices.Values(spans), func(a, b executor.Span) int { return cmp.Compare(b.Duration, a.Duration) })
}

// listTimeTicks returns the multiples of a round interval below total.
func listTimeTicks(total time.Duration) []time.Duration {
	interval := time.Duration(1)
	for i := 0; interval*6 < total; i++ {
		interval = interval * []time.Duration{4, 5, 4}[i%3] / 2 // 1, 2, 5, 10
	}
	var ticks []time.Duration
	for tick := time.Duration(0); tick < total-interval/2; tick += interval {
		ticks = append(ticks, tick)
	}
	return ticks
}

func formatTimeTick(tick time.Duration) string {
	if tick == 0 {
		return "0"
	}
	return format.Duration(tick)
}

// formatGFLOPS formats a rate in GFLOP/s, which equals FLOPs per nanosecond.
func formatGFLOPS(flops int, elapsed time.Duration) string {
	if flops == 0 || elapsed == 0 {
		return format.Missing
	}
	return fmt.Sprintf("%.1f", float64(flops)/float64(elapsed))
}

func describeStatistic(m *model.Measurement) string {
	switch {
	case m.RunCount == 1:
		return "in one run"
	case m.IsMean:
		return fmt.Sprintf("the mean of %d runs", m.RunCount)
	}
	return fmt.Sprintf("the median of %d runs", m.RunCount)
}
