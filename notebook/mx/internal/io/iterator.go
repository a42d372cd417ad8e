package io

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/mx/internal/array"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/np"
	"github.com/glassnet/glassnet/notebook/mx/internal/train"
	"github.com/glassnet/glassnet/notebook/python"
)

// Iterator is MXNet's NDArrayIter. As a parameter it also accepts an array, which becomes a single batch.
type Iterator struct {
	python.Object
	*train.Iterator
	ns *Namespace
}

// Unpack implements python.Unpacker.
func (it *Iterator) Unpack(m *python.Machine, v python.Value) error {
	a, ok := v.(array.Value)
	if !ok {
		return python.NewTypeMismatch("an iterator such as mx.io.NDArrayIter", v)
	}
	singleBatch, err := base.FindNamespace[*Namespace](m).
		newIterator(np.NewSingletonSet(a), np.ArraySet{}, a.AsHandle().Len(), false, train.Pad, "data", "")
	if err == nil {
		*it = *singleBatch
	}
	return err
}

// Iter implements python.Iterable.
func (it *Iterator) Iter() python.NextFunc {
	return func() (python.Value, error) {
		next, err := it.Next()
		if next == nil {
			return nil, err
		}
		return it.ns.NewBatch(*next), nil
	}
}

func (ns *Namespace) newIterator(data, labels np.ArraySet, batchSize int, shuffle bool,
	lastBatchHandle, dataName, labelName string,
) (*Iterator, error) {
	it := &train.Iterator{BatchSize: batchSize, LastBatchHandle: lastBatchHandle, Runtime: ns.env.Runtime}
	if shuffle {
		it.Random = rand.New(ns.env.RandomSource)
	}
	var dataErr, labelErr error
	it.Data, dataErr = ns.prepareSources(data, dataName)
	it.Labels, labelErr = ns.prepareSources(labels, labelName)
	if err := cmp.Or(dataErr, labelErr); err != nil {
		return nil, err
	}
	return &Iterator{python.Object{Class: ns.iteratorClass}, it, ns}, it.Init()
}

// prepareSources names and sorts the arrays as MXNet's NDArrayIter does, and converts NumPy arrays to float32.
func (ns *Namespace) prepareSources(set np.ArraySet, defaultName string) ([]ndarray.NamedArray, error) {
	list := set.ToNamed("")
	for i, s := range set.Arrays {
		if list[i].Name == "" && len(list) > 1 {
			list[i].Name = fmt.Sprintf("_%d_%s", i, defaultName)
		}
		if list[i].Name = cmp.Or(list[i].Name, defaultName); np.IsArray(s.Value) {
			var err error
			if list[i].Array, err = s.Convert(ndarray.Float32, ndarray.Dense); err != nil {
				return nil, err
			}
		}
	}
	slices.SortFunc(list, func(a, b ndarray.NamedArray) int { return strings.Compare(a.Name, b.Name) })
	return list, nil
}

func (ns *Namespace) newUnnamedSet(a *ndarray.Array) np.ArraySet {
	return np.NewSingletonSet(ns.nd.Wrap(a))
}
