package schedule

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/passes/internal/bufferassign"
)

// Occupancy predicts the arena's live bytes at each step.
type Occupancy struct {
	// LiveIn is the bytes that are live on entry to a step. Live adds the step's outputs and temp space.
	LiveIn, Live []int
}

// Peak returns the maximum of Live, or 0 if there are no steps.
func (o Occupancy) Peak() int {
	if len(o.Live) == 0 {
		return 0
	}
	return slices.Max(o.Live)
}

// ComputeOccupancy returns the occupancy of the current steps.
func (s *Schedule) ComputeOccupancy() Occupancy {
	stepCount := len(s.Steps)
	o := Occupancy{LiveIn: make([]int, stepCount+2), Live: make([]int, stepCount)}
	for i, step := range s.Steps { // LiveIn holds deltas beyond index i
		o.Live[i] = o.LiveIn[i] + step.TempBytes - s.PredictInPlaceBytes(step)
		for _, v := range step.Out {
			if v.ArenaBytes > 0 && v.IsUsed() {
				o.LiveIn[i+1] += v.ArenaBytes
				o.LiveIn[s.FindLastUse(v)+1] -= v.ArenaBytes
				o.Live[i] += v.ArenaBytes
			}
		}
		o.LiveIn[i+1] += o.LiveIn[i]
	}
	return o
}

// PredictInPlaceBytes returns the size of the outputs of step that the inplace pass is expected to write over inputs.
func (s *Schedule) PredictInPlaceBytes(step *Step) (bytes int) {
	if len(step.Aliases) == 0 {
		return 0
	}
	bufferassign.MatchAliases(step.Aliases, len(step.In), len(step.Out), func(alias graph.Alias) bool {
		in, out := step.In[alias.In], step.Out[alias.Out]
		isInPlace := in.ArenaBytes == out.ArenaBytes && out.IsUsed() && s.FindLastUse(in) == step.Index
		if isInPlace {
			bytes += in.ArenaBytes
		}
		return isInPlace
	})
	return bytes
}
