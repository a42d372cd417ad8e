// Package detailsview renders the panel of the selected node or scope.
package detailsview

import (
	"slices"
	"time"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/web/inspector/internal/format"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
	"github.com/glassnet/glassnet/web/inspector/internal/widgets"
)

// View renders the details of one selection.
type View struct {
	widgets.Context
	Selection model.Selection
}

// listOutputs returns the outputs of n, the selected one first.
func (v View) listOutputs(n *graph.Node) []graph.Value {
	outputs := n.Outs()
	if selected := v.Selection.Output; selected < len(outputs) {
		outputs = slices.Insert(slices.Delete(outputs, selected, selected+1), 0, n.Out(selected))
	}
	return sliceutil.Take(outputs, widgets.MaxPanelEntries)
}

// findFallback returns the plan's first fallback at the node with a name, or nil.
func findFallback(p *plan.Plan, nodeName string) *plan.Fallback {
	if i := slices.IndexFunc(p.Fallbacks, func(f plan.Fallback) bool { return f.Node == nodeName }); i >= 0 {
		return &p.Fallbacks[i]
	}
	return nil
}

func formatOperator(n *graph.Node) string {
	if model.IsFused(n) {
		return format.ShortenName(model.FormatTitle(n))
	}
	return format.ShortenName(model.FormatOperatorName(n))
}

// scopeTotals is the sum over the nodes of a scope.
type scopeTotals struct {
	outputBytes, flops int
	duration           time.Duration
	operatorCounts     map[string]int
}

func sumNodes(w *model.Network, nodes []*graph.Node) scopeTotals {
	totals := scopeTotals{operatorCounts: map[string]int{}}
	for _, n := range nodes {
		totals.operatorCounts[model.FormatTitle(n)]++
		if step := w.FindStep(n); step != nil {
			totals.outputBytes += w.SumOutputBytes(n)
			totals.flops += step.FLOPs
			totals.duration += w.NodeDuration(n)
		}
	}
	return totals
}
