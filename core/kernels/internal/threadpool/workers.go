package threadpool

import (
	"reflect"
	"runtime"
	"sync/atomic"
	"time"

	"github.com/glassnet/glassnet/internal/intmath"
)

const (
	// spinDuration exceeds the gap between two operators, so that workers sleep only between training or inference steps.
	spinDuration = 200 * time.Microsecond
	// spinsPerYield bounds how long a spinning thread withholds its core from other goroutines. Yielding more often
	// would let two threads swap cores and lose their caches.
	spinsPerYield = 100_000
	// waitPollInterval is the time between cancellation checks while the caller waits for the workers.
	waitPollInterval = 2 * time.Millisecond
)

// cacheLinePad prevents false sharing, including between the line pairs that the hardware prefetches together.
type cacheLinePad [128]byte

// workerGroup is a pool's worker goroutines and their current job. Thread i of n starts with the i-th n-th of every
// job, so it mostly reads what it wrote in the previous job, from its own cache.
type workerGroup struct {
	queues     []workerQueue // queues[0] is the caller's
	panicValue atomic.Pointer[any]
	_          cacheLinePad

	busy     atomic.Bool
	started  bool
	jobSlots map[reflect.Type]any
	_        cacheLinePad

	// Written by the goroutine that set busy. A worker reads them only while it holds an unfinished chunk.
	task                  Task
	cancelable            cancelable // task, if it is cancelable
	itemCount, chunkCount int
	pendingChunks         atomic.Int64
	_                     cacheLinePad
}

// workerQueue is one thread's range of chunks, from which other threads may steal.
type workerQueue struct {
	unclaimed atomic.Uint64 // the first chunk in the low 32 bits, and the chunk count in the high 32
	sleeping  atomic.Bool
	wakeup    chan struct{}
	_         cacheLinePad
}

// oneChunk is a chunk count of 1 in workerQueue.unclaimed.
const oneChunk = 1 << 32

// claimChunk removes a chunk from the front of the queue for its owner, and from the back for other threads.
func (q *workerQueue) claimChunk(isOwner bool) (chunk int, ok bool) {
	for state := q.unclaimed.Load(); state >= oneChunk; state = q.unclaimed.Load() {
		nextState, claimed := state-oneChunk, state%oneChunk+state/oneChunk-1
		if isOwner {
			nextState, claimed = nextState+1, state%oneChunk
		}
		if q.unclaimed.CompareAndSwap(state, nextState) {
			return int(claimed), true
		}
	}
	return 0, false
}

func newWorkerGroup(threadCount int) *workerGroup {
	g := &workerGroup{queues: make([]workerQueue, threadCount), jobSlots: map[reflect.Type]any{}}
	for i := range g.queues {
		g.queues[i].wakeup = make(chan struct{}, 1)
	}
	return g
}

func (g *workerGroup) shutdown() {
	for i := range g.queues {
		close(g.queues[i].wakeup)
	}
}

// runJob requires chunkCount to be less than the thread count, or a multiple of it.
func (g *workerGroup) runJob(itemCount, chunkCount int, task Task) {
	if !g.started {
		g.started = true
		for i := 1; i < len(g.queues); i++ {
			go g.runWorker(i)
		}
	}
	g.task, g.itemCount, g.chunkCount = task, itemCount, chunkCount
	g.cancelable, _ = task.(cancelable)
	g.pendingChunks.Store(int64(chunkCount))
	chunksPerQueue := intmath.CeilDiv(chunkCount, len(g.queues))
	for i := range chunkCount / chunksPerQueue {
		q := &g.queues[i]
		if q.unclaimed.Store(uint64(chunksPerQueue)*oneChunk + uint64(i*chunksPerQueue)); q.sleeping.Load() {
			select {
			case q.wakeup <- struct{}{}:
			default:
			}
		}
	}
	g.drainQueues(0)
	g.waitForWorkers()
	g.task, g.cancelable = nil, nil
	if g.panicValue.Load() != nil {
		panic(*g.panicValue.Swap(nil))
	}
}

// waitForWorkers spins until no chunk is pending, and meanwhile keeps polling for cancellation.
func (g *workerGroup) waitForWorkers() {
	var lastPoll time.Time
	for spinCount := 1; g.pendingChunks.Load() > 0; spinCount++ {
		if spinCount%spinsPerYield != 0 {
			continue
		}
		runtime.Gosched()
		if now := time.Now(); lastPoll.IsZero() {
			lastPoll = now
		} else if g.cancelable != nil && now.Sub(lastPoll) > waitPollInterval && g.panicValue.Load() == nil {
			lastPoll = now
			g.checkCanceled()
		}
	}
}

func (g *workerGroup) checkCanceled() {
	defer g.recordPanic()
	g.cancelable.checkCanceled()
}

// recordPanic recovers from a panic, and stores the job's first panic value for the caller to re-raise.
func (g *workerGroup) recordPanic() {
	if r := recover(); r != nil {
		value := r // declared here so that only a panic allocates
		g.panicValue.CompareAndSwap(nil, &value)
	}
}

func (g *workerGroup) runWorker(worker int) {
	for q := &g.queues[worker]; q.spinForWork() || q.sleepUntilWork(); {
		g.drainQueues(worker)
	}
}

// spinForWork reports whether a chunk arrived within spinDuration.
func (q *workerQueue) spinForWork() bool {
	for start := time.Now(); time.Since(start) < spinDuration; runtime.Gosched() {
		for range spinsPerYield {
			if q.unclaimed.Load() >= oneChunk {
				return true
			}
		}
	}
	return false
}

// sleepUntilWork blocks until a wakeup, and returns false after shutdown.
func (q *workerQueue) sleepUntilWork() bool {
	q.sleeping.Store(true)
	defer q.sleeping.Store(false)
	if q.unclaimed.Load() >= oneChunk { // enqueued before runJob could observe sleeping
		return true
	}
	_, isOpen := <-q.wakeup
	return isOpen
}

// drainQueues runs the chunks of worker's own queue, and then steals from the other queues.
func (g *workerGroup) drainQueues(worker int) {
	for i := range g.queues {
		q, doneCount := &g.queues[(worker+i)%len(g.queues)], int64(0)
		for chunk, ok := q.claimChunk(i == 0); ok; chunk, ok = q.claimChunk(i == 0) {
			g.runChunk(worker, chunk)
			doneCount++
		}
		if doneCount > 0 && g.pendingChunks.Add(-doneCount) == 0 {
			return
		}
	}
}

func (g *workerGroup) runChunk(worker, chunk int) {
	defer g.recordPanic()
	isCaller, lo, hi := worker == 0, chunk*g.itemCount/g.chunkCount, (chunk+1)*g.itemCount/g.chunkCount
	if g.chunkCount <= len(g.queues) {
		worker = chunk // bounds a small job's scratch memory by its chunk count instead of the thread count
	}
	switch {
	case g.panicValue.Load() != nil:
	case !isCaller && g.cancelable != nil:
		g.cancelable.runOnWorker(g, worker, lo, hi)
	default:
		g.task.Run(worker, lo, hi)
	}
}
