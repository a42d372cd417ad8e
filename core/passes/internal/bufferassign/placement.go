package bufferassign

import (
	"bytes"
	"cmp"
	"context"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes/internal/report"
	"github.com/glassnet/glassnet/core/placer"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/internal/intmath"
)

// The exact search gets one unit of effort, about a microsecond, for every bytesPerEffort that it could save.
const bytesPerEffort, minEffort, maxEffort = 8, 5_000, 500_000

// PlaceBuffers computes the bounds of each live range, and assigns offsets to the buffers and the temp space.
func PlaceBuffers(ctx context.Context, p *plan.Plan, log *report.Recorder) {
	computeBufferSizes(p)
	intervals, buffers := collectIntervals(p)
	p.Bytes.LowerBound = int(placer.ComputeLowerBound(intervals))
	if !p.Settings.PlacesByOffset() {
		placeContiguously(p)
		log.SetSummary("%s in %s, placed contiguously", diag.Bytes(p.Bytes.Intermediate), diag.FormatCount(len(p.Buffers), "buffer"))
		return
	}
	placement, algorithm := runPlacer(ctx, p, intervals)
	for i, buffer := range buffers {
		buffer.Offset = int(placement.Offsets[i])
	}
	linkPredecessors(buffers, intervals)
	for i, buffer := range p.Buffers {
		intervals[i].Size = int64(buffer.Bytes) // Intermediate excludes alignment, as it does for a pool
	}
	p.Bytes.Arena, p.Bytes.Intermediate = int(placement.Size), int(placer.ComputeLowerBound(intervals[:len(p.Buffers)]))
	for _, buffer := range p.Buffers {
		explainAddress(buffer, log)
	}
	log.SetSummary("%s and the temp space placed in %s, %.1f%% above the lower bound, by %s", diag.FormatCount(len(p.Buffers), "buffer"),
		diag.Bytes(p.Bytes.Arena), report.ComputePercentIncrease(p.Bytes.Arena, p.Bytes.LowerBound), algorithm)
}

// computeBufferSizes sizes and numbers the buffers, and removes those that add-to has emptied.
func computeBufferSizes(p *plan.Plan) {
	const granularity = 4 // MXNet's pool consists of float32 arrays
	var used []*plan.Buffer
	for _, buffer := range p.Buffers {
		buffer.LiveRanges = slices.DeleteFunc(buffer.LiveRanges, func(r *plan.LiveRange) bool { return len(r.Values) == 0 })
		if len(buffer.LiveRanges) == 0 {
			continue
		}
		for _, liveRange := range buffer.LiveRanges {
			computeBounds(liveRange, p.Steps)
			buffer.Bytes = max(buffer.Bytes, intmath.CeilDiv(liveRange.Bytes, granularity)*granularity)
		}
		buffer.ID, used = len(used), append(used, buffer)
	}
	p.Buffers = used
}

func computeBounds(r *plan.LiveRange, steps []*plan.Step) {
	r.First, r.PerMicroBatch = len(steps), true
	for _, v := range r.Values {
		r.Bytes, r.First, r.Last = max(r.Bytes, v.Spec.Bytes()), min(r.First, v.Producer.Index), max(r.Last, v.Producer.Index)
		if v.OutputUseCount > 0 {
			r.Last = len(steps)
		} else if count := len(v.Consumers); count > 0 {
			r.Last = max(r.Last, v.Consumers[count-1].Index)
		}
		r.PerMicroBatch = r.PerMicroBatch && v.Producer.BatchSplit != nil && v.Producer.BatchSplit.Out[v.Index]
	}
	firstLoop := steps[r.First].MicroBatchLoop
	var lastLoop *plan.MicroBatchLoop
	if r.Last < len(steps) {
		lastLoop = steps[r.Last].MicroBatchLoop
	}
	if r.PerMicroBatch = r.PerMicroBatch && firstLoop == lastLoop; r.PerMicroBatch {
		r.Bytes /= firstLoop.Iterations
		return
	}
	// The steps of a loop repeat, so a full-batch value that one of them uses is live throughout the loop.
	if firstLoop != nil {
		r.First = firstLoop.From
	}
	if lastLoop != nil {
		r.Last = lastLoop.To - 1
	}
}

