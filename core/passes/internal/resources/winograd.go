package resources

import (
	"cmp"
	"slices"

	"github.com/glassnet/glassnet/core/passes/internal/report"
	"github.com/glassnet/glassnet/core/plan"
)

// largeModelBytes is the model size from which the packed weights may not exceed the variables' size.
const largeModelBytes = 400 << 20

// selectStepsWithoutWinograd returns the steps that must not use Winograd's larger packed weights, so that a large
// model occupies at most twice its size. Steps with the most growth come first: they have the smallest images, and
// therefore the smallest speedup.
func selectStepsWithoutWinograd(p *plan.Plan, log *report.Recorder) (map[*plan.Step]bool, error) {
	remainingBytes := p.SumVariableBytes()
	if remainingBytes < largeModelBytes || p.ComputesGradients() || !p.Settings.Winograd {
		return nil, nil
	}
	var candidates []*plan.Step
	growthBytes := map[*plan.Step]int{}
	for _, step := range p.Steps {
		if !step.Runs() {
			continue
		}
		defaultBytes, err := measurePackedBytes(p, step, false)
		if err != nil {
			return nil, err
		}
		directBytes, err := measurePackedBytes(p, step, true)
		if err != nil {
			return nil, err
		}
		if remainingBytes -= defaultBytes; defaultBytes > directBytes {
			candidates, growthBytes[step] = append(candidates, step), defaultBytes-directBytes
		}
	}
	slices.SortStableFunc(candidates, func(a, b *plan.Step) int { return cmp.Compare(growthBytes[b], growthBytes[a]) })
	selected := map[*plan.Step]bool{}
	for _, step := range candidates {
		if remainingBytes < 0 {
			selected[step], remainingBytes = true, remainingBytes+growthBytes[step]
			log.RecordRejected(step.Node, "does not use Winograd's algorithm: the packed weights would exceed the size of the model")
		}
	}
	return selected, nil
}

func measurePackedBytes(p *plan.Plan, step *plan.Step, disableWinograd bool) (int, error) {
	request := NewCompileRequest(p, step)
	request.DisableWinograd = disableWinograd
	compiled, err := Compile(&p.Options, request)
	if err != nil || compiled.PersistentPacking == nil {
		return 0, err
	}
	return compiled.PersistentPacking.Bytes, nil
}
