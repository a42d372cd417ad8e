// Package budgetview renders the trade-off between memory and recomputation time, with a slider for the budget.
package budgetview

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/internal/intmath"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/web/inspector/internal/action"
	"github.com/glassnet/glassnet/web/inspector/internal/analysis"
	"github.com/glassnet/glassnet/web/inspector/internal/format"
)

// The slider has between minSliderPositions and twice as many positions.
const minSliderPositions = 40

// Curve holds the trade-off points, and the scale that the plot and the slider share.
type Curve struct {
	// A slider position p in [MinPosition, MaxPosition) is a budget of p*BytesPerPosition. MaxPosition is no budget.
	BytesPerPosition, MinPosition, MaxPosition int

	points []passes.TradeOffPoint
	// maxRelativeTime is the top of the plot, as a multiple of the time without a budget.
	maxRelativeTime float64
}

// NewCurve takes at least one point, in order of decreasing arena size.
func NewCurve(points []passes.TradeOffPoint) Curve {
	maxArena, minArena := points[0].Arena, points[len(points)-1].Arena
	c := Curve{points: points, BytesPerPosition: 1, maxRelativeTime: 1.1}
	for 2*c.BytesPerPosition*minSliderPositions <= maxArena-minArena {
		c.BytesPerPosition *= 2
	}
	c.MinPosition = intmath.CeilDiv(minArena, c.BytesPerPosition)
	c.MaxPosition = max(intmath.CeilDiv(maxArena, c.BytesPerPosition), c.MinPosition+1)
	for _, p := range points {
		c.maxRelativeTime = max(c.maxRelativeTime, 1+1.1*(p.Time-1))
	}
	return c
}

// ParseSliderPosition returns the budget at a position, in bytes, or 0 for no budget. tradeOff may be nil.
func ParseSliderPosition(tradeOff *analysis.Result, text string) (int, error) {
	position, err := strconv.Atoi(text)
	if err != nil || tradeOff == nil || tradeOff.Err != nil {
		return 0, action.Errorf("the budget slider has no position %q", format.ShortenName(text))
	}
	c := NewCurve(tradeOff.TradeOffPoints)
	if position >= c.MaxPosition {
		return 0, nil
	}
	return max(position, c.MinPosition) * c.BytesPerPosition, nil
}

func (c Curve) findSliderPosition(budget int) int {
	if budget == 0 {
		return c.MaxPosition
	}
	return min(max(budget/c.BytesPerPosition, c.MinPosition), c.MaxPosition)
}

// scaleX and scaleY return fractions of the plot's width and height.
func (c Curve) scaleX(arenaBytes int) float64 {
	fraction := format.Ratio(arenaBytes-c.MinPosition*c.BytesPerPosition, (c.MaxPosition-c.MinPosition)*c.BytesPerPosition)
	return min(max(fraction, 0), 1)
}

func (c Curve) scaleY(relativeTime float64) float64 {
	return min(1-(relativeTime-1)/(c.maxRelativeTime-1), 1)
}

// formatPolyline returns the points in a box of 100 by 100.
func (c Curve) formatPolyline() string {
	return strings.Join(sliceutil.Map(c.points, func(p passes.TradeOffPoint) string {
		return format.Pixels(100*c.scaleX(p.Arena)) + "," + format.Pixels(100*c.scaleY(p.Time))
	}), " ")
}

// listTimeTicks returns relative times from 1 to maxRelativeTime, at a round interval.
func (c Curve) listTimeTicks() []float64 {
	intervals := []float64{0.02, 0.05, 0.1, 0.2, 0.5, 1, math.Ceil(c.maxRelativeTime / 5)}
	interval := intervals[slices.IndexFunc(intervals, func(interval float64) bool { return 1+5*interval >= c.maxRelativeTime })]
	var ticks []float64
	for tick := 1.0; tick <= c.maxRelativeTime; tick += interval {
		ticks = append(ticks, tick)
	}
	return ticks
}

func formatOverhead(relativeTime float64) string { return fmt.Sprintf("%+.0f%%", 100*(relativeTime-1)) }
