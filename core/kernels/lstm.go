package kernels

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/reference"
)

// LSTMStep applies the activations to the input, forget, candidate and output gates in place, and computes the next
// cell state and hidden state.
func LSTMStep[T Float](m *Machine, hidden, cell, previousCell []T, gates [4][]T) {
	n := len(hidden)
	for i, gate := range gates {
		gates[i] = checkLength(gate, n)
	}
	args := abi.LSTM[T]{
		Hidden: hidden, Cell: checkLength(cell, n), PreviousCell: checkLength(previousCell, n), Gates: gates,
	}
	m.pool.RunValue(n, grainElements/8, lstmJob[T]{selectISA[T](m), args})
}

type lstmJob[T Float] struct {
	isa  ISA
	args abi.LSTM[T]
}

func (j lstmJob[T]) Run(_, lo, hi int) {
	for a := j.args; lo < hi; lo += maxElementsPerCall {
		a.Hidden = j.args.Hidden[lo:min(lo+maxElementsPerCall, hi)]
		a.Cell = j.args.Cell[lo:]
		a.PreviousCell = j.args.PreviousCell[lo:]
		for i, gate := range j.args.Gates {
			a.Gates[i] = gate[lo:]
		}
		if !tryGeneratedKernel(j.isa, abi.KernelLSTM, &a) {
			reference.LSTM(&a)
		}
	}
}
