package kernels

import (
	"unsafe"

	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/reference"
	"github.com/glassnet/glassnet/core/kernels/internal/winograd"
	"github.com/glassnet/glassnet/internal/intmath"
)

var registerTiles = []abi.Tile{
	Go: abi.TileGo, AVX2: abi.TileAVX2, AVX512: abi.TileAVX512, SIMD128: abi.TileSIMD128, NEON: abi.TileNEON,
}

// target dispatches kernel calls for one machine and element type.
type target[T Float] struct {
	m   *Machine
	isa ISA
}

func newTarget[T Float](m *Machine) target[T] { return target[T]{m, selectISA[T](m)} }

func selectISA[T any](m *Machine) ISA {
	if unsafe.Sizeof(*new(T)) != unsafe.Sizeof(float32(0)) {
		return Go
	}
	return m.isa
}

func (t target[T]) tile() abi.Tile { return registerTiles[t.isa] }

// roundToVectors rounds a scratch row of n elements up to whole vectors, because masked stores are slow.
func (t target[T]) roundToVectors(n int) int { return roundUp(n, t.tile().Lanes) }

// cacheBlockLen returns the maximum element count of one operand block: a quarter of the L2 cache, so that the next
// block and the other operands also fit.
func (t target[T]) cacheBlockLen() int { return t.m.cacheBytes / 4 / int(unsafe.Sizeof(T(0))) }

// tryGeneratedKernel runs the generated kernel for isa, and returns false if isa is Go. The caller then calls the
// reference kernel itself, because passing it as a function value would make args escape to the heap.
func tryGeneratedKernel[Args any](isa ISA, kernel abi.Kernel, args *Args) bool {
	if isa != Go {
		callGeneratedKernel(isa, kernel, unsafe.Pointer(args))
	}
	return isa != Go
}

func (t target[T]) runGEMM(a *abi.LoopNest[T]) {
	t.prepareGEMM(a)
	t.runPreparedGEMM(a)
}

// prepareGEMM sets the fields of a that depend on its loops and rows but not on its operands.
func (t target[T]) prepareGEMM(a *abi.LoopNest[T]) {
	collapseLoops(&a.Loops)
	tile := t.tile()
	count := intmath.CeilDiv(len(a.Rows), tile.Rows)
	a.PrefetchLen, a.FullTileCount = intmath.CeilDiv(abi.Unroll*tile.Cols(), max(count, 1)), 0
	if a.Loops[1].N == 1 && a.Loops[0].N == 1 { // spreads the row deficit over up to two tiles, so that none is very short
		a.FullTileCount = max(count-min(count*tile.Rows-len(a.Rows), 2), 0)
	}
}

func (t target[T]) runPreparedGEMM(a *abi.LoopNest[T]) {
	if !tryGeneratedKernel(t.isa, abi.KernelGEMM, a) {
		reference.GEMM(a)
	}
}

func (t target[T]) runWindowReduce(a *abi.LoopNest[T]) {
	collapseLoops(&a.Loops)
	if !tryGeneratedKernel(t.isa, abi.KernelWindowReduce, a) {
		reference.WindowReduce(a)
	}
}

func (t target[T]) copyPaddedBlock(block abi.Block[T]) {
	copyBlock(t.isa, abi.Copy[T]{Block: block, Padded: true})
}

func copyBlock[T any](isa ISA, a abi.Copy[T]) {
	if !tryGeneratedKernel(isa, abi.KernelCopy, &a) {
		reference.Copy(&a)
	}
}

func (t target[T]) runTransform(tiles *winograd.Tiling, a *abi.Transform[T]) {
	a.VerticalVariant, a.HorizontalVariant = tiles.Variants[0], tiles.Variants[1]
	if !tryGeneratedKernel(t.isa, abi.KernelTransform, a) {
		reference.Transform(a)
	}
}

// transposeBlock treats a.Period == 0 as evenly spaced output rows.
func transposeBlock[T any](isa ISA, a abi.Transpose[T]) {
	if a.Period == 0 {
		a.Period = a.Cols
	}
	if !tryGeneratedKernel(isa, abi.KernelTranspose, &a) {
		reference.Transpose(&a)
	}
}

var (
	singleIteration = abi.Loop{N: 1}
	singleRow       = []abi.Row{{}}
)

// newSingleLoop returns a loop nest whose only loop is inner.
func newSingleLoop(inner abi.Loop) [4]abi.Loop {
	return [4]abi.Loop{singleIteration, singleIteration, singleIteration, inner}
}

// collapseLoops merges contiguous loops and removes those of one iteration, to lengthen the innermost loop.
func collapseLoops(loops *[4]abi.Loop) {
	if loops[0].N == 1 && loops[1].N == 1 && loops[2].N == 1 {
		return
	}
	merged, level := [4]abi.Loop{singleIteration, singleIteration, singleIteration, singleIteration}, len(loops)-1
	for i := len(loops) - 1; i >= 0; i-- {
		switch l, inner := loops[i], &merged[level]; {
		case l.N == 1:
		case inner.N == 1:
			*inner = l
		case l.A == inner.N*inner.A && l.B == inner.N*inner.B:
			inner.N *= l.N
		default:
			level--
			merged[level] = l
		}
	}
	*loops = merged
}
