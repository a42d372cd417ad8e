package transcript

import (
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"
)

// answerLabel, as the first paragraph of a block quote, makes it a collapsed <details> element.
const answerLabel = "**Answer**"

// blockquoteRenderer renders block quotes, collapsing those that start with answerLabel.
type blockquoteRenderer struct{}

func (blockquoteRenderer) RegisterFuncs(r renderer.NodeRendererFuncRegisterer) {
	r.Register(ast.KindBlockquote, func(w util.BufWriter, source []byte, n ast.Node, entering bool) (ast.WalkStatus, error) {
		if label, ok := n.FirstChild().(*ast.Paragraph); ok && entering && string(label.Lines().Value(source)) == answerLabel {
			n.RemoveChild(n, label)
			n.SetAttributeString("answer", true)
		}
		tag, closingTag := "<blockquote>\n", "</blockquote>\n"
		if _, isAnswer := n.AttributeString("answer"); isAnswer {
			tag, closingTag = "<details><summary>Answer</summary>\n", "</details>\n"
		}
		if !entering {
			tag = closingTag
		}
		_, err := w.WriteString(tag)
		return ast.WalkContinue, err
	})
}
