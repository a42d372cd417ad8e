package opbuild

import (
	"math"
	"slices"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/elemfunc"
)

// grouping describes a reduction from the shape (batchSize, Outer, Len, Inner) to (batchSize, Len).
type grouping struct {
	batchSize int
	kernels.Axis
}

// newGrouping describes the reduction of full to reduced, which broadcasts to it. If reduced and retained axes
// alternate too often for one grouping, it covers the trailing axes, and partial is the shape after that step.
func newGrouping(reduced, full ndarray.Shape) (g grouping, partial ndarray.Shape) {
	sizes, level := [4]int{1, 1, 1, 1}, 3 // the sizes at odd indices are reduced
	reduced, partial = PadRank(reduced, len(full)), slices.Clone(full)
	for axis, size := range slices.Backward(full) {
		if isReduced := reduced[axis] != size; size != 1 && level > 0 && isReduced != (level%2 == 1) {
			level--
		}
		if sizes[level] *= size; level%2 == 1 {
			partial[axis] = 1
		}
	}
	return grouping{sizes[0], kernels.Axis{Outer: sizes[1], Len: sizes[2], Inner: sizes[3]}}, partial
}

// channelKernel identifies one of the kernels that operate on a kernels.Axis.
type channelKernel int

// The channel kernels. Each comment lists the full-size operands, then the per-channel ones.
const (
	channelSum         channelKernel = iota // src; sum
	ChannelMoments                          // src; mean, variance
	ChannelSumProducts                      // g, x; sum of g, sum of g*(x-mean), mean
	ChannelScaleShift                       // dst, src; scale, shift
	ChannelCombine                          // dst, g, x; a, b, c
)

// EmitChannelKernel runs a channel kernel on contiguous float arrays, whose shapes must form one grouping.
func (p *Program) EmitChannelKernel(kernel channelKernel, full []View, reduced ...View) {
	if full[0].Size() == 0 && kernel >= ChannelScaleShift {
		return
	}
	if full[0].Size() == 0 {
		for _, result := range reduced[:min(len(reduced), 2)] {
			p.EmitCopy(result, p.NewConstant(0))
		}
		return
	}
	g, _ := newGrouping(reduced[0].Shape, full[0].Shape)
	run, width := p.SelectByDType(runChannelKernel[float32], runChannelKernel[float64]), p.DType.Size()
	groupLength := g.Outer * g.Len * g.Inner
	p.AddParallelStep(g.batchSize, VectorGrain/groupLength, func(c *graph.Call, _, lo, hi int) {
		var data [6][]byte
		for i := lo; i < hi; i++ {
			for k := range full {
				data[k] = GetItem(full[k].Bytes(c), i, groupLength*width)
			}
			for k := range reduced {
				data[3+k] = GetItem(reduced[k].Bytes(c), i, g.Len*width)
			}
			run(c.Machine, kernel, data, g.Axis)
		}
	})
}

func runChannelKernel[T kernels.Float](m *kernels.Machine, kernel channelKernel, data [6][]byte, ax kernels.Axis) {
	var v [6][]T
	for k, bytes := range data {
		v[k] = ndarray.As[T](bytes)
	}
	switch kernel {
	case channelSum:
		kernels.Sum(m, v[3], v[0], ax)
	case ChannelMoments:
		kernels.ComputeMoments(m, v[3], v[4], v[0], ax)
	case ChannelSumProducts:
		kernels.SumProducts(m, v[3], v[4], v[0], v[1], v[5], ax)
	case ChannelScaleShift:
		kernels.ScaleShift(m, v[0], v[1], v[3], v[4], ax)
	case ChannelCombine:
		kernels.CombineLinear(m, v[0], v[1], v[2], v[3], v[4], v[5], ax)
	}
}

// Reducer is an associative binary function with its identity element.
type Reducer struct {
	elemfunc.Func
	Identity float64 // the result of reducing zero elements
	isSum    bool
	// direction is 1 for the maximum and -1 for the minimum, which have a dedicated kernel.
	direction float32
}

// The reducers that several operators share.
var (
	SumReducer = Reducer{Func: elemfunc.Add, isSum: true}
	MaxReducer = Reducer{Func: elemfunc.Maximum, Identity: math.Inf(-1), direction: 1}
	MinReducer = Reducer{Func: elemfunc.Minimum, Identity: math.Inf(1), direction: -1}
)

// getIdentity returns r.Identity, with an infinity replaced by the limit of an integer dtype.
func (r Reducer) getIdentity(dtype ndarray.DType) ndarray.Scalar {
	if dtype.IsFloat() {
		return ndarray.FloatScalar(r.Identity)
	}
	low, high := dtype.IntegerRange()
	return ndarray.IntScalar(min(max(ndarray.TruncateToInt64(r.Identity), low), high))
}

