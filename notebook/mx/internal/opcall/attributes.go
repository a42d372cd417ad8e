package opcall

import (
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/graph"
	"github.com/glassnet/glassnet/notebook/mx/internal/array"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/python"
)

// AttributeFormatter is a value, such as an initializer, that has its own attribute text.
type AttributeFormatter interface{ FormatAttribute() string }

// FormatAttribute converts v to the text of an operator attribute.
func FormatAttribute(m *python.Machine, v python.Value) (string, error) {
	switch x := v.(type) {
	case base.DType:
		return x.Name(), nil
	case *python.Class:
		var t base.DType
		err := t.Unpack(nil, x)
		return t.Name(), err
	case AttributeFormatter:
		return x.FormatAttribute(), nil
	case array.Value:
		isSequence, err := x.AsHandle().ToList()
		if err != nil {
			return "", err
		}
		return FormatAttribute(m, isSequence)
	case starlark.String, starlark.Bool, starlark.Int, starlark.Float, starlark.NoneType, base.Device:
		return python.Str(v)
	case starlark.Indexable:
		items, err := m.ToSlice(v)
		texts := make([]string, len(items))
		for i := 0; i < len(items) && err == nil; i++ {
			if texts[i], err = python.Str(items[i]); !python.IsNumber(items[i]) && items[i] != python.None {
				return "", python.NewTypeMismatch("a tuple of numbers", items[i])
			}
		}
		if len(texts) == 1 {
			texts[0] += ","
		}
		return "(" + strings.Join(texts, ", ") + ")", err
	}
	return "", python.NewTypeMismatch("a number, a str or a tuple", v)
}

// ToAnnotationKey returns __keyword__ for a keyword that MXNet stores as an annotation, and otherwise keyword.
func ToAnnotationKey(keyword string) string {
	if slices.Contains([]string{"lr_mult", "wd_mult", "ctx_group", "force_mirroring", "mirror_stage"}, keyword) {
		return "__" + keyword + "__"
	}
	return keyword
}

// HasAttribute reports whether op declares the named attribute.
func HasAttribute(op *graph.Op, name string) bool {
	return slices.ContainsFunc(op.Attributes(), func(a graph.Attribute) bool { return a.Name == name })
}
