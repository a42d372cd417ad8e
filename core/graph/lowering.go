package graph

import (
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// The annotations that declare a variable's role.
const (
	// InputKey marks a variable that the caller supplies at each step.
	InputKey = "__input__"
	// WeightKey marks a variable whose value persists between steps.
	WeightKey   = "__weight__"
	constantKey = "__constant__"
)

// NewWeight returns a variable whose default value is contents.
func NewWeight(d Draft, contents *ndarray.Array) *Node {
	d.Attrs = Declare(contents.Spec())
	d.Attrs[WeightKey] = "1"
	n := NewVariable(d)
	n.Contents = contents
	return n
}

// NewUnavailableWeight makes a weight whose contents could not be read. The graph can be planned, but running it
// fails with cause unless the weight is bound to an array.
func NewUnavailableWeight(d Draft, spec ndarray.Spec, cause error) *Node {
	d.Attrs = Declare(spec)
	d.Attrs[WeightKey] = "1"
	d.Attrs[DimsKey] = strings.Join(sliceutil.Map(spec.Shape, strconv.Itoa), ", ") // ShapeKey cannot express rank 0 or size 0
	n := NewVariable(d)
	n.ContentsErr = cause
	return n
}

// CheckContents returns the error of the first unavailable weight that arrays does not supply.
func (g *Graph) CheckContents(arrays map[string]*ndarray.Array) error {
	for _, n := range g.Nodes {
		if n.ContentsErr != nil && arrays[n.Name] == nil {
			return n.ContentsErr
		}
	}
	return nil
}

// NewConstant returns a weight that is embedded in the graph. It cannot be bound, and Graph.Variables omits it.
func NewConstant(d Draft, contents *ndarray.Array) *Node {
	n := NewWeight(d, contents)
	n.Attrs[constantKey] = "1"
	return n
}

// IsConstant reports whether NewConstant made the node.
func (n *Node) IsConstant() bool { return n.Contents != nil && n.Attrs[constantKey] != "" }

// ErrRuntimeValue means that a value is known only at run time. A Lower rule that returns it is retried in the next
// stage.
var ErrRuntimeValue = errors.New("the operator needs a value that is not known until the graph runs")

// Lowering is the planner's interface for Op.Lower.
type Lowering interface {
	// Spec returns the inferred spec of v.
	Spec(v Value) ndarray.Spec
	// Contents evaluates v, or returns ErrRuntimeValue. The plan is then specialized to that value.
	Contents(v Value) (*ndarray.Array, error)
	// IsConstant reports whether v's contents are known and are not expected to change.
	IsConstant(v Value) bool
	// Add inserts a node, lowers it, and returns the replacements of its outputs.
	Add(n *Node) ([]Value, error)
	// Registry holds the operators to lower onto.
	Registry() *Registry
	// RequiresGrad reports whether any gradient is requested.
	RequiresGrad() bool
}

// IsForeign reports whether the node's operator belongs to another format, and must be lowered.
func (n *Node) IsForeign() bool { return n.Op != nil && n.Op.Lower != nil }

const tupleName = "_tuple"

// NewTuple makes a node that groups its inputs, for Lower rules to unpack. Its output is a placeholder that is never
// computed, so only foreign nodes and other tuples may read it.
func NewTuple(d Draft) (*Node, error) {
	op := &Op{
		Name: tupleName, Doc: "Groups values during lowering.", Inputs: Always(slices.Repeat([]string{"element"}, len(d.Inputs))...),
		Shape: func(s *Shapes) error {
			s.SetOut(0, ndarray.Shape{})
			return nil
		},
		Type: func(t *Types) error {
			t.SetOut(0, ndarray.Bool)
			return nil
		},
	}
	return op.New(d)
}

// IsTuple reports whether NewTuple made the node.
func (n *Node) IsTuple() bool { return n.OpName() == tupleName }
