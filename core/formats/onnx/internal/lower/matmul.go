package lower

import (
	"slices"

	"github.com/glassnet/glassnet/internal/sliceutil"
)

// MatMul has NumPy's semantics. It folds a preceding transpose of u into the GEMM.
func (t *Expr) MatMul(u *Expr) *Expr {
	c := t.Call
	switch t, u := t.RequireMinRank(1), u.RequireMinRank(1); {
	case t.Rank() == 1:
		product := t.ExpandRank(2).MatMul(u)
		return product.Squeeze(max(product.Rank()-min(u.Rank(), 2), 0))
	case u.Rank() == 1:
		return t.MatMul(u.Reshape(u.Size(), 1)).Squeeze(t.Rank() - 1)
	}
	left, right := t.Shape[t.Rank()-2:], u.Shape[u.Rank()-2:]
	c.Require(left[1] == right[0], "%s has shape %v and %s has shape %v, which cannot be multiplied",
		t.Value.Name(), t.Shape, u.Value.Name(), u.Shape)
	batch := c.BroadcastShapes(t.Shape[:t.Rank()-2], u.Shape[:u.Rank()-2])
	if t.Size() == 0 || u.Size() == 0 {
		return t.Coerce(0).Broadcast(append(batch, left[0], right[1]))
	}
	if original := u.findTransposeOperand(); u.Rank() == 2 && original != nil {
		return t.Linear(original, nil)
	} else if u.Rank() == 2 {
		return c.Apply("dot", nil, t, u)
	}
	t, u = t.Broadcast(slices.Concat(batch, left)), u.Broadcast(slices.Concat(batch, right))
	if original := u.findTransposeOperand(); original != nil {
		return c.Apply("batch_dot", Attrs{"transpose_b": true}, t, original)
	}
	return c.Apply("batch_dot", nil, t, u)
}

// findTransposeOperand returns x if t is x with its last two axes swapped, or else nil.
func (t *Expr) findTransposeOperand() *Expr {
	swappedAxes := sliceutil.Iota(t.Rank())
	slices.Reverse(swappedAxes[t.Rank()-2:])
	if t.Value.Node.Attrs["axes"] != FormatTuple(swappedAxes) {
		return nil
	}
	return t.OperandOf("transpose")
}

// Linear returns t times the transpose of weight, plus bias unless that is nil.
func (t *Expr) Linear(weight, bias *Expr) *Expr {
	attrs := Attrs{"num_hidden": weight.RequireRank(2, 2).Shape[0], "no_bias": bias == nil, "flatten": t.Rank() == 2}
	return t.Call.Apply("FullyConnected", attrs, t, weight, bias)
}
