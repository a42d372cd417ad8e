package passes

import (
	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/passes/internal/report"
	"github.com/glassnet/glassnet/core/plan"
)

// partitionSteps follows MXNet: inference is one segment, and a training segment has at most BulkForward or
// BulkBackward operators. If the pass is disabled, each operator is a segment. A micro-batch loop is never divided.
func partitionSteps(p *plan.Plan, log *report.Recorder) []plan.Segment {
	maxForward, maxBackward := p.Settings.BulkForward, p.Settings.BulkBackward
	if !log.Ran {
		maxForward, maxBackward = 1, 1
	} else if !p.ComputesGradients() {
		maxForward = len(p.Steps)
	}
	segments := appendSegments(nil, p.Steps[:p.ForwardSteps], maxForward, log)
	segments = appendSegments(segments, p.Steps[p.ForwardSteps:], maxBackward, log)
	log.SetSummary("%s", diag.FormatCount(len(segments), "segment"))
	return segments
}

func appendSegments(segments []plan.Segment, steps []*plan.Step, maxOperators int, log *report.Recorder) []plan.Segment {
	first, operatorCount := 0, 0
	for i, step := range steps {
		if step.Runs() {
			operatorCount++
		}
		if step.MicroBatchLoop != nil && step.Index < step.MicroBatchLoop.To-1 {
			continue
		}
		if operatorCount > 0 && (operatorCount >= maxOperators || i == len(steps)-1) {
			segments = append(segments, plan.Segment{From: steps[first].Index, To: step.Index + 1})
			if log.Ran {
				log.RecordApplied(step.Node, "ends a segment of %s", diag.FormatCount(operatorCount, "operator"))
			}
			first, operatorCount = i+1, 0
		}
	}
	return segments
}
