package executor

import (
	"context"
	"slices"
	"time"

	"github.com/glassnet/glassnet/core/plan"
)

// Profile is the timeline of one step of an executor.
type Profile struct {
	Plan *plan.Plan
	// Spans has one entry for each operator that ran, in the plan's order.
	Spans    []Span
	Duration time.Duration
	// Threads is how many engine threads ran operators. A large kernel also splits its own work among all cores.
	Threads int
}

// Span is one operator's run, or the sum of its runs on all micro-batches.
type Span struct {
	Step *plan.Step
	// Segment is an index into Plan.Segments.
	Segment, Thread int
	// Start is relative to the beginning of the step.
	Start, Duration time.Duration
}

// profileRecorder collects a profile. Each step has its own span, so only busy needs the engine's lock.
type profileRecorder struct {
	start time.Time
	spans []Span // by step
	busy  []bool // by thread
}

// Profile runs one step, forward and, if there are gradients, backward, and times each operator.
// The step has its usual side effects. Operators of later stages are not listed.
func (e *Executor) Profile(ctx context.Context, train bool) (*Profile, error) {
	if needed, err := e.needsUnfused(train); err != nil {
		return nil, err
	} else if needed {
		return e.unfused.Profile(ctx, train)
	}
	r := &profileRecorder{start: time.Now(), spans: make([]Span, len(e.plan.Steps)), busy: []bool{false}}
	e.recorder = r
	defer func() { e.recorder = nil }()
	err := e.Forward(ctx, train)
	if err == nil && e.plan.ComputesGradients() {
		err = e.Backward(ctx)
	}
	if err != nil {
		return nil, err
	}
	r.alignMicroBatchSpans(e.plan)
	profile := &Profile{Plan: e.plan, Duration: time.Since(r.start), Threads: len(r.busy)}
	for i, segment := range e.plan.Segments {
		for _, span := range r.spans[segment.From:segment.To] {
			if span.Step != nil {
				span.Segment = i
				profile.Spans = append(profile.Spans, span)
			}
		}
	}
	return profile, nil
}

// alignMicroBatchSpans makes the spans of each micro-batch loop consecutive, since their real runs interleave.
func (r *profileRecorder) alignMicroBatchSpans(graphPlan *plan.Plan) {
	for _, loop := range graphPlan.MicroBatchLoops {
		var before *Span
		for i := loop.From; i < loop.To; i++ {
			if span := &r.spans[i]; span.Step != nil {
				if before != nil {
					span.Start = before.Start + before.Duration
				}
				before = span
			}
		}
	}
}

// acquireThread returns the lowest thread index that is not running a segment, and marks it busy.
func (r *profileRecorder) acquireThread() int {
	thread := slices.Index(r.busy, false)
	if thread < 0 {
		thread, r.busy = len(r.busy), append(r.busy, false)
	}
	r.busy[thread] = true
	return thread
}

func (r *profileRecorder) add(step *plan.Step, thread int, start time.Time) {
	if span := &r.spans[step.Index]; span.Step != nil && step.BatchSplit != nil {
		span.Duration += time.Since(start)
		return
	}
	r.spans[step.Index] = Span{Step: step, Thread: thread, Start: start.Sub(r.start), Duration: time.Since(start)}
}
