package array

import (
	"slices"
	"strconv"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/python"
)

// ReshapeData returns an array that shares h's memory. With hasCodes, MXNet's reshape operator resolves the sizes 0,
// -1, -2, -3 and -4, from the right if reverse is set.
func (h *Handle) ReshapeData(shape base.Dims, hasCodes, reverse bool) (*ndarray.Array, error) {
	if !hasCodes {
		return h.Data.Reshape(append(ndarray.Shape{}, shape...))
	}
	op, err := h.env.FindOp("reshape")
	if err != nil {
		return nil, err
	}
	attrs := graph.Attrs{"shape": python.NewTuple(shape...).String(), "reverse": strconv.FormatBool(reverse)}
	n, err := op.New(graph.Draft{Name: op.Name, Attrs: attrs})
	if err != nil {
		return nil, err
	}
	specs := graph.Specs{}
	*specs.Of(n.Inputs[0]) = h.Data.Spec()
	if err := specs.InferShapes([]*graph.Node{n}); err != nil {
		return nil, err
	}
	return h.Data.Reshape(specs.Of(n.Out(0)).Shape)
}

// ResolvePermutation returns axes, or all axes in reverse order if axes is empty.
func (h *Handle) ResolvePermutation(axes base.Dims) base.Dims {
	if len(axes) == 0 {
		axes = sliceutil.Iota(len(h.Data.Shape()))
		slices.Reverse(axes)
	}
	return axes
}
