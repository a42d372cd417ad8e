package random

import (
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/core/ops/internal/opbuild"
	"github.com/glassnet/glassnet/internal/intmath"
)

// Distribution is a probability distribution for EmitFill.
type Distribution struct {
	// InverseCDF maps a uniform sample in [0, 1) to a value. If it is nil, the value is dropout's mask: 0 with
	// probability DropRate, and 1/(1-DropRate) otherwise.
	InverseCDF func(u float64) float64
	DropRate   float64
}

// NewUniform returns the uniform distribution on [low, high).
func NewUniform(low, high float64) Distribution {
	return Distribution{InverseCDF: func(u float64) float64 { return low + u*(high-low) }}
}

// EmitFill fills the contiguous array dst with samples, multiplied by factors unless that is the zero View. An
// element's counter is its channels-first index, so the result does not depend on the layout.
func EmitFill(p *opbuild.Program, dst, factors opbuild.View, distribution Distribution) {
	if dst.Size() == 0 {
		return
	}
	length, pixels := min(dst.Size(), opbuild.L1ChunkLength), 1
	if p.Layout == ndarray.ChannelsLast {
		length = dst.Shape[len(dst.Shape)-1]
		pixels = dst.Size() / length / dst.Shape[0]
	}
	run, width := p.SelectByDType(fillRun[float32], fillRun[float64]), length*p.DType.Size()
	p.AddParallelStep(intmath.CeilDiv(dst.Size(), length), opbuild.ScalarGrain/length, func(c *graph.Call, _, lo, hi int) {
		out, scales := dst.Bytes(c), factors.Values[uint8](c)
		for i := lo; i < hi; i++ {
			start := i * width
			run(out[start:min(start+width, len(out))], scales[min(start, len(scales)):], distribution,
				c.Seed, i/pixels*pixels*length+i%pixels, pixels)
		}
	})
}

// fillRun uses the counters position, position+step and so on.
func fillRun[T kernels.Float](dst, factors []byte, distribution Distribution, seed uint64, position, step int) {
	out, scales := ndarray.As[T](dst), ndarray.As[T](factors)
	outcomes, threshold := [2]T{T(1 / (1 - distribution.DropRate)), 0}, uint64(distribution.DropRate*(1<<53))
	for i := range out {
		var sample T
		if distribution.InverseCDF != nil {
			sample = T(distribution.InverseCDF(graph.Uniform(seed, position)))
		} else { // index by the sign bit, since a branch would be mispredicted
			sample = outcomes[(graph.HashCounter(seed, uint64(position))>>11-threshold)>>63]
		}
		if scales != nil {
			sample *= scales[i]
		}
		out[i], position = sample, position+step
	}
}
