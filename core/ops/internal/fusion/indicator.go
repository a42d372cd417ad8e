package fusion

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
)

const indicatorName = "_fused_indicator"

// relations holds the operators that compare two arrays.
var relations = map[string]elemfunc.Relation{
	"broadcast_equal": {Equal: true}, "broadcast_not_equal": {Less: true, Greater: true},
	"broadcast_lesser": {Less: true}, "broadcast_lesser_equal": {Less: true, Equal: true},
	"broadcast_greater": {Greater: true}, "broadcast_greater_equal": {Equal: true, Greater: true},
}

func registerIndicator(registry *graph.Registry) {
	registry.MustAdd(&graph.Op{
		Name: indicatorName, Internal: true, Inputs: opbuild.BinaryInputs, Layouts: opbuild.AnyLayout,
		BatchSplit: opbuild.SplitUnbroadcastInputs,
		Doc:        "Compares integers and gives 1 or 0 in float32, for one-hot encodings and masks.",
		Type: func(t *graph.Types) error {
			t.SetOut(0, ndarray.Float32)
			return nil
		},
		Dense: opbuild.NewAnyKernels(func(p *opbuild.Program) {
			if p.In[0].DType == ndarray.Int32 {
				emitIndicator[int32](p)
			} else {
				emitIndicator[int64](p)
			}
		}),
	})
}

func matchIndicator(m graph.Matcher, n *graph.Node) *graph.Fusion {
	if !opbuild.IsOp(n, "Cast") || m.Specs().Of(n.Out(0)).DType != ndarray.Float32 || m.IsWeight(n.Out(0)) {
		return nil
	}
	members := []*graph.Node{n.Inputs[0].Node, n}
	if opbuild.IsOp(members[0], "Cast") { // every dtype holds 0 and 1
		members = append([]*graph.Node{members[0].Inputs[0].Node}, members...)
	}
	if _, compares := relations[members[0].OpName()]; !compares {
		return nil
	}
	lhs, rhs := m.Specs().Of(members[0].Inputs[0]).DType, m.Specs().Of(members[0].Inputs[1]).DType
	if lhs != rhs || lhs != ndarray.Int32 && lhs != ndarray.Int64 {
		return nil
	}
	return &graph.Fusion{Members: members, Replace: replaceBy(indicatorName, nil, members[0].Inputs...)}
}

func emitIndicator[I int32 | int64](p *opbuild.Program) {
	comparison, _ := opbuild.GetFusedEndpoints(p.Node)
	r, dst, lhs, rhs := relations[comparison.OpName()], p.Output(0), p.Input(0), p.Input(1)
	if dst.Size() == 0 {
		return
	}
	outer, inner := opbuild.NewLoopNest(dst, lhs, rhs).SplitInnermost()
	work := opbuild.NewWorkPartition(outer, inner.Count, opbuild.ChunkLength)
	outcomes := [4]float32{float32(elemfunc.BoolToFloat(r.Less)), float32(elemfunc.BoolToFloat(r.Equal)),
		float32(elemfunc.BoolToFloat(r.Greater))}
	p.AddParallelStep(work.ItemCount, opbuild.VectorGrain/work.ChunkLength, func(c *graph.Call, _, lo, hi int) {
		to, a, b := dst.Values[float32](c), lhs.Values[I](c), rhs.Values[I](c)
		for chunk := lo; chunk < hi; chunk++ {
			offsets, first, count := work.Locate(chunk)
			compareRun(to[offsets[0]+first:][:count], a[offsets[1]+first*inner.Strides[1]:], b[offsets[2]+first*inner.Strides[2]:],
				inner.Strides[1], inner.Strides[2], outcomes)
		}
	})
}

// compareRun compares one run. aStep and bStep are 0 or 1.
func compareRun[I int32 | int64](dst []float32, a, b []I, aStep, bStep int, outcomes [4]float32) {
	if bStep < aStep {
		a, b, aStep, bStep, outcomes[0], outcomes[2] = b, a, bStep, aStep, outcomes[2], outcomes[0]
	}
	if x := a[0]; aStep < bStep {
		for i, y := range b[:len(dst)] {
			dst[i] = outcomes[compareToIndex(x, y)]
		}
		return
	}
	for i := range dst {
		dst[i] = outcomes[compareToIndex(a[i], b[i])]
	}
}

// compareToIndex is 0 for less, 1 for equal and 2 for greater, and compiles without branches.
func compareToIndex[I int32 | int64](x, y I) int {
	var greaterOrEqual, greater int
	if x >= y {
		greaterOrEqual = 1
	}
	if x > y {
		greater = 1
	}
	return (greaterOrEqual + greater) & 3
}
