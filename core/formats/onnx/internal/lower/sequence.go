package lower

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// NewSequence returns a sequence: a tuple node that exists only during lowering. Its first element may be another
// sequence, whose elements come first, so that appending takes constant time.
func (c *Call) NewSequence(elements ...*Expr) *Expr {
	draft := c.newDraft()
	draft.Inputs = sliceutil.Map(elements, func(t *Expr) graph.Value { return t.Value })
	n, err := graph.NewTuple(draft)
	c.Check(err)
	return c.addNode(n)[0]
}

// SequenceInput returns input 0, which must be a sequence.
func (c *Call) SequenceInput() *Expr {
	t := c.RequiredValue(0)
	c.Require(t.Value.Node.IsTuple(), "input_sequence must be a sequence, but %s is a tensor", c.Node.Inputs[0])
	return t
}

// SequenceElements returns the tensors of input 0.
func (c *Call) SequenceElements() []*Expr {
	var reversed []*Expr
	for pending := []graph.Value{c.SequenceInput().Value}; len(pending) > 0; {
		last := pending[len(pending)-1]
		if pending = pending[:len(pending)-1]; last.Node.IsTuple() {
			pending = append(pending, last.Node.Inputs...)
		} else {
			reversed = append(reversed, c.newExpr(last))
		}
	}
	slices.Reverse(reversed)
	return reversed
}
