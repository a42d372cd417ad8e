package transcript

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/a-h/templ"

	"github.com/glassnet/glassnet/notebook/output"
)

const (
	maxSeries = 12
	// maxBuckets exceeds the chart's width in pixels.
	maxBuckets = 600

	chartWidth, chartHeight                  = 520, 190
	plotLeft, plotRight, plotTop, plotBottom = 52, 504, 10, 166
)

type point struct{ x, y float64 }

// bucket summarizes consecutive points by their minimum and maximum, so that downsampling preserves spikes.
type bucket struct{ low, high point }

func (b bucket) merge(other bucket) bucket {
	if other.low.y < b.low.y {
		b.low = other.low
	}
	if other.high.y > b.high.y {
		b.high = other.high
	}
	return b
}

type series struct {
	name       string
	buckets    []bucket
	count      int // of finite points
	bucketSize int // points per full bucket
	last       point
}

type chart struct {
	title            string
	series           []*series
	hasOmittedSeries bool
}

func isFinite(x float64) bool { return !math.IsNaN(x) && !math.IsInf(x, 0) }

func (c *chart) addPoint(p output.Point) {
	i := slices.IndexFunc(c.series, func(s *series) bool { return s.name == p.Series })
	if i < 0 {
		if i = len(c.series); i == maxSeries {
			c.hasOmittedSeries = true
			return
		}
		c.series = append(c.series, &series{name: p.Series, bucketSize: 1})
	}
	c.series[i].addPoint(point{p.X, p.Y})
}

func (s *series) addPoint(p point) {
	if s.last = p; !isFinite(p.x) || !isFinite(p.y) {
		return
	}
	if s.count == maxBuckets*s.bucketSize {
		for i := range maxBuckets / 2 {
			s.buckets[i] = s.buckets[2*i].merge(s.buckets[2*i+1])
		}
		s.buckets, s.bucketSize = s.buckets[:maxBuckets/2], 2*s.bucketSize
	}
	if i := s.count / s.bucketSize; i == len(s.buckets) {
		s.buckets = append(s.buckets, bucket{p, p})
	} else {
		s.buckets[i] = s.buckets[i].merge(bucket{p, p})
	}
	s.count++
}

// axis maps the value range [low, high] to the coordinate range [from, to].
type axis struct{ low, high, from, to float64 }

func newAxis(from, to float64) axis { return axis{math.Inf(1), math.Inf(-1), from, to} }

func (a *axis) includeValue(v float64) { a.low, a.high = min(a.low, v), max(a.high, v) }

func (a axis) formatCoordinate(v float64) string {
	fraction := 0.5
	if extent := a.high/2 - a.low/2; extent > 0 { // halved to avoid overflow
		fraction = (v/2 - a.low/2) / extent
	}
	return strconv.FormatFloat(a.from+fraction*(a.to-a.from), 'f', 1, 64)
}

// computeTicks returns up to six tick values, at multiples of 1, 2 or 5 times a power of ten.
func (a axis) computeTicks() []float64 {
	if a.low > a.high {
		return nil
	}
	minStep := (a.high - a.low) / 5
	step := math.Pow(10, math.Floor(math.Log10(minStep)))
	for _, factor := range []float64{2, 2.5, 2} {
		if step < minStep {
			step *= factor
		}
	}
	var ticks []float64
	for i := range 6 {
		if v := (math.Ceil(a.low/step) + float64(i)) * step; v <= a.high {
			ticks = append(ticks, v)
		}
	}
	if len(ticks) == 0 {
		return []float64{a.low}
	}
	return ticks
}

func (c *chart) render() templ.Component {
	x, y := newAxis(plotLeft, plotRight), newAxis(plotBottom, plotTop)
	for _, s := range c.series {
		for _, b := range s.buckets {
			for _, p := range []point{b.low, b.high} {
				x.includeValue(p.x)
				y.includeValue(p.y)
			}
		}
	}
	return renderChart(c, x, y)
}

func (s *series) formatPath(x, y axis) string {
	var d strings.Builder
	command := "M"
	for _, b := range s.buckets {
		extrema := []point{b.low, b.high}
		if b.high.x < b.low.x {
			slices.Reverse(extrema)
		}
		for _, p := range slices.Compact(extrema) {
			fmt.Fprintf(&d, "%s%s %s", command, x.formatCoordinate(p.x), y.formatCoordinate(p.y))
			command = "L"
		}
	}
	if len(s.buckets) > 0 {
		d.WriteString("h0") // renders a single point as a dot
	}
	return d.String()
}

func formatSeriesClass(i int) string { return fmt.Sprintf("series-%d dash-%d", i%6, i/6) }

// formatNumber formats v with five significant digits, or exactly if v is an integer below 1e9 in magnitude.
func formatNumber(v float64) string {
	if v == math.Trunc(v) && math.Abs(v) < 1e9 {
		return strconv.Itoa(int(v))
	}
	return strconv.FormatFloat(v, 'g', 5, 64)
}
