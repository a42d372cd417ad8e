package loss

import (
	"math"
	"slices"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/nn"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/tensor"
)

type ctcAttrs struct {
	DataLengths  bool   `attr:"use_data_lengths" default:"False" doc:"Whether an input gives each sequence's length."`
	LabelLengths bool   `attr:"use_label_lengths" default:"False" doc:"Whether an input gives each label's length. Otherwise a label ends at 0, or at -1 if the blank is last."`
	Blank        string `attr:"blank_label" default:"first" oneof:"first last" doc:"Which class is the blank."`
}

type warpCTCAttrs struct {
	LabelLength int `attr:"label_length" min:"1" doc:"The padded length of each label. 0 is padding."`
	InputLength int `attr:"input_length" min:"1" doc:"The length of the sequences."`
}

// ctcAlignment runs the CTC forward-backward algorithm on one sequence. Its states are the label's classes with a blank
// before, between and after them.
type ctcAlignment struct {
	// In logProbs and gradient, time t and class k are at index t*stride + k.
	logProbs, gradient []float64
	steps, stride      int
	label              []int64
	blank              int
}

func (a ctcAlignment) stateClass(state int) int {
	if state%2 == 0 {
		return a.blank
	}
	return int(a.label[state/2])
}

func logAddExp(x, y float64) float64 {
	if maximum := max(x, y); !math.IsInf(maximum, -1) {
		return maximum + math.Log1p(math.Exp(-math.Abs(x-y)))
	}
	return x
}

// sumTransitions returns the log-probability of entering state from adjacentRow. direction is 1 for the forward
// recursion, and -1 for the backward one.
func (a ctcAlignment) sumTransitions(adjacentRow []float64, state, direction int) float64 {
	sum := adjacentRow[state]
	for distance := 1; distance <= 2; distance++ {
		if from := state - distance*direction; from >= 0 && from < len(adjacentRow) &&
			(distance == 1 || a.stateClass(from) != a.stateClass(state)) {
			sum = logAddExp(sum, adjacentRow[from])
		}
	}
	return sum
}

// computeLoss returns the negative log-likelihood, and subtracts each class's posterior from gradient. If no alignment
// exists, the loss is 0 and feasible is false.
func (a ctcAlignment) computeLoss(workspace []float64) (loss float64, feasible bool) {
	states := 2*len(a.label) + 1
	row := func(t int) []float64 { return workspace[t*states:][:states] }
	initRow := func(t, state int) {
		for s := range states {
			row(t)[s] = math.Inf(-1)
		}
		row(t)[state] = 0
	}
	initRow(0, 0) // row t+1 holds alpha at time t
	for t := range a.steps {
		for s := range states {
			row(t + 1)[s] = a.sumTransitions(row(t), s, 1) + a.logProbs[t*a.stride+a.stateClass(s)]
		}
	}
	total := a.sumTransitions(row(a.steps), states-1, 1)
	if math.IsInf(total, -1) {
		return 0, false
	}
	initRow(a.steps+1, states-1) // the backward recursion overwrites each row with beta
	for t := a.steps - 1; t >= 0; t-- {
		for s := range states {
			beta := a.sumTransitions(row(t+2), s, -1)
			a.gradient[t*a.stride+a.stateClass(s)] -= math.Exp(row(t + 1)[s] + beta - total)
			row(t + 1)[s] = beta + a.logProbs[t*a.stride+a.stateClass(s)]
		}
	}
	return -total, true
}

func emitCTCLoss(p *opbuild.Program) {
	a, shape, width := graph.AttrsOf[ctcAttrs](p.Node), p.In[0].Shape, p.In[1].Shape[1]
	logProbs, losses, gradient, workspace := p.NewTemp(shape...), p.Output(0), p.Output(1), p.NewTemp(shape[0]+2, 2*width+1)
	classes := shape[2]
	blank, terminator := 0, int64(0)
	if a.Blank == "last" {
		blank, terminator = classes-1, -1
	}
	p.AddStep(func(c *graph.Call) error {
		g, logValues := gradient.Values[float64](c), logProbs.Values[float64](c)
		for offset := 0; offset < len(logValues); offset += classes {
			total := math.Inf(-1)
			for _, x := range c.Input[float64](0)[offset:][:classes] {
				total = logAddExp(total, x)
			}
			for k, x := range c.Input[float64](0)[offset:][:classes] {
				logValues[offset+k], g[offset+k] = x-total, math.Exp(x-total)
			}
		}
		for i := range shape[1] {
			steps, label := int64(shape[0]), c.Input[int64](1)[i*width:][:width]
			length := int64(width)
			if end := slices.Index(label, terminator); end >= 0 {
				length = int64(end)
			}
			if a.DataLengths {
				steps = c.Input[int64](2)[i]
			}
			if a.LabelLengths {
				length = c.Input[int64](len(c.In) - 1)[i]
			}
			if steps < 0 || steps > int64(shape[0]) || length < 0 || length > int64(width) {
				return diag.New("out-of-range", "sequence %d has data length %d and label length %d, but the maximums are %d and %d",
					i, steps, length, shape[0], width)
			}
			if err := opbuild.CheckIndices("label", label[:length], 0, classes); err != nil {
				return err
			}
			loss, feasible := ctcAlignment{logValues[i*classes:], g[i*classes:], int(steps), shape[1] * classes, label[:length], blank}.
				computeLoss(workspace.Values[float64](c))
			losses.Values[float64](c)[i] = loss
			if !feasible {
				steps = 0
			}
			for t := int(steps); t < shape[0]; t++ {
				clear(g[(t*shape[1]+i)*classes:][:classes])
			}
		}
		return nil
	})
}

