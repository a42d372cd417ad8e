package abi

// The gates of an LSTM, in the order of its weights.
const (
	InputGate = iota
	ForgetGate
	CandidateGate
	OutputGate
)

// LSTM activates Gates in place, and sets Cell = forget*PreviousCell + input*candidate and Hidden = output*tanh(Cell),
// for len(Hidden) elements.
type LSTM[T any] struct {
	Hidden, Cell, PreviousCell []T
	Gates                      [4][]T
}

// GateActivations holds the activation of each gate.
var GateActivations = [4]UnaryOp{Sigmoid, Sigmoid, Tanh, Sigmoid}
