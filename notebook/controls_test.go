package notebook_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/notebook"
)

func TestSetControl(t *testing.T) {
	const source = `n = mx.slider("n", 8, 1, 64)  # size
p = mx.slider(label='p', value=0.5, min=0, max=1)
k = mx.choice("k", 1_000, [1_000, 2_000, "auto", None, (3, 3)])`
	for _, c := range [][4]string{
		{"n", "32", `"n", 8,`, `"n", 32,`}, {"p", "1", "value=0.5", "value=1.0"}, {"k", "2000", `"k", 1_000`, `"k", 2_000`},
		{"k", "auto", `"k", 1_000`, `"k", "auto"`}, {"k", "None", `"k", 1_000`, `"k", None`}, {"k", "(3, 3)", `"k", 1_000`, `"k", (3, 3)`},
	} {
		edited, err := notebook.SetControl(source, c[0], c[1])
		require.NoError(t, err)
		assert.Equal(t, strings.Replace(source, c[2], c[3], 1), edited)
	}
	for label, value := range map[string]string{"n": "print(1)", "k": "print(1)", "other": "1"} {
		_, err := notebook.SetControl(source, label, value)
		assert.Error(t, err)
	}
}
