package remat

import (
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/passes/internal/report"
	"github.com/glassnet/glassnet/core/passes/internal/schedule"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// compressActivations makes backward steps read a compressed activation, such as a bit mask, wherever that frees a
// forward value of at least twice its size.
func compressActivations(s *schedule.Schedule, log *report.Recorder) {
	compressions := map[*schedule.Step]*graph.CompressedActivation{}
	for _, step := range s.Steps[s.ForwardSteps:] {
		n := step.Node.Forward()
		if n == nil || n.Op.CompressActivation == nil || step.Planned.Dispatch != graph.DenseDispatch {
			continue
		}
		if forward := s.LookupStep(n); forward.Index < s.ForwardSteps && forward.Planned.Dispatch == graph.DenseDispatch &&
			forward.Planned.Layout == step.Planned.Layout {
			compressions[step] = n.Op.CompressActivation(forward.Node, s.Plan.Specs)
		}
	}
	var selected []*schedule.Step
	for v, firstConsumer := range iterateSavedActivations(s) {
		consumers := v.Consumers[slices.Index(v.Consumers, firstConsumer):]
		if !slices.ContainsFunc(consumers, func(step *schedule.Step) bool {
			return compressions[step] == nil || 2*compressions[step].Spec.Bytes() > v.ArenaBytes
		}) {
			selected = append(selected, consumers...)
		}
	}
	successors := map[*schedule.Step][]*schedule.Step{}
	for _, backward := range selected {
		if n := backward.Node.Forward(); n != nil { // nil if the step is listed twice and already rewritten
			forward, c := s.LookupStep(n), compressions[backward]
			successors[forward] = append(successors[forward], applyCompression(s, forward, backward, c))
			log.RecordApplied(forward.Node, "keeps only %s for its gradient: %s", c.Description, diag.Bytes(c.Spec.Bytes()))
		}
	}
	s.InsertAfter(successors, nil)
}

// applyCompression returns the step that computes c, and rewrites backward to read its output.
func applyCompression(s *schedule.Schedule, forward, backward *schedule.Step, c *graph.CompressedActivation) *schedule.Step {
	n := forward.Node
	compressNode := s.NewBuilder(n, n.Name+"_digest").Apply(c.Op, c.Attrs, c.Inputs...).Node
	compress := s.NewStep(compressNode, forward.Planned.Layout, sliceutil.Map(c.Inputs, s.LookupValue), c.Spec)
	in := []*schedule.Value{backward.In[0], compress.Out[0]}
	gradientNode := s.NewBuilder(n, backward.Node.Name).Apply(c.GradientOp, c.Attrs, in[0].GraphValue(), in[1].GraphValue()).Node
	backward.ReplaceComputation(s.NewStep(gradientNode, backward.Planned.Layout, in, plan.SpecsOf(backward.Planned.Out)...))
	return compress
}
