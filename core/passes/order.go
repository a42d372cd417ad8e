package passes

import (
	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes/internal/report"
	"github.com/glassnet/glassnet/core/passes/internal/schedule"
	"github.com/glassnet/glassnet/core/plan"
)

// nodeAnnotations holds the graph passes' results until buildSteps copies them to the steps. A node without an entry
// has the zero value.
type nodeAnnotations struct {
	streams       map[graph.NodeID]int
	mirrorOrigins map[graph.NodeID]graph.NodeID
	headGrads     []*graph.Node
	dispatchModes map[graph.NodeID]graph.Dispatch
	layouts       map[graph.NodeID]ndarray.Layout
}

// getStream returns the stream of the forward operator that n is, mirrors or differentiates.
func (a *nodeAnnotations) getStream(n *graph.Node) int {
	id := n.ID
	if forward := n.Forward(); forward != nil {
		id = forward.ID
	}
	if origin, isMirror := a.mirrorOrigins[id]; isMirror {
		id = origin
	}
	return a.streams[id]
}

// buildSteps creates the steps and values of p.Graph. Later passes change the graph only through a schedule.
func buildSteps(p *plan.Plan, annotations *nodeAnnotations, gradArguments []*graph.Node, log *report.Recorder) {
	p.StepsByNode = make(map[graph.NodeID]*plan.Step, len(p.Graph.Nodes))
	for _, n := range p.Graph.Nodes {
		appendStep(p, n, annotations)
	}
	resultCount := len(p.Graph.Outputs) - len(gradArguments)
	for i, output := range p.Graph.Outputs {
		v := p.Value(output)
		v.OutputUseCount++
		if i < resultCount {
			p.Results, p.ForwardSteps = append(p.Results, v), max(p.ForwardSteps, v.Producer.Index+1)
		} else {
			v.Allocation, v.Request = plan.InGradient, p.Options.Grads[gradArguments[i-resultCount].Name]
		}
	}
	for _, head := range annotations.headGrads {
		var v *plan.Value
		if step := p.Step(head); step != nil {
			v = step.Out[0]
		}
		p.HeadGrads = append(p.HeadGrads, v)
	}
	for _, step := range p.Steps {
		for _, v := range step.Out {
			assignAllocation(v, &p.Settings, log)
		}
	}
	log.SetSummary("%s, %d of them in the forward pass", diag.FormatCount(len(p.Steps), "step"), p.ForwardSteps)
}

func appendStep(p *plan.Plan, n *graph.Node, annotations *nodeAnnotations) {
	step := &plan.Step{
		Index: len(p.Steps), Node: n, Stream: annotations.getStream(n),
		Dispatch: annotations.dispatchModes[n.ID], Layout: annotations.layouts[n.ID],
	}
	_, step.IsRecomputation = annotations.mirrorOrigins[n.ID]
	for i, input := range n.Inputs {
		v := p.Value(input)
		if step.In = append(step.In, v); !n.UsesOnlySpec(i) {
			v.Consumers = append(v.Consumers, step)
		}
	}
	for i, spec := range p.Specs.Outputs(n) {
		step.Out = append(step.Out, &plan.Value{Value: n.Out(i), Spec: spec, Request: graph.Write, Producer: step})
	}
	p.Steps, p.StepsByNode[n.ID] = append(p.Steps, step), step
}

func assignAllocation(v *plan.Value, settings *plan.Settings, log *report.Recorder) {
	switch {
	case v.Node.IsVariable():
		v.Allocation = plan.InVariable
	case v.Allocation == plan.InGradient:
	case v.Spec.Storage.IsSparse() || v.Node.Op.Dynamic:
		v.Allocation = plan.Dynamic
		log.RecordRejected(v.Node, "%s is sized at run time, so it is allocated outside the arena", v.Name())
	default:
		if schedule.UpdateAllocation(v, settings); v.Allocation == plan.Unallocated {
			log.RecordApplied(v.Node, "%s has no consumer, so it is not allocated", v.Name())
		}
	}
	if v.UseCount() == 0 {
		v.Request = graph.Null
	}
}
