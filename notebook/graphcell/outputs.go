package graphcell

import "slices"

// ensureOutputLine inserts an output line if the cell has none. The line assigns the last node's former variable, so
// that code using that variable sees the edited graph.
func (e *editor) ensureOutputLine() {
	if e.outputLine != nil || e.err != nil {
		return
	}
	last := e.outputs[0].node
	identifier := e.collectIdentifiers().reserveIdentifier(last.name)
	source := insertLine(e.source, findLineEnd(e.source, last.line.End()), last.variable+" = "+identifier)
	e.setSource(last.line[:1].Replace(source, identifier))
}

func (e *editor) setOutputs(outputs []outputRef) {
	if text := formatOutputs(outputs); text != formatOutputs(e.outputs) {
		e.setSource(e.outputLine[2:].Replace(e.source, text))
	}
}

// connectivity holds each node's consumer count, and the sinks: operators without consumers whose chain of first inputs
// ends in an explicitly defined source node.
type connectivity struct {
	consumerCounts map[string]int
	sinks, outputs []string
}

func (c *Cell) analyzeConnectivity() connectivity {
	s, isConnected := connectivity{consumerCounts: map[string]int{}}, map[*node]bool{}
	for _, n := range c.nodes {
		isConnected[n] = len(n.inputs) == 0 && (n.op == nil || !n.op.Variadic) || len(n.inputs) > 0 && isConnected[n.inputs[0].node]
		for _, in := range n.inputs {
			if in.node != nil {
				s.consumerCounts[in.node.name]++
			}
		}
	}
	for _, n := range c.nodes {
		if n.op != nil && isConnected[n] && s.consumerCounts[n.name] == 0 {
			s.sinks = append(s.sinks, n.name)
		}
	}
	for _, r := range c.outputs {
		s.outputs = append(s.outputs, r.node.name)
	}
	return s
}

// updateOutputs recomputes the outputs after edit has changed the edges.
func (e *editor) updateOutputs(before connectivity, edit Edit) {
	after := e.analyzeConnectivity()
	isConsumed := func(r outputRef) bool {
		name := r.node.name
		// Deleting an output replaces it with its input, which is removed from the outputs if it has other consumers.
		return after.consumerCounts[name] > 0 && (edit.Action == Delete && !slices.Contains(before.outputs, name) ||
			before.consumerCounts[name] == 0 && slices.Contains(before.outputs, name))
	}
	computeOutputs := func() []outputRef {
		var outputs []outputRef
		for _, r := range e.outputs {
			if !isConsumed(r) && !slices.Contains(outputs, r) {
				outputs = append(outputs, r)
			}
		}
		var reached map[*node]bool
		if edit.Action == Connect {
			reached = e.findDescendants(e.nodesByName[edit.Node])
		}
		for _, name := range after.sinks {
			n := e.nodesByName[name]
			isNewSink := !slices.Contains(before.sinks, name) || reached[n]
			if isNewSink && !slices.ContainsFunc(outputs, func(r outputRef) bool { return r.node == n }) {
				outputs = append(outputs, outputRef{n, -1})
			}
		}
		return outputs
	}
	if outputs := computeOutputs(); len(outputs) > 0 && !slices.Equal(outputs, e.outputs) {
		e.ensureOutputLine()
		e.setOutputs(computeOutputs())
	}
}
