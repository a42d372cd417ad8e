package python

import (
	"errors"
	"math"
	"math/big"
	"slices"
	"strconv"
	"strings"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
)

var objectClass = NewClass("object", "Any value.")

// builtinClasses maps Starlark type names to their classes. These define only the methods that Starlark lacks or
// implements differently.
var builtinClasses = map[string]*Class{}

// newBoolClass also implements numpy.bool_, the result of comparing rank-0 arrays.
func newBoolClass() *Class {
	identity := func(x bool) bool { return x }
	return NewClass("bool", "True or False.").SetConstructor("(x=False)", identity).
		AddMethod("all()", "The value itself, as in NumPy.", identity).AddMethod("any()", "The value itself, as in NumPy.", identity)
}

func init() {
	for name, class := range map[string]*Class{
		"NoneType": NewClass("NoneType", "The type of None."),
		"module":   NewClass("module", "A named set of values."),
		"bool":     newBoolClass(),
		"int":      NewClass("int", "An arbitrary-precision integer.").SetConstructor("(x=0, base=10)", builtinInt),
		"float":    NewClass("float", "A 64-bit floating-point number.").SetConstructor("(x=0)", builtinFloat),
		"range":    NewClass("range", "The integers from start up to stop, exclusive.").SetConstructor("(*bounds)", (*Machine).newRange),
		"set":      NewClass("set", "A collection of distinct items, in insertion order.").SetConstructor("(items=...)", newSet),
		"string":   newStringClass(), "list": newListClass(), "dict": newDictClass(),
		"tuple": newSequenceClass("tuple", "An immutable sequence.").
			SetConstructor("(items=...)", func(items []Value) starlark.Tuple { return items }),
		"function": NewClass("function", "A function.").
			AddProperty("__name__", "", func(f starlark.Callable) string { return strings.TrimSuffix(f.Name(), "()") }),
		"type": NewClass("type", "The class of a value.").SetConstructor("(x)", ClassOf).AddProperty("__name__", "", (*Class).Name),
	} {
		builtinClasses[name] = class
	}
	builtinClasses["bool"].Base = builtinClasses["int"]
	builtinClasses["builtin_function_or_method"] = builtinClasses["function"]
	for _, name := range []string{"int", "float"} {
		// Cells get Python numbers where NumPy returns scalars, so numbers need the item method.
		builtinClasses[name].AddMethod("item()", "The number itself.", func(x Value) Value { return x })
	}
	builtinClasses["set"].AddMethod("copy()", "A shallow copy.", func(m *Machine, set Value) (*starlark.Set, error) {
		items, _ := m.ToSlice(set)
		return newSet(items)
	})
	sliceClass.SetConstructor("(*bounds)", newSlice)
}

func parseInt(text string, base int) (Value, error) {
	const maxDigits = 100_000
	if len(text) < maxDigits && 2 <= base && base <= 36 {
		if n, ok := new(big.Int).SetString(strings.ReplaceAll(strings.TrimSpace(text), "_", ""), base); ok {
			return starlark.MakeBigInt(n), nil
		}
	}
	return nil, diag.New(ValueError, "%.50q is not an integer", text)
}

func parseFloat(text string) (Value, error) {
	x, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if errors.Is(err, strconv.ErrSyntax) {
		return nil, diag.New(ValueError, "%.50q is not a number", text)
	}
	return starlark.Float(x), nil
}

func builtinInt(x Value, base int) (Value, error) {
	if text, ok := x.(starlark.String); ok {
		return parseInt(string(text), base)
	}
	x, err := unwrapScalar(x)
	if err != nil {
		return nil, err
	} else if !IsNumber(x) {
		return nil, NewTypeMismatch("a number or a str", x)
	} else if x, err = starlark.NumberToInt(x); err != nil {
		return nil, diag.From(ValueError, err)
	}
	return x, nil
}

func builtinFloat(x Value) (Value, error) {
	if text, ok := x.(starlark.String); ok {
		return parseFloat(string(text))
	}
	value, err := ToFloat(x)
	return starlark.Float(value), err
}

func (m *Machine) newRange(bounds []int) (Value, error) {
	if slices.ContainsFunc(bounds, func(bound int) bool { return math.Abs(float64(bound)) > 1<<61 }) {
		return nil, diag.New(LimitError, "range arguments must be between -2**61 and 2**61")
	}
	return m.Call(starlark.Universe["range"], NewTuple(bounds...)...)
}

func newSet(items []Value) (*starlark.Set, error) {
	set := starlark.NewSet(0)
	for _, item := range items {
		if err := checkKeySize(item); err != nil {
			return nil, err
		} else if err := set.Insert(item); err != nil {
			return nil, err
		}
	}
	return set, nil
}

func newSequenceClass(name, doc string) *Class {
	return NewClass(name, doc).
		AddMethod("index(x)", "The index of the first item that equals x.", (*Machine).indexOf).
		AddMethod("count(x)", "The number of items equal to x.", func(m *Machine, container, x Value) (count int, err error) {
			err = m.forEachItem(container, func(item Value) (bool, error) {
				equal, err := m.isEqual(item, x, 0)
				if equal {
					count++
				}
				return true, err
			})
			return count, err
		})
}

