package kernels

import (
	"fmt"
	"math"
	"math/rand/v2"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

const guardLen = 64

// fixture holds the machine under test and the guarded arrays of the current case.
type fixture[T Float] struct {
	*testing.T
	m      *Machine
	label  string
	checks []func()
}

func newMachine(t testing.TB, isa ISA, threads int) *Machine {
	m, err := NewMachine(isa, threads)
	require.NoError(t, err)
	return m
}

// dtypeChecks holds the same check for both element types.
type dtypeChecks struct {
	float32Check func(*fixture[float32])
	float64Check func(*fixture[float64])
}

// runOnEachISA runs a case on every instruction set with one and with three threads, and once in float64.
func runOnEachISA(t *testing.T, label any, c dtypeChecks) {
	for _, m := range getTestMachines(t) {
		if !isRaceEnabled || m.Threads() > 1 {
			runOnMachine(t, m, label, c.float32Check)
		}
	}
	if !isEmulated() && !isRaceEnabled {
		runOnMachine(t, getTestMachines(t)[0], label, c.float64Check)
	}
}

// isRaceEnabled is true under the race detector, which slows the reference kernels tenfold and is useless on one
// thread.
var isRaceEnabled = func() bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}()

// isEmulated is true in -short mode and in WebAssembly, where only the fastest instruction set is tested: the reference
// kernels are slow and platform-independent.
func isEmulated() bool { return testing.Short() || runtime.GOARCH == "wasm" }

func scaleSampleCount(n int) int {
	if isRaceEnabled || runtime.GOARCH == "wasm" {
		return n / 4
	}
	return n
}

var cachedMachines []*Machine

func getTestMachines(t *testing.T) []*Machine {
	if cachedMachines == nil {
		for _, isa := range AvailableISAs() {
			small := newMachine(t, isa, 3)
			small.cacheBytes = 32 << 10 // so that small cases also exercise cache blocking
			cachedMachines = append(cachedMachines, newMachine(t, isa, 1), small)
			if isEmulated() {
				break
			}
		}
	}
	return cachedMachines
}

func runOnMachine[T Float](t *testing.T, m *Machine, label any, check func(*fixture[T])) {
	r := &fixture[T]{T: t, m: m, label: fmt.Sprintf("%T on %v×%d: %+v", T(0), m.ISA(), m.Threads(), label)}
	defer func() {
		if failure := recover(); failure != nil {
			t.Log(r.label)
			panic(failure)
		}
	}()
	check(r)
	for _, check := range r.checks {
		check()
	}
}

// newNaNArray returns n NaNs between guard values, which are checked at the end of the case.
func (r *fixture[T]) newNaNArray(n int) []T {
	const guard = -7e30
	buffer, trailing, free := allocateGuarded[T](guardLen + n)
	for i := range buffer {
		buffer[i] = guard
	}
	s := buffer[guardLen:][:n:n]
	for i := range s {
		s[i] = T(math.NaN())
	}
	r.checks = append(r.checks, func() {
		defer free()
		if slices.ContainsFunc(slices.Concat(buffer[:guardLen], buffer[len(buffer)-trailing:]), func(x T) bool { return x != guard }) {
			r.Fatalf("%s: out-of-bounds write", r.label)
		}
	})
	return s
}

// newArray returns a guarded copy of values, or nil for nil.
func (r *fixture[T]) newArray(values []float64) []T {
	if values == nil {
		return nil
	}
	s := r.newNaNArray(len(values))
	for i, x := range values {
		s[i] = T(x)
	}
	return s
}

// assertRelativeError compares actual with expected. In float32, the margin is tolerance times the largest finite
// magnitude in expected.
func (r *fixture[T]) assertRelativeError(name string, expected []float64, actual []T, tolerance float64) {
	scale := 0.0
	for _, x := range expected {
		if size := math.Abs(x); size < math.MaxFloat32 {
			scale = max(scale, size)
		}
	}
	r.assertAbsoluteError(name, expected, actual, tolerance*scale)
}

// assertAbsoluteError compares actual with expected, within margin in float32 and 1e-7 times margin in float64.
func (r *fixture[T]) assertAbsoluteError(name string, expected []float64, actual []T, margin float64) {
	if _, isFloat64 := any(T(0)).(float64); isFloat64 {
		margin *= 1e-7
	}
	require.Len(r, actual, len(expected), r.label)
	for i, x := range expected {
		if !isClose(x, float64(actual[i]), margin) {
			r.Fatalf("%s: %s[%d] is %v, expected %v", r.label, name, i, actual[i], x)
		}
	}
}

func isClose(expected, actual, margin float64) bool {
	return expected == actual || math.IsNaN(expected) && math.IsNaN(actual) ||
		!math.IsInf(expected, 0) && math.Abs(expected-actual) <= margin
}

func newRand(seed uint64) *rand.Rand { return rand.New(rand.NewPCG(seed, 1)) }

// generateUniform returns values in [-1, 1) that are exact in float32.
func generateUniform(rng *rand.Rand, n int) []float64 {
	values := make([]float64, n)
	for i := range values {
		values[i] = float64(2*rng.Float32() - 1)
	}
	return values
}

func generateUniformOrNil(rng *rand.Rand, n int) []float64 {
	if rng.IntN(3) == 0 {
		return nil
	}
	return generateUniform(rng, n)
}

func pickRandom[T any](rng *rand.Rand, choices ...T) T { return choices[rng.IntN(len(choices))] }

// boundarySizes are sizes below, at and above the vectors and tiles of every instruction set, and their multiples.
var boundarySizes = []int{1, 2, 3, 4, 5, 7, 8, 9, 15, 16, 17, 24, 31, 32, 33, 47, 48, 49, 63, 64, 65, 80, 127, 128, 131}
