package token

import (
	"strconv"
	"strings"
)

// SplitString returns the lowercase prefix of a String token and the text between its quotes. start is the offset of
// body in t.Text.
func (t Token) SplitString() (prefix, body string, start int) {
	quoteOffset := strings.IndexAny(t.Text, `"'`)
	quoteLength := 1
	if quoted := t.Text[quoteOffset:]; len(quoted) >= 6 && quoted[:3] == strings.Repeat(quoted[:1], 3) {
		quoteLength = 3
	}
	return strings.ToLower(t.Text[:quoteOffset]), t.Text[quoteOffset+quoteLength : len(t.Text)-quoteLength], quoteOffset + quoteLength
}

// Unescape replaces backslash escapes as Python does. It reports false for one that is malformed.
func Unescape(body string) (string, bool) {
	var text strings.Builder
	for {
		before, after, found := strings.Cut(body, `\`)
		text.WriteString(before)
		switch octalDigitCount := min(len(after)-len(strings.TrimLeft(after, "01234567")), 3); {
		case !found:
			return text.String(), true
		case octalDigitCount > 0:
			code, _ := strconv.ParseInt(after[:octalDigitCount], 8, 32)
			text.WriteRune(rune(code))
			body = after[octalDigitCount:]
		case strings.HasPrefix(after, "\n"):
			body = after[1:]
		case after != "" && strings.ContainsAny(after[:1], `abfnrtvxuUN\'"`):
			r, _, tail, err := strconv.UnquoteChar(body[len(before):], after[0])
			if err != nil {
				return "", false
			}
			text.WriteRune(r)
			body = tail
		default:
			text.WriteByte('\\')
			body = after
		}
	}
}

// Literal returns the value of a String token. It reports false for an f-string or an invalid escape.
func (t Token) Literal() (string, bool) {
	if t.Kind != String {
		return "", false
	}
	prefix, body, _ := t.SplitString()
	switch {
	case strings.Contains(prefix, "f"):
		return "", false
	case strings.Contains(prefix, "r"):
		return body, true
	}
	return Unescape(body)
}
