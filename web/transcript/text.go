package transcript

import (
	"strings"

	"github.com/a-h/templ"

	"github.com/glassnet/glassnet/core/diag"
)

// textBuffer holds consecutive text output, and drops the middle of long text.
type textBuffer struct {
	isLog        bool
	head, tail   []byte
	omittedBytes int
}

func (t *textBuffer) appendText(s string) {
	headCount := min(len(s), headBytes-len(t.head))
	t.head, s = append(t.head, s[:headCount]...), s[headCount:]
	if len(t.tail)+len(s) > 2*tailBytes {
		suffix := s[max(0, len(s)-tailBytes):]
		dropCount := len(t.tail) - (tailBytes - len(suffix))
		t.omittedBytes += dropCount + len(s) - len(suffix)
		t.tail, s = append(t.tail[:0], t.tail[dropCount:]...), suffix
	}
	t.tail = append(t.tail, s...)
}

func (t *textBuffer) render() templ.Component {
	marker := ""
	if t.omittedBytes > 0 {
		marker = "\n… " + diag.Bytes(t.omittedBytes) + " omitted …\n"
	}
	return renderText(strings.ToValidUTF8(string(t.head)+marker+string(t.tail), "\ufffd"), t.isLog)
}
