package gallery

import (
	"encoding/xml"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/notebook/files"
)

// countBoxesByColor renders the thumbnail of text and counts its boxes per fill color.
func countBoxesByColor(t *testing.T, text string) map[string]int {
	svg, err := RenderThumbnail(t.Context(), text, &files.Memory{})
	require.NoError(t, err)
	require.NotRegexp(t, "NaN|Inf", string(svg))
	var document struct {
		Paths []struct {
			Fill string `xml:"fill,attr"`
			Data string `xml:"d,attr"`
		} `xml:"path"`
	}
	require.NoError(t, xml.Unmarshal(svg, &document))
	counts := map[string]int{}
	for _, path := range document.Paths[1:] {
		counts[path.Fill] = strings.Count(path.Data, "z")
	}
	return counts
}

func TestThumbnailShowsFirstPlan(t *testing.T) {
	boxes := countBoxesByColor(t, `# %%
fail("intentional")
# %%
x = mx.sym.Variable("x")
mx.plan(mx.sym.relu(x) * mx.sym.tanh(x), x=(4,))
mx.plan(mx.sym.relu(x), x=(4,))
`)
	assert.Equal(t, 2, boxes[orange])
	assert.Equal(t, 1, boxes[purple])
}

func TestThumbnailOfNotebookWithoutOperators(t *testing.T) {
	assert.Equal(t, map[string]int{gray: 1, blue: 2}, countBoxesByColor(t, "# %% [markdown]\n# Text\n# %%\na = 1\nb = 2\n"))
	assert.Empty(t, countBoxesByColor(t, `mx.plan(mx.sym.Variable("x"), x=(4,))`))
}
