package kernels

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/glassnet/glassnet/core/kernels/internal/threadpool"
)

// Float is an element type that the kernels compute in.
type Float interface{ float32 | float64 }

// maxThreads is the upper bound on NewMachine's threads.
const maxThreads = 1024

// Bounds on the L2 cache size used for blocking. minCacheBytes is also the default when the size is unknown.
const minCacheBytes, maxCacheBytes = 256 << 10, 2 << 20

// Machine is an instruction set and a thread pool. It is safe for concurrent use and needs no Close: its threads start
// with the first parallel job and exit when it is garbage collected.
type Machine struct {
	isa          ISA
	cacheBytes   int
	pool         *threadpool.Pool
	sharedTotals sharedTotals
}

// NewMachine returns a machine that runs isa on the given number of threads, or on all cores if that is 0.
func NewMachine(isa ISA, threads int) (*Machine, error) {
	if !slices.Contains(AvailableISAs(), isa) {
		return nil, fmt.Errorf("cannot run %v kernels: the processor supports only %v", isa, AvailableISAs())
	}
	if threads < 0 || threads > maxThreads {
		return nil, fmt.Errorf("cannot run on %d threads: the thread count must be 1 to %d, or 0 for all cores", threads, maxThreads)
	}
	if threads == 0 {
		threads = min(runtime.GOMAXPROCS(0), maxThreads)
	}
	m := &Machine{isa: isa, pool: threadpool.New(threads)}
	m.cacheBytes = min(max(detectL2CacheBytes(), minCacheBytes), maxCacheBytes)
	return m, nil
}

// ISA returns the instruction set of the machine's float32 kernels.
func (m *Machine) ISA() ISA { return m.isa }

// Threads returns the number of threads that share a job, including the caller.
func (m *Machine) Threads() int { return m.pool.ThreadCount() }
