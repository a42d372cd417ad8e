package fusion

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ops/internal/nn"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/tensor"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

const (
	fusedConcatName = "_fused_concat"
	maxBranches     = 8
	// inputsPerBranch is how many inputs each branch has: its image, then its weight, bias and scale. A branch with
	// fewer repeats its weight, so that the images are always at the same positions.
	inputsPerBranch = 4
)

func registerFusedConcat(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: fusedConcatName, Internal: true, Variadic: true,
		Doc: "Runs the convolutions that it holds, each into its own channels of one result.",
		Layouts: &graph.Layouts{
			Native: true, FixedIn: slices.DeleteFunc(sliceutil.Iota(maxBranches*inputsPerBranch), func(i int) bool { return i%inputsPerBranch == 0 }),
		},
		BatchSplit: opbuild.SplitImageInputs, Dense: opbuild.PairKernels(buildFusedConcat[float32], buildFusedConcat[float64]),
	})
}

func matchConcat(m graph.Matcher, n *graph.Node) *graph.Fusion {
	if !opbuild.IsOp(n, "Concat") || graph.AttrsOf[tensor.ConcatAttrs](n).Axis != 1 || len(n.Inputs) > maxBranches || !hasOneFloatType(m, n) {
		return nil
	}
	var members []*graph.Node
	var inputs []graph.Value
	for _, v := range n.Inputs {
		branch := v.Node
		if !opbuild.IsOp(branch, "Convolution", fusedConvolutionName) || m.SoleConsumer(v) == nil {
			return nil
		}
		if first, _ := opbuild.GetFusedEndpoints(branch); !opbuild.IsOp(first, "Convolution") {
			return nil
		}
		members = append(members, branch)
		inputs = slices.Concat(inputs, branch.Inputs, slices.Repeat(branch.Inputs[1:2], inputsPerBranch-len(branch.Inputs)))
	}
	return &graph.Fusion{Members: append(members, n), Replace: replaceBy(fusedConcatName, nil, inputs...)}
}

func buildFusedConcat[T kernels.Float](sig *graph.Signature) (*graph.Primitive, error) {
	_, concat := opbuild.GetFusedEndpoints(sig.Node)
	p, out, channel := &graph.Primitive{Packing: &graph.Packing{}}, sig.Out[0], 0
	var steps []opbuild.Step
	for i, branch := range concat.Inputs {
		inner, first := *sig, i*inputsPerBranch
		inner.Node, _ = opbuild.GetFusedEndpoints(branch.Node)
		shape := nn.GetConvolutionShape(&inner, sig.In[first], out)
		shape.OutPixelStride, shape.OutChannels = shape.OutChannels, sig.In[first+1].Shape[0]
		f := kernels.NewConv[T](sig.Machine, shape)
		steps = append(steps, addEpilogueKernel(p, branch.Node, first, channel, f, f.Workspace(), f.RunFused))
		channel += shape.OutChannels
	}
	p.Run = opbuild.SequenceSteps(steps)
	return p, nil
}
