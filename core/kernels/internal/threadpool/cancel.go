package threadpool

import "math"

// Canceled is the panic value of RunCancelable after the pool's cancellation check has returned Err.
type Canceled struct{ Err error }

// SetCancelCheck sets the function that RunCancelable polls on its calling goroutine. check may block; nil removes it.
func (p *Pool) SetCancelCheck(check func() error) { p.cancelCheck.Store(&check) }

// CancelableTask is a Task that reports its progress to a CancelPoller.
type CancelableTask interface {
	RunCancelable(poller CancelPoller, worker, lo, hi int)
}

// RunCancelable is RunValue for a job that polls for cancellation after every pollInterval units of work. It panics
// with [Canceled] if the check returns an error, once every thread has left the job.
func (p *Pool) RunCancelable[J CancelableTask](pollInterval, n, grain int, job J) {
	poller := CancelPoller{pollInterval: pollInterval}
	if check := p.cancelCheck.Load(); check != nil {
		poller.check = *check
	}
	p.RunValue(n, grain, cancelableJob[J]{job, poller})
}

// CancelPoller counts one thread's work, and periodically checks for cancellation.
type CancelPoller struct {
	check                       func() error // set on the calling goroutine only
	group                       *workerGroup // set on workers only
	workSincePoll, pollInterval int
}

// NewNopPoller returns a CancelPoller that never polls.
func NewNopPoller() CancelPoller { return CancelPoller{pollInterval: math.MaxInt} }

// AddWork records count units of work that are about to run, and polls for cancellation every pollInterval units.
func (p *CancelPoller) AddWork(count int) {
	if p.workSincePoll >= p.pollInterval {
		p.workSincePoll = 0
		p.checkCanceled()
	}
	p.workSincePoll += count
}

func (p *CancelPoller) checkCanceled() {
	if p.check != nil {
		if err := p.check(); err != nil {
			panic(Canceled{err})
		}
	}
	if p.group != nil && p.group.panicValue.Load() != nil {
		panic(Canceled{}) // only unwinds the worker: the caller re-raises the first panic
	}
}

// cancelable is the workerGroup's non-generic view of a cancelableJob.
type cancelable interface {
	runOnWorker(g *workerGroup, worker, lo, hi int)
	checkCanceled()
}

// cancelableJob adapts a CancelableTask to Task. The caller polls the check, and workers poll for the caller's panic.
type cancelableJob[J CancelableTask] struct {
	job    J
	poller CancelPoller
}

func (j cancelableJob[J]) Run(worker, lo, hi int) { j.job.RunCancelable(j.poller, worker, lo, hi) }

func (j *cancelableJob[J]) runOnWorker(g *workerGroup, worker, lo, hi int) {
	j.job.RunCancelable(CancelPoller{group: g, pollInterval: j.poller.pollInterval}, worker, lo, hi)
}

func (j *cancelableJob[J]) checkCanceled() { j.poller.checkCanceled() }
