package indexing

import (
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/reduce"
	"github.com/glassnet/glassnet/core/ops/internal/sparse"
)

// Gather maps each output item to an input item. An item is Inner contiguous elements.
type Gather struct {
	Inner int
	// Source returns the index of the input item for output item i, or -1 for zeros.
	Source func(indices []int64, i int) int
	// check, if not nil, rejects indices that are invalid for Source.
	check func(indices []int64) error
}

// GatherRule returns a node's Gather for the shapes of its data and its optional indices.
type GatherRule func(n *graph.Node, data, indices ndarray.Shape) Gather

// prepare returns the node's Gather, and adds the step that validates the indices.
func (g GatherRule) prepare(p *opbuild.Program, data ndarray.Shape, indices int) Gather {
	var shape ndarray.Shape
	if indices < len(p.In) {
		shape = p.In[indices].Shape
	}
	plan := g(p.Node, data, shape)
	if plan.check != nil {
		p.AddStep(func(c *graph.Call) error { return plan.check(c.Input[int64](indices)) })
	}
	return plan
}

// forwardKernels returns the forward kernels. Input data is the dense or row_sparse data, and the other input holds the
// indices.
func (g GatherRule) forwardKernels(data int) graph.Kernels {
	return opbuild.NewAnyKernels(func(p *opbuild.Program) {
		plan := g.prepare(p, p.In[data].Shape, 1-data)
		width := plan.Inner * p.DType.Size()
		p.AddParallelStep(p.Out[0].Shape.Size()/plan.Inner, opbuild.VectorGrain/(plan.Inner+opbuild.MinRunLength),
			func(c *graph.Call, _, lo, hi int) {
				indices, out := c.Input[int64](1-data), c.Out[0].Bytes()
				for i := lo; i < hi; i++ {
					var src []byte
					if item := plan.Source(indices, i); item >= 0 {
						src = sparse.GetRow(c.In[data], item, width)
					}
					sparse.CopyOrClear(opbuild.GetItem(out, i, width), src)
				}
			})
	})
}

// BackwardKernels returns the gradient kernels, whose inputs are the output gradient and the indices. The indices' gradient is
// zero.
func (g GatherRule) BackwardKernels(data int) graph.Kernels {
	return opbuild.NewFloatKernels(func(p *opbuild.Program) {
		p.EmitZero(0, 1)
		if p.IsRequested(data) && p.In[0].Shape.Size() > 0 {
			p.AddStep(p.SelectByDType(newScatterAddStep[float32], newScatterAddStep[float64])(g.prepare(p, p.Out[data].Shape, 1), data))
		}
	})
}

func newScatterAddStep[T kernels.Float](plan Gather, result int) opbuild.Step {
	const minVectorLength = 96
	return func(c *graph.Call) error {
		g, indices, sums := c.Input[T](0), c.Input[int64](1), c.Output[T](result)
		for i := range len(g) / plan.Inner {
			item := plan.Source(indices, i)
			if item < 0 {
				continue
			}
			if dst := sums[item*plan.Inner:][:plan.Inner]; len(dst) < minVectorLength {
				for j, x := range g[i*plan.Inner:][:len(dst)] {
					dst[j] += x
				}
			} else {
				kernels.ApplyBinary(c.Machine, kernels.Add, dst, dst, g[i*plan.Inner:][:plan.Inner])
			}
		}
		return nil
	}
}

// newIndexResolver returns the function that maps any index into [0, size) for mode, and the validation that mode requires.
func newIndexResolver(mode string, size int) (resolve func(index int64) int, check func(indices []int64) error) {
	if mode == "raise" || size == 0 {
		check = func(indices []int64) error { return opbuild.CheckIndices("index", indices, -size, size) }
	}
	if mode == "clip" {
		return func(index int64) int { return max(0, min(int(index), size-1)) }, check
	}
	return func(index int64) int { return opbuild.NormalizeIndex(int(index)%size, size) }, check
}

type takeAttrs struct {
	Axis int    `attr:"axis" default:"0" doc:"The axis that the indices run along."`
	Mode string `attr:"mode" default:"clip" oneof:"clip wrap raise" doc:"The handling of an index out of range: clamp it, wrap it around, or fail."`
}

type pickAttrs struct {
	Axis     *int   `attr:"axis" default:"-1" doc:"The axis that the indices run along; None for the flattened array."`
	KeepDims bool   `attr:"keepdims" default:"False" doc:"Whether that axis stays, with size one."`
	Mode     string `attr:"mode" default:"clip" oneof:"clip wrap" doc:"The handling of an index out of range: clamp it, or wrap it around."`
}

// setGatherKernels sets the kernels of an operator whose inputs are data and indices.
func setGatherKernels(g GatherRule, op *graph.Op) *graph.Op {
	op.Indices, op.Dense = []int{1}, g.forwardKernels(0)
	if op.Backward == nil {
		op.Backward = &graph.Backward{InputCount: 1}
	}
	if op.Backward.Dense = g.BackwardKernels(0); op.Backward.Reads == nil {
		op.Backward.Reads = opbuild.ReadsGradientAndSecondInput
	}
	return op
}

