package executor

import (
	"context"
	"time"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
)

// Executor is a plan bound to its arrays.
type Executor struct {
	runtime *Runtime
	plan    *plan.Plan
	arena   *arena

	arrays, grads     map[string]*ndarray.Array
	placeholderLabels map[string]bool
	results           []*ndarray.Array
	headGradients     []headGradient
	sharedArrays      []*ndarray.Array // the arrays that imperative calls may also access

	forward, backward program
	nextStage         *Executor // bound for the shapes of the last run
	unfused           *Executor // see needsUnfused
	specializations   []specialization
	monitor           Monitor
	recorder          *profileRecorder

	// The state of the current or last run.
	ctx          context.Context
	mode         graph.Mode
	usesUnfused  bool
	hasRun       bool
	pendingCount int
	failure      error
	isFinished   func() bool
}

type headGradient struct {
	array  *ndarray.Array // nil if no step reads it
	isOnes bool
}

// Monitor receives a channels-first copy of each value when it has been computed.
type Monitor func(name string, value *ndarray.Array) error

// Runtime returns the runtime that bound the executor.
func (e *Executor) Runtime() *Runtime { return e.runtime }

// Plan returns the plan that the executor runs.
func (e *Executor) Plan() *plan.Plan { return e.plan }

// Array returns the array of an argument or an auxiliary state, or nil.
func (e *Executor) Array(name string) *ndarray.Array { return e.arrays[name] }

// Grad returns the array that receives an argument's gradient, or nil.
func (e *Executor) Grad(name string) *ndarray.Array { return e.grads[name] }

// Outputs returns the graph's outputs. The next Forward overwrites them. If their shapes depend on data, Forward may
// replace them instead, and the result is nil before the first Forward.
func (e *Executor) Outputs() []*ndarray.Array {
	switch {
	case e.plan.Next == nil:
		return e.results
	case e.usesUnfused:
		return e.unfused.Outputs()
	case e.nextStage == nil:
		return nil
	}
	return e.nextStage.Outputs()
}

// SetMonitor installs a monitor, or removes it if monitor is nil. With a monitor, operators run sequentially.
func (e *Executor) SetMonitor(monitor Monitor) { e.monitor = monitor }

// Set copies a value into the array of an argument or an auxiliary state.
func (e *Executor) Set(name string, value *ndarray.Array) error {
	array := e.arrays[name]
	if array == nil {
		return passes.NewUnknownVariableError(e.plan.Source, name)
	}
	if !array.Shape().Equal(value.Shape()) {
		return diag.New("shape-mismatch", "%s is bound with shape %v, but was given %v", name, array.Shape(), value.Shape()).
			WithHint("reshape the executor to run on another size")
	}
	if err := e.runtime.Wait(array, value); err != nil {
		return err
	}
	return ndarray.Copy(array, value)
}

// Forward computes the outputs, and returns when they are ready. Train selects batch statistics and dropout.
// Cancelling ctx stops it between two operators.
func (e *Executor) Forward(ctx context.Context, train bool) error {
	if err := e.runtime.Wait(e.sharedArrays...); err != nil {
		return err
	}
	e.hasRun = false
	err := e.replanIfStale()
	if err != nil {
		return err
	}
	if e.usesUnfused, err = e.needsUnfused(train); err != nil {
		return err
	} else if e.usesUnfused {
		return e.forwardUnfused(ctx, train)
	}
	e.mode = graph.Mode{Train: train, Seed: e.runtime.nextSeed()}
	if err := e.runForward(ctx); err != nil {
		return err
	}
	e.hasRun = true
	if e.plan.Next != nil {
		return e.runNextStage(ctx, train)
	}
	return nil
}

func (e *Executor) runForward(ctx context.Context) error {
	e.arena.owner = nil
	err := e.run(ctx, &e.forward)
	if err == nil {
		e.arena.owner = e
	}
	return err
}

