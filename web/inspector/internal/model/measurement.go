package model

import (
	"cmp"
	"slices"
	"time"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/workload"
)

// Measurement is the profile of a plan's step, and its memory use.
type Measurement struct {
	workload.StepProfile
	// HeapBytes is the heap growth from binding the plan and running one step.
	HeapBytes int
	durations []time.Duration // by step index
}

// NewMeasurement indexes a profile by step.
func NewMeasurement(profile workload.StepProfile, stepCount, heapBytes int) *Measurement {
	m := &Measurement{profile, heapBytes, make([]time.Duration, stepCount)}
	for _, span := range m.Spans {
		m.durations[span.Step.Index] = span.Duration
	}
	return m
}

// OperatorTotal is the sum over all steps that have the same title.
type OperatorTotal struct {
	Title            string
	FirstNode        *graph.Node
	NodeCount, FLOPs int
	Duration         time.Duration
}

// SumByOperator returns the totals, the slowest first.
func (m *Measurement) SumByOperator() []OperatorTotal {
	var totals []OperatorTotal
	indices := map[string]int{}
	for _, span := range m.Spans {
		title := FormatStepTitle(span.Step)
		if _, seen := indices[title]; !seen {
			indices[title], totals = len(totals), append(totals, OperatorTotal{Title: title, FirstNode: span.Step.Node})
		}
		total := &totals[indices[title]]
		total.NodeCount++
		total.FLOPs += span.Step.FLOPs
		total.Duration += span.Duration
	}
	slices.SortStableFunc(totals, func(a, b OperatorTotal) int { return cmp.Compare(b.Duration, a.Duration) })
	return totals
}

// SetMeasurement stores a copy of m whose spans refer to w's steps. m is nil, which is ignored, or is of an equal plan.
func (w *Network) SetMeasurement(m *Measurement) {
	if m == nil {
		return
	}
	clone, profile := *m, *m.Profile
	clone.Profile, profile.Plan, profile.Spans = &profile, w.Plan, slices.Clone(m.Spans)
	for i, span := range m.Spans {
		profile.Spans[i].Step = w.Plan.Steps[span.Step.Index]
	}
	w.Measurement = &clone
}

// NodeDuration returns the measured time of n, or 0.
func (w *Network) NodeDuration(n *graph.Node) time.Duration {
	if step := w.FindStep(n); step != nil && w.Measurement != nil {
		return w.Measurement.durations[step.Index]
	}
	return 0
}
