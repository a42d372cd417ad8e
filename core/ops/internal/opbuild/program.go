// Package opbuild is the builder library for operator definitions: Program, which assembles a primitive from steps
// over views, and the shape, dtype, storage and batch-split rules that operator records share.
package opbuild

import (
	"cmp"
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
)

// The minimum number of elements per thread, for vector code and for scalar code.
const (
	VectorGrain = 1 << 15
	ScalarGrain = 1 << 12
)

// Program builds a primitive as a sequence of steps over views. Steps dispatch on DType, so one build function serves
// all dtypes.
type Program struct {
	*graph.Signature
	DType                     ndarray.DType // dtype of temporaries and constants
	Algorithm                 string        // reported as the primitive's name
	steps                     []Step
	TempOffset, peakTempBytes int // in bytes
	packing                   *graph.Packing
	Err                       error
}

// Step is one unit of a program's work at run time.
type Step func(c *graph.Call) error

// SequenceSteps returns a step that runs steps in order, and stops at the first error.
func SequenceSteps(steps []Step) Step {
	if len(steps) == 1 {
		return steps[0]
	}
	return func(c *graph.Call) error {
		for _, s := range steps {
			if err := s(c); err != nil {
				return err
			}
		}
		return nil
	}
}

// AddStep appends s to the program.
func (p *Program) AddStep(s Step) { p.steps = append(p.steps, s) }

// AddParallelStep appends a step that divides items among threads, with at least grain items per thread.
func (p *Program) AddParallelStep(items, grain int, body func(c *graph.Call, worker, lo, hi int)) {
	isSerial := p.WorkerCount(items, grain) == 1
	p.AddStep(func(c *graph.Call) error {
		if isSerial {
			body(c, 0, 0, items)
		} else {
			c.Parallel(items, grain, body)
		}
		return nil
	})
}

// WorkerCount returns the maximum number of threads that AddParallelStep uses for items and grain.
func (p *Program) WorkerCount(items, grain int) int {
	if items <= max(grain, 1) {
		return 1
	}
	return p.Machine.Threads()
}

// EmitBranch emits both branches. condition selects one at run time from the call's mode. emitElse may be nil.
func (p *Program) EmitBranch(condition func(mode graph.Mode) bool, emitThen, emitElse func()) {
	thenStep, elseStep := p.collectSteps(emitThen), p.collectSteps(emitElse)
	p.AddStep(func(c *graph.Call) error {
		if condition(c.Mode) {
			return thenStep(c)
		}
		return elseStep(c)
	})
}

// collectSteps returns the steps that build emits as one step, without adding them to the program.
func (p *Program) collectSteps(build func()) Step {
	before := p.steps
	defer func() { p.steps = before }()
	if p.steps = nil; build != nil {
		build()
	}
	return SequenceSteps(p.steps)
}

// EmitLoop repeats the steps of body count times. Within body, its argument maps a view to the slice along axis 0 for
// the current iteration.
func (p *Program) EmitLoop(count int, descending bool, body func(currentSlice func(v View) View)) {
	counter := p.NewTempOf(ndarray.Int64)
	bodyStep := p.collectSteps(func() {
		body(func(v View) View {
			width := v.Shape[1:].Size() * v.DType.Size()
			return NewView(v.DType, v.Shape[1:], func(c *graph.Call) []byte {
				return GetItem(v.Bytes(c), int(counter.Values[int64](c)[0]), width)
			})
		})
	})
	p.AddStep(func(c *graph.Call) error {
		for i := range count {
			index := i
			if descending {
				index = count - 1 - i
			}
			counter.Values[int64](c)[0] = int64(index)
			if err := bodyStep(c); err != nil {
				return err
			}
		}
		return nil
	})
}

// Input returns a view of input i.
func (p *Program) Input(i int) View {
	return NewView(p.In[i].DType, p.In[i].Shape, func(c *graph.Call) []byte { return c.In[i].Bytes() })
}

// IsRequested reports whether output i exists and its request is not Null.
func (p *Program) IsRequested(i int) bool { return i < len(p.Out) && p.Requests[i] != graph.Null }

// Output returns a view of output i, or a new temporary if that output is not requested.
func (p *Program) Output(i int) View {
	if !p.IsRequested(i) {
		return p.NewTempOf(p.Out[i].DType, p.Out[i].Shape...)
	}
	return NewView(p.Out[i].DType, p.Out[i].Shape, func(c *graph.Call) []byte { return c.Out[i].Bytes() })
}

// NewTemp allocates an array of p.DType in temp space.
func (p *Program) NewTemp(shape ...int) View { return p.NewTempOf(p.DType, shape...) }

// NewTempOf allocates an array of dtype in temp space.
func (p *Program) NewTempOf(dtype ndarray.DType, shape ...int) View {
	from, to := p.TempOffset, p.TempOffset+ndarray.Shape(shape).Size()*dtype.Size()
	p.TempOffset = ndarray.Align(to)
	p.peakTempBytes = max(p.peakTempBytes, p.TempOffset)
	return NewView(dtype, shape, func(c *graph.Call) []byte { return c.Temp[from:to] })
}

// NewPacked allocates an array that fill derives from one input. fill runs again only after that input changes.
func (p *Program) NewPacked(input, length int, fill func(c *graph.Call, dst View)) View {
	if p.packing == nil {
		p.packing = &graph.Packing{Run: func(*graph.Call) {}}
	}
	from, to, fillPrevious := p.packing.Bytes, p.packing.Bytes+length*p.DType.Size(), p.packing.Run
	v := NewView(p.DType, ndarray.Shape{length}, func(c *graph.Call) []byte { return c.Packed[from:to] })
	if p.packing.Bytes = ndarray.Align(to); !slices.Contains(p.packing.Inputs, input) {
		p.packing.Inputs = append(p.packing.Inputs, input)
	}
	p.packing.Run = func(c *graph.Call) {
		fillPrevious(c)
		fill(c, v)
	}
	return v
}

// ReleaseTemps frees the temporaries allocated since p.TempOffset was mark, for reuse by later steps.
func (p *Program) ReleaseTemps(mark int) { p.TempOffset = mark }

// CallerDType returns the dtype of the caller's arrays before conversion to p.DType.
func (p *Program) CallerDType() ndarray.DType { return cmp.Or(p.SourceDType, p.DType) }

// NewConstant returns a scalar view of x in p.DType.
func (p *Program) NewConstant(x float64) View { return p.NewScalarConstant(ndarray.FloatScalar(x)) }

// NewScalarConstant is NewConstant for a value that may be an exact int64.
func (p *Program) NewScalarConstant(x ndarray.Scalar) View {
	bytes := x.Array(p.DType).Bytes()
	return NewView(p.DType, nil, func(*graph.Call) []byte { return bytes })
}

// EmitZero clears those of outputs that are requested.
func (p *Program) EmitZero(outputs ...int) {
	for _, i := range outputs {
		if p.IsRequested(i) {
			p.AddStep(func(c *graph.Call) error {
				c.Out[i].Clear()
				return nil
			})
		}
	}
}
