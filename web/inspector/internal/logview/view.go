// Package logview renders storage fallbacks, layout and dtype conversions, and the primitive cache.
package logview

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/dispatch"
	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/web/inspector/internal/format"
	"github.com/glassnet/glassnet/web/inspector/internal/widgets"
)

// State is the runtime's log.
type State struct {
	Events []executor.Event
	// Cache is the primitive cache, or nil.
	Cache *dispatch.Cache
}

// View renders the log for one network.
type View struct {
	widgets.Context
	State State
}

// ListFallbacks returns the fallbacks that have run, the latest first, and then the planned ones with a Count of 0.
func (v View) ListFallbacks() []executor.Event {
	type fallbackKey struct {
		node, op string
		bytes    int
	}
	events, hasRun := slices.Clone(v.State.Events), map[fallbackKey]bool{}
	slices.Reverse(events)
	for _, e := range events {
		hasRun[fallbackKey{e.Node, e.Op, e.Bytes}] = true
	}
	for _, f := range v.Network.Plan.Fallbacks {
		if !hasRun[fallbackKey{f.Node, f.Op, f.Bytes}] {
			events = append(events, executor.Event{Fallback: f})
		}
	}
	return events
}

func formatStorageSignature(e executor.Event) string {
	return format.List(e.In) + " → " + format.List(e.Out)
}

// formatNodeSuffix returns "" for an imperative call, whose node is named after its operator.
func formatNodeSuffix(e executor.Event) string {
	if e.Node == e.Op {
		return ""
	}
	return ", at " + format.ShortenName(e.Node)
}

func formatAttrs(attrs graph.Attrs) string {
	var pairs []string
	for _, name := range slices.Sorted(maps.Keys(attrs)) {
		pairs = append(pairs, name+"="+attrs[name])
	}
	return format.ShortenMessage(strings.Join(pairs, ", "))
}

func formatCost(e executor.Event) string {
	copies := fmt.Sprintf("%s of dense copies on %v", format.Size(e.Bytes), e.Device)
	if e.Count == 0 {
		return copies + "; planned, not run yet"
	}
	return fmt.Sprintf("%s; %s, %s in total", copies, diag.FormatCount(e.Count, "time"), format.Duration(e.Time))
}

// formatPrimitive splits a cache entry into its operator, and its operands with the kernel.
func formatPrimitive(entry dispatch.CachedPrimitive) (operator, operands string) {
	operator, operands, _ = strings.Cut(entry.Key, "; ")
	if operands = format.Shorten(operands, 320); entry.Kernel != "" {
		operands += " → " + entry.Kernel
	}
	return format.Shorten(operator, 160), operands
}

func sumConversionBytes(conversions []plan.Conversion) int {
	total := 0
	for _, c := range conversions {
		total += c.Bytes
	}
	return total
}
