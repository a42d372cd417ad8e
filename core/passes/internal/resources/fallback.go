package resources

import (
	"fmt"
	"slices"

	"github.com/glassnet/glassnet/core/dispatch"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/plan"
)

// DescribeFallback describes the storage fallback of n.
func DescribeFallback(n *graph.Node, in, out []ndarray.Spec, compiled *dispatch.CompiledOp, device ndarray.Device) plan.Fallback {
	f := plan.Fallback{
		Node: n.Name, Location: n.Location, Op: n.Op.Name, In: ndarray.StoragesOf(in), Out: ndarray.StoragesOf(out),
		Attrs: graph.Attrs{}, Device: device, Bytes: compiled.BytesFor(dispatch.ForStorage),
	}
	for key, value := range n.Attrs {
		if !graph.IsAnnotation(key) {
			f.Attrs[key] = value
		}
	}
	f.SuggestedFix = suggestFix(n, f.In)
	return f
}

// suggestFix searches for a change of one operand's storage type for which the operator has a sparse kernel.
func suggestFix(n *graph.Node, in []ndarray.Storage) string {
	const maxInputsTried = 8
	findSparseKernel := func(in []ndarray.Storage) (description string, found bool) {
		out := make([]ndarray.Storage, n.NumOutputs())
		mode, _ := graph.InferStorage(n, in, out)
		return n.Op.Name + " has a kernel for " + plan.FormatStorageSignature(in, out),
			mode == graph.SparseDispatch && slices.ContainsFunc(slices.Concat(in, out), ndarray.Storage.IsSparse)
	}
	if description, found := findSparseKernel(in); found {
		return description + ": pass an output array of that storage type"
	}
	for i := range min(len(in), maxInputsTried) {
		for _, storage := range []ndarray.Storage{ndarray.CSR, ndarray.RowSparse, ndarray.Dense} {
			changed := slices.Clone(in)
			changed[i] = storage
			if description, found := findSparseKernel(changed); found {
				return fmt.Sprintf("%s: store %s as %v", description, n.Inputs[i].Name(), storage)
			}
		}
	}
	if !slices.ContainsFunc(in, ndarray.Storage.IsSparse) {
		return "pass a dense output array"
	}
	return "apply " + n.Op.Name + " after the data has been reduced to a small dense array, or use an operator that preserves zeros"
}

// findSparseOrigin follows each step's first sparse input, and returns the name of the first node that has none.
func findSparseOrigin(step *plan.Step) string {
	origin := ""
	for {
		i := slices.IndexFunc(step.In, func(v *plan.Value) bool { return v.Spec.Storage.IsSparse() })
		if i < 0 {
			return origin
		}
		step = step.In[i].Producer
		origin = step.Node.Name
	}
}
