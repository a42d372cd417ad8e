// Package rnn holds the fused recurrent layer.
package rnn

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elementwise"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/indexing"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/random"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

type rnnAttrs struct {
	Hidden        int      `attr:"state_size" min:"1" doc:"The length of each state."`
	Layers        int      `attr:"num_layers" min:"1" doc:"The number of stacked layers."`
	Bidirectional bool     `attr:"bidirectional" default:"False" doc:"Whether each layer also reads the sequence backward."`
	Mode          string   `attr:"mode" oneof:"rnn_relu rnn_tanh lstm gru" doc:"The kind of cell."`
	Dropout       float64  `attr:"p" default:"0" min:"0" doc:"The dropout probability between layers."`
	StateOutputs  bool     `attr:"state_outputs" default:"False" doc:"Whether to also return the last states."`
	Projection    *int     `attr:"projection_size" default:"None" doc:"For lstm, the size to which each output and hidden state is projected."`
	ClipMin       *float64 `attr:"lstm_state_clip_min" default:"None" doc:"For lstm, the lower bound of the cell state."`
	ClipMax       *float64 `attr:"lstm_state_clip_max" default:"None" doc:"For lstm, the upper bound of the cell state."`
	ClipNaN       bool     `attr:"lstm_state_clip_nan" default:"False" doc:"Whether clipping turns NaN into its lower limit."`
	UseLengths    bool     `attr:"use_sequence_length" default:"False" doc:"Whether a last input gives each sequence's length. Past it, outputs are zero and states are unchanged."`
}

const maxLayers = 256

func (a *rnnAttrs) Validate() error {
	switch {
	case a.Layers > maxLayers:
		return opbuild.NewAttributeError("num_layers is %d, and the limit is %d", a.Layers, maxLayers)
	case a.Mode != "lstm" && (a.Projection != nil || a.ClipMin != nil || a.ClipMax != nil):
		return opbuild.NewAttributeError("projection_size and state clipping need mode lstm, and the mode is %s", a.Mode)
	case a.Projection != nil && (*a.Projection < 1 || *a.Projection > ndarray.MaxSize):
		return opbuild.NewAttributeError("projection_size is %d, but must be from 1 to %d", *a.Projection, ndarray.MaxSize)
	case (a.ClipMin == nil) != (a.ClipMax == nil):
		return opbuild.NewAttributeError("lstm_state_clip_min and lstm_state_clip_max must be given together")
	case a.ClipMin != nil && !(*a.ClipMin <= *a.ClipMax):
		return opbuild.NewAttributeError("lstm_state_clip_min is %v, which is not below lstm_state_clip_max, %v", *a.ClipMin, *a.ClipMax)
	}
	return opbuild.CheckFraction("p", a.Dropout)
}

func (a *rnnAttrs) directionCount() int {
	if a.Bidirectional {
		return 2
	}
	return 1
}

func (a *rnnAttrs) stateCount() int {
	if a.Mode == "lstm" {
		return 2
	}
	return 1
}

func (a *rnnAttrs) stateOutputCount() int {
	if !a.StateOutputs {
		return 0
	}
	return a.stateCount()
}

// outputWidth is the length of a cell's output, which is also its first state.
func (a *rnnAttrs) outputWidth() int {
	if a.Projection != nil {
		return *a.Projection
	}
	return a.Hidden
}

// lengthInputIndices returns the input index of sequence_length, or nil if there is none.
func (a *rnnAttrs) lengthInputIndices() []int {
	if !a.UseLengths {
		return nil
	}
	return []int{2 + a.stateCount()}
}

func (a *rnnAttrs) gateCount() int {
	return map[string]int{"rnn_relu": 1, "rnn_tanh": 1, "gru": 3, "lstm": 4}[a.Mode]
}

