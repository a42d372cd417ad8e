package python

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/starlark"
)

// Representer is a value whose repr may fail, such as an asynchronously computed array.
type Representer interface {
	Repr() (string, error)
}

// Stringer is a value whose str differs from its repr.
type Stringer interface {
	Str() (string, error)
}

// Str is Python's str.
func Str(value Value) (string, error) {
	switch x := value.(type) {
	case starlark.String:
		return string(x), nil
	case Stringer:
		return x.Str()
	}
	return Repr(value)
}

// Repr is Python's repr.
func Repr(value Value) (string, error) {
	if intValue, ok := value.(starlark.Int); ok {
		if n, areSmall := intValue.Int64(); areSmall {
			return strconv.FormatInt(n, 10), nil
		}
	}
	var p reprWriter
	p.writeValue(value, 0)
	return p.String(), p.err
}

type reprWriter struct {
	strings.Builder
	err error
}

func (p *reprWriter) writeValue(value Value, depth int) {
	if p.err == nil {
		p.err = checkStringSize(p.Len())
	}
	if p.err == nil && depth > MaxCallDepth {
		p.err = newNestingError()
	}
	if p.err != nil {
		return
	}
	switch x := value.(type) {
	case Representer:
		var text string
		text, p.err = x.Repr()
		p.WriteString(text)
	case starlark.String:
		p.WriteString(quoteString(string(x)))
	case starlark.Float:
		p.WriteString(FormatFloat(float64(x)))
	case *starlark.Function:
		p.WriteString("<function " + strings.TrimSuffix(x.Name(), "()") + ">")
	default:
		p.writeContainer(value, depth+1)
	}
}

func (p *reprWriter) writeContainer(value Value, depth int) {
	writeItems := func(opening string, items []Value, closing string, writePrefix func(i int)) {
		p.WriteString(opening)
		for i := 0; i < len(items) && p.err == nil; i++ {
			if i > 0 {
				p.WriteString(", ")
			}
			if writePrefix != nil {
				writePrefix(i)
			}
			p.writeValue(items[i], depth)
		}
		p.WriteString(closing)
	}
	switch x := value.(type) {
	case *starlark.List:
		writeItems("[", slices.Collect(x.Elements()), "]", nil)
	case starlark.Tuple:
		closing := ")"
		if len(x) == 1 {
			closing = ",)"
		}
		writeItems("(", x, closing, nil)
	case *Record:
		writeItems(x.Type()+"(", x.Items, ")", func(i int) { p.WriteString(x.fields[i] + "=") })
	case *starlark.Set:
		if x.Len() == 0 {
			p.WriteString("set()")
		} else {
			writeItems("{", slices.Collect(x.Elements()), "}", nil)
		}
	case *starlark.Dict:
		var keys, values []Value
		for key, item := range x.Entries() {
			keys, values = append(keys, key), append(values, item)
		}
		writeItems("{", values, "}", func(i int) { p.writeValue(keys[i], depth); p.WriteString(": ") })
	default:
		p.WriteString(value.String())
	}
}

func quoteString(text string) string {
	quoteMark := "'"
	if strings.Contains(text, "'") && !strings.Contains(text, `"`) {
		quoteMark = `"`
	}
	quoted := strconv.Quote(text)
	body := strings.NewReplacer(`\\`, `\\`, `\"`, `"`, quoteMark, `\`+quoteMark).Replace(quoted[1 : len(quoted)-1])
	return quoteMark + body + quoteMark
}

// FormatFloat formats x as Python's repr does, with the fewest digits that round-trip.
func FormatFloat(x float64) string {
	switch magnitude := math.Abs(x); {
	case math.IsNaN(x) || math.IsInf(x, 0):
		return strings.ToLower(strings.TrimPrefix(fmt.Sprint(x), "+"))
	case magnitude != 0 && (magnitude < 1e-4 || magnitude >= 1e16):
		return strconv.FormatFloat(x, 'e', -1, 64)
	case x == math.Trunc(x):
		return strconv.FormatFloat(x, 'f', 1, 64)
	}
	return strconv.FormatFloat(x, 'f', -1, 64)
}
