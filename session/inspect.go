package session

import (
	"context"
	"path"
	"sync/atomic"
	"time"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/plan"
	"github.com/glassnet/glassnet/notebook/graphcell"
	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/web/inspector"
)

// logRefreshInterval is the period at which the log's counts are refreshed while a job runs.
const logRefreshInterval = time.Second

type inspectorState struct {
	inspector *inspector.Inspector
	// inspectedCell is the cell whose plan the inspector shows, or nil.
	inspectedCell *cell
	// inspectorDirty is set if the inspector may need to be rendered again.
	inspectorDirty bool
	logChanged     atomic.Bool
	lastLogRefresh time.Time
}

// inspectCell shows the plan of c, or clears the inspector if c is nil.
func (s *session) inspectCell(c *cell) {
	var graphPlan *output.PlanEvent
	if s.inspectedCell, s.inspectorDirty = c, true; c != nil {
		graphPlan = &c.plan.PlanEvent
	}
	s.inspector.Show(newInspectorTarget(graphPlan))
}

func newInspectorTarget(p *output.PlanEvent) inspector.Target {
	if p == nil {
		return inspector.Target{}
	}
	target := inspector.Target{Title: "network", Plan: p.Plan, Canvas: p.Canvas}
	if g := p.Plan.Source; g != nil && len(g.Outputs) > 0 {
		outputNode := g.Outputs[0].Node
		if target.Title = outputNode.Name; outputNode.Location.File != "" && outputNode.Location.Line == 0 {
			target.Title = path.Base(outputNode.Location.File) // the graph was loaded from a model file
		}
	}
	if p.Err != nil {
		target.Err = p.Err
	}
	return target
}

// extractPlanEvent returns the plan of a PlanEvent or Symbol output, or nil for other types.
func (s *session) extractPlanEvent(o output.Output, file string) *output.PlanEvent {
	switch o := o.(type) {
	case output.PlanEvent:
		return &o
	case output.Symbol:
		return s.planSymbol(o, file)
	}
	return nil
}

// planSymbol plans a displayed symbol with its known shapes. The plan may be partial.
func (s *session) planSymbol(o output.Symbol, file string) *output.PlanEvent {
	options := plan.Options{Shapes: map[string]ndarray.Shape{}}
	for _, v := range o.Graph.Variables() {
		if specs := o.Specs[v.ID]; len(specs) > 0 && specs[0].Shape.Known() {
			options.Shapes[v.Name] = specs[0].Shape
		}
	}
	event := &output.PlanEvent{Location: diag.Location{File: file}}
	var err error
	if event.Plan, err = s.runtime.Plan(o.Graph, options); err != nil {
		event.Err = diag.From("bad-plan", err)
	}
	return event
}

// moveCursor inspects the cell's plan, if it has one, and selects the node defined on line.
func (s *session) moveCursor(id, line int) error {
	c, err := s.getCodeCell(id)
	if err != nil {
		return err
	}
	if c != s.inspectedCell && c.plan != nil {
		s.inspectCell(c)
	}
	if line > 0 {
		s.inspector.SelectLocation(diag.Location{File: c.fileName(), Line: line})
		s.inspectorDirty = true
	}
	return nil
}

func (s *session) collectInspectorChanges() []inspector.Fragment {
	if s.logChanged.Swap(false) || (s.isBusy() && time.Since(s.lastLogRefresh) > logRefreshInterval) {
		s.inspector.ShowLog(s.runtime.Events(), s.runtime.Cache())
		s.lastLogRefresh, s.inspectorDirty = time.Now(), true
	}
	if !s.inspectorDirty && !s.sendFullFrame {
		return nil
	}
	s.inspectorDirty = false
	fragments, err := s.inspector.Changes()
	if err != nil {
		s.replies = append(s.replies, reply{Type: "reply", Error: err.Error()})
	}
	return fragments
}

// handleInspectorAction applies a user action. The inspector displays any error.
func (s *session) handleInspectorAction(action []byte) {
	s.inspectorDirty = true
	if request, err := s.inspector.Apply(action); err == nil && request != nil {
		if err := s.handleInspectorRequest(request); err != nil {
			s.inspector.ShowError(err)
		}
	}
}

func (s *session) handleInspectorRequest(request inspector.Request) error {
	switch r := request.(type) {
	case inspector.SetSwitches:
		return s.applySettingOverrides(r.SettingOverrides)
	case inspector.Reveal:
		if c := s.findCellAt(r.Location); c != nil {
			s.outbox = append(s.outbox, revealMessage{"reveal", c.id, r.Location.Line})
		}
		return nil
	case inspector.MeasureTask:
		return s.enqueueMeasurement(r, func() {})
	case inspector.EndEngineComparison:
		s.outbox = append(s.outbox, benchmarkMessage{Type: "trial"})
		return nil
	case inspector.Download:
		message, err := newDownloadMessage(r.Name, r.MediaType, r.Content)
		if err == nil {
			s.outbox = append(s.outbox, message)
		}
		return err
	case inspector.Undo:
		if r.Redo {
			return s.applyHistoryEdit(&s.redoStack, &s.undoStack)
		}
		return s.applyHistoryEdit(&s.undoStack, &s.redoStack)
	}
	if s.inspectedCell == nil {
		if request == (inspector.MakeEditable{}) {
			s.outbox = append(s.outbox, insertMessage{Type: "insert", Source: graphcell.InitialSource})
			return nil
		}
		return diag.New("bad-action", "the inspector has no plan")
	}
	switch r := request.(type) {
	case inspector.Edit:
		return s.editGraph(r.Edit)
	case inspector.CompareEngines:
		return s.compareEngines(r.MeasureTask)
	case inspector.Train:
		return s.addTrainingCell()
	case inspector.MakeEditable:
		return s.addGraphCell()
	case inspector.SaveParams:
		return s.saveParams()
	}
	return diag.Internal("unsupported inspector request %T", request)
}

// enqueueMeasurement runs work as a job, passes the result to the inspector, and calls onDone.
func (s *session) enqueueMeasurement(work inspector.MeasureTask, onDone func()) error {
	return s.enqueueJob(&job{execute: func(ctx context.Context) func() {
		result := work.Run(ctx, s.runtime)
		return func() {
			s.inspector.ApplyMeasurement(result)
			onDone()
		}
	}})
}

func newDownloadMessage(name, mediaType string, content []byte) (any, error) {
	if len(content) > MaxDownloadBytes {
		return nil, diag.New("too-large", "size of %s (%s) exceeds the download limit of %s",
			name, diag.Bytes(len(content)), diag.Bytes(MaxDownloadBytes)).WithHint("save the file to the notebook's directory from a cell")
	}
	return downloadMessage{"download", name, mediaType, content}, nil
}
