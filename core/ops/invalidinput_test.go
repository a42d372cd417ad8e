package ops_test

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/executor"
	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/core/ndarray"
)

// assertNoInternalError runs a call that may be rejected, but must not cause an internal error.
func assertNoInternalError(t *testing.T, r *executor.Runtime, op *graph.Op, attrs graph.Attrs, shapes []ndarray.Shape,
	change func(opFixture)) {
	err := func() (err error) {
		defer diag.Recover(&err)
		n, err := op.New(graph.Draft{Name: op.Name, Attrs: attrs, Inputs: newVariables(len(shapes))})
		if err != nil {
			return err
		}
		fixture, err := newOpFixture(t, n, shapes, -1, 1)
		if err != nil {
			return err
		}
		if change != nil {
			change(fixture)
		}
		e, err := r.Bind(fixture.graph, fixture.newBinding(t, ndarray.Float32, graph.Write))
		if err != nil {
			return err
		}
		return fixture.runStep(t, e)
	}()
	assert.NotContains(t, fmt.Sprint(err), "internal error", "%v on %v", attrs, shapes)
}

func forEachSmallEntry(t *testing.T, test func(t *testing.T, op *graph.Op, attrs graph.Attrs, shapes []ndarray.Shape)) {
	for _, e := range buildCatalog(t) {
		shapes := slices.Clone(e.shapes)
		for i, shape := range shapes {
			shapes[i] = slices.Clone(shape)
			for axis, size := range shape {
				shapes[i][axis] = min(size, 9)
			}
		}
		t.Run(e.call, func(t *testing.T) {
			op, attrs := parseCall(t, e.call)
			test(t, op, attrs, shapes)
		})
	}
}

func TestDegenerateShapesNeverPanic(t *testing.T) {
	skipOnWasm(t)
	r := newDefaultRuntime(t)
	forEachSmallEntry(t, func(t *testing.T, op *graph.Op, attrs graph.Attrs, shapes []ndarray.Shape) {
		changes := []func(ndarray.Shape) ndarray.Shape{
			func(ndarray.Shape) ndarray.Shape { return ndarray.Shape{} },
			func(ndarray.Shape) ndarray.Shape { return ndarray.Shape{0} },
			func(s ndarray.Shape) ndarray.Shape { return s[:1] },
			func(s ndarray.Shape) ndarray.Shape { return s[1:] },
			func(s ndarray.Shape) ndarray.Shape { return slices.Concat(s, s) },
			func(s ndarray.Shape) ndarray.Shape { return slices.Repeat(ndarray.Shape{1}, len(s)) },
			func(ndarray.Shape) ndarray.Shape { return ndarray.UnknownShape() },
		}
		for axis := range 4 {
			for _, size := range []int{0, 1, ndarray.Unknown} {
				changes = append(changes, func(s ndarray.Shape) ndarray.Shape { return s.With(axis%len(s), size) })
			}
		}
		for _, change := range changes {
			all := slices.Clone(shapes)
			for i, shape := range shapes {
				if one := slices.Clone(shapes); len(shapes) > 1 {
					one[i] = change(shape)
					assertNoInternalError(t, r, op, attrs, one, nil)
				}
				all[i] = change(shape)
			}
			assertNoInternalError(t, r, op, attrs, all, nil)
		}
	})
}

func TestInvalidAttributesNeverPanic(t *testing.T) {
	skipOnWasm(t)
	r := newDefaultRuntime(t)
	invalidValues := []string{
		"0", "1", "-1", "2", "-7", "5000", "1e18", "-1e18", "nan", "inf", "None", "()", "(0,0)", "(1,1)", "(-1,-1)", "(1e18,1e18)",
		"(4294967296,4294967296)", "(-4,-4,-4)", "(9,9,9,9)", "(None,)", "True", "False", "int8",
	}
	forEachSmallEntry(t, func(t *testing.T, op *graph.Op, attrs graph.Attrs, shapes []ndarray.Shape) {
		for _, attribute := range op.Attributes() {
			for _, value := range slices.Concat(invalidValues, attribute.Choices) {
				changed := maps.Clone(attrs)
				changed[attribute.Name] = value
				assertNoInternalError(t, r, op, changed, shapes, nil)
			}
		}
	})
}

func TestSpecialValuesNeverPanic(t *testing.T) {
	skipOnWasm(t)
	r := newDefaultRuntime(t)
	forEachSmallEntry(t, func(t *testing.T, op *graph.Op, attrs graph.Attrs, shapes []ndarray.Shape) {
		for _, value := range []float64{0, -1, 100, -1e30, math.Inf(1), math.NaN()} {
			assertNoInternalError(t, r, op, attrs, shapes, func(fixture opFixture) {
				for _, a := range fixture.values {
					a.Fill(value)
				}
			})
		}
	})
}

func TestErrorMessagesNameTheCause(t *testing.T) {
	r := newDefaultRuntime(t)
	zeros := func(shape ...int) *ndarray.Array { return ndarray.Zeros(ndarray.Float32, shape...) }
	for _, c := range []struct {
		call, message string
		in            []*ndarray.Array
	}{
		{"broadcast_add", "(2, 3) and argument 2 has shape (4,), which do not broadcast", []*ndarray.Array{zeros(2, 3), zeros(4)}},
		{"dot", "have sizes 3 and 4", []*ndarray.Array{zeros(2, 3), zeros(4, 2)}},
		{"sum axis=2", "axis is 2, but the shape (2, 3) has no such axis", []*ndarray.Array{zeros(2, 3)}},
		{"Reshape shape=(4,-1)", "leaves no integer size for -1", []*ndarray.Array{zeros(2, 3)}},
		{"Reshape shape=(4,2)", "with 6 elements, but the shape (4, 2) holds 8", []*ndarray.Array{zeros(2, 3)}},
		{"split num_outputs=2", "axis 1 does not divide into 2 parts", []*ndarray.Array{zeros(2, 3)}},
		{"split num_outputs=1e9", "the limit is 65536", []*ndarray.Array{zeros(2, 3)}},
		{"Concat", "was provided with shape (3, 3), but (2, ?) was inferred", []*ndarray.Array{zeros(2, 3), zeros(3, 3)}},
		{"tile reps=(1e9,1e9)", "more than 2^46 elements", []*ndarray.Array{zeros(2, 3)}},
		{"Pooling kernel=(5,5)", "spans 5 positions on axis 2", []*ndarray.Array{zeros(1, 1, 4, 4)}},
		{"take mode=raise", "the index 2 is out of range", []*ndarray.Array{zeros(2, 3), newArray(t, []int32{0, 2})}},
		{"gather_nd", "the coordinate -3 is out of range", []*ndarray.Array{zeros(2, 3), newArray(t, []int32{-3}, 1, 1)}},
		{"softmax_cross_entropy", "the label 3 is out of range", []*ndarray.Array{zeros(1, 3), newArray(t, []int32{3})}},
		{"SequenceLast use_sequence_length=1", "length 3 is out of range", []*ndarray.Array{zeros(2, 1), newArray(t, []int32{3})}},
	} {
		_, err := invokeOp(t, r, c.call, c.in...)
		require.ErrorContains(t, err, c.message, c.call)
	}
}
