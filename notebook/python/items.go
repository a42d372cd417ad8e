package python

import (
	"fmt"
	"slices"
	"unicode/utf8"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
)

// ItemGetter is a value that overloads x[key].
type ItemGetter interface {
	GetItem(key Value) (Value, error)
}

// ItemSetter is a value that overloads x[key] = value.
type ItemSetter interface {
	SetItem(key, value Value) error
}

// Slice is start:stop:step. Omitted bounds are nil.
type Slice struct {
	Object
	Start, Stop, Step *int
}

var sliceClass = NewClass("slice", "The start:stop:step of an index.")

func newSlice(parts []Value) (*Slice, error) {
	if len(parts) == 1 {
		parts = []Value{None, parts[0]}
	}
	var bounds [3]*int
	for i, part := range parts[:min(len(parts), 3)] {
		if part != None {
			bound, err := ToInt(part)
			if bounds[i] = &bound; err != nil {
				return nil, err
			}
		}
	}
	if bounds[2] != nil && *bounds[2] == 0 {
		return nil, diag.New(ValueError, "a slice's step cannot be 0")
	}
	return &Slice{Object{sliceClass}, bounds[0], bounds[1], bounds[2]}, nil
}

// Indices resolves s for a sequence of length items.
func (s *Slice) Indices(length int) (start, step, count int) {
	step = 1
	if s.Step != nil {
		step = max(-length-1, min(*s.Step, length+1))
	}
	low, high := 0, length
	if step < 0 {
		low, high = -1, length-1
	}
	clampBound := func(explicit *int, forward, backward int) int {
		switch {
		case explicit != nil && *explicit < 0:
			return max(low, *explicit+length)
		case explicit != nil:
			return min(*explicit, high)
		case step > 0:
			return forward
		}
		return backward
	}
	start, stop := clampBound(s.Start, low, high), clampBound(s.Stop, high, low)
	if step < 0 {
		return start, step, max(0, (start-stop-step-1)/-step)
	}
	return start, step, max(0, (stop-start+step-1)/step)
}

// ResolveIndex converts key to an index in [0, length). A negative key counts from the end.
func ResolveIndex(key Value, length int) (int, error) {
	i, err := ToInt(key)
	switch {
	case err != nil:
		return 0, err
	case i < -length || i >= length:
		return 0, diag.New(IndexError, "the index %d is out of range for %s", i, diag.FormatCount(length, "item"))
	case i < 0:
		i += length
	}
	return i, nil
}

// GetItem returns container[key].
func GetItem(container, key Value) (Value, error) {
	switch x := unwrapRecord(container).(type) {
	case ItemGetter:
		return x.GetItem(key)
	case *starlark.Dict:
		return getDictItem(x, key)
	case starlark.Sliceable:
		return getSequenceItem(x, key)
	}
	return nil, diag.New(TypeError, "%s cannot be indexed", DescribeType(container))
}

func getSequenceItem(sequence starlark.Sliceable, key Value) (Value, error) {
	var runes []rune
	length := sequence.Len()
	if text, ok := sequence.(starlark.String); ok && utf8.RuneCountInString(string(text)) != length {
		runes = []rune(string(text))
		length = len(runes)
	}
	s, isSlice := key.(*Slice)
	if !isSlice {
		i, err := ResolveIndex(key, length)
		if err != nil {
			return nil, err
		} else if runes != nil {
			return starlark.String(runes[i]), nil
		}
		return sequence.Index(i), nil
	}
	start, step, count := s.Indices(length)
	if count == 0 {
		return sequence.Slice(0, 0, 1), nil
	} else if runes == nil {
		return sequence.Slice(start, start+(count-1)*step+max(-1, min(step, 1)), step), nil
	}
	selected := make([]rune, count)
	for i := range selected {
		selected[i] = runes[start+i*step]
	}
	return starlark.String(selected), nil
}

func getDictItem(dict *starlark.Dict, key Value) (Value, error) {
	if err := checkKeySize(key); err != nil {
		return nil, err
	}
	value, found, err := dict.Get(key)
	if found || err != nil {
		return value, err
	}
	text, _ := Repr(key)
	keyErr := diag.New(KeyError, "the dict has no key %.100s", text)
	if name, ok := key.(starlark.String); ok {
		if keys, err := dictToKeywords(dict); err == nil && len(keys) > 0 {
			return nil, keyErr.Suggest(string(name), keys.Names())
		}
	}
	return nil, keyErr
}

// maxKeyItems bounds the total size of nested tuples in a key, which Starlark hashes and prints with unbounded
// recursion.
const maxKeyItems = 10_000

func checkKeySize(key Value) error {
	if !hasType[starlark.Tuple](key) {
		return nil
	}
	pending := []Value{key}
	for seen := 0; len(pending) > 0; seen++ {
		nested, _ := pending[len(pending)-1].(starlark.Tuple)
		if seen+len(nested) > maxKeyItems {
			return diag.New(LimitError, "key size exceeds the limit of %d items", maxKeyItems)
		}
		pending = append(pending[:len(pending)-1], nested...)
	}
	return nil
}

func setDictItem(dict *starlark.Dict, key, value Value) error {
	if err := checkKeySize(key); err != nil {
		return err
	} else if err := checkItemCount(dict.Len()); err != nil {
		return err
	}
	return dict.SetKey(key, value)
}

func (m *Machine) setItem(container, key, value Value) error {
	switch x := container.(type) {
	case ItemSetter:
		return x.SetItem(key, value)
	case *starlark.Dict:
		return setDictItem(x, key, value)
	case *starlark.List:
		if s, ok := key.(*Slice); ok {
			return m.setSlice(x, s, value)
		}
		i, err := ResolveIndex(key, x.Len())
		if err != nil {
			return err
		}
		return x.SetIndex(i, value)
	}
	return diag.New(TypeError, "%s does not support item assignment", DescribeType(container))
}

func (m *Machine) setSlice(list *starlark.List, s *Slice, value Value) error {
	newItems, err := m.ToSlice(value)
	if err != nil {
		return err
	}
	items, _ := AsSequence(list)
	start, step, count := s.Indices(len(items))
	if step == 1 {
		return replaceListItems(list, slices.Replace(items, start, start+count, newItems...))
	} else if len(newItems) != count {
		return diag.New(ValueError, "cannot assign %s to an extended slice of size %d", diag.FormatCount(len(newItems), "item"), count)
	}
	for i, item := range newItems {
		items[start+i*step] = item
	}
	return replaceListItems(list, items)
}

func (m *Machine) deleteItem(container, key Value) error {
	if _, err := GetItem(container, key); err != nil {
		return err
	}
	switch x := container.(type) {
	case *starlark.Dict:
		_, _, err := x.Delete(key)
		return err
	case *starlark.List:
		items, _ := AsSequence(x)
		start, _ := ResolveIndex(key, len(items))
		step, count := 1, 1
		if s, ok := key.(*Slice); ok {
			start, step, count = s.Indices(len(items))
		}
		for i := range count {
			items[start+i*step] = nil
		}
		return replaceListItems(x, slices.DeleteFunc(items, func(item Value) bool { return item == nil }))
	}
	return fmt.Errorf("%s does not support item deletion", DescribeType(container))
}

func replaceListItems(list *starlark.List, items []Value) error {
	err := checkItemCount(len(items))
	if err == nil {
		err = list.Clear()
	}
	for i := 0; i < len(items) && err == nil; i++ {
		err = list.Append(items[i])
	}
	return err
}
