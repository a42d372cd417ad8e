package graph

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"sync/atomic"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
)

// NodeID identifies a node for the life of the process. A node keeps it when a pass rewires its inputs.
type NodeID uint64

var lastNodeID atomic.Uint64

// Node is a variable or an application of an operator. It is immutable.
type Node struct {
	ID          NodeID
	Op          *Op // nil for a variable
	Name        string
	Attrs       Attrs
	Inputs      []Value
	ControlDeps []*Node // nodes that must run first, although their outputs are not inputs
	Subgraphs   []*Graph
	Location    diag.Location // the source location that created the node
	Origin      *Node         // the source node from which a pass derived this node, or nil
	// Contents is the variable's initial value from the model file. See NewWeight.
	Contents *ndarray.Array
	// ContentsErr is the error from reading Contents. See NewUnavailableWeight.
	ContentsErr error
	// Provenance is file metadata that is needed only to save the node again, or nil.
	Provenance *Provenance

	parsed         any
	outputs        []string
	backwardInputs []BackwardInput // for a backward node, the role of each input
}

// Value is one output of a node.
type Value struct {
	Node  *Node
	Index int
}

// Draft holds the arguments from which a node is constructed.
type Draft struct {
	Name        string
	Attrs       Attrs
	Inputs      []Value // a zero or omitted input becomes a new variable, such as NAME_weight
	ControlDeps []*Node
	Subgraphs   []*Graph
	Location    diag.Location
	Origin      *Node
	Provenance  *Provenance
}

// Provenance holds a file's top-level attributes, and the operator alias that it used for a node.
type Provenance struct {
	FileAttrs map[string]any
	OpName    string
}

func (d Draft) newNode(op *Op) *Node {
	n := &Node{
		ID: NodeID(lastNodeID.Add(1)), Op: op, Name: d.Name, Attrs: maps.Clone(d.Attrs), Inputs: slices.Clone(d.Inputs),
		ControlDeps: d.ControlDeps, Subgraphs: d.Subgraphs, Location: d.Location, Provenance: d.Provenance,
	}
	if d.Origin != nil {
		n.Origin, n.Location = d.Origin.Root(), d.Origin.Location
	}
	return n
}

// NewVariable returns a named graph input. Annotations such as __shape__ declare its spec.
func NewVariable(d Draft) *Node {
	n := d.newNode(nil)
	n.outputs = singleOutput
	return n
}

// New returns a node of this operator, after validating its attributes and its input count.
func (op *Op) New(d Draft) (*Node, error) {
	n := d.newNode(op)
	if !op.unknown && op.Lower == nil {
		var err error
		if n.parsed, err = op.parseAttrs(d.Attrs); err != nil {
			return nil, n.WrapError(err)
		}
	}
	if err := n.completeInputs(); err != nil {
		return nil, n.WrapError(err)
	}
	n.outputs = singleOutput
	if op.Outputs != nil {
		n.outputs = op.Outputs(n)
	}
	return n, nil
}

func (n *Node) completeInputs() error {
	names := n.InputNames()
	if len(n.Inputs) > len(names) {
		return diag.New("bad-inputs", "the operator takes %s (%s), but got %d",
			diag.FormatCount(len(names), "input"), diag.FormatList(names), len(n.Inputs))
	}
	if n.Op.Variadic && len(names) == 0 {
		return diag.New("bad-inputs", "the operator requires at least one input")
	}
	n.Inputs = append(n.Inputs, make([]Value, len(names)-len(n.Inputs))...)
	for i, input := range n.Inputs {
		if input.Node == nil {
			n.Inputs[i] = NewVariable(Draft{Name: n.Name + "_" + names[i], Location: n.Location}).Out(0)
		} else if input.Index < 0 || input.Index >= input.Node.NumOutputs() {
			return diag.New("bad-inputs", "an input refers to output %d of %s, which has %s",
				input.Index, input.Node.Name, diag.FormatCount(input.Node.NumOutputs(), "output"))
		}
	}
	return nil
}

var singleOutput = []string{"output"}

// IsVariable reports whether the node is an input of the graph and not an operator.
func (n *Node) IsVariable() bool { return n.Op == nil }

// OpName returns the operator's name, or "null" for a variable, as MXNet's files do.
func (n *Node) OpName() string {
	if n.Op == nil {
		return "null"
	}
	return n.Op.Name
}

// Root returns the node's Origin, or the node itself if it has none.
func (n *Node) Root() *Node {
	if n.Origin != nil {
		return n.Origin
	}
	return n
}

