// Package lower imports a decoded ONNX model as a graph, and provides the expression builder with which rules lower
// each of its nodes to glassnet's operators.
//
// A rule runs during planning, when the shapes and dtypes of its inputs are known. Builder methods report an error by
// panicking out of the rule, so that rules can be written as formulas; Try recovers the error.
package lower

import (
	"strconv"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats/onnx/internal/proto"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// Call is the context in which one node is lowered. A rule reads inputs and attributes from it, and adds operators to
// it.
type Call struct {
	graph.Lowering
	Node         *proto.Node
	scope        *Scope
	graphNode    *graph.Node
	inputIndices map[string]int // the index in graphNode.Inputs of each named value
	draftCount   int
}

// abortError is the panic value that aborts a rule.
type abortError struct{ err error }

// Try calls f, and returns the error with which Check or one of its callers aborted it.
func Try(f func()) (err error) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case abortError:
			err = cause.err
		default:
			panic(cause)
		}
	}()
	f()
	return nil
}

// collectOutputs returns a value for each output of the node. An unused output without a result gets an empty placeholder.
func (c *Call) collectOutputs(results []*Expr) []graph.Value {
	values := make([]graph.Value, len(c.Node.Outputs))
	for i, name := range c.Node.Outputs {
		switch {
		case i < len(results) && results[i] != nil:
			values[i] = results[i].Value
		case c.IsOutputUsed(i):
			c.Reject("output %d (%s) is not supported", i, name)
		default:
			values[i] = c.NewIntVector().Value
		}
	}
	return values
}

// Opset returns the model's opset, or 0 if the model declares none.
func (c *Call) Opset() int { return c.scope.Opset }

// Check aborts the rule if err is not nil.
func (c *Call) Check(err error) {
	if err != nil {
		panic(abortError{err})
	}
}

// Require aborts the rule with a "bad-node" error unless ok.
func (c *Call) Require(ok bool, format string, args ...any) {
	if !ok {
		c.Check(diag.New("bad-node", format, args...))
	}
}

// Reject aborts the rule with an "unsupported" error.
func (c *Call) Reject(format string, args ...any) {
	c.Check(proto.NewUnsupportedError(format, args...))
}

// IsOpsetAtLeast aborts the rule if the model declares no opset, so call it only where the result depends on the opset.
func (c *Call) IsOpsetAtLeast(opset int) bool {
	c.Require(c.scope.Opset > 0, "the operator's definition depends on the opset, which the model does not declare")
	return c.scope.Opset >= opset
}

// IsOutputUsed reports whether output i has a consumer or is a graph output.
func (c *Call) IsOutputUsed(i int) bool {
	return i < len(c.Node.Outputs) && c.scope.isUsed[c.Node.Outputs[i]]
}

// OptionalValue returns input i, which may be a sequence, or nil if it is omitted.
func (c *Call) OptionalValue(i int) *Expr {
	if i < len(c.Node.Inputs) {
		if index, ok := c.inputIndices[c.Node.Inputs[i]]; ok {
			return c.newExpr(c.graphNode.Inputs[index])
		}
	}
	return nil
}

// RequiredValue returns input i, which may be a sequence.
func (c *Call) RequiredValue(i int) *Expr {
	t := c.OptionalValue(i)
	if t == nil {
		c.Require(false, "the required input %s is missing", c.scope.labelInput(c.Node.Op, i, strconv.Itoa(i)))
	}
	return t
}

// OptionalInput returns input i, which must be a tensor, or nil if it is omitted.
func (c *Call) OptionalInput(i int) *Expr {
	if c.OptionalValue(i) == nil {
		return nil
	}
	return c.Input(i)
}

// Input returns input i, which must be a tensor.
func (c *Call) Input(i int) *Expr {
	t := c.RequiredValue(i)
	c.Require(!t.Value.Node.IsTuple(), "the input %s must be a tensor, but is a sequence", c.Node.Inputs[i])
	return t
}

// Inputs returns all inputs, and requires at least one.
func (c *Call) Inputs() []*Expr {
	return sliceutil.Map(sliceutil.Iota(max(len(c.Node.Inputs), 1)), c.Input)
}
