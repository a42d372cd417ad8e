package transcript

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/glassnet/glassnet/notebook/output"
)

func TestOnlyAnswerBlockquotesAreCollapsed(t *testing.T) {
	html := RenderToString(RenderMarkdown("> **Answer**\n>\n> <b>two</b>\n>\n> > inner\n\n---\n\n> **Answer** me"))
	assert.Contains(t, html, "<details><summary>Answer</summary>\n<p>&lt;b&gt;two&lt;/b&gt;</p>\n"+
		"<blockquote>\n<p>inner</p>\n</blockquote>\n</details>")
	assert.Contains(t, html, "<blockquote>\n<p><strong>Answer</strong> me</p>\n</blockquote>")
}

func TestTableBarWidthsMatchValues(t *testing.T) {
	html := RenderToString(renderTable(output.Table{Rows: [][]string{{"a"}, {"b"}}, Bars: []float64{1, 0.25}}))
	assert.Regexp(t, `(?s)>a<.*<rect width="1".*>b<.*<rect width="0.25"`, html)
}
