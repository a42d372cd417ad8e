package diag

import (
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestErrorFormatsLocationMessageNotesAndHint(t *testing.T) {
	err := New("kind", "it %s", "broke").At(Location{"cell", 3, 7}).At(Location{File: "outer"}).WithNote("a fact").WithHint("try this")
	assert.EqualError(t, err, "cell:3:7: it broke\n  note: a fact\n  hint: try this")
}

func TestInFileDoesNotMutateOriginalError(t *testing.T) {
	original := New("kind", "cut: %w", io.EOF)
	located := InFile("a.npy", original)
	assert.EqualError(t, located, "a.npy: cut: EOF")
	assert.EqualError(t, original, "cut: EOF")
	assert.ErrorIs(t, located, io.EOF)
	assert.NoError(t, InFile("a.npy", nil))
}

func TestFindClosestMatchesOnlyLikelyMisspellings(t *testing.T) {
	names := []string{"Convolution", "Deconvolution", "relu"}
	assert.Equal(t, "Convolution", FindClosest("convolutoin", names))
	assert.Empty(t, FindClosest("Pooling", names))
}

func TestBytes(t *testing.T) {
	assert.Equal(t, []string{"1023 B", "1.5 KiB", "1.0 GiB"}, []string{Bytes(1023), Bytes(1536), Bytes(1 << 30)})
}
