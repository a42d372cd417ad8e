package measure

import (
	"math"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/core/ndarray"
)

func TestNaNInOneArrayIsInfiniteDifference(t *testing.T) {
	newArray := func(values ...float64) *ndarray.Array {
		a, err := ndarray.FromValues(values, len(values))
		require.NoError(t, err)
		return a
	}
	equal := compareArrays(newArray(math.NaN(), math.Inf(1)), newArray(math.NaN(), math.Inf(1)))
	different := compareArrays(newArray(1, math.NaN()), newArray(1, 2))
	assert.Zero(t, equal.MaxDifference)
	assert.True(t, math.IsInf(different.MaxDifference, 1))
}
