package reference

import "github.com/glassnet/glassnet/core/kernels/internal/abi"

// padRow zeroes row from element n to the next multiple of lanes.
func padRow[T any](row []T, n int) { clear(row[n : (n+lanes-1)/lanes*lanes]) }

// Copy implements abi.KernelCopy.
func Copy[T any](a *abi.Copy[T]) {
	for n := range a.Count {
		for r := range a.Rows {
			row := a.Dst[n*a.DstBatch+r*a.DstStep:]
			copy(row, a.Src[n*a.SrcBatch+r*a.SrcStep:][:a.Cols])
			if a.Padded {
				padRow(row, a.Cols)
			}
		}
	}
}
