package fusion

import (
	"fmt"
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ops/internal/attention"
	"github.com/glassnet/glassnet/core/ops/internal/linalg"
	"github.com/glassnet/glassnet/core/ops/internal/nn"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/tensor"
)

// attentionMatch collects the nodes around a softmax.
type attentionMatch struct {
	graph.Matcher
	members []*graph.Node
	scale   float64
}

// skipScaling returns the input of the scalar multiplications that produce v, and adds them to the match.
func (a *attentionMatch) skipScaling(v graph.Value) graph.Value {
	for opbuild.IsOp(v.Node, "_mul_scalar", "_div_scalar") && len(a.members) < maxChainLength {
		a.scale *= getMultiplier(v.Node)
		a.members, v = append(a.members, v.Node), v.Node.Inputs[0]
	}
	return v
}

// skipTranspose returns the input of v if v is a transpose with the given axes, and adds that to the match.
func (a *attentionMatch) skipTranspose(v graph.Value, axes ...int) (graph.Value, bool) {
	if !isTranspose(v.Node, axes...) {
		return v, false
	}
	a.members = append(a.members, v.Node)
	return v.Node.Inputs[0], true
}

func isTranspose(n *graph.Node, axes ...int) bool {
	return opbuild.IsOp(n, "transpose") && slices.Equal(graph.AttrsOf[tensor.TransposeAttrs](n).Axes, axes)
}

func matchAttention(m graph.Matcher, n *graph.Node) *graph.Fusion {
	if !opbuild.IsOp(n, "softmax") || len(n.Inputs) != 1 || !hasOneFloatType(m, n) || len(getShape(m, n.Out(0))) != 4 {
		return nil
	}
	softmax, valueMatMul := graph.AttrsOf[nn.SoftmaxAttrs](n), m.SoleConsumer(n.Out(0))
	if softmax.Axis != -1 && softmax.Axis != 3 || softmax.Temperature != nil || !opbuild.IsOp(valueMatMul, "batch_dot") ||
		valueMatMul.Inputs[0] != n.Out(0) || graph.AttrsOf[linalg.DotAttrs](valueMatMul).TransA ||
		graph.AttrsOf[linalg.DotAttrs](valueMatMul).TransB {
		return nil
	}
	mergedHeads := m.SoleConsumer(valueMatMul.Out(0))
	a := &attentionMatch{m, []*graph.Node{mergedHeads, valueMatMul, n}, 1}
	scores := a.skipScaling(n.Inputs[0]).Node
	if !isTranspose(mergedHeads, 0, 2, 1, 3) || !opbuild.IsOp(scores, "batch_dot") || graph.AttrsOf[linalg.DotAttrs](scores).TransA {
		return nil
	}
	a.members = append(a.members, scores)
	keyAxes := []int{0, 2, 3, 1}
	if graph.AttrsOf[linalg.DotAttrs](scores).TransB {
		keyAxes = []int{0, 2, 1, 3}
	}
	q, hasQuery := a.skipTranspose(a.skipScaling(scores.Inputs[0]), 0, 2, 1, 3)
	k, hasKey := a.skipTranspose(a.skipScaling(scores.Inputs[1]), keyAxes...)
	v, hasValue := a.skipTranspose(valueMatMul.Inputs[1], 0, 2, 1, 3)
	if !hasQuery || !hasKey || !hasValue || !(a.scale > 0) || getShape(m, q).Size()*getShape(m, v).Size() == 0 {
		return nil
	}
	slices.Reverse(a.members)
	attrs := graph.Attrs{"scale": fmt.Sprint(a.scale)}
	return &graph.Fusion{Members: a.members, Replace: replaceBy(attention.FusedAttentionName, attrs, q, k, v)}
}
