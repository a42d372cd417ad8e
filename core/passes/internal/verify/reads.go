package verify

import (
	"fmt"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/plan"
)

// CheckLiveRangeReads checks that no value is overwritten in its live range before its last read.
func CheckLiveRangeReads(p *plan.Plan) error {
	return checkReads(p, func(v *plan.Value) any { return v.LiveRange })
}

// CheckBufferReads checks that no value is overwritten in its buffer before its last read.
func CheckBufferReads(p *plan.Plan) error {
	return checkReads(p, func(v *plan.Value) any { return v.LiveRange.Buffer })
}

// checkReads simulates the steps, tracking the value that each memory location holds.
func checkReads(p *plan.Plan, getLocation func(v *plan.Value) any) error {
	contents := map[any]*plan.Value{}
	roots := map[*plan.Value]*plan.Value{} // maps the output of an identity to the value whose bytes it shares
	checkRead := func(v *plan.Value, consumerName string) error {
		if v.Allocation == plan.InArena && contents[getLocation(v)] != roots[v] {
			return fmt.Errorf("%s is overwritten by %s before %s reads it", v.Name(), contents[getLocation(v)].Name(), consumerName)
		}
		return nil
	}
	for _, step := range p.Steps {
		for i, v := range step.In {
			// Add-to has already accumulated a skipped addition's second input into its first.
			if !step.Node.UsesOnlySpec(i) && (!step.Skipped || i > 0) {
				if err := checkRead(v, step.Node.Name); err != nil {
					return err
				}
			}
		}
		for _, v := range step.Out {
			if v.Allocation != plan.InArena {
				continue
			}
			if v.Request == graph.Add {
				if step.Skipped {
					return fmt.Errorf("%s has request add, but %v is skipped", v.Name(), step.Node)
				}
				if err := checkRead(v.Consumers[0].In[0], step.Node.Name); err != nil {
					return err
				}
			}
			identityInput, err := checkOverwrite(step, v, getLocation)
			if err != nil {
				return err
			}
			if roots[v] = v; identityInput != nil {
				roots[v] = roots[identityInput]
			}
			contents[getLocation(v)] = roots[v]
		}
	}
	for _, v := range p.Results {
		if err := checkRead(v, "the caller"); err != nil {
			return err
		}
	}
	return nil
}

// checkOverwrite fails if out shares a location with an input and no alias permits that. If out is an identity of
// that input, it returns the input.
func checkOverwrite(step *plan.Step, out *plan.Value, getLocation func(v *plan.Value) any) (*plan.Value, error) {
	if out.Request == graph.Add || step.Skipped {
		return nil, nil // CheckOperandOverlap covers Add, and a skipped step writes nothing
	}
	var overlapped *plan.Value
	for i, in := range step.In {
		if in.Allocation != plan.InArena || step.Node.UsesOnlySpec(i) || getLocation(in) != getLocation(out) {
			continue
		}
		overlapped = in
		for _, alias := range step.Node.Aliases() {
			if alias.In == i && alias.Out == out.Index && out.Request == graph.InPlace {
				if alias.Identity && in.Spec.DType == out.Spec.DType {
					return in, nil
				}
				return nil, nil
			}
		}
	}
	if overlapped != nil {
		return nil, fmt.Errorf("%s shares memory with its input %s", out.Name(), overlapped.Name())
	}
	return nil, nil
}
