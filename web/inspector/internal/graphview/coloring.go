package graphview

import (
	"fmt"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/dispatch"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/web/inspector/internal/format"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
	"github.com/glassnet/glassnet/web/inspector/internal/widgets"
)

// The values of State.Coloring.
const (
	ByOperator = "operator"
	ByMemory   = "memory"
	ByTime     = "time"
	ByBuffer   = "buffer"
	ByDispatch = "dispatch"
)

// Colorings lists the values of State.Coloring, the default first.
var Colorings = []string{ByOperator, ByMemory, ByTime, ByBuffer, ByDispatch}

// applyColoring sets the items' colors and badges, and the legend. A coloring whose data is missing acts as ByOperator.
func (sc *Scene) applyColoring(coloring string) {
	switch w := sc.source.Network; {
	case sc.source.PassDiff != nil:
		sc.colorByPassDiff(sc.source.PassDiff)
	case coloring == ByMemory && w.IsComplete:
		sc.colorAsHeatMap(w.SumOutputBytes, format.Size)
	case coloring == ByTime && w.Measurement != nil:
		sc.colorAsHeatMap(func(n *graph.Node) int { return int(w.NodeDuration(n)) }, format.Nanoseconds)
	case coloring == ByBuffer && w.IsComplete:
		sc.colorByBuffer()
	case coloring == ByDispatch && w.IsComplete:
		sc.colorByDispatch()
	default:
		sc.colorByOperator()
	}
	for _, it := range sc.Items {
		sc.addStatusBadge(it)
	}
}

func (sc *Scene) colorByOperator() {
	for _, it := range sc.Items {
		if it.node != nil {
			it.color = widgets.ChooseOperatorColor(it.node)
		} else {
			it.color = widgets.Gray
		}
	}
}

// colorAsHeatMap uses one shade for each halving of the maximum amount.
func (sc *Scene) colorAsHeatMap(getAmount func(*graph.Node) int, formatAmount func(int) string) {
	const shadeCount = 5
	amounts, maxAmount := make([]int, len(sc.Items)), 0
	for i, it := range sc.Items {
		for _, n := range sc.ListNodes(it) {
			amounts[i] += getAmount(n)
		}
		if !it.IsOpen {
			maxAmount = max(maxAmount, amounts[i])
		}
	}
	getLowerBound := func(shade int) int { return maxAmount >> (shadeCount - shade) }
	for shade := range shadeCount {
		color := widgets.Color(fmt.Sprint("heat", shade))
		sc.legend = append(sc.legend, widgets.LegendEntry{Color: color, Label: "≤ " + formatAmount(getLowerBound(shade+1))})
	}
	for i, it := range sc.Items {
		shade := shadeCount - 1
		for shade > 0 && amounts[i] <= getLowerBound(shade) {
			shade--
		}
		if amounts[i] > 0 {
			it.color, it.badge = sc.legend[shade].Color, formatAmount(amounts[i])
		}
	}
}

func (sc *Scene) colorByBuffer() {
	colors := []widgets.Color{widgets.Blue, widgets.Orange, widgets.Green, widgets.Purple, widgets.Yellow, widgets.Sky, widgets.Red}
	for _, it := range sc.Items {
		if it.node == nil {
			continue
		}
		if step := sc.source.Network.FindStep(it.node); step != nil && len(step.Out) > 0 && step.Out[0].LiveRange != nil {
			it.color, it.badge = colors[step.Out[0].LiveRange.Buffer.ID%len(colors)], step.Out[0].DescribeAllocation()
		}
	}
	sc.legend = []widgets.LegendEntry{{Label: "folded, or not in the arena"}}
}

func (sc *Scene) colorByDispatch() {
	sc.legend = []widgets.LegendEntry{
		graph.DenseDispatch:    {Color: widgets.Gray, Label: graph.DenseDispatch.String()},
		graph.SparseDispatch:   {Color: widgets.Green, Label: graph.SparseDispatch.String()},
		graph.FallbackDispatch: {Color: widgets.Red, Label: graph.FallbackDispatch.String()},
	}
	for _, it := range sc.Items {
		maxMode := graph.DenseDispatch
		for _, n := range sc.ListNodes(it) {
			if step := sc.source.Network.FindStep(n); step != nil && step.Runs() {
				maxMode = max(maxMode, step.Dispatch)
				it.color = sc.legend[maxMode].Color
			}
		}
	}
}

// colorByPassDiff applies the kinds of change in increasing priority, so the last one that affects an item wins.
func (sc *Scene) colorByPassDiff(d *model.PassDiff) {
	getNode := func(r plan.Reason) *graph.Node { return r.Node }
	for _, change := range []struct {
		color widgets.Color
		label string
		nodes []*graph.Node
	}{
		{widgets.Orange, "rejected", sliceutil.Map(d.FilterReasons(false), getNode)},
		{widgets.Blue, "applied", sliceutil.Map(d.FilterReasons(true), getNode)},
		{widgets.Purple, "rewired", d.Rewired},
		{widgets.Green, "added", d.Added},
	} {
		counts := map[*Item]int{}
		for _, n := range change.nodes {
			if _, isDrawn := sc.outline.Indices[n.ID]; isDrawn || n.IsVariable() && sc.outline.Representatives[n.ID] != nil {
				counts[sc.FindNodeItem(n)]++
			}
		}
		for it, count := range counts {
			if it.color, it.badge = change.color, change.label; it.Scope != nil {
				it.badge = fmt.Sprint(count, " ", change.label)
			}
		}
		if len(counts) > 0 {
			sc.legend, sc.focusColor = append(sc.legend, widgets.LegendEntry{Color: change.color, Label: change.label}), change.color
		}
	}
}

// addStatusBadge marks errors and fallbacks, which replace the coloring's badge, and then the kinds of node that do not.
func (sc *Scene) addStatusBadge(it *Item) {
	w := sc.source.Network
	fallbackCount, convertsLayout := 0, false
	for _, n := range sc.ListNodes(it) {
		if w.HasErrorAt(n) {
			if it.badge, it.hasWarning = "error", true; model.IsUnknown(n) {
				it.badge = "unknown"
			}
			return
		}
		if step := w.FindStep(n); step != nil && step.Compiled != nil {
			if step.Dispatch == graph.FallbackDispatch {
				fallbackCount++
			}
			convertsLayout = convertsLayout || step.Compiled.BytesFor(dispatch.ForLayout) > 0
		}
	}
	switch {
	case fallbackCount == 1:
		it.badge, it.hasWarning = "fallback", true
	case fallbackCount > 1:
		it.badge, it.hasWarning = diag.FormatCount(fallbackCount, "fallback"), true
	case it.badge != "" || it.Scope != nil:
	case it.node != nil && w.IsRecomputation(it.node):
		it.badge = "recomputed"
	case convertsLayout:
		it.badge = "converts"
	case it.isFused():
		it.badge = "fused"
	}
}
