package opbuild

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
)

// EmitGenerate fills output 0 with a function of the flat index.
func (p *Program) EmitGenerate(value func(c *graph.Call, i int) float64) {
	dtype := p.DType
	p.AddParallelStep(p.Out[0].Shape.Size(), ScalarGrain, func(c *graph.Call, _, lo, hi int) {
		for i, out := lo, c.Out[0].Bytes(); i < hi; i++ {
			SetElement(dtype, out, i, value(c, i))
		}
	})
}

// EmitGenerateInt64 is EmitGenerate without rounding through float64 for an int64 output.
func (p *Program) EmitGenerateInt64(value func(c *graph.Call, i int) int64) {
	if p.DType.IsFloat() {
		p.EmitGenerate(func(c *graph.Call, i int) float64 { return float64(value(c, i)) })
		return
	}
	p.AddParallelStep(p.Out[0].Shape.Size(), ScalarGrain, func(c *graph.Call, _, lo, hi int) {
		for i, out := lo, c.Output[int64](0); i < hi; i++ {
			out[i] = value(c, i)
		}
	})
}

// SetElement stores x at index i of a float32, float64 or int64 array.
func SetElement(dtype ndarray.DType, values []byte, i int, x float64) {
	switch dtype {
	case ndarray.Float32:
		ndarray.As[float32](values)[i] = float32(x)
	case ndarray.Float64:
		ndarray.As[float64](values)[i] = x
	default:
		ndarray.As[int64](values)[i] = ndarray.TruncateToInt64(x)
	}
}
