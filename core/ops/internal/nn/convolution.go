package nn

import (
	"errors"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/linalg"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

// commonConvAttrs are the attributes that Convolution and Deconvolution share.
type commonConvAttrs struct {
	Kernel  []int  `attr:"kernel" min:"1" doc:"The window's size: (w,), (h, w) or (d, h, w)."`
	Stride  []int  `attr:"stride" default:"()" min:"1" doc:"The step between windows; 1 by default."`
	Dilate  []int  `attr:"dilate" default:"()" min:"1" doc:"The step between a window's taps; 1 by default."`
	Pad     []int  `attr:"pad" default:"()" min:"0" doc:"The zeros added on both sides; none by default."`
	Filters int    `attr:"num_filter" min:"1" doc:"The number of output channels."`
	Groups  int    `attr:"num_group" default:"1" min:"1" doc:"The number of channel groups, which are convolved independently."`
	Layout  string `attr:"layout" default:"None" oneof:"None NCW NCHW NCDHW NWC NHWC NDHWC" doc:"The order of the axes."`
}

func (a *commonConvAttrs) Validate() error {
	if err := checkKernelRank(a.Kernel); err != nil {
		return err
	}
	if a.Filters%a.Groups != 0 {
		return diag.New("bad-attribute", "num_filter, %d, is not a multiple of num_group, %d", a.Filters, a.Groups)
	}
	rank := len(a.Kernel)
	return errors.Join(completeTuple("stride", &a.Stride, rank, 1), completeTuple("dilate", &a.Dilate, rank, 1),
		completeTuple("pad", &a.Pad, rank, 0))
}

func (a *commonConvAttrs) slidingWindow() SlidingWindow {
	return SlidingWindow{a.Kernel, a.Stride, a.Dilate, a.Pad, nil}
}

type ConvolutionAttrs struct {
	commonConvAttrs
	NoBias bool  `attr:"no_bias" default:"False" doc:"Whether to omit the bias."`
	PadEnd []int `attr:"pad_end" default:"()" min:"0" doc:"The zeros added after the image, where they differ from pad. MXNet lacks this."`
}

func (a *ConvolutionAttrs) Validate() error {
	if err := a.commonConvAttrs.Validate(); err != nil || len(a.PadEnd) == 0 {
		return err
	}
	return completeTuple("pad_end", &a.PadEnd, len(a.Kernel), 0)
}

func (a *ConvolutionAttrs) SlidingWindow() SlidingWindow {
	return SlidingWindow{a.Kernel, a.Stride, a.Dilate, a.Pad, a.PadEnd}
}

var convLayouts = &graph.Layouts{Native: true, FixedIn: []int{1, 2}}

func registerConvolution(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: "Convolution", Aliases: []string{"Convolution_v1"},
		Doc:   "Slides learned filters over an image of 1, 2 or 3 spatial dimensions.",
		Attrs: ConvolutionAttrs{},
		Inputs: func(n *graph.Node) []string {
			return GetWeightedInputNames(graph.AttrsOf[ConvolutionAttrs](n).NoBias)
		},
		Shape: inferConvolutionShape,
		Expand: func(b *graph.Builder, n *graph.Node) []graph.Value {
			return expandChannelsLast(b, n, graph.AttrsOf[ConvolutionAttrs](n).Layout, 2)
		},
		Layouts: convLayouts, BatchSplit: opbuild.SplitImageInputs, Resources: opbuild.TempSpace, KeepOutput: true,
		FLOPs: func(_ *graph.Node, in, out []ndarray.Spec) int {
			return 2 * out[0].Shape.Size() * in[1].Shape[1:].Size()
		},
		Dense: opbuild.AddInt64Kernel(opbuild.PairKernels(buildConvolution[float32], buildConvolution[float64]), func(p *opbuild.Program) {
			emitConvolutionInt64(p, GetConvolutionShape(p.Signature, p.In[0], p.Out[0]), false)
		}, nil),
		Backward: &graph.Backward{
			Reads: opbuild.ReadsGradientAndAllInputs, Resources: opbuild.TempSpace, AddToOutputs: opbuild.FirstOperand,
			Dense: opbuild.PairKernels(newConvolutionGradientKernel[float32](), newConvolutionGradientKernel[float64]()),
		},
	})
}

