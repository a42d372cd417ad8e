// Package measure binds plans to seeded arrays, times them and compares their results.
// It never touches the notebook's arrays, and may run on any goroutine.
package measure

import (
	"context"
	"runtime"
	"time"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/core/workload"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
)

// Profiling stops at whichever limit it reaches first.
const (
	maxRuns   = 51
	timeLimit = 200 * time.Millisecond
)

// Task times Current. If Pinned is not nil, it also times Pinned and compares their results.
type Task struct{ Current, Pinned *model.Network }

// Result is the outcome of a Task. Pinned and Differences are set only if Task.Pinned is.
type Result struct {
	Task            Task
	Current, Pinned *model.Measurement
	Differences     []Difference
	Err             error
}

// Run executes the task.
func (t Task) Run(ctx context.Context, r *executor.Runtime) (result Result) {
	defer diag.Recover(&result.Err)
	result.Task = t
	var currentArrays, pinnedArrays []ndarray.NamedArray
	result.Current, currentArrays, result.Err = measurePlan(ctx, r, t.Current.Plan, t.Pinned != nil)
	if result.Err != nil || t.Pinned == nil {
		return result
	}
	result.Pinned, pinnedArrays, result.Err = measurePlan(ctx, r, t.Pinned.Plan, true)
	result.Differences = compareResults(t.Current.Plan, pinnedArrays, currentArrays)
	return result
}

// measurePlan profiles p. If copyResults is set, it also returns copies of the first step's results.
func measurePlan(
	ctx context.Context, r *executor.Runtime, p *plan.Plan, copyResults bool,
) (*model.Measurement, []ndarray.NamedArray, error) {
	initialHeap := readHeapBytes()
	job, err := workload.BindSeeded(r, p)
	if err != nil {
		return nil, nil, err
	}
	if err := job.Step(ctx); err != nil {
		return nil, nil, err
	}
	heapGrowth := max(readHeapBytes()-initialHeap, 0)
	var results []ndarray.NamedArray
	if copyResults {
		for _, result := range job.Results() {
			results = append(results, ndarray.NamedArray{Name: result.Name, Array: result.Array.Clone()})
		}
	}
	profile, err := job.ProfileSteps(ctx, timeLimit, maxRuns)
	if err != nil {
		return nil, nil, err
	}
	return model.NewMeasurement(profile, len(p.Steps), heapGrowth), results, nil
}

func readHeapBytes() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the contents of a sync.Pool survive one collection
	runtime.ReadMemStats(&stats)
	return int(stats.HeapAlloc)
}
