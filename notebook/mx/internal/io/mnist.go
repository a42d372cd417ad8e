package io

import (
	"math/rand/v2"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/train"
	"github.com/glassnet/glassnet/notebook/python"
)

func (ns *Namespace) defineMNISTIterator(module *python.Module) {
	module.AddFunction("MNISTIter(image, label, batch_size=128, shuffle=True, flat=False, seed=None, silent=False, num_parts=1, part_index=0, "+
		"prefetch_buffer=4, ctx=None, dtype='float32', data_name='data', label_name='softmax_label', input_shape=None, data_shape=None)",
		"Batches of IDX images, gzipped or not, with pixels divided by 256.", ns.newMNISTIterator)
}

func (ns *Namespace) newMNISTIterator(imageFile, labelFile string, batchSize int, shuffle, flat bool, seed *int, _ base.Ignored[bool],
	partCount, partIndex int, _ base.Ignored[int], _ base.Ignored[string], t base.DType, dataName, labelName string,
	inputShape, dataShape base.Dims,
) (*Iterator, error) {
	if partIndex < 0 || partIndex >= partCount {
		return nil, diag.New(python.ValueError, "part_index must be from 0 to num_parts - 1, got %d with num_parts=%d", partIndex, partCount)
	}
	pixels, err := ns.readMNISTPart(imageFile, "images", 3, partIndex, partCount)
	if err != nil {
		return nil, err
	}
	labels, err := ns.readMNISTPart(labelFile, "labels", 1, partIndex, partCount)
	if err != nil {
		return nil, err
	}
	shape := slices.Insert(slices.Clone(pixels.Shape()), 1, 1)
	if flat {
		shape = ndarray.Shape{shape[0], shape[1:].Size()}
	}
	for _, expected := range []base.Dims{inputShape, dataShape} {
		if expected != nil && !shape[1:].Equal(ndarray.Shape(expected)) {
			return nil, diag.New("shape-mismatch", "input_shape or data_shape is %v, but with flat=%v an image has shape %v",
				ndarray.Shape(expected), python.ToValue(flat), shape[1:])
		}
	}
	if _, err = ns.env.InvokeByName("_div_scalar", graph.Attrs{"scalar": "256"}, pixels, pixels); err == nil {
		pixels, err = pixels.Reshape(shape)
	}
	if err == nil {
		pixels, err = ns.nd.Wrap(pixels).ToDense(t.DType)
	}
	if err == nil {
		labels, err = ns.nd.Wrap(labels).ToDense(t.DType)
	}
	if err != nil {
		return nil, err
	}
	it, err := ns.newIterator(ns.newUnnamedSet(pixels), ns.newUnnamedSet(labels), batchSize, shuffle, train.Discard, dataName, labelName)
	if err == nil && shuffle && seed != nil {
		it.Random = rand.New(rand.NewPCG(uint64(*seed), 0))
		it.Reset()
	}
	return it, err
}

// readMNISTPart returns, as float32, one of partCount equal ranges of a file's examples.
func (ns *Namespace) readMNISTPart(name, contents string, rank, partIndex, partCount int) (*ndarray.Array, error) {
	list, err := ns.env.ReadArrays(name)
	if err != nil {
		return nil, err
	} else if len(list) != 1 || list[0].Array == nil || len(list[0].Array.Shape()) != rank {
		return nil, diag.New("bad-file", "%s does not contain %s", name, contents)
	}
	exampleCount := list[0].Array.Shape()[0]
	if partCount > exampleCount {
		return nil, diag.New(python.ValueError, "num_parts is %d, but %s has %s", partCount, name, diag.FormatCount(exampleCount, "example"))
	}
	part, err := list[0].Array.Rows(exampleCount*partIndex/partCount, exampleCount*(partIndex+1)/partCount)
	if err != nil {
		return nil, err
	}
	return ns.nd.Wrap(part).Convert(ndarray.Float32, ndarray.Dense)
}