func inferCTCShape(s *graph.Shapes) error {
	data := s.In[0]
	if err := opbuild.CheckRank(s, 0, 3, 3); err != nil || !data.Known() {
		return err
	}
	if data.Size() == 0 {
		return opbuild.NewShapeError("%s has shape %v, which is empty", s.Node.Inputs[0].Name(), data)
	}
	s.SetIn(1, ndarray.Shape{data[1], ndarray.Unknown})
	for i := 2; i < len(s.In); i++ {
		s.SetIn(i, data[1:2])
	}
	s.SetOut(0, data[1:2])
	s.SetOut(1, data)
	return nil
}

func registerCTC(registry *graph.Registry) {
	registry.MustAdd(opbuild.SetNames("CTCLoss ctc_loss _contrib_CTCLoss _contrib_ctc_loss _npx_ctc_loss", &graph.Op{
		Doc:   "The connectionist temporal classification loss of each sequence, from scores of shape (time, batch, classes).",
		Attrs: ctcAttrs{}, Outputs: graph.Always("out", "grad"), Visible: opbuild.OneVisibleOutput, Indices: []int{1, 2, 3},
		Inputs: func(n *graph.Node) []string {
			a := graph.AttrsOf[ctcAttrs](n)
			names := []string{"data", "label"}
			if a.DataLengths {
				names = append(names, "data_lengths")
			}
			if a.LabelLengths {
				names = append(names, "label_lengths")
			}
			return names
		},
		IndexRange: func(n *graph.Node, in []ndarray.Spec) int {
			a := graph.AttrsOf[ctcAttrs](n)
			limit := in[0].Shape[2] // must be valid for the labels and for both length inputs
			if a.DataLengths {
				limit = min(limit, in[0].Shape[0]+1)
			}
			if a.LabelLengths {
				limit = min(limit, in[1].Shape[1]+1)
			}
			return limit
		},
		Shape: inferCTCShape, Resources: opbuild.TempSpace, KeepOutput: true, FLOPs: opbuild.NewPerElementFLOPs(8),
		Dense: opbuild.NewFloat64Kernels(emitCTCLoss),
		Backward: &graph.Backward{Reads: graph.Always(graph.Grad(0), graph.Out(1)), InputCount: 1,
			Dense: opbuild.NewFloatKernels(func(p *opbuild.Program) {
				p.EmitElementwise(elemfunc.Multiply, p.Output(0), p.Input(1), p.Input(0).Reshape(p.In[0].Shape[0], 1))
			})},
	}))
	registry.MustAdd(&graph.Op{
		Name: "WarpCTC", Doc: "A loss layer on scores of shape (time*batch, classes). It returns the softmax, and its gradient is that of CTCLoss.",
		Attrs: warpCTCAttrs{}, Inputs: dataAndLabel, Labels: []int{1}, KeepOutput: true, FLOPs: opbuild.NewPerElementFLOPs(4),
		IndexRange: func(_ *graph.Node, in []ndarray.Spec) int { return in[0].Shape[1] },
		Shape: func(s *graph.Shapes) error {
			s.Same(opbuild.FirstOperand, opbuild.FirstOperand)
			a, data := graph.AttrsOf[warpCTCAttrs](s.Node), s.In[0]
			if err := opbuild.CheckRank(s, 0, 2, 2); err != nil || !data.Known() {
				return err
			}
			if data[0]%a.InputLength != 0 {
				return opbuild.NewShapeError("%s has shape %v, whose first dimension is not a multiple of input_length (%d)",
					s.Node.Inputs[0].Name(), data, a.InputLength)
			}
			if labels := opbuild.MultiplySizes(data[0]/a.InputLength, a.LabelLength); s.In[1].Size() != labels {
				s.SetIn(1, ndarray.Shape{labels})
			}
			return nil
		},
		Dense: opbuild.NewFloatKernels(func(p *opbuild.Program) { nn.EmitSoftmaxForward(p, opbuild.SplitAtAxis(p.In[0].Shape, new(1)), 1) }),
		Grad: func(b *graph.Builder, n *graph.Node, _ []graph.Value) []graph.Value {
			a := graph.AttrsOf[warpCTCAttrs](n)
			scores, labels := opbuild.ApplyReshape(b, n.Inputs[0], tensor.ReshapeSplit, a.InputLength,
				tensor.ReshapeInfer, tensor.ReshapeKeep),
				opbuild.ApplyReshape(b, n.Inputs[1], tensor.ReshapeInfer, a.LabelLength)
			loss := b.Apply("CTCLoss", nil, scores, labels).Node
			return []graph.Value{b.Apply("reshape_like", nil, loss.Out(loss.NumOutputs()-1), n.Inputs[0]), b.Zeros(n.Inputs[1])}
		},
	})
}
