package np

import (
	"cmp"
	"math"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/notebook/mx/internal/array"
	"github.com/glassnet/glassnet/notebook/mx/internal/arrayprint"
	"github.com/glassnet/glassnet/notebook/python"
)

func (ns *Namespace) defineComparisons(module *python.Module) {
	isClose := func(x, y ArrayLike, relative, absolute float64, equalNaN bool) (bool, error) {
		mismatch, err := ns.findMismatch(x, y, tolerance{relative, absolute, equalNaN})
		return mismatch == nil, err
	}
	assertClose := func(x, y ArrayLike, relative, absolute float64, equalNaN bool, message string) error {
		mismatch, err := ns.findMismatch(x, y, tolerance{relative, absolute, equalNaN})
		if mismatch != nil && message != "" {
			return python.PrefixError(message, mismatch)
		}
		return cmp.Or(err, mismatch)
	}
	module.AddFunction("allclose(a, b, rtol=1e-5, atol=1e-8, equal_nan=False)",
		"Whether all elements are equal within the tolerance.", isClose).
		AddFunction("array_equal(a1, a2, equal_nan=False)", "Whether shapes and elements are equal.",
			func(x, y ArrayLike, equalNaN bool) (bool, error) {
				if !x.Data.Shape().Equal(y.Data.Shape()) {
					return false, nil
				}
				return isClose(x, y, 0, 0, equalNaN)
			}).
		Set("testing", python.NewModule("np.testing", "Assertions.").
			AddFunction("assert_allclose(actual, desired, rtol=1e-7, atol=0, equal_nan=True, err_msg='')",
				"Fails unless all elements are equal within the tolerance.", assertClose).
			AddFunction("assert_array_equal(actual, desired, err_msg='')", "Fails unless all elements are equal.",
				func(x, y ArrayLike, message string) error {
					return assertClose(x, y, 0, 0, true, message)
				}))
}

// tolerance holds the rtol, atol and equal_nan arguments of allclose.
type tolerance struct {
	relative, absolute float64
	equalNaN           bool
}

func (t tolerance) isClose(left, right float64) bool {
	return left == right || t.equalNaN && math.IsNaN(left) && math.IsNaN(right) ||
		!math.IsInf(right, 0) && math.Abs(left-right) <= t.absolute+t.relative*math.Abs(right)
}

// findMismatch returns an AssertionError for the first pair of elements outside the tolerance, or nil.
func (ns *Namespace) findMismatch(x, y ArrayLike, tolerance tolerance) (mismatch, err error) {
	t := ndarray.Float64
	if tolerance.relative == 0 && tolerance.absolute == 0 {
		t = widenTo64Bits(array.PromoteDTypes(x.Data.DType(), y.Data.DType()))
	}
	operands, err := ns.broadcastAll(t, x.Handle, y.Handle)
	if err != nil {
		return nil, err
	}
	for i := range operands[0].Size() {
		if t == ndarray.Int64 && ndarray.Values[int64](operands[0])[i] != ndarray.Values[int64](operands[1])[i] ||
			t == ndarray.Float64 && !tolerance.isClose(ndarray.Values[float64](operands[0])[i], ndarray.Values[float64](operands[1])[i]) {
			return diag.New(python.AssertionError, "the arrays differ at element %d: %v and %v",
				i, arrayprint.ElementAt(operands[0], i), arrayprint.ElementAt(operands[1], i)), nil
		}
	}
	return nil, nil
}
