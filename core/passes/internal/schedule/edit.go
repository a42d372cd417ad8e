package schedule

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// NewBuilder returns a builder for nodes that are derived from origin.
func (s *Schedule) NewBuilder(origin *graph.Node, name string) *graph.Builder {
	return graph.NewBuilder(s.Plan.Options.Registry, origin, name)
}

// NewStep returns an unscheduled step for a new node that computes in the given layout.
func (s *Schedule) NewStep(n *graph.Node, layout ndarray.Layout, in []*Value, outSpecs ...ndarray.Spec) *Step {
	planned := &plan.Step{Node: n, Layout: layout, In: sliceutil.Map(in, getPlanned)}
	for i, spec := range outSpecs {
		planned.Out = append(planned.Out, &plan.Value{Value: n.Out(i), Spec: spec, Request: graph.Write, Producer: planned})
	}
	s.Plan.Specs[n.ID] = outSpecs
	step := &Step{Node: n, In: in, Planned: planned}
	step.wrapOutputs()
	s.estimateStep(step)
	return step
}

// NewRecomputation returns an unscheduled step that repeats template on the given inputs.
func NewRecomputation(template *Step, in []*Value) *Step {
	planned := &plan.Step{Node: template.Node, Layout: template.Planned.Layout, Stream: template.Planned.Stream, IsRecomputation: true}
	step := &Step{Node: template.Node, In: in, Planned: planned, Estimate: template.Estimate, needsClone: true}
	for _, v := range template.Out {
		out := &plan.Value{Value: v.Planned.Value, Spec: v.Planned.Spec, Producer: planned}
		planned.Out = append(planned.Out, out)
		step.Out = append(step.Out, &Value{Producer: step, Planned: out, ArenaBytes: v.ArenaBytes, Original: v.Original})
	}
	return step
}

func getPlanned(v *Value) *plan.Value { return v.Planned }

// ReplaceComputation makes s compute its outputs as other does, so that their consumers need not be rewired.
func (s *Step) ReplaceComputation(other *Step) {
	s.Node, s.In, s.Estimate = other.Node, other.In, other.Estimate
}

// InsertAfter schedules successors[step] after each step. The steps for which isMoved, if set, returns true leave
// their current positions.
func (s *Schedule) InsertAfter(successors map[*Step][]*Step, isMoved func(step *Step) bool) {
	steps := make([]*Step, 0, len(s.Steps)+len(successors))
	for _, step := range s.Steps {
		if isMoved == nil || !isMoved(step) {
			steps = append(append(steps, step), successors[step]...)
		}
	}
	s.SetSteps(steps)
}

// SetSteps installs a topologically ordered list of steps, without its unused recomputations, and rebuilds the
// indices, consumers and copies. It does not modify the list.
func (s *Schedule) SetSteps(steps []*Step) {
	for _, step := range steps {
		for _, v := range step.Out {
			v.Consumers, v.Copies = v.Consumers[:0], v.Copies[:0]
		}
	}
	liveSteps := make([]*Step, len(steps))
	first := len(liveSteps)
	for _, step := range slices.Backward(steps) {
		if step.Out[0].Original != step.Out[0] && !slices.ContainsFunc(step.Out, (*Value).IsUsed) {
			continue
		}
		first--
		liveSteps[first] = step
		for i, v := range step.In {
			if !step.Node.UsesOnlySpec(i) {
				v.Consumers = append(v.Consumers, step)
			}
		}
	}
	s.Steps, s.ForwardSteps = liveSteps[first:], 0
	for i, step := range s.Steps {
		step.Index = i
		for _, v := range step.Out {
			if slices.Reverse(v.Consumers); v.Original != v {
				v.Original.Copies = append(v.Original.Copies, v)
			}
		}
	}
	for _, v := range s.results {
		s.ForwardSteps = max(s.ForwardSteps, v.Producer.Index+1)
	}
}

// Commit writes the steps to the plan, and rebuilds its graph in their order.
func (s *Schedule) Commit() {
	p := s.Plan
	outputs := sliceutil.Map(p.Graph.Outputs, p.Value)
	nodes := make([]*graph.Node, len(s.Steps))
	s.committed, p.Steps, p.ForwardSteps = s.Steps, make([]*plan.Step, len(s.Steps)), s.ForwardSteps
	clear(p.StepsByNode)
	for i, step := range s.Steps {
		s.rebuildNode(step)
		planned := step.Planned
		planned.Index, planned.Node, planned.In = i, step.Node, planned.In[:0]
		nodes[i], p.Steps[i], p.StepsByNode[step.Node.ID] = step.Node, planned, planned
		for _, v := range step.In {
			planned.In = append(planned.In, v.Planned)
		}
		for _, v := range step.Out {
			s.commitValue(v)
		}
	}
	p.Graph = &graph.Graph{Nodes: nodes, Outputs: sliceutil.Map(outputs, func(v *plan.Value) graph.Value { return v.Value })}
}

// rebuildNode gives step a node whose inputs and control dependencies are the nodes that Commit has rebuilt so far.
func (s *Schedule) rebuildNode(step *Step) {
	n, inputs := step.Node, sliceutil.Map(step.In, (*Value).GraphValue)
	if step.needsClone {
		step.Node, step.needsClone = n.Clone(n.Root().Name+"_again", inputs, nil), false
		s.Plan.Specs[step.Node.ID] = plan.SpecsOf(step.Planned.Out)
		return
	}
	var controlDeps []*graph.Node
	for _, dependency := range n.ControlDeps {
		if planned := s.Plan.Step(dependency); planned != nil {
			controlDeps = append(controlDeps, planned.Node)
		}
	}
	if !slices.Equal(inputs, n.Inputs) || !slices.Equal(controlDeps, n.ControlDeps) {
		step.Node = n.WithInputs(inputs, controlDeps)
	}
}

// GraphValue returns v as an output of the node that its producer had at creation or at the last Commit.
func (v *Value) GraphValue() graph.Value { return v.Planned.Value }

func (s *Schedule) commitValue(v *Value) {
	planned := v.Planned
	planned.Node, planned.Consumers = v.Producer.Node, planned.Consumers[:0]
	for _, consumer := range v.Consumers {
		planned.Consumers = append(planned.Consumers, consumer.Planned)
	}
	if planned.Allocation == plan.InArena || planned.Allocation == plan.Unallocated {
		UpdateAllocation(planned, &s.Plan.Settings)
	}
}

// UpdateAllocation sets the allocation and the request of a dense intermediate value from its use count.
func UpdateAllocation(v *plan.Value, settings *plan.Settings) {
	switch {
	case v.UseCount() > 0:
		v.Allocation, v.Request = plan.InArena, graph.Write
	case settings.AllocateUnusedOutputs:
		v.Allocation, v.Request = plan.InArena, graph.Null
	default:
		v.Allocation, v.Request = plan.Unallocated, graph.Null
	}
}
