package elementwise

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

const (
	reluMaskName         = "_relu_mask"
	reluMaskGradientName = "_backward_relu_mask"
)

func registerReLUMask(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: reluMaskName, Internal: true, Doc: "Stores one bit per element: whether the output of ReLU is positive.",
		Inputs: opbuild.DataInput, Outputs: graph.Always("mask"), Layouts: &graph.Layouts{FixedOut: opbuild.FirstOperand},
		BatchSplit: opbuild.SplitAllInputs,
		Dense:      opbuild.NewCompressionKernels(buildReLUMaskKernel[float32], buildReLUMaskKernel[float64]),
	})
	registry.MustAdd(&graph.Op{
		Name: reluMaskGradientName, Internal: true, Doc: "The gradient of ReLU, from its mask.",
		Inputs: graph.Always("ograd", "mask"), InPlace: opbuild.InPlaceFirst, Layouts: &graph.Layouts{FixedIn: []int{1}},
		BatchSplit: opbuild.SplitAllInputs,
		Dense:      opbuild.NewCompressionKernels(buildMaskedGradientKernel[float32], buildMaskedGradientKernel[float64]),
	})
}

func compressReLUActivation(n *graph.Node, specs graph.Specs) *graph.CompressedActivation {
	if opbuild.IsOp(n, "Activation") && graph.AttrsOf[ActivationAttrs](n).Kind != "relu" {
		return nil
	}
	d := graph.CompressedActivation{Description: "a bit for each element", Inputs: n.Outs(), Op: reluMaskName,
		GradientOp: reluMaskGradientName}
	return opbuild.NewCompressedActivation(d, specs.Of(n.Out(0)), kernels.SignMaskLen)
}

func buildReLUMaskKernel[T kernels.Float](sig *graph.Signature) (*graph.Primitive, error) {
	rows, cols := sig.In[0].Shape[0], sig.In[0].Shape[1:].Size()
	return &graph.Primitive{Run: func(c *graph.Call) error {
		kernels.PackSignMask(c.Machine, opbuild.GetWords(c.Out[0]), c.Input[T](0), rows, cols)
		return nil
	}}, nil
}

func buildMaskedGradientKernel[T kernels.Float](sig *graph.Signature) (*graph.Primitive, error) {
	rows, cols := sig.In[0].Shape[0], sig.In[0].Shape[1:].Size()
	return &graph.Primitive{InPlace: true, Run: func(c *graph.Call) error {
		kernels.ApplySignMask(c.Machine, c.Output[T](0), c.Input[T](0), opbuild.GetWords(c.In[1]), rows, cols)
		return nil
	}}, nil
}
