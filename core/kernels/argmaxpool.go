package kernels

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/reference"
)

// MaxArgMaxTaps is the largest window size whose tap indices fit in a byte.
const MaxArgMaxTaps = abi.NoTap

// ArgMaxLen returns the number of words that PackArgMax writes for one image of pooled output elements.
func ArgMaxLen(outputLen int) int { return countPackedWords(abi.PackBytes, outputLen) }

// ArgMaxWorkspace returns the number of workspace elements that PackArgMax and GradFromArgMax need.
func (p *Pool[T]) ArgMaxWorkspace() int {
	return min(p.m.Threads(), p.shape.Batch) * volume(p.shape.Out) * p.shape.Channels
}

// PackArgMax stores one byte for each element of dst, the PoolMax output for src: the index of the maximal tap.
func (p *Pool[T]) PackArgMax(taps []uint32, src, dst, workspace []T) {
	p.runArgMax(taps, src, dst, workspace, false)
}

// GradFromArgMax is Grad for PoolMax, from the tap indices that PackArgMax stored.
func (p *Pool[T]) GradFromArgMax(dSrc, dDst []T, taps []uint32, workspace []T) {
	p.runArgMax(taps, dSrc, dDst, workspace, true)
}

func (p *Pool[T]) runArgMax(taps []uint32, image, pooled, workspace []T, backward bool) {
	s := &p.shape
	in, out := p.imageLens()
	partitionCount := min(p.m.Threads(), s.Batch)
	p.m.pool.RunValue(partitionCount, computeGrain(grainElements, float64(in/max(partitionCount, 1))), argMaxJob[T]{
		p, checkLength(image, in), checkLength(pooled, out), checkLength(workspace, p.ArgMaxWorkspace()),
		checkLength(taps, s.Batch*ArgMaxLen(volume(s.Out)*s.Channels)), partitionCount, backward,
	})
}

// argMaxJob is split by image, because windows overlap. Each partition has its own region of workspace.
type argMaxJob[T Float] struct {
	*Pool[T]
	image, pooled, workspace []T
	taps                     []uint32
	partitionCount           int
	backward                 bool
}

func (j argMaxJob[T]) Run(_, lo, hi int) {
	var it pixelIterator
	j.initIterator(&it)
	it.batch = 1
	in, out := it.in[0], it.out[0]
	workspace := j.workspace[lo*out:][:out]
	for i := lo * j.shape.Batch / j.partitionCount; i < hi*j.shape.Batch/j.partitionCount; i++ {
		packJob := bitPackJob[T]{j.isa, abi.PackBytes, workspace, workspace, j.taps[i*ArgMaxLen(out):], out}
		a := abi.ArgMaxPool[T]{
			Image: j.image[i*in:][:in], Pooled: j.pooled[i*out:], TapIndices: workspace, Cols: j.shape.Channels,
			Backward: j.backward,
		}
		if j.backward {
			packJob.op = abi.UnpackBytes
			packJob.Run(0, 0, ArgMaxLen(out)/abi.WordsPerBlock)
			clear(a.Image)
		}
		for it.reset(0, volume(j.shape.Out)); it.next(); {
			a.Rows = it.rows()
			a.Loops, _ = it.buildTapLoops(0, singleIteration)
			if collapseLoops(&a.Loops); !tryGeneratedKernel(j.isa, abi.KernelArgMaxPool, &a) {
				reference.ArgMaxPool(&a)
			}
		}
		if !j.backward {
			packJob.Run(0, 0, ArgMaxLen(out)/abi.WordsPerBlock)
		}
	}
}