// countWeights counts the parameters that are not biases. They come first, by layer, direction, input or state, and gate.
// A projection follows the weights of its cell's state.
func (a *rnnAttrs) countWeights(features int) int {
	columns := features + a.outputWidth() + (a.Layers-1)*(a.directionCount()+1)*a.outputWidth()
	perUnit := a.gateCount() * columns
	if a.Projection != nil {
		perUnit += a.Layers * a.outputWidth()
	}
	return opbuild.MultiplySizes(a.directionCount()*a.Hidden, perUnit)
}

// Register adds the package's operators to registry.
func Register(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: "RNN", Doc: "Runs stacked recurrent layers over data of shape (time, batch, features).", Attrs: rnnAttrs{},
		Inputs: func(n *graph.Node) []string {
			a := graph.AttrsOf[rnnAttrs](n)
			names := []string{"data", "parameters", "state", "state_cell"}[:2+a.stateCount()]
			if a.UseLengths {
				names = append(names, "sequence_length")
			}
			return names
		},
		IndicesFor: func(n *graph.Node) []int { return graph.AttrsOf[rnnAttrs](n).lengthInputIndices() },
		IndexRange: func(_ *graph.Node, in []ndarray.Spec) int { return in[0].Shape[0] + 1 },
		Outputs: func(n *graph.Node) []string {
			a := graph.AttrsOf[rnnAttrs](n)
			return []string{"output", "state_output", "statecell_output"}[:1+a.stateOutputCount()]
		},
		Resources: func(n *graph.Node) []graph.Resource {
			if graph.AttrsOf[rnnAttrs](n).Dropout > 0 {
				return opbuild.ParallelRandom(n)
			}
			return nil
		},
		FLOPs: func(n *graph.Node, in, _ []ndarray.Spec) int {
			return 2 * in[0].Shape[:2].Size() * graph.AttrsOf[rnnAttrs](n).countWeights(in[0].Shape[2])
		},
		Shape: inferRNNShape, Dense: opbuild.NewFloatKernels(emitRNN),
		Backward: &graph.Backward{Reads: listBackwardInputs, Dense: opbuild.NewFloatKernels(emitRNNGradient)},
	})
}

func inferRNNShape(s *graph.Shapes) error {
	a := graph.AttrsOf[rnnAttrs](s.Node)
	if err := opbuild.CheckRank(s, 0, 3, 3); err != nil || !s.In[0].HasRank() {
		return err
	}
	data, cells := s.In[0], a.Layers*a.directionCount()
	for state, width := range []int{a.outputWidth(), a.Hidden}[:a.stateCount()] {
		if s.SetIn(2+state, ndarray.Shape{cells, data[1], width}); a.StateOutputs {
			s.Same([]int{2 + state}, []int{1 + state})
		}
		if len(s.In[2+state]) == 3 {
			s.SetIn(0, data.With(1, s.In[2+state][1]))
		}
	}
	for _, i := range a.lengthInputIndices() {
		s.SetIn(i, ndarray.Shape{data[1]})
	}
	if s.SetOut(0, data.With(2, a.directionCount()*a.outputWidth())); data[2] != ndarray.Unknown {
		s.SetIn(1, ndarray.Shape{a.countWeights(data[2]) + 2*cells*a.gateCount()*a.Hidden})
	}
	return nil
}

func listBackwardInputs(n *graph.Node) []graph.BackwardInput {
	a := graph.AttrsOf[rnnAttrs](n)
	reads := []graph.BackwardInput{graph.In(0), graph.In(1), graph.In(2), graph.Out(0), graph.Grad(0)}
	for state := range a.stateCount() {
		if state == 1 {
			reads = append(reads, graph.In(3))
		}
		if a.StateOutputs {
			reads = append(reads, graph.Out(1+state), graph.Grad(1+state))
		}
	}
	for _, i := range a.lengthInputIndices() {
		reads = append(reads, graph.In(i))
	}
	return reads
}

// rnnEmitter emits the steps of a stack of layers. The backward pass recomputes them, so the forward pass saves no
// activations.
type rnnEmitter struct {
	*opbuild.Program
	*rnnAttrs
	length, batch int
	initialStates []opbuild.View // the initial hidden states, and for lstm the initial cell states
	masks         opbuild.View   // the dropout masks between layers
	stepMasks     []opbuild.View // for each direction, in its time order: whether a step is within its sequence's length
}

