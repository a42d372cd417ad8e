package export

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
)

// gateOrders maps the index of each ONNX gate to glassnet's.
var gateOrders = map[string][]int{"lstm": {0, 3, 1, 2}, "gru": {1, 0, 2}, "rnn_tanh": {0}, "rnn_relu": {0}}

// addRNNWeights splits the flat parameter vector into the initializers W, R and B of each layer.
func (c *call) addRNNWeights(flat []float64, directions int) (layers [][]string) {
	gates, hidden, count := gateOrders[c.stringAttr("mode")], c.intAttr("state_size"), c.intAttr("num_layers")
	biases := flat[len(flat)-2*count*directions*len(gates)*hidden:]
	appendGates := func(to []float64, from *[]float64, width int) []float64 {
		for _, gate := range gates {
			to = append(to, (*from)[gate*hidden*width:][:hidden*width]...)
		}
		*from = (*from)[len(gates)*hidden*width:]
		return to
	}
	width, rows := c.inputShape(0)[2], len(gates)*hidden
	for range count {
		var w, r, b []float64
		for range directions {
			w, r, b = appendGates(w, &flat, width), appendGates(r, &flat, hidden), appendGates(appendGates(b, &biases, 1), &biases, 1)
		}
		layers = append(layers, []string{
			c.addParameter(ndarray.Shape{directions, rows, width}, w),
			c.addParameter(ndarray.Shape{directions, rows, hidden}, r),
			c.addParameter(ndarray.Shape{directions, 2 * rows}, b),
		})
		width = directions * hidden
	}
	return layers
}

func exportRNN(c *call) string {
	direction, directions := "forward", 1
	if c.boolAttr("bidirectional") {
		direction, directions = "bidirectional", 2
	}
	flat := c.flattenWeights(c.Inputs[1])
	if flat == nil {
		return c.reject("parameters that are not stored weights")
	}
	if c.Attr("projection_size") != nil || c.Attr("lstm_state_clip_min") != nil {
		return c.reject("a projection or state clipping")
	}
	lengths, states := "", len(c.Inputs)-2
	if c.boolAttr("use_sequence_length") {
		lengths, states = c.castInput(len(c.Inputs)-1, ndarray.Int32), states-1
	}
	op, attrs := "RNN", []any{"hidden_size", c.intAttr("state_size"), "direction", direction}
	switch c.stringAttr("mode") {
	case "lstm":
		op = "LSTM"
	case "gru":
		op, attrs = "GRU", append(attrs, "linear_before_reset", 1)
	case "rnn_relu":
		attrs = append(attrs, "activations", slices.Repeat([]string{"Relu"}, directions))
	}
	x, finalStates := c.input(0), make([][]string, states)
	for layer, weights := range c.addRNNWeights(flat, directions) {
		inputs := slices.Concat([]string{x}, weights, []string{lengths})
		for state := range finalStates {
			inputs = append(inputs, c.emit("Slice", c.input(2+state), c.addIntVector(layer*directions),
				c.addIntVector((layer+1)*directions)))
		}
		outputs := c.emitMulti(1+len(finalStates), op, inputs, attrs...)
		x = c.emit("Reshape", c.emitTranspose(outputs[0], 0, 2, 1, 3), c.addIntVector(0, 0, -1))
		for state := range finalStates {
			finalStates[state] = append(finalStates[state], outputs[1+state])
		}
	}
	for state := range c.NumOutputs() - 1 {
		c.setOutput(1+state, c.emitWithAttrs("Concat", finalStates[state], "axis", 0))
	}
	return x
}

// flattenWeights returns the values of a weight, or of a concatenation of flattened weights as Gluon builds. It returns
// nil for any other value.
func (c *call) flattenWeights(v graph.Value) (flat []float64) {
	if array := c.findWeight(v); array != nil {
		return array.Float64s()
	}
	if name := v.Node.OpName(); name != "Reshape" && name != "_np_reshape" &&
		(name != "Concat" || len(c.Specs.Of(v).Shape) != 1) {
		return nil
	}
	for _, input := range v.Node.Inputs {
		part := c.flattenWeights(input)
		if part == nil {
			return nil
		}
		flat = append(flat, part...)
	}
	return flat
}
