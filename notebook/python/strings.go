package python

import (
	"strings"
	"unicode/utf8"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
)

func checkStringSize(size int) error {
	if size > MaxStringBytes {
		return diag.New(LimitError, "str size exceeds the limit of %s", diag.Bytes(MaxStringBytes))
	}
	return nil
}

func joinStrings(separator string, parts []string) (string, error) {
	length := len(separator) * len(parts)
	for _, part := range parts {
		length += len(part)
	}
	if err := checkStringSize(length); err != nil {
		return "", err
	}
	return strings.Join(parts, separator), nil
}

func newStringClass() *Class {
	class := NewClass("str", "A Unicode string.").SetConstructor("(x='')", Str).
		AddMethod("format(*args, **kwargs)", "Replaces each {field} with a formatted argument.", (*Machine).formatTemplate).
		AddMethod("join(items)", "Concatenates items, with this string as the separator.",
			func(m *Machine, s starlark.String, items []Value) (string, error) {
				var parts []string
				if err := m.Convert(starlark.Tuple(items), &parts); err != nil {
					return "", err
				}
				return joinStrings(string(s), parts)
			}).
		AddMethod("replace(old, new, count=-1)", "A copy with old replaced.",
			func(s starlark.String, old, replacement string, count int) (string, error) {
				if err := checkStringSize(len(s) + strings.Count(string(s), old)*(len(replacement)-len(old))); err != nil {
					return "", err
				}
				return strings.Replace(string(s), old, replacement, count), nil
			}).
		AddMethod("zfill(width)", "The string left-padded with zeros to width.", func(s starlark.String, width int) (string, error) {
			digits := strings.TrimLeft(string(s), "+-")
			return formatSpec{fill: "0", align: '=', width: width}.padText(string(s[:len(s)-len(digits)]), digits)
		})
	for name, align := range map[string]byte{"ljust": '<', "rjust": '>', "center": '^'} {
		class.AddMethod(name+"(width, fillchar=' ')", "The string padded with fillchar to width.",
			func(s starlark.String, width int, fill string) (string, error) {
				if padding := width - utf8.RuneCountInString(string(s)); align == '^' && padding > 0 && padding&width&1 == 1 {
					s = starlark.String(fill) + s // for an odd width, str.center puts the extra character on the left
				}
				return formatSpec{fill: fill, align: align, width: width}.padText("", string(s))
			})
	}
	for _, name := range []string{"find", "rfind", "index", "rindex", "count"} {
		class.AddMethod(name+"(sub, start=None, end=None)", "Searches for the substring sub.",
			func(s starlark.String, sub string, start, end *int) (int, error) {
				return searchSubstring(name, []rune(string(s)), sub, &Slice{Start: start, Stop: end})
			})
	}
	return class
}

// searchSubstring indexes by code point; Starlark's methods index by byte.
func searchSubstring(method string, text []rune, sub string, bounds *Slice) (int, error) {
	start, _, count := bounds.Indices(len(text))
	substring, find := string(text[start:start+count]), strings.Index
	if method == "count" {
		return strings.Count(substring, sub), nil
	} else if method[0] == 'r' {
		find = strings.LastIndex
	}
	if i := find(substring, sub); i >= 0 {
		return start + utf8.RuneCountInString(substring[:i]), nil
	} else if strings.HasSuffix(method, "index") {
		return 0, diag.New(ValueError, "substring %.50q not found", sub)
	}
	return -1, nil
}
