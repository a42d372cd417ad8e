// Package random holds the random samplers, and the step that fills an array with random numbers.
package random

import (
	"math"
	"math/bits"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/core/ops/internal/tensor"
)

type uniformAttrs struct {
	Low  float64 `attr:"low" default:"0" doc:"The lower limit."`
	High float64 `attr:"high" default:"1" doc:"The upper limit."`
	tensor.ShapedAttrs
}

type normalAttrs struct {
	Mean      float64 `attr:"loc" default:"0" doc:"The mean."`
	Deviation float64 `attr:"scale" default:"1" min:"0" doc:"The standard deviation."`
	tensor.ShapedAttrs
}

type randintAttrs struct {
	Low  ndarray.Scalar `attr:"low" doc:"The lower limit, inclusive."`
	High ndarray.Scalar `attr:"high" doc:"The upper limit, exclusive."`
	tensor.ShapedAttrs
}

func (a *randintAttrs) Validate() error {
	isInRange := func(x ndarray.Scalar) bool { return x.IsInteger() || math.Abs(x.Float64()) < 1<<63 }
	if !isInRange(a.Low) || !isInRange(a.High) || a.Low.Int64() >= a.High.Int64() {
		return opbuild.NewAttributeError("low (%v) and high (%v) must be int64 values with low < high", a.Low, a.High)
	}
	return nil
}

// Register adds the package's operators to registry.
func Register(registry *graph.Registry) {
	registry.MustAdd(tensor.CompleteCreationOp[uniformAttrs](ndarray.Float32, &graph.Op{
		Name: "_random_uniform", Aliases: []string{"random_uniform", "uniform"}, Resources: opbuild.ParallelRandom,
		Doc: "Draws numbers uniformly from low to high.", Dense: opbuild.NewFloatKernels(func(p *opbuild.Program) {
			a := graph.AttrsOf[uniformAttrs](p.Node)
			EmitFill(p, p.Output(0), opbuild.View{}, NewUniform(a.Low, a.High))
		}),
	}))
	registry.MustAdd(tensor.CompleteCreationOp[normalAttrs](ndarray.Float32, &graph.Op{
		Name: "_random_normal", Aliases: []string{"random_normal", "normal"}, Resources: opbuild.ParallelRandom,
		Doc: "Draws numbers from a normal distribution.", Dense: opbuild.NewFloatKernels(func(p *opbuild.Program) {
			a := graph.AttrsOf[normalAttrs](p.Node)
			EmitFill(p, p.Output(0), opbuild.View{}, Distribution{InverseCDF: func(u float64) float64 { // the offset avoids Erfinv's pole at -1
				return a.Mean + a.Deviation*math.Sqrt2*math.Erfinv(2*u-1+0x1p-53)
			}})
		}),
	}))
	registry.MustAdd(tensor.CompleteCreationOp[randintAttrs](ndarray.Int32, &graph.Op{
		Name: "_random_randint", Aliases: []string{"random_randint"}, Resources: opbuild.ParallelRandom,
		Doc: "Draws integers uniformly from low up to high.", Dense: opbuild.NewNumericKernels(emitRandomIntegers),
	}))
	registry.MustAdd(&graph.Op{
		Name: "_shuffle", Aliases: []string{"shuffle"}, Doc: "Puts the slices along the first axis in a random order.",
		Inputs: opbuild.DataInput, Shape: graph.SameShape, InPlace: opbuild.InPlaceFirst,
		Resources: graph.Always(graph.Random, graph.TempSpace),
		Dense:     opbuild.NewAnyKernels(emitShuffle),
	})
}

// drawBelow returns sample i of the call as an integer in [0, limit).
func drawBelow(c *graph.Call, i int, limit uint64) uint64 {
	scaled, _ := bits.Mul64(graph.HashCounter(c.Seed, uint64(i)), limit)
	return scaled
}

func emitRandomIntegers(p *opbuild.Program) {
	a, dtype := graph.AttrsOf[randintAttrs](p.Node), p.CallerDType()
	low, high := a.Low.Int64(), a.High.Int64()
	if !dtype.IsFloat() && (!dtype.Represents(low) || !dtype.Represents(high-1)) {
		p.Err = opbuild.NewAttributeError("the range from low (%d) to high (%d) exceeds that of dtype %v", low, high, dtype)
		return
	}
	p.EmitGenerateInt64(func(c *graph.Call, i int) int64 { return low + int64(drawBelow(c, i, uint64(high-low))) })
}

func emitShuffle(p *opbuild.Program) {
	out := p.Output(0)
	rows := opbuild.EnsureRankOne(out.Shape)[0]
	rowBuffer, width := p.NewTemp(out.Size()/rows), out.Size()/rows*p.DType.Size()
	p.EmitCopy(out, p.Input(0))
	p.AddStep(func(c *graph.Call) error {
		for i, data, scratch := 1, out.Bytes(c), rowBuffer.Bytes(c); i < rows; i++ {
			row, other := opbuild.GetItem(data, i, width), opbuild.GetItem(data, int(drawBelow(c, i, uint64(i+1))), width)
			copy(scratch, row)
			copy(row, other)
			copy(other, scratch)
		}
		return nil
	})
}
