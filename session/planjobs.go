package session

import (
	"bytes"
	"context"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/formats/mxnet"
	"github.com/glassnet/glassnet/notebook/output"
)

// enqueuePlanJob calls buildMessage on the inspected plan and sends the result to the page. It runs as a job because
// buildMessage reads the interpreter's variables.
func (s *session) enqueuePlanJob(buildMessage func(output.PlanEvent) (any, error)) error {
	plan := s.inspectedCell.plan.PlanEvent
	return s.enqueueJob(&job{execute: func(ctx context.Context) func() {
		var message any
		err := ctx.Err()
		if err == nil {
			func() {
				defer diag.Recover(&err)
				message, err = buildMessage(plan)
			}()
		}
		return func() {
			if err != nil {
				s.inspector.ShowError(err)
			} else {
				s.outbox = append(s.outbox, message)
			}
		}
	}})
}

func (s *session) addGraphCell() error {
	afterID := s.inspectedCell.id
	return s.enqueuePlanJob(func(plan output.PlanEvent) (any, error) {
		source, err := s.interpreter.GenerateGraphCell(plan)
		return insertMessage{"insert", afterID, source}, err
	})
}

func (s *session) addTrainingCell() error {
	afterID, graphSource := s.inspectedCell.id, s.inspectedCell.source
	return s.enqueuePlanJob(func(plan output.PlanEvent) (any, error) {
		source, err := s.interpreter.GenerateTrainingCell(graphSource, plan)
		return insertMessage{"insert", afterID, source}, err
	})
}

func (s *session) saveParams() error {
	return s.enqueuePlanJob(func(plan output.PlanEvent) (any, error) {
		weights, err := s.interpreter.CollectWeights(plan)
		var file bytes.Buffer
		if err == nil {
			err = mxnet.WriteParams(&file, weights)
		}
		if err != nil {
			return nil, err
		}
		return newDownloadMessage(newInspectorTarget(&plan).FileStem()+"-0000.params", "application/octet-stream", file.Bytes())
	})
}
