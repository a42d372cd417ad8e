package schedule

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes/internal/bufferassign"
	"github.com/glassnet/glassnet/core/passes/internal/resources"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/intmath"
)

// The unit of cost is the time to move one byte to or from memory. The rates are constants, so that a graph gets the
// same plan on every machine.
const (
	flopsPerCostUnit = 10
	kernelCallCost   = 10_000
)

// Estimate predicts a step's time and memory before its kernel is compiled.
type Estimate struct {
	Cost int
	// IsComputeBound means that the step's arithmetic is significant beside its memory traffic.
	IsComputeBound bool
	// Aliases is nil if the inplace pass is disabled.
	Aliases []graph.Alias
	// TempBytes is 0 unless EstimateTempSpace has run.
	TempBytes int
	// IsView means that the output is expected to alias memory outside the arena.
	IsView bool
	SplitEstimate
}

// SplitEstimate describes how a step could run on micro-batches.
type SplitEstimate struct {
	// BatchSplit is nil if the step cannot be split, or would not benefit.
	BatchSplit *graph.BatchSplit
	// BatchSize is the GCD of the split operands' first axes, so a multiple of every valid iteration count.
	BatchSize int
	// IterationCost is the cost of each additional iteration.
	IterationCost int
	// AccumulatorBytes is the size of the temporary through which later iterations add to sums over the batch.
	AccumulatorBytes int
}

// estimateStep sets the Estimate of step and the ArenaBytes of its outputs.
func (s *Schedule) estimateStep(step *Step) {
	p, planned, out := s.Plan, step.Planned, step.Out[0]
	for _, v := range step.Out {
		if kind := v.Planned.Allocation; kind == plan.InArena || kind == plan.Unallocated {
			v.ArenaBytes = ndarray.Align(v.Planned.Spec.Bytes())
		}
	}
	if !planned.Runs() || planned.Hoisted {
		return
	}
	if p.Settings.InPlace {
		step.Aliases = step.Node.Aliases()
	}
	if len(step.Aliases) > 0 && bufferassign.IsIdentity(planned) {
		in := step.In[0]
		if (in.Planned.PersistsBetweenRuns() || in.Producer.IsView) &&
			bufferassign.IsViewCandidate(planned, p.HeadGrads) && out.ArenaBytes > 0 {
			step.IsView, out.ArenaBytes = true, 0
			return
		}
	} else {
		const maxMemoryBoundFLOPs = 10 // for each output element
		flops := resources.CountFLOPs(p.Specs, planned)
		step.Cost = kernelCallCost + sumBytesMoved(planned) + flops/flopsPerCostUnit
		step.IsComputeBound = flops > maxMemoryBoundFLOPs*out.Planned.Spec.Shape.Size()
	}
	step.SplitEstimate = estimateSplit(p, planned)
}

func sumBytesMoved(step *plan.Step) (bytes int) {
	for i, v := range step.In {
		if !step.Node.UsesOnlySpec(i) {
			bytes += plan.DenseBytes(v.Spec)
		}
	}
	for _, v := range step.Out {
		if v.Allocation != plan.Unallocated {
			bytes += plan.DenseBytes(v.Spec)
		}
	}
	return bytes
}

func estimateSplit(p *plan.Plan, step *plan.Step) SplitEstimate {
	e := SplitEstimate{BatchSplit: p.Specs.BatchSplitOf(step.Node, p.ComputesGradients() || p.Options.TrainMode)}
	if e.BatchSplit == nil || step.Dispatch != graph.DenseDispatch {
		return SplitEstimate{}
	}
	splitBytes, weightBytes := 0, 0
	for i, isSplit := range slices.Concat(e.BatchSplit.In, e.BatchSplit.Out) {
		v := step.Operand(i)
		switch bytes := v.Spec.Bytes(); {
		case isSplit && (len(v.Spec.Shape) == 0 || bytes == 0):
			return SplitEstimate{}
		case isSplit:
			e.BatchSize, splitBytes = intmath.GCD(e.BatchSize, v.Spec.Shape[0]), splitBytes+bytes
		case i < len(step.In):
			weightBytes += bytes
		case v.Allocation != plan.Unallocated:
			e.AccumulatorBytes += ndarray.Align(bytes)
		}
	}
	if small := p.Settings.Small; small > 0 && weightBytes > max(splitBytes, small/2) || e.BatchSize < 2 {
		return SplitEstimate{}
	}
	e.IterationCost = kernelCallCost + weightBytes + 3*e.AccumulatorBytes
	if p.ComputesGradients() {
		e.IterationCost += 2 * weightBytes // trainable weights are packed again in every iteration
	}
	return e
}

// EstimateTempSpace compiles each step to set its TempBytes. The schedule must have no uncommitted changes.
func (s *Schedule) EstimateTempSpace() error {
	for _, step := range s.Steps {
		if step.Planned.Runs() {
			compiled, err := resources.Compile(&s.Plan.Options, resources.NewCompileRequest(s.Plan, step.Planned))
			if err != nil {
				return err
			}
			step.TempBytes = compiled.TempBytes
		}
	}
	return nil
}

// SumCost returns the total cost of the steps, without the overhead of micro-batching.
func (s *Schedule) SumCost() (cost int) {
	for _, step := range s.Steps {
		cost += step.Cost
	}
	return cost
}
