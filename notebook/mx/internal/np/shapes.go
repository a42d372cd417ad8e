package np

import (
	"slices"
	"strconv"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/mx/internal/array"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/python"
)

func (ns *Namespace) defineShapeFunctions(module *python.Module) {
	ns.defineFuncAndMethod(module, "ravel", "", "The array with one axis: a view, if its elements are contiguous.",
		func(a ArrayLike) (array.Value, error) {
			if a.IsStridedView() {
				copied, err := ns.CopyFrom(a.Handle)
				if err != nil {
					return nil, err
				}
				a = NewArrayLike(copied)
			}
			return a.Value.Reshape(base.Dims{a.Data.Size()}, false)
		})
	ns.defineFuncAndMethod(module, "squeeze", ", axis=None", "A view without axes of length 1.",
		func(a ArrayLike, axes base.Dims) (python.Value, error) {
			shape := slices.DeleteFunc(slices.Clone(a.Data.Shape()), func(size int) bool { return size == 1 })
			if axes != nil {
				shape = computeReducedShape(a.Data.Shape(), axes, false)
			}
			return unwrapScalar(a.Value.Reshape(base.Dims(shape), false))
		})
	newJoinFunc := func(op, attribute string) any {
		return func(parts []ArrayLike, axis int) (array.Value, error) {
			t := ndarray.UnknownDType
			for _, part := range parts {
				t = array.PromoteDTypes(t, part.Data.DType())
			}
			return ns.invokeSync(op, graph.Attrs{attribute: strconv.Itoa(axis)}, t, sliceutil.Map(parts, func(s ArrayLike) *array.Handle { return s.Handle })...)
		}
	}
	module.AddFunction("reshape(a, shape)", "A view with another shape.",
		func(a ArrayLike, shape base.Dims) (array.Value, error) { return a.Value.Reshape(shape, false) }).
		AddFunction("transpose(a, axes=None)", "A view with the axes permuted.", func(a ArrayLike, axes base.Dims) (array.Value, error) {
			return a.Value.Transpose(axes)
		}).
		AddFunction("expand_dims(a, axis)", "A view with one more axis.", func(a ArrayLike, axis int) (array.Value, error) {
			index, err := python.ResolveIndex(starlark.MakeInt(axis), len(a.Data.Shape())+1)
			if err != nil {
				return nil, err
			}
			return a.Value.Reshape(slices.Insert(slices.Clone(base.Dims(a.Data.Shape())), index, 1), false)
		}).
		AddFunction("concatenate(arrays, axis=0)", "Joins arrays along an axis.", newJoinFunc("concat", "dim")).
		AddFunction("stack(arrays, axis=0)", "Joins arrays along a new axis.", newJoinFunc("stack", "axis"))
}
