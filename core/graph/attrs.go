package graph

import (
	"fmt"
	"maps"
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"

	"github.com/glassnet/glassnet/core/diag"
	"github.com/glassnet/glassnet/core/ndarray"
)

// Attrs holds a node's attributes as text, the way MXNet's files do: {"kernel": "(3, 3)"}.
type Attrs map[string]string

// Attribute describes one attribute of an operator, for parsing, help and forms.
//
// It comes from a tagged field of the operator's attribute struct:
//
//	Stride []int  `attr:"stride" default:"()" min:"1" doc:"The step between windows."`
//	Mode   string `attr:"mode" default:"clip" oneof:"clip wrap" doc:"..."`
//
// A field with no default is required. Field types are int, float64, bool, string, ndarray.DType,
// ndarray.Storage, ndarray.Scalar (a number that may be an exact int64), slices of numbers (tuples), and pointers,
// which may be None. A tuple that is None is nil.
type Attribute struct {
	Name     string
	Doc      string
	Type     string // as shown to users: "int", "tuple of int", "float or None"
	Default  string
	Required bool
	Choices  []string
	minValue float64
	field    []int
}

// Validator is an attribute struct that checks, and may complete, its fields once they are parsed.
type Validator interface{ Validate() error }

// AttrsOf returns a node's parsed attributes. A is the type of its operator's Attrs.
func AttrsOf[A any](n *Node) *A { return n.parsed.(*A) }

// Attr returns one parsed attribute, with its default filled in, or nil if it is None or the operator has no such attribute.
// An ndarray.Scalar is returned as a float64.
func (n *Node) Attr(name string) any {
	for _, attribute := range n.Op.attributes {
		if attribute.Name == name {
			if field := reflect.Indirect(reflect.ValueOf(n.parsed).Elem().FieldByIndex(attribute.field)); field.IsValid() {
				if scalar, ok := field.Interface().(ndarray.Scalar); ok {
					return scalar.Float64()
				}
				return field.Interface()
			}
		}
	}
	return nil
}

func describeAttrs(prototype any) []Attribute {
	if prototype == nil {
		return nil
	}
	var attributes []Attribute
	for _, field := range reflect.VisibleFields(reflect.TypeOf(prototype)) {
		name, tagged := field.Tag.Lookup("attr")
		if !tagged {
			continue
		}
		defaultValue, optional := field.Tag.Lookup("default")
		minValue, err := strconv.ParseFloat(field.Tag.Get("min"), 64)
		if err != nil {
			minValue = math.Inf(-1)
		}
		attributes = append(attributes, Attribute{
			Name: name, Doc: field.Tag.Get("doc"), Type: formatTypeName(field.Type), Default: defaultValue, Required: !optional,
			Choices: strings.Fields(field.Tag.Get("oneof")), minValue: minValue, field: field.Index,
		})
	}
	return attributes
}

func formatTypeName(t reflect.Type) string {
	switch {
	case t == reflect.TypeFor[ndarray.DType]():
		return "dtype"
	case t == reflect.TypeFor[ndarray.Storage]():
		return "stype"
	case t == reflect.TypeFor[ndarray.Scalar]():
		return "float"
	case t.Kind() == reflect.Pointer:
		return formatTypeName(t.Elem()) + " or None"
	case t.Kind() == reflect.Slice:
		return "tuple of " + formatTypeName(t.Elem())
	}
	return strings.TrimSuffix(t.Kind().String(), "64")
}

