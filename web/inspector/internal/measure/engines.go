package measure

import (
	"cmp"
	"context"
	"runtime"
	"slices"
	"time"

	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/web/inspector/internal/model"
)

// Timing is one engine's time for a plan. Sessions exchange it as JSON.
type Timing struct {
	Browser bool   `json:"browser"`
	ISA     string `json:"isa"`
	Threads int    `json:"threads"`
	// FLOPs is compared to check that both engines timed the same network.
	FLOPs     int                      `json:"flops"`
	Step      time.Duration            `json:"step"`
	Operators map[string]time.Duration `json:"operators"`
}

// TimePlan measures p on this engine.
func TimePlan(ctx context.Context, r *executor.Runtime, p *plan.Plan) (*Timing, error) {
	m, _, err := measurePlan(ctx, r, p, false)
	if err == nil && m.Duration < timeLimit {
		m, _, err = measurePlan(ctx, r, p, false) // the first measurement warms up a browser's optimizing compiler
	}
	if err != nil {
		return nil, err
	}
	return NewTiming(m), nil
}

// NewTiming summarizes a measurement that this engine made.
func NewTiming(m *model.Measurement) *Timing {
	machine := m.Plan.Options.Machine
	t := &Timing{
		Browser: runtime.GOARCH == "wasm", ISA: machine.ISA().String(), Threads: machine.Threads(),
		FLOPs: m.Plan.FLOPs, Step: m.Duration, Operators: map[string]time.Duration{},
	}
	for _, total := range m.SumByOperator() {
		t.Operators[total.Title] = total.Duration
	}
	return t
}

// EngineComparison is one plan's timing on this engine, and then on the peer engine. A pending timing is nil.
type EngineComparison struct {
	Network     *model.Network
	Local, Peer *Timing
}

// AwaitsPeer reports whether only the local timing has arrived. c may be nil.
func (c *EngineComparison) AwaitsPeer() bool { return c != nil && c.Local != nil && c.Peer == nil }

// IsCompleteFor reports whether both timings have arrived, and are of the plan of w. c may be nil.
func (c *EngineComparison) IsCompleteFor(w *model.Network) bool {
	return c != nil && c.Peer != nil && (c.Network == w || c.Network.HasSamePlan(w))
}

// Timings returns Local and Peer by engine type.
func (c *EngineComparison) Timings() (native, browser *Timing) {
	if c.Local.Browser {
		return c.Peer, c.Local
	}
	return c.Local, c.Peer
}

// SharedOperators returns the operators that both engines ran, the slowest in the browser first.
func (c *EngineComparison) SharedOperators() []string {
	native, browser := c.Timings()
	var names []string
	for name := range browser.Operators {
		if _, isShared := native.Operators[name]; isShared {
			names = append(names, name)
		}
	}
	slices.SortFunc(names, func(a, b string) int {
		return cmp.Or(cmp.Compare(browser.Operators[b], browser.Operators[a]), cmp.Compare(a, b))
	})
	return names
}
