package train

import (
	"context"

	"github.com/glassnet/glassnet/core/ndarray"
)

// BatchVisitor receives a batch, and its labels and outputs without padding. The next batch overwrites outputs.
type BatchVisitor func(batch *Batch, labels, outputs []*ndarray.Array) error

// Predict runs inference on the rest of the epoch, or on at most limit batches if limit is not negative.
func (m *Module) Predict(ctx context.Context, it *Iterator, limit int, visit BatchVisitor) error {
	for ; limit != 0; limit-- {
		batch, err := it.Next()
		if batch == nil {
			return err
		}
		if err := m.Forward(ctx, batch, false); err != nil {
			return err
		}
		if err := visit(batch, stripPadding(batch.Labels, batch), stripPadding(m.Executor.Outputs(), batch)); err != nil {
			return err
		}
	}
	return nil
}

func stripPadding(arrays []*ndarray.Array, batch *Batch) []*ndarray.Array {
	if batch.Pad == 0 {
		return arrays
	}
	batchSize, stripped := batch.Data[0].Shape()[0], make([]*ndarray.Array, len(arrays))
	for i, array := range arrays {
		// An output may have several rows per example, such as one per time step.
		if stripped[i] = array; array.Storage() == ndarray.Dense && len(array.Shape()) > 0 && array.Shape()[0]%batchSize == 0 {
			stripped[i], _ = array.Rows(0, array.Shape()[0]/batchSize*(batchSize-batch.Pad))
		}
	}
	return stripped
}
