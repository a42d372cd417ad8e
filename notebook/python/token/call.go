package token

import (
	"slices"
	"strings"
)

// Span is a sequence of consecutive tokens.
type Span []Token

// Start is the offset of the span's first byte.
func (s Span) Start() int { return s[0].Offset }

// End is the offset just past the span.
func (s Span) End() int { return s[len(s)-1].End() }

// Replace returns source with the span's text replaced.
func (s Span) Replace(source, text string) string {
	return source[:s.Start()] + text + source[s.End():]
}

// Constant returns a string's value, or the text of a number, True, False or None.
func (s Span) Constant() (string, bool) {
	switch {
	case len(s) == 2 && s[0].Is("-") && s[1].Kind == Number:
		return "-" + s[1].Text, true
	case len(s) != 1:
		return "", false
	case s[0].Kind == Number || s[0].Is("True", "False", "None"):
		return s[0].Text, true
	}
	return s[0].Literal()
}

// Argument is one argument of a call, or one item of a list.
type Argument struct {
	Keyword string
	// Span includes the keyword.
	Value, Span Span
}

// Call is a call of a dotted name, such as mx.sym.relu(x, name="y").
type Call struct {
	Function  string
	Arguments []Argument
	// Span extends from the function name to the closing parenthesis.
	Span Span
}

// ParseCall parses a call at the start of tokens, and reports whether it found one.
func ParseCall(tokens []Token) (Call, bool) {
	var function strings.Builder
	for i := 0; i+1 < len(tokens) && tokens[i].Kind == Name; i += 2 {
		function.WriteString(tokens[i].Text)
		if tokens[i+1].Is("(") {
			arguments, tokenCount := ParseItems(tokens[i+1:])
			return Call{function.String(), arguments, tokens[:i+1+tokenCount]}, tokenCount > 0
		}
		if !tokens[i+1].Is(".") {
			break
		}
		function.WriteByte('.')
	}
	return Call{}, false
}

// ParseItems parses the comma-separated items inside the bracket at tokens[0]. tokenCount includes both brackets, and
// is 0 if the bracket is unclosed.
func ParseItems(tokens []Token) (items []Argument, tokenCount int) {
	depth, start := 0, 1
	for i, t := range tokens {
		if t.IsOpeningBracket() {
			depth++
		} else if t.IsClosingBracket() {
			depth--
		}
		if depth == 0 || depth == 1 && t.Is(",") {
			if item := Span(tokens[min(start, i):i]); len(item) > 2 && item[1].Is("=") {
				items = append(items, Argument{item[0].Text, item[2:], item})
			} else if len(item) > 0 {
				items = append(items, Argument{"", item, item})
			}
			start = i + 1
		}
		if depth == 0 {
			return items, i + 1
		}
	}
	return nil, 0
}

// FindCalls returns every call of the named functions.
func FindCalls(tokens []Token, functions ...string) []Call {
	var calls []Call
	for i, t := range tokens {
		startsWithToken := func(function string) bool { return strings.HasPrefix(function, t.Text) }
		if t.Kind != Name || i > 0 && tokens[i-1].Is(".") || !slices.ContainsFunc(functions, startsWithToken) {
			continue
		}
		if call, ok := ParseCall(tokens[i:]); ok && slices.Contains(functions, call.Function) {
			calls = append(calls, call)
		}
	}
	return calls
}

// SplitStatements splits tokens into logical lines, without their Newline, Indent and Dedent tokens.
func SplitStatements(tokens []Token) []Span {
	var statements []Span
	start := 0
	for i, t := range tokens {
		if t.Kind == Newline || t.Kind == Indent || t.Kind == Dedent || t.Kind == EOF {
			if i > start {
				statements = append(statements, tokens[start:i])
			}
			start = i + 1
		}
	}
	return statements
}

// KeywordIndex returns the index of the argument passed as keyword, or -1.
func (c Call) KeywordIndex(keyword string) int {
	return slices.IndexFunc(c.Arguments, func(a Argument) bool { return a.Keyword == keyword })
}

// SetKeyword returns source with the keyword argument replaced or appended.
func (c Call) SetKeyword(source, keyword, value string) string {
	if i := c.KeywordIndex(keyword); i >= 0 {
		return c.Arguments[i].Value.Replace(source, value)
	}
	return c.InsertArgument(source, len(c.Arguments), keyword+"="+value)
}

// InsertArgument returns source with text added as argument i.
func (c Call) InsertArgument(source string, i int, text string) string {
	offset := c.Span.End() - 1
	if i < len(c.Arguments) {
		offset, text = c.Arguments[i].Span.Start(), text+", "
	} else if i > 0 {
		offset, text = c.Arguments[i-1].Span.End(), ", "+text
	}
	return source[:offset] + text + source[offset:]
}

// RemoveArgument returns source without argument i and one adjacent comma. Comments are preserved.
func (c Call) RemoveArgument(source string, i int) string {
	span := c.Arguments[i].Span
	firstIndex := slices.IndexFunc(c.Span, func(t Token) bool { return t.Offset == span.Start() })
	before, after := c.Span[firstIndex-1], c.Span[firstIndex+len(span)]
	switch {
	case after.Is(","):
		return source[:span.Start()] + source[span.End():after.Offset] + strings.TrimLeft(source[after.End():], " ")
	case before.Is(","):
		between := strings.TrimRight(source[before.End():span.Start()], " ")
		return source[:before.Offset] + between + source[span.End():]
	}
	return span.Replace(source, "")
}
