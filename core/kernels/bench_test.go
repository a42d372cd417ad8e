package kernels

import (
	"fmt"
	"testing"
	"unsafe"
)

// Benchmarks use the best instruction set, on as many threads as the GOMAXPROCS variable says.
func newBenchMachine(b *testing.B) *Machine { return newMachine(b, AvailableISAs()[0], 0) }

// newAlignedRandom returns random numbers that start on a cache line.
func newAlignedRandom(n int) []float32 {
	s, rng := make([]float32, n+16), newRand(0)
	for i := range s {
		s[i] = rng.Float32() - 0.5
	}
	return s[-uintptr(unsafe.Pointer(&s[0]))%64/4:][:n]
}

// runBenchmark reports GFLOP/s by the nominal multiply-add count, including padding.
func runBenchmark(b *testing.B, name string, mulAddCount int, step func()) {
	b.Run(name, func(b *testing.B) {
		for b.Loop() {
			step()
		}
		if mulAddCount > 0 {
			b.ReportMetric(2*float64(mulAddCount)*float64(b.N)/float64(b.Elapsed()), "GFLOP/s")
		}
	})
}

func newConvShape(batch, in, out, groups, size, kernel, stride int) ConvShape {
	window := newSquareWindow(size, kernel, stride, kernel/2)
	return ConvShape{Batch: batch, InChannels: in, OutChannels: out, Groups: groups, Window: window}
}

func BenchmarkConv(b *testing.B) {
	m := newBenchMachine(b)
	for _, s := range []ConvShape{
		newConvShape(1, 3, 64, 1, 224, 7, 2), newConvShape(1, 64, 64, 1, 56, 3, 1), newConvShape(1, 64, 128, 1, 56, 3, 2),
		newConvShape(1, 256, 256, 1, 14, 3, 1), newConvShape(1, 512, 512, 1, 7, 3, 1),
		newConvShape(1, 64, 256, 1, 56, 1, 1),
		newConvShape(1, 1024, 256, 1, 14, 1, 1), newConvShape(1, 16, 96, 1, 112, 1, 1),
		newConvShape(1, 144, 24, 1, 56, 1, 1),
		newConvShape(1, 144, 144, 144, 56, 3, 1), newConvShape(1, 576, 576, 576, 14, 3, 1),
		newConvShape(1, 256, 256, 32, 28, 3, 1),
		newConvShape(16, 64, 64, 1, 28, 3, 1), newConvShape(16, 512, 512, 1, 4, 3, 1), newConvShape(64, 1, 20, 1, 28, 5, 1),
		newConvShape(64, 20, 50, 1, 12, 5, 1),
	} {
		name := fmt.Sprintf("%dx%dx%d-%d,g%d,k%d,s%d/",
			s.Batch, s.In[2], s.InChannels, s.OutChannels, s.Groups, s.Kernel[2], s.Stride[2])
		conv, data, grad := NewConv[float32](m, s), NewConvGradData[float32](m, s), NewConvGradWeights[float32](m, s)
		src := newAlignedRandom(s.inLen())
		dst := newAlignedRandom(s.outLen())
		dSrc := newAlignedRandom(s.inLen())
		weights := newAlignedRandom(s.weightsLen())
		packed := newAlignedRandom(max(conv.PackedLen(), data.PackedLen()))
		workspace := newAlignedRandom(max(conv.Workspace(), data.Workspace(), grad.Workspace()))
		mulAddCount := s.Batch * volume(s.Out) * s.weightsLen()
		runBenchmark(b, name+"pack", 0, func() { conv.Pack(packed, weights) })
		runBenchmark(b, name+"forward", mulAddCount, func() { conv.Run(dst, src, packed, nil, workspace) })
		runBenchmark(b, name+"packData", 0, func() { data.Pack(packed, weights) })
		runBenchmark(b, name+"data", mulAddCount, func() { data.Run(dSrc, dst, packed, nil, workspace) })
		runBenchmark(b, name+"weights", mulAddCount, func() { grad.Run(weights, src, dst, workspace) })
	}
}

func BenchmarkNewConv(b *testing.B) {
	m, s := newBenchMachine(b), newConvShape(32, 256, 256, 1, 56, 3, 1)
	for b.Loop() {
		NewConv[float32](m, s)
	}
}

func BenchmarkMatMul(b *testing.B) {
	m := newBenchMachine(b)
	for _, s := range []MatMulShape{
		{1, 1024, 1024, 1024, false, false}, {1, 1024, 1024, 1024, true, false}, {1, 128, 1024, 256, false, true},
		{8, 128, 128, 32, false, true}, {1, 64, 128, 784, false, true}, {1, 128, 784, 64, true, false},
		{1, 8, 1024, 1024, false, true}, {1, 8, 1024, 1024, false, false},
		{1, 1, 128, 784, false, true}, {1, 1, 1024, 1024, false, false}, {1, 1024, 1, 1024, false, false},
	} {
		p, mulAddCount := NewMatMul[float32](m, s), s.Batch*s.M*s.N*s.K
		c, x, w := newAlignedRandom(s.Batch*s.M*s.N), newAlignedRandom(s.Batch*s.M*s.K), newAlignedRandom(s.Batch*s.K*s.N)
		packed, workspace := newAlignedRandom(p.PackedLen()), newAlignedRandom(p.Workspace())
		p.Pack(packed, w)
		runBenchmark(b, fmt.Sprint(s), mulAddCount, func() { p.Run(c, x, w, nil, workspace) })
		runBenchmark(b, fmt.Sprint(s, "packed"), mulAddCount, func() { p.RunPacked(c, x, packed, nil, nil) })
	}
}

