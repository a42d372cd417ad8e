package kernels

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func checkTranspose[T comparable](t *testing.T, m *Machine, batch, rows, cols int, element func(int) T) {
	n := batch * rows * cols
	src, _, freeSrc := allocateGuarded[T](n)
	dst, trailing, freeDst := allocateGuarded[T](n)
	defer freeSrc()
	defer freeDst()
	for i := range src {
		src[i] = element(i + 1)
	}
	Transpose(m, dst, src, batch, rows, cols)
	for i := range n {
		if b, r, c := i/cols/rows, i/cols%rows, i%cols; dst[(b*cols+c)*rows+r] != src[i] {
			t.Fatalf("%T on %v, %d×%d×%d: element %d is misplaced", src, m.ISA(), batch, rows, cols, i)
		}
	}
	require.Equal(t, make([]T, trailing), dst[n:])
}

func TestTranspose(t *testing.T) {
	rng := newRand(8)
	sizes := [][3]int{{2, 3, 9000}, {2, 9000, 3}, {2, 150, 200}, {500, 5, 41}, {0, 3, 3}, {2, 0, 3}}
	for _, rows := range boundarySizes {
		for range 4 {
			sizes = append(sizes, [3]int{1 + rng.IntN(2), rows, pickRandom(rng, boundarySizes...)})
		}
	}
	for _, m := range getTestMachines(t) {
		for _, s := range sizes { // the int32s look like signalling NaNs, which must pass unchanged
			checkTranspose(t, m, s[0], s[1], s[2], func(i int) int32 { return 0x7f800000 + int32(i) })
		}
		checkTranspose(t, m, 2, 70, 90, func(i int) uint8 { return uint8(i) })
		checkTranspose(t, m, 2, 3, 90, func(i int) float64 { return float64(i) })
	}
}
