package kernels

// ConvAlgorithm selects the implementation of a convolution.
type ConvAlgorithm int

// The algorithms. Winograd applies to ungrouped convolutions of stride 1 whose kernel is a square, a row or a column of
// 3 or 5; any other shape falls back to ConvDirect. It needs fewer multiplications, but larger packed weights and a
// workspace.
const (
	ConvAuto ConvAlgorithm = iota // chosen by the cost model
	ConvDirect
	ConvWinograd2 // F(2, 3) or F(2, 5) along each side
	ConvWinograd4 // F(4, 3)
)

// ConvShape describes a convolution of channels-last images.
// Its weights are ordered (OutChannels, InChannels/Groups, Kernel...).
type ConvShape struct {
	Batch, InChannels, OutChannels, Groups int
	Window
	// OutPixelStride, if nonzero, is the element stride between a Conv's output pixels, so that the output can be a
	// channel range of a wider image. The other channels are not written.
	OutPixelStride int
	Algorithm      ConvAlgorithm
	Training       bool // the weights change before every Run, so packing counts as part of its cost
}

func (s *ConvShape) inLen() int { return s.Batch * volume(s.In) * s.InChannels }

func (s *ConvShape) outLen() int { return s.Batch * volume(s.Out) * s.OutChannels }

func (s *ConvShape) weightsLen() int {
	return s.OutChannels * (s.InChannels / s.Groups) * volume(s.Kernel)
}

func (s *ConvShape) isDepthwise() bool {
	return s.Groups > 1 && s.InChannels == s.Groups && s.OutChannels == s.Groups
}

// convolution is the shared implementation of Conv and ConvGradData.
type convolution[T Float] struct {
	algorithm                  algorithm[T]
	isa                        ISA
	dstLen, srcLen, weightsLen int
	channels, pixelStride      int // of dst
}

func newConvolution[T Float](m *Machine, s ConvShape, backward bool) convolution[T] {
	p := convolution[T]{dstLen: s.outLen(), srcLen: s.inLen(), weightsLen: s.weightsLen()}
	c := contraction[T]{
		target: newTarget[T](m), batch: s.Batch, groups: s.Groups,
		inChannelStep: 1, inPixelStep: s.InChannels, outPixelStep: s.OutChannels,
		weightInStep: volume(s.Kernel), weightOutStep: s.InChannels / s.Groups * volume(s.Kernel),
	}
	if backward {
		c.regions = s.mapBackwardRegions()
		c.inPixelStep, c.outPixelStep = c.outPixelStep, c.inPixelStep
		c.weightInStep, c.weightOutStep = c.weightOutStep, c.weightInStep
		p.dstLen, p.srcLen = p.srcLen, p.dstLen
	} else {
		c.regions = s.mapForwardRegions([3]int{})
	}
	c.inputs, c.channels = c.inPixelStep/s.Groups, c.outPixelStep/s.Groups
	c.inGroup = newUniformSteps(c.inputs)
	c.outGroup = newUniformSteps(c.channels)
	c.weightGroup = newUniformSteps(c.inputs * c.channels * c.tapCount())
	c.biasGroupStep, p.channels = c.channels, c.outPixelStep
	if s.OutPixelStride > 0 && !backward && p.dstLen > 0 {
		c.outPixelStep, p.dstLen = s.OutPixelStride, (c.pixelCount()-1)*s.OutPixelStride+p.channels
	}
	p.isa, p.pixelStride = c.isa, c.outPixelStep
	p.algorithm = chooseAlgorithm(c, &s, backward)
	return p
}

// Name returns the name of the chosen algorithm.
func (p *convolution[T]) Name() string { return p.algorithm.name() }

// Workspace returns the number of workspace elements that Run needs.
func (p *convolution[T]) Workspace() int { return p.algorithm.workspaceLen() }

// PackedLen returns the number of elements that Pack writes.
func (p *convolution[T]) PackedLen() int { return p.algorithm.packedLen() }

// Pack reorders weights for Run. packed is valid only for primitives with the same shape and machine.
func (p *convolution[T]) Pack(packed, weights []T) { p.PackScaled(packed, weights, nil) }

// PackScaled also multiplies the weights by scale, which is nil or has an element for each of dst's channels.
func (p *convolution[T]) PackScaled(packed, weights, scale []T) {
	if p.weightsLen > 0 {
		packed, weights = checkLength(packed, p.PackedLen()), checkLength(weights, p.weightsLen)
		p.algorithm.pack(packed, weights, sliceOptional(scale, 0, p.channels))
	}
}

// Run computes dst from src. bias is nil, or has an element for each of dst's channels.
func (p *convolution[T]) Run(dst, src, packed, bias, workspace []T) {
	p.RunFused(dst, src, packed, Epilogue[T]{Bias: bias}, workspace)
}

// RunFused is Run with a residual and an activation in addition to the bias.
func (p *convolution[T]) RunFused(dst, src, packed []T, e Epilogue[T], workspace []T) {
	dst = checkLength(dst, p.dstLen)
	e.checkLengths(p.channels, p.dstLen)
	if p.dstLen == 0 || p.srcLen == 0 || p.weightsLen == 0 {
		for offset := 0; offset < len(dst); offset += p.pixelStride {
			e.applyToZeroRow(p.isa, dst, offset, p.channels)
		}
		return
	}
	p.algorithm.run(operandSet[T]{
		dst, checkLength(src, p.srcLen), checkLength(packed, p.PackedLen()), checkLength(workspace, p.Workspace()), e,
	})
}

// Conv is the forward pass of a convolution.
type Conv[T Float] struct {
	convolution[T]
	shape ConvShape
}

// NewConv chooses an algorithm for the shape.
func NewConv[T Float](m *Machine, s ConvShape) *Conv[T] {
	return &Conv[T]{newConvolution[T](m, s, false), s}
}

// ConvGradData is a convolution's gradient with respect to its input, which is also a transposed convolution. Its Run
// reads the output gradient and writes the input gradient.
type ConvGradData[T Float] struct{ convolution[T] }

// NewConvGradData takes the shape of the forward convolution.
func NewConvGradData[T Float](m *Machine, s ConvShape) *ConvGradData[T] {
	return &ConvGradData[T]{newConvolution[T](m, s, true)}
}
