package inspector

import (
	"context"

	"github.com/glassnet/glassnet/web/inspector/internal/analysis"
)

type (
	// AnalysisTask is planning that is too slow to do while rendering. It may run concurrently with a cell.
	AnalysisTask = analysis.Task
	// AnalysisResult is the outcome of an AnalysisTask.
	AnalysisResult = analysis.Result
)

// PendingAnalysis returns the task that the visible views need, if any. The session runs it and calls ApplyAnalysis.
func (in *Inspector) PendingAnalysis() (AnalysisTask, bool) {
	var kind analysis.Kind
	switch w := in.current; {
	case w.IsDraft():
		kind = analysis.ExactSearch
	case in.tab == compareTab && in.comparison.Pinned == nil && w.IsComplete:
		kind = analysis.Savings
	case in.tab == budgetTab && (w.IsComplete || w.MayExceedBudget()):
		kind = analysis.TradeOff
	}
	if kind == 0 || in.findAnalysis(kind) != nil {
		return AnalysisTask{}, false
	}
	return analysis.NewTask(kind, in.current), true
}

// ApplyAnalysis shows the result of a task that was not canceled. It discards a searched plan that is out of date.
func (in *Inspector) ApplyAnalysis(result AnalysisResult) {
	in.epoch++
	if result.SearchedPlan == nil || result.Err != nil {
		in.analyses.Add(&result)
	} else if result.CanReplace(in.current) {
		target := in.current.Target
		target.Plan, target.Err = result.SearchedPlan, nil
		in.Show(target)
	}
}

func (in *Inspector) findAnalysis(kind analysis.Kind) *AnalysisResult {
	return in.analyses.Find(kind, in.current)
}

// runPendingAnalysis blocks until the current tab has its analysis.
func (in *Inspector) runPendingAnalysis() {
	if task, isPending := in.PendingAnalysis(); isPending {
		in.ApplyAnalysis(task.Run(context.Background()))
	}
}
