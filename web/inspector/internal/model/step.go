package model

import (
	"cmp"
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/plan"
)

// FindStep returns the step of n, or nil.
func (w *Network) FindStep(n *graph.Node) *plan.Step {
	if !w.IsComplete {
		return nil
	}
	return w.Plan.Step(n)
}

// IsRecomputation reports whether n rematerializes a value.
func (w *Network) IsRecomputation(n *graph.Node) bool {
	step := w.FindStep(n)
	return step != nil && step.IsRecomputation
}

// FindExecutingNode returns the node that a pass substituted for n, or n itself.
func (w *Network) FindExecutingNode(n *graph.Node) *graph.Node {
	if !w.IsComplete || n.IsVariable() || w.FindStep(n) != nil {
		return n
	}
	return cmp.Or(w.Outline(w.Plan.Graph, false).Representatives[n.ID], n)
}

// FindPlannedValue returns the plan's record of v, or nil if v is never materialized, as inside a fused node.
func (w *Network) FindPlannedValue(v graph.Value) *plan.Value {
	if step := w.FindStep(v.Node); step != nil {
		return step.Out[v.Index]
	}
	executing := w.FindExecutingNode(v.Node)
	if members := ListMembers(executing); executing != v.Node && v.Index == 0 && members[len(members)-1].Root().ID == v.Node.ID {
		return w.FindStep(executing).Out[0]
	}
	return nil
}

// SumOutputBytes returns the size of the dense outputs of n, excluding aliased and unallocated ones.
func (w *Network) SumOutputBytes(n *graph.Node) int {
	total := 0
	if step := w.FindStep(n); step != nil {
		for _, v := range step.Out {
			if v.Allocation != plan.Unallocated && v.Allocation != plan.Aliased && !v.Spec.Storage.IsSparse() {
				total += v.Spec.Bytes()
			}
		}
	}
	return total
}

// HasSparseValues reports whether any step has a sparse output, which the plan's totals exclude.
func (w *Network) HasSparseValues() bool {
	return w.IsComplete && slices.ContainsFunc(w.Plan.Steps, func(s *plan.Step) bool {
		return slices.ContainsFunc(s.Out, func(v *plan.Value) bool { return v.Spec.Storage.IsSparse() })
	})
}

// FindNextOccupant returns the first value that reuses the memory of v, or nil. v must have a live range.
func (w *Network) FindNextOccupant(v *plan.Value) *plan.Value {
	r := v.LiveRange
	if i := slices.Index(r.Values, v); i+1 < len(r.Values) {
		return r.Values[i+1]
	}
	if i := slices.Index(r.Buffer.LiveRanges, r); i+1 < len(r.Buffer.LiveRanges) {
		return r.Buffer.LiveRanges[i+1].Values[0]
	}
	return w.bufferSuccessors()[r.Buffer]
}

// indexBufferSuccessors maps each buffer to the earliest value of a later buffer that overlaps its addresses.
func indexBufferSuccessors(p *plan.Plan) map[*plan.Buffer]*plan.Value {
	successors := map[*plan.Buffer]*plan.Value{}
	for _, buffer := range p.Buffers {
		first := buffer.LiveRanges[0].Values[0]
		for _, predecessor := range buffer.Predecessors {
			if earliest := successors[predecessor]; earliest == nil || first.Producer.Index < earliest.Producer.Index {
				successors[predecessor] = first
			}
		}
	}
	return successors
}

func (w *Network) indexPrimitiveUsers() map[string][]*graph.Node {
	users := map[string][]*graph.Node{}
	for _, step := range w.Plan.Steps {
		if step.Compiled != nil {
			users[step.Compiled.Key] = append(users[step.Compiled.Key], step.Node)
		}
	}
	return users
}