func newRNNEmitter(p *opbuild.Program, initialStates ...opbuild.View) *rnnEmitter {
	data := p.In[0].Shape
	r := &rnnEmitter{Program: p, rnnAttrs: graph.AttrsOf[rnnAttrs](p.Node), length: data[0], batch: data[1], initialStates: initialStates}
	if r.Dropout > 0 {
		r.masks = p.NewTemp(r.Layers-1, r.length, r.batch, r.directionCount()*r.outputWidth())
		p.EmitBranch(opbuild.IsTraining,
			func() { random.EmitFill(p, r.masks, opbuild.View{}, random.Distribution{DropRate: r.Dropout}) }, func() { p.EmitCopy(r.masks, p.NewConstant(1)) })
	}
	if r.UseLengths {
		r.emitStepMasks()
	}
	return r
}

// emitStepMasks computes stepMasks from sequence_length, which is the last input of both the forward and the backward node.
func (r *rnnEmitter) emitStepMasks() {
	forward, backward := r.NewTempOf(ndarray.Bool, r.length, r.batch), r.NewTempOf(ndarray.Bool, r.length, r.batch)
	r.stepMasks = []opbuild.View{forward, backward}
	last, sequences := len(r.In)-1, indexing.Sequences{Steps: r.length, Batch: r.batch, TimeFirst: true}
	r.AddStep(func(c *graph.Call) error {
		lengths := c.Input[int64](last)
		forwardMask, backwardMask := ndarray.As[bool](forward.Bytes(c)), ndarray.As[bool](backward.Bytes(c))
		for i := range forwardMask {
			step, sequence := sequences.Position(i)
			forwardMask[i] = int64(step) < lengths[sequence]
			backwardMask[sequences.Item(sequences.Steps-1-step, sequence)] = forwardMask[i]
		}
		return sequences.Check(lengths)
	})
}

// emitDropout applies the dropout that follows a layer.
func (r *rnnEmitter) emitDropout(layer int, v opbuild.View) {
	if r.Dropout > 0 && layer < r.Layers-1 {
		r.EmitElementwise(elemfunc.Multiply, v, v, r.masks.Subarray(layer*v.Size(), v.Shape...))
	}
}

func (r *rnnEmitter) newLayerOutput() opbuild.View {
	return r.NewTemp(r.length, r.batch, r.directionCount()*r.outputWidth())
}

// cellWeights holds the parameters, or their gradients, of one direction of one layer, indexed by gate.
type cellWeights struct {
	input, state, inputBias, stateBias []opbuild.View
	projection                         opbuild.View
}

func (r *rnnEmitter) splitParameters(parameters opbuild.View) []cellWeights {
	cells, offset := make([]cellWeights, r.Layers*r.directionCount()), 0
	take := func(shape ...int) (gates []opbuild.View) {
		for range r.gateCount() {
			gates = append(gates, parameters.Subarray(offset, shape...))
			offset += ndarray.Shape(shape).Size()
		}
		return gates
	}
	for i := range cells {
		inputWidth := r.directionCount() * r.outputWidth()
		if i < r.directionCount() {
			inputWidth = r.In[0].Shape[2]
		}
		cells[i].input = take(r.Hidden, inputWidth)
		cells[i].state = take(r.Hidden, r.outputWidth())
		if r.Projection != nil {
			cells[i].projection = parameters.Subarray(offset, r.outputWidth(), r.Hidden)
			offset += cells[i].projection.Size()
		}
	}
	for i := range cells {
		cells[i].inputBias = take(r.Hidden)
		cells[i].stateBias = take(r.Hidden)
	}
	return cells
}

// sliceState returns slice cell of states along axis 0.
func (r *rnnEmitter) sliceState(states opbuild.View, cell int) opbuild.View {
	return states.Subarray(cell*states.Shape[1:].Size(), states.Shape[1:]...)
}

