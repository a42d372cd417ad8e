package opbuild

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
)

// NewBatchSplit returns a split of every output, and of the inputs for which isSplit is true.
func NewBatchSplit(in, out []ndarray.Spec, isSplit func(input int) bool) *graph.BatchSplit {
	split := &graph.BatchSplit{In: make([]bool, len(in)), Out: slices.Repeat([]bool{true}, len(out))}
	for i := range in {
		split.In[i] = isSplit(i)
	}
	return split
}

// SplitAllInputs is the batch-split rule of an operator that preserves element order, such as a reshape.
func SplitAllInputs(_ *graph.Node, in, out []ndarray.Spec, _ bool) *graph.BatchSplit {
	return NewBatchSplit(in, out, func(int) bool { return true })
}

// SplitFirstInput is the batch-split rule of an operator whose first input is a batch and whose others are weights.
func SplitFirstInput(_ *graph.Node, in, out []ndarray.Spec, _ bool) *graph.BatchSplit {
	if len(in[0].Shape) < 2 {
		return nil
	}
	return NewBatchSplit(in, out, func(i int) bool { return i == 0 })
}

// SplitImageInputs is the batch-split rule of an operator on images whose other inputs are weights.
func SplitImageInputs(n *graph.Node, in, out []ndarray.Spec, _ bool) *graph.BatchSplit {
	return NewBatchSplit(in, out, n.IsImage)
}

// SplitUnbroadcastInputs splits the inputs that have the output's batch axis. The others are shared by all samples.
func SplitUnbroadcastInputs(_ *graph.Node, in, out []ndarray.Spec, _ bool) *graph.BatchSplit {
	result := out[0].Shape
	return NewBatchSplit(in, out, func(i int) bool {
		return len(result) > 0 && len(in[i].Shape) == len(result) && in[i].Shape[0] == result[0]
	})
}

// ExcludeBatchAxis restricts rule to the nodes whose axis, which may be negative, is not the batch axis.
func ExcludeBatchAxis(axis func(n *graph.Node) int, rule graph.BatchSplitRule) graph.BatchSplitRule {
	return func(n *graph.Node, in, out []ndarray.Spec, train bool) *graph.BatchSplit {
		if index := axis(n); index == 0 || index == -len(in[0].Shape) {
			return nil
		}
		return rule(n, in, out, train)
	}
}

// SplitIfBatchUnchanged is SplitFirstInput for the nodes whose output has the input's rank and batch size.
func SplitIfBatchUnchanged(n *graph.Node, in, out []ndarray.Spec, train bool) *graph.BatchSplit {
	data, result := in[0].Shape, out[0].Shape
	if len(data) < 2 || len(result) != len(data) || result[0] != data[0] {
		return nil
	}
	return SplitFirstInput(n, in, out, train)
}

// SplitImageBatch is the batch-split rule of an operator that accepts one image (rank 3) or a batch (rank 4).
func SplitImageBatch(n *graph.Node, in, out []ndarray.Spec, train bool) *graph.BatchSplit {
	if len(in[0].Shape) != 4 {
		return nil
	}
	return SplitFirstInput(n, in, out, train)
}
