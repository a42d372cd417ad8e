package kernels

import (
	"github.com/glassnet/glassnet/core/kernels/internal/abi"
	"github.com/glassnet/glassnet/internal/intmath"
)

// transposeBlockSide is the side of a square block whose source and destination both fit in the L1 cache.
const transposeBlockSide = 64

// Transpose writes batch rows×cols matrices from src as cols×rows matrices to dst. src and dst must not overlap.
func Transpose[T any](m *Machine, dst, src []T, batch, rows, cols int) {
	dst, src = checkLength(dst, batch*rows*cols), checkLength(src, batch*rows*cols)
	if len(dst) == 0 || rows == 1 || cols == 1 {
		copy(dst, src)
		return
	}
	chooseSide := func(other int) int {
		return roundUp(transposeBlockSide*transposeBlockSide/min(other, transposeBlockSide), abi.MaxLanes)
	}
	j := transposeJob[T]{selectISA[T](m), dst, src, rows, cols, min(rows, chooseSide(cols)), min(cols, chooseSide(rows))}
	blocks := batch * intmath.CeilDiv(rows, j.height) * intmath.CeilDiv(cols, j.width)
	m.pool.RunValue(blocks, computeGrain(grainElements, multiplySizes(j.height, j.width)), j)
}

// CopyRows copies rows of cols elements on the calling thread. dstStep and srcStep must not be negative.
func CopyRows[T any](m *Machine, dst, src []T, rows, cols, dstStep, srcStep int) {
	if rows > 0 {
		copyBlock(selectISA[T](m), abi.Copy[T]{Block: abi.Block[T]{
			Dst: checkLength(dst, (rows-1)*dstStep+cols), Src: checkLength(src, (rows-1)*srcStep+cols),
			Count: 1, Rows: rows, Cols: cols, DstStep: dstStep, SrcStep: srcStep,
		}})
	}
}

type transposeJob[T any] struct {
	isa           ISA
	dst, src      []T
	rows, cols    int
	height, width int // of a block
}

func (j transposeJob[T]) Run(_, lo, hi int) {
	size, rowBlockCount, colBlockCount := j.rows*j.cols, intmath.CeilDiv(j.rows, j.height), intmath.CeilDiv(j.cols, j.width)
	a := abi.Transpose[T]{Block: abi.Block[T]{DstStep: j.rows, SrcStep: j.cols, DstBatch: size, SrcBatch: size}}
	for ; lo < hi; lo += a.Count {
		matrix := lo / colBlockCount / rowBlockCount * size
		row := lo / colBlockCount % rowBlockCount * j.height
		col := lo % colBlockCount * j.width
		end := min(col+j.width, j.cols)
		a.Count, a.Rows = 1, min(j.height, j.rows-row)
		if rowBlockCount*colBlockCount == 1 {
			a.Count = min(hi-lo, intmath.CeilDiv(maxElementsPerCall, size))
		}
		transposeColumns := func(from, to int, padded bool) {
			a.Dst, a.Src = j.dst[matrix+from*j.rows+row:], j.src[matrix+row*j.cols+from:]
			a.Cols, a.Padded = to-from, padded
			transposeBlock(j.isa, a)
		}
		// Masked stores are slow. A short output row, such as an RGB pixel, can be stored as a whole vector if the rows
		// that it overwrites belong to this block and are written later.
		if lanes := registerTiles[j.isa].Lanes; j.isa != Go && j.rows < lanes && end-col > 2*lanes {
			transposeColumns(col, end-lanes, true)
			col = end - lanes
		}
		transposeColumns(col, end, false)
	}
}