func GetWeightedInputNames(noBias bool) []string {
	if noBias {
		return []string{"data", "weight"}
	}
	return []string{"data", "weight", "bias"}
}

func inferConvolutionShape(s *graph.Shapes) error {
	a := graph.AttrsOf[ConvolutionAttrs](s.Node)
	data, out, err := a.inferChannels(s)
	if err != nil {
		return err
	}
	weight := slices.Concat(ndarray.Shape{a.Filters, ndarray.Unknown}, a.Kernel)
	if data[1] != ndarray.Unknown {
		weight[1] = data[1] / a.Groups
	}
	if s.SetIn(1, weight); len(s.In[1]) == len(weight) && s.In[1][1] != ndarray.Unknown {
		data[1] = s.In[1][1] * a.Groups
	}
	for i, w := 0, a.SlidingWindow(); i < len(a.Kernel); i++ {
		if data[i+2] != ndarray.Unknown {
			if err := w.checkFits(s, i); err != nil {
				return err
			}
			out[i+2] = w.OutputSize(i, data[i+2])
		} else if a.Stride[i] == 1 && out[i+2] != ndarray.Unknown {
			data[i+2] = max(out[i+2]+w.DilatedSize(i)-1-w.totalPadding(i), 0)
		}
	}
	s.SetIn(0, data)
	s.SetOut(0, out)
	return nil
}

// inferChannels infers the ranks, the batch size, the output channels and the bias. It returns copies of the data and
// output shapes, whose spatial dimensions the caller sets.
func (a *commonConvAttrs) inferChannels(s *graph.Shapes) (data, out ndarray.Shape, err error) {
	if err := checkImage(s, len(a.Kernel)); err != nil {
		return nil, nil, err
	}
	unknown := ndarray.OfRank(len(a.Kernel) + 2)
	s.SetIn(0, unknown)
	s.SetOut(0, unknown.With(1, a.Filters))
	if len(s.In) > 2 {
		s.SetIn(2, ndarray.Shape{a.Filters})
	}
	data, _ = unknown.Merge(s.In[0])
	out, _ = unknown.Merge(s.Out[0])
	if data[1] > 0 && data[1]%a.Groups != 0 {
		return nil, nil, diag.New("shape-mismatch", "%s has %d channels, which do not divide into %d groups",
			s.Node.Inputs[0].Name(), data[1], a.Groups)
	}
	batch := data[0]
	if batch == ndarray.Unknown {
		batch = out[0]
	}
	return data.With(0, batch), out.With(0, batch), nil
}

// NewConvShape returns the kernel's description of a convolution from physical shape in to out.
func NewConvShape(sig *graph.Signature, w SlidingWindow, groups int, in, out ndarray.Shape) kernels.ConvShape {
	algorithm := kernels.ConvAuto
	if sig.DisableWinograd {
		algorithm = kernels.ConvDirect
	}
	return kernels.ConvShape{
		Batch: in[0], InChannels: in[len(in)-1], OutChannels: out[len(out)-1], Groups: groups, Window: w.toKernelWindow(in, out),
		Training: sig.Train, Algorithm: algorithm,
	}
}

func GetConvolutionShape(sig *graph.Signature, in, out ndarray.Spec) kernels.ConvShape {
	a := graph.AttrsOf[ConvolutionAttrs](sig.Node)
	return NewConvShape(sig, a.SlidingWindow(), a.Groups, in.Shape, out.Shape)
}

func buildConvolution[T kernels.Float](sig *graph.Signature) (*graph.Primitive, error) {
	return buildConvPrimitive(kernels.NewConv[T](sig.Machine, GetConvolutionShape(sig, sig.In[0], sig.Out[0]))), nil
}

