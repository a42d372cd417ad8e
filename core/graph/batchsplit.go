package graph

import (
	"slices"

	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// BatchSplitRule returns how an operator runs on a micro-batch, or nil if its samples depend on each other.
type BatchSplitRule func(n *Node, in, out []ndarray.Spec, train bool) *BatchSplit

// BatchSplit marks the operands that are split equally along axis 0. Each output micro-batch depends on the same
// micro-batch of the split inputs, and on the whole of the other inputs. An output that is not split is the sum over
// micro-batches for a backward node, and undefined for any other node.
type BatchSplit struct{ In, Out []bool }

// BatchSplitOf applies a node's BatchSplitRule. A backward node's split is derived from its forward node's.
func (s Specs) BatchSplitOf(n *Node, train bool) *BatchSplit {
	if n.IsVariable() {
		return nil
	}
	forward := n.Forward()
	if forward == nil {
		if n.Op.BatchSplit == nil || n.IsRandom() { // random numbers depend on the element's index in the whole batch
			return nil
		}
		return n.Op.BatchSplit(n, s.Inputs(n), s.Outputs(n), train)
	}
	split := s.BatchSplitOf(forward, train)
	if split == nil || slices.Contains(split.Out, false) {
		return nil
	}
	return &BatchSplit{
		In:  sliceutil.Map(n.backwardInputs, func(r BackwardInput) bool { return r.kind != readInput || split.In[r.index] }),
		Out: split.In[:n.NumOutputs()],
	}
}
