// Package model indexes a plan for the inspector's views. It renders nothing, runs nothing and holds no view state.
package model

import (
	"cmp"
	"path"
	"strings"
	"sync"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/passes"
	"github.com/glassnet/glassnet/core/plan"
)

// Target is a network to inspect.
type Target struct {
	// Title names the network and the files that are saved from it.
	Title string
	// Plan is partial if Err is set, and nil if there is no network.
	Plan *plan.Plan
	Err  error
	// Canvas holds every node of the graph cell that produced Plan, connected or not. It is nil without such a cell.
	Canvas *graph.Graph
}

// FileStem returns the prefix of the names of saved files.
func (t Target) FileStem() string {
	name := path.Base("/" + t.Title)
	for _, suffix := range []string{"-symbol.json", ".json", ".onnx", "/"} {
		name = strings.TrimSuffix(name, suffix)
	}
	return cmp.Or(name, "network")
}

// Network is a Target with the indexes that the views need.
type Network struct {
	Target Target
	// Plan is never nil. It has steps, buffers and totals only if IsComplete is set.
	Plan          *plan.Plan
	IsComplete    bool
	PlanError     *diag.Error
	OperatorCount int
	// Measurement is nil until the plan has been timed.
	Measurement *Measurement
	// MeasurementRequested stays set even if the measurement fails or is canceled.
	MeasurementRequested bool

	// These indexes are computed on first use.
	Timeline    func() *Timeline
	PassDiffs   func() []*PassDiff
	Conversions func() []plan.Conversion
	// ReasonsByKey maps a node's key to the passes' decisions about the node.
	ReasonsByKey func() map[string][]PassReason
	// PrimitiveUsers maps a primitive's cache key to the nodes that run it.
	PrimitiveUsers func() map[string][]*graph.Node
	// Fingerprint hashes the source graph and the options except the settings. It is stable across reruns.
	Fingerprint func() uint64
	CanvasSpecs func() graph.Specs
	// InputBytes is the total size of the dense variables that are not weights.
	InputBytes func() int

	keys               map[graph.NodeID]string
	nodes, canvasNodes map[string]*graph.Node
	bufferSuccessors   func() map[*plan.Buffer]*plan.Value
	weights            func() map[graph.NodeID]bool
	outlines           map[outlineKey]*Outline
}

// NewNetwork indexes a target.
func NewNetwork(target Target) *Network {
	w := &Network{Target: target, Plan: target.Plan, outlines: map[outlineKey]*Outline{}}
	if target.Plan == nil {
		w.Plan = &plan.Plan{Settings: passes.DefaultSettings(), Source: graph.New(), Graph: graph.New(), Specs: graph.Specs{}}
	}
	if w.IsComplete = target.Err == nil && len(w.Plan.Steps) > 0; target.Err != nil {
		w.PlanError = diag.From("bad-graph", target.Err)
	}
	w.assignKeys()
	w.OperatorCount = len(w.SourceGraph().Nodes) - len(w.SourceGraph().Variables())
	w.Timeline = sync.OnceValue(func() *Timeline { return newTimeline(w.Plan) })
	w.PassDiffs = sync.OnceValue(w.diffPasses)
	w.Conversions = sync.OnceValue(func() []plan.Conversion { return passes.ListConversions(w.Plan) })
	w.ReasonsByKey = sync.OnceValue(w.indexReasons)
	w.PrimitiveUsers = sync.OnceValue(w.indexPrimitiveUsers)
	w.Fingerprint = sync.OnceValue(func() uint64 { return computeFingerprint(w.Plan) })
	w.CanvasSpecs = sync.OnceValue(w.inferCanvasSpecs)
	w.InputBytes = sync.OnceValue(w.sumInputBytes)
	w.bufferSuccessors = sync.OnceValue(func() map[*plan.Buffer]*plan.Value { return indexBufferSuccessors(w.Plan) })
	w.weights = sync.OnceValue(func() map[graph.NodeID]bool { return findPlanWeights(w.Plan) })
	return w
}

// SourceGraph returns the graph as the user wrote it: the canvas if there is one, and otherwise the plan's source.
func (w *Network) SourceGraph() *graph.Graph { return cmp.Or(w.Target.Canvas, w.Plan.Source) }

// HasNodes reports whether the canvas or the plan has any node.
func (w *Network) HasNodes() bool { return len(w.nodes) > 0 }

// IsEmpty reports whether there is neither a node nor a canvas.
func (w *Network) IsEmpty() bool { return !w.HasNodes() && w.Target.Canvas == nil }

// IsDraft reports whether the exact search may still shrink the arena or, under a budget, reduce recomputation.
func (w *Network) IsDraft() bool {
	p := w.Plan
	return p.Options.Quick && p.Settings.Planner == plan.Search && (p.Improvable || p.Settings.Budget > 0)
}

// MayExceedBudget reports whether the budget may be the only cause of PlanError.
func (w *Network) MayExceedBudget() bool { return w.PlanError != nil && w.Plan.Settings.Budget > 0 }

// HasErrorAt reports whether planning failed at n, or n has an unknown operator.
func (w *Network) HasErrorAt(n *graph.Node) bool {
	return IsUnknown(n) || w.PlanError != nil && w.PlanError.Node != "" && w.PlanError.Node == n.Name
}

// Specs returns the specs of the canvas if onCanvas is set, and otherwise those of the plan.
func (w *Network) Specs(onCanvas bool) graph.Specs {
	if onCanvas {
		return w.CanvasSpecs()
	}
	return w.Plan.Specs
}

// inferCanvasSpecs ignores inference errors, which PlanError reports.
func (w *Network) inferCanvasSpecs() graph.Specs {
	options := w.Plan.Options
	options.Grads = nil
	inferred, _ := passes.Infer(w.Target.Canvas, options)
	return inferred.Specs
}

// LookupSpec returns the spec of v. Unlike Specs.Of, it does not write to specs, which other goroutines may be reading.
func LookupSpec(specs graph.Specs, v graph.Value) ndarray.Spec {
	if outputs := specs[v.Node.ID]; v.Index < len(outputs) {
		return outputs[v.Index]
	}
	return ndarray.UnknownSpec()
}
