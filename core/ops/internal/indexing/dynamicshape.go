package indexing

import (
	"cmp"
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elementwise"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/keysort"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

type uniqueAttrs struct {
	Axis   int  `attr:"axis" default:"0" doc:"The axis whose slices are compared."`
	Sorted bool `attr:"sorted" default:"True" doc:"Whether the slices are sorted, or in order of first occurrence."`
}

// registerDynamicShape registers the operators whose output shapes depend on data.

func registerDynamicShape(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: "_nonzero", Doc: "Returns the coordinates of the elements that are not zero, a row for each axis.",
		Inputs: opbuild.DataInput, Dynamic: true, Type: opbuild.InferInt64Output, Dense: opbuild.NewAnyKernels(emitNonZero),
		Shape: opbuild.NewDataShapeRule(func(_ *graph.Node, data ndarray.Shape) (ndarray.Shape, error) {
			return ndarray.Shape{len(data), ndarray.Unknown}, nil
		}),
	})
	registry.MustAdd(&graph.Op{
		Name: "_unique", Doc: "Returns the distinct slices along an axis, their first indices, each input slice's index among them, and their counts.",
		Attrs: uniqueAttrs{}, Inputs: opbuild.DataInput, Outputs: graph.Always("output", "first", "inverse", "counts"),
		Dynamic: true, IndexOutputs: []int{1, 2, 3}, Shape: inferUniqueShape, Dense: opbuild.NewNumericKernels(emitUnique),
		Type: func(t *graph.Types) error {
			t.SetOut(1, ndarray.Int64)
			t.Same(nil, []int{1, 2, 3})
			return opbuild.InferTypeFromFirst(t)
		},
	})
}

func emitNonZero(p *opbuild.Program) {
	mask, shape := elementwise.EmitBoolMask(p, 0), p.Out[0].Shape
	p.AddStep(func(c *graph.Call) error {
		all, count := mask.Values[bool](c), 0
		for _, isSet := range all {
			count += int(elemfunc.BoolToFloat(isSet))
		}
		coordinates, found := ndarray.Values[int64](opbuild.ResizeOutput(c, 0, shape, 1, count)), 0
		for i, isSet := range all {
			if !isSet {
				continue
			}
			for axis, size := range mask.Shape {
				coordinates[axis*count+found] = int64(i / mask.Strides[axis] % size)
			}
			found++
		}
		return nil
	})
}

func inferUniqueShape(s *graph.Shapes) error {
	if !s.In[0].HasRank() {
		return nil
	}
	axis, err := opbuild.ResolveAxis(s.In[0], "axis", graph.AttrsOf[uniqueAttrs](s.Node).Axis)
	if err != nil {
		return err
	}
	s.SetOut(0, s.In[0].With(axis, ndarray.Unknown))
	for i := 1; i < len(s.Out); i++ {
		s.SetOut(i, ndarray.OfRank(1))
	}
	return nil
}

func emitUnique(p *opbuild.Program) {
	a, x := graph.AttrsOf[uniqueAttrs](p.Node), p.Input(0)
	lines, axis, vector := opbuild.SplitAtAxis(x.Shape, &a.Axis), opbuild.NormalizeIndex(a.Axis, len(x.Shape)), ndarray.OfRank(1)
	workspace, width := p.NewTempOf(ndarray.Int64, 3, lines.Len), lines.Inner*x.DType.Size()
	p.AddStep(func(c *graph.Call) error {
		compare := func(i, j int64) int {
			for line := range lines.Outer * lines.Inner {
				start := opbuild.GetLineOffset(lines, line, lines.Len)
				key := func(i int64) int64 { return keysort.GetElementKey(x.DType, x.Bytes(c), start+int(i)*lines.Inner) }
				if order := cmp.Compare(key(i), key(j)); order != 0 {
					return order
				}
			}
			return 0
		}
		all := workspace.Values[int64](c)
		order, firstOf, uniqueIndex := all[:lines.Len], all[lines.Len:2*lines.Len], all[2*lines.Len:]
		for i := range order {
			order[i] = int64(i)
		}
		slices.SortStableFunc(order, compare)
		firsts := order[:0]
		for _, i := range order {
			if len(firsts) == 0 || compare(firsts[len(firsts)-1], i) != 0 {
				firsts = append(firsts, i)
			}
			firstOf[i] = firsts[len(firsts)-1]
		}
		if !a.Sorted {
			slices.Sort(firsts)
		}
		for k, i := range firsts {
			uniqueIndex[i] = int64(k)
		}
		if out := opbuild.ResizeOutput(c, 0, x.Shape, axis, len(firsts)); out != nil {
			for k := range lines.Outer * len(firsts) {
				copy(opbuild.GetItem(out.Bytes(), k, width),
					opbuild.GetItem(x.Bytes(c), k/len(firsts)*lines.Len+int(firsts[k%len(firsts)]), width))
			}
		}
		for i, size := range [3]int{len(firsts), lines.Len, len(firsts)} {
			opbuild.ResizeOutput(c, i+1, vector, 0, size)
		}
		copy(c.Output[int64](1), firsts)
		inverse, counts := c.Output[int64](2), c.Output[int64](3)
		clear(counts)
		for i, first := range firstOf {
			if inverse != nil {
				inverse[i] = uniqueIndex[first]
			}
			if counts != nil {
				counts[uniqueIndex[first]]++
			}
		}
		return nil
	})
}
