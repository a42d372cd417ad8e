// Package format converts names, numbers and array specs to the text that the inspector's views show.
package format

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/internal/sliceutil"
)

// Shorten replaces the middle of text with an ellipsis if it exceeds maxRunes, since names differ at either end.
// It also replaces the characters that XML forbids.
func Shorten(text string, maxRunes int) string {
	if len(text) > 8*maxRunes {
		text = text[:4*maxRunes] + text[len(text)-4*maxRunes:]
	}
	text = strings.Map(func(r rune) rune {
		if unicode.IsControl(r) || r == 0xFFFE || r == 0xFFFF {
			return unicode.ReplacementChar
		}
		return r
	}, text)
	if len(text) <= maxRunes {
		return text
	}
	runes := []rune(text)
	if len(runes) <= maxRunes {
		return text
	}
	return string(runes[:maxRunes/2]) + "…" + string(runes[len(runes)-(maxRunes-1)/2:])
}

// ShortenName bounds the length of a user-supplied name.
func ShortenName(name string) string { return Shorten(name, 100) }

// ShortenMessage bounds the length of a message that may contain user-supplied names.
func ShortenMessage(text string) string { return Shorten(text, 1000) }

// List joins the items as an English list.
func List[T fmt.Stringer](items []T) string { return diag.FormatList(sliceutil.Map(items, T.String)) }

// Location formats a source line. It includes the cell's name, since line numbers are relative to the cell.
func Location(location diag.Location) string {
	if strings.HasPrefix(location.File, "cell ") {
		return fmt.Sprintf("%s, line %d", ShortenName(location.File), location.Line)
	}
	return fmt.Sprintf("line %d", location.Line)
}