// collectIntervals returns the placer's input, the live ranges and then each step's temp space, with the buffer of each.
func collectIntervals(p *plan.Plan) (intervals []placer.Buffer, buffers []*plan.Buffer) {
	addInterval := func(buffer *plan.Buffer, first, last, size int) {
		intervals = append(intervals, placer.Buffer{Lower: first, Upper: last + 1, Size: int64(ndarray.Align(size))})
		buffers = append(buffers, buffer)
	}
	for _, buffer := range p.Buffers {
		for _, r := range buffer.LiveRanges {
			addInterval(buffer, r.First, r.Last, r.Bytes)
		}
	}
	for _, step := range p.Steps {
		if size := step.TempBytes(); size > 0 {
			step.Temp = &plan.Buffer{ID: -1, Bytes: size}
			addInterval(step.Temp, step.Index, step.Index, size)
		}
	}
	return intervals, buffers
}

// placeContiguously lays out the buffers in order, followed by one temp space that all steps share.
func placeContiguously(p *plan.Plan) {
	offset := 0
	for _, buffer := range p.Buffers {
		buffer.Offset, offset = offset, offset+ndarray.Align(buffer.Bytes)
		p.Bytes.Intermediate += buffer.Bytes
	}
	temp := &plan.Buffer{ID: -1, Offset: offset, Bytes: p.Bytes.Workspace}
	for _, step := range p.Steps {
		if step.Temp != nil {
			step.Temp = temp
		}
	}
	p.Bytes.Arena = offset + temp.Bytes
}

// runPlacer runs the configured planner, and sets p.Improvable.
func runPlacer(ctx context.Context, p *plan.Plan, intervals []placer.Buffer) (placement placer.Placement, algorithm string) {
	if p.Settings.Planner == plan.Greedy {
		return placer.PlaceGreedyBySize(intervals), "taking the largest first"
	}
	placement = placer.PlaceByHeuristic(intervals)
	targetSize := int64(p.Bytes.LowerBound + p.Bytes.LowerBound/200)
	if p.Improvable = placement.Size > targetSize; !p.Improvable || p.Settings.Planner == plan.Heuristic || p.Options.Quick {
		return placement, "the heuristic"
	}
	p.Improvable = false
	effort := min(max(int(placement.Size-targetSize)/bytesPerEffort, minEffort), maxEffort)
	return placer.SearchUntil(ctx, intervals, placement, effort, targetSize), "an exact search"
}

// linkPredecessors sets Buffer.Predecessors by sweeping the buffers in order of their first step.
func linkPredecessors(buffers []*plan.Buffer, intervals []placer.Buffer) {
	boundaries, byFirstStep := []int{0}, make([]int, len(buffers))
	for i, buffer := range buffers {
		boundaries, byFirstStep[i] = append(boundaries, buffer.Offset, buffer.Offset+buffer.Bytes), i
	}
	slices.Sort(boundaries)
	boundaries = slices.Compact(boundaries)
	slices.SortStableFunc(byFirstStep, func(a, b int) int { return cmp.Compare(intervals[a].Lower, intervals[b].Lower) })
	// isStart[k] is 1 if the most recent owner changes at boundaries[k], and owners[k] is then that owner.
	isStart, owners := make([]byte, len(boundaries)), make([]*plan.Buffer, len(boundaries))
	isStart[0] = 1
	splitAt := func(address int) int {
		k, _ := slices.BinarySearch(boundaries, address)
		owners[k], isStart[k] = owners[bytes.LastIndexByte(isStart[:k+1], 1)], 1
		return k
	}
	for _, i := range byFirstStep {
		buffer := buffers[i]
		if buffer.Bytes == 0 {
			continue
		}
		from, to := splitAt(buffer.Offset), splitAt(buffer.Offset+buffer.Bytes)
		for k := from; k < to; k += bytes.IndexByte(isStart[k:], 1) {
			if isStart[k] = 0; owners[k] != nil {
				buffer.Predecessors = append(buffer.Predecessors, owners[k])
			}
		}
		owners[from], isStart[from] = buffer, 1
	}
}

func explainAddress(buffer *plan.Buffer, log *report.Recorder) {
	r := buffer.LiveRanges[0]
	v := r.Values[0]
	if len(buffer.Predecessors) == 0 {
		r.Reason = "is the first value at its addresses"
		log.RecordRejected(v.Node, "%s %s", v.Name(), r.Reason)
		return
	}
	largest := slices.MaxFunc(buffer.Predecessors, func(a, b *plan.Buffer) int { return cmp.Compare(a.Bytes, b.Bytes) })
	if len(largest.LiveRanges) == 0 {
		r.Reason = "reuses addresses of an earlier step's temp space"
	} else {
		r.Reason = "reuses addresses of " + getLastValue(largest.LiveRanges[0]).Name() + ", which is no longer live"
	}
	log.RecordApplied(v.Node, "%s %s", v.Name(), r.Reason)
}
