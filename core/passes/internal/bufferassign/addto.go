package bufferassign

import (
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/passes/internal/report"
	"github.com/glassnet/glassnet/core/plan"
)

// ApplyAddTo skips each addition to a running sum whose term can be accumulated by the step that produces it.
func (a *Assigner) ApplyAddTo(log *report.Recorder) {
	for _, step := range a.plan.Steps {
		if step.Node.IsVariable() || !step.Node.Op.IsRunningSum {
			continue
		}
		sum, term := step.In[0], step.In[1]
		if conflict := a.findAddToConflict(step, sum, term); conflict != "" {
			log.RecordRejected(step.Node, "%s needs a separate buffer: %s", term.Name(), conflict)
			continue
		}
		term.LiveRange.Values = slices.DeleteFunc(term.LiveRange.Values, func(v *plan.Value) bool { return v == term })
		term.LiveRange, term.Request, step.Skipped = sum.LiveRange, graph.Add, true
		sum.LiveRange.Values = append(sum.LiveRange.Values, term)
		if term.AddsIntoInput() {
			log.RecordApplied(step.Node, "is skipped: %s reads the sum, so it adds %s through its temp space", term.Node.Name, term.Name())
		} else {
			log.RecordApplied(step.Node, "is skipped: %s adds %s directly into the sum", term.Node.Name, term.Name())
		}
	}
	log.SetSummary("%s skipped", diag.FormatCount(log.AppliedCount(), "addition"))
}

// findAddToConflict returns the reason why the producer of term cannot accumulate into sum, or "".
func (a *Assigner) findAddToConflict(addition *plan.Step, sum, term *plan.Value) string {
	producer := term.Producer
	switch {
	case sum.LiveRange == nil || addition.Out[0].LiveRange != sum.LiveRange:
		return "the sum is not updated in place"
	case term.Allocation != plan.InArena:
		return "the term is sparse or owned by the caller"
	case producer.Skipped:
		return "the term is the result of a skipped addition, so no kernel would add it"
	case term.UseCount() > 1:
		return "the term has another consumer"
	case sum.Producer.Index >= producer.Index:
		return "the term is computed before the partial sum"
	case term.Spec.Layout != sum.Spec.Layout:
		return "the term and the sum have different layouts"
	case term.Request == graph.InPlace && !a.plan.Settings.AddToInPlaceTerms:
		return "the term is already computed in place"
	case producer.MicroBatchLoop != nil && (a.unsplitRanges[sum.LiveRange] || a.unsplitValues[term] || producer.BatchSplit == nil):
		return "the term is summed over micro-batches"
	}
	for _, step := range a.plan.Steps[producer.Index+1 : addition.Index] {
		if slices.ContainsFunc(step.In, func(v *plan.Value) bool { return v.LiveRange == sum.LiveRange }) {
			return step.Node.Name + " reads the partial sum before the addition"
		}
	}
	return ""
}
