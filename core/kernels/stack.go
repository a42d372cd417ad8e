package kernels

import (
	"fmt"
	"strings"

	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/core/kernels/internal/threadpool"
	"github.com/glassnet/glassnet/internal/intmath"
)

// MaxStackLayers is the maximum number of layers in a Stack.
const MaxStackLayers = 3

// Layer is a 2-D Pool, or a 2-D Conv whose algorithm is ConvDirect.
type Layer[T Float] interface {
	Name() string
	toFusedLayer() fusedLayer[T]
}

// LayerArgs is a layer's packed weights and its epilogue. Only the last layer may have a residual.
type LayerArgs[T Float] struct {
	Packed   []T
	Epilogue Epilogue[T]
}

// pixelKernel can compute a range of output pixels on the calling thread. origin holds the offsets, in the full images,
// of the first elements of c.src and c.dst.
type pixelKernel[T Float] interface {
	run(c operandSet[T])
	computePixels(poller threadpool.CancelPoller, c operandSet[T], origin abi.Row, lo, hi int) threadpool.CancelPoller
}

// fusedLayer is a layer in a Stack. Its row indices span the whole batch.
type fusedLayer[T Float] struct {
	pixelKernel[T]
	Window
	batch, inputs, channels, packedLen int
	mulAddCount                        float64

	scratchOffset, rowCapacity int // of its output buffer
}

func (p *Conv[T]) toFusedLayer() fusedLayer[T] {
	s := &p.shape
	return fusedLayer[T]{
		pixelKernel: p.algorithm.(pixelKernel[T]), Window: s.Window, batch: s.Batch, inputs: s.InChannels,
		channels:  s.OutChannels,
		packedLen: p.PackedLen(), mulAddCount: multiplySizes(s.Batch, volume(s.Out), s.weightsLen()),
	}
}

func (p *Pool[T]) toFusedLayer() fusedLayer[T] {
	s := &p.shape
	return fusedLayer[T]{pixelKernel: p, Window: s.Window, batch: s.Batch, inputs: s.Channels, channels: s.Channels}
}

func (l *fusedLayer[T]) rowCount() int { return l.batch * l.Out[1] }

func (l *fusedLayer[T]) rowLen() int { return l.Out[2] * l.channels }

func (l *fusedLayer[T]) kernelExtent() int { return (l.Kernel[1]-1)*max(l.Dilate[1], 1) + 1 }

// findInputRows returns the input rows that the output rows in out depend on.
func (l *fusedLayer[T]) findInputRows(out rowRange) rowRange {
	toInputRow := func(row, rowOffset int) int {
		return row/l.Out[1]*l.In[1] + min(max(row%l.Out[1]*l.Stride[1]-l.Pad[1]+rowOffset, 0), l.In[1])
	}
	return rowRange{toInputRow(out.lo, 0), toInputRow(out.hi-1, l.kernelExtent())}
}

// maxInputRows bounds the length of findInputRows for any n consecutive output rows.
func (l *fusedLayer[T]) maxInputRows(n int) int {
	skipped := min(intmath.CeilDiv(n-1, l.Out[1]), l.batch-1) * max(l.In[1]-l.Out[1]*l.Stride[1], 0)
	paddingRows := max(l.Pad[1]-l.kernelExtent(), 0) + max((l.Out[1]-1)*l.Stride[1]-l.Pad[1]-l.In[1], 0)
	return min((n-1)*l.Stride[1]+l.kernelExtent()+skipped+paddingRows, l.batch*l.In[1])
}

type rowRange struct{ lo, hi int }

// Stack runs a chain of layers depth-first, one row tile at a time. Only the last output is materialized; the
// intermediate ones stay in per-thread rolling buffers.
type Stack[T Float] struct {
	target[T]
	layers      []fusedLayer[T]
	name        string
	tileRows    int  // in rows of the last output
	grain       int  // in rows of the last output
	isLayerwise bool // too few rows to split, so each layer runs in parallel on its own
	scratchLen  int
}

const (
	// minRowTilePixels reuses each weight often enough to amortize reloading it for every row tile.
	minRowTilePixels = 96
	// minRowsPerOverlap is the minimum ratio of a thread's rows to the halo rows that its neighbor also computes.
	minRowsPerOverlap = 3
)

// NewStack requires layers that were constructed for m and have non-empty images.
func NewStack[T Float](m *Machine, layers ...Layer[T]) *Stack[T] {
	s := &Stack[T]{target: newTarget[T](m)}
	var names []string
	mulAddCount, overlap := 0.0, 0
	for i, layer := range layers {
		l := layer.toFusedLayer()
		s.layers, names, mulAddCount = append(s.layers, l), append(names, layer.Name()), mulAddCount+l.mulAddCount
		if overlap = intmath.CeilDiv(overlap, l.Stride[1]); i > 0 {
			overlap += max(l.kernelExtent()-l.Stride[1], 0)
		}
	}
	last := s.lastLayer()
	partitionCount := m.countPartitions(mulAddCount)
	threadCount := min(partitionCount, m.Threads())
	minRows := max(minRowsPerOverlap*overlap, intmath.CeilDiv(minPartitionPixels, last.Out[2]))
	s.name = strings.Join(names, ", ")
	s.isLayerwise = threadCount > 1 && last.rowCount() < threadCount*minRows
	if s.isLayerwise {
		s.layOutScratch(last.rowCount())
		return s
	}
	chunksPerThread := max(min(partitionCount/threadCount, last.rowCount()/threadCount/(8*minRows)), 1)
	s.grain = intmath.CeilDiv(last.rowCount(), threadCount*chunksPerThread)
	tileRows := min(intmath.CeilDiv(minRowTilePixels, last.Out[2]), s.grain)
	for tileRows < s.grain && s.layOutScratch(tileRows+1) <= s.cacheBlockLen() {
		tileRows++
	}
	s.layOutScratch(chooseBlockSize(s.grain, tileRows, 1))
	s.name += fmt.Sprintf(" in tiles of %d rows", s.tileRows)
	return s
}

