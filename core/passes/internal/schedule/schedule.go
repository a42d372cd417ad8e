// Package schedule is a mutable copy of a plan's steps, with cost and memory estimates. The passes that reorder,
// insert or rewire steps evaluate their changes on a Schedule, and Commit then updates the plan and its graph.
package schedule

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// Schedule is an ordered list of steps. Each pass leaves it consistent with Plan.
type Schedule struct {
	Plan *plan.Plan
	// Steps is replaced only through SetSteps. The first ForwardSteps are the forward pass.
	Steps        []*Step
	ForwardSteps int

	results   []*Value // parallel to Plan.Results
	committed []*Step  // parallel to Plan.Steps
}

// Step is the mutable state of a step.
type Step struct {
	Index   int
	Node    *graph.Node
	In, Out []*Value
	// Planned holds the other attributes. Its Index, Node and In are those of the last Commit.
	Planned *plan.Step
	Estimate

	needsClone bool // Node is still that of the step that this one recomputes
}

// Value is the mutable state of a value.
type Value struct {
	Producer *Step
	// Consumers is in step order, with one entry for each input.
	Consumers []*Step
	// Planned holds the other attributes. Its Consumers are those of the last Commit.
	Planned       *plan.Value
	IsGraphOutput bool
	// ArenaBytes is the aligned size, or 0 if the value will not be in the arena.
	ArenaBytes int
	// Original is the forward value that this one rematerializes, or the value itself. Copies lists the
	// rematerializations of an original, in step order.
	Original *Value
	Copies   []*Value
}

// New returns the schedule of p's steps.
func New(p *plan.Plan) *Schedule {
	s := &Schedule{Plan: p, Steps: make([]*Step, len(p.Steps)), ForwardSteps: p.ForwardSteps}
	s.committed = s.Steps
	steps := make([]Step, len(p.Steps))
	getStep := func(planned *plan.Step) *Step { return &steps[planned.Index] }
	getValue := func(planned *plan.Value) *Value { return getStep(planned.Producer).Out[planned.Index] }
	for i, planned := range p.Steps {
		step := &steps[i]
		s.Steps[i], *step = step, Step{Index: i, Node: planned.Node, In: sliceutil.Map(planned.In, getValue), Planned: planned}
		step.wrapOutputs()
		for _, v := range step.Out {
			v.Consumers = sliceutil.Map(v.Planned.Consumers, getStep)
		}
		s.estimateStep(step)
	}
	s.results = sliceutil.Map(p.Results, getValue)
	return s
}

// wrapOutputs creates Out from Planned.Out.
func (s *Step) wrapOutputs() {
	s.Out = sliceutil.Map(s.Planned.Out, func(planned *plan.Value) *Value {
		v := &Value{Producer: s, Planned: planned, IsGraphOutput: planned.OutputUseCount > 0}
		v.Original = v
		return v
	})
}

// LookupStep returns the step of a node of Plan.Graph.
func (s *Schedule) LookupStep(n *graph.Node) *Step { return s.committed[s.Plan.Step(n).Index] }

// LookupValue returns the state of a value of Plan.Graph.
func (s *Schedule) LookupValue(v graph.Value) *Value { return s.LookupStep(v.Node).Out[v.Index] }

// IsUsed reports whether v has a consumer or is a graph output.
func (v *Value) IsUsed() bool { return len(v.Consumers) > 0 || v.IsGraphOutput }

// FindConsumerFrom returns the first consumer whose index is at least stepIndex, or nil.
func (v *Value) FindConsumerFrom(stepIndex int) *Step {
	i, _ := slices.BinarySearchFunc(v.Consumers, stepIndex, func(consumer *Step, index int) int { return consumer.Index - index })
	if i == len(v.Consumers) {
		return nil
	}
	return v.Consumers[i]
}

// FindLastUse returns the index of the last step at which v is live, which is len(s.Steps) for a graph output.
func (s *Schedule) FindLastUse(v *Value) int {
	switch {
	case v.IsGraphOutput:
		return len(s.Steps)
	case len(v.Consumers) > 0:
		return v.Consumers[len(v.Consumers)-1].Index
	}
	return v.Producer.Index
}