// Backward computes the gradients of the last Forward. headGrads has one gradient for each output; an omitted or nil
// one defaults to ones. A loss layer ignores its head gradient.
func (e *Executor) Backward(ctx context.Context, headGrads ...*ndarray.Array) error {
	switch {
	case e.usesUnfused:
		return e.unfused.Backward(ctx, headGrads...)
	case !e.plan.ComputesGradients():
		return diag.New("no-gradient", "backward has nothing to compute: no gradient was requested when the graph was bound")
	case !e.hasRun:
		return diag.New("no-forward", "backward needs a forward pass before it")
	case len(headGrads) != 0 && len(headGrads) != len(e.headGradients):
		return diag.New("bad-inputs", "the graph has %s, but backward got %s",
			diag.FormatCount(len(e.headGradients), "output"), diag.FormatCount(len(headGrads), "head gradient"))
	}
	if err := e.runtime.Wait(e.sharedArrays...); err != nil {
		return err
	}
	for i := range e.headGradients {
		var headGrad *ndarray.Array
		if len(headGrads) > 0 {
			headGrad = headGrads[i]
		}
		if err := e.setHeadGradient(i, headGrad); err != nil {
			return err
		}
	}
	if e.arena.owner != e {
		// An earlier backward pass, or an executor that shares the arena, has overwritten the forward values.
		e.mode.IsRecomputation = true
		err := e.runForward(ctx)
		if e.mode.IsRecomputation = false; err != nil {
			return err
		}
	}
	e.arena.owner = nil
	return e.run(ctx, &e.backward)
}

func (e *Executor) setHeadGradient(i int, headGrad *ndarray.Array) error {
	head := &e.headGradients[i]
	switch {
	case head.array == nil || headGrad == nil && head.isOnes:
		return nil
	case headGrad == nil:
		ones, err := e.runtime.NewArray(ndarray.DenseSpec(head.array.DType(), head.array.Shape()), head.array.Device())
		if err != nil {
			return err
		}
		ones.Fill(1)
		head.isOnes = true
		return ndarray.Copy(head.array, ones)
	case !headGrad.Shape().Equal(head.array.Shape()):
		return diag.New("shape-mismatch", "%s has shape %v, but its head gradient has shape %v",
			e.plan.Outputs[i].Name, head.array.Shape(), headGrad.Shape())
	}
	if err := e.runtime.Wait(headGrad); err != nil {
		return err
	}
	head.isOnes = false
	return ndarray.Copy(head.array, headGrad)
}

func (e *Executor) run(ctx context.Context, p *program) (err error) {
	defer recoverKernelPanic(&err)
	engine := e.runtime.engine
	if e.ctx = ctx; len(p.operations) <= 1 || engine.maxWorkers == 0 || e.monitor != nil {
		return e.runInOrder(p.instructions, 0)
	}
	engine.mutex.Lock()
	defer engine.mutex.Unlock()
	e.pendingCount, e.failure = len(p.operations), nil
	for _, o := range p.operations {
		engine.push(o)
	}
	engine.workUntil(e.isFinished)
	return e.failure
}

func (e *Executor) runInOrder(instructions []instruction, thread int) error {
	for i := range instructions {
		if err := e.ctx.Err(); err != nil {
			return err
		}
		in := &instructions[i]
		mode := graph.Mode{
			Train: e.mode.Train, IsRecomputation: e.mode.IsRecomputation ||
				in.step.IsRecomputation, Seed: graph.HashCounter(e.mode.Seed, uint64(in.step.Stream)),
		}
		var start time.Time
		if e.recorder != nil {
			start = time.Now()
		}
		if err := in.run(mode); err != nil {
			return err
		}
		if e.recorder != nil {
			e.recorder.add(in.step, thread, start)
		}
		if e.monitor != nil && !mode.IsRecomputation {
			if err := e.callMonitor(in); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *Executor) callMonitor(in *instruction) error {
	for i, v := range in.step.Out {
		if v.Request == graph.Null {
			continue
		}
		// Copy the value, since the monitor may start calls that outlive its live range.
		spec := in.out[i].Spec()
		value := in.out[i]
		if spec.Layout == ndarray.ChannelsFirst {
			value = value.Clone()
		} else {
			value = ndarray.Zeros(spec.DType, spec.Shape...)
			ndarray.Reorder(e.runtime.Machine(), value, in.out[i])
		}
		if err := e.monitor(v.Name(), value); err != nil {
			return err
		}
	}
	return nil
}