// emitConvolutionInt64 applies a convolution, or its transpose, to a node's data, weight and optional bias.
func emitConvolutionInt64(p *opbuild.Program, shape kernels.ConvShape, transposed bool) {
	if len(p.In) > 2 {
		p.EmitCopy(p.Output(0), p.Input(2))
	} else {
		p.EmitZero(0)
	}
	p.AddStep(func(c *graph.Call) error {
		convolved, source := c.Output[int64](0), c.Input[int64](0)
		if transposed {
			convolved, source = source, convolved
		}
		kernels.AddConvInt64(shape, convolved, source, c.Input[int64](1), transposed)
		return nil
	})
}

func newConvolutionGradientKernel[T kernels.Float]() graph.Kernel {
	return opbuild.CombinePerOutput(
		func(sig *graph.Signature) (*graph.Primitive, error) {
			return buildDataGradient(sig, kernels.NewConvGradData[T](sig.Machine, GetConvolutionShape(sig, sig.In[1], sig.In[0]))), nil
		},
		func(sig *graph.Signature) (*graph.Primitive, error) {
			return buildWeightGradient[T](sig, GetConvolutionShape(sig, sig.In[1], sig.In[0]), 1, 0), nil
		},
		buildBiasGradient[T],
	)
}

// convKernel is a convolution or its transpose. Each is the other's gradient.
type convKernel[T kernels.Float] interface {
	Name() string
	PackedLen() int
	Workspace() int
	Pack(packed, weights []T)
	Run(dst, src, packed, bias, work []T)
	RunFused(dst, src, packed []T, e kernels.Epilogue[T], work []T)
}

// buildConvPrimitive returns the primitive that runs f on a node's data, weight and optional bias.
func buildConvPrimitive[T kernels.Float](f convKernel[T]) *graph.Primitive {
	p := &graph.Primitive{Name: f.Name(), Packing: linalg.PackWeights(f.PackedLen(), f.Pack)}
	work := opbuild.ReserveTemp[T](p, f.Workspace())
	p.Run = func(c *graph.Call) error {
		f.Run(c.Output[T](0), c.Input[T](0), ndarray.As[T](c.Packed), c.Input[T](2), work.Values(c))
		return nil
	}
	return p
}

// buildDataGradient returns the primitive that computes the data gradient, by running f on a backward node's output
// gradient and weight.
func buildDataGradient[T kernels.Float](sig *graph.Signature, f convKernel[T]) *graph.Primitive {
	p := &graph.Primitive{Name: f.Name()}
	packed, work := opbuild.ReserveTemp[T](p, f.PackedLen()), opbuild.ReserveTemp[T](p, f.Workspace())
	isAddTo := sig.Requests[0] == graph.Add
	p.Run = func(c *graph.Call) error {
		dx := c.Output[T](0)
		f.Pack(packed.Values(c), c.Input[T](2))
		var epilogue kernels.Epilogue[T]
		if isAddTo {
			epilogue.Residual = dx
		}
		f.RunFused(dx, c.Input[T](0), packed.Values(c), epilogue, work.Values(c))
		return nil
	}
	return p
}

// buildWeightGradient returns the primitive for the weight gradient. source and gradient are the input indices of the
// convolution's input and of its output gradient.
func buildWeightGradient[T kernels.Float](sig *graph.Signature, shape kernels.ConvShape, source, gradient int) *graph.Primitive {
	f := kernels.NewConvGradWeights[T](sig.Machine, shape)
	p := &graph.Primitive{Name: f.Name()}
	work := opbuild.ReserveTemp[T](p, f.Workspace())
	p.Run = func(c *graph.Call) error {
		f.Run(c.Output[T](1), c.Input[T](source), c.Input[T](gradient), work.Values(c))
		return nil
	}
	return p
}

// buildBiasGradient sums a backward node's first input over all but its last axis, into the third output.
func buildBiasGradient[T kernels.Float](sig *graph.Signature) (*graph.Primitive, error) {
	channels := sig.Out[2].Shape.Size()
	axis := kernels.Axis{Outer: sig.In[0].Shape.Size() / channels, Len: channels, Inner: 1}
	return &graph.Primitive{Run: func(c *graph.Call) error {
		kernels.Sum(c.Machine, c.Output[T](2), c.Input[T](0), axis)
		return nil
	}}, nil
}
