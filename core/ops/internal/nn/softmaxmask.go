package nn

import (
	"math"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

func ApplyMaskedSoftmax(b *graph.Builder, x, mask graph.Value, attrs graph.Attrs) graph.Value {
	scores := b.Apply("_npi_where", nil, mask, x, opbuild.ApplyShift(b, b.Zeros(x), -math.MaxFloat32))
	probabilities := b.Apply("softmax", attrs, scores)
	return b.Apply("_npi_where", nil, mask, probabilities, b.Zeros(probabilities))
}

func getSoftmaxInputNames(n *graph.Node) []string {
	if opbuild.DerefOr(graph.AttrsOf[SoftmaxAttrs](n).UseLength, false) {
		return []string{"data", "length"}
	}
	return []string{"data"}
}

func expandSoftmaxWithLength(b *graph.Builder, n *graph.Node) []graph.Value {
	if len(n.Inputs) == 1 {
		return nil
	}
	axis := graph.AttrsOf[SoftmaxAttrs](n).Axis
	if n.Op.Name != "softmax" {
		b.Fail(opbuild.NewAttributeError("use_length is supported only by softmax"))
		return nil
	}
	// The rank is not known here, so the mask is computed along the last axis.
	swapWithLast := func(x graph.Value) graph.Value {
		if axis == -1 {
			return x
		}
		return b.Apply("SwapAxis", opbuild.NewAttrs("dim1", axis, "dim2", -1), x)
	}
	toInt64 := func(x graph.Value) graph.Value { return b.Apply("Cast", opbuild.NewAttrs("dtype", ndarray.Int64), x) }
	// Counting in the dtype of the data would round the positions of a long float16 axis.
	positions := b.Apply("_contrib_arange_like", nil, toInt64(b.Apply("_contrib_arange_like", opbuild.NewAttrs("axis", axis), n.Inputs[0])))
	lengths := swapWithLast(b.Apply("expand_dims", opbuild.NewAttrs("axis", axis), toInt64(n.Inputs[1])))
	mask := swapWithLast(b.Apply("_npi_less", nil, positions, lengths))
	return []graph.Value{ApplyMaskedSoftmax(b, n.Inputs[0], mask, opbuild.CopyAttrsExcept(n, "use_length"))}
}
