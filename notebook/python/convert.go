package python

import (
	"maps"
	"math"
	"reflect"
	"slices"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
)

var valueType = reflect.TypeFor[Value]()

// Scalar is a value that may convert to a number, such as a one-element array.
type Scalar interface {
	Scalar() (Value, error)
}

// Unpacker is a Go type with a custom conversion from Value.
type Unpacker interface {
	Unpack(m *Machine, value Value) error
}

// TypeDescriber is a Go type that provides its description for type errors. Description must accept a nil receiver.
type TypeDescriber interface{ Description() string }

// NewTypeMismatch returns the TypeError for an actual value that is not of the expected type.
func NewTypeMismatch(expected string, actual Value) *diag.Error {
	return diag.New(TypeError, "expected %s, but got %s", expected, DescribeType(actual))
}

// Convert stores value in *target. The target type may be any type to which value is assignable, an Unpacker, Keywords,
// bool, int, float64 or string, or a pointer, slice or string-keyed map of these.
func (m *Machine) Convert(value Value, target any) error {
	return m.convert(value, reflect.ValueOf(target).Elem())
}

func (m *Machine) convert(value Value, target reflect.Value) error {
	// Fast path for the most common target: AssignableTo is slow for interface types.
	if target.Type() == valueType {
		*target.Addr().Interface().(*Value) = value
		return nil
	} else if reflect.TypeOf(value).AssignableTo(target.Type()) {
		target.Set(reflect.ValueOf(value))
		return nil
	}
	var err error
	switch target := target.Addr().Interface().(type) {
	case Unpacker:
		defer func() { m.nativeDepth-- }()
		if m.nativeDepth++; m.nativeDepth > MaxCallDepth {
			return newNestingError()
		}
		return target.Unpack(m, value)
	case *Keywords:
		*target, err = dictToKeywords(value)
	case *[]Value:
		*target, err = m.ToSlice(value)
	case *bool:
		*target = bool(value.Truth())
	case *int:
		*target, err = ToInt(value)
	case *float64:
		*target, err = ToFloat(value)
	case *string:
		text, ok := value.(starlark.String)
		if *target = string(text); !ok {
			return NewTypeMismatch("a str", value)
		}
	case *starlark.Callable:
		return NewTypeMismatch("a function", value)
	default:
		return m.convertComposite(value, reflect.ValueOf(target).Elem())
	}
	return err
}

func (m *Machine) convertComposite(value Value, target reflect.Value) error {
	if describer, ok := target.Interface().(TypeDescriber); ok {
		return NewTypeMismatch(describer.Description(), value)
	}
	switch target.Kind() {
	case reflect.Pointer:
		target.Set(reflect.New(target.Type().Elem()))
		return m.convert(value, target.Elem())
	case reflect.Slice:
		if _, isString := value.(starlark.String); isString {
			return NewTypeMismatch("a list", value)
		}
		items, err := m.ToSlice(value)
		target.Set(reflect.MakeSlice(target.Type(), len(items), len(items)))
		for i := 0; i < len(items) && err == nil; i++ {
			err = m.convert(items[i], target.Index(i))
		}
		return err
	case reflect.Map:
		entries, err := dictToKeywords(value)
		target.Set(reflect.MakeMap(target.Type()))
		for i := 0; i < len(entries) && err == nil; i++ {
			item := reflect.New(target.Type().Elem()).Elem()
			err = m.convert(entries[i].Value, item)
			target.SetMapIndex(reflect.ValueOf(entries[i].Name), item)
		}
		return err
	}
	return diag.New(TypeError, "unsupported argument type: got %s", DescribeType(value))
}

// boolToInt converts a bool to an int, and returns other values unchanged.
func boolToInt(value Value) Value {
	if flag, ok := value.(starlark.Bool); ok {
		if flag {
			return starlark.MakeInt(1)
		}
		return starlark.MakeInt(0)
	}
	return value
}

// unwrapScalar is boolToInt, but first extracts the number from a Scalar.
func unwrapScalar(value Value) (_ Value, err error) {
	if s, ok := value.(Scalar); ok {
		value, err = s.Scalar()
	}
	return boolToInt(value), err
}

// IsNumber reports whether a value is an int, a float or a bool.
func IsNumber(value Value) bool {
	_, ok := starlark.AsFloat(boolToInt(value))
	return ok
}

// ToInt converts an int, a bool or an integer Scalar to an int.
func ToInt(value Value) (int, error) {
	value, err := unwrapScalar(value)
	if err != nil {
		return 0, err
	}
	intValue, ok := value.(starlark.Int)
	if _, isFloat := value.(starlark.Float); isFloat {
		return 0, NewTypeMismatch("an int", value).WithHint("divide with // or wrap it in int()")
	} else if !ok {
		return 0, NewTypeMismatch("an int", value)
	}
	n, ok := intValue.Int64()
	if !ok || n == math.MinInt64 {
		return 0, diag.New(ValueError, "int is out of range for a 64-bit integer")
	}
	return int(n), nil
}

// ToFloat converts a number or a Scalar to a float64.
func ToFloat(value Value) (float64, error) {
	value, err := unwrapScalar(value)
	if err != nil {
		return 0, err
	}
	x, ok := starlark.AsFloat(value)
	if !ok {
		return 0, NewTypeMismatch("a number", value)
	}
	return x, nil
}

// ToValue converts a Value, Keywords, a bool, a number or a string, or a slice of or a map from strings to any of
// these. Nil is None.
func ToValue(x any) Value {
	reflected := reflect.ValueOf(x)
	if x == nil || reflected.Kind() == reflect.Pointer && reflected.IsNil() {
		return None
	}
	switch x := x.(type) {
	case Value:
		return x
	case Keywords:
		return x.ToDict()
	case bool:
		return starlark.Bool(x)
	case float64:
		return starlark.Float(x)
	case string:
		return starlark.String(x)
	}
	switch reflected.Kind() {
	case reflect.Slice:
		items := make([]Value, reflected.Len())
		for i := range items {
			items[i] = ToValue(reflected.Index(i).Interface())
		}
		return starlark.NewList(items)
	case reflect.Map:
		byName := map[string]Value{}
		for key, item := range reflected.Seq2() {
			byName[key.String()] = ToValue(item.Interface())
		}
		var entries Keywords
		for _, name := range slices.Sorted(maps.Keys(byName)) {
			entries = append(entries, Keyword{name, byName[name]})
		}
		return entries.ToDict()
	}
	return starlark.MakeInt64(reflected.Int())
}

// NewTuple converts each item with ToValue.
func NewTuple[T any](items ...T) starlark.Tuple {
	tuple := make(starlark.Tuple, len(items))
	for i, item := range items {
		tuple[i] = ToValue(item)
	}
	return tuple
}

// AsSequence returns the items of a list or a tuple, and reports false for any other value.
func AsSequence(value Value) ([]Value, bool) {
	switch value := unwrapRecord(value).(type) {
	case starlark.Tuple:
		return value, true
	case *starlark.List:
		return slices.Collect(value.Elements()), true
	}
	return nil, false
}
