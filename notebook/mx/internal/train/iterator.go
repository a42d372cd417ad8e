package train

import (
	"cmp"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/ndarray"
)

// DefaultLayout is MXNet's default layout for an input of any rank.
const DefaultLayout = "NCHW"

// Input describes one array of a batch.
type Input struct {
	Name string
	Spec ndarray.Spec
	// Layout has a letter for each axis, as in "TNC". N is the batch axis; with no layout that is axis 0.
	Layout string
}

// BatchAxis returns the index of the batch axis, or -1 if the input has none.
func (in Input) BatchAxis() int {
	if axis := strings.IndexByte(cmp.Or(in.Layout, "N"), 'N'); axis < len(in.Spec.Shape) {
		return axis
	}
	return -1
}

// Batch holds the data and labels of one step. The last Pad examples are padding.
type Batch struct {
	Data, Labels []*ndarray.Array
	Pad          int
}

// Values of Iterator.LastBatchHandle, which applies if the examples do not fill the last batch.
const (
	Pad      = "pad"       // pad with the first examples
	Discard  = "discard"   // drop the incomplete batch
	RollOver = "roll_over" // move the remaining examples to the next epoch
	// PadWithPrevious pads with the end of the previous batch, as MXNet's file iterators do with round_batch=False.
	PadWithPrevious = "pad_with_previous"
)

// Iterator splits dense or csr arrays into batches along their first axis.
type Iterator struct {
	Data, Labels    []ndarray.NamedArray
	BatchSize       int
	LastBatchHandle string
	// Random, if set, shuffles the examples for each epoch.
	Random  *rand.Rand
	Runtime *executor.Runtime

	exampleCount   int
	pendingIndices []int // indices of the examples that remain in this epoch
	paddingIndices []int // indices that pad the last batch, repeated if necessary
}

// Init validates the fields and starts the first epoch.
func (it *Iterator) Init() error {
	switch {
	case len(it.Data) == 0:
		return diag.New("bad-data", "data must contain at least one array")
	case !slices.Contains([]string{Pad, Discard, RollOver, PadWithPrevious}, it.LastBatchHandle):
		return diag.New("bad-data", "last_batch_handle must be pad, discard or roll_over, got %q", it.LastBatchHandle)
	}
	for _, source := range slices.Concat(it.Data, it.Labels) {
		shape := source.Array.Shape()
		if len(shape) == 0 || source.Array.Storage() == ndarray.RowSparse {
			return diag.New("bad-data", "%s must be a dense or csr array with at least one axis", source.Name)
		}
		if it.exampleCount = it.Data[0].Array.Shape()[0]; shape[0] != it.exampleCount {
			return diag.New("shape-mismatch", "%s has %s, but %s has %d", it.Data[0].Name,
				diag.FormatCount(it.exampleCount, "example"), source.Name, shape[0])
		}
	}
	switch {
	case it.exampleCount == 0:
		return diag.New("bad-data", "%s has no examples", it.Data[0].Name)
	case it.BatchSize < 1:
		return diag.New("bad-data", "batch_size must be positive, got %d", it.BatchSize)
	}
	// BatchSize may exceed the example count, so a batch needs its own size check.
	for _, in := range it.DescribeInputs(slices.Concat(it.Data, it.Labels)) {
		if err := in.Spec.Check(); err != nil {
			return err
		} else if err := it.Runtime.CheckMemoryLimit(it.BatchSize * ndarray.Int64.Size()); err != nil {
			return err
		}
	}
	it.Reset()
	return nil
}

// Reset starts a new epoch.
func (it *Iterator) Reset() {
	order := make([]int, it.exampleCount)
	for i := range order {
		order[i] = i
	}
	if it.Random != nil {
		it.Random.Shuffle(len(order), func(i, j int) { order[i], order[j] = order[j], order[i] })
	}
	if it.LastBatchHandle != RollOver || len(it.pendingIndices) >= it.BatchSize {
		it.pendingIndices = nil
	}
	it.pendingIndices, it.paddingIndices = slices.Concat(it.pendingIndices, order), order
}

// RemainingBatches returns the number of batches left in this epoch.
func (it *Iterator) RemainingBatches() int {
	if it.LastBatchHandle == Pad || it.LastBatchHandle == PadWithPrevious {
		return (len(it.pendingIndices) + it.BatchSize - 1) / it.BatchSize
	}
	return len(it.pendingIndices) / it.BatchSize
}

// DescribeInputs returns the name, spec and layout of one batch of each source.
func (it *Iterator) DescribeInputs(sources []ndarray.NamedArray) []Input {
	inputs := make([]Input, len(sources))
	for i, source := range sources {
		inputs[i] = Input{source.Name, source.Array.Spec(), DefaultLayout}
		inputs[i].Spec.Shape = source.Array.Shape().With(0, it.BatchSize)
	}
	return inputs
}

// Next returns a batch of new arrays, or nil at the end of the epoch.
func (it *Iterator) Next() (*Batch, error) {
	if it.RemainingBatches() == 0 {
		return nil, nil
	}
	rowCount := min(it.BatchSize, len(it.pendingIndices))
	batch := &Batch{Pad: it.BatchSize - rowCount}
	rows := slices.Clone(it.pendingIndices[:rowCount])
	for i := range batch.Pad {
		rows = append(rows, it.paddingIndices[i%len(it.paddingIndices)])
	}
	if it.pendingIndices = it.pendingIndices[rowCount:]; it.LastBatchHandle == PadWithPrevious && len(it.pendingIndices) < it.BatchSize {
		it.paddingIndices = rows[len(it.pendingIndices):]
	}
	for i, source := range slices.Concat(it.Data, it.Labels) {
		if err := it.Runtime.Wait(source.Array); err != nil {
			return nil, err
		}
		array, err := it.takeRows(source.Array, rows)
		if err != nil {
			return nil, err
		}
		if i < len(it.Data) {
			batch.Data = append(batch.Data, array)
		} else {
			batch.Labels = append(batch.Labels, array)
		}
	}
	return batch, nil
}

func (it *Iterator) takeRows(source *ndarray.Array, rows []int) (*ndarray.Array, error) {
	spec := source.Spec()
	spec.Shape = spec.Shape.With(0, len(rows))
	result, err := it.Runtime.NewArray(spec, ndarray.Device{})
	if err != nil {
		return nil, err
	}
	itemBytes := spec.DType.Size()
	if spec.Storage == ndarray.Dense {
		itemBytes *= spec.Shape[1:].Size()
		for i, row := range rows {
			copy(result.Bytes()[i*itemBytes:], source.Bytes()[row*itemBytes:][:itemBytes])
		}
		return result, nil
	}
	sourceIndptr, resultIndptr := source.Indptr(), result.Indptr()
	for i, row := range rows {
		resultIndptr[i+1] = resultIndptr[i] + sourceIndptr[row+1] - sourceIndptr[row]
	}
	if err := it.Runtime.CheckMemoryLimit(int(resultIndptr[len(rows)]) * (itemBytes + ndarray.Int64.Size())); err != nil {
		return nil, err
	}
	result.SetStoredCount(int(resultIndptr[len(rows)]))
	for i, row := range rows {
		from, to := int(sourceIndptr[row]), int(sourceIndptr[row+1])
		copy(result.Indices()[resultIndptr[i]:], source.Indices()[from:to])
		copy(result.Bytes()[int(resultIndptr[i])*itemBytes:], source.Bytes()[from*itemBytes:to*itemBytes])
	}
	return result, nil
}
