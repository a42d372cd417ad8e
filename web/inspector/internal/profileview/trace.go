package profileview

import (
	"encoding/json"
	"fmt"
	"time"

	"github.com/glassnet/glassnet/web/inspector/internal/format"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
)

// EncodeTrace returns m in Chrome's trace event format, which Perfetto also reads.
func EncodeTrace(m *model.Measurement) ([]byte, error) {
	type event struct {
		Name     string         `json:"name"`
		Category string         `json:"cat"`
		Phase    string         `json:"ph"`
		Process  int            `json:"pid"`
		Thread   int            `json:"tid"`
		Start    float64        `json:"ts"`
		Duration float64        `json:"dur"`
		Args     map[string]any `json:"args,omitempty"`
	}
	events := []event{}
	addEvent := func(name, category string, thread int, start, duration time.Duration, args map[string]any) {
		events = append(events, event{
			name, category, "X", 1, thread, format.Ratio(start, time.Microsecond), format.Ratio(duration, time.Microsecond), args,
		})
	}
	for _, s := range listSegmentSpans(m.Spans) {
		addEvent(fmt.Sprint("segment ", s.segment+1), "segment", s.thread, s.start, s.duration, nil)
	}
	for _, s := range m.Spans {
		args := map[string]any{"flops": s.Step.FLOPs, "kernel": s.Step.Compiled.Kernel, "dispatch": s.Step.Dispatch}
		addEvent(s.Step.Node.Name, s.Step.Node.Op.Name, s.Thread, s.Start, s.Duration, args)
	}
	return json.Marshal(map[string]any{"traceEvents": events})
}
