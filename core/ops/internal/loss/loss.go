package loss

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elementwise"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/nn"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/sparse"
	"github.com/glassnet/glassnet/core/ops/internal/tensor"
)

type regressionAttrs struct {
	Scale float64 `attr:"grad_scale" default:"1" doc:"The multiplier of the gradient."`
}

type makeLossAttrs struct {
	Scale         float64 `attr:"grad_scale" default:"1" doc:"The gradient of each element."`
	Threshold     float64 `attr:"valid_thresh" default:"0" doc:"The threshold above which an element is valid."`
	Normalization string  `attr:"normalization" default:"null" oneof:"null batch valid" doc:"The divisor of the gradient: none, the batch size, or the count of valid elements."`
}

func normalizesByValidCount(n *graph.Node) bool {
	return graph.AttrsOf[makeLossAttrs](n).Normalization == "valid"
}

func registerLoss(registry *graph.Registry) {
	for _, r := range []struct {
		name, short, doc string
		forward          graph.Kernels
		residual         elemfunc.Func
		takesCSR         bool
	}{
		{"LinearRegressionOutput", "linear", "its input, and its gradient is that of half the squared error",
			tensor.CopyKernels, elemfunc.Subtract, true},
		{"LogisticRegressionOutput", "logistic", "the sigmoid of its input, and its gradient is that of the cross-entropy",
			elementwise.NewRule(elemfunc.Sigmoid, 0).DenseKernels(), elemfunc.Subtract, true},
		{"MAERegressionOutput", "mae", "its input, and its gradient is that of the absolute error",
			tensor.CopyKernels, elemfunc.NewBinary(computeMAEGradient), false},
	} {
		op := &graph.Op{
			Name: r.name, Doc: "A loss layer. It returns " + r.doc + ", averaged over each example's elements.",
			Attrs: regressionAttrs{}, Inputs: dataAndLabel, Labels: []int{1}, Shape: inferRegressionShape, InPlace: opbuild.InPlaceFirst,
			Dense: r.forward,
			Backward: &graph.Backward{
				Name: "_backward_" + r.short + "_reg_out", Reads: graph.Always(graph.In(1), graph.Out(0)),
				InPlace: graph.Always(graph.Alias{In: 1, Out: 0}), Dense: newRegressionGradientKernels(r.residual),
			},
		}
		if r.takesCSR {
			op.Sparse, op.Backward.Sparse = opbuild.NewSparseRule(opbuild.ParseCases("dc>d", op.Dense)),
				opbuild.NewSparseRule(opbuild.ParseCases("cd>dd", op.Backward.Dense))
		}
		registry.MustAdd(op)
	}
	registry.MustAdd(&graph.Op{
		Name: "MakeLoss", Doc: "Marks its input as a loss: its gradient is grad_scale, whatever the head gradient.",
		Attrs: makeLossAttrs{}, Inputs: opbuild.DataInput, Shape: graph.SameShape, InPlace: opbuild.InPlaceFirst, Dense: tensor.CopyKernels,
		Backward: &graph.Backward{
			Reads: func(n *graph.Node) []graph.BackwardInput {
				if !normalizesByValidCount(n) {
					return nil
				}
				return []graph.BackwardInput{graph.In(0)}
			},
			Resources: func(n *graph.Node) []graph.Resource {
				if !normalizesByValidCount(n) {
					return nil
				}
				return opbuild.TempSpace(n)
			},
			Dense: opbuild.NewFloatKernels(emitMakeLossGradient),
		},
	})
	registry.MustAdd(&graph.Op{
		Name: "softmax_cross_entropy", Doc: "Sums the negative log-probability of each label over a batch of scores.",
		Inputs: dataAndLabel, Indices: []int{1}, Resources: opbuild.TempSpace,
		IndexRange: func(_ *graph.Node, in []ndarray.Spec) int { return in[0].Shape[1] },
		Shape: func(s *graph.Shapes) error {
			err := opbuild.CheckRank(s, 0, 2, 2)
			if s.SetOut(0, ndarray.Shape{1}); err == nil && s.In[0].HasRank() {
				s.SetIn(1, s.In[0][:1])
			}
			return err
		},
		FLOPs: opbuild.NewPerElementFLOPs(4), Dense: opbuild.NewGenericFloatKernels(emitCrossEntropy[float32], emitCrossEntropy[float64]),
		Backward: &graph.Backward{
			Reads: opbuild.ReadsGradientAndAllInputs, Resources: opbuild.TempSpace,
			Dense: opbuild.NewGenericFloatKernels(emitCrossEntropyGradient[float32], emitCrossEntropyGradient[float64]),
		},
	})
}

