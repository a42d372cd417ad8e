package session

import (
	"context"

	"github.com/glassnet/glassnet/web/inspector"
)

// analysisRunner runs the inspector's analysis tasks one at a time, concurrently with jobs.
type analysisRunner struct {
	currentAnalysis inspector.AnalysisTask
	// cancelAnalysis is nil unless a task is running.
	cancelAnalysis context.CancelFunc
	analysisDone   chan func()
}

// scheduleAnalysis starts the inspector's pending task. If an obsolete task is running, it cancels that one, and a
// later call starts the new task.
func (s *session) scheduleAnalysis() {
	task, isPending := s.inspector.PendingAnalysis()
	if s.cancelAnalysis != nil {
		if !isPending || !task.Equal(s.currentAnalysis) {
			s.cancelAnalysis()
		}
		return
	}
	if j := s.currentJob.Load(); !isPending || j != nil && j.isFastRerun && j.cell == s.inspectedCell {
		return // a rerun is about to replace the plan
	}
	ctx, cancel := context.WithCancel(context.Background())
	s.currentAnalysis, s.cancelAnalysis = task, cancel
	go func() {
		result := task.Run(s.newYieldingContext(ctx))
		s.analysisDone <- func() {
			if ctx.Err() == nil {
				s.inspector.ApplyAnalysis(result)
			}
			cancel()
			s.cancelAnalysis, s.inspectorDirty = nil, true
		}
	}()
}
