package module

import (
	"cmp"
	"slices"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/io"
	"github.com/glassnet/glassnet/notebook/mx/internal/nd"
	"github.com/glassnet/glassnet/notebook/mx/internal/np"
	"github.com/glassnet/glassnet/notebook/python"
)

func (ns *namespace) defineModuleSteps(class *python.Class) {
	backward := func(m *module, headGradients base.OneOrMany[np.ArrayLike]) error {
		e, err := m.requireExecutor()
		if err != nil {
			return err
		}
		return e.Backward(ns.env.Machine.Context(), np.CollectData(headGradients)...)
	}
	class.AddMethod("forward(data_batch, is_train=None)", "Computes the outputs of one batch.",
		func(m *module, b *io.Batch, training *bool) error {
			return m.Forward(ns.env.Machine.Context(), &b.Batch, *cmp.Or(training, new(m.GradMode().Training)))
		}).
		AddMethod("prepare(data_batch, sparse_row_id_fn=None)", "Does nothing: all rows of all weights are local.",
			func(*module, base.Ignored[python.Value], base.Ignored[starlark.Callable]) {}).
		AddMethod("backward(out_grads=None)", "Computes the gradients.", backward).
		AddMethod("forward_backward(data_batch)", "Runs the forward and backward passes.", func(m *module, b *io.Batch) error {
			if err := m.Forward(ns.env.Machine.Context(), &b.Batch, true); err != nil {
				return err
			}
			return backward(m, nil)
		}).
		AddMethod("update()", "Applies one optimizer update.", func(m *module) error { return m.Update(ns.env.Machine.Location()) }).
		AddMethod("get_outputs(merge_multi_context=True)", "The outputs' arrays.", func(m *module, merge bool) (any, error) {
			e, err := m.requireExecutor()
			if err != nil {
				return nil, err
			}
			return groupByDevice(sliceutil.Map(e.Outputs(), ns.nd.Wrap), merge), nil
		}).
		AddMethod("get_input_grads(merge_multi_context=True)", "The data's gradients.", func(m *module, merge bool) (any, error) {
			if !m.GradMode().InputGrads || m.GradMode().Request == graph.Null {
				return nil, diag.New("module-order", "bind with inputs_need_grad=True first")
			}
			return groupByDevice(sliceutil.Map(m.DataNames, func(name string) *nd.Array { return ns.nd.Wrap(m.Executor.Grad(name)) }), merge), nil
		}).
		AddMethod("update_metric(eval_metric, labels)", "Adds the last batch to a metric.", (*module).updateMetric).
		AddMethod("predict(eval_data, num_batch=None, merge_batches=True, reset=True, always_output_list=False)",
			"The outputs for every example.", (*module).predict).
		AddMethod("iter_predict(eval_data, num_batch=None, reset=True)",
			"A list of (outputs, number, batch), one for each batch.", (*module).predictBatches).
		AddMethod("score(eval_data, eval_metric, num_batch=None, batch_end_callback=None, score_end_callback=None, reset=True, epoch=0)",
			"A list of (name, value) over an epoch.", (*module).score).
		AddMethod("fit(train_data, eval_data=None, eval_metric='acc', epoch_end_callback=None, batch_end_callback=None, kvstore='local', "+
			"optimizer='sgd', optimizer_params=None, eval_end_callback=None, eval_batch_end_callback=None, initializer=..., "+
			"arg_params=None, aux_params=None, allow_missing=False, force_rebind=False, force_init=False, begin_epoch=0, num_epoch=None, "+
			"validation_metric=None, monitor=None, sparse_row_id_fn=None)", "Trains, and plots the loss during training.", (*module).fit)
}

// groupByDevice implements merge_multi_context: unless merge is set, it wraps each array in a one-device list.
func groupByDevice(arrays []*nd.Array, merge bool) any {
	if merge {
		return arrays
	}
	return sliceutil.Map(arrays, func(a *nd.Array) []*nd.Array { return []*nd.Array{a} })
}

func (m *module) updateMetric(c *metric, labels base.OneOrMany[np.ArrayLike]) error {
	e, err := m.requireExecutor()
	if err != nil {
		return err
	} else if err := m.ns.env.Runtime.Wait(slices.Concat(np.CollectData(labels), e.Outputs())...); err != nil {
		return err
	}
	return m.UpdateMetrics(c.Metrics, np.CollectData(labels), e.Outputs())
}
