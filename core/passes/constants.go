package passes

import (
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/passes/internal/report"
	"github.com/glassnet/glassnet/core/plan"
)

var weightInputNames = []string{"weight", "bias", "gamma", "beta", "moving_mean", "moving_var", "parameters"}

// findWeightNodes returns the weights that are not trained, and the operators that depend only on them. A wrong
// classification costs only time or memory, since the executor detects every write.
func findWeightNodes(source *graph.Graph, t typedGraph, gradArguments []*graph.Node) map[graph.NodeID]bool {
	weights := map[graph.NodeID]bool{}
	// The source graph is scanned too, since a fused operator's input names may not identify its weights.
	for _, n := range slices.Concat(source.Nodes, t.graph.Nodes) {
		if n.IsVariable() && !weights[n.ID] {
			weights[n.ID] = n.Attrs[graph.WeightKey] != ""
		}
		for i, name := range n.InputNames() {
			if input := n.Inputs[i].Node; input.IsVariable() && slices.Contains(weightInputNames, name) {
				weights[input.ID] = true
			}
		}
	}
	for _, n := range gradArguments {
		weights[n.ID] = false
	}
	for _, n := range t.graph.Nodes {
		if !n.IsVariable() {
			weights[n.ID] = isDerivedFromWeights(n, t.specs, weights)
		}
	}
	return weights
}

// isDerivedFromWeights also requires the outputs not to be much larger than the inputs, since retaining those would
// cost much memory and save little time.
func isDerivedFromWeights(n *graph.Node, specs graph.Specs, weights map[graph.NodeID]bool) bool {
	const baseAllowance, maxGrowthFactor = 64 << 10, 4
	allowedBytes := baseAllowance
	for i, v := range n.Inputs {
		if n.UsesOnlySpec(i) {
			continue
		}
		if !weights[v.Node.ID] {
			return false
		}
		allowedBytes += maxGrowthFactor * specs.Of(v).Bytes()
	}
	for _, spec := range specs.Outputs(n) {
		allowedBytes -= spec.Bytes()
	}
	return allowedBytes >= 0 && isPure(n) && !n.Op.Dynamic
}

// hoistConstants marks the steps of weightNodes as hoisted, and moves their outputs out of the arena.
func hoistConstants(forwardSteps []*plan.Step, weightNodes map[graph.NodeID]bool, log *report.Recorder) {
	persistentBytes := 0
	for _, step := range forwardSteps {
		if !step.Runs() || !weightNodes[step.Node.ID] {
			continue
		}
		if conflict := findHoistConflict(step); conflict != "" {
			log.RecordRejected(step.Node, "depends only on weights, but is not hoisted: %s", conflict)
			continue
		}
		step.Hoisted = true
		for _, v := range step.Out {
			if v.Allocation == plan.InArena {
				v.Allocation, persistentBytes = plan.Persistent, persistentBytes+v.Spec.Bytes()
			}
		}
		log.RecordApplied(step.Node, "depends only on weights, so it runs only when one has been written")
	}
	log.SetSummary("%s hoisted, keeping %s", diag.FormatCount(log.AppliedCount(), "operator"), diag.Bytes(persistentBytes))
}

// findHoistConflict returns the reason why step cannot be hoisted, or "".
func findHoistConflict(step *plan.Step) string {
	for i, v := range step.In {
		if !step.Node.UsesOnlySpec(i) && !v.PersistsBetweenRuns() {
			return v.Name() + " does not persist between runs"
		}
	}
	for _, v := range step.Out {
		if v.OutputUseCount > 0 {
			return "the caller may overwrite " + v.Name()
		}
		if v.Allocation == plan.Dynamic {
			return v.Name() + " is sparse"
		}
	}
	return ""
}
