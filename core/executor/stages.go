package executor

import (
	"bytes"
	"context"
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/plan"
)

// runNextStage runs the next stage on this stage's results, and rebinds it first if their shapes changed.
func (e *Executor) runNextStage(ctx context.Context, train bool) error {
	stage := e.plan.Next
	changed := e.nextStage == nil || slices.ContainsFunc(e.nextStage.plan.Variables, func(v plan.Variable) bool {
		return !v.Spec.Shape.Equal(e.nextStage.arrays[v.Name].Shape())
	})
	if changed {
		binding := Binding{Arrays: map[string]*ndarray.Array{}, Options: plan.Options{
			Settings: &e.plan.Settings, Device: e.plan.Options.Device, TrainMode: e.plan.Options.TrainMode,
		}}
		for _, n := range stage.Graph.Variables() {
			binding.Arrays[n.Name] = e.arrays[n.Name]
		}
		for i, name := range stage.StageInputs {
			binding.Arrays[name] = e.results[i]
		}
		binding.Contents = binding.Arrays
		var err error
		if e.nextStage, err = e.runtime.Bind(stage.Graph, binding); err != nil {
			return err
		}
	}
	e.nextStage.monitor = e.monitor
	return e.nextStage.Forward(ctx, train)
}

// bindWeights binds each unbound weight to a copy of its Contents, and makes the weights readable during planning.
func (r *Runtime) bindWeights(g *graph.Graph, b Binding) (Binding, error) {
	b.Arrays, b.Contents = cloneMap(b.Arrays), cloneMap(b.Contents)
	for _, n := range g.Variables() {
		if n.Contents == nil {
			continue
		}
		if b.Arrays[n.Name] == nil {
			b.Arrays[n.Name] = n.Contents.Clone()
		}
		b.Contents[n.Name] = b.Arrays[n.Name]
		if err := r.Wait(b.Arrays[n.Name]); err != nil {
			return b, err
		}
	}
	return b, nil
}

// specialization is an array whose contents the plan depends on, with a snapshot of those contents.
type specialization struct {
	array    *ndarray.Array
	contents []byte
}

func (e *Executor) recordSpecializations() {
	for _, name := range e.plan.SpecializedInputs {
		e.specializations = append(e.specializations, specialization{e.arrays[name], bytes.Clone(e.arrays[name].Bytes())})
	}
}

// replanIfStale rebinds the executor on the same arrays if a specialized input has changed.
func (e *Executor) replanIfStale() error {
	if !slices.ContainsFunc(e.specializations, func(a specialization) bool { return !bytes.Equal(a.array.Bytes(), a.contents) }) {
		return nil
	}
	old := *e
	err := e.bind(old.plan.Source, Binding{Options: old.plan.Options, Arrays: old.arrays, GradArrays: old.grads})
	if err != nil {
		*e = old
	}
	e.placeholderLabels, e.monitor, e.recorder = old.placeholderLabels, old.monitor, old.recorder
	return err
}
