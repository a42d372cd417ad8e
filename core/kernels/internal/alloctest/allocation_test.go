// Package alloctest checks allocations from outside package kernels. The compiler inlines generic code less across
// packages, so an argument that stays on the stack in that package's own tests may escape here.
package alloctest

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/kernels"
)

type nopTask struct{}

func (nopTask) Run(_, _, _ int) {}

var window = kernels.Window{
	In: [3]int{1, 12, 12}, Out: [3]int{1, 12, 12}, Kernel: [3]int{1, 3, 3},
	Stride: [3]int{1, 1, 1}, Dilate: [3]int{1, 1, 1}, Pad: [3]int{0, 1, 1},
}

func TestKernelsDoNotAllocate(t *testing.T) {
	for _, isa := range kernels.AvailableISAs() {
		for _, threads := range []int{1, 3} {
			m, err := kernels.NewMachine(isa, threads)
			require.NoError(t, err)
			m.SetInterrupt(func() error { return nil })
			checkAllocations[float32](t, m)
			if isa == kernels.Go {
				checkAllocations[float64](t, m)
			}
		}
	}
}

func checkAllocations[T kernels.Float](t *testing.T, m *kernels.Machine) {
	const n = 1 << 16
	x, y, z := make([]T, n), make([]T, n), make([]T, 8*n)
	workspace, axis := make([]T, 16*n), kernels.Axis{Outer: n / 32, Len: 32, Inner: 1}
	epilogue := kernels.Epilogue[T]{
		Bias: y, Residual: x, Activation: kernels.Activation[T]{Op: kernels.Gelu, Enabled: true},
	}
	steps := map[string]func(){
		"Parallel":      func() { m.Parallel(100, 1, nopTask{}) },
		"Unary":         func() { kernels.ApplyUnary(m, kernels.Relu, x, y, 0, 0) },
		"Binary":        func() { kernels.ApplyBinary(m, kernels.Add, x, y, z[:3]) },
		"ScaleShift":    func() { kernels.ScaleShift(m, x, y, z, z, axis) },
		"Combine":       func() { kernels.CombineLinear(m, x, y, y, z, z, z, axis) },
		"Sum":           func() { kernels.Sum(m, x, y, axis) },
		"Moments":       func() { kernels.ComputeMoments(m, x, z, y, axis) },
		"SumProducts":   func() { kernels.SumProducts(m, x, z, y, y, y, axis) },
		"Softmax":       func() { kernels.Softmax(m, x, y, axis, 1) },
		"SoftmaxGrad":   func() { kernels.SoftmaxGrad(m, x, y, y, axis, 1) },
		"LayerNorm":     func() { kernels.LayerNorm(m, x, z[:64], z[64:], y, y[:64], y, 1) },
		"LayerNormGrad": func() { kernels.LayerNormGrad(m, x, z, z[64:], y, y, y[:64], y[:64], y) },
		"short rows": func() {
			kernels.ScaleShiftFused(m, x, y, z, z, y, epilogue.Activation, kernels.Axis{Outer: 999, Len: 3, Inner: 1})
		},
		"Transpose": func() { kernels.Transpose(m, x, y, 1, 32, n/32) },
	}
	pool := kernels.NewPool[T](m, kernels.PoolShape{Batch: 4, Channels: 32, Window: window})
	steps["Pool"] = func() { pool.Run(x, y); pool.Grad(z, x, y, x) }
	for _, s := range []kernels.ConvShape{
		{Groups: 1, Algorithm: kernels.ConvDirect}, {Groups: 1, Algorithm: kernels.ConvWinograd4}, {Groups: 32},
	} {
		s.Batch, s.InChannels, s.OutChannels, s.Window = 1, 32, 32, window
		conv := kernels.NewConv[T](m, s)
		data := kernels.NewConvGradData[T](m, s)
		weights := kernels.NewConvGradWeights[T](m, s)
		steps[conv.Name()] = func() {
			conv.PackScaled(z, y, y)
			conv.RunFused(x, y, z, epilogue, workspace)
			data.Pack(z, y)
			data.Run(x, y, z, nil, workspace)
			weights.Run(x, y, y, workspace)
		}
	}
	for _, s := range []kernels.MatMulShape{
		{Batch: 1, M: 1, N: 256, K: 256, TransB: true}, {Batch: 1, M: 4, N: 250, K: 256},
		{Batch: 2, M: 64, N: 64, K: 64, TransA: true, TransB: true},
	} {
		p := kernels.NewMatMul[T](m, s)
		steps[p.Name()] = func() {
			p.RunFused(x, y, y, epilogue, workspace)
			p.PackScaled(z, y, y)
			p.RunPacked(x, y, z, nil, nil)
		}
	}
	for name, step := range steps {
		assert.Zero(t, testing.AllocsPerRun(2, step), "%s on %v×%d", name, m.ISA(), m.Threads())
	}
}