// EmitReduce reduces the contiguous array src along the axes on which dst has size 1.
func (p *Program) EmitReduce(r Reducer, dst, src View) {
	switch {
	case src.Size() == 0:
		p.EmitCopy(dst, p.NewScalarConstant(r.getIdentity(p.CallerDType())))
		return
	case src.Size() == dst.Size():
		p.EmitCopy(dst.Reshape(src.Shape...), src)
		return
	}
	g, partial := newGrouping(dst.Shape, src.Shape)
	if partial.Size() != dst.Size() {
		defer p.ReleaseTemps(p.TempOffset)
		partialResult := p.NewTemp(partial...)
		p.emitGroupReduce(r, g, partialResult, src)
		p.EmitReduce(r, dst, partialResult)
		return
	}
	p.emitGroupReduce(r, g, dst, src)
}

func (p *Program) emitGroupReduce(r Reducer, g grouping, dst, src View) {
	dtype, width, groupSize := p.DType, p.DType.Size(), g.Outer*g.Inner
	switch {
	case r.isSum && dtype.IsFloat():
		p.EmitChannelKernel(channelSum, []View{src.Reshape(g.batchSize, g.Outer, g.Len, g.Inner)}, dst.Reshape(g.batchSize, 1, g.Len, 1))
	case g.Inner == 1:
		p.AddParallelStep(g.batchSize, VectorGrain/(groupSize*g.Len), func(c *graph.Call, _, lo, hi int) {
			for i := lo; i < hi; i++ {
				result, rows := GetItem(dst.Bytes(c), i, g.Len*width), GetItem(src.Bytes(c), i, g.Outer*g.Len*width)
				for rows = rows[copy(result, rows):]; len(rows) > 0; rows = rows[len(result):] {
					r.Apply(c.Machine, dtype, &[elemfunc.MaxArrays][]byte{result, result, rows[:len(result)], result}, nil)
				}
			}
		})
	default:
		p.AddParallelStep(g.batchSize*g.Len, ScalarGrain/groupSize, func(c *graph.Call, _, lo, hi int) {
			switch {
			case dtype == ndarray.Float32 && r.direction != 0 && g.Outer == 1:
				kernels.RowMinMax(c.Machine, dst.Values[float32](c)[lo:hi], src.Values[float32](c)[lo*g.Inner:], g.Inner,
					r.direction)
			case dtype == ndarray.Float32:
				reduceGroups(g, dst.Values[float32](c), src.Values[float32](c), lo, hi,
					func(a, b float32) float32 { return float32(r.Float(float64(a), float64(b), 0)) })
			case dtype == ndarray.Float64:
				reduceGroups(g, dst.Values[float64](c), src.Values[float64](c), lo, hi,
					func(a, b float64) float64 { return r.Float(a, b, 0) })
			default:
				reduceGroups(g, dst.Values[int64](c), src.Values[int64](c), lo, hi, r.Int64)
			}
		})
	}
}

func reduceGroups[T Number](g grouping, dst, src []T, lo, hi int, f func(a, b T) T) {
	for i := lo; i < hi; i++ {
		start := (i/g.Len*g.Outer*g.Len + i%g.Len) * g.Inner
		result, skip := src[start], 1
		for range g.Outer {
			for _, x := range src[start+skip : start+g.Inner] {
				result = f(result, x)
			}
			start, skip = start+g.Len*g.Inner, 0
		}
		dst[i] = result
	}
}

// EmitSum sums f of operands along the axes on which dst has size 1. The first operand has the full shape.
func (p *Program) EmitSum(f elemfunc.Func, dst View, operands ...View) {
	if dst.Size() == operands[0].Size() {
		p.EmitElementwise(f, dst.Reshape(operands[0].Shape...), operands...)
		return
	}
	defer p.ReleaseTemps(p.TempOffset)
	terms := p.NewTemp(operands[0].Shape...)
	p.EmitElementwise(f, terms, operands...)
	p.EmitReduce(SumReducer, dst, terms)
}

// EmitSumOfProducts is EmitSum of a*b, without a full-size temporary where the shapes allow.
func (p *Program) EmitSumOfProducts(dst, a, b View) {
	_, partial := newGrouping(dst.Shape, a.Shape)
	if !p.DType.IsFloat() || b.Size() != a.Size() || dst.Size() == a.Size() || partial.Size() != dst.Size() {
		p.EmitSum(elemfunc.Multiply, dst, a, b)
		return
	}
	defer p.ReleaseTemps(p.TempOffset)
	zeros := p.NewTemp(dst.Shape...)
	p.EmitCopy(zeros, p.NewConstant(0))
	p.EmitChannelKernel(ChannelSumProducts, []View{a, b}, p.NewTemp(dst.Shape...), dst, zeros)
}
