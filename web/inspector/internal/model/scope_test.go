package model

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTokenizeNameSplitsAtOneSeparator(t *testing.T) {
	assert.Equal(t, []string{"layer1", "layer1.0", "Conv"}, tokenizeName("/layer1/layer1.0/Conv"))
	assert.Equal(t, []string{"net", "stage1", "plus0"}, tokenizeName("net_stage1__plus0"))
	assert.Equal(t, []string{"net", "conv0"}, tokenizeName("net_conv0_fwd"))
	assert.Nil(t, tokenizeName("_plus0"))
}
