// Package textencoding decodes text files to UTF-8.
package textencoding

import (
	"bytes"

	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/glassnet/glassnet/core/diag"
)

// Decode decodes content as UTF-8, or in the Unicode encoding of its byte order mark.
func Decode(content []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), content)
	return text, err
}

// DecodeStrict is Decode, but rejects invalid UTF-8. Use it for text that is saved again, where a replacement character
// would lose the original bytes.
func DecodeStrict(content []byte) ([]byte, error) {
	text, _, err := transform.Bytes(transform.Chain(unicode.BOMOverride(transform.Nop), encoding.UTF8Validator), content)
	if err != nil {
		return nil, diag.New("bad-file", "the line is not valid UTF-8").At(diag.Location{Line: 1 + bytes.Count(text, []byte("\n"))}).
			WithHint("save the file with the encoding UTF-8")
	}
	return text, nil
}

// DecodeLines is Decode, and also converts CRLF and CR line endings to LF.
func DecodeLines(content []byte) ([]byte, error) {
	text, err := Decode(content)
	if bytes.IndexByte(text, '\r') >= 0 {
		text = bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
	}
	return text, err
}
