package executor

import (
	"slices"

	"github.com/glassnet/glassnet/core/ndarray"
)

const (
	// maxPending limits the queued calls, and so the memory of their outputs.
	maxPending = 64
	// maxInlineCallBytes is the operand size below which a call runs on the caller, since waking a worker costs more.
	maxInlineCallBytes = 64 << 10

	// tempSpaceCount is the number of imperative calls that can use temp space concurrently.
	tempSpaceCount = 4
	// maxRetainedTempBytes is the largest temp space that is retained for later calls.
	maxRetainedTempBytes = 16 << 20
)

// memoryState is the engine variable of an array's memory. It exists while calls use that memory or have failed on it.
type memoryState struct {
	variable
	failure error
	// uninitialized means that the failed call would have initialized the array, so the error is permanent.
	uninitialized bool
}

type tempSpace struct {
	variable
	bytes []byte
}

// asyncCall is one imperative call or copy.
type asyncCall struct {
	reads, writes []*ndarray.Array
	hasNewOutputs bool // writes holds only newly allocated arrays
	temp          *tempSpace
	run           func() error
}

// acquireTemp returns the next temp space in round-robin order, with at least the given size.
func (r *Runtime) acquireTemp(bytes int) (*tempSpace, []byte) {
	if bytes > maxRetainedTempBytes {
		return nil, ndarray.Allocate(bytes)
	}
	r.engine.mutex.Lock()
	defer r.engine.mutex.Unlock()
	r.nextTemp = (r.nextTemp + 1) % tempSpaceCount
	temp := &r.temps[r.nextTemp]
	if len(temp.bytes) < bytes {
		temp.bytes = ndarray.Allocate(bytes)
	}
	return temp, temp.bytes
}

func (r *Runtime) submit(j asyncCall) {
	o := &operation{run: j.run}
	o.onStart = func() error {
		for _, array := range j.reads {
			if failure := r.memoryStates[array.Memory()].failure; failure != nil {
				return failure
			}
		}
		return nil
	}
	o.onFinish = func(err error) { r.finishCall(j, err) }
	e := r.engine
	e.mutex.Lock()
	defer e.mutex.Unlock()
	bytes := 0
	for i, array := range slices.Concat(j.reads, j.writes) {
		if r.memoryStates[array.Memory()] == nil {
			r.memoryStates[array.Memory()] = &memoryState{}
		}
		o.addAccess(&r.memoryStates[array.Memory()].variable, i >= len(j.reads))
		bytes += array.Spec().Bytes()
	}
	if j.temp != nil {
		o.addAccess(&j.temp.variable, true)
	}
	e.push(o)
	allowedPending := maxPending
	if e.maxWorkers == 0 || e.pending == 1 && bytes < maxInlineCallBytes {
		allowedPending = 0
	}
	e.workUntil(func() bool { return e.pending <= allowedPending })
}

// finishCall records err on each array that the call writes. The caller holds the engine's lock.
func (r *Runtime) finishCall(j asyncCall, err error) {
	if err != nil && r.unreportedErr == nil {
		r.unreportedErr = err
	}
	for _, array := range j.writes {
		t := r.memoryStates[array.Memory()]
		t.failure, t.uninitialized = err, err != nil && (j.hasNewOutputs || t.uninitialized)
	}
	for _, array := range slices.Concat(j.reads, j.writes) {
		r.untrackIfIdle(array.Memory())
	}
}

func (r *Runtime) untrackIfIdle(memory *ndarray.Memory) {
	if t := r.memoryStates[memory]; t != nil && t.isIdle() && t.failure == nil {
		delete(r.memoryStates, memory)
	}
}

// Wait blocks until no call reads or writes the arrays. It returns the error of a failed call that should have written
// one of them, or of any call that it depended on.
func (r *Runtime) Wait(arrays ...*ndarray.Array) error {
	r.engine.mutex.Lock()
	defer r.engine.mutex.Unlock()
	var first error
	for _, array := range arrays {
		if len(r.memoryStates) == 0 {
			break
		}
		t := r.memoryStates[array.Memory()]
		if t == nil {
			continue
		}
		r.engine.workUntil(t.isIdle)
		if first == nil {
			first = t.failure
		}
		if t.failure != nil && r.unreportedErr == t.failure { //nolint:errorlint // compares identity, not the error chain
			r.unreportedErr = nil
		}
		if !t.uninitialized {
			t.failure = nil
		}
		r.untrackIfIdle(array.Memory())
	}
	return first
}

// WaitAll blocks until every call has finished, and returns the first error that no wait has returned.
func (r *Runtime) WaitAll() error {
	e := r.engine
	e.mutex.Lock()
	defer e.mutex.Unlock()
	e.workUntil(func() bool { return e.pending == 0 })
	err := r.unreportedErr
	r.unreportedErr = nil
	for memory, t := range r.memoryStates {
		if !t.uninitialized {
			delete(r.memoryStates, memory)
		}
	}
	return err
}
