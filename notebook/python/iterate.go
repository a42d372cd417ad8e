package python

import (
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
)

// NextFunc returns the next item, or nil at the end.
type NextFunc func() (Value, error)

// Iterable is a value that supports iteration.
type Iterable interface {
	Iter() NextFunc
}

// iterator is a single-pass iterator, as returned by iter, zip, enumerate and generator expressions.
type iterator struct {
	Object
	machine *Machine
	next    NextFunc
}

var iteratorClass = NewClass("iterator", "A lazy, single-pass iterator.")

func (m *Machine) newIterator(next NextFunc) *iterator {
	return &iterator{Object: Object{iteratorClass}, machine: m, next: next}
}

func (it *iterator) Iter() NextFunc { return it.nextItem }

// nextItem limits the depth of nested iterators, whose recursion Starlark's call stack does not count.
func (it *iterator) nextItem() (Value, error) {
	m := it.machine
	defer func() { m.nativeDepth-- }()
	if m.nativeDepth++; m.nativeDepth > MaxCallDepth {
		return nil, diag.New(recursionError, "iterator nesting depth exceeds %d", MaxCallDepth)
	}
	if err := m.CheckCanceled(); err != nil {
		return nil, err
	}
	return it.next()
}

// CheckCanceled polls the cell's context on every 1024th call. Long-running Go loops call it on each iteration.
func (m *Machine) CheckCanceled() error {
	if m.cancelCheckCount++; m.cancelCheckCount%1024 == 0 {
		return m.ctx.Err()
	}
	return nil
}

func (it *iterator) Iterate() starlark.Iterator { return it }
func (it *iterator) Done()                      {}

func (it *iterator) Next(item *Value) bool {
	value, err := it.nextItem()
	if err != nil {
		it.machine.Throw(err)
	}
	*item = value
	return value != nil
}

// IterateByIndex yields getItem(i) for i from 0 while i < length().
func IterateByIndex(length func() int, position func(i int) (Value, error)) NextFunc {
	i := -1
	return func() (Value, error) {
		if i++; i >= length() {
			return nil, nil
		}
		return position(i)
	}
}

func (m *Machine) toIterator(value Value) (*iterator, error) {
	switch x := unwrapRecord(value).(type) {
	case *iterator:
		return x, nil
	case Iterable:
		return m.newIterator(x.Iter()), nil
	case starlark.String:
		return m.toIterator(NewTuple(strings.Split(string(x), "")...))
	case *starlark.Dict:
		return m.toIterator(starlark.Tuple(x.Keys()))
	case *starlark.Set:
		return m.toIterator(starlark.Tuple(slices.Collect(x.Elements())))
	case starlark.Indexable:
		return m.newIterator(IterateByIndex(x.Len, func(i int) (Value, error) { return x.Index(i), nil })), nil
	}
	return nil, diag.New(TypeError, "%s is not iterable", DescribeType(value))
}

// forEachItem calls visit on each item of value until visit returns false.
func (m *Machine) forEachItem(value Value, visit func(item Value) (bool, error)) error {
	it, err := m.toIterator(value)
	for more := true; more && err == nil; {
		var item Value
		if item, err = it.nextItem(); item == nil || err != nil {
			break
		}
		more, err = visit(item)
	}
	return err
}

// ToSlice returns a new slice of an iterable's items.
func (m *Machine) ToSlice(value Value) (items []Value, err error) {
	if err := checkItemCount(starlark.Len(value)); err != nil {
		return nil, err
	}
	items = make([]Value, 0, max(0, starlark.Len(value)))
	err = m.forEachItem(value, func(item Value) (bool, error) {
		items = append(items, item)
		return true, checkItemCount(len(items))
	})
	return items, err
}

func checkItemCount(count int) error {
	if count > MaxItems {
		return diag.New(LimitError, "container length exceeds the limit of %d items",
			MaxItems).WithHint("store large numeric data in an array")
	}
	return nil
}

func (m *Machine) concatIterables(parts []Value) (concatenated []Value, err error) {
	for _, part := range parts {
		items, err := m.ToSlice(part)
		if err == nil {
			err = checkItemCount(len(concatenated) + len(items))
		}
		if err != nil {
			return nil, err
		}
		concatenated = append(concatenated, items...)
	}
	return concatenated, nil
}

// newGenerator lazily yields the elements of the list that expandItem returns for each of items.
func (m *Machine) newGenerator(items *iterator, expandItem Value) *iterator {
	var pending []Value
	return m.newIterator(func() (Value, error) {
		for len(pending) == 0 {
			item, err := items.nextItem()
			if item == nil || err != nil {
				return nil, err
			}
			if item, err = m.Call(expandItem, item); err != nil {
				return nil, err
			}
			pending, _ = AsSequence(item)
		}
		first := pending[0]
		pending = pending[1:]
		return first, nil
	})
}

// Unpack converts any iterable argument to an iterator.
func (it *iterator) Unpack(m *Machine, value Value) error {
	source, err := m.toIterator(value)
	if err == nil {
		*it = *source
	}
	return err
}

func (m *Machine) builtinZip(sources []*iterator) *iterator {
	return m.newIterator(func() (_ Value, err error) {
		row := make(starlark.Tuple, len(sources))
		for i, source := range sources {
			if row[i], err = source.nextItem(); row[i] == nil || err != nil {
				return nil, err
			}
		}
		if len(row) == 0 {
			return nil, nil
		}
		return row, nil
	})
}

// filterMap yields f(item) for each item of source, skipping nil results.
func (m *Machine) filterMap(source *iterator, f func(item Value) (Value, error)) *iterator {
	return m.newIterator(func() (Value, error) {
		for {
			item, err := source.nextItem()
			if item == nil || err != nil {
				return nil, err
			}
			if item, err = f(item); item != nil || err != nil {
				return item, err
			}
		}
	})
}

func (m *Machine) builtinEnumerate(source *iterator, start int) *iterator {
	return m.filterMap(source, func(item Value) (Value, error) {
		start++
		return starlark.Tuple{starlark.MakeInt(start - 1), item}, nil
	})
}

func (m *Machine) builtinMap(function Value, sources []*iterator) *iterator {
	return m.filterMap(m.builtinZip(sources), func(row Value) (Value, error) { return m.Call(function, row.(starlark.Tuple)...) })
}

func (m *Machine) builtinFilter(function Value, source *iterator) *iterator {
	return m.filterMap(source, func(item Value) (Value, error) {
		if keep, err := m.applyKeyFunction(function, item); err != nil || !keep.Truth() {
			return nil, err
		}
		return item, nil
	})
}

func (m *Machine) applyKeyFunction(function, item Value) (Value, error) {
	if function == None {
		return item, nil
	}
	return m.Call(function, item)
}

func builtinNext(source *iterator, defaultValue Value) (Value, error) {
	item, err := source.nextItem()
	if item != nil || err != nil {
		return item, err
	} else if defaultValue == nil {
		return nil, diag.New(StopIteration, "iterator is exhausted")
	}
	return defaultValue, nil
}
