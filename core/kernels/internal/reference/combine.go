package reference

import "github.com/glassnet/glassnet/core/kernels/internal/abi"

// applyGate returns g, or zero if gate masks the element at offset.
func applyGate[T Float](gate *abi.Gate[T], g T, offset, channel int) T {
	if len(gate.Y) == 0 {
		return g
	}
	y := gate.Y[offset]
	if len(gate.Scale) > 0 {
		y = y*gate.Scale[channel] + gate.Shift[channel]
	}
	if gate.Low < y && y < gate.High {
		return g
	}
	return 0
}

// Combine implements abi.KernelCombine.
func Combine[T Float](a *abi.Combine[T]) {
	for r := range a.Rows {
		for c := range a.Cols {
			offset, channel := r*a.Cols+c, c
			if a.Planar {
				channel = r
			}
			g, sum := applyGate(&a.Gate, a.G[offset], offset, channel), a.C[channel]
			if len(a.X) > 0 {
				sum += a.X[offset] * a.B[channel]
			}
			sum += g * a.A[channel]
			if len(a.Residual) > 0 {
				sum += a.Residual[offset]
			}
			if len(a.Gated) > 0 {
				a.Gated[offset] = g
			}
			a.Dst[offset] = applyClamp(&a.Clamp, sum)
		}
	}
}
