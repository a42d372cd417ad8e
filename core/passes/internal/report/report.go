// Package report records the decisions of one pass.
package report

import (
	"fmt"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/plan"
)

// Recorder builds the report of the running pass.
type Recorder struct{ plan.Report }

// RecordApplied records a transformation that the pass applied to n.
func (r *Recorder) RecordApplied(n *graph.Node, format string, args ...any) {
	r.Reasons = append(r.Reasons, plan.Reason{Node: n, Applied: true, Text: fmt.Sprintf(format, args...)})
}

// RecordRejected records why the pass left n unchanged.
func (r *Recorder) RecordRejected(n *graph.Node, format string, args ...any) {
	r.Reasons = append(r.Reasons, plan.Reason{Node: n, Text: fmt.Sprintf(format, args...)})
}

// SetSummary sets the summary of an enabled pass. The summary of a disabled pass remains its skip reason.
func (r *Recorder) SetSummary(format string, args ...any) {
	if r.Ran {
		r.Summary = fmt.Sprintf(format, args...)
	}
}

// AppliedCount returns the number of calls of RecordApplied.
func (r *Recorder) AppliedCount() int {
	count := 0
	for _, reason := range r.Reasons {
		if reason.Applied {
			count++
		}
	}
	return count
}

// ComputePercentIncrease returns the percentage by which value exceeds base.
func ComputePercentIncrease(value, base int) float64 {
	return 100 * float64(value-base) / float64(max(base, 1))
}
