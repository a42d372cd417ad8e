package session

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/notebook"
	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/web/transcript"
)

// A cell is rerun automatically only if its last run took at most maxAutoRerunDuration. A cell that plans without
// binding has a higher limit: it has no weights to lose, and the first run in a browser is slow.
const maxAutoRerunDuration, maxAutoReplanDuration = time.Second, 5 * time.Second

// pendingResults passes a running cell's results from the job's goroutine to collectPendingResults.
type pendingResults struct {
	latestPlan  atomic.Pointer[cellPlan]
	planCount   int // accessed only by the job's goroutine
	hasExecutor atomic.Bool
}

func (s *session) runCells(ids []int, automatic bool) error {
	s.batchCount++
	for _, id := range ids {
		c, err := s.getCodeCell(id)
		if err == nil {
			err = s.enqueueJob(&job{cell: c, batchID: s.batchCount, isAutomatic: automatic, inspectsPlan: len(ids) == 1 && !automatic})
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// prepareCellJob sets j.execute. It reads the cell's source when the job starts, not when it was enqueued.
func (s *session) prepareCellJob(j *job) {
	c, cellAbove := j.cell, s.findExecutedCellAbove(j.cell)
	var previousFingerprint uint64
	if cellAbove != nil {
		previousFingerprint = cellAbove.lastRun.fingerprint
	}
	// In an out-of-order run, the interpreter's settings may differ from those that the source specifies for c.
	if cellAbove == nil || cellAbove != s.lastRunCell || cellAbove.isStale {
		f := s.buildNotebookFile()
		if settings, err := f.Settings(f.Cells[slices.Index(s.cells, c)].Line); err == nil {
			s.interpreter.SetSettings(settings)
		}
	}
	j.run = &cellRun{
		source: c.source, fingerprint: computeFingerprint(previousFingerprint, c.source),
		state: stateRunning, isFastRerun: j.isFastRerun,
	}
	c.lastRun, c.isQueued, s.lastRunCell = j.run, false, c
	s.markStaleCells()

	code := notebook.Cell{Kind: notebook.Code, Source: c.source, File: c.fileName(), Line: 1}
	j.execute = func(ctx context.Context) func() {
		start := time.Now()
		err := s.interpreter.Run(ctx, code)
		duration, cause := time.Since(start), context.Cause(ctx)
		return func() { s.finishCellRun(j, duration, err, cause) }
	}
}

// finishCellRun records the result of j.run, then cancels its batch or reruns the next stale cell. cause is the
// cancellation cause of the job's context, or nil.
func (s *session) finishCellRun(j *job, duration time.Duration, err, cause error) {
	r := j.run
	r.duration = duration
	switch {
	case errors.Is(cause, errAutoRunWrite):
		r.state = stateStopped
		r.transcript.Add(output.Text{Text: "Run canceled: " + cause.Error() + ".\n", Log: true})
	case err == nil:
		if r.state = stateDone; !j.hasPlan {
			s.clearPlan(j.cell)
		}
	case errors.Is(cause, context.Canceled):
		r.state = stateStopped
	case cause != nil:
		r.state, r.err = stateFailed, s.newCellError(cause)
	default:
		r.state, r.err = stateFailed, s.newCellError(err)
	}
	if r.state != stateDone {
		s.removeCellJobs(func(other *job) bool { return other.batchID == j.batchID && j.batchID != 0 })
	} else if !j.isStopped && !slices.ContainsFunc(s.queue, isCellJob) {
		s.rerunNextStaleCell(j)
	}
}

func (s *session) clearPlan(c *cell) {
	if c.plan = nil; c == s.inspectedCell {
		s.inspectCell(nil)
	}
}

func (s *session) newCellError(err error) *cellError {
	e := diag.From("error", err)
	f := &cellError{HTML: transcript.RenderToString(transcript.RenderError(e)), Message: e.Message}
	if c := s.findCellAt(e.Location); c != nil {
		f.Cell, f.Line, f.Column = c.id, e.Location.Line, e.Location.Column
	}
	return f
}

// rerunNextStaleCell enqueues the next executed cell if j made it stale. That job's completion continues the cascade.
func (s *session) rerunNextStaleCell(j *job) {
	below := s.listCellsBelow(j.cell)
	i := slices.IndexFunc(below, hasRun)
	if i < 0 || j.cell.isStale {
		return
	}
	if c := below[i]; c.isStale && c.source == c.lastRun.source && s.canAutoRerun(c) {
		_ = s.enqueueJob(&job{cell: c, isAutomatic: true, isFastRerun: true}) // if the queue is full, c remains stale
	}
}

func isSlow(c *cell) bool {
	r, limit := c.lastRun, maxAutoRerunDuration
	if r != nil && c.plan != nil && !r.hasExecutor {
		limit = maxAutoReplanDuration
	}
	return r != nil && (r.duration > limit || r.state == stateStopped || r.state == stateRunning && !r.isFastRerun)
}

// canAutoRerun is false if c is slow, or if rebinding its executor could discard weights that a slow cell below has
// trained.
func (s *session) canAutoRerun(c *cell) bool {
	return !isSlow(c) && (!c.lastRun.hasExecutor || !slices.ContainsFunc(s.listCellsBelow(c), isSlow))
}

// handleOutput runs on the job's goroutine.
func (s *session) handleOutput(o output.Output) {
	j := s.currentJob.Load()
	if event := s.extractPlanEvent(o, j.cell.fileName()); event != nil {
		j.planCount++
		j.latestPlan.Store(&cellPlan{*event, j.run.source, j.planCount})
		if event.Executor != nil {
			j.hasExecutor.Store(true)
		}
	}
	j.run.transcript.Add(o)
}

// handleRuntimeEvent logs a fallback. It may run on any goroutine.
func (s *session) handleRuntimeEvent(event executor.Event) {
	s.logChanged.Store(true)
	if j := s.currentJob.Load(); j != nil && j.run != nil {
		j.run.transcript.Add(output.Text{Text: event.String() + "\n", Log: true})
	}
}

// collectPendingResults stores the running cell's latest plan in the cell. For a fast rerun it waits until hasEnded, so
// that the cell's intermediate plans do not flicker in the inspector.
func (s *session) collectPendingResults(hasEnded bool) {
	j := s.currentJob.Load()
	if j == nil || j.run == nil {
		return
	}
	if j.run.hasExecutor = j.hasExecutor.Load(); j.isFastRerun && !hasEnded {
		return
	}
	plan := j.latestPlan.Swap(nil)
	if plan == nil || s.cellsByID[j.cell.id] != j.cell {
		return
	}
	j.cell.plan, j.hasPlan = plan, true
	if !j.inspectsPlan && s.inspectedCell != nil && j.cell != s.inspectedCell {
		return
	}
	if s.inspectedCell = j.cell; !j.hasStaleSettings || s.replanInspectedCell() != nil {
		s.inspectCell(j.cell)
	}
}
