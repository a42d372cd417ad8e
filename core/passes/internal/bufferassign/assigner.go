// Package bufferassign maps the values of a fully scheduled plan to arena addresses. It groups values into live
// ranges (inplace, addto), assigns live ranges to buffers (sharing), and assigns offsets to buffers (placement).
// It does not add, remove or reorder steps.
package bufferassign

import (
	"slices"

	"github.com/glassnet/glassnet/core/plan"
)

// Assigner holds the live ranges between the inplace, sharing and addto passes, which must run in that order.
type Assigner struct {
	plan       *plan.Plan
	liveRanges []*plan.LiveRange
	// unsplitValues holds the values that every iteration of a micro-batch loop uses in full, and unsplitRanges the
	// live ranges that contain one.
	unsplitValues map[*plan.Value]bool
	unsplitRanges map[*plan.LiveRange]bool
}

// NewAssigner returns an Assigner for p, whose steps and micro-batch loops must be final.
func NewAssigner(p *plan.Plan) *Assigner {
	a := &Assigner{plan: p, unsplitValues: map[*plan.Value]bool{}, unsplitRanges: map[*plan.LiveRange]bool{}}
	for _, step := range p.Steps {
		if step.BatchSplit == nil {
			continue
		}
		for i, isSplit := range slices.Concat(step.BatchSplit.In, step.BatchSplit.Out) {
			if !isSplit {
				a.unsplitValues[step.Operand(i)] = true
			}
		}
	}
	return a
}

// getLastValue returns the most recent value of a live range.
func getLastValue(r *plan.LiveRange) *plan.Value { return r.Values[len(r.Values)-1] }
