package kernels

import (
	"errors"
	"runtime/debug"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestInterrupt(t *testing.T) {
	if testing.Short() {
		t.Skip("too slow under emulation")
	}
	const n = 1 << 22
	x, y, z, workspace := make([]float32, n), make([]float32, n), make([]float32, n), make([]float32, n)
	stop := errors.New("stop")
	for _, threads := range []int{1, 3} {
		m := newMachine(t, AvailableISAs()[0], threads)
		product := NewMatMul[float32](m, MatMulShape{Batch: 1, M: 2048, N: 2048, K: 2048})
		longJobs := []func(){
			func() { product.Run(z, x, y, nil, workspace) }, func() { product.RunPacked(z, x, y, nil, nil) },
		}
		for _, s := range []ConvShape{
			newConvShape(16, 256, 256, 1, 32, 3, 1), newConvShape(1, 256, 256, 1, 128, 3, 2),
			newConvShape(4, 256, 256, 256, 64, 21, 1),
		} {
			conv, grad := NewConv[float32](m, s), NewConvGradWeights[float32](m, s)
			longJobs = append(longJobs, func() { conv.Run(z, x, y, nil, workspace) }, func() {
				grad.Run(z, x, y, workspace)
			})
		}
		calls := 0
		m.SetInterrupt(func() error {
			assert.Contains(t, string(debug.Stack()), "testing.tRunner", "check was called on a worker")
			calls++
			return stop
		})
		for i, run := range longJobs {
			assert.PanicsWithValue(t, Interrupted{Err: stop}, run, "job %d", i)
			assert.Equal(t, i+1, calls)
		}
		ApplyBinary(m, Add, z, x, y)
		NewMatMul[float32](m, MatMulShape{Batch: 1, M: 8, N: 64, K: 64}).Run(z, x, y, nil, workspace)
		m.SetInterrupt(nil)
		NewMatMul[float32](m, MatMulShape{Batch: 1, M: 512, N: 512, K: 256}).Run(z, x, y, nil, workspace)
		assert.Equal(t, len(longJobs), calls)
	}
}
