package kernels

import (
	"math"

	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/reference"
)

// Activation is a UnaryOp with its parameters. It is the identity unless Enabled.
type Activation[T Float] struct {
	Op      UnaryOp
	P, Q    T
	Enabled bool
}

// toClamp returns the in-register form of Relu and Clip, and a disabled clamp for any other function.
func (f *Activation[T]) toClamp() abi.Clamp[T] {
	if f.Op == Relu {
		return abi.Clamp[T]{Enabled: f.Enabled, High: T(math.Inf(1))}
	}
	return abi.Clamp[T]{Enabled: f.Enabled && f.Op == Clip, Low: f.P, High: f.Q}
}

// isDeferred reports whether the activation runs as a separate kernel on each completed block, while that is in cache.
func (f *Activation[T]) isDeferred() bool { return f.Enabled && f.Op != Relu && f.Op != Clip }

// apply activates the first cols elements of each row in place.
func (f *Activation[T]) apply(isa ISA, dst []T, rows []abi.Row, cols int) {
	a := abi.Unary[T]{Dst: dst, Src: dst, Op: f.Op, P: f.P, Q: f.Q}
	isAdjacent := func(i int) bool { return i < len(rows) && rows[i].Out-rows[i-1].Out == cols }
	for n := 0; len(rows) > 0; rows = rows[n:] {
		if isAdjacent(1) { // merges adjacent rows to fill the vectors
			for n = 1; isAdjacent(n); {
				n++
			}
			a.Rows, a.Cols = rows[:1], n*cols
		} else {
			n, a.Rows, a.Cols = len(rows), rows, cols
		}
		if !tryGeneratedKernel(isa, abi.KernelUnary, &a) {
			reference.Unary(&a)
		}
	}
}

// Epilogue computes Activation(result + Bias + Residual) without another pass over memory.
type Epilogue[T Float] struct {
	Bias       []T // nil, or an element for each output channel
	Residual   []T // nil, or in the output's layout; may alias the output
	Activation Activation[T]
}

// checkLengths checks Bias against channels, and Residual against an output of n elements.
func (e *Epilogue[T]) checkLengths(channels, n int) {
	e.Bias, e.Residual = sliceOptional(e.Bias, 0, channels), sliceOptional(e.Residual, 0, n)
}

// sliceAt returns the epilogue for the part of the output that starts at the given element offset and channel.
func (e *Epilogue[T]) sliceAt(offset, channel int) abi.Epilogue[T] {
	return abi.Epilogue[T]{
		Bias: sliceFrom(e.Bias, channel), Residual: sliceFrom(e.Residual, offset), Clamp: e.Activation.toClamp(),
	}
}

// runGEMMBlock runs one block of the reduction dimension of a GEMM that writes dst[offset:]. The first block adds the
// residual, later blocks accumulate into dst, and the last applies the bias and the activation.
func (t target[T]) runGEMMBlock(a *abi.LoopNest[T], e *Epilogue[T], dst []T, offset, channel int, isFirst, isLast bool) {
	a.C, a.Epilogue = dst[offset:], e.sliceAt(offset, channel)
	if !isFirst {
		a.Residual = dst[offset:]
	}
	if !isLast {
		a.Bias, a.Clamp.Enabled = nil, false
	}
	t.runGEMM(a)
	if isLast && e.Activation.isDeferred() {
		e.Activation.apply(t.isa, a.C, a.Rows, a.Cols)
	}
}

// applyToZeroRow applies the epilogue to a row of cols empty sums at dst[offset:].
func (e *Epilogue[T]) applyToZeroRow(isa ISA, dst []T, offset, cols int) {
	row := dst[offset : offset+cols]
	clear(row[copy(row, sliceFrom(e.Residual, offset)):])
	for i, bias := range e.Bias {
		row[i] += bias
	}
	if e.Activation.Enabled {
		e.Activation.apply(isa, row, singleRow, cols)
	}
}
