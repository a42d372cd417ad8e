// Package threadpool splits an index range among a fixed set of threads, and polls for cancellation during long jobs.
// Only the first job of each type allocates.
package threadpool

import (
	"reflect"
	"runtime"
	"sync/atomic"

	"github.com/glassnet/glassnet/internal/intmath"
)

// Task is work that can be split by index.
type Task interface {
	// Run processes items lo to hi-1. worker is below the pool's thread count, and within one job no two calls with
	// the same worker overlap, so worker can index scratch memory.
	Run(worker, lo, hi int)
}

// MaxChunksPerThread lets idle threads steal work from a thread that is late or slow.
const MaxChunksPerThread = 4

// Pool is safe for concurrent use. Its workers start with the first parallel job and exit when it is garbage collected.
type Pool struct {
	threadCount int
	workers     *workerGroup // a separate allocation, because the workers keep it reachable
	cancelCheck atomic.Pointer[func() error]
}

// New returns a pool of threadCount threads, including the calling goroutine.
func New(threadCount int) *Pool {
	p := &Pool{threadCount: threadCount, workers: newWorkerGroup(threadCount)}
	runtime.AddCleanup(p, (*workerGroup).shutdown, p.workers)
	return p
}

// ThreadCount returns the number of threads that share a job, including the caller.
func (p *Pool) ThreadCount() int { return p.threadCount }

// CountWorkers returns an exclusive upper bound on the worker indices of a job with the given n and grain.
func (p *Pool) CountWorkers(n, grain int) int { return min(p.countChunks(n, grain), p.threadCount) }

// Run runs task over items 0 to n-1, in chunks of about grain items or more, and returns when all are done. If a
// concurrent or enclosing call holds the pool, the caller runs the same chunks serially as worker 0. A panic in any
// chunk is re-raised on the caller.
func (p *Pool) Run(n, grain int, task Task) {
	chunkCount := p.countChunks(n, grain)
	if chunkCount <= 1 || !p.workers.busy.CompareAndSwap(false, true) {
		runSerially(n, chunkCount, task)
		return
	}
	defer p.release()
	p.workers.runJob(n, chunkCount, task)
}

// RunValue is Run for a task passed by value. Workers cannot read the caller's stack, and moving job to the heap would
// allocate, so it is copied into a slot that the pool keeps for its type.
func (p *Pool) RunValue[J Task](n, grain int, job J) {
	chunkCount := p.countChunks(n, grain)
	if chunkCount <= 1 || !p.workers.busy.CompareAndSwap(false, true) {
		runSerially(n, chunkCount, job)
		return
	}
	defer p.release()
	key := reflect.TypeFor[J]()
	slot, ok := p.workers.jobSlots[key].(*J)
	if !ok {
		slot = new(J)
		p.workers.jobSlots[key] = slot
	}
	*slot = job
	defer func() { *slot = *new(J) }() // drops the references to the caller's arrays
	p.workers.runJob(n, chunkCount, any(slot).(Task))
}

// release is a method of Pool so that p stays reachable, and its cleanup does not run, until the job has ended.
func (p *Pool) release() { p.workers.busy.Store(false) }

func (p *Pool) countChunks(n, grain int) int {
	if n <= grain || p.threadCount == 1 {
		return min(n, 1)
	}
	chunkCount := min(intmath.CeilDiv(n, max(grain, 1)), p.threadCount*MaxChunksPerThread)
	if chunkCount > p.threadCount {
		chunkCount -= chunkCount % p.threadCount
	}
	return chunkCount
}

func runSerially[J Task](n, chunkCount int, job J) {
	for i := range chunkCount {
		job.Run(0, i*n/chunkCount, (i+1)*n/chunkCount)
	}
}
