package indexing

import (
	"math"
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/keysort"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/reduce"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

type ArgMinMaxAttrs struct {
	Axis     *int `attr:"axis" default:"None" doc:"The axis to search; None for the flattened array."`
	KeepDims bool `attr:"keepdims" default:"False" doc:"Whether that axis stays, with size one."`
}

type topKAttrs struct {
	Axis   *int          `attr:"axis" default:"-1" doc:"The axis to search; None for the flattened array."`
	K      int           `attr:"k" default:"1" doc:"How many elements to take; all if below 1."`
	Return string        `attr:"ret_typ" default:"indices" oneof:"indices value both mask" doc:"What to return; mask has ones at the chosen elements."`
	Ascend bool          `attr:"is_ascend" default:"False" doc:"Whether to take the smallest."`
	DType  ndarray.DType `attr:"dtype" default:"float32" doc:"The type of the indices."`

	// nanFirst ranks NaN before all numbers in ascending order too, so that argmin finds it.
	nanFirst bool
}

type sortAttrs struct {
	Axis   *int `attr:"axis" default:"-1" doc:"The axis to sort; None for the flattened array."`
	Ascend bool `attr:"is_ascend" default:"True" doc:"Whether the smallest come first."`
}

type argsortAttrs struct {
	sortAttrs
	DType ndarray.DType `attr:"dtype" default:"float32" doc:"The type of the indices."`
}

func (a *topKAttrs) hasValues() bool { return a.Return == "value" || a.Return == "both" }

func (a *topKAttrs) resolveK(length int) int {
	if a.K < 1 {
		return length
	}
	return a.K
}

func (a *topKAttrs) inferShape(data ndarray.Shape) (ndarray.Shape, error) {
	searched, axis := ndarray.Shape{data.Size()}, 0
	if a.Axis != nil {
		var err error
		if axis, err = opbuild.ResolveAxis(data, "axis", *a.Axis); err != nil {
			return nil, err
		}
		searched = data
	}
	if searched[axis] != ndarray.Unknown && a.K > searched[axis] {
		return nil, opbuild.NewShapeError("k (%d) exceeds the axis length (%d) of shape %v", a.K, searched[axis], data)
	}
	if a.Return == "mask" {
		return data, nil
	}
	return searched.With(axis, a.resolveK(searched[axis])), nil
}

// setTopKRules sets the rules and kernels of an operator that is a special case of topk.
func setTopKRules(getAttrs func(n *graph.Node) *topKAttrs, op *graph.Op) *graph.Op {
	op.Inputs, op.FLOPs = opbuild.DataInput, opbuild.NewPerElementFLOPs(1)
	op.Dense = opbuild.NewNumericKernels(func(p *opbuild.Program) { emitTopK(p, getAttrs(p.Node)) })
	if op.Shape != nil {
		return op
	}
	op.Resources = opbuild.TempSpace
	op.Shape = func(s *graph.Shapes) error {
		s.Same(nil, sliceutil.Iota(len(s.Out)))
		return opbuild.NewDataShapeRule(func(n *graph.Node, data ndarray.Shape) (ndarray.Shape, error) { return getAttrs(n).inferShape(data) })(s)
	}
	op.Type = func(t *graph.Types) error {
		a := getAttrs(t.Node)
		if a.Return != "indices" {
			t.Same(opbuild.FirstOperand, opbuild.FirstOperand)
		}
		switch a.Return {
		case "value":
			t.SetOut(len(t.Out)-1, ndarray.Int32)
		case "indices", "both":
			t.SetOut(len(t.Out)-1, a.DType)
		}
		return nil
	}
	if op.Grad == nil {
		op.IndexOutputsFor = func(n *graph.Node) []int {
			if getAttrs(n).Return == "indices" {
				return opbuild.FirstOperand
			}
			return []int{1}
		}
		op.Outputs = func(n *graph.Node) []string {
			if getAttrs(n).hasValues() {
				return []string{"output0", "output1"}
			}
			return []string{"output"}
		}
		op.Visible = func(n *graph.Node) int {
			if getAttrs(n).Return == "both" {
				return 2
			}
			return 1
		}
		op.Backward = &graph.Backward{
			Name: "_backward_topk", Resources: opbuild.TempSpace, Dense: opbuild.NewFloatKernels(func(p *opbuild.Program) { emitTopKGradient(p, getAttrs(p.Node)) }),
			Reads: func(n *graph.Node) []graph.BackwardInput {
				if !getAttrs(n).hasValues() {
					return nil
				}
				return []graph.BackwardInput{graph.Grad(0), graph.Out(0), graph.Out(1)}
			},
		}
	}
	return op
}

func registerSort(registry *graph.Registry) {
	registry.MustAdd(setTopKRules(graph.AttrsOf[topKAttrs], &graph.Op{
		Name: "topk", Doc: "Finds the k largest elements along an axis, in order.", Attrs: topKAttrs{},
	}))
	registry.MustAdd(setTopKRules(func(n *graph.Node) *topKAttrs {
		a := graph.AttrsOf[sortAttrs](n)
		return &topKAttrs{Axis: a.Axis, Return: "value", Ascend: a.Ascend}
	}, &graph.Op{Name: "sort", Doc: "Sorts along an axis. NaN counts as the largest.", Attrs: sortAttrs{}}))
	registry.MustAdd(setTopKRules(func(n *graph.Node) *topKAttrs {
		a := graph.AttrsOf[argsortAttrs](n)
		return &topKAttrs{Axis: a.Axis, Return: "indices", Ascend: a.Ascend, DType: a.DType}
	}, &graph.Op{
		Name: "argsort", Doc: "Returns the indices that sort an axis. Equal elements keep their order.",
		Attrs: argsortAttrs{}, IndexOutputs: opbuild.FirstOperand, Grad: graph.ZeroGrad,
	}))
	registry.MustAdd(NewArgMinMaxOp("argmax", "Returns the index of the first NaN along an axis, or else of the first largest element.",
		ArgMinMaxAttrs{}, graph.AttrsOf[ArgMinMaxAttrs], false))
	registry.MustAdd(NewArgMinMaxOp("argmin", "Returns the index of the first NaN along an axis, or else of the first smallest element.",
		ArgMinMaxAttrs{}, graph.AttrsOf[ArgMinMaxAttrs], true))
	registry.MustAdd(NewArgMinMaxOp("argmax_channel", "Returns the index of the first largest element along axis 1.",
		nil, func(*graph.Node) *ArgMinMaxAttrs { return &ArgMinMaxAttrs{Axis: new(1)} }, false))
}

func NewArgMinMaxOp(name, doc string, attrs any, getArgAttrs func(n *graph.Node) *ArgMinMaxAttrs, ascend bool) *graph.Op {
	getAttrs := func(n *graph.Node) *topKAttrs {
		return &topKAttrs{Axis: getArgAttrs(n).Axis, K: 1, Return: "indices", Ascend: ascend, nanFirst: true}
	}
	return setTopKRules(getAttrs, &graph.Op{
		Name: name, Doc: doc, Attrs: attrs, IndexOutputs: opbuild.FirstOperand, Grad: graph.ZeroGrad,
		Shape: opbuild.NewRankedShapeRule(func(n *graph.Node, in []ndarray.Shape) (ndarray.Shape, error) {
			if _, err := getAttrs(n).inferShape(in[0]); err != nil {
				return nil, err
			}
			return reduce.NewAxisAttrs(getArgAttrs(n).Axis, getArgAttrs(n).KeepDims).InferShape(in[0])
		}),
	})
}

// selectTopK returns the k smallest of n keys, sorted. Whenever buffer, which is longer than k, is full, it is sorted
// and truncated to k, and the k-th key becomes the threshold for later ones.
func selectTopK(buffer []keysort.Pair, k, n int, key func(i int) int64) []keysort.Pair {
	kept, full := buffer[:0], false
	for i := range n {
		next := key(i)
		if full && next >= kept[k-1].Key {
			continue
		}
		if kept = append(kept, keysort.Pair{Key: next, Index: int64(i)}); len(kept) == len(buffer) {
			slices.SortFunc(kept, keysort.ComparePairs)
			kept, full = kept[:k], true
		}
	}
	slices.SortFunc(kept, keysort.ComparePairs)
	return kept[:k]
}

// minRadixSortK is the minimum k for which a radix sort of a whole line is faster than selection, if k is also at
// least an eighth of the line.
const minRadixSortK = 128

// sortAllKeys sorts n keys. buffer must hold 2n pairs, followed by the radix sort's counts.
func sortAllKeys(buffer []keysort.Pair, n int, key func(i int) int64) []keysort.Pair {
	for i := range n {
		buffer[i] = keysort.Pair{Key: key(i), Index: int64(i)}
	}
	return keysort.RadixSort(buffer[:n], buffer[n:2*n], ndarray.As[int64](ndarray.BytesOf(buffer[2*n:])))
}

// appendArgMinMax is a vectorized selectTopK for k = 1. It appends nothing for a line that contains NaN.
func appendArgMinMax(m *kernels.Machine, best []keysort.Pair, line []float32, ascend bool) []keysort.Pair {
	var top [1]float32
	sign := float32(1)
	if ascend {
		sign = -1
	}
	kernels.RowMinMax(m, top[:], line, len(line), sign)
	if i := slices.Index(line, top[0]); i >= 0 {
		return append(best, keysort.Pair{Index: int64(i)})
	}
	return best
}

func emitTopK(p *opbuild.Program, a *topKAttrs) {
	x, first, second := p.Input(0), p.Output(0), p.Output(len(p.Out)-1)
	lines, mask, hasValues := opbuild.SplitAtAxis(x.Shape, a.Axis), a.Return == "mask", a.hasValues()
	if mask {
		p.EmitZero(0)
	}
	nanFirst := a.nanFirst && x.DType.IsFloat()
	k, width, keyMask := a.resolveK(lines.Len), x.DType.Size(), int64(-1)
	if a.Ascend {
		keyMask = 0
	}
	items, grain, size := lines.Outer*lines.Inner, opbuild.ScalarGrain/max(lines.Len, 1), min(2*k, lines.Len+1)
	byRadix := k >= max(minRadixSortK, lines.Len/8)
	if byRadix {
		size = 2*lines.Len + keysort.GetBucketCount(lines.Len)/2
	}
	workspace := p.NewTempOf(ndarray.Int64, p.WorkerCount(items, grain), size, 2)
	p.AddParallelStep(items, grain, func(c *graph.Call, worker, lo, hi int) {
		values, buffer := x.Bytes(c), ndarray.As[keysort.Pair](workspace.Bytes(c))[worker*size:][:size]
		for line := lo; line < hi; line++ {
			from, to := opbuild.GetLineOffset(lines, line, lines.Len), opbuild.GetLineOffset(lines, line, k)
			key := func(i int) int64 {
				rank := keysort.GetElementKey(x.DType, values, from+i*lines.Inner)
				if nanFirst && rank == keysort.NaNKey {
					return math.MinInt64
				}
				return rank ^ keyMask
			}
			best := buffer[:0]
			if byRadix {
				best = sortAllKeys(buffer, lines.Len, key)[:k]
			} else if k == 1 && x.DType == ndarray.Float32 && lines.Inner == 1 {
				best = appendArgMinMax(c.Machine, best, ndarray.As[float32](values)[from:][:lines.Len], a.Ascend)
			}
			if len(best) == 0 {
				best = selectTopK(buffer, k, lines.Len, key)
			}
			for i, chosen := range best {
				source, target := from+int(chosen.Index)*lines.Inner, to+i*lines.Inner
				if mask {
					opbuild.SetElement(first.DType, first.Bytes(c), source, 1.0)
					continue
				}
				if second.Values[int64](c)[target] = chosen.Index; hasValues {
					copy(opbuild.GetItem(first.Bytes(c), target, width), opbuild.GetItem(values, source, width))
				}
			}
		}
	})
}

func emitTopKGradient(p *opbuild.Program, a *topKAttrs) {
	if p.EmitZero(0); !a.hasValues() {
		return
	}
	lines, width := opbuild.SplitAtAxis(p.Out[0].Shape, a.Axis), p.DType.Size()
	k := a.resolveK(lines.Len)
	p.AddStep(func(c *graph.Call) error {
		indices := c.Input[int64](2)
		if err := opbuild.CheckIndices("index", indices, 0, lines.Len); err != nil { // a narrow dtype may have wrapped them
			return err
		}
		for i, index := range indices {
			item := (i/lines.Inner/k*lines.Len+int(index))*lines.Inner + i%lines.Inner
			copy(opbuild.GetItem(c.Out[0].Bytes(), item, width), opbuild.GetItem(c.In[0].Bytes(), i, width))
		}
		return nil
	})
}
