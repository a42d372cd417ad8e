package python

import (
	"math"
	"reflect"
	"slices"
	"strconv"
	"unicode/utf8"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
)

func newBuiltins() map[string]Value {
	b := NewModule("builtins", "").AddClasses(sliceClass).Set("Ellipsis", Ellipsis).Set("__name__", starlark.String("__main__"))
	for _, name := range []string{"bool", "int", "float", "string", "list", "tuple", "dict", "set", "range", "type"} {
		b.AddClasses(builtinClasses[name])
	}
	for name, class := range exceptionClasses {
		b.Set(name, class)
	}
	b.AddFunction("print(*values, sep=' ', end='\\n', file=None, flush=False)", "Writes the values.", (*Machine).builtinPrint).
		AddFunction("len(x)", "The number of items.", builtinLen).
		AddFunction("repr(x)", "The source representation of x.", Repr).
		AddFunction("format(x, spec='')", "The value in a format such as '.3f'.", func(x Value, spec string) (string, error) {
			return formatField(x, "", spec)
		}).
		AddFunction("isinstance(x, classes)", "Whether x is of the class, or of one in a tuple.", isInstance).
		AddFunction("callable(x)", "Whether x can be called.", hasType[starlark.Callable]).
		AddFunction("id(x)", "An integer that uniquely identifies an array, a list or another object.", builtinID).
		AddFunction("dir(x)", "The names of x's attributes.", ListAttributes).
		AddFunction("getattr(x, name, default=...)", "An attribute by name.", (*Machine).builtinGetattr).
		AddFunction("hasattr(x, name)", "Whether x has the attribute.",
			func(x Value, name string) bool { return slices.Contains(ListAttributes(x), name) }).
		AddFunction("abs(x)", "The absolute value.", func(x Value) (Value, error) { return ApplyUnary("abs", x) }).
		AddFunction("pow(x, y)", "x ** y.", func(x, y Value) (Value, error) { return ApplyBinary("**", x, y) }).
		AddFunction("divmod(x, y)", "x // y and x % y.", builtinDivmod).
		AddFunction("round(x, ndigits=None)", "x rounded to ndigits decimal places, with ties to even.", builtinRound).
		AddFunction("chr(code)", "The character of a code point.", func(code int) string { return string(rune(code)) }).
		AddFunction("ord(character)", "The code point of a character.", func(m *Machine, c Value) (Value, error) {
			return m.Call(starlark.Universe["ord"], c)
		}).
		AddFunction("iter(items)", "An iterator over the items.", (*Machine).toIterator).
		AddFunction("next(iterator, default=...)", "The iterator's next item.", builtinNext).
		AddFunction("zip(*iterables)", "Tuples of one item from each.", (*Machine).builtinZip).
		AddFunction("enumerate(items, start=0)", "Pairs of index and item.", (*Machine).builtinEnumerate).
		AddFunction("map(function, *iterables)", "Applies function to each item.", (*Machine).builtinMap).
		AddFunction("filter(function, items)", "The items for which the function is true.", (*Machine).builtinFilter).
		AddFunction("sorted(items, key=None, reverse=False)", "A sorted list of the items.", (*Machine).sortItems).
		AddFunction("reversed(items)", "The items in reverse order.", func(m *Machine, items []Value) (*iterator, error) {
			slices.Reverse(items)
			return m.toIterator(starlark.Tuple(items))
		}).
		AddFunction("sum(items, start=0)", "The sum of the items.", (*Machine).builtinSum).
		AddFunction("any(items)", "Whether any item is true.",
			func(m *Machine, items Value) (bool, error) { return m.hasItemWithTruth(items, true) }).
		AddFunction("all(items)", "Whether every item is true.", func(m *Machine, items Value) (bool, error) {
			found, err := m.hasItemWithTruth(items, false)
			return !found, err
		})
	for name, op := range map[string]string{"min": "<", "max": ">"} {
		b.AddFunction(name+"(*items, key=None, default=...)", "The "+name+"imum of the arguments, or of one iterable's items.",
			func(m *Machine, args starlark.Tuple, key, defaultValue Value) (Value, error) {
				return m.findExtremum(op, args, key, defaultValue)
			})
	}
	return b.members
}