func (s *Stack[T]) lastLayer() *fusedLayer[T] { return &s.layers[len(s.layers)-1] }

// layOutScratch assigns a thread's buffers for row tiles of tileRows rows, and returns their total length.
func (s *Stack[T]) layOutScratch(tileRows int) int {
	s.tileRows, s.scratchLen = tileRows, 0
	for i := len(s.layers) - 2; i >= 0; i-- {
		l := &s.layers[i]
		if tileRows = s.layers[i+1].maxInputRows(tileRows); s.isLayerwise {
			tileRows = l.rowCount()
		}
		l.scratchOffset, l.rowCapacity = s.scratchLen, tileRows
		s.scratchLen += roundUp(tileRows*l.rowLen(), abi.MaxLanes)
	}
	return s.scratchLen
}

// Name returns the layers' algorithm names and the row tile height.
func (s *Stack[T]) Name() string { return s.name }

// Workspace returns the number of workspace elements that Run needs.
func (s *Stack[T]) Workspace() int {
	if s.isLayerwise {
		return s.scratchLen
	}
	return s.m.pool.CountWorkers(s.lastLayer().rowCount(), s.grain) * s.scratchLen
}

// Run computes the last layer's output dst from the first layer's input src. They must not overlap.
func (s *Stack[T]) Run(dst, src []T, layerArgs *[MaxStackLayers]LayerArgs[T], workspace []T) {
	firstLayer, lastLayer := &s.layers[0], s.lastLayer()
	j := stackJob[T]{
		s, checkLength(dst, lastLayer.rowCount()*lastLayer.rowLen()),
		checkLength(src, firstLayer.batch*volume(firstLayer.In)*firstLayer.inputs),
		checkLength(workspace, s.Workspace()), *layerArgs,
	}
	for i := range s.layers {
		j.layerArgs[i].Packed = checkLength(layerArgs[i].Packed, s.layers[i].packedLen)
		j.layerArgs[i].Epilogue.checkLengths(s.layers[i].channels, len(j.dst))
	}
	if !s.isLayerwise {
		s.m.pool.RunCancelable(s.isa.pollInterval(), lastLayer.rowCount(), s.grain, j)
		return
	}
	for i := range s.layers {
		s.layers[i].run(j.selectOperands(i, j.workspace))
	}
}

type stackJob[T Float] struct {
	*Stack[T]
	dst, src, workspace []T
	layerArgs           [MaxStackLayers]LayerArgs[T]
}

func (j *stackJob[T]) selectOperands(i int, scratch []T) operandSet[T] {
	layerBuffer := func(l *fusedLayer[T]) []T { return checkLength(scratch[l.scratchOffset:], l.rowCapacity*l.rowLen()) }
	c := operandSet[T]{dst: j.dst, src: j.src, weights: j.layerArgs[i].Packed, epilogue: j.layerArgs[i].Epilogue}
	if i > 0 {
		c.src = layerBuffer(&j.layers[i-1])
	}
	if i < len(j.layers)-1 {
		c.dst = layerBuffer(&j.layers[i])
	}
	return c
}

// stackState is one thread's state while it runs a Stack.
type stackState[T Float] struct {
	*stackJob[T]
	poller       threadpool.CancelPoller
	scratch      []T
	bufferedRows [MaxStackLayers]rowRange // per layer; the last has no buffer
}

func (j stackJob[T]) RunCancelable(poller threadpool.CancelPoller, worker, lo, hi int) {
	state := stackState[T]{stackJob: &j, poller: poller, scratch: j.workspace[worker*j.scratchLen:][:j.scratchLen]}
	for ; lo < hi; lo += j.tileRows {
		state.computeRows(len(j.layers)-1, rowRange{lo, min(lo+j.tileRows, hi)})
	}
}

// computeRows computes the given output rows of layer i.
func (state *stackState[T]) computeRows(i int, rows rowRange) {
	l := &state.layers[i]
	origin := abi.Row{Out: state.bufferedRows[i].lo * l.rowLen()}
	if i > 0 {
		state.fillBuffer(i-1, l.findInputRows(rows))
		origin.In = state.bufferedRows[i-1].lo * state.layers[i-1].rowLen()
	}
	operands := state.selectOperands(i, state.scratch)
	state.poller = l.computePixels(state.poller, operands, origin, rows.lo*l.Out[2], rows.hi*l.Out[2])
}

// fillBuffer makes layer i's buffer start with the given rows, and reuses those that it already holds.
func (state *stackState[T]) fillBuffer(i int, rows rowRange) {
	buffered, buffer, rowLen := state.bufferedRows[i], state.selectOperands(i, state.scratch).dst, state.layers[i].rowLen()
	checkLength(buffer, (rows.hi-rows.lo)*rowLen) // the generated code checks no bounds
	if buffered.lo < rows.lo && rows.lo < buffered.hi {
		copy(buffer, buffer[(rows.lo-buffered.lo)*rowLen:(buffered.hi-buffered.lo)*rowLen])
	}
	state.bufferedRows[i] = rows
	if rows.lo = max(rows.lo, buffered.hi); rows.lo < rows.hi {
		state.computeRows(i, rows)
	}
}
