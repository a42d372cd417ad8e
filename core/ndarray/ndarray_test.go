package ndarray

import (
	"math"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/kernels"
)

var storages = []Storage{Dense, RowSparse, CSR}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func newRandomSparseValues(random *rand.Rand, shape Shape, maxValue int) *Array {
	values := make([]float64, shape.Size())
	for i := range values {
		if random.IntN(3) == 0 {
			values[i] = float64(1 + random.IntN(maxValue))
		}
	}
	return must(FromValues(values, shape...))
}

func TestCastPreservesValues(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 1500 {
		from, to := DTypes()[random.IntN(len(DTypes()))], DTypes()[random.IntN(len(DTypes()))]
		maxValue := 100
		if from == Bool || to == Bool {
			maxValue = 1
		}
		shape := Shape{random.IntN(5), []int{0, 1, 3, 70}[random.IntN(4)]}
		expected := newRandomSparseValues(random, shape, maxValue)
		src := must(Convert(expected, from, storages[random.IntN(3)]))
		dst := must(Convert(newRandomSparseValues(random, shape, maxValue), to, storages[random.IntN(3)]))
		require.NoError(t, Copy(dst, src))
		require.NoError(t, dst.CheckFormat())
		require.Equal(t, expected.Float64s(), dst.Float64s(), "%v to %v", src.Spec(), dst.Spec())
	}
}

func TestCastsTruncateWrapAndKeepLargeIntegers(t *testing.T) {
	floats := must(FromValues([]float32{-1.9, 2.9, 257, 0}, 4))
	assert.Equal(t, []int32{-1, 2, 257, 0}, Values[int32](must(Convert(floats, Int32, Dense))))
	assert.Equal(t, []uint8{255, 2, 1, 0}, Values[uint8](must(Convert(floats, Uint8, Dense))))
	assert.Equal(t, []bool{true, true, true, false}, Values[bool](must(Convert(floats, Bool, Dense))))
	large := must(FromValues([]int64{1<<62 + 1}, 1, 1))
	assert.Equal(t, []int64{1<<62 + 1}, Values[int64](must(Convert(large, Int64, CSR))))
}

func TestSparseCastDropsNegativeZeroAndKeepsNaN(t *testing.T) {
	dense := must(FromValues([]float64{math.Copysign(0, -1), math.NaN()}, 2, 1))
	assert.Equal(t, []int64{1}, must(Convert(dense, Float64, RowSparse)).Indices())
	assert.Equal(t, []int64{0, 0, 1}, must(Convert(dense, Float16, CSR)).Indptr())
}

func TestSparseCastAllocatesNoDenseArray(t *testing.T) {
	rows := must(NewRowSparse(Shape{1 << 40, 2}, must(FromValues([]float32{1, 2}, 1, 2)), []int64{1 << 39}))
	assert.Equal(t, 16+8, must(Convert(rows, Float64, RowSparse)).StoredBytes())
}

func TestAccumulateAddsAnyStorage(t *testing.T) {
	random, m := rand.New(rand.NewPCG(3, 4)), must(kernels.NewMachine(kernels.AvailableISAs()[0], 1))
	for range 1000 {
		shape, dtype, storage := Shape{random.IntN(6), 1 + random.IntN(12)}, DTypes()[random.IntN(7)], storages[random.IntN(3)]
		dst := must(Convert(newRandomSparseValues(random, shape, 50), dtype, []Storage{Dense, storage}[random.IntN(2)]))
		src := must(Convert(newRandomSparseValues(random, shape, 50), dtype, storage))
		expected := dst.Float64s()
		for i, x := range src.Float64s() {
			expected[i] += x
		}
		Accumulate(m, dst, src)
		require.NoError(t, dst.CheckFormat())
		require.Equal(t, expected, dst.Float64s(), "%v += %v", dst.Spec(), src.Spec())
	}
}

