package rules

import (
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/formats/onnx/internal/lower"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// cellKind describes one of ONNX's recurrent operators.
type cellKind struct {
	mode        string // the mode attribute of glassnet's RNN
	stateCount  int
	gateOrder   []int    // the ONNX index of each gate of glassnet's RNN
	activations []string // ONNX's defaults
	// step returns the next states, given the input projection of all gates.
	step func(d *unrolledCell, inputProjection *lower.Expr, states []*lower.Expr) []*lower.Expr
}

var cellKinds = map[string]cellKind{
	"RNN":  {"rnn_tanh", 1, []int{0}, []string{"tanh"}, computeRNNStep},
	"GRU":  {"gru", 1, []int{1, 0, 2}, []string{"sigmoid", "tanh"}, computeGRUStep},
	"LSTM": {"lstm", 2, []int{0, 2, 3, 1}, []string{"sigmoid", "tanh", "tanh"}, computeLSTMStep},
}

func addRecurrentRules(table lower.RuleTable) {
	for op, kind := range cellKinds {
		table.DefineMulti(op, "X W R B sequence_lens initial_h initial_c P", func(c *lower.Call) []*lower.Expr {
			return newRecurrence(c, kind).lowerNode()
		})
	}
}

// recurrence holds the operands of a recurrent node in time-major layout. Axis 0 of weights and states is the direction.
type recurrence struct {
	*lower.Call
	cellKind
	x, inputWeights, recurrentWeights, bias, lengths *lower.Expr
	initialStates                                    []*lower.Expr
	directionCount, hiddenSize                       int
	isReversed                                       bool
}

func newRecurrence(c *lower.Call, kind cellKind) *recurrence {
	direction, time := c.EnumAttr("direction", "forward", "reverse", "bidirectional"), c.IntAttr("layout", 0)
	r := &recurrence{
		Call: c, cellKind: kind, x: c.Input(0).RequireRank(3, 3).MoveAxis(time, 0), lengths: c.OptionalInput(4),
		directionCount: 1, hiddenSize: c.Input(2).RequireRank(3, 3).Shape[2], isReversed: direction == "reverse",
	}
	if direction == "bidirectional" {
		r.directionCount = 2
	}
	c.Require(r.x.Size() > 0 && r.hiddenSize > 0, "X (shape %v) and R (shape %v) must not be empty", c.Input(0).Shape, c.Input(2).Shape)
	c.Require(c.IntAttr("hidden_size", r.hiddenSize) == r.hiddenSize, "hidden_size is %d, but R has shape %v",
		c.IntAttr("hidden_size", 0), c.Input(2).Shape)
	getOperand := func(i, leading int, shape ...int) *lower.Expr {
		t := c.OptionalInput(i)
		if t == nil {
			return r.x.Coerce(0).Broadcast(shape)
		}
		t = t.MoveAxis(leading, 0)
		c.Require(t.Shape.Equal(shape), "%s has shape %v, expected %s", c.Node.Inputs[i], t.Shape, lower.FormatTuple(shape))
		return t
	}
	width := len(kind.gateOrder) * r.hiddenSize
	c.Input(1) // W is required, unlike the other operands
	r.inputWeights = getOperand(1, 0, r.directionCount, width, r.x.Shape[2])
	r.recurrentWeights = getOperand(2, 0, r.directionCount, width, r.hiddenSize)
	r.bias = getOperand(3, 0, r.directionCount, 2*width)
	for i := range kind.stateCount {
		r.initialStates = append(r.initialStates, getOperand(5+i, time, r.directionCount, r.x.Shape[1], r.hiddenSize))
	}
	if r.lengths != nil && c.IsConstant(r.lengths.Value) && slices.Equal(r.lengths.Ints(), lower.RepeatInt(r.x.Shape[0], r.x.Shape[1])) {
		r.lengths = nil
	}
	return r
}

// lowerNode returns the output, of shape (time, direction, batch, hidden), and the final states.
func (r *recurrence) lowerNode() []*lower.Expr {
	names := slices.Repeat(r.activations, r.directionCount)
	defaultNames := slices.Clone(names)
	if r.HasAttr("activations") {
		attrNames := sliceutil.Map(r.Attr("activations").Strings, strings.ToLower)
		r.Require(len(attrNames) >= len(names), "activations has %d entries, expected %d", len(attrNames), len(names))
		names = attrNames[:len(names)]
	}
	if r.mode == "rnn_tanh" && names[0] == "relu" {
		r.mode, defaultNames = "rnn_relu", slices.Repeat(names[:1], r.directionCount)
	}
	var results []*lower.Expr
	if slices.Equal(names, defaultNames) && r.OptionalInput(7) == nil && !r.HasAttr("clip") && !r.BoolAttr("input_forget") &&
		(r.mode != "gru" || r.BoolAttr("linear_before_reset")) {
		results = r.lowerFused()
	} else {
		results = r.lowerUnrolled(r.buildActivations(names))
	}
	if r.BoolAttr("layout") {
		for i, result := range results {
			results[i] = result.MoveAxis(result.Rank()-2, 0)
		}
	}
	return results
}

// lowerFused emits glassnet's RNN, which takes one vector of all weights followed by all biases.
func (r *recurrence) lowerFused() []*lower.Expr {
	reorderGates := func(t *lower.Expr, groups int) *lower.Expr {
		return t.Reshape(groups, len(r.gateOrder), -1).Take(1, r.NewIntVector(r.gateOrder...)).Reshape(r.directionCount, -1)
	}
	input, recurrent := reorderGates(r.inputWeights, r.directionCount), reorderGates(r.recurrentWeights, r.directionCount)
	var parts []*lower.Expr
	for i := range r.directionCount {
		parts = append(parts, input.Index(0, i), recurrent.Index(0, i))
	}
	parameters := r.Concat(0, append(parts, reorderGates(r.bias, 2*r.directionCount).Reshape(-1))...)
	reverseIfNeeded := func(t *lower.Expr) *lower.Expr {
		switch {
		case !r.isReversed:
			return t
		case r.lengths == nil:
			return t.Flip(0)
		}
		return r.ApplyMulti("SequenceReverse", lower.Attrs{"use_sequence_length": true}, t, r.lengths)[0]
	}
	operands := append([]*lower.Expr{reverseIfNeeded(r.x), parameters}, r.initialStates...)
	if r.lengths != nil {
		operands = append(operands, r.lengths)
	}
	results := r.ApplyMulti("RNN", lower.Attrs{
		"mode": r.mode, "state_size": r.hiddenSize, "num_layers": 1, "bidirectional": r.directionCount == 2, "state_outputs": true,
		"use_sequence_length": r.lengths != nil,
	}, operands...)
	results[0] = reverseIfNeeded(results[0]).ReshapeAxes(2, 3, r.directionCount, r.hiddenSize).MoveAxis(2, 1)
	return results
}

// buildActivations returns the named activations, which consume activation_alpha and activation_beta in order.
func (r *recurrence) buildActivations(names []string) []func(*lower.Expr) *lower.Expr {
	usedCounts := map[string]int{}
	takeParameter := func(list string, fallback float64) float64 {
		if usedCounts[list]++; r.HasAttr(list) && usedCounts[list] <= len(r.Attr(list).Floats) {
			return r.Attr(list).Floats[usedCounts[list]-1]
		}
		return fallback
	}
	return sliceutil.Map(names, func(name string) func(*lower.Expr) *lower.Expr {
		switch name {
		case "sigmoid", "tanh", "relu", "softsign":
			return func(t *lower.Expr) *lower.Expr { return t.Unary(name) }
		case "softplus":
			return applySoftplus
		case "hardsigmoid":
			alpha, beta := takeParameter("activation_alpha", 0.2), takeParameter("activation_beta", 0.5)
			return func(t *lower.Expr) *lower.Expr { return applyHardSigmoid(t, alpha, beta) }
		case "affine":
			alpha, beta := takeParameter("activation_alpha", 1), takeParameter("activation_beta", 0)
			return func(t *lower.Expr) *lower.Expr { return t.Scale(alpha).Add(beta) }
		case "scaledtanh":
			alpha, beta := takeParameter("activation_alpha", 1), takeParameter("activation_beta", 1)
			return func(t *lower.Expr) *lower.Expr { return t.Scale(beta).Unary("tanh").Scale(alpha) }
		case "leakyrelu":
			alpha := takeParameter("activation_alpha", 0.01)
			return func(t *lower.Expr) *lower.Expr { return applyLeakyReLU(t, "leaky", alpha) }
		case "elu":
			alpha := takeParameter("activation_alpha", 1)
			return func(t *lower.Expr) *lower.Expr { return applyLeakyReLU(t, "elu", alpha) }
		}
		r.Reject("the activation %s is not supported", name)
		return nil
	})
}

// unrolledCell holds the parameters of one direction of an unrolled recurrence.
type unrolledCell struct {
	*recurrence
	activationFuncs []func(*lower.Expr) *lower.Expr
	weights, biases []*lower.Expr // of the recurrent projection, by gate
	peepholes       *lower.Expr
}

func (r *recurrence) lowerUnrolled(functions []func(*lower.Expr) *lower.Expr) []*lower.Expr {
	length, gates := r.x.Shape[0], len(r.gateOrder)
	if length > maxUnrolledIterations {
		r.Reject("the attributes require unrolling, and the sequence length %d exceeds the limit of %d", length, maxUnrolledIterations)
	}
	var directions [][]*lower.Expr
	for i := range r.directionCount {
		bias := r.bias.Index(0, i).Reshape(2, gates, r.hiddenSize)
		d := &unrolledCell{recurrence: r, activationFuncs: functions[i*len(r.activations):]}
		for gate := range gates {
			d.weights = append(d.weights, r.recurrentWeights.Index(0, i).Slice(0, gate*r.hiddenSize, (gate+1)*r.hiddenSize))
			d.biases = append(d.biases, bias.Index(0, 1).Index(0, gate))
		}
		if peepholes := r.OptionalInput(7); peepholes != nil {
			d.peepholes = peepholes.Reshape(r.directionCount, 3, r.hiddenSize).Index(0, i)
		}
		inputProjection := r.x.Linear(r.inputWeights.Index(0, i), bias.Index(0, 0).Reshape(-1))
		states := sliceutil.Map(r.initialStates, func(t *lower.Expr) *lower.Expr { return t.Index(0, i) })
		outputs := make([]*lower.Expr, length)
		for iteration := range length {
			time := iteration
			if r.isReversed || i == 1 {
				time = length - 1 - iteration
			}
			next := r.step(d, inputProjection.Index(0, time), states)
			if outputs[time] = next[0]; r.lengths != nil {
				isInSequence := r.lengths.Reshape(r.x.Shape[1], 1).Cast(ndarray.Int64).Binary(lower.OpGreater, time)
				outputs[time] = isInSequence.Select(next[0], 0)
				next = sliceutil.Map(sliceutil.Iota(len(next)), func(k int) *lower.Expr {
					return isInSequence.Select(next[k], states[k])
				})
			}
			states = next
		}
		directions = append(directions, append([]*lower.Expr{r.Stack(0, outputs...)}, states...))
	}
	results := []*lower.Expr{stackResults(r.Call, directions, 0, 1)}
	for k := range r.initialStates {
		results = append(results, stackResults(r.Call, directions, 1+k, 0))
	}
	return results
}

func (d *unrolledCell) projectState(gate int, state *lower.Expr) *lower.Expr {
	return state.Linear(d.weights[gate], d.biases[gate])
}

// computeGate applies activation k to the sum of a gate's input and state projections.
func (d *unrolledCell) computeGate(gate, k int, inputProjection, stateProjection *lower.Expr) *lower.Expr {
	sum := inputProjection.Slice(1, gate*d.hiddenSize, (gate+1)*d.hiddenSize).Add(stateProjection)
	if d.HasAttr("clip") {
		sum = sum.Clip(-d.FloatAttr("clip", 0), d.FloatAttr("clip", 0))
	}
	return d.activationFuncs[k](sum)
}

func computeRNNStep(d *unrolledCell, inputProjection *lower.Expr, states []*lower.Expr) []*lower.Expr {
	return []*lower.Expr{d.computeGate(0, 0, inputProjection, d.projectState(0, states[0]))}
}

func computeGRUStep(d *unrolledCell, inputProjection *lower.Expr, states []*lower.Expr) []*lower.Expr {
	h := states[0]
	update := d.computeGate(0, 0, inputProjection, d.projectState(0, h))
	reset := d.computeGate(1, 0, inputProjection, d.projectState(1, h))
	candidateProjection := d.projectState(2, h.Mul(reset))
	if d.BoolAttr("linear_before_reset") {
		candidateProjection = d.projectState(2, h).Mul(reset)
	}
	candidate := d.computeGate(2, 1, inputProjection, candidateProjection)
	return []*lower.Expr{candidate.Add(h.Sub(candidate).Mul(update))}
}

func computeLSTMStep(d *unrolledCell, inputProjection *lower.Expr, states []*lower.Expr) []*lower.Expr {
	h, cell := states[0], states[1]
	computePeepholeGate := func(gate int) *lower.Expr {
		stateProjection := d.projectState(gate, h)
		if d.peepholes != nil {
			stateProjection = stateProjection.Add(cell.Mul(d.peepholes.Index(0, gate)))
		}
		return d.computeGate(gate, 0, inputProjection, stateProjection)
	}
	inputGate, forgetGate := computePeepholeGate(0), computePeepholeGate(2)
	if d.BoolAttr("input_forget") {
		forgetGate = inputGate.Coerce(1).Sub(inputGate)
	}
	cell = forgetGate.Mul(cell).Add(inputGate.Mul(d.computeGate(3, 1, inputProjection, d.projectState(3, h))))
	return []*lower.Expr{computePeepholeGate(1).Mul(d.activationFuncs[2](cell)), cell}
}
