package executor

import (
	"slices"
	"time"

	"github.com/glassnet/glassnet/core/dispatch"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/plan"
)

// instruction is one bound step.
type instruction struct {
	bound    *dispatch.BoundOp
	fallback *eventCounter
	step     *plan.Step
	out      []*ndarray.Array
	// sources tracks the inputs of a hoisted step.
	sources *ndarray.VersionTracker
}

func (in *instruction) run(mode graph.Mode) error {
	if in.fallback != nil {
		defer in.fallback.record(time.Now())
	}
	if in.sources == nil {
		return in.bound.Run(mode)
	}
	if !in.sources.Changed() {
		return nil
	}
	err := in.bound.Run(mode)
	if err == nil {
		in.sources.Mark()
	}
	return err
}

// program is the forward or the backward pass, as a list of instructions and as one engine operation per segment.
type program struct {
	instructions []instruction
	operations   []*operation
}

// arena is the memory of a plan's buffers and temp space.
type arena struct {
	*ndarray.Array
	// owner is the executor whose forward values are intact in the arena, or nil.
	owner *Executor
}

func newArena(bytes int, device ndarray.Device) *arena {
	array := ndarray.Wrap(ndarray.DenseSpec(ndarray.Uint8, ndarray.Shape{bytes}), ndarray.Allocate(bytes))
	array.SetDevice(device)
	return &arena{Array: array}
}

// linker binds a plan's steps to arrays, and computes each segment's reads and writes.
type linker struct {
	*Executor
	values        map[*plan.Value]*ndarray.Array
	variables     map[any]*variable // by buffer, or by the memory of an array outside the arena
	fallbacks     []plan.Fallback   // those not yet linked, in step order
	packedWeights dispatch.PackedWeights
}

func (e *Executor) bindSteps() error {
	l := &linker{
		Executor: e, values: map[*plan.Value]*ndarray.Array{}, variables: map[any]*variable{},
		fallbacks: e.plan.Fallbacks, packedWeights: dispatch.PackedWeights{},
	}
	if err := l.allocateValues(); err != nil {
		return err
	}
	for _, segment := range e.plan.Segments {
		p := &e.forward
		if segment.From >= e.plan.ForwardSteps {
			p = &e.backward
		}
		if err := l.linkSegment(p, e.plan.Steps[segment.From:segment.To]); err != nil {
			return err
		}
	}
	e.sharedArrays = append(e.sharedArrays, e.arena.Array)
	for _, v := range e.plan.Results {
		e.results = append(e.results, l.values[v])
	}
	e.sharedArrays = append(e.sharedArrays, e.results...)
	for _, v := range e.plan.HeadGrads {
		e.headGradients = append(e.headGradients, headGradient{array: l.values[v]})
	}
	e.isFinished = func() bool { return e.pendingCount == 0 }
	return nil
}

func (l *linker) allocateValues() (err error) {
	for _, v := range l.plan.Variables {
		if v.Grad != nil {
			l.values[v.Grad] = l.grads[v.Name]
		}
	}
	for _, step := range l.plan.Steps {
		for _, v := range step.Out {
			switch {
			case v.Allocation == plan.InArena && v.LiveRange.PerMicroBatch:
				l.values[v] = ndarray.Wrap(v.Spec, nil)
			case v.Allocation == plan.InArena:
				l.values[v] = l.arena.View(v.Spec, v.LiveRange.Buffer.Offset)
			case v.Allocation == plan.Aliased:
				l.values[v] = l.values[step.In[0]].View(v.Spec, 0)
			case v.Node.IsConstant():
				l.values[v] = v.Node.Contents
			case v.Allocation == plan.InVariable && !slices.Contains(l.plan.HeadGrads, v):
				l.values[v] = l.arrays[v.Node.Name]
			case v.Allocation == plan.Unallocated || v.Allocation == plan.Dynamic && v.Spec.Storage == ndarray.Dense:
				l.values[v] = ndarray.Wrap(v.Spec, nil)
			case v.Allocation != plan.InGradient:
				if l.values[v], err = l.runtime.NewArray(v.Spec, l.plan.Options.Device); err != nil {
					return step.Node.WrapError(err)
				}
			}
		}
	}
	return nil
}

func (l *linker) linkSegment(p *program, steps []*plan.Step) error {
	from := len(p.instructions)
	accesses := map[*variable]bool{} // true for a write
	for _, step := range steps {
		if step.Runs() {
			if err := l.addInstruction(p, step, 0); err != nil {
				return err
			}
			l.addAccesses(accesses, step)
		}
		if loop := step.MicroBatchLoop; loop != nil && step.Index == loop.To-1 {
			if err := l.addLaterMicroBatches(p, loop); err != nil {
				return err
			}
		}
	}
	o := l.newOperation(p, from, len(p.instructions))
	for v, writes := range accesses {
		o.accesses = append(o.accesses, access{variable: v, writes: writes, operation: o})
	}
	p.operations = append(p.operations, o)
	return nil
}