func (m *Machine) indexOf(container, x Value) (int, error) {
	index, err := m.findItem(container, x)
	if err == nil && index < 0 {
		text, _ := Repr(x)
		err = diag.New(ValueError, "%.100s is not in the sequence", text)
	}
	return index, err
}

func newListClass() *Class {
	return newSequenceClass("list", "A mutable sequence.").
		SetConstructor("(items=...)", func(items []Value) []Value { return items }).
		AddMethod("copy()", "A shallow copy.", (*Machine).ToSlice).
		AddMethod("extend(items)", "Appends every item.", (*Machine).extendList).
		AddMethod("remove(x)", "Removes the first item that equals x.", func(m *Machine, list, x Value) error {
			index, err := m.indexOf(list, x)
			if err != nil {
				return err
			}
			return m.deleteItem(list, starlark.MakeInt(index))
		}).
		AddMethod("reverse()", "Reverses the list in place.", func(list *starlark.List) error {
			items, _ := AsSequence(list)
			slices.Reverse(items)
			return replaceListItems(list, items)
		}).
		AddMethod("sort(key=None, reverse=False)", "Sorts the list in place.",
			func(m *Machine, list *starlark.List, key Value, reverse bool) error {
				items, _ := AsSequence(list)
				items, err := m.sortItems(items, key, reverse)
				if err != nil {
					return err
				}
				return replaceListItems(list, items)
			})
}

func (m *Machine) extendList(list *starlark.List, iterable Value) error {
	items, err := m.ToSlice(iterable)
	if err == nil {
		err = checkItemCount(list.Len() + len(items))
	}
	for i := 0; i < len(items) && err == nil; i++ {
		err = list.Append(items[i])
	}
	return err
}

func newDictClass() *Class {
	return NewClass("dict", "A mapping from keys to values, in insertion order.").
		SetConstructor("(pairs=..., **entries)", (*Machine).NewDict).
		AddMethod("update(pairs=..., **entries)", "Sets every given entry.", (*Machine).updateDict).
		AddMethod("copy()", "A shallow copy.", func(m *Machine, dict Value) (*starlark.Dict, error) {
			return m.NewDict(dict, nil)
		}).
		// Starlark's popitem removes the first entry instead.
		AddMethod("popitem()", "Removes and returns the last entry.", func(dict *starlark.Dict) (Value, error) {
			if dict.Len() == 0 {
				return nil, diag.New(KeyError, "the dict is empty")
			}
			key := dict.Keys()[dict.Len()-1]
			value, _, err := dict.Delete(key)
			return starlark.Tuple{key, value}, err
		})
}

// NewDict implements Python's dict(pairs, **entries). pairs may be nil.
func (m *Machine) NewDict(pairs Value, entries Keywords) (*starlark.Dict, error) {
	dict := starlark.NewDict(0)
	return dict, m.updateDict(dict, pairs, entries)
}

func (m *Machine) updateDict(dict *starlark.Dict, pairs Value, entries Keywords) error {
	if other, ok := pairs.(*starlark.Dict); ok {
		pairs = ToValue(other.Items())
	} else if pairs == nil {
		pairs = starlark.Tuple{}
	}
	err := m.forEachItem(pairs, func(item Value) (bool, error) {
		pair, err := m.unpackSequence(item, starlark.Tuple{None, None})
		if err != nil {
			return false, err
		}
		return true, setDictItem(dict, pair.(starlark.Tuple)[0], pair.(starlark.Tuple)[1])
	})
	for i := 0; i < len(entries) && err == nil; i++ {
		err = setDictItem(dict, starlark.String(entries[i].Name), entries[i].Value)
	}
	return err
}

// wrapStarlarkMethod enforces the resource limits on a built-in Starlark method, and maps its errors to Python
// exceptions.
func (m *Machine) wrapStarlarkMethod(method *starlark.Builtin) Value {
	return starlark.NewBuiltin(method.Name(),
		func(thread *starlark.Thread, _ *starlark.Builtin, args starlark.Tuple, pairs []starlark.Tuple) (Value, error) {
			if err := m.checkMethodArguments(method, args); err != nil {
				return nil, err
			}
			result, err := method.CallInternal(thread, args, pairs)
			if err != nil {
				ids := map[string]string{"dict": KeyError, "set": KeyError, "list": IndexError, "string": ValueError}
				return nil, diag.From(ids[method.Receiver().Type()], err)
			}
			return result, nil
		})
}

// checkMethodArguments enforces the resource limits. For set methods, it also converts iterables in args to sets, in
// place.
func (m *Machine) checkMethodArguments(method *starlark.Builtin, args starlark.Tuple) (err error) {
	container, name := method.Receiver(), method.Name()
	if hasType[*starlark.Set](container) && !slices.Contains([]string{"add", "discard", "remove"}, name) {
		for i := 0; i < len(args) && err == nil; i++ {
			var items []Value
			if items, err = m.ToSlice(args[i]); err == nil {
				args[i], err = newSet(items)
			}
		}
	} else if len(args) > 0 && !hasType[*starlark.List](container) {
		err = checkKeySize(args[0])
	}
	if err == nil && slices.Contains([]string{"append", "insert", "add", "setdefault"}, name) {
		err = checkItemCount(starlark.Len(container) + 1)
	}
	return err
}
