package python

import (
	"fmt"
	"slices"
	"strings"

	"go.starlark.net/starlark"

	"github.com/glassnet/glassnet/core/diag"
)

// Record is a named tuple, as created by collections.namedtuple.
type Record struct {
	Object
	fields []string
	Items  starlark.Tuple
}

// NewRecord returns a record of a new class called name.
func NewRecord(name string, fields Keywords) *Record {
	r := &Record{Object: Object{&Class{name: name}}}
	for _, field := range fields {
		r.fields, r.Items = append(r.fields, field.Name), append(r.Items, field.Value)
	}
	return r
}

// Attr returns a field.
func (r *Record) Attr(name string) (Value, error) {
	if i := slices.Index(r.fields, name); i >= 0 {
		return r.Items[i], nil
	}
	return nil, nil
}

// AttrNames lists the fields.
func (r *Record) AttrNames() []string { return r.fields }

// Hash returns an error: records compare by identity in Starlark, so equal records would be distinct keys.
func (r *Record) Hash() (uint32, error) {
	return 0, fmt.Errorf("unhashable type %s: convert it to a tuple to use it as a key", r.Type())
}

// unwrapRecord converts a Record to a tuple, and returns other values unchanged.
func unwrapRecord(value Value) Value {
	if r, ok := value.(*Record); ok {
		return r.Items
	}
	return value
}

func newNamedTupleClass(name string, names Value) (*Class, error) {
	text, err := Str(names)
	fields := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune(` ,'"()[]`, r) })
	class := &Class{name: name, Base: builtinClasses["tuple"]}
	if err == nil && name == "" {
		err = diag.New(ValueError, "namedtuple typename must not be empty")
	}
	class.New = NewRawFunction(name, name+"("+strings.Join(fields, ", ")+")", "",
		func(args starlark.Tuple, keywords Keywords) (Value, error) {
			params := make([]paramSpec, len(fields))
			for i, field := range fields {
				params[i].name = field
			}
			items, err := (&Function{name: name, params: params}).bindArguments(args, keywords)
			return &Record{Object{class}, fields, items}, err
		})
	return class, err
}

// Keywords returns the fields with their names.
func (r *Record) Keywords() Keywords {
	keywords := make(Keywords, len(r.fields))
	for i, name := range r.fields {
		keywords[i] = Keyword{name, r.Items[i]}
	}
	return keywords
}
