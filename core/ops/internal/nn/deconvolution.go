package nn

import (
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

type deconvolutionAttrs struct {
	commonConvAttrs
	Adjust []int `attr:"adj" default:"()" min:"0" doc:"The extra size added at the end of each output axis."`
	Target []int `attr:"target_shape" default:"()" min:"0" doc:"The output's spatial size. It overrides pad and adj."`
	NoBias bool  `attr:"no_bias" default:"True" doc:"Whether to omit the bias."`
}

func (a *deconvolutionAttrs) Validate() error {
	if err := a.commonConvAttrs.Validate(); err != nil {
		return err
	}
	if !slices.ContainsFunc(a.Target, func(size int) bool { return size != 0 }) {
		a.Target = nil // old files write (0, 0) for none
	} else if err := completeTuple("target_shape", &a.Target, len(a.Kernel), 0); err != nil {
		return err
	}
	return completeTuple("adj", &a.Adjust, len(a.Kernel), 0)
}

// unpaddedSize returns the output size in dimension i before the padding is removed.
func (a *deconvolutionAttrs) unpaddedSize(i, in int) int {
	return a.Stride[i]*(in-1) + a.slidingWindow().DilatedSize(i)
}

func registerDeconvolution(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: "Deconvolution", Doc: "The transposed convolution: scatters each pixel through learned filters.",
		Attrs: deconvolutionAttrs{},
		Inputs: func(n *graph.Node) []string {
			return GetWeightedInputNames(graph.AttrsOf[deconvolutionAttrs](n).NoBias)
		},
		Shape: inferDeconvolutionShape,
		Expand: func(b *graph.Builder, n *graph.Node) []graph.Value {
			return expandChannelsLast(b, n, graph.AttrsOf[deconvolutionAttrs](n).Layout, 2)
		},
		Layouts: convLayouts, BatchSplit: opbuild.SplitImageInputs, Resources: opbuild.TempSpace,
		FLOPs: func(_ *graph.Node, in, _ []ndarray.Spec) int {
			return 2 * in[0].Shape.Size() * in[1].Shape[1:].Size()
		},
		Dense: opbuild.AddInt64Kernel(opbuild.PairKernels(buildDeconvolution[float32], buildDeconvolution[float64]),
			func(p *opbuild.Program) {
				emitConvolutionInt64(p, GetDeconvolutionShape(p.Signature, p.In[0], p.Out[0]), true)
			}, nil),
		Backward: &graph.Backward{
			Reads: opbuild.ReadsGradientAndAllInputs, Resources: opbuild.TempSpace,
			Dense: opbuild.PairKernels(newDeconvolutionGradientKernel[float32](), newDeconvolutionGradientKernel[float64]()),
		},
	})
}

func inferDeconvolutionShape(s *graph.Shapes) error {
	a := graph.AttrsOf[deconvolutionAttrs](s.Node)
	data, out, err := a.inferChannels(s)
	if err != nil {
		return err
	}
	weight := slices.Concat(ndarray.Shape{data[1], a.Filters / a.Groups}, a.Kernel)
	if s.SetIn(1, weight); len(s.In[1]) == len(weight) {
		data[1] = s.In[1][0]
	}
	for i, in := range data[2:] {
		if in == ndarray.Unknown {
			continue
		}
		if out[i+2] = a.unpaddedSize(i, in) - 2*a.Pad[i] + a.Adjust[i]; a.Target != nil {
			out[i+2] = a.Target[i]
		}
		if out[i+2] < 1 || a.Target != nil && out[i+2] > a.unpaddedSize(i, in) {
			return diag.New("shape-mismatch", "output size %d on axis %d cannot be produced from %s, of shape %v",
				out[i+2], i+2, s.Node.Inputs[0].Name(), s.In[0]).WithNote("the size without padding is %d", a.unpaddedSize(i, in))
		}
	}
	s.SetIn(0, data)
	s.SetOut(0, out)
	return nil
}

// GetDeconvolutionShape describes the convolution whose transpose takes the physical shape in to out.
func GetDeconvolutionShape(sig *graph.Signature, in, out ndarray.Spec) kernels.ConvShape {
	a := graph.AttrsOf[deconvolutionAttrs](sig.Node)
	w := a.slidingWindow()
	if a.Target != nil {
		w.pad = make([]int, len(a.Target))
		for i, size := range a.Target {
			w.pad[i] = (a.unpaddedSize(i, in.Shape[i+1]) - size + 1) / 2
		}
	}
	return NewConvShape(sig, w, a.Groups, out.Shape, in.Shape)
}

func buildDeconvolution[T kernels.Float](sig *graph.Signature) (*graph.Primitive, error) {
	return buildConvPrimitive(kernels.NewConvGradData[T](sig.Machine, GetDeconvolutionShape(sig, sig.In[0], sig.Out[0]))), nil
}

func newDeconvolutionGradientKernel[T kernels.Float]() graph.Kernel {
	return opbuild.CombinePerOutput(
		func(sig *graph.Signature) (*graph.Primitive, error) {
			return buildDataGradient(sig, kernels.NewConv[T](sig.Machine, GetDeconvolutionShape(sig, sig.In[1], sig.In[0]))), nil
		},
		func(sig *graph.Signature) (*graph.Primitive, error) {
			return buildWeightGradient[T](sig, GetDeconvolutionShape(sig, sig.In[1], sig.In[0]), 0, 1), nil
		},
		buildBiasGradient[T],
	)
}
