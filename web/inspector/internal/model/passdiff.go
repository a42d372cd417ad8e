package model

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// PassDiff is one pass's change to the graph. Nodes are matched by ID, which rewiring preserves.
type PassDiff struct {
	Report                  *plan.Report
	Added, Removed, Rewired []*graph.Node
	AppliedCount            int
	// AddsOnlyBackward is set if Added is not empty, and has no node of the forward pass.
	AddsOnlyBackward bool
}

// RejectedCount returns the number of decisions that were not applied.
func (d *PassDiff) RejectedCount() int { return len(d.Report.Reasons) - d.AppliedCount }

// FilterReasons returns the decisions whose Applied field equals applied.
func (d *PassDiff) FilterReasons(applied bool) []plan.Reason {
	return slices.DeleteFunc(slices.Clone(d.Report.Reasons), func(r plan.Reason) bool { return r.Applied != applied })
}

func (w *Network) diffPasses() []*PassDiff {
	var diffs []*PassDiff
	before := w.Plan.Source
	for i := range w.Plan.Reports {
		d := &PassDiff{Report: &w.Plan.Reports[i]}
		for _, reason := range d.Report.Reasons {
			if reason.Applied {
				d.AppliedCount++
			}
		}
		if after := d.Report.Graph; after != before {
			d.compareGraphs(before, after)
			d.AddsOnlyBackward, before = len(d.Added) > 0 && !slices.ContainsFunc(d.Added, w.isForwardNode), after
		}
		diffs = append(diffs, d)
	}
	return diffs
}

// isForwardNode assumes that a node without a step is backward if any gradient is requested.
func (w *Network) isForwardNode(n *graph.Node) bool {
	if step := w.FindStep(n); step != nil {
		return step.Index < w.Plan.ForwardSteps && !n.IsVariable()
	}
	return len(w.Plan.Options.Grads) == 0
}

func (d *PassDiff) compareGraphs(before, after *graph.Graph) {
	unmatched := make(map[graph.NodeID]*graph.Node, len(before.Nodes))
	for _, n := range before.Nodes {
		unmatched[n.ID] = n
	}
	isSameValue := func(a, b graph.Value) bool { return a.Node.ID == b.Node.ID && a.Index == b.Index }
	for _, n := range after.Nodes {
		if original := unmatched[n.ID]; original == nil {
			d.Added = append(d.Added, n)
		} else if !slices.EqualFunc(original.Inputs, n.Inputs, isSameValue) {
			d.Rewired = append(d.Rewired, n)
		}
		delete(unmatched, n.ID)
	}
	d.Removed = slices.DeleteFunc(slices.Clone(before.Nodes), func(n *graph.Node) bool { return unmatched[n.ID] == nil })
}

// PassNames returns the name of the pass of each of the plan's reports.
func (w *Network) PassNames() []string {
	return sliceutil.Map(w.Plan.Reports, func(r plan.Report) string { return r.Pass })
}

// FindReport returns the report of a pass, or nil.
func (w *Network) FindReport(passName string) *plan.Report {
	if i := slices.Index(w.PassNames(), passName); i >= 0 {
		return &w.Plan.Reports[i]
	}
	return nil
}

// PassReason is a decision with the name of the pass that made it.
type PassReason struct {
	Pass string
	plan.Reason
}

func (w *Network) indexReasons() map[string][]PassReason {
	byKey := map[string][]PassReason{}
	for _, report := range w.Plan.Reports {
		for _, reason := range report.Reasons {
			key := w.Key(reason.Node)
			byKey[key] = append(byKey[key], PassReason{report.Pass, reason})
		}
	}
	return byKey
}