func (m *Machine) builtinPrint(values []Value, separator, end string, file *stream, _ bool) error {
	parts := make([]string, len(values))
	for i, value := range values {
		var err error
		if parts[i], err = Str(value); err != nil {
			return err
		}
	}
	text, err := joinStrings(separator, parts)
	if err != nil {
		return err
	}
	return m.Write(text+end, file != nil && file.isStderr)
}

func builtinLen(x Value) (int, error) {
	switch x := unwrapRecord(x).(type) {
	case starlark.String:
		return utf8.RuneCountInString(string(x)), nil
	case interface{ Len() int }:
		if x.Len() >= 0 {
			return x.Len(), nil
		}
	}
	return 0, diag.New(TypeError, "%s has no length", DescribeType(x))
}

func builtinID(x Value) (int, error) {
	if object := reflect.ValueOf(x); object.Kind() == reflect.Pointer {
		return int(object.Pointer()), nil
	}
	return 0, diag.New(TypeError, "id is not supported for %s", DescribeType(x)).WithHint("compare it with ==")
}

func (m *Machine) builtinGetattr(x Value, name string, defaultValue Value) (Value, error) {
	if defaultValue != nil && !slices.Contains(ListAttributes(x), name) {
		return defaultValue, nil
	}
	return m.GetAttribute(x, name)
}

func builtinDivmod(x, y Value) (quotient, remainder Value, err error) {
	if quotient, err = ApplyBinary("//", x, y); err == nil {
		remainder, err = ApplyBinary("%", x, y)
	}
	return quotient, remainder, err
}

func builtinRound(value Value, decimals *int) (Value, error) {
	value, err := unwrapScalar(value)
	if err != nil || hasType[starlark.Int](value) && (decimals == nil || *decimals >= 0) {
		return value, err
	}
	x, err := ToFloat(value)
	switch {
	case err != nil:
		return nil, err
	case decimals == nil:
		return builtinInt(starlark.Float(math.RoundToEven(x)), 10)
	case *decimals >= 0:
		return parseFloat(strconv.FormatFloat(x, 'f', min(*decimals, 400), 64))
	}
	scale := math.Pow10(min(-*decimals, 308))
	rounded := starlark.Float(math.RoundToEven(x/scale) * scale)
	if hasType[starlark.Float](value) {
		return rounded, nil
	}
	return builtinInt(rounded, 10)
}

func (m *Machine) builtinSum(items, total Value) (Value, error) {
	err := m.forEachItem(items, func(item Value) (_ bool, err error) {
		total, err = ApplyBinary("+", total, item)
		return true, err
	})
	return total, err
}

// hasItemWithTruth reports whether any item's truth value equals expected.
func (m *Machine) hasItemWithTruth(items Value, expected bool) (found bool, err error) {
	err = m.forEachItem(items, func(item Value) (bool, error) {
		found = bool(item.Truth()) == expected
		return !found, nil
	})
	return found, err
}

func (m *Machine) findExtremum(op string, args starlark.Tuple, key, best Value) (Value, error) {
	var items, bestKey Value = args, nil
	if len(args) == 1 {
		items = args[0]
	}
	err := m.forEachItem(items, func(item Value) (bool, error) {
		itemKey, err := m.applyKeyFunction(key, item)
		var isBetter Value = starlark.True
		if err == nil && bestKey != nil {
			isBetter, err = m.compareValues(op, itemKey, bestKey, 0)
		}
		if err == nil && bool(isBetter.Truth()) {
			best, bestKey = item, itemKey
		}
		return true, err
	})
	if err == nil && best == nil {
		err = diag.New(ValueError, "min() or max() of an empty iterable")
	}
	return best, err
}

func (m *Machine) sortItems(items []Value, key Value, reverse bool) (_ []Value, err error) {
	pairs := make([][2]Value, len(items))
	for i := 0; i < len(items) && err == nil; i++ {
		pairs[i][1] = items[i]
		pairs[i][0], err = m.applyKeyFunction(key, items[i])
	}
	slices.SortStableFunc(pairs, func(a, b [2]Value) int {
		if reverse {
			a, b = b, a
		}
		isBefore := false
		if err == nil {
			err = m.CheckCanceled()
		}
		if err == nil {
			isBefore, err = m.isLess(a[0], b[0])
		}
		if isBefore {
			return -1
		}
		return 0 // SortStableFunc only tests for a negative result
	})
	for i, pair := range pairs {
		items[i] = pair[1]
	}
	return items, err
}
