package passes

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestPassOrderIsCheckedAgainstNeeds(t *testing.T) {
	require.NoError(t, checkPassOrder(table))
	swapped := slices.Clone(table)
	i := slices.IndexFunc(swapped, func(p pass) bool { return p.name == "sharing" })
	swapped[i], swapped[i+1] = swapped[i+1], swapped[i]
	assert.EqualError(t, checkPassOrder(swapped), "pass addto must run after pass sharing: as in MXNet, a buffer that add-to frees is not reused")
}
