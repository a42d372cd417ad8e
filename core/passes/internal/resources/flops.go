package resources

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/plan"
)

// CountFLOPs returns the arithmetic cost of step. A backward node costs its forward node's FLOPs once for each
// requested gradient of rank 2 or more; gradients of biases and other vectors are negligible.
func CountFLOPs(specs graph.Specs, step *plan.Step) int {
	if step.Dispatch == graph.SparseDispatch {
		return 0 // depends on the number of stored entries, which is unknown until run time
	}
	forward := step.Node.Forward()
	if forward == nil {
		return countNodeFLOPs(specs, step.Node)
	}
	gradientCount := 0
	for _, v := range step.Out {
		if v.Request != graph.Null && len(v.Spec.Shape) > 1 {
			gradientCount++
		}
	}
	return max(gradientCount, 1) * countNodeFLOPs(specs, forward)
}

func countNodeFLOPs(specs graph.Specs, n *graph.Node) int {
	switch op := n.Op; {
	case op == nil:
		return 0
	case op.FLOPs != nil:
		return op.FLOPs(n, specs.Inputs(n), specs.Outputs(n))
	case len(n.Subgraphs) == 1:
		sum := 0
		for _, member := range n.Subgraphs[0].Nodes {
			sum += countNodeFLOPs(specs, member)
		}
		return sum
	case op.Dense.Any != nil:
		return 0
	}
	return max(specs.Of(n.Out(0)).Shape.Size(), 0)
}