// orderByDirection returns sequence in the cell's time order, which is reversed for the backward direction.
func (r *rnnEmitter) orderByDirection(sequence opbuild.View, cell int) opbuild.View {
	if cell%r.directionCount() == 1 {
		return sequence.Flip(0)
	}
	return sequence
}

// sliceOutput returns the cell's features of its layer's output y, in the cell's time order.
func (r *rnnEmitter) sliceOutput(y opbuild.View, cell int) opbuild.View {
	return r.orderByDirection(y, cell).Slice(2, cell%r.directionCount()*r.outputWidth(), r.outputWidth(), 1)
}

func emitRNN(p *opbuild.Program) {
	r := newRNNEmitter(p, elementwise.GetOperandViews(p, sliceutil.Iota(2 + graph.AttrsOf[rnnAttrs](p.Node).stateCount())[2:])...)
	x, weights := p.Input(0), r.splitParameters(p.Input(1))
	buffers := []opbuild.View{p.Output(0), {}}
	if r.Layers > 1 {
		buffers[1] = r.newLayerOutput()
	}
	for layer := range r.Layers {
		y := buffers[(r.Layers-1-layer)%2]
		for cell := layer * r.directionCount(); cell < (layer+1)*r.directionCount(); cell++ {
			mark := p.TempOffset
			for state, history := range r.emitCell(cell, weights[cell], x, y).states {
				if p.IsRequested(1 + state) {
					p.EmitCopy(r.sliceState(p.Output(1+state), cell), r.sliceState(history, r.length))
				}
			}
			p.ReleaseTemps(mark)
		}
		r.emitDropout(layer, y)
		x = y
	}
}

func emitRNNGradient(p *opbuild.Program) {
	// The input indices of the initial states and of the final states' gradients follow listBackwardInputs.
	a := graph.AttrsOf[rnnAttrs](p.Node)
	stateInputs := []int{2, 5}
	if a.StateOutputs {
		stateInputs[1] = 7
	}
	r := newRNNEmitter(p, elementwise.GetOperandViews(p, stateInputs[:a.stateCount()])...)
	lastGradients := []int{6, 9}[:a.stateOutputCount()]
	x, weights, gradients := p.Input(0), r.splitParameters(p.Input(1)), r.splitParameters(p.Output(1))
	activations := make([]cellActivations, len(weights))
	for layer := range r.Layers {
		y := r.newLayerOutput()
		for cell := layer * r.directionCount(); cell < (layer+1)*r.directionCount(); cell++ {
			activations[cell] = r.emitCell(cell, weights[cell], x, y)
		}
		r.emitDropout(layer, y)
		x = y
	}
	dy, initialStateGrads := p.Input(4), make([]opbuild.View, a.stateCount())
	for state := range initialStateGrads {
		initialStateGrads[state] = p.Output(2 + state)
	}
	p.EmitZero(a.lengthInputIndices()...)
	for layer := r.Layers - 1; layer >= 0; layer-- {
		dx := p.Output(0)
		if layer > 0 {
			dx = r.newLayerOutput()
		}
		p.EmitCopy(dx, p.NewConstant(0))
		for cell := layer * r.directionCount(); cell < (layer+1)*r.directionCount(); cell++ {
			stateGrads := make([]opbuild.View, len(initialStateGrads))
			for state := range stateGrads {
				stateGrads[state] = r.sliceState(initialStateGrads[state], cell)
				if a.StateOutputs {
					p.EmitCopy(stateGrads[state], r.sliceState(p.Input(lastGradients[state]), cell))
				} else {
					p.EmitCopy(stateGrads[state], p.NewConstant(0))
				}
			}
			r.emitCellGradient(activations[cell], weights[cell], gradients[cell], r.sliceOutput(dy, cell),
				r.orderByDirection(dx, cell), stateGrads)
		}
		if dy = dx; layer > 0 {
			r.emitDropout(layer-1, dy)
		}
	}
}
