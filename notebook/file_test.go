package notebook_test

import (
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/glassnet/glassnet/notebook"
)

const sampleNotebook = "# %% Intro [markdown]\n# # Title\n#\n#text\n\n#%%\nimport mxnet as mx\nx = 1\n\n\n# %%   Last one\nprint(x)"

func mustParse(t *testing.T, text string) *notebook.File {
	f, err := notebook.Parse(text)
	require.NoError(t, err)
	return f
}

func summarizeCells(f *notebook.File) (cells [][]any) {
	for _, c := range f.Cells {
		cells = append(cells, []any{c.Kind, c.Title, c.Source, c.Line})
	}
	return cells
}

func TestParseAcceptsEncodingsAndLineEndings(t *testing.T) {
	expected := [][]any{
		{notebook.Markdown, "Intro", "# Title\n\ntext", 2}, {notebook.Code, "", "import mxnet as mx\nx = 1", 7},
		{notebook.Code, "Last one", "print(x)", 12},
	}
	for _, text := range []string{
		sampleNotebook, "\ufeff" + sampleNotebook, strings.ReplaceAll(sampleNotebook, "\n", "\r\n"), strings.ReplaceAll(sampleNotebook, "\n", "\r"),
		strings.Replace(sampleNotebook, "markdown", "Markdown", 1),
	} {
		assert.Equal(t, expected, summarizeCells(mustParse(t, text)))
		assert.Equal(t, text, mustParse(t, text).String())
	}
	assert.Equal(t, expected, summarizeCells(mustParse(t, "\xff\xfe"+strings.Join(strings.Split(sampleNotebook, ""), "\x00")+"\x00")), "UTF-16")
	assert.True(t, mustParse(t, "x = 1\n# 50 %% done\n").IsScript())
	assert.False(t, mustParse(t, sampleNotebook).IsScript())
	_, err := notebook.Parse("\x12\x01\x00\x00")
	assert.ErrorContains(t, err, "binary file")
}

func TestParseRejectsInvalidUTF8(t *testing.T) {
	for _, prefix := range []string{"", "\ufeff", strings.Repeat("é", 5000)} {
		_, err := notebook.Parse(prefix + "# %%\nx = 1\n# caf\xe9\n")
		require.ErrorContains(t, err, ":3: the line is not valid UTF-8")
	}
	assert.Equal(t, "# \ufffd\n", mustParse(t, "# \ufffd\n").String())
}

func TestEditPreservesOtherCells(t *testing.T) {
	f := mustParse(t, strings.ReplaceAll(sampleNotebook, "\n", "\r\n"))
	f.Cells[1].Source = "y = 2"
	f.Cells = append(f.Cells, notebook.Cell{Kind: notebook.Markdown, Source: "end"})
	expected := strings.Replace(sampleNotebook, "import mxnet as mx\nx = 1\n\n", "y = 2\n", 1) + "\n# %% [markdown]\n# end\n"
	assert.Equal(t, strings.ReplaceAll(expected, "\n", "\r\n"), f.String())
}

func FuzzFile(f *testing.F) {
	f.Add(sampleNotebook, "# %% not a marker\n# \\%%\n%%\n\n  x")
	f.Add("\n\nscript()\n", "")
	f.Add("\n ", "x")
	f.Fuzz(func(t *testing.T, text, source string) {
		file, err := notebook.Parse(text)
		if err != nil || !utf8.ValidString(text) || !utf8.ValidString(source) || strings.ContainsAny(source, "\r\x00") {
			return
		}
		require.Equal(t, text, file.String())
		source = strings.TrimRight(source, "\n")
		file.Cells = append([]notebook.Cell{{Kind: notebook.Code, Source: source}}, file.Cells...)
		file.Cells = append(file.Cells, notebook.Cell{Kind: notebook.Markdown, Source: source})
		file.Renumber()
		require.Equal(t, summarizeCells(file), summarizeCells(mustParse(t, file.String())))
	})
}
