package reference

import "github.com/glassnet/glassnet/core/kernels/internal/abi"

// LSTM implements abi.KernelLSTM.
func LSTM[T Float](a *abi.LSTM[T]) {
	for i := range a.Hidden {
		var gates [len(a.Gates)]T
		for g, op := range abi.GateActivations {
			gates[g] = evaluateUnary(op, a.Gates[g][i], 0, 0)
			a.Gates[g][i] = gates[g]
		}
		a.Cell[i] = gates[abi.ForgetGate]*a.PreviousCell[i] + gates[abi.InputGate]*gates[abi.CandidateGate]
		a.Hidden[i] = gates[abi.OutputGate] * evaluateUnary(abi.Tanh, a.Cell[i], 0, 0)
	}
}