func registerGather(registry *graph.Registry) {
	registry.MustAdd(setGatherKernels(planTake, &graph.Op{
		Name: "take", Doc: "Takes the slices along an axis that indices lists.", Attrs: takeAttrs{},
		Inputs: graph.Always("a", "indices"), Resources: opbuild.TempSpace,
		IndexRange: func(n *graph.Node, in []ndarray.Spec) int {
			return in[0].Shape[opbuild.NormalizeIndex(graph.AttrsOf[takeAttrs](n).Axis, len(in[0].Shape))]
		},
		Shape: opbuild.NewRankedShapeRule(func(n *graph.Node, in []ndarray.Shape) (ndarray.Shape, error) {
			axis, err := opbuild.ResolveAxis(in[0], "axis", graph.AttrsOf[takeAttrs](n).Axis)
			if err != nil {
				return nil, err
			}
			return opbuild.InsertAxes(opbuild.RemoveAxis(in[0], axis), axis, in[1]...), nil
		}),
		Sparse: opbuild.NewSparseRule(opbuild.RestrictCases(func(n *graph.Node) bool { return graph.AttrsOf[takeAttrs](n).Axis == 0 },
			opbuild.ParseCases("cd>c", opbuild.NewAnyKernels(emitTakeCSR)))),
		Backward: &graph.Backward{Resources: opbuild.TempSpace},
	}))
	registry.MustAdd(setPickRules(graph.AttrsOf[pickAttrs], &graph.Op{
		Name: "pick", Aliases: []string{"choose_element_0index"}, Attrs: pickAttrs{}, Inputs: graph.Always("data", "index"),
		Doc: "Takes one element from each line along an axis, at the given index.",
	}))
	registry.MustAdd(setPickRules(func(*graph.Node) *pickAttrs { return &pickAttrs{Axis: new(-1), Mode: "clip"} }, &graph.Op{
		Name: "batch_take", Doc: "Takes one element from each row, at the given index.", Inputs: graph.Always("a", "indices"),
	}))
	registry.MustAdd(setGatherKernels(planGatherND, &graph.Op{
		Name: "gather_nd", Doc: "Takes the slices whose leading coordinates run along the first axis of indices.",
		Inputs:     graph.Always("data", "indices"),
		IndexRange: func(_ *graph.Node, in []ndarray.Spec) int { return slices.Min(in[0].Shape[:in[1].Shape[0]]) },
		Shape: opbuild.NewRankedShapeRule(func(n *graph.Node, in []ndarray.Shape) (ndarray.Shape, error) {
			if len(in[1]) > 0 && in[1][0] == ndarray.Unknown {
				return ndarray.UnknownShape(), nil
			}
			if len(in[1]) == 0 || in[1][0] < 1 || in[1][0] > len(in[0]) {
				return nil, opbuild.NewShapeError("%s has shape %v, but its first size must count leading axes of the shape %v",
					n.Inputs[1].Name(), in[1], in[0])
			}
			return opbuild.EnsureRankOne(slices.Concat(in[1][1:], in[0][in[1][0]:])), nil
		}),
	}))
}

func planTake(n *graph.Node, data, indices ndarray.Shape) Gather {
	return graph.AttrsOf[takeAttrs](n).planGather(data, indices.Size())
}

func (a *takeAttrs) planGather(data ndarray.Shape, count int) Gather {
	lines := opbuild.SplitAtAxis(data, &a.Axis)
	resolve, check := newIndexResolver(a.Mode, lines.Len)
	return Gather{lines.Inner, func(indices []int64, i int) int { return i/count*lines.Len + resolve(indices[i%count]) }, check}
}

func emitTakeCSR(p *opbuild.Program) {
	plan := GatherRule(planTake).prepare(p, p.In[0].Shape, 1)
	p.AddStep(func(c *graph.Call) error {
		sparse.AssembleCSR(c.Out[0], 0, func(i int) sparse.EntryRange {
			return sparse.GetRowEntries(c.In[0], plan.Source(c.Input[int64](1), i))
		})
		return nil
	})
}

func setPickRules(getAttrs func(n *graph.Node) *pickAttrs, op *graph.Op) *graph.Op {
	op.IndexRange = func(n *graph.Node, in []ndarray.Spec) int {
		return opbuild.SplitAtAxis(in[0].Shape, getAttrs(n).Axis).Len
	}
	op.Shape = func(s *graph.Shapes) error {
		a := getAttrs(s.Node)
		if !s.In[0].HasRank() {
			return nil
		}
		out, err := reduce.NewAxisAttrs(a.Axis, a.KeepDims).InferShape(s.In[0])
		if err != nil {
			return err
		}
		if s.SetOut(0, out); out.Known() && (!s.In[1].Known() || s.In[1].Size() != out.Size()) {
			index, _ := reduce.NewAxisAttrs(a.Axis, false).InferShape(s.In[0])
			s.SetIn(1, index)
		}
		return nil
	}
	return setGatherKernels(func(n *graph.Node, data, _ ndarray.Shape) Gather {
		lines := opbuild.SplitAtAxis(data, getAttrs(n).Axis)
		resolve, check := newIndexResolver(getAttrs(n).Mode, lines.Len)
		return Gather{1, func(indices []int64, i int) int {
			return opbuild.GetLineOffset(lines, i, lines.Len) + resolve(indices[i])*lines.Inner
		}, check}
	}, op)
}

// planGatherND counts a negative coordinate from the end of its axis.
func planGatherND(_ *graph.Node, data, indices ndarray.Shape) Gather {
	sizes, count := data[:indices[0]], indices[1:].Size()
	return Gather{data[len(sizes):].Size(), func(indices []int64, i int) (item int) {
		for axis, size := range sizes {
			item = item*size + opbuild.NormalizeIndex(int(indices[axis*count+i]), size)
		}
		return item
	}, func(indices []int64) error {
		for axis, size := range sizes {
			if err := opbuild.CheckIndices("coordinate", indices[axis*count:][:count], -size, size); err != nil {
				return err
			}
		}
		return nil
	}}
}
