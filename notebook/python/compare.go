package python

import (
	"math"
	"reflect"

	"go.starlark.net/starlark"
	"go.starlark.net/syntax"

	"github.com/glassnet/glassnet/core/diag"
)

func isIdentical(x, y Value) bool {
	if reflect.TypeOf(x) != reflect.TypeOf(y) {
		return false
	}
	switch x := x.(type) {
	case starlark.Tuple:
		other := y.(starlark.Tuple)
		return len(x) == len(other) && (len(x) == 0 || &x[0] == &other[0])
	case starlark.Int:
		return x.Sub(y.(starlark.Int)).Sign() == 0
	}
	return reflect.TypeOf(x).Comparable() && x == y
}

func newNestingError() error {
	return diag.New(recursionError, "container nesting depth exceeds %d, or a container has a reference cycle", MaxCallDepth)
}

func (m *Machine) compareValues(op string, x, y Value, depth int) (Value, error) {
	if a, b, areSmall := asSmallInts(x, y); areSmall {
		if result, handled := applySmallIntOperator(op, a, b); handled {
			return result, nil
		}
	}
	if result, err := applyOverloadedOperator(op, x, y); result != nil || err != nil {
		return result, err
	}
	left, right, isEquality := boolToInt(unwrapRecord(x)), boolToInt(unwrapRecord(y)), op == "==" || op == "!="
	a, isLeftNumber := starlark.AsFloat(left)
	b, isRightNumber := starlark.AsFloat(right)
	switch {
	case math.IsNaN(a) && isRightNumber || math.IsNaN(b) && isLeftNumber:
		return starlark.Bool(op == "!="), nil
	case isLeftNumber && isRightNumber:
	case depth > MaxCallDepth:
		return nil, newNestingError()
	case left.Type() == right.Type() && (left.Type() == "list" || left.Type() == "tuple"):
		return m.compareSequences(op, left.(starlark.Indexable), right.(starlark.Indexable), depth)
	case left.Type() == "dict" && right.Type() == "dict" && isEquality:
		equal, err := m.areDictsEqual(left.(*starlark.Dict), right.(*starlark.Dict), depth)
		return starlark.Bool(equal == (op == "==")), err
	case isEquality && !hasType[starlark.Comparable](left) && !hasType[starlark.TotallyOrdered](left):
		return starlark.Bool(isIdentical(left, right) == (op == "==")), nil
	}
	result, err := starlark.Compare(starlarkTokens[op], left, right)
	if err != nil {
		return nil, newOperandTypeError(op, x, y)
	}
	return starlark.Bool(result), nil
}

func hasType[T any](value Value) bool {
	_, ok := value.(T)
	return ok
}

// isEqual compares container items as Python does: by identity, then by ==.
func (m *Machine) isEqual(x, y Value, depth int) (bool, error) {
	if isIdentical(x, y) {
		return true, nil
	}
	if err := m.CheckCanceled(); err != nil {
		return false, err
	}
	result, err := m.compareValues("==", x, y, depth+1)
	return err == nil && bool(result.Truth()), err
}

func (m *Machine) compareSequences(op string, x, y starlark.Indexable, depth int) (Value, error) {
	for i := range min(x.Len(), y.Len()) {
		switch equal, err := m.isEqual(x.Index(i), y.Index(i), depth); {
		case err != nil:
			return nil, err
		case equal:
		case op == "==" || op == "!=":
			return starlark.Bool(op == "!="), nil
		default:
			return m.compareValues(op, x.Index(i), y.Index(i), depth+1)
		}
	}
	return m.compareValues(op, starlark.MakeInt(x.Len()), starlark.MakeInt(y.Len()), depth)
}

func (m *Machine) areDictsEqual(x, y *starlark.Dict, depth int) (bool, error) {
	for _, item := range x.Items() {
		other, found, err := y.Get(item[0])
		if found {
			found, err = m.isEqual(item[1], other, depth)
		}
		if !found {
			return false, err
		}
	}
	return x.Len() == y.Len(), nil
}

func (m *Machine) isLess(x, y Value) (bool, error) {
	result, err := m.compareValues("<", x, y, 0)
	return err == nil && bool(result.Truth()), err
}

func (m *Machine) containsItem(container, item Value) (Value, error) {
	if typeName := container.Type(); typeName == "dict" || typeName == "set" || typeName == "string" ||
		typeName == "range" && hasType[starlark.Int](item) {
		if err := checkKeySize(item); err != nil {
			return nil, err
		}
		return starlark.Binary(syntax.IN, item, container)
	}
	index, err := m.findItem(container, item)
	return starlark.Bool(index >= 0), err
}

// findItem returns the index of the first item equal to target, or -1.
func (m *Machine) findItem(container, target Value) (int, error) {
	index, found := -1, false
	err := m.forEachItem(container, func(item Value) (_ bool, err error) {
		index++
		found, err = m.isEqual(item, target, 0)
		return !found, err
	})
	if !found {
		index = -1
	}
	return index, err
}
