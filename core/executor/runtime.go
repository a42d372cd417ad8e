// Package executor runs plans and imperative calls.
//
// A Runtime holds their shared state: the kernels' machine, the dependency engine, the primitive cache, the random
// generator and the fallback log. Bind returns an Executor, whose steps do not allocate. Invoke runs one operator
// asynchronously. A Runtime is safe for concurrent use; an Executor is for one goroutine at a time.
package executor

import (
	"sync/atomic"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/dispatch"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
)

// Config configures a runtime. The zero value is ready to use.
type Config struct {
	// Machine is the best instruction set on all cores if nil.
	Machine *kernels.Machine
	// Registry is the built-in operators if nil.
	Registry *graph.Registry
	// Cache has the default limits if nil.
	Cache *dispatch.Cache
	// Serial runs one operation at a time, on the caller. A machine with one thread implies it.
	Serial bool
	// MemoryLimit is the maximum size in bytes of one executor, array or call. Zero means no limit.
	MemoryLimit int
	// MemoryLimitHint is appended to out-of-memory errors, to say how to raise the limit.
	MemoryLimitHint string
	// Strict makes a storage fallback an error.
	Strict bool
	// OnEvent is called at the first occurrence of each distinct event, on any goroutine.
	OnEvent func(Event)
}

// Runtime holds the state that executors and imperative calls share.
type Runtime struct {
	config         Config
	engine         *engine
	events         eventLog
	inferenceCache inferenceCache
	strict         atomic.Bool

	seed, drawCount atomic.Uint64

	// The engine's lock guards the rest.
	memoryStates  map[*ndarray.Memory]*memoryState
	unreportedErr error
	temps         [tempSpaceCount]tempSpace
	nextTemp      int
}

// NewRuntime returns a runtime. It needs no closing.
func NewRuntime(config Config) (*Runtime, error) {
	if config.Machine == nil {
		var err error
		if config.Machine, err = kernels.NewMachine(kernels.AvailableISAs()[0], 0); err != nil {
			return nil, err
		}
	}
	if config.Registry == nil {
		config.Registry = ops.Builtin()
	}
	if config.Cache == nil {
		config.Cache = dispatch.NewCache(dispatch.DefaultCacheEntries, dispatch.DefaultCacheBytes)
	}
	workers := config.Machine.Threads() - 1
	if config.Serial {
		workers = 0
	}
	r := &Runtime{config: config, engine: newEngine(workers), memoryStates: map[*ndarray.Memory]*memoryState{}}
	r.events.onFirstOccurrence = config.OnEvent
	r.strict.Store(config.Strict)
	return r, nil
}

// Registry returns the runtime's operators.
func (r *Runtime) Registry() *graph.Registry { return r.config.Registry }

// Machine returns the instruction set and threads on which kernels run.
func (r *Runtime) Machine() *kernels.Machine { return r.config.Machine }

// Cache returns the primitive cache.
func (r *Runtime) Cache() *dispatch.Cache { return r.config.Cache }

// SetStrict decides whether a storage fallback is an error in later binds and calls.
func (r *Runtime) SetStrict(strict bool) { r.strict.Store(strict) }

// Seed restarts the random generator. The numbers that follow depend only on the seed and the order of the calls.
func (r *Runtime) Seed(seed uint64) {
	r.seed.Store(seed)
	r.drawCount.Store(0)
}

func (r *Runtime) nextSeed() uint64 { return graph.HashCounter(r.seed.Load(), r.drawCount.Add(1)) }

// Plan plans a graph for this runtime. Like passes.Build, it returns the partial plan with any error.
func (r *Runtime) Plan(g *graph.Graph, options plan.Options) (*plan.Plan, error) {
	return passes.Build(g, r.completeOptions(options))
}

func (r *Runtime) completeOptions(options plan.Options) plan.Options {
	options.Registry, options.Machine, options.Cache = r.config.Registry, r.config.Machine, r.config.Cache
	return options
}

// NewArray returns an array of zeros, or an error if it would not fit in memory.
func (r *Runtime) NewArray(spec ndarray.Spec, device ndarray.Device) (*ndarray.Array, error) {
	if err := spec.Check(); err != nil {
		return nil, err
	}
	if err := device.CheckHost(); err != nil {
		return nil, err
	}
	bytes := spec.Bytes()
	switch spec.Storage {
	case ndarray.RowSparse:
		bytes = 0
	case ndarray.CSR:
		bytes = spec.Shape[0] * ndarray.Int64.Size()
	}
	if err := r.CheckMemoryLimit(bytes); err != nil {
		return nil, err.WithNote("the array is %v", spec)
	}
	array, err := ndarray.New(spec)
	if err == nil {
		array.SetDevice(device)
	}
	return array, err
}

// CheckMemoryLimit returns an error if bytes exceeds Config.MemoryLimit.
func (r *Runtime) CheckMemoryLimit(bytes int) *diag.Error {
	if limit := r.config.MemoryLimit; limit > 0 && bytes > limit {
		err := diag.New("out-of-memory", "the operation needs %s of memory, and the limit is %s", diag.Bytes(bytes), diag.Bytes(limit))
		if r.config.MemoryLimitHint != "" {
			err = err.WithNote("%s", r.config.MemoryLimitHint)
		}
		return err
	}
	return nil
}
