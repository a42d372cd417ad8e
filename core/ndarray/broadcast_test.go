package ndarray_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/glassnet/glassnet/core/ndarray"
)

func TestBroadcastShapesMergesSizesAndReportsConflicts(t *testing.T) {
	const unknown = ndarray.Unknown
	for _, c := range []struct {
		a, b, expected ndarray.Shape
		compatible     bool
	}{
		{ndarray.Shape{}, ndarray.Shape{2, 3}, ndarray.Shape{2, 3}, true},
		{ndarray.Shape{4, 1, 3}, ndarray.Shape{0, 1}, ndarray.Shape{4, 0, 3}, true},
		{ndarray.Shape{unknown, unknown, 1, 5}, ndarray.Shape{1, 3, unknown, unknown}, ndarray.Shape{unknown, 3, unknown, 5}, true},
		{ndarray.Shape{2, 3}, ndarray.Shape{4}, ndarray.Shape{2, 4}, false},
	} {
		actual, compatible := ndarray.BroadcastShapes(c.a, c.b)
		assert.Equal(t, c.expected, actual)
		assert.Equal(t, c.compatible, compatible, "%v and %v", c.a, c.b)
	}
}
