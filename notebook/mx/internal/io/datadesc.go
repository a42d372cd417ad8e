package io

import (
	"fmt"
	"strings"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/mx/internal/train"
	"github.com/glassnet/glassnet/notebook/python"
)

// DataDesc is MXNet's DataDesc. It unpacks as (name, shape), and as a parameter it also accepts such a pair.
type DataDesc struct {
	python.Object
	train.Input
}

// Len implements len().
func (d *DataDesc) Len() int { return 2 }

// Index implements starlark.Indexable.
func (d *DataDesc) Index(i int) python.Value { return d.toTuple()[i] }

// GetItem implements subscripting.
func (d *DataDesc) GetItem(key python.Value) (python.Value, error) {
	return python.GetItem(d.toTuple(), key)
}

func (d *DataDesc) toTuple() starlark.Tuple {
	return python.NewTuple[any](d.Name, base.NewShapeTuple(d.Spec.Shape))
}

func (d *DataDesc) String() string {
	return fmt.Sprintf("DataDesc[%s,%v,%v,%s]", d.Name, d.Spec.Shape, d.Spec.DType, d.Layout)
}

// Unpack implements python.Unpacker.
func (d *DataDesc) Unpack(m *python.Machine, v python.Value) error {
	var shape base.Dims
	pair, _ := python.AsSequence(v)
	if len(pair) != 2 || m.Convert(pair[0], &d.Name) != nil || shape.Unpack(m, pair[1]) != nil {
		return python.NewTypeMismatch("a DataDesc or a pair (name, shape)", v)
	}
	d.Spec.Shape, d.Layout = graph.ShapeFromMXNet1(shape), train.DefaultLayout
	return nil
}

var dataDescClass = python.NewClass("DataDesc", "The name, shape, dtype and layout of an input. N in the layout is the batch axis.").
	AddProperty("name", "The input's name.", func(d *DataDesc) string { return d.Name }).
	AddProperty("shape", "The shape of one batch.", func(d *DataDesc) python.Value { return base.NewShapeTuple(d.Spec.Shape) }).
	AddProperty("dtype", "The element type.", func(d *DataDesc) base.DType { return base.NewDType(d.Spec.DType) }).
	AddProperty("layout", "A letter for each axis.", func(d *DataDesc) string { return d.Layout })

func newDataDesc(name string, shape base.Dims, t base.DType, layout *string) (*DataDesc, error) {
	in := train.Input{Name: name, Spec: ndarray.DenseSpec(t.OrDefault(ndarray.Float32), graph.ShapeFromMXNet1(shape)),
		Layout: train.DefaultLayout}
	if layout != nil {
		in.Layout = *layout
	}
	if axis := strings.IndexByte(in.Layout, 'N'); axis > 0 && axis >= len(shape) {
		return nil, diag.New(python.ValueError, "layout %q has the batch on axis %d, but %s has shape %v", in.Layout,
			axis, name, in.Spec.Shape)
	}
	return WrapInput(in), nil
}

// WrapInput returns the Python value for in.
func WrapInput(in train.Input) *DataDesc {
	return &DataDesc{python.Object{Class: dataDescClass}, in}
}

// UnwrapInputs returns the train.Input of each description.
func UnwrapInputs(descriptions []*DataDesc) []train.Input {
	return sliceutil.Map(descriptions, func(d *DataDesc) train.Input { return d.Input })
}