// Out returns one of the node's outputs.
func (n *Node) Out(i int) Value { return Value{n, i} }

// NumOutputs counts the outputs, hidden ones included.
func (n *Node) NumOutputs() int { return len(n.outputs) }

// Visible returns the public outputs. The hidden ones, such as Dropout's mask, are inputs of the gradient.
func (n *Node) Visible() []Value {
	count := n.NumOutputs()
	if n.Op != nil && n.Op.Visible != nil {
		count = n.Op.Visible(n)
	}
	return n.firstOutputs(count)
}

// Outs returns every output.
func (n *Node) Outs() []Value { return n.firstOutputs(n.NumOutputs()) }

func (n *Node) firstOutputs(count int) []Value {
	values := make([]Value, count)
	for i := range values {
		values[i] = n.Out(i)
	}
	return values
}

// InputNames returns the operator's name for each input.
func (n *Node) InputNames() []string {
	switch {
	case n.Op == nil:
		return nil
	case n.Op.Inputs != nil:
		return n.Op.Inputs(n)
	}
	return NumberedNames("arg", len(n.Inputs))
}

// WithInputs returns a copy of the node with the same ID and other inputs.
func (n *Node) WithInputs(inputs []Value, controlDeps []*Node) *Node {
	rewired := *n
	rewired.Inputs, rewired.ControlDeps = inputs, controlDeps
	return &rewired
}

// Clone returns a copy of the node with a new ID, a new name and other inputs.
func (n *Node) Clone(name string, inputs []Value, controlDeps []*Node) *Node {
	clone := n.WithInputs(inputs, controlDeps)
	clone.ID, clone.Name, clone.Origin = NodeID(lastNodeID.Add(1)), name, n.Root()
	return clone
}

// IsRandom reports whether an operator's node draws random numbers.
func (n *Node) IsRandom() bool {
	return slices.ContainsFunc(n.Resources(ndarray.Device{}, DenseDispatch), func(r Resource) bool { return r != TempSpace })
}

// AppendIdentity appends a key for the function that the node computes: its operator, attributes and subgraphs. Names
// and annotations are excluded.
func (n *Node) AppendIdentity(text []byte) []byte {
	text = append(text, n.Op.Name...)
	for _, name := range slices.Sorted(maps.Keys(n.Attrs)) {
		if !IsAnnotation(name) {
			text = append(append(append(append(text, ' '), name...), '='), n.Attrs[name]...)
		}
	}
	for _, subgraph := range n.Subgraphs {
		position := make(map[*Node]int, len(subgraph.Nodes))
		references := func(values []Value) {
			for _, v := range values {
				text = fmt.Appendf(text, " %%%d.%d", position[v.Node], v.Index)
			}
		}
		text = append(text, " {"...)
		for i, member := range subgraph.Nodes {
			if position[member] = i; !member.IsVariable() {
				text = member.AppendIdentity(text)
				references(member.Inputs)
				text = append(text, ", "...)
			}
		}
		references(subgraph.Outputs)
		text = append(text, '}')
	}
	return text
}

// WrapError adds the node's name and location to err.
func (n *Node) WrapError(err error) *diag.Error {
	e := diag.From("bad-node", err)
	if e.Node == "" {
		e.Node, e.Message = n.Name, fmt.Sprintf("%v: %s", n, e.Message)
	}
	return e.At(n.Location)
}

// String names the node for a message: "fc1 (FullyConnected)".
func (n *Node) String() string {
	switch {
	case n.Op == nil:
		return n.Name
	case n.Name == "" || n.Name == n.Op.Name:
		return n.Op.Name
	}
	return fmt.Sprintf("%s (%s)", n.Name, n.Op.Name)
}

// Name returns the value's name as MXNet lists it: a variable's own, or "fc1_output".
func (v Value) Name() string {
	if v.Node.IsVariable() {
		return v.Node.Name
	}
	if v.Node.IsForeign() { // output names come from the model file
		return v.Node.outputs[v.Index]
	}
	return v.Node.Name + "_" + v.Node.outputs[v.Index]
}

// Always returns a function that gives items for every node, for the fields of Op that do not depend on attributes.
func Always[T any](items ...T) func(*Node) []T { return func(*Node) []T { return items } }

// NumberedNames returns prefix0, prefix1 and so on.
func NumberedNames(prefix string, count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = prefix + strconv.Itoa(i)
	}
	return names
}
