// Package token splits Python source into tokens with byte offsets and locations. They serve the parser, and source
// edits that change one argument and preserve all other text.
package token

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/glassnet/glassnet/core/diag"
)

// Kind is the type of a token.
type Kind uint8

// The token kinds. Keywords have kind Name. Comments and blank lines produce no tokens.
const (
	EOF Kind = iota
	Name
	Number
	String // with its prefix and quotes
	Operator
	Newline
	Indent
	Dedent
)

// Token is a lexical token.
type Token struct {
	Kind     Kind
	Text     string
	Offset   int // in bytes
	Location diag.Location
}

// End is the offset just past the token.
func (t Token) End() int { return t.Offset + len(t.Text) }

// Is reports whether the token is one of the given operators or names.
func (t Token) Is(texts ...string) bool {
	return (t.Kind == Operator || t.Kind == Name) && slices.Contains(texts, t.Text)
}

// MaxNesting is the maximum nesting depth of brackets, and of blocks.
const MaxNesting = 100

var keywords = strings.Fields(`False None True and as assert async await break class continue def del elif else except
	finally for from global if import in is lambda nonlocal not or pass raise return try while with yield`)

// IsKeyword reports whether name is a Python keyword.
func IsKeyword(name string) bool { return slices.Contains(keywords, name) }

// IsIdentifier reports whether name is a valid variable name.
func IsIdentifier(name string) bool {
	first, _ := utf8.DecodeRuneInString(name)
	return name != "" && !unicode.IsDigit(first) && strings.IndexFunc(name, isNonIdentifierRune) < 0 && !IsKeyword(name)
}

func isNonIdentifierRune(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r) }

// SyntaxError returns a syntax error at location.
func SyntaxError(location diag.Location, format string, args ...any) *diag.Error {
	return diag.New("syntax", format, args...).At(location)
}

var (
	numberPattern  = regexp.MustCompile(`^(?:0[xXoObB][0-9a-fA-F_]+|(?:\d[\d_]*\.?[\d_]*|\.\d[\d_]*)(?:[eE][+-]?\d+)?)`)
	stringPrefixes = []string{"r", "f", "u", "b", "rf", "fr", "rb", "br"}
	operators      = strings.Fields(`**= //= >>= <<= ... -> := == != <= >= += -= *= /= %= &= |= ^= @= ** // << >>
		+ - * / % & | ^ ~ @ < > = ( ) [ ] { } , : ; .`)
)

type scanner struct {
	source       string
	offset       int
	location     diag.Location
	tokens       []Token
	openBrackets []Token
	indentWidths []int
}

// Scan tokenizes source, which begins at start and has "\n" line endings. The last token is always EOF. On an error,
// the result holds the tokens before it.
func Scan(source string, start diag.Location) ([]Token, error) {
	s := &scanner{source: source, location: start, indentWidths: []int{0}}
	err := s.scanTokens()
	s.emitToken(EOF, 0)
	return s.tokens, err
}

func (s *scanner) remaining() string { return s.source[s.offset:] }

func (s *scanner) skipBytes(byteCount int) {
	s.location = AdvanceLocation(s.location, s.remaining()[:byteCount])
	s.offset += byteCount
}

// AdvanceLocation returns the location after text, which begins at location.
func AdvanceLocation(location diag.Location, text string) diag.Location {
	if last := strings.LastIndexByte(text, '\n'); last >= 0 {
		location.Line, location.Column, text = location.Line+strings.Count(text, "\n"), 1, text[last+1:]
	}
	location.Column += utf8.RuneCountInString(text)
	return location
}

func (s *scanner) emitToken(kind Kind, byteCount int) {
	s.tokens = append(s.tokens, Token{kind, s.remaining()[:byteCount], s.offset, s.location})
	s.skipBytes(byteCount)
}

func (s *scanner) inStatement() bool {
	return len(s.tokens) > 0 && s.tokens[len(s.tokens)-1].Kind != Newline
}

func (s *scanner) scanTokens() error {
	for s.offset < len(s.source) {
		rest := s.remaining()
		switch r, width := utf8.DecodeRuneInString(rest); {
		case r == '\n' && s.inStatement() && len(s.openBrackets) == 0:
			s.emitToken(Newline, 1)
		case unicode.IsSpace(r):
			s.skipBytes(width)
		case r == '#':
			comment, _, _ := strings.Cut(rest, "\n")
			s.skipBytes(len(comment))
		case strings.HasPrefix(rest, "\\\n"):
			s.skipBytes(2)
		default:
			if err := s.scanIndentation(); err != nil {
				return err
			}
			if err := s.scanToken(r); err != nil {
				return err
			}
		}
	}
	if len(s.openBrackets) > 0 {
		opening := s.openBrackets[len(s.openBrackets)-1]
		return SyntaxError(opening.Location, "'%s' was never closed", opening.Text)
	}
	if s.inStatement() {
		s.emitToken(Newline, 0)
	}
	for range s.indentWidths[1:] {
		s.emitToken(Dedent, 0)
	}
	return nil
}