func TestMalformedSparseArrayIsRejected(t *testing.T) {
	values := must(FromValues([]float32{1, 2}, 2))
	for expected, indices := range map[string][2][]int64{
		"indptr has length 2, but a matrix of 2 rows needs 3": {{0, 1}, {0, 2}},
		"the column index 3 is out of range for 3 columns":    {{0, 3}, {0, 1, 2}},
		"the column index -1 is out of range":                 {{-1, 0}, {0, 1, 2}},
		"column indices must increase, but 0 follows 1":       {{1, 0}, {0, 2, 2}},
		"but runs from 0 to 5":                                {{0, 1}, {0, 1, 5}},
		"indptr must be non-decreasing":                       {{0, 1}, {0, 9, 2}},
		"data has 2 values, but indices has 1 column indices": {{0}, {0, 1, 1}},
	} {
		_, err := NewCSR(Shape{2, 3}, values, indices[0], indices[1])
		assert.ErrorContains(t, err, expected)
	}
	_, err := NewRowSparse(Shape{3}, values, []int64{2, 2})
	assert.ErrorContains(t, err, "row indices must increase")
	_, err = NewRowSparse(Shape{3, 2}, values, []int64{0, 1})
	assert.ErrorContains(t, err, "need values of shape (2, 2)")
	_, err = New(Spec{Shape: Shape{2, 2, 2}, DType: Float32, Storage: CSR})
	assert.ErrorContains(t, err, "csr storage holds matrices")
}

func TestReorderRoundTripsForEveryElementSize(t *testing.T) {
	m := must(kernels.NewMachine(kernels.AvailableISAs()[0], 1))
	for _, dtype := range []DType{Uint8, Float16, Float32, Int64} {
		channelsFirst := must(Convert(must(FromValues([]float32{1, 2, 3, 4, 5, 6}, 1, 2, 3)), dtype, Dense))
		channelsLast := must(New(Spec{Shape: channelsFirst.Shape(), DType: dtype, Storage: Dense, Layout: ChannelsLast}))
		Reorder(m, channelsLast, channelsFirst)
		assert.Equal(t, []float64{1, 4, 2, 5, 3, 6}, channelsLast.View(DenseSpec(dtype, Shape{6}), 0).Float64s())
		_, err := channelsLast.Reshape(Shape{6})
		require.Error(t, err, "a view would show the blocked order")
		roundTrip := Zeros(dtype, 1, 2, 3)
		Reorder(m, roundTrip, channelsLast)
		assert.Equal(t, channelsFirst.Bytes(), roundTrip.Bytes())
	}
}

func TestViewsShareValuesAndVersions(t *testing.T) {
	a := Zeros(Float32, 3, 2)
	row, version := must(a.Rows(1, 2)), a.Version()
	row.Fill(7)
	assert.Equal(t, []float32{0, 0, 7, 7, 0, 0}, Values[float32](a))
	assert.Greater(t, a.Version(), version)
	assert.True(t, Overlaps(a, row))
	assert.False(t, Overlaps(must(a.Rows(0, 1)), row))
}

func TestShapesMerge(t *testing.T) {
	merged, ok := Shape{2, Unknown, 0}.Merge(Shape{Unknown, 3, 0})
	assert.True(t, ok)
	assert.Equal(t, Shape{2, 3, 0}, merged)
	for _, pair := range [][2]Shape{{{0}, {1}}, {{}, {1}}, {{}, {Unknown}}} {
		_, ok := pair[0].Merge(pair[1])
		assert.False(t, ok, "%v and %v", pair[0], pair[1])
	}
	merged, _ = UnknownShape().Merge(Shape{})
	assert.Equal(t, "()", merged.String())
	assert.Error(t, Shape{1 << 40, 0, 1 << 40}.CheckLimits())
}

func TestDeviceNamesMatchMXNet(t *testing.T) {
	for _, name := range []string{"cpu(0)", "cpu_pinned(1)", "cpu_shared(0)", "gpu(3)"} {
		device := must(ParseDevice(name))
		assert.Equal(t, name, device.String())
		assert.Equal(t, device.Kind == GPU, device.CheckHost() != nil)
	}
	_, err := ParseDevice("tpu")
	assert.Error(t, err)
}
