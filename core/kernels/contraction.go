package kernels

import "math"

// contraction is a sum over taps and input channels with constant weights: a convolution, its data gradient, or a
// matrix multiplication, whose rows map to pixels and whose batch maps to groups.
type contraction[T Float] struct {
	target[T]
	regions                        regionMap
	batch                          int
	groups, inputs, channels       int // inputs and channels are per group
	inPixelStep, outPixelStep      int
	inChannelStep                  int
	inGroup, outGroup, weightGroup groupSteps
	biasGroupStep                  int
	weightInStep, weightOutStep    int // in the unpacked weights
}

// groupSteps locates groups that are stored in runs of count, with step elements between groups and runStep between
// runs.
type groupSteps struct{ count, step, runStep int }

func newUniformSteps(step int) groupSteps { return groupSteps{count: math.MaxInt, step: step} }

func (g groupSteps) offset(group int) int {
	if group < g.count {
		return group * g.step
	}
	return group/g.count*g.runStep + group%g.count*g.step
}

func (c *contraction[T]) tapCount() int { return volume(c.regions.kernel) }

func (c *contraction[T]) pixelCount() int { return c.batch * volume(c.regions.out) }

func (c *contraction[T]) countMulAdds() float64 {
	return c.regions.countValidTaps() * multiplySizes(c.batch, c.groups, c.inputs, c.channels)
}

func (c *contraction[T]) initIterator(it *pixelIterator) {
	it.init(&c.regions, c.batch, c.inPixelStep, c.outPixelStep)
}

func (c *contraction[T]) viewWeights(weights, scale []T, group int) weightView[T] {
	weights, scale = weights[c.weightGroup.offset(group):], sliceFrom(scale, group*c.biasGroupStep)
	return weightView[T]{weights, c.tapCount(), c.weightInStep, c.weightOutStep, c.inputs, c.channels, scale}
}

// operandSet holds the arrays of one run of a contraction.
type operandSet[T Float] struct {
	dst, src, weights, workspace []T
	epilogue                     Epilogue[T]
}

// algorithm implements a contraction. The caller has checked the length of every slice.
type algorithm[T Float] interface {
	name() string
	packedLen() int
	workspaceLen() int
	pack(packed, weights, scale []T)
	run(c operandSet[T])
}
