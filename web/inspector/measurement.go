package inspector

import (
	"context"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/web/inspector/internal/action"
	"github.com/glassnet/glassnet/web/inspector/internal/measure"
)

type (
	// MeasureResult is the outcome of a MeasureTask.
	MeasureResult = measure.Result
	// Timing is one engine's time for a plan. Sessions exchange it as JSON.
	Timing = measure.Timing
)

// TimePlan measures p as the Profile tab does, on any goroutine.
func TimePlan(ctx context.Context, r *executor.Runtime, p *plan.Plan) (*Timing, error) {
	return measure.TimePlan(ctx, r, p)
}

// startMeasurement returns a MeasureTask, or nil if one is already running.
func (in *Inspector) startMeasurement(withPinned bool) (Request, error) {
	switch {
	case !in.current.IsComplete:
		return nil, action.Errorf("cannot run an incomplete plan")
	case withPinned && in.comparison.Pinned == nil:
		return nil, action.Errorf("no plan is pinned")
	case in.isMeasuring:
		return nil, nil
	}
	in.isMeasuring, in.current.MeasurementRequested = true, true
	task := measure.Task{Current: in.current}
	if withPinned {
		task.Pinned = in.comparison.Pinned
	}
	return MeasureTask{task}, nil
}

// ApplyMeasurement shows the result of a MeasureTask. If the plan has been replaced, the result stays with the old plan.
func (in *Inspector) ApplyMeasurement(r MeasureResult) {
	in.isMeasuring = false
	in.epoch++
	if in.engines != nil && in.engines.Local == nil {
		if r.Err != nil {
			in.engines = nil
		} else {
			in.engines.Local = measure.NewTiming(r.Current)
		}
	}
	if r.Err != nil {
		in.ShowError(r.Err)
		return
	}
	if r.Task.Pinned != nil {
		r.Task.Pinned.SetMeasurement(r.Pinned)
	}
	r.Task.Current.SetMeasurement(r.Current)
	if in.current.HasSamePlan(r.Task.Current) {
		in.current.SetMeasurement(r.Current)
		if r.Task.Pinned != nil && r.Task.Pinned == in.comparison.Pinned {
			in.comparison.Differences = r.Differences
		}
	}
}

func (in *Inspector) startEngineComparison() (Request, error) {
	request, err := in.startMeasurement(false)
	if request == nil {
		return nil, err
	}
	in.engines = &measure.EngineComparison{Network: in.current}
	return CompareEngines{request.(MeasureTask)}, nil
}

// AwaitsPeerTiming reports whether an engine comparison has this engine's timing, and lacks the peer's.
func (in *Inspector) AwaitsPeerTiming() bool { return in.engines.AwaitsPeer() }

// ShowPeerTiming ends an engine comparison with the peer's timing or error. If both are nil, it cancels the comparison.
func (in *Inspector) ShowPeerTiming(timing *Timing, err error) {
	if !in.AwaitsPeerTiming() {
		return
	}
	if timing != nil && timing.FLOPs != in.engines.Local.FLOPs {
		err = diag.New("bad-trial", "the cells built a different network on the other engine").WithHint("run all cells, and try again")
	}
	if err != nil {
		in.ShowError(err)
	}
	if in.engines.Peer = timing; timing == nil || err != nil {
		in.engines = nil
	}
	in.epoch++
}
