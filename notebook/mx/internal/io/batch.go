package io

import (
	"fmt"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/np"
	"github.com/glassnet/glassnet/notebook/mx/internal/train"
	"github.com/glassnet/glassnet/notebook/python"
)

// Batch is MXNet's DataBatch. As a parameter it accepts any object whose data attribute is a list of arrays.
type Batch struct {
	python.Object
	train.Batch
	metadata map[string]python.Value
}

func (b *Batch) String() string {
	shapes := func(arrays []*ndarray.Array) string {
		return strings.Join(sliceutil.Map(arrays, func(a *ndarray.Array) string { return a.Shape().String() }), ", ")
	}
	return fmt.Sprintf("DataBatch: data shapes: [%s] label shapes: [%s]", shapes(b.Data), shapes(b.Labels))
}

// Unpack implements python.Unpacker.
func (b *Batch) Unpack(m *python.Machine, v python.Value) error {
	members := python.ListAttributes(v)
	if !slices.Contains(members, "data") || base.IsOperand(v) {
		return python.NewTypeMismatch("a batch", v).WithHint("wrap arrays as mx.io.DataBatch([x])")
	}
	for name, destination := range map[string]*[]*ndarray.Array{"data": &b.Data, "label": &b.Labels} {
		if slices.Contains(members, name) {
			var arrays base.OneOrMany[np.ArrayLike]
			field, err := m.GetAttribute(v, name)
			if err == nil && field != python.None {
				err = arrays.Unpack(m, field)
			}
			if *destination = np.CollectData(arrays); err != nil {
				return err
			}
		}
	}
	return nil
}

// NewBatch returns the Python value for b.
func (ns *Namespace) NewBatch(b train.Batch) *Batch {
	return &Batch{Object: python.Object{Class: ns.batchClass}, Batch: b}
}
