package rnn

import (
	"math"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ops/internal/elementwise"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/linalg"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// cellActivations holds the activations of one direction of one layer, in its time order. Each gate has its own array, so that a
// step's gate is contiguous. The backward steps overwrite the gates with their gradients.
type cellActivations struct {
	x               opbuild.View
	gates           []opbuild.View // lstm: input, forget, candidate, output; gru: reset, update, candidate
	hiddenCandidate opbuild.View   // gru: the hidden state's term of the candidate, before the reset gate
	states          []opbuild.View // one step longer than the sequence, starting with the first state

	unclipped, unprojected opbuild.View // lstm: the cell states before clipping, and the outputs before the projection
	stepMask               opbuild.View // with sequence_length: whether a step is within its sequence's length
}

// previousStates and nextStates return the states before and after each step.
func (r *rnnEmitter) previousStates(states opbuild.View) opbuild.View {
	return states.Subarray(0, states.Shape.With(0, r.length)...)
}

func (r *rnnEmitter) nextStates(states opbuild.View) opbuild.View {
	return states.Subarray(states.Shape[1:].Size(), states.Shape.With(0, r.length)...)
}

// affineShape returns the GEMM shape for a rows×length input and one gate's weights.
func (r *rnnEmitter) affineShape(rows, length int) kernels.MatMulShape {
	return kernels.MatMulShape{Batch: 1, M: rows, N: r.Hidden, K: length, TransB: true}
}

// projectionShape returns the GEMM shape of an lstm's output projection.
func (r *rnnEmitter) projectionShape(rows int) kernels.MatMulShape {
	return kernels.MatMulShape{Batch: 1, M: rows, N: r.outputWidth(), K: r.Hidden, TransB: true}
}

// copyMasked copies a sequence that is in the cell's time order, with zeros past each sequence's length.
func (r *rnnEmitter) copyMasked(t cellActivations, sequence opbuild.View) opbuild.View {
	dst := r.NewTemp(sequence.Shape...)
	if r.EmitCopy(dst, sequence); r.UseLengths {
		elementwise.EmitSelect(r.Program, dst, t.stepMask, dst, r.NewConstant(0))
	}
	return dst
}

// newCellActivations allocates a cell's activations, and copies its initial states.
func (r *rnnEmitter) newCellActivations(cell int, x opbuild.View) cellActivations {
	t := cellActivations{x: x}
	if r.UseLengths {
		t.stepMask = r.stepMasks[cell%r.directionCount()]
	}
	if cell%r.directionCount() == 1 || r.UseLengths {
		t.x = r.copyMasked(t, r.orderByDirection(x, cell))
	}
	history := func(needed bool) opbuild.View {
		if !needed {
			return r.NewTemp(0, r.batch, r.Hidden)
		}
		return r.NewTemp(r.length, r.batch, r.Hidden)
	}
	for range r.gateCount() {
		t.gates = append(t.gates, history(true))
	}
	t.hiddenCandidate, t.unclipped, t.unprojected = history(r.Mode == "gru"), history(r.ClipMin != nil), history(r.Projection != nil)
	for state, first := range r.initialStates {
		t.states = append(t.states, r.NewTemp(r.length+1, r.batch, first.Shape[2]))
		r.EmitCopy(r.sliceState(t.states[state], 0), r.sliceState(first, cell))
	}
	return t
}

// emitCell emits one cell's forward pass over the sequence x, and writes its features of y.
func (r *rnnEmitter) emitCell(cell int, w cellWeights, x, y opbuild.View) cellActivations {
	t := r.newCellActivations(cell, x)
	defer r.ReleaseTemps(r.TempOffset)
	var recurrentMatMuls []linalg.AffineEmitter
	inputReuse, stateReuse := linalg.UsedAlways, linalg.UsedAlways
	if r.Train {
		inputReuse, stateReuse = linalg.UsedOnce, linalg.UsedOften
	}
	for gate, sums := range t.gates {
		linalg.PrepareMatMul(r.Program, r.affineShape(r.length*r.batch, x.Shape[2]), w.input[gate], inputReuse)(sums, t.x,
			w.inputBias[gate], opbuild.View{})
		recurrentMatMuls = append(recurrentMatMuls, linalg.PrepareMatMul(r.Program,
			r.affineShape(r.batch, r.outputWidth()), w.state[gate], stateReuse))
	}
	var project linalg.AffineEmitter
	if r.Projection != nil {
		project = linalg.PrepareMatMul(r.Program, r.projectionShape(r.batch), w.projection, linalg.UsedOften)
	}
	scratch := r.NewTemp(r.batch, r.Hidden)
	r.EmitLoop(r.length, false, func(sliceStep func(opbuild.View) opbuild.View) {
		gates, old, next := sliceutil.Map(t.gates, sliceStep),
			sliceutil.Map(sliceutil.Map(t.states, r.previousStates), sliceStep),
			sliceutil.Map(sliceutil.Map(t.states, r.nextStates), sliceStep)
		for gate, sum := range gates {
			if r.Mode == "gru" && gate == 2 {
				recurrentMatMuls[gate](sliceStep(t.hiddenCandidate), old[0], w.stateBias[gate], opbuild.View{})
				r.EmitElementwise(elemfunc.AddProduct, sum, sum, gates[0], sliceStep(t.hiddenCandidate))
			} else {
				recurrentMatMuls[gate](sum, old[0], w.stateBias[gate], sum)
			}
			if activate, _ := r.selectActivation(gate); r.Mode != "lstm" {
				r.EmitElementwise(activate, sum, sum)
			}
		}
		switch r.Mode {
		case "lstm":
			cellState, hidden := next[1], next[0]
			if r.ClipMin != nil {
				cellState = sliceStep(t.unclipped)
			}
			if project != nil {
				hidden = sliceStep(t.unprojected)
			}
			r.AddStep(r.SelectByDType(newLSTMStep[float32], newLSTMStep[float64])(hidden, cellState, old[1], gates))
			if r.ClipMin != nil {
				r.EmitElementwise(r.newStateClip(), next[1], cellState)
				r.EmitElementwise(elemfunc.Tanh, scratch, next[1])
				r.EmitElementwise(elemfunc.Multiply, hidden, gates[3], scratch)
			}
			if project != nil {
				project(next[0], sliceStep(t.unprojected), opbuild.View{}, opbuild.View{})
			}
		case "gru":
			r.EmitElementwise(elemfunc.Subtract, scratch, old[0], gates[2])
			r.EmitElementwise(elemfunc.AddProduct, next[0], gates[2], gates[1], scratch)
		default:
			r.EmitCopy(next[0], gates[0])
		}
		r.restoreMaskedStates(t, sliceStep, next, old)
	})
	outputs := r.nextStates(t.states[0])
	if r.UseLengths {
		outputs = r.copyMasked(t, outputs)
	}
	r.EmitCopy(r.sliceOutput(y, cell), outputs)
	return t
}

func newLSTMStep[T kernels.Float](hidden, cell, oldCell opbuild.View, gates []opbuild.View) opbuild.Step {
	return func(c *graph.Call) error {
		var sums [4][]T
		for i := range sums {
			sums[i] = gates[i].Values[T](c)
		}
		kernels.LSTMStep(c.Machine, hidden.Values[T](c), cell.Values[T](c), oldCell.Values[T](c), sums)
		return nil
	}
}

// restoreMaskedStates restores the old states of the sequences that are shorter than the current step.
func (r *rnnEmitter) restoreMaskedStates(t cellActivations, sliceStep func(opbuild.View) opbuild.View, next, old []opbuild.View) {
	if r.UseLengths {
		for state := range next {
			elementwise.EmitSelect(r.Program, next[state], sliceStep(t.stepMask), next[state], old[state])
		}
	}
}

func (a *rnnAttrs) newStateClip() elemfunc.Func {
	low, clip := *a.ClipMin, elemfunc.NewClip(*a.ClipMin, *a.ClipMax)
	if !a.ClipNaN {
		return clip
	}
	return elemfunc.NewUnary(func(x float64) float64 {
		if math.IsNaN(x) {
			return low
		}
		return clip.Float(x, 0, 0)
	})
}

func (r *rnnEmitter) selectActivation(gate int) (forward, gradient elemfunc.Func) {
	switch {
	case r.Mode == "rnn_relu":
		return elemfunc.ReLU, elemfunc.ReLUGradient
	case r.Mode == "rnn_tanh" || gate == 2:
		return elemfunc.Tanh, elemfunc.TanhGradient
	}
	return elemfunc.Sigmoid, elemfunc.SigmoidGradient
}

// emitCellGradient adds one cell's contribution to dx, and computes its weight gradients. stateGrads holds the gradients of the
// final states on entry, and those of the initial states on return.
func (r *rnnEmitter) emitCellGradient(t cellActivations, w, dw cellWeights, dy, dx opbuild.View, stateGrads []opbuild.View) {
	defer r.ReleaseTemps(r.TempOffset)
	outputGrads, fromState := r.copyMasked(t, dy), append([]opbuild.View(nil), t.gates...)
	if r.Mode == "gru" {
		fromState[2] = t.hiddenCandidate
	}
	var recurrentMatMuls []linalg.AffineEmitter
	for _, weight := range w.state {
		recurrentMatMuls = append(recurrentMatMuls, linalg.PrepareMatMul(r.Program,
			kernels.MatMulShape{Batch: 1, M: r.batch, N: r.outputWidth(), K: r.Hidden}, weight, linalg.UsedOften))
	}
	dh := stateGrads[0]
	var unproject linalg.AffineEmitter
	if r.Projection != nil {
		dh = r.NewTemp(r.batch, r.Hidden)
		unproject = linalg.PrepareMatMul(r.Program, kernels.MatMulShape{Batch: 1, M: r.batch, N: r.Hidden,
			K: r.outputWidth()}, w.projection, linalg.UsedOften)
	}
	r.EmitLoop(r.length, true, func(sliceStep func(opbuild.View) opbuild.View) {
		var bypassGrads []opbuild.View // the gradients that bypass a step beyond the sequence's length
		if r.UseLengths {
			for state, d := range stateGrads {
				bypassGrads = append(bypassGrads, r.NewTemp(d.Shape...))
				r.EmitCopy(bypassGrads[state], d)
				elementwise.EmitSelect(r.Program, d, sliceStep(t.stepMask), d, r.NewConstant(0))
			}
		}
		if r.EmitElementwise(elemfunc.Add, stateGrads[0], stateGrads[0], sliceStep(outputGrads)); unproject != nil {
			r.EmitCopy(sliceStep(outputGrads), stateGrads[0])
			unproject(dh, stateGrads[0], opbuild.View{}, opbuild.View{})
		}
		r.emitStepGradient(t, sliceStep, dh, stateGrads)
		for gate, d := range sliceutil.Map(fromState, sliceStep) {
			recurrentMatMuls[gate](stateGrads[0], d, opbuild.View{}, stateGrads[0])
		}
		r.restoreMaskedStates(t, sliceStep, stateGrads, bypassGrads)
	})
	rows, contribution := r.length*r.batch, r.NewTemp(t.x.Shape...)
	if r.Projection != nil {
		linalg.EmitFactorGradient(r.Program, r.projectionShape(rows), 1, dw.projection, outputGrads, t.unprojected)
	}
	for gate, d := range t.gates {
		linalg.EmitFactorGradient(r.Program, r.affineShape(rows, t.x.Shape[2]), 0, contribution, d, w.input[gate])
		r.EmitElementwise(elemfunc.Add, dx, dx, contribution)
		linalg.EmitFactorGradient(r.Program, r.affineShape(rows, t.x.Shape[2]), 1, dw.input[gate], d, t.x)
		linalg.EmitFactorGradient(r.Program, r.affineShape(rows, r.outputWidth()), 1, dw.state[gate], fromState[gate],
			r.previousStates(t.states[0]))
		r.EmitReduce(opbuild.SumReducer, dw.inputBias[gate], d)
		r.EmitReduce(opbuild.SumReducer, dw.stateBias[gate], fromState[gate])
	}
}

// emitStepGradient replaces one step's gates with the gradients of their pre-activations. It leaves in stateGrads the terms
// that reach the previous states directly, not through the weights. dh is the gradient of the output before any
// projection.
func (r *rnnEmitter) emitStepGradient(t cellActivations, sliceStep func(opbuild.View) opbuild.View, dh opbuild.View, stateGrads []opbuild.View) {
	gates, old := sliceutil.Map(t.gates, sliceStep), sliceutil.Map(sliceutil.Map(t.states, r.previousStates), sliceStep)
	a, b := r.NewTemp(dh.Shape...), r.NewTemp(dh.Shape...)
	emitActivationGradient := func(gate int, g opbuild.View) {
		_, gradient := r.selectActivation(gate)
		r.EmitElementwise(gradient, gates[gate], g, gates[gate])
	}
	switch r.Mode {
	case "gru":
		r.EmitElementwise(elemfunc.Subtract, a, old[0], gates[2])
		r.EmitElementwise(elemfunc.Multiply, a, a, dh)
		r.EmitElementwise(elemfunc.SubtractProduct, b, dh, dh, gates[1])
		r.EmitElementwise(elemfunc.Multiply, dh, dh, gates[1])
		emitActivationGradient(1, a)
		emitActivationGradient(2, b)
		r.EmitElementwise(elemfunc.Multiply, a, gates[2], sliceStep(t.hiddenCandidate))
		r.EmitElementwise(elemfunc.Multiply, sliceStep(t.hiddenCandidate), gates[2], gates[0])
		emitActivationGradient(0, a)
		return
	case "lstm":
		dc := stateGrads[1]
		r.EmitElementwise(elemfunc.Tanh, a, sliceStep(r.nextStates(t.states[1])))
		r.EmitElementwise(elemfunc.TanhGradient, b, dh, a)
		if r.EmitElementwise(elemfunc.AddProduct, dc, dc, b, gates[3]); r.ClipMin != nil {
			low, high := *r.ClipMin, *r.ClipMax
			r.EmitElementwise(elemfunc.NewBinary(func(g, x float64) float64 {
				if low <= x && x <= high {
					return g
				}
				return 0
			}), dc, dc, sliceStep(t.unclipped))
		}
		r.EmitElementwise(elemfunc.Multiply, a, a, dh)
		emitActivationGradient(3, a)
		r.EmitElementwise(elemfunc.Multiply, a, dc, gates[2])
		r.EmitElementwise(elemfunc.Multiply, b, dc, gates[0])
		emitActivationGradient(0, a)
		emitActivationGradient(2, b)
		r.EmitElementwise(elemfunc.Multiply, a, dc, old[1])
		r.EmitElementwise(elemfunc.Multiply, dc, dc, gates[1])
		emitActivationGradient(1, a)
	default:
		emitActivationGradient(0, dh)
	}
	r.EmitCopy(stateGrads[0], r.NewConstant(0))
}
