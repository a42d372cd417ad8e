package session

import (
	"context"
	"runtime/metrics"
	"slices"
	"sync/atomic"
	"time"

	"github.com/glassnet/glassnet/core/diag"
)

const (
	maxJobs = 2 * maxCells
	// stopTimeout is how long a job over the memory limit may keep running after it is canceled.
	stopTimeout = 5 * time.Second
)

// job is a cell run or an inspector task. Jobs run one at a time.
type job struct {
	cell *cell
	// batchID is shared by the cells of one run message. If one fails, the others are dequeued.
	batchID int
	// isAutomatic is set if the user did not request the run. inspectsPlan makes the job's plan the inspector's target.
	isAutomatic, inspectsPlan bool
	// isFastRerun is as in cellRun. hasStaleSettings is set if a pass setting changed after the job started.
	isFastRerun, hasStaleSettings bool

	// execute runs on its own goroutine, and returns a callback to run on the session's goroutine.
	execute func(ctx context.Context) func()
	// isStopped makes a queued job start with a canceled context.
	isStopped bool

	cancel           context.CancelCauseFunc
	initialHeapBytes int
	overLimitSince   time.Time
	run              *cellRun
	hasPlan          bool
	pendingResults
}

type jobScheduler struct {
	queue      []*job
	batchCount int
	// currentJob is also read by the runtime's goroutines.
	currentJob atomic.Pointer[job]
	jobDone    chan func()
	// stopReplies are deferred until currentJob finishes.
	stopReplies []any
	lastRunCell *cell
}

func (s *session) isBusy() bool { return s.currentJob.Load() != nil }

func isCellJob(j *job) bool { return j != nil && j.cell != nil }

func (s *session) enqueueJob(j *job) error {
	if len(s.queue) >= maxJobs {
		return diag.New("too-large", "the job queue is full (%d jobs)", maxJobs)
	}
	if j.cell != nil {
		if j.cell.isQueued {
			return nil
		}
		j.cell.isQueued = true
	}
	s.queue = append(s.queue, j)
	return nil
}

// removeCellJobs dequeues the cell jobs for which shouldRemove returns true.
func (s *session) removeCellJobs(shouldRemove func(*job) bool) {
	s.queue = slices.DeleteFunc(s.queue, func(j *job) bool {
		if j.cell == nil || !shouldRemove(j) {
			return false
		}
		j.cell.isQueued = false
		return true
	})
}

func (s *session) stopJobs() {
	s.removeCellJobs(func(*job) bool { return true })
	for _, j := range s.queue {
		j.isStopped = true
	}
	if j := s.currentJob.Load(); j != nil {
		j.isStopped = true
		j.cancel(nil)
	}
}

func (s *session) startNextJob() {
	if s.isBusy() || len(s.queue) == 0 {
		return
	}
	i := max(0, slices.IndexFunc(s.queue, isCellJob)) // cell jobs first: they may make inspector jobs obsolete
	j := s.queue[i]
	s.queue = slices.Delete(s.queue, i, i+1)
	if j.cell != nil {
		s.prepareCellJob(j)
	}
	ctx, cancel := context.WithCancelCause(context.Background())
	if j.cancel, j.initialHeapBytes = cancel, readLiveHeapBytes(); j.isStopped {
		cancel(nil)
	}
	ctx = s.newYieldingContext(ctx)
	s.runtime.Machine().SetInterrupt(ctx.Err)
	s.currentJob.Store(j)
	go func() { s.jobDone <- j.execute(ctx) }()
}

func (s *session) finishJob(complete func()) {
	s.collectPendingResults(true)
	s.runtime.Machine().SetInterrupt(nil)
	s.currentJob.Swap(nil).cancel(nil)
	s.logChanged.Store(true)
	s.replies, s.stopReplies = append(s.replies, s.stopReplies...), nil
	complete()
}

func readLiveHeapBytes() int {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	return int(sample[0].Value.Uint64())
}

// enforceMemoryLimit cancels the current job if the live heap exceeds MemoryLimit, and returns an error after
// stopTimeout. A job that starts above the limit may grow by MemoryLimit/16, so that it can free variables.
func (s *session) enforceMemoryLimit() error {
	j, limit := s.currentJob.Load(), s.Runtime.MemoryLimit
	if j == nil || limit == 0 || readLiveHeapBytes() <= max(limit, j.initialHeapBytes+limit/16) {
		return nil
	}
	err := diag.New("out-of-memory", "the notebook exceeds the engine's memory limit of %s", diag.Bytes(limit)).
		WithHint("set large variables to None, or restart the engine")
	if j.overLimitSince.IsZero() {
		j.overLimitSince = time.Now()
		j.cancel(err)
	} else if time.Since(j.overLimitSince) > stopTimeout {
		return err
	}
	return nil
}
