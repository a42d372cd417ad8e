package reference

import "github.com/glassnet/glassnet/core/kernels/internal/abi"

// Transpose implements abi.KernelTranspose.
func Transpose[T any](a *abi.Transpose[T]) {
	for n := range a.Count {
		for c := range a.Cols {
			row := a.Dst[n*a.DstBatch+c%a.Period*a.DstStep+c/a.Period*a.PeriodStep:]
			for r := range a.Rows {
				row[r] = a.Src[n*a.SrcBatch+r*a.SrcStep+c]
			}
			if a.Padded {
				padRow(row, a.Rows)
			}
		}
	}
}
