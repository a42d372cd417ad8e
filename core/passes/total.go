package passes

import (
	"fmt"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/plan"
)

// computeTotals sets p.FLOPs, and the fields of p.Bytes that count memory outside the arena.
func computeTotals(p *plan.Plan, gradArguments []*graph.Node) (err error) {
	b, countedPackings := &p.Bytes, map[string]bool{}
	for _, step := range p.Steps {
		if !step.Hoisted {
			p.FLOPs += step.FLOPs
		}
		for _, v := range step.Out {
			if v.Allocation == plan.InGradient || slices.Contains(p.HeadGrads, v) {
				b.Gradients += plan.DenseBytes(v.Spec)
			} else if v.Allocation == plan.Persistent {
				b.Packed += v.Spec.Bytes()
			}
		}
		if compiled := step.Compiled; compiled != nil && compiled.PersistentPacking != nil {
			key := compiled.Key // steps with the same primitive and the same weights share one packed copy
			for _, i := range compiled.PersistentPacking.Inputs {
				key = fmt.Sprintf("%s %p", key, step.In[i])
			}
			if !countedPackings[key] {
				countedPackings[key] = true
				b.Packed += compiled.PersistentPacking.Bytes
			}
		}
	}
	b.Variables = p.SumVariableBytes()
	for _, n := range p.Graph.Nodes {
		if n.IsConstant() {
			b.Variables += n.Contents.StoredBytes()
		}
	}
	if p.Options.Optimizer != "" {
		b.Optimizer, err = sumOptimizerBytes(p.Options.Optimizer, p.Specs, gradArguments)
	}
	b.Total = b.Arena + b.Variables + b.Packed + b.Gradients + b.Optimizer
	return err
}

// sumOptimizerBytes counts a float16 weight as mixed-precision training stores it: a float32 copy, and float32 state.
func sumOptimizerBytes(optimizer string, specs graph.Specs, gradArguments []*graph.Node) (bytes int, err error) {
	stateCount, found := plan.LookupOptimizerStateCount(optimizer)
	if !found {
		return 0, diag.New("bad-setting", "unknown optimizer %q", optimizer).Suggest(optimizer, plan.Optimizers())
	}
	if len(gradArguments) == 0 {
		return 0, diag.New("bad-setting", "the optimizer %s has nothing to update: no argument gets a gradient", optimizer).
			WithHint("inputs, frozen constants and integer weights get none by default; request one by name")
	}
	for _, n := range gradArguments {
		if spec := specs.Of(n.Out(0)); spec.DType == ndarray.Float16 {
			bytes += (stateCount + 1) * spec.Shape.Size() * ndarray.Float32.Size()
		} else {
			bytes += stateCount * plan.DenseBytes(*spec)
		}
	}
	return bytes, nil
}
