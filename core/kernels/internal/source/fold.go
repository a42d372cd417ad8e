package source

import "github.com/glassnet/glassnet/core/kernels/internal/ir"

const quadLanes = 4

// transposeQuads transposes the 4×4 matrix that four vectors hold in each of their quads.
func transposeQuads(b *ir.Builder, v []ir.Vec) []ir.Vec {
	low01, high01 := b.Apply(ir.OpZipLow, v[0], v[1]), b.Apply(ir.OpZipHigh, v[0], v[1])
	low23, high23 := b.Apply(ir.OpZipLow, v[2], v[3]), b.Apply(ir.OpZipHigh, v[2], v[3])
	return []ir.Vec{
		b.Apply(ir.OpPairsLow, low01, low23), b.Apply(ir.OpPairsHigh, low01, low23),
		b.Apply(ir.OpPairsLow, high01, high23), b.Apply(ir.OpPairsHigh, high01, high23),
	}
}

// foldFourVectors combines the lanes of each of four vectors by op. Lane i of every quad gets the result for v[i].
func foldFourVectors(b *ir.Builder, op ir.Op, v []ir.Vec) ir.Vec {
	t := transposeQuads(b, v)
	x := b.Apply(op, b.Apply(op, t[0], t[1]), b.Apply(op, t[2], t[3]))
	for quads := b.Lanes / quadLanes; quads > 1; quads /= 2 {
		x = b.Apply(op, b.Apply(ir.OpEvenQuads, x, x), b.Apply(ir.OpOddQuads, x, x))
	}
	return x
}

// foldLanes combines the lanes of x by op, into every lane.
func foldLanes(b *ir.Builder, op ir.Op, x ir.Vec) ir.Vec {
	return foldFourVectors(b, op, []ir.Vec{x, x, x, x})
}

// foldVectors combines vectors lane by lane.
func foldVectors(b *ir.Builder, op ir.Op, v []ir.Vec) ir.Vec {
	x := v[0]
	for _, y := range v[1:] {
		x = b.Apply(op, x, y)
	}
	return x
}
