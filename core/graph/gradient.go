package graph

import (
	"fmt"

	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// Backward declares an operator's gradient as a single node. That node has the forward node's attributes, and one
// output for each forward input, with that input's shape and dtype. Layouts and indices come from the forward Op.
// Undocumented fields are as in Op.
type Backward struct {
	// Name defaults to "_backward_" and the operator's name.
	Name string
	// Reads lists the backward node's inputs. Each forward value in the list stays live until the backward node runs.
	Reads func(forward *Node) []BackwardInput
	// InputCount is the number of leading forward inputs that get a gradient from the node; the others get zeros. Zero
	// means all.
	InputCount int

	InPlace      func(n *Node) []Alias
	Resources    func(n *Node) []Resource
	ResourcesFor func(n *Node, device ndarray.Device, dispatch Dispatch) []Resource
	Dense        Kernels
	AddToOutputs []int
	Sparse       SparseRule
}

// CompressedActivation is the minimal forward state for the gradient of a unary operator.
type CompressedActivation struct {
	// Description is a phrase for reports, such as "a bit for each element".
	Description string
	Spec        ndarray.Spec
	// Op computes the compressed tensor from Inputs. GradientOp reads the output gradient and that tensor. Both get
	// Attrs.
	Op, GradientOp string
	Inputs         []Value
	Attrs          Attrs
}

// BackwardInput identifies a forward input, a forward output or an output gradient.
type BackwardInput struct {
	kind  backwardInputKind
	index int
}

type backwardInputKind uint8

const (
	readGradient backwardInputKind = iota
	readInput
	readOutput
)

// Grad is the gradient of forward output i.
func Grad(i int) BackwardInput { return BackwardInput{readGradient, i} }

// In is forward input i.
func In(i int) BackwardInput { return BackwardInput{readInput, i} }

// Out is forward output i.
func Out(i int) BackwardInput { return BackwardInput{readOutput, i} }

func (r BackwardInput) String() string {
	return fmt.Sprint([...]string{"ograd", "in", "out"}[r.kind], r.index)
}

// Forward returns the node whose gradient a backward node computes, or nil for any other node.
func (n *Node) Forward() *Node {
	if n.Op == nil || n.Op.forward == nil {
		return nil
	}
	return n.ControlDeps[0]
}

func (op *Op) newBackwardOp() *Op {
	b := op.Backward
	backward := &Op{
		Name: b.Name, Doc: "The gradient of " + op.Name + ".", forward: op, attributes: op.attributes,
		Inputs:  func(n *Node) []string { return sliceutil.Map(n.backwardInputs, BackwardInput.String) },
		InPlace: b.InPlace, Layouts: op.Layouts, Resources: b.Resources, ResourcesFor: b.ResourcesFor,
		Dense: b.Dense, AddToOutputs: b.AddToOutputs, Sparse: b.Sparse,
	}
	if backward.Name == "" {
		backward.Name = "_backward_" + op.Name
		if op.Name[0] == '_' {
			backward.Name = "_backward" + op.Name
		}
	}
	return backward
}

// Builder creates the nodes of a gradient or an expansion. It records the first error.
type Builder struct {
	registry    *Registry
	origin      *Node
	name        string
	controlDeps []*Node
	nodeCount   int
	err         error
}

// NewBuilder returns a builder whose nodes derive from origin. The first is called name, and later ones are numbered.
func NewBuilder(registry *Registry, origin *Node, name string) *Builder {
	return &Builder{registry: registry, origin: origin, name: name}
}

// Err returns the first error.
func (b *Builder) Err() error { return b.err }

// Fail records an error.
func (b *Builder) Fail(err error) {
	if b.err == nil {
		b.err = b.origin.WrapError(err)
	}
}

func (b *Builder) nextName() string {
	if b.nodeCount++; b.nodeCount > 1 {
		return fmt.Sprint(b.name, b.nodeCount-1)
	}
	return b.name
}

// Apply makes a node of the named operator and returns its first output.
func (b *Builder) Apply(name string, attrs Attrs, inputs ...Value) Value {
	op, err := b.registry.Find(name)
	if err == nil {
		var n *Node
		draft := Draft{Name: b.nextName(), Attrs: attrs, Inputs: inputs, ControlDeps: b.controlDeps, Origin: b.origin}
		if n, err = op.New(draft); err == nil {
			return n.Out(0)
		}
	}
	b.Fail(err)
	return b.origin.Out(0)
}

// Zeros returns zeros of a value's shape and dtype.
func (b *Builder) Zeros(like Value) Value { return b.Apply("zeros_like", nil, like) }

// ZeroGrad is the Grad of a piecewise constant operator.
func ZeroGrad(b *Builder, n *Node, _ []Value) []Value { return sliceutil.Map(n.Inputs, b.Zeros) }

// Differentiable reports whether the operator has a gradient.
func (op *Op) Differentiable() bool { return op.Grad != nil || op.Backward != nil }

// Gradient returns the gradient of each of n's inputs, given that of each of its outputs.
func (b *Builder) Gradient(n *Node, dy []Value) []Value {
	if n.Op.Grad != nil {
		if !n.Op.Variadic { // as in MXNet, where add_n's gradient copies have no control dependency on it
			b.controlDeps = []*Node{n}
		}
		return n.Op.Grad(b, n, dy)
	}
	reads := n.Op.Backward.Reads(n)
	inputs := sliceutil.Map(reads, func(r BackwardInput) Value {
		switch r.kind {
		case readGradient:
			return dy[r.index]
		case readInput:
			return n.Inputs[r.index]
		}
		return n.Out(r.index)
	})
	backward := Draft{Name: b.nextName(), Attrs: n.Attrs, Inputs: inputs, ControlDeps: []*Node{n}, Origin: n}.newNode(n.Op.backward)
	backward.parsed, backward.backwardInputs, backward.outputs = n.parsed, reads, n.InputNames()
	if count := n.Op.Backward.InputCount; count > 0 && count < len(n.Inputs) {
		backward.outputs = backward.outputs[:count]
	}
	return append(backward.Outs(), sliceutil.Map(n.Inputs[backward.NumOutputs():], b.Zeros)...)
}
