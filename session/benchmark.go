package session

import (
	"context"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/notebook"
	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/web/inspector"
)

// benchmarkRequest tells a peer session how to reproduce the plan to time. It contains cell sources because no model
// file format can represent every network.
type benchmarkRequest struct {
	Cells []benchmarkCell `json:"cells"`
	// PlanOrdinal is the 1-based index of the plan among those of the last cell.
	PlanOrdinal int           `json:"plans"`
	Settings    plan.Settings `json:"settings"`
}

type benchmarkCell struct {
	File   string `json:"file"`
	Source string `json:"source"`
	Slow   bool   `json:"slow,omitzero"`
}

// compareEngines times the inspected plan locally, then sends a benchmarkRequest for the other engine.
func (s *session) compareEngines(work inspector.MeasureTask) error {
	request := &benchmarkRequest{PlanOrdinal: s.inspectedCell.plan.ordinal, Settings: s.inspectedCell.plan.Plan.Settings}
	for _, c := range s.cells[:slices.Index(s.cells, s.inspectedCell)] {
		if hasRun(c) && c.lastRun.state == stateDone {
			request.Cells = append(request.Cells, benchmarkCell{c.fileName(), c.lastRun.source, isSlow(c)})
		}
	}
	request.Cells = append(request.Cells, benchmarkCell{File: s.inspectedCell.fileName(), Source: s.inspectedCell.plan.source})
	return s.enqueueMeasurement(work, func() {
		if s.inspector.AwaitsPeerTiming() {
			s.outbox = append(s.outbox, benchmarkMessage{"trial", request})
		}
	})
}

func (s *session) enqueueBenchmark(request *benchmarkRequest) error {
	if request == nil || len(request.Cells) == 0 || len(request.Cells) > maxCells {
		return diag.New("bad-message", "trial.cells must have 1 to %d cells", maxCells)
	}
	return s.enqueueJob(&job{execute: func(ctx context.Context) func() {
		response := timingMessage{Type: "timed"}
		var err error
		if response.Timing, err = s.runBenchmark(ctx, request); err != nil {
			response.Error = err.Error()
		}
		return func() { s.outbox = append(s.outbox, response) }
	}})
}

// runBenchmark reproduces and times the requested plan. It first tries without the slow cells, which usually only
// train.
func (s *session) runBenchmark(ctx context.Context, request *benchmarkRequest) (_ *inspector.Timing, err error) {
	defer diag.Recover(&err)
	fastCells := slices.DeleteFunc(slices.Clone(request.Cells), func(c benchmarkCell) bool { return c.Slow })
	graphPlan, err := s.reproducePlan(ctx, fastCells, request.PlanOrdinal)
	if err != nil && len(fastCells) < len(request.Cells) {
		graphPlan, err = s.reproducePlan(ctx, request.Cells, request.PlanOrdinal)
	}
	if err != nil {
		return nil, err
	}
	options := graphPlan.Options
	options.Settings = &request.Settings
	if graphPlan, err = s.runtime.Plan(graphPlan.Source, options); err != nil {
		return nil, err
	}
	return inspector.TimePlan(ctx, s.runtime, graphPlan)
}

// reproducePlan runs cells in a new interpreter until the last cell has produced remainingPlans plans, and returns the
// final one.
func (s *session) reproducePlan(ctx context.Context, cells []benchmarkCell, remainingPlans int) (*plan.Plan, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	var graphPlan *plan.Plan
	isLastCell := false
	interpreter := s.newInterpreter(discardWritesFileSystem{s.Files}, func(o output.Output) {
		if !isLastCell {
			return
		}
		if event := s.extractPlanEvent(o, ""); event != nil {
			if remainingPlans--; remainingPlans == 0 {
				graphPlan = event.Plan
				cancel()
			}
		}
	})
	for i, c := range cells {
		isLastCell = i == len(cells)-1
		err := interpreter.Run(ctx, notebook.Cell{Kind: notebook.Code, Source: c.Source, File: c.File, Line: 1})
		if graphPlan != nil {
			return graphPlan, nil
		} else if err != nil {
			return nil, err
		}
	}
	return nil, diag.New("bad-trial", "trial.cells did not produce the requested plan")
}

func (s *session) handlePeerTiming(m clientMessage) {
	var err error
	if m.Timing == nil {
		err = diag.New("bad-trial", "the other engine could not time the plan: %s", m.Error)
	}
	s.inspector.ShowPeerTiming(m.Timing, err)
	s.inspectorDirty = true
}
