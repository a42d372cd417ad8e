package ops_test

import (
	"compress/gzip"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/kernels"
	"github.com/glassnet/glassnet/core/ndarray"
)

// encodedArray is an array in testdata/extremes.jsonl.gz.
type encodedArray struct {
	DType string
	Shape []int
	Data  []byte
}

func (e encodedArray) decode(t *testing.T) *ndarray.Array {
	dtype, err := ndarray.ParseDType(e.DType)
	require.NoError(t, err)
	decoded := ndarray.Zeros(dtype, e.Shape...)
	require.Len(t, e.Data, len(decoded.Bytes()))
	copy(decoded.Bytes(), e.Data)
	return decoded
}

// extremeCase is a call and NumPy's result, recorded by testdata/extremes.py.
type extremeCase struct {
	Call                string
	Inputs              []encodedArray
	Expected            encodedArray
	Rounded, SignedZero bool
}

func readExtremeCases(t *testing.T) []extremeCase {
	file, err := os.Open("testdata/extremes.jsonl.gz")
	require.NoError(t, err)
	defer func() { require.NoError(t, file.Close()) }()
	reader, err := gzip.NewReader(file)
	require.NoError(t, err)
	var cases []extremeCase
	for decoder := json.NewDecoder(reader); decoder.More(); {
		var c extremeCase
		require.NoError(t, decoder.Decode(&c))
		cases = append(cases, c)
	}
	require.NotEmpty(t, cases)
	return cases
}

func (c extremeCase) matchFloat(expected, actual float64, dtype ndarray.DType) bool {
	switch {
	case math.IsNaN(expected):
		return math.IsNaN(actual)
	case expected == actual:
		return !c.SignedZero || math.Signbit(expected) == math.Signbit(actual)
	case actual == 0 && dtype == ndarray.Float32 && math.Abs(expected) < 0x1p-126: // vector code flushes denormals
		return true
	}
	tolerance := map[ndarray.DType]float64{ndarray.Float16: 1e-3, ndarray.Float32: 1e-5, ndarray.Float64: 1e-12}[dtype]
	return c.Rounded && !math.IsInf(expected, 0) && math.Abs(expected-actual) <= tolerance*max(math.Abs(expected), 0.01)
}

// findMismatch describes the first element of actual that differs from the expected one, or returns "".
func (c extremeCase) findMismatch(t *testing.T, actual *ndarray.Array) string {
	expected := c.Expected.decode(t)
	if actual.DType() != expected.DType() || actual.Size() != expected.Size() ||
		len(actual.Shape()) > 0 && !actual.Shape().Equal(expected.Shape()) {
		return fmt.Sprintf("expected %v, got %v", expected.Spec(), actual.Spec())
	}
	if !expected.DType().IsFloat() {
		expectedValues, actualValues := toInt64s(t, expected), toInt64s(t, actual)
		if !slices.Equal(expectedValues, actualValues) {
			return fmt.Sprintf("expected %v, got %v", expectedValues, actualValues)
		}
		return ""
	}
	actualValues := actual.Float64s()
	for i, x := range expected.Float64s() {
		if !c.matchFloat(x, actualValues[i], expected.DType()) {
			return fmt.Sprintf("element %d: expected %v, got %v", i, x, actualValues[i])
		}
	}
	return ""
}

func toInt64s(t *testing.T, a *ndarray.Array) []int64 {
	return ndarray.Values[int64](convertArray(t, a, ndarray.Int64, ndarray.Dense))
}

func TestExtremeValuesMatchNumPy(t *testing.T) {
	cases := readExtremeCases(t)
	for _, isa := range kernels.AvailableISAs() {
		r := newRuntime(t, isa, 1)
		for _, c := range cases {
			var inputs []*ndarray.Array
			var dtypes []string
			for _, input := range c.Inputs {
				inputs, dtypes = append(inputs, input.decode(t)), append(dtypes, input.DType)
			}
			if mismatch := c.findMismatch(t, computeOutput(t, r, c.Call, inputs...)); mismatch != "" {
				t.Errorf("%s of %v on %v: %s", c.Call, dtypes, isa, mismatch)
			}
		}
	}
}

