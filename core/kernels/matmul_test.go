package kernels

import (
	"math/rand/v2"
	"testing"
)

type matMulCase struct {
	MatMulShape
	a, b, bias, c []float64
}

func testMatMul(t *testing.T, rng *rand.Rand, s MatMulShape) {
	c := matMulCase{MatMulShape: s, a: generateUniform(rng, s.Batch*s.M*s.K), b: generateUniform(rng, s.Batch*s.K*s.N)}
	c.bias = generateUniformOrNil(rng, s.N)
	c.c = repeatToLength(c.bias, s.Batch*s.M*s.N)
	index := func(transposed bool, row, rows, col, cols int) int {
		if transposed {
			return col*rows + row
		}
		return row*cols + col
	}
	for offset := range c.c {
		n, i, j := offset/s.N/s.M, offset/s.N%s.M, offset%s.N
		for k := range s.K {
			c.c[offset] += c.a[n*s.M*s.K+index(s.TransA, i, s.M, k, s.K)] * c.b[n*s.K*s.N+index(s.TransB, k, s.K, j, s.N)]
		}
	}
	runOnEachISA(t, s, dtypeChecks{
		func(r *fixture[float32]) { checkMatMul(r, &c) }, func(r *fixture[float64]) { checkMatMul(r, &c) },
	})
}

func checkMatMul[T Float](r *fixture[T], c *matMulCase) {
	const tolerance = 5e-6
	p, a, b, bias := NewMatMul[T](r.m, c.MatMulShape), r.newArray(c.a), r.newArray(c.b), r.newArray(c.bias)
	out := r.newNaNArray(len(c.c))
	p.Run(out, a, b, bias, r.newNaNArray(p.Workspace()))
	r.assertRelativeError("c by "+p.Name(), c.c, out, tolerance)

	out, packed := r.newNaNArray(len(c.c)), r.newNaNArray(p.PackedLen())
	p.Pack(packed, b)
	p.RunPacked(out, a, packed, bias, nil)
	r.assertRelativeError("c from packed", c.c, out, tolerance)

	checkFusedMatMul(r, c, p, a, b, func(i int) int { return i })
	if c.M*c.N*c.K > 0 && (c.M+c.N)%2 == 0 {
		checkHeads(r, c)
	}
}

func checkFusedMatMul[T Float](r *fixture[T], c *matMulCase, p *MatMul[T], a, b []T, toOffset func(int) int) {
	checkFused(r, c.c, c.bias, c.N, toOffset, 1e-5, func(dst, scale []T, e Epilogue[T]) {
		if scale == nil {
			p.RunFused(dst, a, b, e, r.newNaNArray(p.Workspace()))
			return
		}
		packed := r.newNaNArray(p.PackedLen())
		p.PackScaled(packed, b, scale)
		p.RunPackedFused(dst, a, packed, e, nil)
	})
}

// checkHeads lays each operand out as (batch, row, head, column), with a gap after each row.
func checkHeads[T Float](r *fixture[T], c *matMulCase) {
	l := MatMulLayout{Heads: 2 - c.Batch%2}
	setStrides := func(s *Strides, rows, cols int, transposed bool) func(int) int {
		if transposed {
			rows, cols = cols, rows
		}
		*s = Strides{Row: l.Heads*cols + 1, Head: cols, Batch: rows * (l.Heads*cols + 1)}
		return func(i int) int {
			matrix := i / cols / rows
			return matrix/l.Heads*s.Batch + matrix%l.Heads*s.Head + i/cols%rows*s.Row + i%cols
		}
	}
	a := scatterValues(c.a, setStrides(&l.A, c.M, c.K, c.TransA))
	b := scatterValues(c.b, setStrides(&l.B, c.K, c.N, c.TransB))
	toOffset := setStrides(&l.C, c.M, c.N, false)
	checkFusedMatMul(r, c, NewStridedMatMul[T](r.m, c.MatMulShape, l), r.newArray(a), r.newArray(b), toOffset)
}

func TestMatMulAtTileBoundaries(t *testing.T) {
	rng := newRand(6)
	for m := 1; m <= scaleSampleCount(14); m++ {
		for _, n := range boundarySizes {
			k := pickRandom(rng, boundarySizes...)
			testMatMul(t, rng, MatMulShape{1 + rng.IntN(2), m, n, k, rng.IntN(4) == 0, rng.IntN(2) == 0})
		}
	}
}

func TestMatMulInBlocksAndEmpty(t *testing.T) {
	for _, size := range [][4]int{
		{1, 50, 150, 270}, {1, 400, 20, 70}, {1, 110, 70, 265}, {1, 1, 700, 300}, {2, 300, 1, 300}, {1, 5, 4100, 40},
		{40, 16, 16, 40},
		{0, 2, 3, 4}, {1, 0, 3, 40}, {1, 2, 0, 40}, {2, 2, 3, 0},
	} {
		for trans := range 4 {
			testMatMul(t, newRand(7), MatMulShape{size[0], size[1], size[2], size[3], trans&1 != 0, trans&2 != 0})
		}
	}
}