// computeMAEGradient returns -1 for y == label, as MXNet does.
func computeMAEGradient(y, label float64) float64 {
	if y > label {
		return 1
	}
	return -1
}

func inferRegressionShape(s *graph.Shapes) error {
	s.Same(opbuild.FirstOperand, opbuild.FirstOperand)
	switch data, label := s.In[0], s.In[1]; {
	case !data.Known(), len(data) > 0 && len(label) > 0 && label[0] == data[0] && label.Size() == data.Size():
	case !label.HasRank() && len(data) == 2 && data[1] == 1:
		s.SetIn(1, data[:1])
	default:
		s.SetIn(1, data)
	}
	return nil
}

func newRegressionGradientKernels(residual elemfunc.Func) graph.Kernels {
	return opbuild.NewFloatKernels(func(p *opbuild.Program) {
		if p.IsRequested(0) {
			labels, y := sparse.GetDenseInput(p, 0), p.Input(1)
			dx, exampleSize := p.Output(0), opbuild.EnsureRankOne(y.Shape)[1:].Size()
			p.EmitElementwise(residual, dx, y, labels.Reshape(y.Shape...))
			p.EmitElementwise(elemfunc.NewAffine(graph.AttrsOf[regressionAttrs](p.Node).Scale/float64(exampleSize), 0), dx, dx)
		}
		p.EmitZero(1)
	})
}

func emitMakeLossGradient(p *opbuild.Program) {
	a, dx := graph.AttrsOf[makeLossAttrs](p.Node), p.Output(0)
	if !normalizesByValidCount(p.Node) {
		scale := a.Scale
		if a.Normalization == "batch" {
			scale /= float64(opbuild.EnsureRankOne(dx.Shape)[0])
		}
		p.EmitCopy(dx, p.NewConstant(scale))
		return
	}
	valid := p.NewTemp()
	p.EmitElementwise(elemfunc.NewComparison(false, false, true), dx, p.Input(0), p.NewConstant(a.Threshold))
	p.EmitReduce(opbuild.SumReducer, valid, dx)
	p.EmitElementwise(elemfunc.NewUnary(func(count float64) float64 { return a.Scale / max(count, 1) }), valid, valid)
	p.EmitCopy(dx, valid)
}

// forEachLabelOffset calls visit with the flat index of each example's label in a matrix of scores.
func forEachLabelOffset(labels []int64, classes int, visit func(offset int)) error {
	if err := opbuild.CheckIndices("label", labels, 0, classes); err != nil {
		return err
	}
	for i, label := range labels {
		visit(i*classes + int(label))
	}
	return nil
}

func emitCrossEntropy[T kernels.Float](p *opbuild.Program) {
	x := p.Input(0).Reshape(p.In[0].Shape[0], p.In[0].Shape[1], 1)
	logProbs := p.NewTemp(x.Shape...)
	nn.EmitLogSoftmax(p, logProbs, x, 1)
	p.AddStep(func(c *graph.Call) error {
		values, sum := logProbs.Values[T](c), 0.0
		err := forEachLabelOffset(c.Input[int64](1), x.Shape[1], func(offset int) { sum -= float64(values[offset]) })
		c.Output[T](0)[0] = T(sum)
		return err
	})
}

func emitCrossEntropyGradient[T kernels.Float](p *opbuild.Program) {
	x, dx := p.Input(1), p.Output(0)
	nn.EmitSoftmax(p, dx, x, p.SplitAtAxis(x.Shape, 1), 1)
	p.AddStep(func(c *graph.Call) error {
		values := dx.Values[T](c)
		return forEachLabelOffset(c.Input[int64](2), x.Shape[1], func(offset int) { values[offset]-- })
	})
	p.EmitElementwise(elemfunc.Multiply, dx, dx, p.Input(0))
	p.EmitZero(1)
}
