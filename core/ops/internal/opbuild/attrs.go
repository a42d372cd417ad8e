package opbuild

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/glassnet/glassnet/core/graph"
)

// NewAttrs formats alternating names and values as attributes.
func NewAttrs(pairs ...any) graph.Attrs {
	attrs := graph.Attrs{}
	for pair := range slices.Chunk(pairs, 2) {
		text := fmt.Sprint(pair[1])
		switch value := pair[1].(type) {
		case []int:
			text = FormatTuple(value)
		case bool:
			text = "False"
			if value {
				text = "True"
			}
		}
		attrs[pair[0].(string)] = text
	}
	return attrs
}

// CopyAttrsExcept returns a copy of n's attributes without keys.
func CopyAttrsExcept(n *graph.Node, keys ...string) graph.Attrs {
	attrs := maps.Clone(n.Attrs)
	maps.DeleteFunc(attrs, func(key, _ string) bool { return slices.Contains(keys, key) })
	return attrs
}

// FormatTuple formats numbers as a Python tuple.
func FormatTuple(numbers []int) string {
	return "(" + strings.ReplaceAll(strings.Trim(fmt.Sprint(numbers), "[]"), " ", ", ") + ")"
}

// DerefOr returns *optional, or fallback if optional is nil.
func DerefOr[T any](optional *T, fallback T) T {
	if optional == nil {
		return fallback
	}
	return *optional
}
