package nn

import (
	"errors"
	"math"
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/internal/intmath"
)

type PoolingAttrs struct {
	Kernel     []int  `attr:"kernel" default:"()" min:"0" doc:"The window's size: (w,), (h, w) or (d, h, w)."`
	Kind       string `attr:"pool_type" default:"max" oneof:"max avg sum lp" doc:"The reduction over each window."`
	Global     bool   `attr:"global_pool" default:"False" doc:"Whether the window is the whole image, regardless of kernel."`
	CuDNNOff   bool   `attr:"cudnn_off" default:"False" doc:"Has no effect."`
	Convention string `attr:"pooling_convention" default:"valid" oneof:"valid full same" doc:"valid drops a last partial window, full keeps it, and same starts one at every stride."`
	Stride     []int  `attr:"stride" default:"()" min:"1" doc:"The step between windows; 1 by default."`
	Pad        []int  `attr:"pad" default:"()" min:"0" doc:"The padding on both sides; none by default."`
	Power      *int   `attr:"p_value" default:"None" min:"1" doc:"The p of lp, which is the p-th root of the sum of p-th powers."`
	CountPad   *bool  `attr:"count_include_pad" default:"None" doc:"Whether avg counts the padding; by default it does."`
	Layout     string `attr:"layout" default:"None" oneof:"None NCW NCHW NCDHW NWC NHWC NDHWC" doc:"The order of the axes."`
	OutputSize []int  `attr:"output_size" default:"None" doc:"Must be None; _contrib_AdaptiveAvgPooling2D pools to a size."`
}

func (a *PoolingAttrs) Validate() error {
	if a.OutputSize != nil {
		return opbuild.NewAttributeError("output_size must be None").WithHint("_contrib_AdaptiveAvgPooling2D pools to a size")
	}
	if a.Kind == "lp" && a.Power == nil {
		return opbuild.NewAttributeError("pool_type is lp, which needs p_value")
	}
	if a.Global {
		return nil
	}
	if err := checkKernelRank(a.Kernel); err != nil {
		return err
	}
	if slices.Contains(a.Kernel, 0) {
		return opbuild.NewAttributeError("kernel is %v, but its sizes must be at least 1", ndarray.Shape(a.Kernel))
	}
	return errors.Join(completeTuple("stride", &a.Stride, len(a.Kernel), 1), completeTuple("pad", &a.Pad, len(a.Kernel), 0))
}

func registerPooling(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: "Pooling", Aliases: []string{"Pooling_v1"},
		Doc:   "Replaces each window of an image with its maximum, average, sum or norm, channel by channel.",
		Attrs: PoolingAttrs{}, Inputs: opbuild.DataInput, Shape: inferPoolingShape, Layouts: &graph.Layouts{Native: true},
		BatchSplit: opbuild.SplitImageInputs,
		Expand: func(b *graph.Builder, n *graph.Node) []graph.Value {
			return expandChannelsLast(b, n, graph.AttrsOf[PoolingAttrs](n).Layout, 1)
		},
		FLOPs: func(n *graph.Node, in, out []ndarray.Spec) int {
			if a := graph.AttrsOf[PoolingAttrs](n); !a.Global {
				return out[0].Shape.Size() * ndarray.Shape(a.Kernel).Size()
			}
			return in[0].Shape.Size()
		},
		Dense: opbuild.AddInt64Kernel(opbuild.NewGenericFloatKernels(emitPooling[float32], emitPooling[float64]),
			emitPoolingInt64, func(n *graph.Node) bool {
				kind := graph.AttrsOf[PoolingAttrs](n).Kind
				return kind == "max" || kind == "sum"
			}),
		CompressActivation: compressMaxPooling,
		Backward: &graph.Backward{
			Reads: opbuild.ReadsGradientInputAndOutput,
			Dense: opbuild.NewGenericFloatKernels(emitPoolingGradient[float32], emitPoolingGradient[float64]),
		},
	})
}

