package graphcell

import (
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/notebook/python/token"
)

func findLineStart(source string, offset int) int {
	return strings.LastIndexByte(source[:offset], '\n') + 1
}

// findLineEnd returns the end offset of the line that contains offset, including any "\n".
func findLineEnd(source string, offset int) int {
	if i := strings.IndexByte(source[offset:], '\n'); i >= 0 {
		return offset + i + 1
	}
	return len(source)
}

// insertLine inserts text as complete lines at offset, which is the start of a line or the end of source.
func insertLine(source string, offset int, text string) string {
	if offset > 0 && source[offset-1] != '\n' {
		return source + "\n" + text
	}
	return source[:offset] + text + "\n" + source[offset:]
}

// removeStatement deletes a statement. A trailing comment is preserved on its own line.
func removeStatement(source string, line token.Span) string {
	end := findLineEnd(source, line.End())
	if rest := strings.TrimLeft(source[line.End():end], " \t"); strings.HasPrefix(rest, "#") {
		end -= len(rest)
	}
	return source[:line.Start()] + source[end:]
}

func (c *Cell) getSpanText(span token.Span) string { return c.source[span.Start():span.End()] }

// collectIdentifiers returns the variable names that occur in the cell.
func (c *Cell) collectIdentifiers() nameSet {
	usedNames := nameSet{}
	for _, line := range c.statements {
		for i, t := range line {
			if isVariable(line, i) {
				usedNames[t.Text] = true
			}
		}
	}
	return usedNames
}

// isVariable reports whether line[i] is a variable, as opposed to an attribute or an argument keyword.
func isVariable(line token.Span, i int) bool {
	isAttribute := i > 0 && line[i-1].Is(".")
	isKeyword := i > 0 && line[i-1].Is("(", ",") && i+1 < len(line) && line[i+1].Is("=")
	return line[i].Kind == token.Name && !isAttribute && !isKeyword
}

// findUses returns the references to n.variable after its definition, including any output subscript.
func (c *Cell) findUses(n *node) (uses []token.Span) {
	for _, line := range c.statements {
		for i, t := range line {
			if t.Text != n.variable || t.Offset <= n.line.Start() || !isVariable(line, i) {
				continue
			}
			length := 1
			if _, indexed := c.parseOutputRef(line[i:min(i+4, len(line))]); indexed {
				length = min(4, len(line)-i)
			}
			uses = append(uses, line[i:i+length])
		}
	}
	return uses
}

func (c *Cell) replaceSpans(spans []token.Span, text string) string {
	var edited strings.Builder
	offset := 0
	for _, span := range spans {
		edited.WriteString(c.source[offset:span.Start()] + text)
		offset = span.End()
	}
	return edited.String() + c.source[offset:]
}

func (c *Cell) replaceUses(n *node, text string) string { return c.replaceSpans(c.findUses(n), text) }

func (c *Cell) renameVariable(n *node, identifier string) string {
	spans := []token.Span{n.line[:1]}
	for _, use := range c.findUses(n) {
		spans = append(spans, use[:1])
	}
	return c.replaceSpans(spans, identifier)
}

// moveNodeBelow moves n and its dependent lines to directly below anchor, which must follow n.
func (e *editor) moveNodeBelow(n, anchor *node) {
	movedVariables, unmovedText, movedText, offset := map[string]bool{n.variable: true}, "", "", 0
	for _, line := range e.statements {
		depends := false
		for i, t := range line {
			depends = depends || movedVariables[t.Text] && isVariable(line, i)
		}
		if !depends || line.Start() < n.line.Start() || line.Start() >= anchor.line.Start() {
			continue
		} else if line[0].Location.Column > 1 || line[len(line)-1].Is(":") {
			e.recordError("line %d uses %s, so %s cannot move below %s", line[0].Location.Line, n.variable, n.name, anchor.name)
		}
		movedVariables[line[0].Text] = movedVariables[line[0].Text] || len(line) > 1 && line[1].Is("=")
		end := findLineEnd(e.source, line.End())
		unmovedText, movedText, offset = unmovedText+e.source[offset:line.Start()], movedText+e.source[line.Start():end], end
	}
	anchorEnd := findLineEnd(e.source, anchor.line.End())
	e.setSource(unmovedText + e.source[offset:anchorEnd] + movedText + e.source[anchorEnd:])
}

// findShapeArgument returns the plan, simple_bind or infer_shape call that passes name as a keyword, and the argument's
// index. The index is -1 if no call does.
func (c *Cell) findShapeArgument(name string) (token.Call, int) {
	for _, line := range c.statements {
		for i, t := range line {
			if !t.Is("plan", "simple_bind", "infer_shape") {
				continue
			} else if call, _ := token.ParseCall(line[i:]); name != "" && call.KeywordIndex(name) >= 0 {
				return call, call.KeywordIndex(name)
			}
		}
	}
	return token.Call{}, -1
}

// FormatShapeArgument returns the Python argument name=shape, using ** syntax if name is not an identifier.
func FormatShapeArgument(name, shape string) string {
	if token.IsIdentifier(name) {
		return name + "=" + shape
	}
	return "**{" + strconv.Quote(name) + ": " + shape + "}"
}
