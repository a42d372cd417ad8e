package bufferassign

import (
	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes/internal/report"
	"github.com/glassnet/glassnet/core/plan"
)

// BuildLiveRanges groups the arena's values into live ranges. If the pass is disabled, each value has its own.
// auxiliaryStates holds the variables that an operator mutates.
func (a *Assigner) BuildLiveRanges(auxiliaryStates map[graph.NodeID]bool, log *report.Recorder) {
	pendingReads := map[*plan.LiveRange]int{}
	for _, step := range a.plan.Steps {
		if step.Node.IsVariable() {
			continue
		}
		switch {
		case !log.Ran:
		case a.canAliasInput(step, auxiliaryStates):
			step.Out[0].Allocation, step.Skipped, step.Hoisted = plan.Aliased, true, false
			log.RecordApplied(step.Node, "%s is a view of %s, so it needs no memory and no kernel", step.Out[0].Name(), step.In[0].Name())
		default:
			a.overwriteInputs(step, pendingReads, log)
		}
		for _, v := range step.Out {
			if v.Allocation == plan.InArena && v.LiveRange == nil {
				v.LiveRange = &plan.LiveRange{Values: []*plan.Value{v}}
				a.liveRanges, pendingReads[v.LiveRange] = append(a.liveRanges, v.LiveRange), v.UseCount()
			}
			if a.unsplitValues[v] && v.LiveRange != nil {
				a.unsplitRanges[v.LiveRange] = true
			}
		}
		for i, v := range step.In {
			if v.LiveRange != nil && !step.Node.UsesOnlySpec(i) {
				pendingReads[v.LiveRange]--
			}
		}
	}
	log.SetSummary("%s computed in place", diag.FormatCount(log.AppliedCount(), "value"))
}

// canAliasInput reports whether the output of step can be a view of an input outside the arena.
func (a *Assigner) canAliasInput(step *plan.Step, auxiliaryStates map[graph.NodeID]bool) bool {
	if a.plan.Settings.CopyReshapedVariables || !IsIdentity(step) {
		return false
	}
	in, out := step.In[0], step.Out[0]
	return in.PersistsBetweenRuns() && IsViewCandidate(step, a.plan.HeadGrads) && !auxiliaryStates[in.Node.ID] &&
		(out.Allocation == plan.InArena || out.Allocation == plan.Persistent) &&
		in.Spec.Storage == ndarray.Dense && in.Spec.Layout == out.Spec.Layout
}

func (a *Assigner) overwriteInputs(step *plan.Step, pendingReads map[*plan.LiveRange]int, log *report.Recorder) {
	MatchAliases(step.Node.Aliases(), len(step.In), len(step.Out), func(alias graph.Alias) bool {
		in, out := step.In[alias.In], step.Out[alias.Out]
		if out.Allocation != plan.InArena || out.UseCount() == 0 {
			return false
		}
		hasSameBytes := alias.Identity && in.Spec.DType == out.Spec.DType && in.Spec.Layout == out.Spec.Layout
		if conflict := a.findOverwriteConflict(in, out, hasSameBytes, pendingReads[in.LiveRange]); conflict != "" {
			log.RecordRejected(step.Node, "%s cannot overwrite %s: %s", out.Name(), in.Name(), conflict)
			return false
		}
		out.LiveRange, out.Request = in.LiveRange, graph.InPlace
		in.LiveRange.Values = append(in.LiveRange.Values, out)
		pendingReads[in.LiveRange] += out.UseCount()
		if hasSameBytes {
			log.RecordApplied(step.Node, "%s has the same bytes as %s, so it shares that memory", out.Name(), in.Name())
		} else {
			log.RecordApplied(step.Node, "%s overwrites %s, which has no later consumer", out.Name(), in.Name())
		}
		return true
	})
}

// findOverwriteConflict returns the reason why out cannot reuse the memory of in, or "".
func (a *Assigner) findOverwriteConflict(in, out *plan.Value, hasSameBytes bool, pendingReadCount int) string {
	step := out.Producer
	switch {
	case in.Allocation == plan.InVariable || in.Allocation == plan.InGradient || in.Allocation == plan.Aliased:
		return "the caller owns the input"
	case in.Allocation != plan.InArena:
		return "the input is not in the arena"
	case in.Spec.Shape.Size() != out.Spec.Shape.Size() || in.Spec.DType.Size() != out.Spec.DType.Size():
		return "their sizes differ"
	case !hasSameBytes && step.BatchSplit != nil && (a.unsplitRanges[in.LiveRange] || a.unsplitValues[out]):
		return "every micro-batch uses one of them in full"
	case hasSameBytes || pendingReadCount == 1:
		return ""
	}
	// Pending reads are of the most recent values. A bounded scan keeps long in-place chains linear.
	const maxScannedValues = 8
	values := in.LiveRange.Values
	for _, v := range values[max(len(values)-maxScannedValues, 0):] {
		if v.OutputUseCount > 0 {
			return v.Name() + " is an output of the graph"
		}
		if n := len(v.Consumers); n > 0 && v.Consumers[n-1].Index > step.Index {
			return v.Consumers[n-1].Node.Name + " still reads it"
		}
	}
	return "the input is read more than once"
}
