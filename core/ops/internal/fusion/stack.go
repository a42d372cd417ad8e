package fusion

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/nn"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// A stack's inputs are its first layer's image, then the other inputs of each layer from last to first. A residual thus
// has the same index as in a fused convolution.
const (
	fusedStackName = "_fused_stack"
	maxStackInputs = 2 + 3*kernels.MaxStackLayers
	// minStackedElements is the minimum element count of an intermediate image for which fusion saves time.
	minStackedElements = 32 << 10
	// maxStackedWindowHeight is the maximum window height, since a row tile must hold every row under the window.
	maxStackedWindowHeight = 7
)

func registerStack(registry *graph.Registry) {
	for _, residual := range []bool{false, true} {
		op := &graph.Op{
			Name: fusedStackName, Internal: true, Variadic: true,
			Doc:        "Runs the convolutions and poolings that it holds, one row tile at a time.",
			Layouts:    &graph.Layouts{Native: true, FixedIn: sliceutil.Iota(maxStackInputs)[1:]},
			BatchSplit: opbuild.SplitImageInputs, Dense: opbuild.PairKernels(buildFusedStack[float32], buildFusedStack[float64]),
		}
		if residual {
			op.Name, op.InPlace = op.Name+residualSuffix, graph.Always(graph.Alias{In: 2})
			op.Layouts.FixedIn = slices.Delete(op.Layouts.FixedIn, 1, 2)
		}
		registry.MustAdd(op)
	}
}

// stackRole classifies a node as a layer of a stack.
type stackRole int

const (
	unstackable stackRole = iota
	pointwiseRole
	depthwiseRole
	stemRole // a convolution with so few inputs that Winograd's algorithm gains nothing
	poolingRole
)

// allowedPredecessors lists the roles that may precede each role. Two layers that both mix channels are not fused, since each
// is compute-bound.
var allowedPredecessors = map[stackRole][]stackRole{
	pointwiseRole: {depthwiseRole},
	depthwiseRole: {pointwiseRole, stemRole},
	poolingRole:   {pointwiseRole, stemRole},
}

func classifyStackRole(m graph.Matcher, n *graph.Node) stackRole {
	if !opbuild.IsOp(n, "Pooling", "Convolution", fusedConvolutionName, fusedConvolutionName+residualSuffix) || !hasOneFloatType(m, n) {
		return unstackable
	}
	first, _ := opbuild.GetFusedEndpoints(n)
	in, out := getShape(m, n.Inputs[0]), getShape(m, n.Out(0))
	if len(in) != 4 || in.Size() <= 0 || out.Size() <= 0 || opbuild.IsOp(first, "Deconvolution") {
		return unstackable
	}
	if opbuild.IsOp(n, "Pooling") {
		a := graph.AttrsOf[nn.PoolingAttrs](n)
		if a.Global || a.Kind == "lp" || a.Kernel[0] > maxStackedWindowHeight {
			return unstackable
		}
		return poolingRole
	}
	switch a := graph.AttrsOf[nn.ConvolutionAttrs](first); {
	case a.SlidingWindow().DilatedSize(0) > maxStackedWindowHeight:
	case a.Groups == 1 && slices.Max(a.Kernel) == 1:
		return pointwiseRole
	case a.Groups == 1 && in[1] <= 4:
		return stemRole
	case a.Groups == in[1] && in[1] == out[1]:
		return depthwiseRole
	}
	return unstackable
}

func matchStack(m graph.Matcher, n *graph.Node) *graph.Fusion {
	role := classifyStackRole(m, n)
	if role == unstackable {
		return nil
	}
	members, others := []*graph.Node{n}, n.Inputs[1:]
	for len(members) < kernels.MaxStackLayers {
		image := members[0].Inputs[0]
		before := classifyStackRole(m, image.Node)
		if !slices.Contains(allowedPredecessors[role], before) || opbuild.IsOp(image.Node, fusedConvolutionName+residualSuffix) ||
			m.SoleConsumer(image) == nil || getShape(m, image)[1:].Size() < minStackedElements {
			break
		}
		members, others, role = slices.Insert(members, 0, image.Node), slices.Concat(others, image.Node.Inputs[1:]), before
	}
	if len(members) == 1 {
		return nil
	}
	name := fusedStackName
	if opbuild.IsOp(n, fusedConvolutionName+residualSuffix) {
		name += residualSuffix
	}
	return &graph.Fusion{Members: members, Replace: replaceBy(name, nil, slices.Concat(members[0].Inputs[:1], others)...)}
}

func buildFusedStack[T kernels.Float](sig *graph.Signature) (*graph.Primitive, error) {
	members := slices.DeleteFunc(slices.Clone(sig.Node.Subgraphs[0].Nodes), (*graph.Node).IsVariable)
	p := &graph.Primitive{InPlace: true, Packing: &graph.Packing{}}
	layers, operands := make([]kernels.Layer[T], len(members)), make([]layerOperands[T], len(members))
	in, firstInput := sig.In[0].Shape, len(sig.In)-1
	for i, member := range members {
		inner := *sig
		inner.Node, _ = opbuild.GetFusedEndpoints(member)
		inner.DisableWinograd, firstInput = true, firstInput-len(member.Inputs[1:])
		if opbuild.IsOp(member, "Pooling") {
			layers[i] = kernels.NewPool[T](sig.Machine, graph.AttrsOf[nn.PoolingAttrs](member).PoolShape(in, sig.Out[0].Shape))
			continue
		}
		a := graph.AttrsOf[nn.ConvolutionAttrs](inner.Node)
		out := ndarray.Shape{in[0], a.SlidingWindow().OutputSize(0, in[1]), a.SlidingWindow().OutputSize(1, in[2]), a.Filters}
		conv := kernels.NewConv[T](sig.Machine, nn.NewConvShape(&inner, a.SlidingWindow(), a.Groups, in, out))
		layers[i], operands[i], in = conv, addPacking(p, member, firstInput, conv), out
	}
	stack := kernels.NewStack(sig.Machine, layers...)
	work := opbuild.ReserveTemp[T](p, stack.Workspace())
	p.Name = stack.Name()
	p.Run = func(c *graph.Call) error {
		var calls [kernels.MaxStackLayers]kernels.LayerArgs[T]
		for i, getArgs := range operands {
			if getArgs != nil {
				calls[i] = getArgs(c)
			}
		}
		stack.Run(c.Output[T](0), c.Input[T](0), &calls, work.Values(c))
		return nil
	}
	return p, nil
}
