package executor

import (
	"context"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/plan"
)

// needsUnfused reports whether the plan is invalid for this run. If so, it binds e.unfused on the same arrays and under
// the same budget.
func (e *Executor) needsUnfused(train bool) (needed bool, err error) {
	monitored := e.monitor != nil
	if canRun(e.plan, train, monitored) {
		return false, nil
	}
	if e.unfused != nil && canRun(e.unfused.plan, train, monitored) {
		return true, nil
	}
	settings, binding := e.plan.Settings, Binding{Options: e.plan.Options, Arrays: e.arrays, GradArrays: e.grads}
	binding.Settings, binding.TrainMode = &settings, true
	reason := "training mode needs a second plan, without the fusions and batch slices that are valid only for inference"
	if monitored {
		settings.Fuse, settings.CSE, settings.Slicing = false, false, false
		reason = "a monitor needs a second plan, without fusion and batch slicing"
	}
	unfused, err := e.runtime.Bind(e.plan.Source, binding)
	if err != nil {
		return false, diag.From("bind-failed", err).WithNote("%s", reason)
	}
	e.unfused = unfused
	return true, nil
}

// canRun returns false in training mode for an inference-only plan, and with a monitor if some value is never fully
// materialized.
func canRun(graphPlan *plan.Plan, train, monitored bool) bool {
	if train && graphPlan.InferenceOnly {
		return false
	}
	return !monitored || !graphPlan.Fused && len(graphPlan.MicroBatchLoops) == 0
}

func (e *Executor) forwardUnfused(ctx context.Context, train bool) error {
	e.unfused.monitor = e.monitor
	if err := e.unfused.Forward(ctx, train); err != nil || e.plan.Next != nil {
		return err
	}
	e.arena.owner = nil
	for i, result := range e.results {
		computed := e.unfused.results[i]
		if !result.Shape().Equal(computed.Shape()) { // the shape is data-dependent
			result.Resize(computed.Shape())
		}
		if err := ndarray.Copy(result, computed); err != nil {
			return err
		}
	}
	return nil
}
