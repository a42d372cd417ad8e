package kernels

import (
	"math"

	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/reference"
	"github.com/glassnet/glassnet/core/kernels/internal/threadpool"
	"github.com/glassnet/glassnet/internal/intmath"
)

// PoolKind is the reduction applied to each window.
type PoolKind int

// The pooling kinds. A window entirely in the padding yields 0, or -math.MaxFloat32 for PoolMax.
const (
	PoolMax PoolKind = iota // NaN if the window holds a NaN
	PoolSum
	PoolAverage           // divides by the window clipped to the padded input
	PoolAverageExcludePad // divides by the window clipped to the input
)

// PoolShape describes pooling of channels-last images. PadEnd is the trailing padding, which PoolAverage counts.
type PoolShape struct {
	Batch, Channels int
	Window
	PadEnd [3]int
	Kind   PoolKind
}

// Pool is a pooling primitive for one shape.
type Pool[T Float] struct {
	target[T]
	shape   PoolShape
	regions regionMap
}

// NewPool returns the primitive for shape s.
func NewPool[T Float](m *Machine, s PoolShape) *Pool[T] {
	return &Pool[T]{newTarget[T](m), s, s.mapForwardRegions(s.PadEnd)}
}

// Name returns the name of the algorithm.
func (p *Pool[T]) Name() string { return "direct" }

func (p *Pool[T]) imageLens() (in, out int) {
	s := &p.shape
	return s.Batch * volume(s.In) * s.Channels, s.Batch * volume(s.Out) * s.Channels
}

func (p *Pool[T]) initIterator(it *pixelIterator) {
	it.init(&p.regions, p.shape.Batch, p.shape.Channels, p.shape.Channels)
}

// selectWindowOp returns the kernel parameters for the iterator's current region.
func (p *Pool[T]) selectWindowOp(it *pixelIterator) (op abi.WindowOp, initialMax, scale T) {
	validTaps, paddedTaps := 1, 1
	for _, s := range it.region {
		validTaps, paddedTaps = validTaps*s.tapCount, paddedTaps*s.paddedTapCount
	}
	switch kind := p.shape.Kind; {
	case kind == PoolMax && validTaps == 0:
		return abi.WindowMax, -math.MaxFloat32, 1
	case kind == PoolMax:
		return abi.WindowMax, T(math.Inf(-1)), 1
	case kind == PoolSum || validTaps == 0:
		return abi.WindowSum, 0, 1
	case kind == PoolAverage:
		return abi.WindowSum, 0, 1 / T(paddedTaps)
	default:
		return abi.WindowSum, 0, 1 / T(validTaps)
	}
}

// Run computes dst from src.
func (p *Pool[T]) Run(dst, src []T) {
	in, out := p.imageLens()
	p.run(operandSet[T]{dst: checkLength(dst, out), src: checkLength(src, in)})
}

func (p *Pool[T]) run(c operandSet[T]) {
	s := &p.shape
	pixels := s.Batch * volume(s.Out)
	grain := intmath.CeilDiv(pixels, p.m.countPartitions(multiplySizes(pixels, s.Channels, volume(s.Kernel), streamCost)))
	p.m.pool.RunValue(pixels, grain, poolJob[T]{p, c.dst, c.src})
}

type poolJob[T Float] struct {
	*Pool[T]
	dst, src []T
}

func (j poolJob[T]) Run(_, lo, hi int) {
	j.computePixels(threadpool.NewNopPoller(), operandSet[T]{dst: j.dst, src: j.src}, abi.Row{}, lo, hi)
}

func (p *Pool[T]) computePixels(
	poller threadpool.CancelPoller, c operandSet[T], origin abi.Row, lo, hi int,
) threadpool.CancelPoller {
	it, a := pixelIterator{origin: origin}, abi.LoopNest[T]{A: c.src, C: c.dst, Cols: p.shape.Channels}
	p.initIterator(&it)
	it.limitChunkToCache()
	for it.reset(lo, hi); it.next(); {
		a.Rows = it.rows()
		a.Loops, _ = it.buildTapLoops(0, singleIteration)
		a.Op, a.InitialMax, a.Scale = p.selectWindowOp(&it)
		p.runWindowReduce(&a)
	}
	return poller
}

// Grad computes dSrc. Only PoolMax reads src and dst; it routes each gradient to the first maximum of its window.
func (p *Pool[T]) Grad(dSrc, dDst, src, dst []T) {
	s := &p.shape
	in, out := p.imageLens()
	if s.Kind != PoolMax {
		src, dst = dSrc, dDst
	}
	grain := computeGrain(grainElements, multiplySizes(s.Channels, volume(s.Out), volume(s.Kernel)))
	p.m.pool.RunValue(s.Batch, grain, poolGradJob[T]{
		p, checkLength(dSrc, in), checkLength(dDst, out), checkLength(src, in), checkLength(dst, out),
	})
}

// poolGradJob is split by image, because windows overlap.
type poolGradJob[T Float] struct {
	*Pool[T]
	dSrc, dDst, src, dst []T
}

func (j poolGradJob[T]) Run(_, lo, hi int) {
	it, pixels := pixelIterator{}, volume(j.shape.Out)
	j.initIterator(&it)
	for ; lo < hi; lo += it.batch {
		it.batch = min(hi-lo, computeGrain(grainElements, float64(it.in[0]))) // keeps the cleared part of dSrc in cache
		in, out := lo*it.in[0], lo*it.out[0]
		clear(j.dSrc[in : in+it.batch*it.in[0]])
		a := abi.WindowScatter[T]{
			DSrc: j.dSrc[in:], DDst: j.dDst[out:], Src: j.src[in:], Dst: j.dst[out:], Cols: j.shape.Channels,
		}
		a.Disjoint = j.shape.isDisjoint()
		for it.reset(0, it.batch*pixels); it.next(); {
			a.Rows = it.rows()
			a.Loops, _ = it.buildTapLoops(0, singleIteration)
			collapseLoops(&a.Loops)
			a.Op, _, a.Scale = j.selectWindowOp(&it)
			if !tryGeneratedKernel(j.isa, abi.KernelWindowScatter, &a) {
				reference.WindowScatter(&a)
			}
		}
	}
}
