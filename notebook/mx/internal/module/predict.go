package module

import (
	"cmp"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/io"
	"github.com/glassnet/glassnet/notebook/mx/internal/nd"
	"github.com/glassnet/glassnet/notebook/mx/internal/train"
	"github.com/glassnet/glassnet/notebook/python"
)

func (m *module) predictEpoch(it *io.Iterator, limit *int, reset bool, visit train.BatchVisitor) error {
	if reset {
		it.Reset()
	}
	return m.Predict(m.ns.env.Machine.Context(), it.Iterator, *cmp.Or(limit, new(-1)), visit)
}

func (m *module) score(it *io.Iterator, c *metric, limit *int, onBatch, onEvalEnd callbacks, reset bool, epoch int) ([]starlark.Tuple, error) {
	c.Reset()
	batchCount := 0
	err := m.predictEpoch(it, limit, reset, func(_ *train.Batch, labels, outputs []*ndarray.Array) error {
		if err := m.UpdateMetrics(c.Metrics, labels, outputs); err != nil {
			return err
		}
		batchCount++
		return m.ns.runBatchCallbacks(onBatch, epoch, batchCount-1, c)
	})
	if err != nil {
		return nil, err
	}
	pairs := c.listNameValues((*train.Metric).Value)
	return pairs, m.ns.runBatchCallbacks(onEvalEnd, epoch, batchCount, c)
}

func (ns *namespace) cloneOutputs(outputs []*ndarray.Array) []*nd.Array {
	return sliceutil.Map(outputs, func(a *ndarray.Array) *nd.Array { return ns.nd.Wrap(a.Clone()) })
}

func (m *module) predictBatches(it *io.Iterator, limit *int, reset bool) (results []starlark.Tuple, err error) {
	err = m.predictEpoch(it, limit, reset, func(b *train.Batch, _, outputs []*ndarray.Array) error {
		results = append(results, python.NewTuple[any](m.ns.cloneOutputs(outputs), len(results), m.ns.io.NewBatch(*b)))
		return nil
	})
	return results, err
}

func (m *module) predict(it *io.Iterator, limit *int, merge, reset, alwaysList bool) (any, error) {
	var batches [][]*nd.Array
	err := m.predictEpoch(it, limit, reset, func(_ *train.Batch, _, outputs []*ndarray.Array) error {
		batches = append(batches, m.ns.cloneOutputs(outputs))
		return nil
	})
	if err != nil || !merge || len(batches) == 0 {
		return batches, err
	}
	merged := make([]*nd.Array, len(batches[0]))
	for i := range merged {
		remaining := sliceutil.Map(batches[1:], func(outputs []*nd.Array) *ndarray.Array { return outputs[i].Data })
		if merged[i], err = batches[0][i].Apply("concat", graph.Attrs{"dim": "0"}, remaining...); err != nil {
			return nil, err
		}
	}
	if alwaysList {
		return merged, nil
	}
	return base.UnwrapSingle(merged), nil
}
