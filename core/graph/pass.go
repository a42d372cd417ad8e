package graph

import (
	"slices"

	"github.com/glassnet/glassnet/core/ndarray"
)

// Pass is a user-defined rewrite of the forward graph. It runs after shape and dtype inference, and before fusion and
// differentiation, so its nodes are planned like any others.
type Pass struct {
	Name, Doc string
	// Rewrite is called on each operator node in topological order, with its inputs already replaced. It returns a
	// value of the same shape and dtype for each output, or nil to keep the node. reason appears in the plan's report.
	Rewrite func(r Rewriter, n *Node) (values []Value, reason string)
}

// Rewriter builds the nodes that replace one operator node.
type Rewriter struct {
	*Builder
	// Spec returns the shape and dtype of the node's outputs, and of any earlier value.
	Spec func(v Value) ndarray.Spec
}

// AddPass registers a pass. They run in the order in which they were added, under every preset.
func (r *Registry) AddPass(p Pass) { r.passes = append(r.Passes(), p) }

// Passes returns the passes that were added, in order.
func (r *Registry) Passes() []Pass { return slices.Clip(r.passes) }
