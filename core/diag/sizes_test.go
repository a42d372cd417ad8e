package diag

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseBytesAcceptsCommonFormats(t *testing.T) {
	for text, expected := range map[string]int{
		"0": 0, "4096": 4096, "12 B": 12, "300MB": 300_000_000, " 300 mib ": 300 << 20, "1.5GiB": 3 << 29, "8g": 8e9, ".5kB": 500,
		"1e6": 1e6, "1_000": 1000, "2Ki": 2048, Bytes(3 << 20): 3 << 20,
	} {
		actual, err := ParseBytes(text)
		require.NoError(t, err, text)
		assert.Equal(t, expected, actual, text)
	}
	for _, text := range []string{"", "-1", "MB", "1,5GB", "3 apples", "1e99", "0.2", "nan"} {
		_, err := ParseBytes(text)
		assert.ErrorContains(t, err, "is not a size", text)
	}
}
