package indexing

import (
	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

type booleanMaskAttrs struct {
	Axis int `attr:"axis" default:"0" min:"0" doc:"The axis that the mask runs along."`
}

func registerBooleanMask(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: "_contrib_boolean_mask", Doc: "Keeps the slices at which index is not zero.",
		Attrs: booleanMaskAttrs{}, Inputs: graph.Always("data", "index"), Dynamic: true,
		Shape: func(s *graph.Shapes) error {
			data, axis := s.In[0], graph.AttrsOf[booleanMaskAttrs](s.Node).Axis
			if !data.HasRank() {
				return nil
			}
			if axis >= len(data) {
				return diag.New("shape-mismatch", "axis is %d, but %s has shape %v", axis, s.Node.Inputs[0].Name(), data)
			}
			s.SetIn(1, ndarray.Shape{data[axis]})
			s.SetOut(0, data.With(axis, ndarray.Unknown))
			return nil
		},
		Type: func(t *graph.Types) error {
			t.Same([]int{0}, []int{0})
			return nil
		},
		Dense: graph.Kernels{Any: buildBooleanMask},
	})
}

func buildBooleanMask(sig *graph.Signature) (*graph.Primitive, error) {
	data, axis := sig.In[0], graph.AttrsOf[booleanMaskAttrs](sig.Node).Axis
	dims := sig.SplitAtAxis(data.Shape, axis)
	width := dims.Inner * data.DType.Size()
	p := &graph.Primitive{}
	mask := opbuild.ReserveTemp[bool](p, dims.Len)
	p.Run = func(c *graph.Call) error {
		keep, kept := mask.Values(c), 0
		ndarray.CastInto(keep, c.In[1])
		for _, isSet := range keep {
			if isSet {
				kept++
			}
		}
		src, dst := c.In[0].Bytes(), opbuild.ResizeOutput(c, 0, data.Shape, axis, kept).Bytes()
		for i := range dims.Outer * dims.Len {
			if keep[i%dims.Len] {
				dst = dst[copy(dst, src[i*width:(i+1)*width]):]
			}
		}
		return nil
	}
	return p, nil
}
