package source

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/ir"
)

// emitLSTM uses two passes, because the processor overlaps loop iterations only if they are short.
func emitLSTM(b *ir.Builder, a *abi.LSTM[float32]) {
	defer b.FlushResults()()
	n, cell := b.LoadLen(&a.Hidden), b.LoadArg(&a.Cell)
	gates := tabulate(len(a.Gates), func(g int) ir.Int { return b.LoadArg(&a.Gates[g]) })
	forEachStrip(b, n, 1, func(s strip) {
		x := tabulate(len(gates), func(g int) ir.Vec {
			gate := emitUnaryOp(b, abi.GateActivations[g], b.Load(s.address(gates[g], 0), s.tailMask), ir.Vec{}, ir.Vec{})
			b.Store(s.address(gates[g], 0), s.tailMask, gate)
			return gate
		})
		retainedCell := b.Mul(x[abi.ForgetGate], b.Load(s.address(b.LoadArg(&a.PreviousCell), 0), s.tailMask))
		b.Store(s.address(cell, 0), s.tailMask, b.MulAdd(x[abi.InputGate], x[abi.CandidateGate], retainedCell))
	})
	forEachStrip(b, n, 1, func(s strip) {
		hidden := b.Mul(emitTanh(b, b.Load(s.address(cell, 0), s.tailMask)), b.Load(s.address(gates[abi.OutputGate], 0), s.tailMask))
		b.Store(s.address(b.LoadArg(&a.Hidden), 0), s.tailMask, hidden)
	})
}
