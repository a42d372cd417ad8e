package verify

import (
	"fmt"
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/plan"
)

// CheckAllocations checks that arena values are dense with valid specs, and that every used value is stored.
func CheckAllocations(p *plan.Plan) error {
	for _, step := range p.Steps {
		for _, v := range step.Out {
			if v.Allocation == plan.InArena && (v.Spec.Check() != nil || v.Spec.Storage != ndarray.Dense) {
				return fmt.Errorf("%s is in the arena, but its spec is %v", v.Name(), v.Spec)
			}
			if v.UseCount() > 0 && (v.Allocation == plan.Unallocated || v.Request == graph.Null) {
				return fmt.Errorf("%s has consumers, but is not stored", v.Name())
			}
		}
	}
	return nil
}

// CheckPersistentInputs checks that hoisted steps and views read only values that persist between runs.
func CheckPersistentInputs(p *plan.Plan) error {
	for _, step := range p.Steps {
		for i, v := range step.In {
			isViewed := i == 0 && step.Out[0].Allocation == plan.Aliased
			if (isViewed || step.Hoisted && !step.Node.UsesOnlySpec(i)) && !v.PersistsBetweenRuns() {
				return fmt.Errorf("%v depends on %s, which does not persist between runs", step.Node, v.Name())
			}
		}
	}
	return nil
}

// CheckMicroBatches checks that a step in a loop reads only the rows that the current iteration has computed.
func CheckMicroBatches(p *plan.Plan) error {
	for _, step := range p.Steps {
		loop := step.MicroBatchLoop
		if loop == nil {
			continue
		}
		for i, v := range step.In {
			producer, isSplit := v.Producer, step.BatchSplit != nil && step.BatchSplit.In[i]
			if producer.MicroBatchLoop == loop && producer.BatchSplit != nil && !step.Node.UsesOnlySpec(i) &&
				(!isSplit || !producer.BatchSplit.Out[v.Index]) {
				return fmt.Errorf("%v reads all of %s, which is computed in micro-batches", step.Node, v.Name())
			}
			if isSplit && v.Spec.Shape[0]%loop.Iterations != 0 {
				return fmt.Errorf("the batch of %s (%d) is not a multiple of %d iterations", v.Name(), v.Spec.Shape[0], loop.Iterations)
			}
		}
	}
	return nil
}

// CheckTempSpace checks that every step that uses temp space holds the resource and fits the workspace.
func CheckTempSpace(p *plan.Plan) error {
	for _, step := range p.Steps {
		if bytes := step.TempBytes(); bytes > 0 && (bytes > p.Bytes.Workspace || !slices.Contains(step.Resources, graph.TempSpace)) {
			return fmt.Errorf("%v uses %d bytes of temp space that are not reserved", step.Node, bytes)
		}
	}
	return nil
}

// CheckSegments checks that the segments are disjoint, cover every running step, and stay within one pass.
func CheckSegments(p *plan.Plan) error {
	previousEnd, sentinel := 0, plan.Segment{From: len(p.Steps), To: len(p.Steps)}
	for _, segment := range append(slices.Clip(p.Segments), sentinel) {
		if segment.From < previousEnd || segment.From < p.ForwardSteps && segment.To > p.ForwardSteps {
			return fmt.Errorf("segment %v overlaps another segment, or spans the forward and backward passes", segment)
		}
		if i := slices.IndexFunc(p.Steps[previousEnd:segment.From], (*plan.Step).Runs); i >= 0 {
			return fmt.Errorf("%v is in no segment", p.Steps[previousEnd+i].Node)
		}
		previousEnd = segment.To
	}
	return nil
}
