package np

import (
	"slices"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/ndarray"
	"github.com/glassnet/glassnet/internal/sliceutil"
	"github.com/glassnet/glassnet/notebook/mx/internal/array"
	"github.com/glassnet/glassnet/notebook/mx/internal/base"
	"github.com/glassnet/glassnet/notebook/python"
)

// ArraySet is a parameter that accepts one array, a list of arrays or a dict of arrays. Only a dict has non-empty names.
type ArraySet struct {
	names  []string
	Arrays base.OneOrMany[ArrayLike]
}

// NewSingletonSet returns a set of one unnamed array.
func NewSingletonSet(a array.Value) ArraySet {
	return ArraySet{[]string{""}, base.OneOrMany[ArrayLike]{NewArrayLike(a)}}
}

// Unpack implements python.Unpacker.
func (s *ArraySet) Unpack(m *python.Machine, v python.Value) error {
	var entries python.Keywords
	if items, isSequence := python.AsSequence(v); isSequence && len(items) > 0 && !base.IsOperand(items[0]) {
		v = starlark.Tuple{v} // nested lists are one array
	} else if _, ok := v.(*starlark.Dict); ok {
		if err := m.Convert(v, &entries); err != nil {
			return err
		}
		v = python.ToValue(sliceutil.Map(entries, func(k python.Keyword) python.Value { return k.Value }))
	}
	err := s.Arrays.Unpack(m, v)
	s.names = append(entries.Names(), make([]string, max(0, len(s.Arrays)-len(entries)))...)
	return err
}

// ToNamed returns the arrays, with prefix prepended to each name.
func (s ArraySet) ToNamed(prefix string) []ndarray.NamedArray {
	list := make([]ndarray.NamedArray, len(s.Arrays))
	for i, a := range s.Arrays {
		list[i] = ndarray.NamedArray{Name: prefix + s.names[i], Array: a.Data}
	}
	return list
}

// ToMap returns the arrays by name, or nil if s is nil.
func (s *ArraySet) ToMap() map[string]*ndarray.Array {
	if s == nil {
		return nil
	}
	return IndexByName(s.ToNamed(""))
}

// IndexByName merges lists into one map.
func IndexByName(lists ...[]ndarray.NamedArray) map[string]*ndarray.Array {
	arrays := map[string]*ndarray.Array{}
	for _, named := range slices.Concat(lists...) {
		arrays[named.Name] = named.Array
	}
	return arrays
}
