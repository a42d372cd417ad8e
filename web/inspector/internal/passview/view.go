// Package passview renders the list of passes, and one pass's changes and decisions.
package passview

import (
	"cmp"
	"slices"

	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
	"github.com/glassnet/glassnet/web/inspector/internal/widgets"
)

const allDecisions = "All"

// Filters lists the values of State.Filter.
var Filters = []string{allDecisions, widgets.AppliedLabel, widgets.RejectedLabel}

// State holds the user's choices for the Passes tab.
type State struct {
	// Pass is the name of the selected pass, or "".
	Pass string
	// Filter selects the decisions to list.
	Filter string
}

// NewState returns the initial state.
func NewState() State { return State{Filter: allDecisions} }

// FindDiff returns the diff of the selected pass, or nil if no pass has run. The default is the pass that failed,
// or else the one that added and removed the most nodes, or else the one that applied most and also rejected some.
func (s State) FindDiff(w *model.Network) *model.PassDiff {
	if len(w.Plan.Reports) == 0 {
		return nil
	}
	diffs := w.PassDiffs()
	if i := slices.Index(w.PassNames(), s.Pass); i >= 0 {
		return diffs[i]
	}
	if w.PlanError != nil {
		return diffs[len(diffs)-1]
	}
	return slices.MaxFunc(diffs, func(a, b *model.PassDiff) int {
		return cmp.Or(
			len(a.Added)+len(a.Removed)-len(b.Added)-len(b.Removed),
			a.AppliedCount*min(a.RejectedCount(), 1)-b.AppliedCount*min(b.RejectedCount(), 1),
		)
	})
}

// View renders the passes of one network.
type View struct {
	widgets.Context
	State State
}

func filterDecisions(d *model.PassDiff, filter string) []plan.Reason {
	if filter == allDecisions {
		return d.Report.Reasons
	}
	return d.FilterReasons(filter == widgets.AppliedLabel)
}
