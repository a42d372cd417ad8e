package kernels

import "github.com/glassnet/glassnet/core/kernels/internal/threadpool"

// Task is work that can be split by index. Its method Run(worker, lo, hi) processes items lo to hi-1. worker is below
// [Machine.Threads], and within one job no two calls with the same worker overlap, so it can index scratch memory.
type Task = threadpool.Task

// Parallel runs task over items 0 to n-1, in chunks of about grain items or more, and returns when all are done. It
// does not allocate if task points to the heap. If a concurrent or enclosing call holds the thread pool, the caller
// runs the same chunks serially as worker 0. A panic in any chunk is re-raised on the caller.
func (m *Machine) Parallel(n, grain int, task Task) { m.pool.Run(n, grain, task) }

// Interrupted is the panic value of a kernel after the check passed to [Machine.SetInterrupt] has returned Err. The
// kernel's output is then undefined, and no thread is still writing it.
type Interrupted = threadpool.Canceled

// SetInterrupt makes matrix multiplications and convolutions call check about once per millisecond, on their calling
// goroutine, and panic with [Interrupted] if it returns an error. No other kernel calls check, so a weight update is
// never partial. check may block; nil removes it.
func (m *Machine) SetInterrupt(check func() error) { m.pool.SetCancelCheck(check) }

// pollInterval returns the number of multiply-adds between two cancellation checks.
func (isa ISA) pollInterval() int {
	if isa == Go {
		return 1 << 22
	}
	return 1 << 25
}

// streamCost is the relative cost of a multiply-add that needs its own load.
const streamCost = 8