// parseAttrs returns a pointer to a filled attribute struct, or nil for an operator that has none.
func (op *Op) parseAttrs(text Attrs) (any, error) {
	for _, key := range slices.Sorted(maps.Keys(text)) {
		declared := slices.ContainsFunc(op.attributes, func(a Attribute) bool { return a.Name == key })
		if !declared && !IsAnnotation(key) && !slices.Contains(tuningKeys, key) && key != CountAttr {
			return nil, diag.New("bad-attribute", "unknown attribute %q", key).Suggest(key, op.attributeNames())
		}
	}
	if op.Attrs == nil {
		return nil, nil
	}
	parsed := reflect.New(reflect.TypeOf(op.Attrs))
	for _, attribute := range op.attributes {
		value, isSet := text[attribute.Name]
		if !isSet {
			if attribute.Required {
				return nil, diag.New("bad-attribute", "the attribute %s is required", attribute.Name).
					WithNote("%s: %s", attribute.Name, attribute.Doc)
			}
			value = attribute.Default
		}
		if err := attribute.parse(parsed.Elem().FieldByIndex(attribute.field), value); err != nil {
			return nil, diag.New("bad-attribute", "%s is %q, but %w", attribute.Name, value, err)
		}
	}
	if validator, ok := parsed.Interface().(Validator); ok {
		if err := validator.Validate(); err != nil {
			return nil, err
		}
	}
	return parsed.Interface(), nil
}

func (op *Op) attributeNames() []string {
	names := make([]string, len(op.attributes))
	for i, attribute := range op.attributes {
		names[i] = attribute.Name
	}
	return names
}

func (a *Attribute) parse(field reflect.Value, text string) error {
	text = strings.TrimSpace(text)
	isNone := text == "None"
	switch target := field.Addr().Interface().(type) {
	case *ndarray.DType:
		return parseNamed(target, text, isNone, ndarray.ParseDType)
	case *ndarray.Storage:
		return parseNamed(target, text, isNone, ndarray.ParseStorage)
	case *string:
		if len(a.Choices) > 0 && !slices.Contains(a.Choices, text) {
			return fmt.Errorf("must be one of %s", strings.Join(a.Choices, ", "))
		}
		*target = text
		return nil
	case *bool:
		value, err := strconv.ParseBool(text)
		if err != nil {
			return fmt.Errorf("must be True or False")
		}
		*target = value
		return nil
	}
	switch field.Kind() {
	case reflect.Pointer:
		if isNone {
			return nil
		}
		field.Set(reflect.New(field.Type().Elem()))
		return a.parse(field.Elem(), text)
	case reflect.Slice:
		if isNone {
			return nil
		}
		return a.parseTuple(field, text)
	}
	return a.parseNumber(field, text)
}

func parseNamed[T any](target *T, text string, isNone bool, parse func(string) (T, error)) (err error) {
	if !isNone {
		*target, err = parse(text)
	}
	return err
}

func (a *Attribute) parseTuple(field reflect.Value, text string) error {
	items := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("()[], ", r) })
	field.Set(reflect.MakeSlice(field.Type(), len(items), len(items)))
	for i, item := range items {
		if err := a.parse(field.Index(i), item); err != nil {
			return err
		}
	}
	return nil
}

func (a *Attribute) parseNumber(field reflect.Value, text string) error {
	// Python 2 wrote long integers as 3L.
	scalar, err := ndarray.ParseScalar(strings.TrimSuffix(text, "L"))
	number, isInteger := scalar.Float64(), field.Kind() == reflect.Int
	switch {
	case err != nil, isInteger && number != math.Trunc(number):
		return fmt.Errorf("must be of type %s", a.Type)
	case number < a.minValue:
		return fmt.Errorf("must be at least %v", a.minValue)
	case isInteger:
		// Files use the largest int64 for "to the end". Clamping keeps sums of attributes from overflowing.
		field.SetInt(int64(max(-2*ndarray.MaxSize, min(number, 2*ndarray.MaxSize))))
	case field.Type() == reflect.TypeFor[ndarray.Scalar]():
		field.Set(reflect.ValueOf(scalar))
	default:
		field.SetFloat(number)
	}
	return nil
}

// CountAttr is the attribute in which MXNet's files state a variadic operator's number of inputs.
const CountAttr = "num_args"

// tuningKeys are MXNet's performance hints and bookkeeping attributes, which change no result.
var tuningKeys = []string{"workspace", "cudnn_tune", "cudnn_off", "min_calib_range", "max_calib_range", "is_int"}

// IsAnnotation reports whether a key, such as __lr_mult__, is node metadata and not an operator attribute.
func IsAnnotation(key string) bool {
	return len(key) > 4 && strings.HasPrefix(key, "__") && strings.HasSuffix(key, "__")
}
