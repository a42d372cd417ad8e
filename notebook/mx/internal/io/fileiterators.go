package io

import (
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/np"
	"github.com/glassnet/glassnet/notebook/mx/internal/train"
	"github.com/glassnet/glassnet/notebook/python"
)

func (ns *Namespace) defineFileIterators(module *python.Module) {
	module.
		AddFunction("CSVIter(data_csv, data_shape, batch_size, label_csv=None, label_shape=(1,), round_batch=True, dtype='float32', "+
			"data_name='data', label_name='softmax_label', shuffle=False, decimal=None)",
			"Batches of the rows of CSV files.", ns.newCSVIterator).
		AddFunction("LibSVMIter(data_libsvm, data_shape, batch_size, round_batch=True, data_name='data', label_name='softmax_label', "+
			"shuffle=False, first_index=None)", "Batches of a LibSVM file, as csr matrices and labels.", ns.newLibSVMIterator)
}

// readExamples reads a table, and reshapes each row to shape.
func (ns *Namespace) readExamples(name string, shape ndarray.Shape, options base.TextOptions) (np.ArraySet, error) {
	list, err := ns.env.ReadData(name, options)
	if err != nil {
		return np.ArraySet{}, err
	}
	if len(list) != 1 || list[0].Array == nil || len(list[0].Array.Shape()) != 2 {
		return np.ArraySet{}, diag.New("bad-file", "%s does not contain a table", name)
	}
	table := list[0].Array
	if shape.CheckLimits() != nil || table.Shape()[1] != shape.Size() {
		return np.ArraySet{}, diag.New("shape-mismatch", "%s has %s, which does not match the example shape %v",
			name, diag.FormatCount(table.Shape()[1], "column"), shape)
	}
	rows, err := table.Reshape(slices.Concat(table.Shape()[:1], shape))
	if err != nil {
		return np.ArraySet{}, err
	}
	return ns.newUnnamedSet(rows), nil
}

func selectLastBatchHandle(roundBatch bool) string {
	if roundBatch {
		return train.Pad
	}
	return train.PadWithPrevious
}

func (ns *Namespace) newCSVIterator(name string, shape base.Dims, batchSize int, labelFile string, labelShape base.Dims,
	roundBatch bool, t base.DType,
	dataName, labelName string, shuffle bool, decimal string,
) (*Iterator, error) {
	var labels np.ArraySet
	options := base.TextOptions{DecimalSeparator: decimal, DType: t.DType}
	data, err := ns.readExamples(name, ndarray.Shape(shape), options)
	if slices.Equal(labelShape, base.Dims{1}) {
		labelShape = nil
	}
	if err == nil && labelFile != "" {
		labels, err = ns.readExamples(labelFile, ndarray.Shape(labelShape), options)
	}
	if err != nil {
		return nil, err
	}
	return ns.newIterator(data, labels, batchSize, shuffle, selectLastBatchHandle(roundBatch), dataName, labelName)
}

func (ns *Namespace) newLibSVMIterator(name string, shape base.Dims, batchSize int, roundBatch bool,
	dataName, labelName string, shuffle bool, firstIndex *int,
) (*Iterator, error) {
	if len(shape) != 1 || shape[0] < 1 {
		return nil, diag.New(python.ValueError, "data_shape must be (features,), got %v", ndarray.Shape(shape))
	}
	list, err := ns.env.ReadData(name, base.TextOptions{FirstIndex: firstIndex, FeatureCount: shape[0]})
	if err != nil {
		return nil, err
	}
	if len(list) != 2 || list[0].Name != "data" || list[0].Array == nil || list[1].Array == nil {
		return nil, diag.New("bad-file", "%s is not a LibSVM file with labels", name)
	}
	return ns.newIterator(ns.newUnnamedSet(list[0].Array), ns.newUnnamedSet(list[1].Array), batchSize, shuffle,
		selectLastBatchHandle(roundBatch), dataName, labelName)
}
