package elementwise

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/tensor"
)

// The names of the operators that the gradient pass inserts to sum gradients.
const (
	AddNName    = "add_n"
	GradAddName = "_grad_add"
)

func registerAddN(registry *graph.Registry) {
	sumKernels := graph.Kernels{Any: buildAddNKernel}
	registry.MustAdd(&graph.Op{
		Name: AddNName, Aliases: []string{"ElementWiseSum"}, Doc: "Adds any number of arrays of one shape.",
		Variadic: true, Shape: graph.SameShape, InPlace: opbuild.InPlaceFirst, Layouts: opbuild.AnyLayout, Resources: opbuild.TempSpace,
		BatchSplit: opbuild.SplitAllInputs, FLOPs: countAdditions, Dense: sumKernels,
		Sparse: func(_ *graph.Node, in, out []ndarray.Storage) (graph.Kernels, bool) {
			return sumKernels, opbuild.AllHaveStorage(ndarray.RowSparse, in) && opbuild.UnifyOutputStorage(out, ndarray.RowSparse) ||
				isMixedSumSupported(in) && opbuild.UnifyOutputStorage(out, ndarray.Dense)
		},
		Grad: func(b *graph.Builder, n *graph.Node, dy []graph.Value) []graph.Value {
			grads := make([]graph.Value, len(n.Inputs))
			for i := range grads {
				grads[i] = b.Apply(tensor.CopyName, nil, dy[0])
			}
			return grads
		},
	})
	registry.MustAdd(&graph.Op{
		Name: GradAddName, Doc: "Adds one contribution to a running sum of gradients.",
		Inputs: opbuild.BinaryInputs, Shape: graph.SameShape, InPlace: opbuild.InPlaceFirstOrSecond, Layouts: opbuild.AnyLayout,
		BatchSplit: opbuild.SplitAllInputs,
		Resources:  opbuild.TempSpace, FLOPs: countAdditions, Dense: sumKernels,
		Sparse: opbuild.NewSparseRule(opbuild.ParseCases("rr>r cc>c", sumKernels)), IsRunningSum: true,
	})
}

// isMixedSumSupported reports whether MXNet adds this mix of dense and sparse terms without a storage fallback.
func isMixedSumSupported(in []ndarray.Storage) bool {
	isDense := func(storage ndarray.Storage) bool { return !storage.IsSparse() }
	if len(in) == 3 {
		return isDense(in[0]) && in[1] == ndarray.CSR && isDense(in[2])
	}
	return len(in) > 4 && slices.ContainsFunc(in, isDense) && slices.ContainsFunc(in, ndarray.Storage.IsSparse)
}

func countAdditions(_ *graph.Node, in, out []ndarray.Spec) int {
	return (len(in) - 1) * out[0].Shape.Size()
}

// buildAddNKernel supports any dtype, and any storage types if the output is dense or all operands have the same one.
func buildAddNKernel(*graph.Signature) (*graph.Primitive, error) {
	return &graph.Primitive{InPlace: true, Run: func(c *graph.Call) error {
		sum := c.Out[0]
		first := slices.IndexFunc(c.In, func(term *ndarray.Array) bool { return ndarray.Overlaps(term, sum) })
		rest := c.In
		if first < 0 {
			var err error
			if rest, err = initializeSum(c); err != nil {
				return err
			}
		}
		for i, term := range rest {
			if i != first {
				ndarray.Accumulate(c.Machine, sum, term)
			}
		}
		return nil
	}}, nil
}

// initializeSum writes the first one or two terms to the output, and returns the remaining terms.
func initializeSum(c *graph.Call) ([]*ndarray.Array, error) {
	if len(c.In) > 1 && c.Out[0].DType() == ndarray.Float32 &&
		c.In[0].Storage() == ndarray.Dense && c.In[1].Storage() == ndarray.Dense {
		kernels.ApplyBinary(c.Machine, kernels.Add, c.Output[float32](0), c.Input[float32](0),
			c.Input[float32](1))
		return c.In[2:], nil
	}
	return c.In[1:], ndarray.Copy(c.Out[0], c.In[0])
}