// scanIndentation emits the Indent or Dedent tokens before a statement's first token.
func (s *scanner) scanIndentation() error {
	if s.inStatement() {
		return nil
	}
	width := 0
	for _, r := range s.source[strings.LastIndexByte(s.source[:s.offset], '\n')+1 : s.offset] {
		if width++; r == '\t' {
			width = (width + 7) / 8 * 8
		}
	}
	if len(s.tokens) == 0 {
		s.indentWidths[0] = width // pasted code is often uniformly indented
	}
	if width > s.indentWidths[len(s.indentWidths)-1] {
		if s.indentWidths = append(s.indentWidths, width); len(s.indentWidths) > MaxNesting {
			return SyntaxError(s.location, "block nesting depth exceeds %d", MaxNesting)
		}
		s.emitToken(Indent, 0)
	}
	for len(s.indentWidths) > 1 && width < s.indentWidths[len(s.indentWidths)-1] {
		s.indentWidths = s.indentWidths[:len(s.indentWidths)-1]
		s.emitToken(Dedent, 0)
	}
	if width != s.indentWidths[len(s.indentWidths)-1] {
		return SyntaxError(s.location, "unindent does not match any outer indentation level")
	}
	return nil
}

func (s *scanner) scanToken(first rune) error {
	rest := s.remaining()
	if first == '.' || '0' <= first && first <= '9' {
		if digits := numberPattern.FindString(rest); digits != "" {
			s.emitToken(Number, len(digits))
			return nil
		}
	}
	length := strings.IndexFunc(rest, isNonIdentifierRune)
	if length < 0 {
		length = len(rest)
	}
	isQuoteNext := length < len(rest) && (rest[length] == '"' || rest[length] == '\'')
	if isQuoteNext && (length == 0 || slices.Contains(stringPrefixes, strings.ToLower(rest[:length]))) {
		return s.scanString(length)
	}
	if length > 0 {
		s.emitToken(Name, length)
		return nil
	}
	for _, operator := range operators {
		if strings.HasPrefix(rest, operator) {
			s.emitToken(Operator, len(operator))
			return s.matchBracket(s.tokens[len(s.tokens)-1])
		}
	}
	err := SyntaxError(s.location, "invalid character %q", first)
	if strings.ContainsRune("‘’“”", first) {
		return err.WithHint("use straight quotes")
	}
	return err
}

func (s *scanner) scanString(prefixLength int) error {
	rest := s.remaining()
	quote := rest[prefixLength : prefixLength+1]
	if triple := strings.Repeat(quote, 3); strings.HasPrefix(rest[prefixLength:], triple) {
		quote = triple
	}
	for i := prefixLength + len(quote); i < len(rest) && (len(quote) == 3 || rest[i] != '\n'); i++ {
		if rest[i] == '\\' {
			i++
		} else if strings.HasPrefix(rest[i:], quote) {
			s.emitToken(String, i+len(quote))
			return nil
		}
	}
	return SyntaxError(s.location, "unterminated string literal")
}

func (s *scanner) matchBracket(t Token) error {
	if t.IsOpeningBracket() {
		if s.openBrackets = append(s.openBrackets, t); len(s.openBrackets) > MaxNesting {
			return SyntaxError(t.Location, "bracket nesting depth exceeds %d", MaxNesting)
		}
	} else if t.IsClosingBracket() {
		if len(s.openBrackets) == 0 {
			return SyntaxError(t.Location, "unmatched '%s'", t.Text)
		}
		opening := s.openBrackets[len(s.openBrackets)-1]
		if s.openBrackets = s.openBrackets[:len(s.openBrackets)-1]; t.Text != opening.ClosingBracket() {
			return SyntaxError(t.Location, "closing '%s' does not match opening '%s' on line %d", t.Text, opening.Text, opening.Location.Line)
		}
	}
	return nil
}

// IsOpeningBracket reports whether the token is an opening bracket.
func (t Token) IsOpeningBracket() bool { return t.Is("(", "[", "{") }

// ClosingBracket returns the bracket that matches the opening bracket t.
func (t Token) ClosingBracket() string { return closingBrackets[t.Text] }

var closingBrackets = map[string]string{"(": ")", "[": "]", "{": "}"}

// IsClosingBracket reports whether the token is a closing bracket.
func (t Token) IsClosingBracket() bool { return t.Is(")", "]", "}") }
