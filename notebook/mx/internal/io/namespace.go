// Package io implements mx.io and mx.image: batches, iterators over arrays and files, and image preprocessing.
package io

import (
	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/nd"
	"github.com/glassnet/glassnet/notebook/mx/internal/np"
	"github.com/glassnet/glassnet/notebook/mx/internal/train"
	"github.com/glassnet/glassnet/notebook/python"
)

// Namespace is one notebook's mx.io and mx.image.
type Namespace struct {
	env *base.Env
	nd  *nd.Namespace

	batchClass, iteratorClass *python.Class
}

// Install adds io and image to the module mx.
func Install(mx *python.Module, env *base.Env, arrays *nd.Namespace) *Namespace {
	ns := &Namespace{env: env, nd: arrays}
	base.RegisterNamespace(env.Machine, ns)
	module := ns.newModule()
	ns.defineFileIterators(module)
	ns.defineMNISTIterator(module)
	mx.Set("io", module).Set("image img", ns.newImageModule())
	return ns
}

func (ns *Namespace) newModule() *python.Module {
	ns.batchClass = python.NewClass("DataBatch", "One step's data and labels.").
		AddProperty("data", "The data arrays.", func(b *Batch) []*nd.Array { return sliceutil.Map(b.Data, ns.nd.Wrap) }).
		AddProperty("label", "The label arrays.", func(b *Batch) []*nd.Array { return sliceutil.Map(b.Labels, ns.nd.Wrap) }).
		AddProperty("pad", "The number of padding examples at the end.", func(b *Batch) int { return b.Pad }).
		SetConstructor("(data, label=None, pad=None, index=None, bucket_key=None, provide_data=None, provide_label=None)",
			func(data, labels base.OneOrMany[np.ArrayLike], pad int, index, bucketKey, dataDescriptions, labelDescriptions python.Value) *Batch {
				b := ns.NewBatch(train.Batch{Data: np.CollectData(data), Labels: np.CollectData(labels), Pad: pad})
				b.metadata = map[string]python.Value{"index": index, "bucket_key": bucketKey,
					"provide_data": dataDescriptions, "provide_label": labelDescriptions}
				return b
			})
	for _, name := range []string{"index", "bucket_key", "provide_data", "provide_label"} {
		ns.batchClass.AddProperty(name, "The constructor's argument, or None.", func(b *Batch) python.Value { return b.metadata[name] })
	}
	ns.iteratorClass = python.NewClass("NDArrayIter", "Splits dense or csr arrays into batches.").
		SetConstructor("(data, label=None, batch_size=1, shuffle=False, last_batch_handle='pad', data_name='data', label_name='softmax_label')",
			ns.newIterator).
		AddProperty("batch_size", "The number of examples in a batch.", func(it *Iterator) int { return it.BatchSize }).
		AddProperty("num_data", "The number of examples.", func(it *Iterator) int { return it.Data[0].Array.Shape()[0] }).
		AddProperty("provide_data", "Describes the data.", func(it *Iterator) []*DataDesc { return sliceutil.Map(it.DescribeInputs(it.Data), WrapInput) }).
		AddProperty("provide_label", "Describes the labels.",
			func(it *Iterator) []*DataDesc { return sliceutil.Map(it.DescribeInputs(it.Labels), WrapInput) }).
		AddMethod("reset()", "Starts a new epoch.", func(it *Iterator) { it.Reset() }).
		AddMethod("next()", "The next batch.", func(it *Iterator) (python.Value, error) {
			next, err := it.Iter()()
			if next == nil && err == nil {
				return nil, diag.New(python.StopIteration, "the epoch has ended").WithHint("call reset")
			}
			return next, err
		})
	return python.NewModule("mx.io", "Batches of data.").AddClasses(ns.batchClass, ns.iteratorClass).
		AddFunction("DataDesc(name, shape, dtype=None, layout=None)", dataDescClass.Doc, newDataDesc)
}