func inferPoolingShape(s *graph.Shapes) error {
	a := graph.AttrsOf[PoolingAttrs](s.Node)
	err := opbuild.CheckRank(s, 0, 3, 5)
	if !a.Global {
		err = checkImage(s, len(a.Kernel))
	}
	if err != nil || !s.In[0].HasRank() {
		return err
	}
	out := slices.Clone(s.In[0])
	for i, size := range out[2:] {
		switch {
		case size == 0:
			return opbuild.NewShapeError("%s has shape %v, so there is nothing to pool", s.Node.Inputs[0].Name(), s.In[0])
		case a.Global:
			out[i+2] = 1
		case size == ndarray.Unknown:
		case a.Pad[i] > size+a.Kernel[i] || a.Kernel[i] > math.MaxInt16 && a.Kernel[i] > size:
			return opbuild.NewShapeError("kernel %v with pad %v lies mostly outside %s, which has shape %v",
				ndarray.Shape(a.Kernel), ndarray.Shape(a.Pad), s.Node.Inputs[0].Name(), s.In[0])
		case a.Convention == "same":
			out[i+2] = intmath.CeilDiv(size+2*a.Pad[i], a.Stride[i])
		default:
			if err := (SlidingWindow{kernel: a.Kernel, pad: a.Pad}).checkFits(s, i); err != nil {
				return err
			}
			slack := size + 2*a.Pad[i] - a.Kernel[i]
			out[i+2] = 1 + slack/a.Stride[i]
			if a.Convention == "full" {
				out[i+2] = 1 + intmath.CeilDiv(slack, a.Stride[i])
			}
		}
	}
	s.SetOut(0, out)
	return nil
}

func (a *PoolingAttrs) PoolShape(in, out ndarray.Shape) kernels.PoolShape {
	w := SlidingWindow{kernel: a.Kernel, stride: a.Stride, pad: a.Pad}
	if a.Global {
		w = SlidingWindow{kernel: in[1 : len(in)-1]}
	}
	shape := kernels.PoolShape{
		Batch: in[0], Channels: in[len(in)-1], Window: w.toKernelWindow(in, out), PadEnd: padTo3D(w.pad, 0), Kind: kernels.PoolSum,
	}
	switch a.Kind {
	case "max":
		shape.Kind = kernels.PoolMax
	case "avg":
		shape.Kind = kernels.PoolAverage
		if !opbuild.DerefOr(a.CountPad, true) {
			shape.Kind = kernels.PoolAverageExcludePad
		}
	}
	return shape
}

func emitPooling[T kernels.Float](p *opbuild.Program) {
	a, x, y := graph.AttrsOf[PoolingAttrs](p.Node), p.Input(0), p.Output(0)
	pool := kernels.NewPool[T](p.Machine, a.PoolShape(x.Shape, y.Shape))
	if a.Kind == "lp" {
		x = p.NewTemp(x.Shape...)
		p.EmitElementwise(elemfunc.Power, x, p.Input(0), p.NewConstant(float64(*a.Power)))
	}
	p.AddStep(func(c *graph.Call) error {
		pool.Run(y.Values[T](c), x.Values[T](c))
		return nil
	})
	if a.Kind == "lp" {
		root := 1 / float64(*a.Power)
		p.EmitElementwise(elemfunc.NewUnary(func(sum float64) float64 { return math.Copysign(math.Pow(math.Abs(sum), root), sum) }), y, y)
	}
}

func emitPoolingInt64(p *opbuild.Program) {
	shape, empty := graph.AttrsOf[PoolingAttrs](p.Node).PoolShape(p.In[0].Shape, p.Out[0].Shape), int64(0)
	if shape.Kind == kernels.PoolMax {
		empty, _ = p.CallerDType().IntegerRange()
	}
	p.AddStep(func(c *graph.Call) error {
		kernels.PoolInt64(shape, c.Output[int64](0), c.Input[int64](0), empty)
		return nil
	})
}

func emitPoolingGradient[T kernels.Float](p *opbuild.Program) {
	a, g, x, y, dx := graph.AttrsOf[PoolingAttrs](p.Node), p.Input(0), p.Input(1), p.Input(2), p.Output(0)
	pool := kernels.NewPool[T](p.Machine, a.PoolShape(x.Shape, y.Shape))
	if a.Kind == "lp" { // the derivative is (x/y)^(p-1)
		g = p.NewTemp(y.Shape...)
		p.EmitElementwise(elemfunc.NewBinaryGradient(func(y, k float64) float64 {
			if y == 0 && k > 0 {
				return 0
			}
			return math.Pow(y, -k)
		}),
			g, p.Input(0), y, p.NewConstant(float64(*a.Power-1)))
	}
	p.AddStep(func(c *graph.Call) error {
		pool.Grad(dx.Values[T](c), g.Values[T](c), x.Values[T](c), y.Values[T](c))
		return nil
	})
	if a.Kind == "lp" {
		p.EmitElementwise(elemfunc.NewBinaryGradient(math.Pow), dx, dx, x, p.NewConstant(float64(*a.Power-1)))
	}
}
