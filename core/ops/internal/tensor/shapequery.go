package tensor

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

func registerShapeQueries(registry *graph.Registry) {
	registerShapeQuery(registry, "shape_array", "Returns the input's shape, as int64.", func(data ndarray.Shape) []int { return data })
	registerShapeQuery(registry, "size_array", "Returns the input's number of elements, as int64.",
		func(data ndarray.Shape) []int { return []int{data.Size()} })
}

func registerShapeQuery(registry *graph.Registry, name, doc string, query func(data ndarray.Shape) []int) {
	kernels := opbuild.NewAnyKernels(func(p *opbuild.Program) {
		values := query(p.In[0].Shape)
		p.EmitGenerate(func(_ *graph.Call, i int) float64 { return float64(values[i]) })
	})
	registry.MustAdd(&graph.Op{
		Name: name, Doc: doc, Inputs: opbuild.DataInput, SpecOnlyInputs: opbuild.FirstOperand, Grad: graph.ZeroGrad,
		Shape: opbuild.NewDataShapeRule(func(_ *graph.Node, data ndarray.Shape) (ndarray.Shape, error) {
			return ndarray.Shape{len(query(data))}, nil
		}),
		Type:  func(t *graph.Types) error { return opbuild.InferResultType(t, ndarray.Int64) },
		Dense: kernels, Sparse: opbuild.NewSparseRule(opbuild.ParseCases("r>d c>d", kernels)),
	})
}
