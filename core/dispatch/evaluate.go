package dispatch

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
)

// InferOperandDType returns the dtype by which n's kernel is selected: the promoted dtype of its non-index operands.
func InferOperandDType(n *graph.Node, in, out []ndarray.Spec) ndarray.DType {
	t := CompileRequest{Node: n, In: in, Out: out}
	return t.inferComputeDType(t.inferSourceDType())
}

// Evaluate computes n synchronously into new dense arrays with the shapes and dtypes of specs.
func Evaluate(m *kernels.Machine, n *graph.Node, in []*ndarray.Array, specs []ndarray.Spec) ([]*ndarray.Array, error) {
	request, out := CompileRequest{Node: n, Train: true}, make([]*ndarray.Array, len(specs))
	for _, array := range in {
		request.In = append(request.In, array.Spec())
	}
	for i, spec := range specs {
		out[i] = ndarray.Zeros(spec.DType, spec.Shape...)
		request.Out, request.Requests = append(request.Out, out[i].Spec()), append(request.Requests, graph.Write)
	}
	compiled, err := Compile(m, nil, request)
	if err != nil {
		return nil, err
	}
	bound, err := compiled.Bind(in, out, ndarray.Allocate(compiled.TempBytes), nil)
	if err != nil {
		return nil, err
	}
	return out, bound.Run(graph.Mode{})
}
