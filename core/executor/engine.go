package executor

import (
	"sync"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/kernels"
)

// engine is the dependency engine. It runs an operation once earlier operations on its variables allow: reads are
// shared, and writes are exclusive. A waiting goroutine also runs operations, so with no workers the engine is serial.
// Scheduling an existing operation does not allocate.
type engine struct {
	mutex   sync.Mutex
	changed sync.Cond // an operation has finished or become ready

	ready      queue[operation, *operation]
	readyCount int
	pending    int

	workers, maxWorkers int
	workerLoop          func() // created once, since a go statement on a method would allocate
}

// variable is a resource that operations read and write.
type variable struct {
	waiting queue[access, *access]
	readers int
	writing bool
}

func (v *variable) isIdle() bool { return v.readers == 0 && !v.writing && v.waiting.head == nil }

// access is one operation's read or write of one variable.
type access struct {
	variable  *variable
	writes    bool
	operation *operation
	next      *access
}

// operation is a function with its accesses. It may be pushed again once it has finished.
type operation struct {
	run func() error
	// onStart and onFinish, if set, are called with the engine's lock held. If onStart fails, run is not called.
	onStart  func() error
	onFinish func(err error)

	accesses     []access
	blockedCount int
	next         *operation
}

// addAccess adds an access to v, or upgrades an existing read to a write.
func (o *operation) addAccess(v *variable, writes bool) {
	for i := range o.accesses {
		if a := &o.accesses[i]; a.variable == v {
			a.writes = a.writes || writes
			return
		}
	}
	o.accesses = append(o.accesses, access{variable: v, writes: writes, operation: o})
}

func newEngine(workers int) *engine {
	e := &engine{maxWorkers: workers}
	e.changed.L = &e.mutex
	e.workerLoop = func() {
		e.mutex.Lock()
		defer e.mutex.Unlock()
		for e.readyCount > 0 {
			e.runNext()
		}
		e.workers--
	}
	return e
}

// push queues o behind the earlier accesses to its variables. The caller holds the lock.
func (e *engine) push(o *operation) {
	e.pending++
	o.blockedCount = len(o.accesses) + 1
	for i := range o.accesses {
		a := &o.accesses[i]
		a.variable.waiting.push(a)
		e.grant(a.variable)
	}
	e.unblock(o)
}

// grant unblocks the compatible accesses at the head of v's queue.
func (e *engine) grant(v *variable) {
	for a := v.waiting.head; a != nil && !v.writing && (!a.writes || v.readers == 0); a = v.waiting.head {
		v.waiting.pop()
		if v.writing = a.writes; !a.writes {
			v.readers++
		}
		e.unblock(a.operation)
	}
}

func (e *engine) unblock(o *operation) {
	if o.blockedCount--; o.blockedCount == 0 {
		e.ready.push(o)
		e.readyCount++
	}
}

// startWorkerIfNeeded starts a worker if operations are ready. The lock is held.
func (e *engine) startWorkerIfNeeded() {
	if e.readyCount > 0 && e.workers < e.maxWorkers {
		e.workers++
		go e.workerLoop()
	}
}

// runNext runs the first ready operation. The caller holds the lock, which is released during the run.
func (e *engine) runNext() {
	o := e.ready.pop()
	e.readyCount--
	e.startWorkerIfNeeded()
	var err error
	if o.onStart != nil {
		err = o.onStart()
	}
	if err == nil {
		e.mutex.Unlock()
		err = runWithRecover(o.run)
		e.mutex.Lock()
	}
	for i := range o.accesses {
		v := o.accesses[i].variable
		if v.writing = false; !o.accesses[i].writes {
			v.readers--
		}
		e.grant(v)
	}
	e.pending--
	o.onFinish(err)
	e.changed.Broadcast()
}

func runWithRecover(run func() error) (err error) {
	defer recoverKernelPanic(&err)
	return run()
}

// recoverKernelPanic converts a kernel's cancellation panic to its error, and any other panic to an internal error.
func recoverKernelPanic(err *error) {
	switch cause := recover().(type) {
	case nil:
	case kernels.Interrupted:
		*err = cause.Err
	default:
		*err = diag.Internal("%v", cause)
	}
}

// workUntil runs operations, or blocks, until done returns true. The caller holds the lock.
func (e *engine) workUntil(done func() bool) {
	for !done() {
		if e.readyCount > 0 {
			e.runNext()
		} else {
			e.changed.Wait()
		}
	}
	e.startWorkerIfNeeded()
}

// queue is an intrusive FIFO list.
type queue[T any, P interface {
	*T
	link() **T
}] struct{ head, tail *T }

func (a *access) link() **access       { return &a.next }
func (o *operation) link() **operation { return &o.next }

func (q *queue[T, P]) push(item *T) {
	if *P(item).link() = nil; q.head == nil {
		q.head = item
	} else {
		*P(q.tail).link() = item
	}
	q.tail = item
}

func (q *queue[T, P]) pop() *T {
	item := q.head
	if q.head = *P(item).link(); q.head == nil {
		q.tail = nil
	}
	return item
}