// BenchmarkMemoryBoundKernels takes one pass over a 56×56×64 activation.
func BenchmarkMemoryBoundKernels(b *testing.B) {
	const pixels, channels = 56 * 56, 64
	m, x, y, z := newBenchMachine(b), newAlignedRandom(pixels*channels), newAlignedRandom(pixels*channels), newAlignedRandom(pixels*channels)
	last, planar := Axis{pixels, channels, 1}, Axis{1, channels, pixels}
	pool := NewPool[float32](m, PoolShape{Batch: 1, Channels: channels, Window: newSquareWindow(56, 3, 2, 1)})
	for name, op := range map[string]UnaryOp{
		"relu": Relu, "exp": Exp, "log": Log, "sigmoid": Sigmoid, "tanh": Tanh, "erf": Erf,
	} {
		runBenchmark(b, name, 0, func() { ApplyUnary(m, op, z, x, 0, 0) })
	}
	runBenchmark(b, "add", 0, func() { ApplyBinary(m, Add, z, x, y) })
	runBenchmark(b, "add3", 0, func() { ApplyBinary(m, Add, z, x, y[:3]) })
	runBenchmark(b, "addTiny", 0, func() { ApplyBinary(m, Add, z[:16], x[:16], y[:16]) })
	for name, axis := range map[string]Axis{"last": last, "planar": planar} {
		runBenchmark(b, "scaleShift/"+name, 0, func() { ScaleShift(m, z, x, y, y, axis) })
		runBenchmark(b, "moments/"+name, 0, func() { ComputeMoments(m, z, z[channels:], x, axis) })
		runBenchmark(b, "softmax/"+name, 0, func() { Softmax(m, z, x, axis, 1) })
	}
	runBenchmark(b, "transpose", 0, func() { Transpose(m, z, x, 1, pixels, channels) })
	runBenchmark(b, "transpose3", 0, func() { Transpose(m, z, x, 1, 3, len(x)/3) })
	runBenchmark(b, "maxPool", 0, func() { pool.Run(z, x) })
	runBenchmark(b, "maxPoolGrad", 0, func() { pool.Grad(y, z, x, z) })
}

// buildResNet18 returns the steps of ResNet-18 on one 224×224 image, with nothing fused.
func buildResNet18(m *Machine, algorithm ConvAlgorithm) (steps []func()) {
	const largest = 112 * 112 * 64
	x := newAlignedRandom(largest)
	y := newAlignedRandom(largest)
	z := newAlignedRandom(largest)
	input := newAlignedRandom(3 * 224 * 224)
	workspace := newAlignedRandom(largest * 4)
	scale, shift := newAlignedRandom(512), newAlignedRandom(1000)
	conv := func(dst, src []float32, s ConvShape) []float32 {
		s.Algorithm = algorithm
		p, dst := NewConv[float32](m, s), dst[:s.outLen()]
		packed, axis := newAlignedRandom(p.PackedLen()), Axis{volume(s.Out), s.OutChannels, 1}
		p.Pack(packed, newAlignedRandom(s.weightsLen()))
		steps = append(steps, func() { p.Run(dst, src, packed, nil, workspace); ScaleShift(m, dst, dst, scale, shift, axis) })
		return dst
	}
	relu := func(a []float32) { steps = append(steps, func() { ApplyUnary(m, Relu, a, a, 0, 0) }) }
	pool := func(dst, src []float32, s PoolShape) {
		p := NewPool[float32](m, s)
		steps = append(steps, func() { p.Run(dst, src) })
	}

	steps = append(steps, func() { Transpose(m, z, input, 1, 3, 224*224) })
	relu(conv(y, z, newConvShape(1, 3, 64, 1, 224, 7, 2)))
	pool(x, y, PoolShape{Batch: 1, Channels: 64, Window: newSquareWindow(112, 3, 2, 1)})
	in, size, current, next := 64, 56, x, z
	for _, out := range []int{64, 64, 128, 128, 256, 256, 512, 512} {
		stride, shortcut := out/in, current
		relu(conv(y, current, newConvShape(1, in, out, 1, size, 3, stride)))
		sum := conv(next, y, newConvShape(1, out, out, 1, size/stride, 3, 1))
		if stride > 1 {
			shortcut = conv(y, current, newConvShape(1, in, out, 1, size, 1, stride))
		}
		steps = append(steps, func() { ApplyBinary(m, Add, sum, sum, shortcut[:len(sum)]) })
		relu(sum)
		in, size, current, next = out, size/stride, next, current
	}
	pool(y, current, PoolShape{Batch: 1, Channels: 512, Window: newSquareWindow(7, 7, 1, 0), Kind: PoolAverage})
	dense := NewMatMul[float32](m, MatMulShape{Batch: 1, M: 1, N: 1000, K: 512, TransB: true})
	weights := newAlignedRandom(512 * 1000)
	return append(steps, func() { dense.Run(z, y, weights, shift, workspace) })
}

func BenchmarkResNet18(b *testing.B) {
	for name, algorithm := range map[string]ConvAlgorithm{"direct": ConvDirect, "auto": ConvAuto} {
		steps := buildResNet18(newBenchMachine(b), algorithm)
		runBenchmark(b, name, 0, func() {
			for _, step := range steps {
				step()
			}
		})
	}
}
