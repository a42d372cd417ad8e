package transcript

import (
	"context"
	"io"
	"slices"

	"github.com/a-h/templ"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/parser"
	"github.com/yuin/goldmark/renderer"
	"github.com/yuin/goldmark/util"
)

// markdownConverter has no HTML parsers, so tags are escaped. Tables use the align attribute, because the content
// security policy forbids inline styles.
var markdownConverter = goldmark.New(
	goldmark.WithParser(parser.NewParser(
		parser.WithBlockParsers(removeParser(parser.DefaultBlockParsers(), parser.NewHTMLBlockParser())...),
		parser.WithInlineParsers(removeParser(parser.DefaultInlineParsers(), parser.NewRawHTMLParser())...),
		parser.WithParagraphTransformers(parser.DefaultParagraphTransformers()...),
	)),
	goldmark.WithRendererOptions(renderer.WithNodeRenderers(util.Prioritized(blockquoteRenderer{}, 0))),
	goldmark.WithExtensions(extension.Strikethrough,
		extension.NewTable(extension.WithTableCellAlignMethod(extension.TableCellAlignAttribute))),
)

func removeParser(parsers []util.PrioritizedValue, excluded any) []util.PrioritizedValue {
	return slices.DeleteFunc(parsers, func(p util.PrioritizedValue) bool { return p.Value == excluded })
}

// RenderMarkdown renders the source of a Markdown cell.
func RenderMarkdown(source string) templ.Component {
	return renderProse(templ.ComponentFunc(func(_ context.Context, w io.Writer) error {
		return markdownConverter.Convert([]byte(source), w)
	}))
}
