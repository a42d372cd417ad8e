package module

import (
	"fmt"
	"time"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/np"
	"github.com/glassnet/glassnet/notebook/mx/internal/sym"
	"github.com/glassnet/glassnet/notebook/mx/internal/train"
	"github.com/glassnet/glassnet/notebook/python"
)

type callbacks = base.OneOrMany[starlark.Callable]

func (ns *namespace) runCallbacks(functions callbacks, args ...python.Value) error {
	for _, f := range functions {
		if _, err := ns.env.Machine.Call(f, args...); err != nil {
			return err
		}
	}
	return nil
}

func (ns *namespace) runBatchCallbacks(functions callbacks, epoch, batch int, c *metric) error {
	if len(functions) == 0 {
		return nil
	}
	return ns.runCallbacks(functions, base.NewRecord("BatchEndParam", "epoch", epoch, "nbatch", batch, "eval_metric", c))
}

func (ns *namespace) defineCallbacks(mx *python.Module) {
	checkpoint := func(prefix string, period int) *python.Function {
		return python.NewFunction("checkpoint(epoch, symbol, arg_params, aux_params)", "Saves a checkpoint.",
			func(epoch int, s *sym.Symbol, arguments, states np.ArraySet) error {
				if (epoch+1)%max(1, period) != 0 {
					return nil
				}
				return ns.model.SaveCheckpoint(prefix, epoch+1, s, arguments, states)
			})
	}
	mx.Set("callback", python.NewModule("mx.callback", "Callbacks for fit.").
		AddFunction("do_checkpoint(prefix, period=1)", "Saves a checkpoint every period epochs.", checkpoint).
		AddFunction("Speedometer(batch_size, frequent=50, auto_reset=True)",
			"Logs the throughput and the metric at intervals of frequent batches. With auto_reset, the metric covers only those batches.", ns.newBatchLogger).
		AddFunction("log_train_metric(period, auto_reset=False)", "Logs the metric every period batches.",
			func(period int, autoReset bool) *python.Function { return ns.newBatchLogger(0, period, autoReset) }))
}

// newBatchLogger returns a callback that logs the metric every period batches. If batchSize is positive it also logs the
// throughput, and batch 0 only starts the timer.
func (ns *namespace) newBatchLogger(batchSize, period int, autoReset bool) *python.Function {
	var lastLogTime time.Time
	return python.NewFunction("log_batch(param)", "Logs a batch.", func(param python.Value) error {
		var epoch, batch int
		var c *metric
		for name, target := range map[string]any{"epoch": &epoch, "nbatch": &batch, "eval_metric": &c} {
			field, err := ns.env.Machine.GetAttribute(param, name)
			if err != nil {
				return err
			} else if err := ns.env.Machine.Convert(field, target); err != nil {
				return err
			}
		}
		if batch%max(1, period) != 0 {
			return nil
		}
		line := fmt.Sprintf("epoch %d, batch %d: %s", epoch, batch, c.formatSummary("", (*train.Metric).Value))
		if batchSize > 0 {
			line += fmt.Sprintf(", %.0f examples/s", float64(batchSize*max(1, period))/time.Since(lastLogTime).Seconds())
		}
		if lastLogTime = time.Now(); batch == 0 && batchSize > 0 {
			return nil
		}
		if autoReset {
			c.ResetLocal()
		}
		return ns.env.Machine.Log(line)
	})
}
