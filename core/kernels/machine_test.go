package kernels

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

type taskFunc func(worker, lo, hi int)

func (view taskFunc) Run(worker, lo, hi int) { view(worker, lo, hi) }

func TestISAParsingAndMachineValidation(t *testing.T) {
	t.Log("available:", AvailableISAs())
	for _, isa := range []ISA{Go, AVX2, AVX512, SIMD128} {
		parsed, err := ParseISA(isa.String())
		require.NoError(t, err)
		assert.Equal(t, isa, parsed)
	}
	parsed, err := ParseISA(" AVX2\n")
	require.NoError(t, err)
	assert.Equal(t, AVX2, parsed)
	_, err = ParseISA("mmx")
	assert.ErrorContains(t, err, `"mmx": choose one of go, avx2`)

	unsupported := SIMD128
	if runtime.GOARCH == "wasm" {
		unsupported = AVX2
	}
	_, err = NewMachine(unsupported, 1)
	assert.ErrorContains(t, err, "cannot run "+unsupported.String())
	_, err = NewMachine(Go, -1)
	assert.ErrorContains(t, err, "-1 threads")
	assert.Equal(t, runtime.GOMAXPROCS(0), newMachine(t, Go, 0).Threads())
}

func TestWorkersExitWhenMachineIsCollected(t *testing.T) {
	const threads = 100
	before := runtime.NumGoroutine()
	m := newMachine(t, Go, threads)
	assert.Less(t, runtime.NumGoroutine(), before+threads/2)
	m.Parallel(threads, 1, taskFunc(func(_, _, _ int) {}))
	assert.Greater(t, runtime.NumGoroutine(), before+threads/2)
	runtime.KeepAlive(m)
	assert.Eventually(t, func() bool {
		runtime.GC()
		return runtime.NumGoroutine() < before+threads/10
	}, time.Minute, time.Millisecond)
}

func TestShortSlicesPanicBeforeAnyKernelRuns(t *testing.T) {
	m := getTestMachines(t)[0]
	full := make([]float32, 1024)
	short := full[:3] // the bounds check must use the length, not the capacity
	conv := NewConv[float32](m, ConvShape{
		Batch: 1, InChannels: 4, OutChannels: 4, Groups: 1, Window: newSquareWindow(2, 1, 1, 0),
	})
	product := NewMatMul[float32](m, MatMulShape{Batch: 1, M: 16, N: 4, K: 4})
	for i, call := range []func(){
		func() { ApplyUnary(m, Relu, full, short, 0, 0) },
		func() { ApplyBinary(m, Add, full, full, nil) },
		func() { ScaleShift(m, full, full, short, full, Axis{1, 4, 1}) },
		func() { Sum(m, short, full, Axis{1, 4, 1}) },
		func() { Softmax(m, full, short, Axis{1, 4, 1}, 1) },
		func() { Transpose(m, short, full, 1, 2, 2) },
		func() { conv.Run(short, full, full, nil, nil) },
		func() { conv.Run(full, full, short, nil, nil) },
		func() { conv.Run(full, full, full, short, nil) },
		func() { product.Run(full, full, full, nil, short) },
	} {
		assert.Panics(t, call, "call %d", i)
	}
}
