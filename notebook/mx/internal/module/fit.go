package module

import (
	"cmp"
	"fmt"
	"time"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/io"
	"github.com/glassnet/glassnet/notebook/mx/internal/np"
	"github.com/glassnet/glassnet/notebook/mx/internal/train"
	"github.com/glassnet/glassnet/notebook/output"
	"github.com/glassnet/glassnet/notebook/python"
)

func (m *module) fit(data, validation *io.Iterator, trainMetric *metric, onEpoch, onBatch callbacks,
	_ base.Ignored[localKVStore], o python.Value, options optionList,
	onEvalEnd, onEvalBatch callbacks, in optionalInitializer, arguments, states *np.ArraySet, allowMissing, forceRebind, force bool,
	beginEpoch int, endEpoch *int, validationMetric *metric, monitor python.Value, _ base.Ignored[starlark.Callable],
) error {
	ns := m.ns
	if endEpoch == nil {
		return diag.New(python.TypeError, "fit needs num_epoch")
	} else if monitor != python.None {
		return diag.New(python.TypeError, "fit does not support the monitor argument").WithHint("bind first, and call module.executor.set_monitor_callback")
	}
	var err error
	if gradMode := (train.GradMode{Training: true, Request: graph.Write}); forceRebind || !m.IsBoundFor(gradMode) {
		err = m.Bind(data.DescribeInputs(data.Data), data.DescribeInputs(data.Labels), gradMode)
	}
	if err == nil {
		err = m.initParams(in, arguments, states, allowMissing, force)
	}
	if err == nil {
		err = m.initOptimizer(o, options, force)
	}
	if err != nil {
		return err
	}
	epochStart := time.Now()
	return m.Fit(ns.env.Machine.Context(), train.FitConfig{
		Data: data.Iterator, Metrics: trainMetric.Metrics, FirstEpoch: beginEpoch, EndEpoch: *endEpoch, Location: ns.env.Machine.Location(),
		OnLoss: func(epoch, loss float64, done, total int) error {
			return cmp.Or(ns.env.EmitPoint(output.Point{Chart: "loss", Series: "train", X: epoch, Y: loss}),
				ns.env.Emit(output.Progress{Label: "fit", Done: done, Total: total}))
		},
		OnBatch: func(epoch, batch int) error { return ns.runBatchCallbacks(onBatch, epoch, batch, trainMetric) },
		OnEpoch: func(epoch int) error {
			defer func() { epochStart = time.Now() }()
			elapsed := time.Since(epochStart)
			summary, err := ns.plotMetric("train", epoch, trainMetric)
			if evalMetric := cmp.Or(validationMetric, trainMetric); err == nil && validation != nil {
				if _, err = m.score(validation, evalMetric, nil, onEvalBatch, onEvalEnd, true, epoch); err == nil {
					var evalSummary string
					evalSummary, err = ns.plotMetric("validation", epoch, evalMetric)
					summary += ", " + evalSummary
				}
			}
			if err != nil {
				return err
			}
			if err := ns.env.Machine.Log(fmt.Sprintf("epoch %d: %s (%.1f s)", epoch, summary, elapsed.Seconds())); err != nil {
				return err
			}
			arguments, states, _ := m.getParams()
			return ns.runCallbacks(onEpoch, python.NewTuple[any](epoch, m.symbol, arguments, states)...)
		},
	})
}

// plotMetric emits a chart point for each metric, and returns their values as text.
func (ns *namespace) plotMetric(series string, epoch int, c *metric) (summary string, err error) {
	for _, single := range c.Metrics {
		err = cmp.Or(err, ns.env.EmitPoint(output.Point{Chart: single.Name, Series: series, X: float64(epoch + 1), Y: single.GlobalValue()}))
	}
	return c.formatSummary(series+" ", (*train.Metric).GlobalValue), err
}
