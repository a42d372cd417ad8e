package session

import (
	"slices"
	"strings"

	"github.com/glassnet/glassnet/notebook"
	"github.com/glassnet/glassnet/notebook/output"
)

// applySettingOverrides writes overrides into the source and replans immediately, without waiting for a running cell.
func (s *session) applySettingOverrides(overrides output.SettingOverrides) error {
	assignments := overrides.Values
	if overrides.Preset != "" {
		assignments = slices.Insert(assignments, 0, [2]string{notebook.PresetKeyword, overrides.Preset})
	}
	f, i := s.buildNotebookFile(), 0
	for _, assignment := range assignments {
		var err error
		if i, err = f.SetPassSetting(s.findPlanLine(f), assignment[0], assignment[1]); err != nil {
			return err
		}
	}
	if i == len(s.cells) {
		s.outbox = append(s.outbox, insertMessage{Type: "insert", Source: f.Cells[i].Source})
		return nil
	}
	c := s.cells[i]
	current := s.currentJob.Load()
	shouldRerun := hasRun(c) && !c.isStale && (!isCellJob(current) || current.isFastRerun) && s.canAutoRerun(c)
	if s.setCellSource(c, f.Cells[i].Source); current != nil {
		current.hasStaleSettings = true
	}
	if s.inspectedCell != nil {
		if err := s.replanInspectedCell(); err != nil {
			return err
		}
	}
	if shouldRerun {
		return s.enqueueJob(&job{cell: c, isAutomatic: true, isFastRerun: true})
	}
	return nil
}

// replanInspectedCell rebuilds the inspected plan with the settings that the current source specifies.
func (s *session) replanInspectedCell() error {
	f := s.buildNotebookFile()
	settings, err := f.Settings(s.findPlanLine(f))
	if err == nil {
		s.inspectedCell.plan.PlanEvent = s.inspectedCell.plan.Replan(settings)
		s.inspectCell(s.inspectedCell)
	}
	return err
}

// findPlanLine returns the line of f that determines the inspected plan's settings, or 0 if no plan is inspected.
func (s *session) findPlanLine(f *notebook.File) int {
	if s.inspectedCell == nil {
		return 0
	}
	notebookCell := f.Cells[slices.Index(s.cells, s.inspectedCell)]
	lineCount := countLines(notebookCell.Source)
	if location := s.inspectedCell.plan.Location; s.findCellAt(location) == s.inspectedCell && location.Line > 0 {
		// Assume that lines inserted since the run precede the call.
		return notebookCell.Line + max(0, location.Line-1+lineCount-countLines(s.inspectedCell.lastRun.source))
	}
	return notebookCell.Line + lineCount
}

func countLines(source string) int { return 1 + strings.Count(source, "\n") }