// On small integers, which every dtype represents, each operator gives its float64 result converted to the dtype.
func TestEveryDTypeMatchesFloat64(t *testing.T) {
	skipOnWasm(t)
	r := newDefaultRuntime(t)
	forEachEntry(t, func(t *testing.T, n *graph.Node, fixture opFixture) {
		if n.Op.Name == "_image_resize" {
			return // it rounds integer results, where a conversion truncates
		}
		random := newSeededRandom()
		for i, input := range n.Inputs {
			value := fixture.values[input.Name()]
			if value.Size() > 5000 {
				return
			}
			if !n.IsIndex(i) && !n.IsLabel(i) {
				fixture.values[input.Name()] = computeOutput(t, r, "ceil", newUniformArray(random, value.Shape(), 0, 3))
			}
		}
		if _, hasScalar := n.Attrs["scalar"]; hasScalar { // a fraction would be truncated for integer dtypes
			attrs := maps.Clone(n.Attrs)
			attrs["scalar"] = "2"
			integral, err := n.Op.New(graph.Draft{Name: n.Name, Attrs: attrs, Inputs: n.Inputs})
			require.NoError(t, err)
			fixture.graph = graph.New(integral.Visible()...)
		}
		fixture.requiresGrad = nil
		reference := fixture.collectResults(t, fixture.bind(t, r, ndarray.Float64, graph.Write))["output 0"]
		for _, dtype := range []ndarray.DType{ndarray.Float16, ndarray.Uint8, ndarray.Int32, ndarray.Int64} {
			actual := fixture.collectResults(t, fixture.bind(t, r, dtype, graph.Write))["output 0"]
			c, actualValues := extremeCase{Rounded: true}, actual.Float64s()
			for i, x := range convertArray(t, reference, actual.DType(), ndarray.Dense).Float64s() {
				if !c.matchFloat(x, actualValues[i], ndarray.Float16) {
					t.Fatalf("%v, element %d: expected %v, got %v", dtype, i, x, actualValues[i])
				}
			}
		}
	})
}

func TestUnrepresentableResultsAreRejected(t *testing.T) {
	r, values := newDefaultRuntime(t), make([]uint8, 2050)
	values[2049] = 1
	for call, message := range map[string]string{
		"argmax axis=0":      "index 2049 is not representable in the output dtype uint8",
		"topk dtype=float16": "index 2049 is not representable in the output dtype float16",
	} {
		_, err := invokeOp(t, r, call, newArray(t, values))
		require.ErrorContains(t, err, message)
	}
	_, err := invokeOp(t, r, "_random_randint low=0 high=4294967296 shape=(1,)")
	require.ErrorContains(t, err, "exceeds that of dtype int32")
}

func TestFloatsOutsideInt64Saturate(t *testing.T) {
	r, values := newDefaultRuntime(t), newArray(t, []float64{math.Inf(1), -1e30, math.NaN()})
	require.Equal(t, []int64{math.MaxInt64, math.MinInt64, 0}, toInt64s(t, computeOutput(t, r, "Cast dtype=int64", values)))
	require.Equal(t, []int64{math.MaxInt32, math.MinInt32, 0}, toInt64s(t, computeOutput(t, r, "Cast dtype=int32", values)))
	require.Equal(t, []float64{3, 1, 1}, computeOutput(t, r, "take", newArray(t, []float64{1, 2, 3}), values).Float64s())
}

func TestSparseInt64DotIsExact(t *testing.T) {
	const large = 1<<53 + 1
	r, matrix := newDefaultRuntime(t), newArray(t, []int64{large, 0, 2, 0, 0, -large}, 2, 3)
	csr, transposed := convertArray(t, matrix, ndarray.Int64, ndarray.CSR), computeOutput(t, r, "transpose", matrix)
	rows, columns := newArray(t, []int64{1, 2, 3, 4, 5, 6, 7, 8}, 2, 4), newArray(t, []int64{1, 2, 3, 4, 5, 6, 7, 8}, 4, 2)
	for _, c := range []struct {
		call     string
		lhs, rhs *ndarray.Array
	}{
		{"dot", convertArray(t, transposed, ndarray.Int64, ndarray.CSR), rows},
		{"dot transpose_a=True", csr, rows},
		{"dot", columns, csr},
		{"dot transpose_b=True forward_stype=default", columns, convertArray(t, transposed, ndarray.Int64, ndarray.CSR)},
	} {
		expected := computeOutput(t, r, c.call, convertArray(t, c.lhs, ndarray.Int64, ndarray.Dense),
			convertArray(t, c.rhs, ndarray.Int64, ndarray.Dense))
		require.Equal(t, toInt64s(t, expected), toInt64s(t, computeOutput(t, r, c.call, c.lhs, c.rhs)), c.call)
	}
}