func (l *linker) addLaterMicroBatches(p *program, loop *plan.MicroBatchLoop) error {
	for iteration := 1; iteration < loop.Iterations; iteration++ {
		for _, step := range l.plan.Steps[loop.From:loop.To] {
			if step.Runs() && step.BatchSplit != nil {
				if err := l.addInstruction(p, step, iteration); err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// addInstruction binds a step, for one iteration if it is in a micro-batch loop.
func (l *linker) addInstruction(p *program, step *plan.Step, iteration int) (err error) {
	in, inputs, compiled := instruction{step: step, out: l.arraysOf(step.Out)}, l.arraysOf(step.In), step.Compiled
	if step.Dispatch == graph.FallbackDispatch {
		if in.fallback, err = l.runtime.registerEvent(Event{Fallback: l.fallbacks[0]}); err != nil {
			return err
		}
		l.fallbacks = l.fallbacks[1:]
	}
	if step.BatchSplit != nil {
		inSpecs, outSpecs := step.Specs()
		l.sliceOperands(inputs, step.In, inSpecs, iteration)
		l.sliceOperands(in.out, step.Out, outSpecs, iteration)
		if iteration > 0 {
			compiled = step.CompiledAddTo
		}
	}
	var temp []byte
	if step.Temp != nil {
		temp = l.arena.Bytes()[step.Temp.Offset:][:step.Temp.Bytes]
	}
	if in.bound, err = compiled.Bind(inputs, in.out, temp, l.packedWeights); err != nil {
		return err
	}
	if step.Hoisted {
		in.sources = &ndarray.VersionTracker{Arrays: slices.DeleteFunc(inputs, func(a *ndarray.Array) bool {
			return a.Memory() == l.arena.Memory() // only its shape is used
		})}
	}
	p.instructions = append(p.instructions, in)
	return nil
}

// sliceOperands replaces each split operand in arrays with its micro-batch for the given iteration.
func (l *linker) sliceOperands(arrays []*ndarray.Array, values []*plan.Value, specs []ndarray.Spec, iteration int) {
	for i, v := range values {
		switch spec := specs[i]; {
		case spec.Equal(v.Spec):
		case v.Allocation == plan.InArena && v.LiveRange.PerMicroBatch && spec.Bytes() == v.LiveRange.Bytes:
			arrays[i] = l.arena.View(spec, v.LiveRange.Buffer.Offset)
		case len(arrays[i].Bytes()) == 0: // only its shape is used
			arrays[i] = ndarray.Wrap(spec, nil)
		default:
			arrays[i] = arrays[i].View(spec, iteration*spec.Bytes())
		}
	}
}

// newOperation makes the engine's operation for instructions [from, to) of a program.
func (e *Executor) newOperation(p *program, from, to int) *operation {
	thread := 0
	return &operation{
		onStart: func() error {
			if e.recorder != nil {
				thread = e.recorder.acquireThread()
			}
			return e.failure
		},
		run: func() error { return e.runInOrder(p.instructions[from:to], thread) },
		onFinish: func(err error) {
			if e.recorder != nil {
				e.recorder.busy[thread] = false
			}
			if e.pendingCount--; e.failure == nil {
				e.failure = err
			}
		},
	}
}

func (l *linker) arraysOf(values []*plan.Value) []*ndarray.Array {
	arrays := make([]*ndarray.Array, len(values))
	for i, v := range values {
		arrays[i] = l.values[v]
	}
	return arrays
}

func (l *linker) addAccesses(accesses map[*variable]bool, step *plan.Step) {
	for i, v := range step.In {
		if !step.Node.UsesOnlySpec(i) {
			accesses[l.variableOf(v)] = accesses[l.variableOf(v)] || step.Node.Mutates(i)
		}
	}
	for _, v := range step.Out {
		if accesses[l.variableOf(v)] = true; v.Allocation == plan.InArena {
			l.addBufferAccesses(accesses, v.LiveRange.Buffer)
		}
	}
	if step.Temp != nil {
		l.addBufferAccesses(accesses, step.Temp)
	}
}

// addBufferAccesses orders a buffer's writer after the users of the earlier buffers at the same addresses.
func (l *linker) addBufferAccesses(accesses map[*variable]bool, buffer *plan.Buffer) {
	accesses[l.variableFor(buffer)] = true
	for _, earlier := range buffer.Predecessors {
		accesses[l.variableFor(earlier)] = true
	}
}

func (l *linker) variableOf(v *plan.Value) *variable {
	if v.Allocation == plan.InArena {
		return l.variableFor(v.LiveRange.Buffer)
	}
	return l.variableFor(l.values[v].Memory())
}

func (l *linker) variableFor(key any) *variable {
	if l.variables[key] == nil {
		l.variables[key] = &variable{}
	}
	return l.variables[key]
}
